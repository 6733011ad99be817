"""A table with an edge in each row, and what its file or object says about the graph."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.cells.ids import NO_IDS, as_text
from graphgym_mdgram.io.table import Table


@dataclass(frozen=True)
class EdgeList:
    """Every input takes this form.

    Attributes:
        ends_first: The format puts the ends in the first two columns.
        kind: What the input declares.
        is_network: It is a graph object or a graph file, and no mere list. Its kind stands even
            if every edge goes both ways, and it has no rows that are not edges.
        nodes: The nodes that it declares, with or without edges: those that may be sources, and
            those that may be targets. ``None`` for the second means that there is one set.
        features: The default node tables, for each side.
        both_ways: The rows that are undirected although the graph is directed.
    """

    table: Table
    ends_first: bool = False
    kind: Kind | None = None
    is_network: bool = False
    nodes: tuple[pd.Index, pd.Index | None] = (NO_IDS, None)
    features: tuple[Any, Any] = (None, None)
    both_ways: np.ndarray | None = None

    def with_text_nodes(self) -> "EdgeList":
        first, second = self.nodes
        return replace(self, nodes=(as_text(first), None if second is None else as_text(second)))


def table_of(origin: str, sources: Any, targets: Any, attributes: dict[str, Any]) -> Table:
    """Unnamed ends, and then a column for each attribute."""
    columns = [pd.Series(column).reset_index(drop=True) for column in (sources, targets)]
    columns += [pd.Series(column).reset_index(drop=True) for column in attributes.values()]
    return Table.of(origin, pd.concat(columns, axis=1), ["", "", *attributes])


def adjacency_kind(rows: np.ndarray, columns: np.ndarray) -> Kind:
    """Of a square matrix's entries. One triangle is a way to store an undirected graph.

    A symmetric matrix is found to be undirected later, like any list with both directions.
    """
    triangular = (rows <= columns).all() or (rows >= columns).all()
    return Kind.UNDIRECTED if triangular else Kind.DIRECTED
