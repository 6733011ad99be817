"""The GraphGym side: the only package that reads the global ``cfg``."""

# This registers the plugin, which has to happen before any one of its modules is half imported.
import torch_geometric.graphgym  # noqa: F401
