"""A named graph as JSON and tensors, which is all that a model file may hold."""

import json
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Events, Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.named import NamedGraph


def pack(named: NamedGraph) -> tuple[dict[str, Any], dict[str, Tensor]]:
    graph, events = named.graph, named.graph.events
    try:
        ids = json.dumps(named.ids.tolist()).encode()
    except TypeError as error:
        raise InputError(f"Only text, number and tuple ids can be saved: {error}") from error
    header = {"notes": dict(named.notes), "kind": graph.kind, "num_sources": graph.num_sources}
    tensors = {
        "ids": torch.frombuffer(bytearray(ids), dtype=torch.uint8),
        "edges": graph.edges,
        "x": graph.x,
        "weights": graph.weights,
        "non_links": graph.non_links,
    }
    if events is not None:
        tensors |= {f"events.{name}": value for name, value in vars(events).items()}
    return header, {name: tensor for name, tensor in tensors.items() if tensor is not None}


def unpack(header: dict[str, Any], tensors: dict[str, Tensor]) -> NamedGraph:
    values = [_hashable(value) for value in json.loads(tensors["ids"].numpy().tobytes())]
    events = None
    if "events.edge" in tensors:
        events = Events(
            tensors["events.edge"], tensors["events.times"], tensors.get("events.weights")
        )
    graph = Graph(
        len(values),
        tensors["edges"],
        tensors.get("x"),
        Kind(header.get("kind", Kind.UNDIRECTED)),
        header.get("num_sources", 0),
        tensors.get("weights"),
        events,
        tensors.get("non_links"),
    )
    return NamedGraph(graph, pd.Index(values, tupleize_cols=False), header["notes"])


def _hashable(value: Any) -> Any:
    """JSON turns tuples into lists."""
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
