"""Files and Python objects to a named graph."""

from typing import Any

from graphgym_mdgram.io import graphs
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import DEFAULTS, ReadOptions
from graphgym_mdgram.io.table import Layout


def load_graph(
    edges: Any, features: Any = None, target_features: Any = None, options: ReadOptions = DEFAULTS
) -> NamedGraph:
    chosen = None
    if options.id_column or options.feature_columns:
        chosen = [options.id_column or "1", *(options.feature_columns or [])]
    old = graphs.load_graph(
        edges,
        features,
        Layout(options.columns, options.header, options.delimiter),
        Layout(chosen, options.features_header, options.features_delimiter),
    )
    return NamedGraph(old.graph, old.ids, dict(old.notes))
