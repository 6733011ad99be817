"""MD-Gram for PyG's GraphGym. Importing the package registers it."""

from graphgym_mdgram.gym.registry import register_method

__all__ = ["register_method"]
