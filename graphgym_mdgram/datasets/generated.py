"""Seeded, generated domains. They stand for no real data.

Each node has a heavy-tailed weight and a position on a few rings, its *facets*. An edge picks a
facet, a node by weight, and a partner nearby on that ring. Features are noisy functions of the
positions. Time and memory are linear in the size.
"""

from dataclasses import dataclass

import numpy as np
import torch

from graphgym_mdgram.graph.features import standardise
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.seeding import derive_seed


@dataclass(frozen=True)
class Recipe:
    """The traits that the graphs of one generated domain share."""

    nodes: int = 1000
    degree: float = 8.0  # mean, before repeated edges merge
    skew: float = 0.8  # standard deviation of the log weights
    facets: int = 1
    reach: float = 20.0  # median distance between an edge's ends, in nodes along the ring
    stray: float = 0.05  # share of edges that ignore position
    closure: float = 0.0  # share of edges that close a triangle
    opposite: bool = False  # partners lie across the ring, so linked nodes look unlike
    bipartite: float = 0.0  # share of nodes on the smaller side, if the graph has two
    width: int = 64  # number of features
    noise: float = 1.0  # feature noise, relative to the signal
    binary: bool = False  # sparse 0/1 features, like a bag of words


GENERATED = {
    "generated_citations": Recipe(1000, 5, 0.6, 1, 15, width=96, noise=1.2, binary=True),
    "generated_friends": Recipe(900, 20, 1.0, 2, 25, closure=0.3, width=32, noise=1.0),
    "generated_places": Recipe(800, 12, 1.2, 1, 30, stray=0.15, width=12, noise=0.5),
    "generated_purchases": Recipe(1200, 10, 0.8, 1, 12, closure=0.2, width=64, noise=2.0),
}


def generated_domain(name: str, count: int = 5) -> list[Graph]:
    """Graphs of a built-in domain, up to a fifth apart in size and the same on every call."""
    recipe = GENERATED[name]
    rngs = [np.random.default_rng(derive_seed(name, index)) for index in range(count)]
    return [generate(recipe, rng, int(recipe.nodes * rng.uniform(0.9, 1.1))) for rng in rngs]


def random_recipe(rng: np.random.Generator, nodes: int) -> Recipe:
    """A domain from a wide range: sparse to dense, with telling, useless or no features."""

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    degree, kind = between(2.5, 40), rng.random()
    return Recipe(
        nodes=nodes,
        degree=degree,
        skew=rng.uniform(0.2, 1.5),
        facets=int(rng.choice([1, 1, 2, 3])),
        reach=between(0.3, 4) * degree,
        stray=between(0.01, 0.4),
        closure=rng.uniform(0, 0.5),
        opposite=kind < 0.1,
        bipartite=between(0.03, 0.5) * (kind > 0.88),
        width=int(between(4, 128)) * (rng.random() > 0.15),
        noise=between(0.3, 8),
        binary=rng.random() < 0.2,
    )


def generate(recipe: Recipe, rng: np.random.Generator, num_nodes: int | None = None) -> Graph:
    size = num_nodes or recipe.nodes
    positions = rng.random((recipe.facets, size))
    weights = rng.lognormal(0, recipe.skew, size)
    side = rng.random(size) < recipe.bipartite
    starts, ends = (weights * side, weights * ~side) if side.any() else (weights, weights)
    total = int(size * recipe.degree / 2)
    closing = 0 if side.any() else int(total * recipe.closure)
    count = (total - closing) // recipe.facets
    edges = np.hstack([_ring_edges(recipe, ring, starts, ends, count, rng) for ring in positions])
    edges = np.hstack([edges, _close_triangles(edges, closing, rng)])
    x = standardise(_features(recipe, positions, rng)) if recipe.width else None
    return Graph(size, canonical(torch.from_numpy(edges)), x)


def _ring_edges(
    recipe: Recipe,
    ring: np.ndarray,
    start_weights: np.ndarray,
    end_weights: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    starts = rng.choice(len(ring), count, p=start_weights / start_weights.sum())
    order = ring.argsort()
    mass = end_weights[order].cumsum() / end_weights.sum()
    origin = np.empty(len(ring))
    origin[order] = mass
    step = rng.standard_t(2, count) * recipe.reach / len(ring) + 0.5 * recipe.opposite
    step = np.where(rng.random(count) < recipe.stray, rng.random(count), step)
    landing = mass.searchsorted((origin[starts] + step) % 1)
    return np.stack([starts, order[landing.clip(max=len(ring) - 1)]])


def _close_triangles(edges: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Pairs of nodes with a neighbour in common."""
    centre, leaf = np.hstack([edges, edges[::-1]])
    order = centre.argsort(kind="stable")
    centre, leaf = centre[order], leaf[order]
    first = rng.integers(len(centre), size=count)
    bounds = centre.searchsorted(centre[first]), centre.searchsorted(centre[first], "right")
    return np.stack([leaf[first], leaf[rng.integers(*bounds)]])


def _features(recipe: Recipe, positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Random waves over each ring, from one turn down to the length of a typical edge."""
    size = positions.shape[1]
    shortest = max(size / recipe.reach / 4, 2)
    turns = np.exp(rng.uniform(0, np.log(shortest), recipe.width)).round()
    x = np.empty((size, recipe.width), dtype=np.float32)
    for column, turn in enumerate(turns):
        wave = np.cos(2 * np.pi * (turn * positions[column % recipe.facets] + rng.random()))
        x[:, column] = np.sqrt(2) * wave + recipe.noise * rng.standard_normal(size)
    if recipe.binary:
        return x > np.sqrt(1 + recipe.noise**2)
    mixing = rng.standard_normal((recipe.width, recipe.width)) / np.sqrt(recipe.width)
    return x @ (np.eye(recipe.width) + 0.5 * mixing).astype(np.float32)
