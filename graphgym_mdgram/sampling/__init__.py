"""Cutting a domain folder from a large graph."""
