"""How good a predictor's lists will be on one graph, beside those of simple rivals."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.evaluation import ease, intervals, rivals
from graphgym_mdgram.evaluation.lists import HiddenLinks, ListMetrics
from graphgym_mdgram.evaluation.metrics import all_metrics, auc
from graphgym_mdgram.evaluation.rows import Rows, at_pairs
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.negatives import degree_matched_negatives
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.methods.heuristic import HEURISTICS
from graphgym_mdgram.predict.evaluation_result import (
    CHANCE,
    FEWEST_LINKS,
    HITS_K,
    MODEL,
    Evaluation,
    ListFigures,
)
from graphgym_mdgram.predict.evaluation_split import Trial, hold_out
from graphgym_mdgram.seeding import derive_seed, generator_for
from graphgym_mdgram.settings import check_limits

MAX_JUDGED_NODES = 1000
MAX_JUDGED_PAIRS = 20_000
MAX_EASE_SIZE = 10_000
"""Lower than EASE's own limit, because choosing its ridge takes several inversions."""
MAX_ROW_WORK = 2 * 10**9
"""A row of PageRank or paths costs a pass over the edges. This limits rows times edges."""

TUNED = {"ease": (10.0, 50.0, 250.0), "recent_activity": (0.002, 0.01, 0.05, 0.25)}
"""The values tried for EASE's ridge, and for recent activity's half-life."""
_SCORED_BY_ROWS = ("reciprocity", "recent_activity", "three_edge_paths", "ease")


class Fitted(Protocol):
    """What is used of a fitted ``LinkPredictor``."""

    def score_numbers(self, pairs: Tensor) -> Any: ...

    def top_numbers(self, k: int, sources: Tensor) -> tuple[Tensor, Any]: ...


def evaluate(
    fit: Callable[[NamedGraph], Fitted],
    named: NamedGraph,
    hide: float = 0.1,
    k: int = 10,
    seed: int = 0,
) -> Evaluation:
    """Hide a share of the edges, call ``fit`` on the rest, and look for them in lists of ``k``."""
    check_limits("hide", hide, above=0, below=1)
    check_limits("K", k, at_least=1)
    graph = named.graph
    if not 1 <= hide * graph.num_edges <= graph.num_edges - 1:
        raise InputError(f"{graph.num_edges} edges are too few to hide {hide:.0%} of them.")
    trial = hold_out(graph, hide, generator_for(seed, "hide"))
    result = Evaluation(
        kind=str(graph.kind),
        k=k,
        by_time=trial.by_time,
        hidden_edges=trial.hidden.size(1),
        unreachable_edges=trial.unreachable,
        hidden_non_links=trial.hidden_non_links.size(1),
    )
    if result.hidden_edges == 0:
        return result
    known, pairs = trial.known, _Pairs(trial, seed)
    links = HiddenLinks(known, trial.hidden, MAX_JUDGED_NODES, generator_for(seed, "nodes"))

    model = fit(NamedGraph.of(known))
    best, _ = model.top_numbers(min(k, len(known.space.targets)), links.sources)
    lists = {MODEL: links.judge_lists(best, k)}
    scores = {MODEL: torch.as_tensor(model.score_numbers(pairs.all))}

    result.left_out = _too_costly(known, len(links.sources))
    names = [name for name in rivals.rivals_for(known) if name not in result.left_out]
    few_nodes = known.num_nodes * known.num_edges <= MAX_ROW_WORK  # pairs need most nodes' rows
    for name, rows in _rivals(names, known, hide, k, seed):
        lists[name] = links.judge_rows(rows, k)
        if name in _SCORED_BY_ROWS and few_nodes:
            scores[name] = at_pairs(rows, pairs.all, known.num_nodes)
    for name in _pair_heuristics(known, few_nodes):
        scores[name] = HEURISTICS[name](known, pairs.all)
    scores[FEWEST_LINKS] = -scores["degree"]

    result.judged_nodes = len(links.sources)
    dependence = _dependence(trial, result.judged_nodes)
    if not _hiding_shows(lists, dependence, pairs.auc(scores[FEWEST_LINKS])):
        del lists[FEWEST_LINKS], scores[FEWEST_LINKS]
    result.lists = _list_figures(lists, dependence)
    result.methods = {name: pairs.figures(own) for name, own in scores.items()}
    result.auc = pairs.auc(scores[MODEL])
    return result


def _too_costly(graph: Graph, num_rows: int) -> list[str]:
    names = []
    if num_rows * graph.num_edges > MAX_ROW_WORK:
        names += ["three_edge_paths", "pagerank"]
    if ease.solved_size(graph) > MAX_EASE_SIZE:
        names.append("ease")
    return names


