"""Why a pair has its score, in words that a user knows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import contains
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.shared import shared_features
from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.predict.attribution import Attribution
from graphgym_mdgram.predict.routes import RouteFinder
from graphgym_mdgram.predict.scoring import Scoring
from graphgym_mdgram.seeding import generator_for

COLUMNS = "reason", "paths", "shared", "signals"

_NAMED = 3  # paths, and signals
_NAMED_FEATURES = 5
_TYPICAL_PAIRS = 512
_LEAST_SHIFT = 0.1  # in log odds


class Explainer:
    def __init__(self, named: NamedGraph, scoring: Scoring) -> None:
        self.named, self.scoring = named, scoring
        self.routes = RouteFinder(named.graph)
        self.ids = named.ids.tolist()

    def explain(self, pairs: Tensor) -> pd.DataFrame:
        """A row of ``COLUMNS`` for each of ``pairs [2, P]``, which are on the model's device."""
        scoring, space = self.scoring, self.scoring.space
        keys, allowed = space.keys(pairs), space.allows(pairs)
        is_new = allowed & ~contains(scoring.known_keys, keys)
        is_edge = contains(scoring.edge_keys, keys)
        is_reply = torch.zeros_like(is_new)
        if scoring.graph.kind is Kind.DIRECTED:
            is_reply = contains(scoring.edge_keys, space.keys(pairs.flip(0)))
        signals = iter(self._signals(pairs[:, is_new]))
        facts = list(
            zip(*(own.tolist() for own in (*pairs, is_new, is_edge, is_reply)), strict=True)
        )
        rows = []
        for source, target, new, edge, reply in scoring.progress(facts, "Explaining"):
            if new:
                rows.append(self._row(source, target, reply, next(signals)))
            elif source == target:
                rows.append(("the same node", [], [], {}))
            else:
                rows.append(("already linked" if edge else "known not to be linked", [], [], {}))
        return pd.DataFrame(rows, columns=COLUMNS)

    def _row(
        self, source: int, target: int, is_reply: bool, signals: dict[str, float]
    ) -> tuple[Any, ...]:
        common, inner_nodes = self.routes.between(source, target, _NAMED)
        paths = [tuple(self.ids[node] for node in inner) for inner in inner_nodes]
        shared = shared_features(self.named, source, target, _NAMED_FEATURES)
        parts = ["linked the other way"] if is_reply else []
        if common:
            examples = _listed([node for (node,) in paths]) + (", ..." if common > _NAMED else "")
            parts.append(f"{common:,} common neighbour{'s' * (common > 1)}: {examples}")
        elif paths and self.named.graph.kind is Kind.TWO_SIDED:  # both sides may have an id
            links = [f"{one} (shared with {two})" for one, two in paths]
            parts.append(f"the source's links to {_listed(links)}")
        elif paths:
            parts.append("paths through " + _listed([f"{one} then {two}" for one, two in paths]))
        if shared:
            parts.append(f"both have {_listed(shared)}")
        if raising := [words for words, shift in signals.items() if shift > 0]:
            parts.append(f"raised by {_listed(raising)}")
        if lowering := [words for words, shift in signals.items() if shift < 0]:
            parts.append(f"lowered by {_listed(lowering)}")
        return "; ".join(parts) or "no short path and no shared feature", paths, shared, signals

    def _signals(self, pairs: Tensor) -> list[dict[str, float]]:
        """For each pair, the largest shifts of its log odds by their words."""
        if pairs.size(1) == 0 or (attribution := self.attribution) is None:
            return [{} for _ in range(pairs.size(1))]
        shifts = attribution.shifts(self.scoring.model.covered(pairs))
        # Signals overlap, so a shift against the total only corrects for counting evidence twice.
        shifts = shifts * (shifts * shifts.sum(1, keepdim=True) > 0)
        largest = shifts.abs().topk(min(_NAMED, shifts.size(1))).indices
        rows = zip(largest.tolist(), shifts.gather(1, largest).tolist(), strict=True)
        return [
            {
                attribution.themes[theme]: round(shift, 2)
                for theme, shift in zip(*row, strict=True)
                if abs(shift) >= _LEAST_SHIFT
            }
            for row in rows
        ]

    @cached_property
    def attribution(self) -> Attribution | None:
        """``None`` for a method that has no signals."""
        model, graph = self.scoring.model, self.scoring.graph
        if not isinstance(model.fitted, Fitted):
            return None
        generator = generator_for("typical pairs", device=graph.device)
        typical = NonEdges(graph.edges, graph.space).sample(_TYPICAL_PAIRS, generator=generator)
        return Attribution(model.fitted, model.covered(typical))


def _listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))
