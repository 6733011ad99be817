"""Every method by its ``model.type``."""

from collections.abc import Callable
from typing import Any, TypeVar

from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.dgi import DGI
from graphgym_mdgram.methods.g_meta import GMeta
from graphgym_mdgram.methods.heuristic import Heuristic
from graphgym_mdgram.methods.linear_gae import LinearGAE
from graphgym_mdgram.methods.maml import MamlVGAE
from graphgym_mdgram.methods.mdgram import MDGram
from graphgym_mdgram.methods.mdgram_plus.method import MDGramPlus
from graphgym_mdgram.methods.meta_graph import MetaGraph
from graphgym_mdgram.methods.mi_gnn import MIGNN
from graphgym_mdgram.methods.mvg_meta import MVGMeta
from graphgym_mdgram.methods.ncn import NCN
from graphgym_mdgram.methods.vgae import PretrainedVGAE, TargetVGAE
from graphgym_mdgram.settings import GROUPS

M = TypeVar("M", bound=type[Method[Any]])

METHODS: dict[str, type[Method[Any]]] = {}
_listeners: list[Callable[[type[Method[Any]]], None]] = []


def register_method(method_type: M) -> M:
    """Make a method a ``model.type`` with a config group, both named as its settings' group."""
    for listener in _listeners:
        listener(method_type)
    name = method_type.settings_type.group
    METHODS[name] = method_type
    GROUPS[name] = method_type.settings_type
    return method_type


def for_each_method(listener: Callable[[type[Method[Any]]], None]) -> None:
    """Call ``listener`` with every method, those that are registered later included."""
    for method_type in METHODS.values():
        listener(method_type)
    _listeners.append(listener)


for _method in (
    MDGram,
    MDGramPlus,
    Heuristic,
    LinearGAE,
    NCN,
    TargetVGAE,
    PretrainedVGAE,
    MamlVGAE,
    MetaGraph,
    GMeta,
    MIGNN,
    MVGMeta,
    DGI,
):
    register_method(_method)
