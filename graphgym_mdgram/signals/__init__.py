"""Descriptors of node pairs that mean the same in every graph and feature space."""
