"""G-META (Huang and Zitnik 2020): prototypes of pairs' local subgraphs, under first-order MAML."""

from dataclasses import dataclass

from torch import Tensor, nn

from graphgym_mdgram.methods.gradient import GradientMethod, MamlSettings
from graphgym_mdgram.nn.backbone import Weights
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.prototypes import (
    PrototypeNetwork,
    TwoHops,
    Views,
    at_pairs,
    linear,
    two_hops,
)
from graphgym_mdgram.settings import redefault


@dataclass(frozen=True)
class GMetaSettings(MamlSettings):
    group = "g_meta"

    latent: int = redefault(MamlSettings, "latent", 32)
    episode_edges: int = redefault(MamlSettings, "episode_edges", 32)
    finetune_edges: int = redefault(MamlSettings, "finetune_edges", 1024)
    inner_lr: float = redefault(MamlSettings, "inner_lr", 0.01)
    second_order: bool = redefault(MamlSettings, "second_order", False)


def _first(total: Tensor, size: Tensor) -> Tensor:
    return (total / size).relu()


class SubgraphNetwork(PrototypeNetwork):
    """A two-layer GCN with mean aggregation on each pair's two-hop subgraph."""

    def __init__(self, parts: Parts, settings: GMetaSettings) -> None:
        super().__init__(parts)
        self.first = nn.Linear(settings.dim, parts.hidden)
        self.second = nn.Linear(parts.hidden, settings.latent)
        self.pair = nn.Linear(2 * settings.latent, settings.latent)
        for layer in (self.first, self.second, self.pair):
            nn.init.xavier_uniform_(layer.weight)

    def context(self, x: Tensor, batch: GraphBatch) -> Views:
        return Views(batch, [x])

    def nodes(self, weights: Weights, context: Views) -> list[Tensor]:
        return list(two_hops(linear(weights, "first", context.inputs[0]), _first, context.batch))

    def ends(self, weights: Weights, nodes: list[Tensor], pairs: Tensor, linked: Tensor) -> Tensor:
        def second(total: Tensor, size: Tensor) -> Tensor:
            return linear(weights, "second", total / size)

        return at_pairs(TwoHops(*nodes), pairs, linked, _first, second)


class GMeta(GradientMethod[GMetaSettings]):
    settings_type = GMetaSettings

    def __init__(self, settings: GMetaSettings, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.network = SubgraphNetwork(parts, settings)
