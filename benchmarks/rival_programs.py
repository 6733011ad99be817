"""python -m benchmarks.rival_programs NAME EDGES K OUT: other libraries' lists, from CSV to CSV.

Each imports only what it needs, and nothing of ours, so that its time and memory are its own.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import scipy.sparse

KNN_NEIGHBOURS = 100
EASE_RIDGE = 50

Program = Callable[[pd.DataFrame, int], pd.DataFrame]
"""From edges and K to each source's K best new targets, best first."""


def _recommended(make_model: Callable[[], Any], edges: pd.DataFrame, k: int) -> pd.DataFrame:
    from threadpoolctl import threadpool_limits

    (rows, users), (columns, items) = (pd.factorize(edges[end]) for end in ("source", "target"))
    likes = scipy.sparse.csr_matrix((np.ones(len(edges)), (rows, columns)))
    with threadpool_limits(1, "blas"):  # implicit fits on its own threads, and BLAS's slow them
        model = make_model()
        model.fit(likes, show_progress=False)
    best, scores = model.recommend(np.arange(len(users)), likes, N=k)
    lists = _lists(users, items, best, scores)
    return lists[best.ravel() >= 0]  # short lists are padded with -1


def _lists(
    sources: pd.Index, targets: pd.Index, best: np.ndarray, scores: np.ndarray
) -> pd.DataFrame:
    source = sources.repeat(best.shape[1])
    return pd.DataFrame(
        {"source": source, "target": targets[best.ravel()], "score": scores.ravel()}
    )


def als(edges: pd.DataFrame, k: int, **settings: float) -> pd.DataFrame:
    from implicit.cpu.als import AlternatingLeastSquares

    return _recommended(partial(AlternatingLeastSquares, random_state=0, **settings), edges, k)


def item_knn(edges: pd.DataFrame, k: int, bm25: bool = False) -> pd.DataFrame:
    from implicit.nearest_neighbours import BM25Recommender, CosineRecommender

    model = BM25Recommender if bm25 else CosineRecommender
    return _recommended(partial(model, KNN_NEIGHBOURS), edges, k)


def ease(edges: pd.DataFrame, k: int) -> pd.DataFrame:
    """Steck's closed form on the adjacency matrix, in float32, added to its transpose."""
    from scipy.linalg import inv

    numbers, ids = pd.factorize(pd.concat([edges["source"], edges["target"]]))
    ends = numbers, np.roll(numbers, len(edges))
    adjacency = scipy.sparse.csr_array((np.ones(len(numbers), np.float32), ends))
    gram = (adjacency @ adjacency).toarray()
    gram[np.diag_indices_from(gram)] += EASE_RIDGE
    weights = inv(gram, overwrite_a=True, check_finite=False)
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)
    scores = adjacency @ weights
    del gram, weights
    scores += scores.T
    scores[ends] = -np.inf
    np.fill_diagonal(scores, -np.inf)
    best = np.array([np.argpartition(row, -k)[-k:].copy() for row in scores])
    lists = _lists(ids, ids, best, np.take_along_axis(scores, best, 1))
    return lists.sort_values(["source", "score"], ascending=[True, False])


def networkx(edges: pd.DataFrame, k: int) -> pd.DataFrame:
    """Resource allocation, asked only about pairs with a common neighbour, and once for each."""
    import networkx as nx

    graph = nx.from_pandas_edgelist(edges)
    near = {node: set(graph[node]) for node in graph}
    pairs = [
        (node, other)
        for node, own in near.items()
        for other in set().union(*(near[middle] for middle in own)) - own
        if node < other
    ]
    fields = [("source", int), ("target", int), ("score", float)]
    scored = pd.DataFrame(np.fromiter(nx.resource_allocation_index(graph, pairs), fields))
    both = pd.concat([scored, scored.rename(columns={"source": "target", "target": "source"})])
    return both.sort_values("score", ascending=False).groupby("source").head(k)


PROGRAMS: dict[str, Program] = {
    "als": als,
    "als_tuned": partial(als, factors=256, regularization=50, alpha=20),
    "item_knn": item_knn,
    "item_knn_bm25": partial(item_knn, bm25=True),
    "ease": ease,
    "networkx": networkx,
}

if __name__ == "__main__":
    name, path, length, out = sys.argv[1:]
    found = PROGRAMS[name](pd.read_csv(path, engine="pyarrow"), int(length))
    pyarrow.csv.write_csv(pa.Table.from_pandas(found, preserve_index=False), out)
