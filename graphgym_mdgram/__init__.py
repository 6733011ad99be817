"""MD-Gram for PyG's GraphGym.

Importing the package registers it with GraphGym, whether that is imported before or after. It loads
neither PyG nor PyTorch by itself, so predicting links and ``mdgram --help`` do not wait for them.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from graphgym_mdgram.errors import InputError

if TYPE_CHECKING:
    from graphgym_mdgram.methods.registry import register_method
    from graphgym_mdgram.predict.predictor import LinkPredictor

__all__ = ["InputError", "LinkPredictor", "register_method"]

_MODULES = {"LinkPredictor": "predict.predictor", "register_method": "methods.registry"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


register_post_import_hook(
    lambda _: import_module(f"{__name__}.gym.plugin.registry"), "torch_geometric.graphgym"
)
