"""Graphs, domains, splits and negatives."""
