"""MVG-Meta (Hassani 2022), from its published description: three views merged by attention."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.methods.gradient import GradientMethod, PretrainSettings
from graphgym_mdgram.nn.backbone import Weights
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.prototypes import (
    PrototypeNetwork,
    TwoHops,
    Update,
    Views,
    at_pairs,
    linear,
    two_hops,
)
from graphgym_mdgram.settings import option, redefault

_GIN_VIEWS = ("features", "degrees")
_LONGEST_PERIOD = 1000
"""Of the sinusoids that encode a degree, in units of 2 pi."""
_MAX_DENSE_NODES = 200
"""Up to this size a dense eigensolver is used."""


@dataclass(frozen=True)
class MVGMetaSettings(PretrainSettings):
    group = "mvg_meta"

    latent: int = redefault(PretrainSettings, "latent", 32)
    finetune_edges: int = redefault(PretrainSettings, "finetune_edges", 1024)
    finetune_lr: float = redefault(PretrainSettings, "finetune_lr", 0.001)
    outer_steps: int = redefault(PretrainSettings, "outer_steps", 3)
    degree_waves: int = option(8, "Frequencies in the sinusoidal code of degree.", at_least=1)
    eigenvalues: int = option(16, "Leading eigenvalues of the diffusion.", at_least=1)
    restart: float = option(0.15, "Restart probability of the diffusion.", above=0, below=1)


def degree_code(degrees: Tensor, waves: int) -> Tensor:
    periods = _LONGEST_PERIOD ** (torch.arange(waves, device=degrees.device) / waves)
    angles = degrees[:, None] / periods
    return torch.cat([angles.sin(), angles.cos()], dim=1)


def diffusion_spectrum(graph: Graph, count: int, restart: float) -> Tensor:
    """The leading eigenvalues of PageRank diffusion on the largest component, padded with 0."""
    adjacency = scipy_adjacency(graph).astype(np.float64)
    component = sp.csgraph.connected_components(adjacency, directed=False)[1]
    inside = np.flatnonzero(component == np.bincount(component).argmax())
    adjacency = adjacency[inside][:, inside]
    scale = sp.diags_array(np.maximum(adjacency.sum(1), 1) ** -0.5)
    matrix = scale @ adjacency @ scale
    if len(inside) <= max(_MAX_DENSE_NODES, count + 1):
        values = np.linalg.eigvalsh(matrix.toarray())
    else:
        start = np.random.default_rng(0).random(len(inside))
        values = sp.linalg.eigsh(matrix, count, which="LA", v0=start, tol=1e-4)[0]
    leading = restart / (1 - (1 - restart) * np.sort(values)[::-1][:count])
    return F.pad(torch.from_numpy(leading).float(), (0, count - len(leading))).to(graph.device)


def _structural_views(batch: GraphBatch, settings: MVGMetaSettings) -> tuple[Tensor, Tensor]:
    """The codes of the degrees ``[T, N, C]``, and the spectra ``[T, 1, eigenvalues]``."""
    graphs = batch.graphs
    degrees = [degree_code(graph.degrees(), settings.degree_waves) for graph in graphs]
    spectra = [diffusion_spectrum(g, settings.eigenvalues, settings.restart) for g in graphs]
    return batch.pad(degrees), torch.stack(spectra)[:, None]


class MultiViewNetwork(PrototypeNetwork):
    """Two-layer GINs on the features and on the degrees, and an MLP on the spectrum."""

    def __init__(self, parts: Parts, settings: MVGMetaSettings) -> None:
        super().__init__(parts)
        self.settings = settings
        hidden = parts.hidden
        latent = settings.latent
        for view, width in zip(_GIN_VIEWS, (settings.dim, 2 * settings.degree_waves), strict=True):
            shapes = (width, hidden), (hidden, hidden), (hidden, hidden), (hidden, latent)
            self.add_module(view, nn.ModuleList(nn.Linear(*shape) for shape in shapes))
        shapes_of_mlp = (settings.eigenvalues, hidden), (hidden, latent)
        self.spectrum = nn.ModuleList(nn.Linear(*shape) for shape in shapes_of_mlp)
        self.attention = nn.Linear(latent, 1)
        self.pair = nn.Linear(2 * latent, latent)

    def context(self, x: Tensor, batch: GraphBatch) -> Views:
        return Views(batch, [x, *batch.memo(_structural_views, self.settings)])

    def nodes(self, weights: Weights, context: Views) -> list[Tensor]:
        *gin_inputs, eigenvalues = context.inputs
        values: list[Tensor] = []
        for view, x in zip(_GIN_VIEWS, gin_inputs, strict=True):
            first, _ = _gin(weights, view)
            values += two_hops(linear(weights, f"{view}.0", x), first, context.batch)
        spectrum = linear(weights, "spectrum.0", eigenvalues).relu()
        return [*values, linear(weights, "spectrum.1", spectrum)]

    def ends(self, weights: Weights, nodes: list[Tensor], pairs: Tensor, linked: Tensor) -> Tensor:
        *of_gins, spectrum = nodes
        count = len(TwoHops._fields)
        by_view = TwoHops(*of_gins[:count]), TwoHops(*of_gins[count:])
        views = [
            at_pairs(own, pairs, linked, *_gin(weights, view))
            for view, own in zip(_GIN_VIEWS, by_view, strict=True)
        ]
        stacked = torch.stack([*views, spectrum.expand_as(views[0])])
        return (linear(weights, "attention", stacked.tanh()).softmax(0) * stacked).sum(0)


def _gin(weights: Weights, view: str) -> tuple[Update, Update]:
    """Two sum-aggregating layers, each an MLP. Normalising keeps hubs' sums in range."""

    def first(total: Tensor, size: Tensor) -> Tensor:
        return linear(weights, f"{view}.1", F.layer_norm(total, total.shape[-1:]).relu())

    def second(total: Tensor, size: Tensor) -> Tensor:
        hidden = linear(weights, f"{view}.2", total)
        return linear(weights, f"{view}.3", F.layer_norm(hidden, hidden.shape[-1:]).relu())

    return first, second


class MVGMeta(GradientMethod[MVGMetaSettings]):
    settings_type = MVGMetaSettings

    def __init__(self, settings: MVGMetaSettings, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.network = MultiViewNetwork(parts, settings)
