"""A graph with its nodes' ids, and with what it takes to read more of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.errors import unknown
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.cells.ids import index_of
from graphgym_mdgram.io.cells.names import PURPOSES
from graphgym_mdgram.io.edges.columns import Columns
from graphgym_mdgram.io.features.fitted import NodeFeatures
from graphgym_mdgram.io.locate import find_nodes, find_pairs
from graphgym_mdgram.io.options import DEFAULTS, Column, ReadOptions

_SIDES = ("source", "target")
_COLUMNS_SHOWN = 8


@dataclass(frozen=True)
class NamedGraph:
    """Node ``i`` of ``graph`` is ``ids[i]``.

    Attributes:
        ids: Of a two-sided graph, the first side's and then the second's, so one may occur twice.
        notes: How much was merged, filled in or skipped.
        encoders: For each side, how its node table became features, if it had one.
        reason: Why the graph is of its kind.
    """

    graph: Graph
    ids: pd.Index
    notes: Mapping[str, int] = field(default_factory=dict)
    columns: Columns = field(default_factory=Columns)
    encoders: tuple[NodeFeatures | None, ...] = ()
    reason: str = ""

    @classmethod
    def of(cls, graph: Graph) -> Self:
        """The nodes go by their numbers."""
        return cls(graph, pd.RangeIndex(graph.num_nodes))

    @cached_property
    def sides(self) -> list[pd.Index]:
        """The ids of each side, or of the only one."""
        if self.graph.kind is not Kind.TWO_SIDED:
            return [self.ids]
        sides = self.ids[: self.graph.num_sources], self.ids[self.graph.num_sources :]
        return [index_of(ids) if ids.dtype == object else ids for ids in sides]

    @property
    def feature_names(self) -> list[str]:
        """Of the columns of ``graph.x``."""
        names = [name for own in self.encoders if own is not None for name in own.names]
        width = 0 if self.graph.x is None else self.graph.x.size(1)
        return names if len(names) == width else [f"feature {at + 1}" for at in range(width)]

    def locate(self, pairs: Any, options: ReadOptions = DEFAULTS) -> Tensor:
        """``[2, P]`` node numbers for pairs of ids, in any form that edges may have."""
        return torch.from_numpy(find_pairs(self.sides, self.columns.end_names, pairs, options))

    def locate_nodes(
        self, nodes: Any, side: str = "source", options: ReadOptions = DEFAULTS
    ) -> Tensor:
        """``[n]`` node numbers for one id, an iterable of ids, or a file with one on each line."""
        if side not in _SIDES:
            raise unknown("side", side, _SIDES)
        place = _SIDES.index(side) if len(self.sides) == 2 else 0
        name = self.columns.end_names[_SIDES.index(side)]
        numbers = find_nodes(self.sides[place], name, nodes, options)
        return torch.from_numpy(numbers.astype(np.int64) + place * self.graph.num_sources)

    def describe(self) -> dict[str, Any]:
        """How the input was read, as JSON values. Columns go by name, or by number from 1."""
        graph, columns = self.graph, self.columns
        described: dict[str, Any] = {"kind": str(graph.kind), "reason": self.reason}
        described |= {"nodes": graph.num_nodes, "edges": graph.num_edges}
        if graph.kind is Kind.TWO_SIDED:
            described |= {"sources": len(self.sides[0]), "targets": len(self.sides[1])}
        used = {purpose: getattr(columns, purpose) for purpose in (*_SIDES, *PURPOSES)}
        return described | {
            "non_links": 0 if graph.non_links is None else graph.non_links.size(1),
            "features": len(self.feature_names),
            "columns": used | {"left_out": list(columns.left_out)},
            "node_tables": [
                _describe_table(own, _SIDES[side] if len(self.sides) == 2 else "all")
                for side, own in enumerate(self.encoders)
                if own is not None
            ],
            "counts": dict(self.notes),
        }

    def summary_parts(self) -> list[str]:
        described = self.describe()
        kind = described["kind"]
        if "sources" in described:
            kind += f", {described['sources']:,} by {described['targets']:,}"
        parts = [
            f"{described['nodes']:,} nodes, {described['edges']:,} edges, "
            f"{described['features']} features",
            f"{kind} ({self.reason})" if self.reason else kind,
        ]
        columns = self.columns
        if columns.source is not None and columns.target is not None:
            parts.append(f"ends: {_listed([columns.source, columns.target])}")
        used = [(purpose, getattr(columns, purpose)) for purpose in PURPOSES]
        parts += [f"{purpose}: {_listed([key])}" for purpose, key in used if key is not None]
        parts += [f"left out: {_listed(list(columns.left_out))}"] if columns.left_out else []
        for table in described["node_tables"]:
            whose = "node" if table["side"] == "all" else table["side"]
            parts.append(f"{whose} ids: {_listed([table['id']])}")
            parts += [f"{whose} {how}: {_listed(keys)}" for how, keys in table["features"].items()]
            if table["left_out"]:
                parts.append(f"{whose} columns left out: {_listed(table['left_out'])}")
        counts = {"known non-links": described["non_links"], **self.notes}
        return parts + [f"{what}: {count:,}" for what, count in counts.items() if count]

    def summary(self) -> str:
        """One line: the size, the kind, what each column was used for, and the counts."""
        return "; ".join(self.summary_parts())


def _describe_table(features: NodeFeatures, side: str) -> dict[str, Any]:
    by_use: dict[str, list[Column]] = {}
    for encoder in features.encoders:
        by_use.setdefault(encoder.reads, []).append(encoder.column)
    left_out = list(features.left_out)
    return {"side": side, "id": features.id_column, "features": by_use, "left_out": left_out}


def _listed(columns: list[Column]) -> str:
    names = [key if isinstance(key, str) else f"column {key}" for key in columns[:_COLUMNS_SHOWN]]
    more = len(columns) - len(names)
    return ", ".join(names) + (f" and {more:,} more" if more else "")
