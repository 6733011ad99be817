"""What an evaluation found and what follows from it, as text and as JSON."""

import json
import textwrap
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from graphgym_mdgram.evaluation.intervals import Estimate
from graphgym_mdgram.text_table import aligned

MODEL = "model"
CHANCE = "chance"
"""A control: lists in random order."""
FEWEST_LINKS = "fewest_links"
"""A control that finds the gaps which hiding leaves in the degrees."""

HITS_K = 20
MIN_NODES = 30
"""Below this many lists, an interval over them is not to be trusted."""

_DIGITS = 4
_TEXT_WIDTH = 100
_PAIR_TITLES = {
    "auc": "AUC",
    "ap": "AP",
    "hits": f"Hits@{HITS_K}",
    "mrr": "MRR",
    "auc_degree": "AUC, degree-matched",
}


class Verdict(StrEnum):
    MODEL_WINS = "model_wins"
    RIVAL_WINS = "rival_wins"
    NO_CLEAR_WINNER = "no_clear_winner"
    NO_BETTER_THAN_CHANCE = "no_better_than_chance"
    HIDING_SHOWS = "hiding_shows"
    TOO_SMALL = "too_small"


class ListFigures(NamedTuple):
    """Means over nodes. ``model_lead`` is the model's NDCG less this one's, node by node."""

    precision: Estimate
    recall: Estimate
    ndcg: Estimate
    model_lead: Estimate | None


