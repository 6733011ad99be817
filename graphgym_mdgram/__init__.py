"""MD-Gram for PyG's GraphGym. Importing the package registers it."""

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.registry import register_method
from graphgym_mdgram.predictor import LinkPredictor

__all__ = ["InputError", "LinkPredictor", "register_method"]
