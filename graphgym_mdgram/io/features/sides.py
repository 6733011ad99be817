"""Matching node tables with the sides of a graph, and joining the sides' features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import look_up, positions, shared_count
from graphgym_mdgram.io.cells.names import is_node_name, stem
from graphgym_mdgram.io.features.fitted import NodeFeatures, fit_features, spread_rows
from graphgym_mdgram.io.features.node_table import (
    NodeTable,
    array_table,
    id_column,
    node_table,
    open_nodes,
)
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.table import Matrix, Table

_CHANCE_OVERLAP = 0.2
"""Of the fewer ids, a table's or the edges', the share that may be in both by chance."""
_MIN_OVERLAP = 0.5
"""Of the ids in a table or on a side, the share that is in both."""


@dataclass(frozen=True)
class NodeTables:
    """A graph's one or two node tables, opened but not yet matched with its sides.

    Attributes:
        linked: All ids in the edges.
        names: Of the ends' columns.
        orders: For each side, the nodes in a graph object's own order.
    """

    opened: Sequence[Table | Matrix | None]
    options: ReadOptions
    linked: pd.Index
    names: Sequence[str]
    orders: Sequence[pd.Index | None]

    @classmethod
    def open(
        cls,
        sources: Sequence[Any],
        options: ReadOptions,
        linked: pd.Index,
        names: Sequence[str],
        orders: Sequence[pd.Index | None] = (None, None),
    ) -> Self:
        opened = [
            None if own is None else open_nodes(own, options.node_table(side == 1), linked, [name])
            for side, (own, name) in enumerate(zip(sources, names, strict=True))
        ]
        return cls(opened, options, linked, names, orders)

    def first_describes(self, sources: pd.Index, targets: pd.Index) -> bool:
        """Whether the first table has rows for nodes at both ends of the edges."""
        if not isinstance(self.opened[0], Table) and not self._array_spans_both():
            return False
        nodes = self._identify(0, self.linked, Counter())
        return nodes is not None and all(shared_count(nodes.ids, ids) for ids in (sources, targets))

    def for_sides(self, sides: Sequence[pd.Index], notes: Counter[str]) -> list[NodeTable | None]:
        if len(sides) == 1:
            if self.opened[1] is not None:
                raise InputError("A second node table needs a two-sided graph.")
            return [self._identify(0, sides[0], notes)]
        apart = len(self.linked) == sum(map(len, sides))
        either = isinstance(self.opened[0], Table) or (apart and self._array_spans_both())
        if either and self.opened[1] is None:
            nodes = self._identify(0, self.linked, notes)
            assert nodes is not None
            return _share_out(nodes, sides, self.names, self.options.id_column is not None, notes)
        return [self._identify(side, ids, notes) for side, ids in enumerate(sides)]

    def _array_spans_both(self) -> bool:
        array = self.opened[0]
        return (
            array is not None
            and not isinstance(array, Table)
            and array.shape[:1] >= (len(self.linked),)
        )

    def _identify(self, side: int, ids: pd.Index, notes: Counter[str]) -> NodeTable | None:
        opened, options = self.opened[side], self.options.node_table(side == 1)
        if opened is None:
            return None
        if isinstance(opened, Table):
            table, key = opened, id_column(opened, options, ids, self.names[side:])
        else:
            table, key = array_table(opened, ids, self.orders[side]), 0
        return node_table(table, key, options, ids, notes)


def check_meets(nodes: NodeTable, linked: pd.Index, option: str, chosen: bool) -> None:
    """A column that is no id may share a few values with the edges by chance."""
    table, shared = nodes.table, positions(linked, nodes.ids) >= 0
    is_id = chosen or is_node_name(table.name(nodes.key))
    least = 0 if is_id else _CHANCE_OVERLAP * min(len(linked), len(shared))
    if shared.sum() > least:
        return
    how_many, verb = (f"only {shared.sum():,} ids", "are") if shared.any() else ("no id", "is")
    raise table.error(
        table.frame.index[0],
        f"{how_many} in column {table.label(nodes.key)}, such as {nodes.ids[:1].tolist()[0]!r}, "
        f"{verb} among the edges' ids, such as {linked[:1].tolist()[0]!r}. "
        f"Choose the id column with {option}.",
    )


def _share_out(
    nodes: NodeTable,
    sides: Sequence[pd.Index],
    names: Sequence[str],
    chosen: bool,
    notes: Counter[str],
) -> list[NodeTable | None]:
    """The only node table of a two-sided graph, for the side or sides that it describes.

    Args:
        chosen: The user has named the ids as the first table's.
    """
    first, second = (look_up(side, nodes.ids) >= 0 for side in sides)
    own, stems = stem(nodes.table.name(nodes.key)), [stem(name) for name in names]
    if (own and own == stems[1] != stems[0]) or (second.any() and not first.any()):
        return [None, nodes]
    if not second.any() or (own and own == stems[0]):
        return [nodes, None]
    if (first & second).any():  # as when both sides count from 1
        overlaps = [
            rows.sum() / (len(side) + (~rows).sum())
            for rows, side in zip((first, second), sides, strict=True)
        ]
        if overlaps[1] > max(overlaps[0], _MIN_OVERLAP) and not chosen:
            key = nodes.table.key(nodes.key)
            raise InputError(
                f"The ids in {nodes.table.origin} fit the second side better than the first. "
                f"Give it as --target-features, or add --id-column {key} if it is the first's."
            )
        return [nodes, None]
    notes["node rows left out, since no edge shows their side"] += int((~first & ~second).sum())
    return [nodes.rows(np.flatnonzero(rows)) for rows in (first, second)]


def fit_side(
    nodes: NodeTable | None, ids: pd.Index, notes: Counter[str]
) -> tuple[NodeFeatures | None, np.ndarray]:
    """The side's encoders, and its features with a row for each of ``ids``."""
    if nodes is None:
        return None, np.zeros((len(ids), 0), np.float32)
    numbers = positions(ids, nodes.ids)
    if (np.diff(numbers) < 0).any():  # so that the order of rows changes nothing
        nodes, numbers = nodes.rows(np.argsort(numbers)), np.sort(numbers)
    fitted, rows = fit_features(nodes, len(ids), notes)
    x = np.zeros((len(ids), rows.shape[1]), np.float32)
    x[numbers] = rows
    notes["nodes without a row of features"] += len(ids) - len(numbers)
    return replace(fitted, terms=spread_rows(fitted.terms, numbers, len(ids))), x


def joined(origin: Any, blocks: Sequence[np.ndarray]) -> Tensor | None:
    """Each side has columns of its own, which are zero on the other side."""
    rows, width = (sum(block.shape[axis] for block in blocks) for axis in (0, 1))
    limits.check_count(origin, rows * width, limits.MAX_CELLS, "feature cells")
    if len(blocks) == 1:
        x = blocks[0]
    else:
        x = np.zeros((rows, width), np.float32)
        x[: len(blocks[0]), : blocks[0].shape[1]] = blocks[0]
        x[len(blocks[0]) :, blocks[0].shape[1] :] = blocks[1]
    return torch.from_numpy(x) if width else None
