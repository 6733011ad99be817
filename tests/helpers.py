"""Small graphs, and shortcuts for running configs."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
import torch

from graphgym_mdgram.datasets.generated import Recipe, generate
from graphgym_mdgram.graph.adjacency import scipy_adjacency
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical, to_keys
from graphgym_mdgram.graph.splits import make_source, make_target, random_parts
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.nn.link import Parts

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
needs_real_data = pytest.mark.skipif(not SHARED.exists(), reason="the real graphs are absent")

LEAN = {
    "mdgram": {"inner_steps": 2, "critic_steps": 3, "preprocess_steps": 3, "episode_edges": 64},
    "mdgram_plus": {
        "generated_tasks": 2,
        "outer_steps": 3,
        "support_edges": 256,
        "source_edges": 64,
        "support_lists": 64,
        "episode_lists": 4,
        "hidden": 16,
    },
}


def small_graph(seed=0, nodes=120, **traits):
    traits = {"degree": 12, "reach": 4, "width": 10, "noise": 0.6} | traits
    return generate(Recipe(nodes, **traits), np.random.default_rng(seed))


def random_graph(seed=0, nodes=400, edges=4000, width=10):
    generator = torch.Generator().manual_seed(seed)
    index = torch.randint(nodes, (2, edges), generator=generator)
    return Graph(nodes, canonical(index), torch.randn(nodes, width, generator=generator))


def source_of(graph, known=0.4, seed=0):
    return make_source(f"s{seed}/0", graph, random_parts(graph, known, 0.1, seed), seed)


def target_of(graph, known=0.4, seed=0, **options):
    return make_target("t/0", graph, random_parts(graph, known, 0.1, seed), seed, **options)


def small_sources():
    shapes = [(90, 6), (120, 10), (70, 0)]
    return [source_of(small_graph(i, n, width=w), seed=i) for i, (n, w) in enumerate(shapes)]


def build(kind, /, parts=None, **settings):
    torch.manual_seed(0)
    method_type = METHODS[kind]
    return method_type(method_type.settings_type(**LEAN.get(kind, {}) | settings), parts or Parts())


def keys(pairs):
    return set(to_keys(pairs).flatten().tolist())


def write_domain(folder, graphs):
    folder.mkdir(parents=True)
    for number, graph in enumerate(graphs):
        scipy.sparse.save_npz(folder / f"graph{number}.npz", scipy_adjacency(graph))
        if graph.x is not None:
            np.save(folder / f"feats{number}.npy", graph.x.numpy())


def rows(folder, split="test", seed=0):
    lines = (folder / str(seed) / split / "stats.json").read_text().splitlines()
    return [json.loads(line) for line in lines]


def figures(folder, split="test", seed=0):
    """The rows without their timings."""
    timed = ("time", "eta")
    return [
        {k: v for k, v in r.items() if not k.startswith(timed)} for r in rows(folder, split, seed)
    ]


def words(options):
    return [str(word) for pair in options.items() for word in pair]


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
