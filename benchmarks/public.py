"""Public benchmarks, by the field's own protocols. Validation edges are not used."""

from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import torch
from torch import Tensor

from benchmarks import graphs
from benchmarks.common import show
from benchmarks.judging import Trial, fit, judge, spread
from graphgym_mdgram.datasets import benchmarks
from graphgym_mdgram.evaluation.metrics import hits, mrr
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.negatives import uniform_negatives
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.seeding import generator_for

HITS_SPLITS = 5


def recommenders(trial: Trial) -> None:
    """NDCG@20 and recall@20 of every user, on the published splits."""
    for name in ("lastfm", "gowalla"):
        split = graphs.interactions(trial.root, name)
        lists = (fit(trial.model, split.known, seed).top_numbers(20)[0] for seed in trial.seeds)
        found = [judge(split, None).judge_lists(own, 20).means() for own in lists]
        show(
            name,
            *(f"{key}@20 {spread([own[key] for own in found], 4)}" for key in ("ndcg", "recall")),
        )


def _scores(
    model: Path, graph: Graph, seed: int, edges: Tensor, others: Tensor
) -> tuple[Tensor, Tensor]:
    score = fit(model, graph, seed).score_numbers
    return torch.from_numpy(score(edges)), torch.from_numpy(score(others))


def small(trial: Trial) -> None:
    """Hits@50 on five random 70/10/20 splits of each of the eight small graphs."""
    table = []
    for name in graphs.SMALL:
        graph, found = graphs.undirected(trial.root, name), []
        for seed in range(HITS_SPLITS):
            known, rest = graph.without(0.3, generator_for("hits", seed))
            test, rng = rest[:, : round(0.2 * graph.num_edges)], np.random.default_rng(seed)
            negatives = uniform_negatives(graph.edges, graph.num_nodes, test.size(1), rng)
            found.append(100 * hits(*_scores(trial.model, known, seed, test, negatives), 50).item())
        table.append(found)
        show(f"{name}, Hits@50", spread(found, 1))
    show("mean Hits@50", spread(map(fmean, zip(*table, strict=True)), 1))


def pairs(trial: Trial) -> None:
    """HeaRT's and OGB's published test pairs."""
    for name, title, metric in (
        ("heart/citeseer.npz", "Citeseer, MRR", mrr),
        ("heart/pubmed.npz", "Pubmed, MRR", mrr),
        ("ogbl_ddi", "ogbl-ddi, Hits@20", partial(hits, k=20)),
    ):
        benchmark = benchmarks.read(trial.root / "benchmarks" / name)
        known = benchmark.graph.with_edges(canonical(benchmark.split["train"]))
        test = benchmark.split["test"], benchmark.split["test_neg"]
        found = (metric(*_scores(trial.model, known, seed, *test)) for seed in trial.seeds)
        show(title, spread((100 * own.item() for own in found), 1))