def _rivals(
    names: list[str], known: Graph, hide: float, k: int, seed: int
) -> Iterator[tuple[str, Rows]]:
    """One at a time, since some hold much memory, and then the two controls.

    A rival's option is chosen by hiding edges of ``known`` in turn, never on the trial's own.
    """
    inner = hold_out(known, hide, generator_for(seed, "tuning"))
    links = HiddenLinks(inner.known, inner.hidden, MAX_JUDGED_NODES, generator_for(seed, "nodes"))
    for name in names:
        rival = rivals.RIVALS[name]
        if name in TUNED and len(links.sources) > 0 and name in rivals.rivals_for(inner.known):
            ndcg = {
                value: links.judge_rows(rival(inner.known, value), k).means()["ndcg"]
                for value in TUNED[name]
            }
            yield name, rival(known, max(ndcg, key=ndcg.__getitem__))
        else:
            yield name, rival(known)
    received = rivals.links_received(known)
    yield CHANCE, rivals.same_for_all(torch.zeros_like(received))
    yield FEWEST_LINKS, rivals.same_for_all(-received)


def _pair_heuristics(known: Graph, few_nodes: bool) -> list[str]:
    names = ["degree", *(name for name in rivals.rivals_for(known) if name in rivals.SMOOTHINGS)]
    if few_nodes or known.kind is not Kind.TWO_SIDED:  # between two sides, these need rows too
        names += rivals.NEIGHBOUR_WEIGHTS
    return [*names, "pagerank"] if few_nodes else names


def _dependence(trial: Trial, judged_nodes: int) -> float:
    """At most how far the variance grows because an undirected edge is in both its ends' lists."""
    if trial.known.space.ordered:
        return 1.0
    return 1 + judged_nodes / len(trial.hidden.unique())


def _hiding_shows(
    lists: dict[str, ListMetrics], dependence: float, control_auc: intervals.Estimate
) -> bool:
    """Whether the control that prefers few links beats chance, in its lists or pair by pair."""
    lead = intervals.paired_difference(lists[FEWEST_LINKS].ndcg, lists[CHANCE].ndcg, dependence)
    return lead.low > 0 or control_auc.low > 0.5


def _list_figures(lists: dict[str, ListMetrics], dependence: float) -> dict[str, ListFigures]:
    figures = {}
    for name, own in lists.items():
        precision, recall, ndcg = (intervals.mean(values, dependence) for values in own)
        lead = intervals.paired_difference(lists[MODEL].ndcg, own.ndcg, dependence)
        figures[name] = ListFigures(precision, recall, ndcg, None if name == MODEL else lead)
    return figures


class _Pairs:
    """Hidden edges, with negatives that are measured or else random, and degree-matched ones."""

    def __init__(self, trial: Trial, seed: int) -> None:
        space, rng = trial.known.space, np.random.default_rng(derive_seed(seed, "negatives"))
        taken = torch.cat([trial.known.known_pairs, trial.hidden], dim=1)
        self.positives = trial.hidden[:, :MAX_JUDGED_PAIRS]
        self.negatives = trial.hidden_non_links[:, :MAX_JUDGED_PAIRS]
        if self.negatives.size(1) == 0:
            free = NonEdges(taken, space)
            if free.size == 0:
                raise InputError("Cannot evaluate on this graph: it is nearly complete.")
            ranks = rng.choice(free.size, min(free.size, self.positives.size(1)), replace=False)
            self.negatives = free.at(torch.from_numpy(ranks))
        try:
            matched = degree_matched_negatives(self.positives, taken, space, rng)
        except InputError:  # a small dense graph has none, and its other figures still stand
            matched = taken[:, :0]
        self._parts = self.positives, self.negatives, matched
        self.all = torch.cat(self._parts, dim=1)

    def figures(self, scores: Tensor) -> dict[str, float]:
        """From the scores of :attr:`all`."""
        positives, negatives, matched = scores.split([part.size(1) for part in self._parts])
        figures = all_metrics(positives, negatives, HITS_K)
        if len(matched) > 0:
            figures["auc_degree"] = auc(positives, matched)
        return {name: value.item() for name, value in figures.items()}

    def auc(self, scores: Tensor) -> intervals.Estimate:
        """An AUC varies no more than a share of the smaller of its two samples."""
        fewer = min(self.positives.size(1), self.negatives.size(1))
        return intervals.proportion(self.figures(scores)["auc"], fewer)
