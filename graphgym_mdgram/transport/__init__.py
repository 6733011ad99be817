"""Optimal transport between graphs: empirical vectors, barycenter and critics."""
