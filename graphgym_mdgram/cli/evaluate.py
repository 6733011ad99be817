"""``mdgram evaluate``."""

import json
import math
from argparse import Namespace
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.cli.inputs import read_graph
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation.metrics import all_metrics, auc
from graphgym_mdgram.graph.negatives import degree_matched_negatives, uniform_negatives
from graphgym_mdgram.graph.tasks import HeldOut
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.methods.heuristic import HEURISTICS
from graphgym_mdgram.predict.predictor import LinkPredictor
from graphgym_mdgram.seeding import seeded
from graphgym_mdgram.text_table import aligned

MAX_HIDDEN = 20_000
PAGERANK_WORK = 2 * 10**9
"""PageRank costs nodes times edges, and is left out above this."""
HITS_K = 20


def evaluate(
    predictor: LinkPredictor, named: NamedGraph, share: float
) -> tuple[int, dict[str, dict[str, float]]]:
    """The number of edges hidden, and the figures of the model and of each heuristic."""
    graph, rng = named.graph, np.random.default_rng(predictor.seed)
    if not 1 <= share * graph.num_edges <= graph.num_edges - 1:
        raise InputError(f"{graph.num_edges} edges are too few to hide {share:.0%} of them.")
    with seeded(predictor.seed, "hide"):
        known, hidden = graph.without(min(share, (MAX_HIDDEN - 0.5) / graph.num_edges))
    try:
        uniform = HeldOut(
            hidden, uniform_negatives(graph.edges, graph.num_nodes, hidden.size(1), rng)
        )
    except InputError as error:
        raise InputError(f"Cannot evaluate on this graph: {error}.") from error
    try:
        matched = degree_matched_negatives(hidden, graph.edges, graph.space, rng)
    except InputError:  # a small dense graph has none, and its other figures still stand
        matched = hidden[:, :0]
    pairs = torch.cat([uniform.pairs, matched], dim=1)
    predictor.fit(replace(named, graph=known))
    scores = {"model": torch.from_numpy(predictor.score_numbers(pairs))}
    for name, heuristic in HEURISTICS.items():
        costly = name == "pagerank" and graph.num_nodes * graph.num_edges > PAGERANK_WORK
        if not costly and not ("cosine" in name and graph.x is None):
            scores[name] = heuristic(known, pairs)
    return hidden.size(1), {name: _figures(own, hidden.size(1)) for name, own in scores.items()}


def _figures(scores: Tensor, count: int) -> dict[str, float]:
    positives, uniform, matched = scores.tensor_split([count, 2 * count])
    figures = all_metrics(positives, uniform, HITS_K)
    figures |= {"auc_degree": auc(positives, matched)} if len(matched) else {}
    return {name: round(value.item(), 4) for name, value in figures.items()}


def run(args: Namespace) -> None:
    predictor = LinkPredictor(args.model, args.updates, args.seed, args.device)
    hidden, figures = evaluate(predictor, read_graph(args.edges, args), args.hide)
    if args.json:
        print(json.dumps({"hidden_edges": hidden, "methods": figures}))
        return
    titles = {"auc": "AUC", "ap": "AP", "hits": f"Hits@{HITS_K}", "mrr": "MRR"}
    titles |= {"auc_degree": "AUC, degree-matched"}
    ranked = sorted(figures, key=lambda name: -figures[name]["auc"])
    rows = [[name, *(f"{value:.4f}" for value in figures[name].values())] for name in ranked]
    print(f"{hidden:,} edges hidden, and ranked against as many non-edges:")
    print(aligned([["", *(titles[key] for key in figures["model"])], *rows]))
    model, rival = figures["model"]["auc"], next(name for name in ranked if name != "model")
    error = math.sqrt(model * (1 - model) / hidden)  # an upper bound on an AUC's standard error
    print(f"The model ranks a hidden edge above a random non-edge {model:.1%} of the time", end=" ")
    print(f"(+- {2 * error:.1%}); the best heuristic, {rival}, {figures[rival]['auc']:.1%}.")
