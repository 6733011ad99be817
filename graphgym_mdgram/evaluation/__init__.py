"""Metrics and the leave-one-domain-out protocol."""
