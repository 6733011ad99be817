"""Everything that ``import graphgym_mdgram`` registers with GraphGym."""

from typing import Any, TypeVar

from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.register import register_config, register_network

from graphgym_mdgram.data.domains import DomainSettings
from graphgym_mdgram.evaluation.meta_testing import AdaptSettings
from graphgym_mdgram.gym import heads, loader, loops, parts, tu_loader  # noqa: F401  (they register on import)
from graphgym_mdgram.gym.any_network import AnyNetworkSettings
from graphgym_mdgram.gym.config import register_group, set_train_keys
from graphgym_mdgram.gym.layers import LayerSettings
from graphgym_mdgram.gym.methods import METHODS
from graphgym_mdgram.gym.network import MethodNetwork
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.dgi import DGI
from graphgym_mdgram.methods.g_meta import GMeta
from graphgym_mdgram.methods.heuristic import Heuristic
from graphgym_mdgram.methods.linear_gae import LinearGAE
from graphgym_mdgram.methods.maml import MamlVGAE
from graphgym_mdgram.methods.mdgram import MDGram
from graphgym_mdgram.methods.mdgram_plus import MDGramPlus
from graphgym_mdgram.methods.meta_graph import MetaGraph
from graphgym_mdgram.methods.mi_gnn import MIGNN
from graphgym_mdgram.methods.mvg_meta import MVGMeta
from graphgym_mdgram.methods.ncn import NCN
from graphgym_mdgram.methods.vgae import PretrainedVGAE, TargetVGAE

M = TypeVar("M", bound=type[Method[Any]])


def register_method(method_type: M) -> M:
    """Make a method a ``model.type`` with a config group, both named as its settings' group."""
    name = method_type.settings_type.group
    register_network(name, MethodNetwork)
    register_group(method_type.settings_type)
    METHODS[name] = method_type
    return method_type


register_config("mdgram_train", set_train_keys)
set_train_keys(cfg)
for _settings in (DomainSettings, AdaptSettings, AnyNetworkSettings, LayerSettings):
    register_group(_settings)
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
