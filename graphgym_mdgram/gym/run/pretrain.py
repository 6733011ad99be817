"""``run/pretrain.py``: meta-train MD-Gram+ on real graphs, for ``mdgram predict``."""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np
import scipy.sparse
import torch

from graphgym_mdgram.datasets.domains import local_domains
from graphgym_mdgram.datasets.folders import graph_numbers, read_graph
from graphgym_mdgram.datasets.sources import LargeGraph
from graphgym_mdgram.datasets.walks import Neighbours
from graphgym_mdgram.errors import InputError, exit_on_error, reading
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.gym.run.options import read_overrides
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.seeding import derive_seed

_CONFIG = """
dataset: {format: domains, task: link_pred}
domains: {source_known: 0.8}
train: {mode: meta, eval_period: 1000}
model: {type: mdgram_plus}
optim: {base_lr: 0.003, weight_decay: 0.0001, scheduler: cos, max_epoch: 300}
mdgram_plus: {resplits: 3, generated_tasks: 150, other_kinds: 0.4}
"""
_LEFT_OUT = "cora+facebook+twitch+wiki_squirrel"

# Many small graphs teach more than a few large ones in the same time.
_MOST_NODES = 1100
_MOST_EDGES = 30_000
_SHRINKAGE = 0.85


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Meta-train a model like the packaged one.")
    parser.add_argument("domains", type=Path, help="a folder with one folder for each domain")
    parser.add_argument(
        "--graphs", type=Path, metavar="DIR", help="also train on each NAME.npz with E x 2 `edges`"
    )
    parser.add_argument(
        "--exclude",
        default=_LEFT_OUT,
        help=f"names or patterns to leave out, joined by + (default: {_LEFT_OUT})",
    )
    parser.add_argument(
        "--out", type=Path, required=True, metavar="FILE", help="the model to write"
    )
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE", help="config overrides")
    add_plugin_argument(parser)
    args = parser.parse_intermixed_args(argv)
    with exit_on_error(), tempfile.TemporaryDirectory() as name:
        load_plugins(args.plugin)
        scratch = Path(name)
        for domain, number, graph in _graphs(args.domains, args.graphs, args.exclude.split("+")):
            _write_part(graph, scratch / "data" / domain, number)
        if not (sources := sorted(local_domains(scratch / "data"))):
            raise InputError(f"There is no domain to train on in {args.domains}.")
        config = scratch / "pretrain.yaml"
        write_text(config, _CONFIG)
        fixed = {"dataset.dir": scratch / "data", "domains.sources": "+".join(sources), "seed": 0}
        folder = run(config, 1, read_overrides(args.opts) | fixed | {"out_dir": scratch})
        write_model(args.out, read_model(folder / "0"))
        print(f"Trained on {', '.join(sources)}, and saved as {args.out}")


def _graphs(
    domains: Path, singles: Path | None, excluded: list[str]
) -> Iterator[tuple[str, str, Graph]]:
    """Each graph with its domain and its number. A single graph is a domain of its own."""

    def wanted(name: str) -> bool:
        return not any(fnmatchcase(name, pattern) for pattern in excluded)

    for domain in filter(wanted, local_domains(domains)):
        for number in graph_numbers(domains / domain):
            yield domain, number, read_graph(domains / domain, number)
    paths = sorted(singles.glob("*.npz")) if singles else []
    if singles and not paths:
        raise InputError(f"There is no .npz file in {singles}.")
    for path in paths:
        if wanted(path.stem):
            with reading(path, "an archive with the array edges"), np.load(path) as archive:
                edges = canonical(torch.from_numpy(archive["edges"].T.astype(np.int64)))
            yield path.stem, "0", Graph(int(edges.max()) + 1, edges)


def _write_part(graph: Graph, folder: Path, number: str) -> None:
    """Write as much of the graph as a random walk reaches within the bounds."""
    rng = np.random.default_rng(derive_seed(folder.name, number))
    with tempfile.TemporaryDirectory() as scratch:
        neighbours = Neighbours(
            LargeGraph(graph.num_nodes, graph.edges.numpy(), None), Path(scratch)
        )
        nodes = np.flatnonzero(neighbours.degrees)
        if len(nodes) > _MOST_NODES:
            nodes = neighbours.walk(_MOST_NODES, rng)
        while (matrix := neighbours.induced(nodes)).nnz > 2 * _MOST_EDGES:
            nodes = neighbours.walk(int(_SHRINKAGE * len(nodes)), rng)
        del neighbours  # Windows cannot remove a file that is still mapped
    folder.mkdir(parents=True, exist_ok=True)
    scipy.sparse.save_npz(folder / f"graph{number}.npz", matrix)
    if graph.x is not None:
        np.save(folder / f"feats{number}.npy", graph.x.numpy()[nodes])
