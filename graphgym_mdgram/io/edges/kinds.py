"""Whether a graph is undirected, directed or two-sided, and why."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.cells.ids import are_numbers, as_numbers
from graphgym_mdgram.io.cells.names import Pairing, pairing
from graphgym_mdgram.io.edges.edge_list import EdgeList, adjacency_kind
from graphgym_mdgram.io.edges.links import Links, count_pairs, links_of
from graphgym_mdgram.io.edges.rows import Rows

_EVIDENCE = 10
"""Fewer rows, ids or pairs than this show a pattern by chance."""
_MIN_TWO_WAY_SHARE = 0.05
_MIN_SIZE_RATIO = 1.2
_STARS = np.arange(1, 11) / 2


@dataclass(frozen=True)
class Evidence:
    """What the rows show. ``ids`` are those of both columns, taken for one set of nodes."""

    edges: EdgeList
    rows: Rows
    ids: pd.Index

    def kind(self, one_node_table: Callable[[], bool]) -> tuple[Kind, str]:
        """The kind, and the reason. ``one_node_table`` tells if one describes both columns."""
        declared, names = self.edges.kind, self._pairing()
        if declared is Kind.DIRECTED and not self.edges.is_network and self._all_go_both_ways():
            return Kind.UNDIRECTED, "every edge is listed in both directions"
        if declared is not None:
            return declared, "as declared"
        if names is Pairing.TWO_THINGS:
            return Kind.TWO_SIDED, "the columns are named for two things"
        if self._share_no_id():
            if self._is_no_chance(names) and not one_node_table():
                return Kind.TWO_SIDED, "the columns share no id"
        elif self._may_number_two_sides(names):
            raise self._question(
                "have numbers in common, which may name the same nodes or two kinds of them"
            )
        if names is Pairing.ARROW and self._some_go_both_ways():
            return Kind.DIRECTED, "the columns name a direction, and some pairs go both ways"
        if self._directions_differ():
            num_pairs, two_way = self._pair_counts
            raise self._question(
                f"list {two_way:,} of {num_pairs:,} pairs in both directions, with other weights "
                "or times"
            )
        return Kind.UNDIRECTED, "a plain list"

    @cached_property
    def _links(self) -> Links:
        return links_of(self.edges, self.rows, [self.ids])[0]

    @cached_property
    def _pair_counts(self) -> tuple[int, int]:
        return count_pairs(self._links.pairs)

    def _all_go_both_ways(self) -> bool:
        num_pairs, two_way = self._pair_counts
        return 0 < num_pairs == two_way

    def _some_go_both_ways(self) -> bool:
        num_pairs, two_way = self._pair_counts
        return max(_EVIDENCE, _MIN_TWO_WAY_SHARE * num_pairs) <= two_way < num_pairs

    def _pairing(self) -> Pairing:
        first, second = self.rows.columns.end_names
        forward = pairing(first, second)
        return pairing(second, first) if forward is Pairing.UNKNOWN else forward

    def _share_no_id(self) -> bool:
        sizes = len(self.rows.source.ids), len(self.rows.target.ids)
        return sum(sizes) == len(self.ids)

    def _is_no_chance(self, names: Pairing) -> bool:
        """The columns of a star, a matching or a few edges share no id in any kind of graph."""
        sizes = len(self.rows.source.ids), len(self.rows.target.ids)
        repeats = 2 * self._pair_counts[0] - sum(sizes)
        return min(sizes) > 1 and (names is Pairing.UNKNOWN or repeats >= _EVIDENCE)

    def _may_number_two_sides(self, names: Pairing) -> bool:
        if names not in (Pairing.UNKNOWN, Pairing.NAMELESS) or not are_numbers(self.ids):
            return False
        doubt = names is Pairing.UNKNOWN or self._numbered_apart() or self._are_ratings()
        return doubt and not self._all_go_both_ways()

    def _are_ratings(self) -> bool:
        """Whether the rows have one to five stars and a time, as MovieLens's have."""
        weights = self.rows.weights
        if weights is None or self.rows.times is None or len(weights) < _EVIDENCE:
            return False
        return bool(np.isin(weights, _STARS).all() and weights.max() == _STARS[-1])

    def _numbered_apart(self) -> bool:
        """Whether one column's numbers go on well past the other's, as two sides' do."""
        numbers = [as_numbers(own.ids) for own in (self.rows.source, self.rows.target)]
        small, large = sorted(numbers, key=np.max)
        return bool(
            min(len(small), len(large)) >= _EVIDENCE
            and len(large) >= _MIN_SIZE_RATIO * (large <= small.max()).sum()
            and adjacency_kind(*self._links.pairs) is Kind.DIRECTED  # not just sorted pairs
        )

    def _directions_differ(self) -> bool:
        if (self.rows.weights is None and self.rows.times is None) or not self._some_go_both_ways():
            return False
        return count_pairs(self._links.pairs[:, ~self._links.mirrors()])[1] >= _EVIDENCE

    def _question(self, finding: str) -> InputError:
        origin, columns = self.edges.table.origin, self.rows.columns
        ends = f"{columns.source or 1!r} and {columns.target or 2!r}"
        options = "--kind undirected, --kind directed or --kind two-sided"
        return InputError(f"{origin}: columns {ends} {finding}. Give {options}.")
