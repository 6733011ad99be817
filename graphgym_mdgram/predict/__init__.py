"""Predicting the links of one's own graph."""
