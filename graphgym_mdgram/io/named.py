"""A graph with its nodes' ids, and with what it takes to read more of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd
from torch import Tensor

from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.io import graphs
from graphgym_mdgram.io.options import DEFAULTS, ReadOptions
from graphgym_mdgram.io.table import Layout


@dataclass(frozen=True)
class NamedGraph:
    """Node ``i`` of ``graph`` is ``ids[i]``. ``notes`` counts what was merged or filled in."""

    graph: Graph
    ids: pd.Index
    notes: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, graph: Graph) -> Self:
        return cls(graph, pd.RangeIndex(graph.num_nodes))

    @property
    def feature_names(self) -> list[str]:
        width = 0 if self.graph.x is None else self.graph.x.size(1)
        return [f"feature {number + 1}" for number in range(width)]

    def summary(self) -> str:
        return self._old().summary()

    def describe(self) -> dict[str, Any]:
        graph = self.graph
        return {"kind": str(graph.kind), "nodes": graph.num_nodes, "edges": graph.num_edges}

    def locate(self, pairs: Any, options: ReadOptions = DEFAULTS) -> Tensor:
        """``[2, P]`` node numbers for pairs of ids."""
        layout = Layout(options.columns, options.header, options.delimiter)
        return self._old().locate(pairs, layout)

    def locate_nodes(self, nodes: Any, side: str = "source") -> Tensor:
        nodes = [nodes] if isinstance(nodes, str) else nodes
        return self.locate([(node, node) for node in nodes])[0]

    def _old(self) -> graphs.NamedGraph:
        return graphs.NamedGraph(self.ids, self.graph, self.notes)
