"""Everything that ``import graphgym_mdgram`` registers with GraphGym."""

from typing import Any

from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.register import register_config, register_network

from graphgym_mdgram.datasets.domains import DomainSettings
from graphgym_mdgram.gym.plugin import graph_bert, heads, loader, loops, parts, tu_loader  # noqa: F401  (they register on import)
from graphgym_mdgram.gym.plugin.any_network import AnyNetworkSettings
from graphgym_mdgram.gym.plugin.config import register_group, set_train_keys
from graphgym_mdgram.gym.plugin.layers import LayerSettings
from graphgym_mdgram.gym.plugin.network import MethodNetwork
from graphgym_mdgram.methods.base import Method
from graphgym_mdgram.methods.registry import for_each_method
from graphgym_mdgram.protocol.meta_testing import AdaptSettings
from graphgym_mdgram.results.sources import remember_loaded


def _register_method(method_type: type[Method[Any]]) -> None:
    register_network(method_type.settings_type.group, MethodNetwork)
    register_group(method_type.settings_type)
    remember_loaded([method_type.__module__.partition(".")[0]])


register_config("mdgram_train", set_train_keys)
set_train_keys(cfg)
for _settings in (DomainSettings, AdaptSettings, AnyNetworkSettings, LayerSettings):
    register_group(_settings)
for_each_method(_register_method)
