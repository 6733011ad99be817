"""Metrics of pairs and of lists, and the simple rivals that a method has to beat."""