@dataclass(repr=False)
class Evaluation:
    """Print it, or call :meth:`to_json`. If no edge could be hidden, it has no figures.

    Attributes:
        hidden_edges: Those that a list could hold.
        unreachable_edges: The other hidden edges, with a node that nothing known names.
        lists: The model's and each rival's figures for lists of ``k``.
        methods: Their figures for hidden edges against a sample of non-links.
        auc: The model's, with its interval.
        left_out: Rivals that would cost too much on this graph.
    """

    kind: str
    k: int
    by_time: bool
    hidden_edges: int
    unreachable_edges: int
    hidden_non_links: int
    judged_nodes: int = 0
    lists: dict[str, ListFigures] = field(default_factory=dict)
    methods: dict[str, dict[str, float]] = field(default_factory=dict)
    auc: Estimate | None = None
    left_out: list[str] = field(default_factory=list)

    @property
    def best_rival(self) -> str | None:
        rivals = [name for name in self.lists if name not in (MODEL, CHANCE, FEWEST_LINKS)]
        return max(rivals, key=lambda name: self.lists[name].ndcg.value, default=None)

    @property
    def verdict(self) -> Verdict:
        """By NDCG. The model wins only if its lead over every rival is clear."""
        if self.judged_nodes < MIN_NODES or self.best_rival is None:
            return Verdict.TOO_SMALL
        leads = self._leads
        if leads[self.best_rival].high < 0:
            return Verdict.RIVAL_WINS
        if FEWEST_LINKS in leads and leads[FEWEST_LINKS].low <= 0:
            return Verdict.HIDING_SHOWS
        if leads[CHANCE].low <= 0:
            return Verdict.NO_BETTER_THAN_CHANCE
        if all(lead.low > 0 for lead in leads.values()):
            return Verdict.MODEL_WINS
        return Verdict.NO_CLEAR_WINNER

    @property
    def conclusion(self) -> str:
        """The verdict in words."""
        verdict, rival = self.verdict, self.best_rival
        if rival is None:
            return f"This graph is too small or too sparse to tell: {self._why_no_edge()}."
        if verdict is Verdict.TOO_SMALL:
            return (
                f"This graph is too small to tell: judging lists takes {MIN_NODES} nodes with a "
                f"hidden edge, and it has {self.judged_nodes}."
            )
        if verdict is Verdict.NO_BETTER_THAN_CHANCE:
            return "The model's lists are not clearly better than chance. Do not rely on them."
        if verdict is Verdict.HIDING_SHOWS:
            return (
                "These figures cannot tell how good the lists will be. Listing the nodes with the "
                "fewest links does as well, because the degrees are so even that hiding an edge "
                "leaves a visible gap. Your whole graph has no such gaps."
            )
        if verdict is Verdict.NO_CLEAR_WINNER and self._leads[rival].low > 0:
            rival = min(self._leads, key=lambda name: self._leads[name].low)
        comparison = {
            Verdict.MODEL_WINS: f"The model beats every rival. The best of them is {rival}.",
            Verdict.RIVAL_WINS: f"A simple rival, {rival}, gives better lists than the model.",
            Verdict.NO_CLEAR_WINNER: f"The model and {rival} are too close to tell apart.",
        }
        model = self.lists[MODEL]
        return (
            f"{comparison[verdict]} Of the model's first {self.k} links for a node, "
            f"{_percent(model.precision)} were hidden edges, and they held "
            f"{_percent(model.recall)} of its hidden edges."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "hidden_edges": self.hidden_edges,
            "methods": {
                name: {metric: round(value, _DIGITS) for metric, value in figures.items()}
                for name, figures in self.methods.items()
            },
            "kind": self.kind,
            "split": "time" if self.by_time else "random",
            "unreachable_edges": self.unreachable_edges,
            "hidden_non_links": self.hidden_non_links,
            "k": self.k,
            "judged_nodes": self.judged_nodes,
            "lists": {name: _with_intervals(figures) for name, figures in self.lists.items()},
            "left_out": self.left_out,
            "best_rival": self.best_rival,
            "verdict": str(self.verdict),
            "conclusion": self.conclusion,
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    def __repr__(self) -> str:
        if self.auc is None:
            return _wrapped(self.conclusion)
        parts = [_wrapped(self._setting()), self._list_table(), _wrapped(self.conclusion)]
        return "\n\n".join([*parts, self._pair_table(self.auc)])

    @property
    def _leads(self) -> dict[str, Estimate]:
        return {name: own.model_lead for name, own in self.lists.items() if own.model_lead}

    def _why_no_edge(self) -> str:
        if self.unreachable_edges == 0:
            return "its latest events only repeat earlier links"
        return "every hidden edge has a node with no other known edge, so no list could hold it"

    def _setting(self) -> str:
        how = "that are new in the latest events" if self.by_time else "at random"
        text = f"Hid {self.hidden_edges:,} edges {how}"
        if self.hidden_non_links:
            text += f", and {self.hidden_non_links:,} measured non-links"
        text += f". Looked for them in the lists of {self.judged_nodes:,} nodes."
        if self.unreachable_edges:
            text += f" Left out {self.unreachable_edges:,} more, where an end has no known edge."
        if self.left_out:
            text += f" Too costly on this graph: {', '.join(self.left_out)}."
        return text

    def _list_table(self) -> str:
        titles = [f"{metric}@{self.k}" for metric in ("precision", "recall", "NDCG")]
        table = [["", *titles, "model's lead in NDCG (95% interval)"]]
        for name in sorted(self.lists, key=lambda name: -self.lists[name].ndcg.value):
            precision, recall, ndcg, lead = self.lists[name]
            margin = f"{lead.value:+.4f} ({lead.low:+.4f} to {lead.high:+.4f})" if lead else ""
            table.append([name, *(f"{own.value:.4f}" for own in (precision, recall, ndcg)), margin])
        return aligned(table)

    def _pair_table(self, auc: Estimate) -> str:
        best = max(sorted(self.methods.keys() - {MODEL}), key=lambda n: self.methods[n]["auc"])
        negatives = "measured non-links" if self.hidden_non_links else "random non-edges"
        table = [["", *(_PAIR_TITLES[metric] for metric in self.methods[MODEL])]]
        for name in (MODEL, best):
            table.append([name, *(f"{value:.4f}" for value in self.methods[name].values())])
        title = (
            f"Pair by pair, hidden edges against {negatives}, beside the best heuristic. "
            f"The model's AUC lies between {auc.low:.3f} and {auc.high:.3f}."
        )
        if FEWEST_LINKS in self.methods:
            title += (
                f" Preferring nodes with few links reaches {self.methods[FEWEST_LINKS]['auc']:.3f}"
                " here, so trust only the degree-matched AUC."
            )
        return f"{_wrapped(title)}\n{aligned(table)}"


def _with_intervals(figures: ListFigures) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, estimate in figures._asdict().items():
        if estimate is not None:
            value, low, high = (round(number, _DIGITS) for number in estimate)
            flat |= {name: value, f"{name}_interval": [low, high]}
    return flat


def _percent(estimate: Estimate) -> str:
    return f"{estimate.value:.1%} ({estimate.low:.1%} to {estimate.high:.1%})"


def _wrapped(text: str) -> str:
    return textwrap.fill(text, _TEXT_WIDTH, break_on_hyphens=False)
