"""MD-Gram (Lin et al., AAAI 2023). ``docs/method.md`` maps each equation to its code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import Adaptation, MetaLearner
from graphgym_mdgram.methods.fine_tuning import FineTuning
from graphgym_mdgram.methods.gradient import GradientMethod, Maml, MamlSettings
from graphgym_mdgram.methods.inputs import Inputs
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.transform import UnitCloud
from graphgym_mdgram.nn.vgae import VGAE
from graphgym_mdgram.settings import option, redefault
from graphgym_mdgram.transport.barycenter import barycenter
from graphgym_mdgram.transport.clouds import Clouds, sample_clouds
from graphgym_mdgram.transport.critic import Critics
from graphgym_mdgram.transport.diagnostics import describe_alignment


@dataclass(frozen=True)
class MDGramSettings(MamlSettings):
    group = "mdgram"

    graph_generalization: bool = option(
        True, "Off: an autoencoder replaces phi and the empirical vectors (Table 4)."
    )
    domain_transformation: bool = option(
        True, "Off: no barycenter, critic or preprocess; phi learns from the task alone (Table 4)."
    )
    gnn_enhancement: bool = option(True, "Off: no signature and no gating (Table 4).")
    edge_vectors: bool = option(True, "Off: clouds hold node vectors only (Table 4).")
    preprocess: bool = option(
        True, "Off: the target's phi starts at random (Table 4).", test_time=True
    )

    dim: int = redefault(MamlSettings, "dim", 64)
    transform_hidden: int = option(128, "Hidden width of phi.", at_least=1)
    signature_dim: int = option(32, "Width of the graph signature.", at_least=1)
    distance_weight: float = option(1.0, "Lambda in Eq. 13.", at_least=0)
    num_node_vectors: int = option(128, "Node vectors n in each cloud.", at_least=1)
    num_edge_vectors: int = option(256, "Edge vectors m in each cloud.", at_least=1)
    barycenter_reg: float = option(
        0.01, "Entropic regularisation, relative to the mean squared distance.", above=0
    )
    barycenter_steps: int = option(1, "Warm-started barycenter updates an epoch.", at_least=1)
    sinkhorn_steps: int = option(20, "Sinkhorn steps in each update.", at_least=1)
    critic_width: int = option(32, "Hidden width of a critic.", at_least=1)
    critic_layers: int = option(2, "Hidden layers of a critic.", at_least=1)
    critic_clip: float = option(0.05, "Bound on a critic's weights.", above=0)
    critic_steps: int = option(20, "Ascent steps r of each fresh critic.", at_least=1)
    critic_lr: float = option(0.001, "Adam's rate for the critics (alpha 1).", above=0)
    critic_bfloat16: bool = option(False, "Train critics in bfloat16 if the hardware has it.")
    preprocess_steps: int = option(
        40, "Steps of the target's phi on Eq. 9.", test_time=True, at_least=0
    )
    preprocess_critic_steps: int = option(
        5, "Critic steps before each of those.", test_time=True, at_least=1
    )
    preprocess_lr: float = option(
        0.0005, "Adam's rate for phi in the preprocess.", test_time=True, above=0
    )

    @property
    def aligns(self) -> bool:
        return self.graph_generalization and self.domain_transformation


class MDGram(GradientMethod[MDGramSettings]):
    """Holds what Algorithm 1 returns: the gated VGAE and the barycenter."""

    settings_type = MDGramSettings
    centre_nodes: Tensor
    centre_edges: Tensor

    def __init__(self, settings: MDGramSettings, parts: Parts) -> None:
        super().__init__(settings, parts)
        signature = settings.signature_dim if settings.gnn_enhancement else 0
        self.network = VGAE(parts, settings.dim, settings.latent, signature)
        num_edges = settings.num_edge_vectors if settings.edge_vectors else 0
        self.register_buffer("centre_nodes", torch.zeros(settings.num_node_vectors, settings.dim))
        self.register_buffer("centre_edges", torch.zeros(num_edges, 2 * settings.dim))

    @property
    def centre(self) -> Clouds:
        return Clouds(self.centre_nodes, self.centre_edges)

    def inputs(self, graphs: Sequence[Graph]) -> Inputs:
        if not self.settings.graph_generalization:
            return super().inputs(graphs)
        features = [node_features(graph) for graph in graphs]
        widths = self.settings.transform_hidden, self.settings.dim
        maps = (self.parts.transform(*own, *widths) for own in zip(graphs, features, strict=True))
        return Inputs(features, (nn.Sequential(phi, UnitCloud()) for phi in maps))

    def clouds(self, embeddings: Sequence[Tensor], graphs: Sequence[Graph]) -> Clouds:
        return sample_clouds(embeddings, graphs, len(self.centre_nodes), len(self.centre_edges))

    def critics(self, clouds: Clouds) -> Critics:
        settings = self.settings
        return Critics(
            clouds,
            width=settings.critic_width,
            layers=settings.critic_layers,
            clip=settings.critic_clip,
            learning_rate=settings.critic_lr,
            bfloat16=settings.critic_bfloat16,
        )

    def move_centre(self, clouds: Clouds) -> None:
        """Eq. 6, for the node vectors and for the edge vectors."""
        settings = self.settings
        solver = settings.barycenter_reg, settings.barycenter_steps, settings.sinkhorn_steps
        self.centre_nodes.copy_(barycenter(clouds.nodes, self.centre_nodes, *solver))
        if settings.edge_vectors:
            self.centre_edges.copy_(barycenter(clouds.edges, self.centre_edges, *solver))

    def align(self, inputs: Inputs, graphs: Sequence[Graph]) -> None:
        """The preprocess: Eq. 9 against the saved barycenter."""
        optimizer = torch.optim.Adam(inputs.parameters(), self.settings.preprocess_lr, fused=True)
        critics = None
        for _ in range(self.settings.preprocess_steps):
            clouds = self.clouds(inputs(), graphs)
            critics = critics or self.critics(clouds)
            critics.ascend(clouds, self.centre, self.settings.preprocess_critic_steps)
            optimizer.zero_grad()
            critics.distance(clouds, self.centre).sum().backward()
            optimizer.step()

    def meta_learner(self, sources: Sequence[Source]) -> MetaLearner:
        return JointLearner(self, sources) if self.settings.aligns else Maml(self, sources)

    def adapt(self, graphs: Sequence[Graph]) -> Adaptation:
        inputs = self.inputs(graphs)
        if self.settings.aligns and self.settings.preprocess:
            self.align(inputs, graphs)
        return FineTuning(self.network, self.settings, graphs, inputs)

    def diagnostics(self, examples: Mapping[str, Graph]) -> dict[str, Any]:
        """Each domain's cloud before and after the preprocess, for the report's picture."""
        if not self.settings.aligns:
            return {}
        graphs = list(examples.values())
        inputs = self.inputs(graphs)
        before = self.clouds(inputs(), graphs).detach()
        self.align(inputs, graphs)
        after = self.clouds(inputs(), graphs).detach()
        return {"alignment": describe_alignment(list(examples), before, after, self.centre)}


class JointLearner(Maml):
    """Algorithm 1: MAML plus the distance of every source to the common domain."""

    method: MDGram

    def __init__(
        self, method: MDGram, sources: Sequence[Source], chunk_nodes: int | None = None
    ) -> None:
        super().__init__(method, sources, chunk_nodes)
        with torch.no_grad():
            clouds = method.clouds(self.inputs(), self.graphs)
        method.centre_nodes.copy_(clouds.nodes[0])
        method.centre_edges.copy_(clouds.edges[0])
        method.move_centre(clouds)

    def penalty(self, embeddings: list[Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        method = self.method
        clouds = method.clouds(embeddings, self.graphs)
        method.move_centre(clouds)
        critics = method.critics(clouds)
        critics.ascend(clouds, method.centre, method.settings.critic_steps)
        distance = critics.distance(clouds, method.centre).mean()
        ratio = method.centre_nodes.var(0, correction=0).mean()  # every cloud's variance is 1
        figures = {"distance": distance.detach(), "variance_ratio": ratio}
        return method.settings.distance_weight * distance, figures
