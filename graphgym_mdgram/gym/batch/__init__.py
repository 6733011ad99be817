"""Grids, tuning and the workers that run them."""
