"""Graph-BERT (Zhang, Zhang, Xia and Sun 2020): a transformer on linkless subgraphs."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.graph.adjacency import propagate
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.nn.subgraphs import FAR, Intimacy, wl_roles
from graphgym_mdgram.settings import Settings, option

PRETRAINING_POOL = 4096
"""The most centres that pretraining draws from. It holds the intimacy of all their pairs."""

_EMBEDDING_STD = 0.02  # BERT's


@dataclass(frozen=True)
class GraphBertSettings(Settings):
    group = "graph_bert"

    context: int = option(15, "Nodes k that join the centre of a subgraph.", at_least=1)
    restart: float = option(0.15, "Restart probability of the PageRank.", above=0, below=1)
    wl_rounds: int = option(2, "Rounds of Weisfeiler-Lehman colouring.", at_least=1)
    roles: int = option(100, "Role embeddings. The rarest colours share the last.", at_least=1)
    residual: str = option(
        "graph_raw",
        "What is added after each layer: the centre's features after a GCN hop, or as they are.",
        ("graph_raw", "raw", "none"),
    )
    feature_dropout: float = option(0.0, "Dropout on the raw features.", at_least=0, below=1)
    pretrain_steps: int = option(100, "Steps on the two pretraining tasks.", at_least=0)
    pretrain_nodes: int = option(128, "Subgraphs in each of those steps.", at_least=2)
    pretrain_lr: float = option(0.005, "Adam's rate in pretraining.", above=0)
    attribute_weight: float = option(1.0, "Weight of attribute reconstruction.", at_least=0)
    structure_weight: float = option(0.1, "Weight of structure recovery.", at_least=0)


class Structure:
    """All that Graph-BERT takes from a graph's edges. None of it depends on the weights."""

    def __init__(self, graph: Graph, settings: GraphBertSettings) -> None:
        self.intimacy = Intimacy(graph, settings.context, settings.restart)
        self.roles = wl_roles(graph, settings.wl_rounds, settings.roles)


class GraphBert(nn.Module):
    """A node's vector is the mean of the transformer's outputs over its subgraph.

    A member's input is the sum of its features' embedding and those of its role in the graph, its
    rank by intimacy and its hops from the centre. As in the authors' program, those three are
    learned, where the paper has sinusoids.
    """

    def __init__(
        self,
        settings: GraphBertSettings,
        in_channels: int,
        channels: int,
        layers: int,
        heads: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.features = nn.Linear(in_channels, channels)
        self.role = nn.Embedding(settings.roles, channels)
        self.rank = nn.Embedding(1 + settings.context, channels)
        self.hop = nn.Embedding(1 + FAR, channels)
        for embedding in (self.role, self.rank, self.hop):
            nn.init.normal_(embedding.weight, std=_EMBEDDING_STD)
        self.entry = nn.Sequential(nn.LayerNorm(channels), nn.Dropout(dropout))
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(channels, heads, channels, dropout, "gelu", batch_first=True)
            for _ in range(layers)
        )
        self.residual = None if settings.residual == "none" else nn.Linear(in_channels, channels)

    def forward(self, x: Tensor, structure: Structure, centres: Tensor) -> Tensor:
        """``[B, channels]`` for the nodes ``centres [B]``, from all nodes' features ``x``."""
        subgraphs = structure.intimacy.subgraphs(centres)
        x = F.dropout(x, self.settings.feature_dropout, self.training)
        nodes = self.features(x) + self.role(structure.roles)  # once, however many subgraphs
        h = F.embedding(subgraphs.members, nodes) + self.rank.weight + self.hop(subgraphs.hops)
        h = self.entry(h)
        residual = self._residual(x, structure, centres)
        for layer in self.layers:
            h = layer(h) + residual
        return h.mean(1)

    def _residual(self, x: Tensor, structure: Structure, centres: Tensor) -> Tensor | float:
        if self.residual is None:
            return 0.0
        if self.settings.residual == "raw":
            return self.residual(x[centres])[:, None]
        return propagate(structure.intimacy.matrix, self.residual(x))[centres, None]


class Pretraining(nn.Module):
    """The paper's two tasks, which need no label.

    Attribute reconstruction maps a node's vector back to its features. Structure recovery brings
    the cosine of two nodes' vectors to their intimacy.
    """

    def __init__(self, encoder: GraphBert) -> None:
        super().__init__()
        self.encoder = encoder
        self.settings = encoder.settings
        self.reconstruction = nn.Linear(encoder.features.out_features, encoder.features.in_features)

    def run(self, x: Tensor, structure: Structure) -> None:
        settings = self.settings
        if settings.pretrain_steps == 0:
            return
        pool = torch.randperm(len(x), device=x.device)[:PRETRAINING_POOL]
        intimacy = structure.intimacy.among(pool)
        variance = x.var(0).mean().clamp(min=torch.finfo(x.dtype).eps)
        optimizer = torch.optim.Adam(self.parameters(), settings.pretrain_lr)
        for _ in range(settings.pretrain_steps):
            places = torch.randperm(len(pool), device=x.device)[: settings.pretrain_nodes]
            centres = pool[places]
            z = self.encoder(x, structure, centres)
            attributes = F.mse_loss(self.reconstruction(z), x[centres]) / variance
            directions = F.normalize(z)
            recovery = F.mse_loss(directions @ directions.T, intimacy[places[:, None], places])
            loss = settings.attribute_weight * attributes + settings.structure_weight * recovery
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
