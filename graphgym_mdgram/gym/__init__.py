"""The GraphGym side: the only package that reads the global ``cfg``."""
