"""From any file or object of edges to an edge list."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.ids import NO_IDS
from graphgym_mdgram.io.cells.names import words
from graphgym_mdgram.io.cells.numbers import all_numbers, filled_text
from graphgym_mdgram.io.edges import layouts, matrices
from graphgym_mdgram.io.edges.edge_list import EdgeList
from graphgym_mdgram.io.edges.ends import end_columns
from graphgym_mdgram.io.formats import lists
from graphgym_mdgram.io.formats.delimited import NO_DELIMITER, read_delimited
from graphgym_mdgram.io.formats.files import is_path, opened, read_content
from graphgym_mdgram.io.formats.header import settle_header
from graphgym_mdgram.io.formats.objects import is_instance, plain
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.table import Table

_KONECT = {"sym": Kind.UNDIRECTED, "asym": Kind.DIRECTED, "bip": Kind.TWO_SIDED}
_KONECT_COLUMNS = ["", "", "weight", "timestamp"]
_SNAP = r"(?i)#\s*((?:un)?directed)\b.{0,20}\b(?:graph|network)"


@dataclass(frozen=True)
class EdgeReader:
    """Reads edges, or pairs of a graph that is already known.

    Attributes:
        what: Stands for an object in messages.
        prefix: Starts the names of the layout's options.
        known: The ids of the known graph, which tell a first row from a header.
        expected: The names that the ends' columns had there.
    """

    options: ReadOptions
    what: str = "the edges"
    prefix: str = ""
    known: pd.Index | None = None
    expected: Sequence[str] = ()

    def read(self, edges: Any) -> EdgeList:
        if not is_path(edges):
            return self._from_object(self.what, edges)
        with opened(edges) as (content, form):
            value = read_content(content, form, self.options.edge_table(self.prefix), False)
        origin = content.origin
        if form == "text":
            return self._from_text(origin, value, content.suffix)
        if form == "matrix market":  # which numbers from 1
            return matrices.from_array(origin, value, replace(self.options, layout="matrix"), 1)
        return self._from_object(origin, value)

    def ends(self, edges: EdgeList) -> list[int]:
        table = edges.table
        if self.options.columns is None and edges.ends_first:
            return [0, 1]
        expected = [table.matches(name) for name in self.expected]
        if self.options.columns is None and [len(own) for own in expected] == [1, 1]:
            return [own[0] for own in expected]
        return end_columns(table, self.options, self.prefix)

    def _from_text(self, origin: str, text: str, suffix: str) -> EdgeList:
        layout = self.options.layout
        if lists.has_dicts(text):
            return EdgeList(lists.read_with_dicts(origin, text), ends_first=True, is_network=True)
        if layout is None and (suffix == ".adjlist" or lists.has_lists(text)):
            layout = "lists"
        if layout == "lists" and self.options.columns is None:
            table = lists.read_lists(origin, text, self.options)
            return layouts.from_lists(table, [0, 1], table.frame[1])
        return self._from_table(read_delimited(origin, text, self.options.edge_table(self.prefix)))

    def _from_object(self, origin: str, edges: Any) -> EdgeList:
        from graphgym_mdgram.io.edges import networks  # a plain file should not wait for these
        from graphgym_mdgram.io.edges.sequences import from_mapping, from_sequence

        options = self.options
        if isinstance(edges, Tensor) and edges.shape[:1] == (2,) and options.layout is None:
            options = replace(options, layout="rows")  # PyG's layout, even for two edges
        edges = plain(edges)
        if isinstance(edges, Table):
            return self._from_table(edges)
        if isinstance(edges, np.ndarray) and edges.dtype.names:
            edges = pd.DataFrame(edges)
        if isinstance(edges, np.ndarray) or scipy.sparse.issparse(edges):
            return matrices.from_array(origin, edges, options)
        if isinstance(edges, pd.Series) and edges.index.nlevels > 1:
            edges = edges.to_frame(edges.name or "weight")
        if isinstance(edges, pd.DataFrame):
            return matrices.from_frame(origin, edges, options) or self._from_frame(origin, edges)
        if is_instance(edges, "networkx", "Graph"):
            return networks.from_networkx(origin, edges, options)
        if type(edges).__module__ == "networkx.classes.reportviews":
            return networks.from_edge_view(origin, edges, options)
        if is_instance(edges, "torch_geometric.data", "HeteroData"):
            return networks.from_hetero_data(origin, edges)
        if is_instance(edges, "torch_geometric.data", "Data"):
            return networks.from_data(origin, edges)
        if isinstance(edges, Mapping):
            return self._from_table(from_mapping(origin, edges, options), is_list=True)
        if (
            isinstance(edges, Iterable)
            and not isinstance(edges, bytes)
            and not hasattr(edges, "read")
        ):
            if matrix := matrices.from_nested_lists(origin, edges, options):
                return matrix
            return self._from_table(from_sequence(origin, edges, options), is_list=True)
        raise InputError(f"Cannot read {origin} from a {type(edges).__name__}.")

    def _from_frame(self, origin: str, frame: pd.DataFrame) -> EdgeList:
        limits.check_count(origin, len(frame), limits.MAX_ROWS, "rows")
        if frame.index.nlevels > 1 or (frame.shape[1] == 1 and frame.index.name is not None):
            frame = frame.reset_index(allow_duplicates=True)
        numbered = frame.columns.equals(pd.RangeIndex(frame.shape[1])) and not self.options.columns
        return self._from_table(Table.of(origin, frame, () if numbered else list(frame.columns)))

    def _with_header(self, table: Table) -> Table:
        known = NO_IDS if self.known is None else self.known
        return settle_header(table, self.options.edge_table(self.prefix), 2, known, self.expected)

    def _from_table(self, table: Table, is_list: bool = False) -> EdgeList:
        """``is_list`` says that the table is neither transposed nor a matrix."""
        options = self.options
        layout = options.layout or ("edges" if options.columns else None)
        kind = _declared_in_comments(table.comments)
        by_konect = kind is not None and table.comments[0].startswith("%")
        if table.delimiter == NO_DELIMITER and table.width == 4:  # MovieLens's ratings.dat
            kind = kind or Kind.TWO_SIDED
        if by_konect and table.width <= len(_KONECT_COLUMNS):
            table = replace(table, names=_KONECT_COLUMNS[: table.width])
        if len(table.frame) > 2:  # two rows may be the two ends, which have no header
            table = self._with_header(table)
        if not is_list and (layout == "rows" or (layout is None and layouts.has_two_rows(table))):
            table, is_list = layouts.transposed(table), True
        table = self._with_header(table)
        is_list = is_list or (bool(self.expected) and all(map(table.matches, self.expected)))
        if not is_list and layout in (None, "matrix") and (table.width > 2 or layout):
            matrix = layouts.as_matrix(table, layout is not None, options.kind is Kind.TWO_SIDED)
            if matrix is not None:
                return matrix
        edges = EdgeList(table, (table.names or [])[:2] == ["", ""], kind)
        if not table.frame.empty and options.layout != "edges":
            ends = self.ends(edges)
            table = _without_totals(table, *sorted(ends))
            listed = layouts.neighbour_lists(table, ends, forced=layout == "lists")
            if listed is not None:
                return layouts.from_lists(table, ends, listed)
        return _with_gephi_type(replace(edges, table=table))


def _without_totals(table: Table, first_end: int, second_end: int) -> Table:
    """Among names, ``Total`` is a node if it has a neighbour."""
    rest = table.without_totals(first_end)
    if rest is table or not table.row(-1)[second_end] or all_numbers(rest, first_end):
        return rest
    return table


def _declared_in_comments(comments: Sequence[str]) -> Kind | None:
    """KONECT's first line, or SNAP's."""
    for comment in comments:
        if konect := re.fullmatch(r"%\s*(sym|asym|bip)(?:\s+\w+)?\s*", comment):
            return _KONECT[konect[1]]
        if snap := re.match(_SNAP, comment):
            return Kind(snap[1].lower())
    return None


def _with_gephi_type(edges: EdgeList) -> EdgeList:
    """Gephi says of each row whether it is ``Directed`` or ``Undirected``."""
    table = edges.table
    for column in range(table.width if len(table.frame) else 0):
        if words(table.name(column)) == ("type",):
            types = filled_text(table.frame[column])
            directed = types.isin(["directed"]).to_numpy()
            undirected = types.isin(["undirected", "mutual"]).to_numpy()
            if undirected.all():
                return replace(edges, kind=Kind.UNDIRECTED)
            if (directed | undirected).all():
                return replace(edges, kind=Kind.DIRECTED, both_ways=undirected)
    return edges
