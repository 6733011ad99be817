"""``mdgram sample``."""

import tempfile
from argparse import Namespace
from pathlib import Path

import numpy as np
import scipy.sparse

from graphgym_mdgram.cli.inputs import read_graph
from graphgym_mdgram.datasets.sources import LargeGraph, read_musae, read_ogb, read_pyg
from graphgym_mdgram.datasets.walks import Neighbours
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import atomic

_SVD_ROWS = 200_000


def run(args: Namespace) -> None:
    if args.out.exists():
        raise InputError(f"{args.out} exists. Name a new folder.")
    with atomic(args.out) as draft, tempfile.TemporaryDirectory(dir=draft.parent) as scratch:
        graph, ids = _read(args, Path(scratch))
        neighbours = Neighbours(graph, Path(scratch))
        rng = np.random.default_rng(args.seed)
        axes = _leading_axes(graph.x, args.svd, args.seed) if args.svd else None
        draft.mkdir()
        for number in range(args.graphs):
            nodes = neighbours.walk(args.nodes, rng)
            matrix = neighbours.induced(nodes)
            scipy.sparse.save_npz(draft / f"graph{number}.npz", matrix)
            np.save(draft / f"ids{number}.npy", nodes if ids is None else ids[nodes].astype(str))
            if graph.x is not None:
                x = np.asarray(graph.x[nodes], np.float32)
                np.save(draft / f"feats{number}.npy", x if axes is None else x @ axes)
            print(f"graph{number}: {len(nodes):,} nodes, {matrix.nnz // 2:,} edges")
        del graph, neighbours  # Windows cannot remove files that are still mapped
    print(f"Use it with: dataset.dir {args.out.parent} domains.target {args.out.name}")


def _read(args: Namespace, scratch: Path) -> tuple[LargeGraph, np.ndarray | None]:
    if Path(args.source).is_file():
        named = read_graph(Path(args.source), args)
        x = None if named.graph.x is None else named.graph.x.numpy()
        edges = named.graph.undirected().edges.numpy()
        return LargeGraph(len(named.ids), edges, x), named.ids.to_numpy()
    if args.features:
        raise InputError(f"--features goes with an edge file, and there is no file {args.source}.")
    if args.source.startswith(("ogbn-", "ogbl-")):
        return read_ogb(args.source, args.root, scratch), None
    if args.source.startswith("MUSAE:"):
        return read_musae(args.source.removeprefix("MUSAE:"), args.root), None
    return read_pyg(args.source, args.root), None


def _leading_axes(x: np.ndarray | None, width: int, seed: int) -> np.ndarray:
    """One basis for all the domain's graphs, from rows spread over the whole source."""
    from sklearn.utils.extmath import randomized_svd

    if x is None:
        raise InputError("--svd needs node features, and this graph has none.")
    rows = np.asarray(x[:: 1 + len(x) // _SVD_ROWS], np.float32)
    return randomized_svd(rows, min(width, *rows.shape), random_state=seed)[2].T
