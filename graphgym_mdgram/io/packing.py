"""A named graph as JSON and tensors, which is all that a model file may hold.

Only ``notes`` and the tensors ``ids`` and ``edges`` are always there.
"""

import json
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.graph.graph import Events, Graph
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.cells.ids import index_of
from graphgym_mdgram.io.edges.columns import Columns
from graphgym_mdgram.io.features.fitted import NodeFeatures
from graphgym_mdgram.io.named import NamedGraph

_SPARSE_PARTS = ("data", "indices", "indptr")


def pack(named: NamedGraph) -> tuple[dict[str, Any], dict[str, Tensor]]:
    graph, events = named.graph, named.graph.events
    try:
        ids = _json_tensor(named.ids.tolist())
    except TypeError as error:
        raise InputError(f"Only text, number and tuple ids can be saved: {error}") from error
    header = {
        "notes": dict(named.notes),
        "kind": str(graph.kind),
        "num_sources": graph.num_sources,
        "reason": named.reason,
        "columns": asdict(named.columns),
    }
    optional = {"x": graph.x, "weights": graph.weights, "non_links": graph.non_links}
    if events is not None:
        optional |= {f"events.{name}": value for name, value in vars(events).items()}
    tensors = {"ids": ids, "edges": graph.edges}
    tensors |= {name: tensor for name, tensor in optional.items() if tensor is not None}
    for side, features in enumerate(named.encoders):
        if features is not None:
            tensors |= {f"side{side}.{name}": own for name, own in _pack_features(features).items()}
    return header, tensors


def unpack(header: dict[str, Any], tensors: dict[str, Tensor]) -> NamedGraph:
    try:
        return _unpack(header, tensors)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise InputError(f"The saved graph is damaged: {error}") from error


def _unpack(header: dict[str, Any], tensors: dict[str, Tensor]) -> NamedGraph:
    ids = index_of(map(_hashable, _json_value(tensors["ids"])))
    kind, events = Kind(header.get("kind", Kind.UNDIRECTED)), _under("events.", tensors)
    graph = Graph(
        len(ids),
        tensors["edges"],
        tensors.get("x"),
        kind,
        header.get("num_sources", 0),
        tensors.get("weights"),
        Events(**events) if events else None,
        tensors.get("non_links"),
    )
    if graph.num_edges and not 0 <= graph.edges.min() <= graph.edges.max() < len(ids):
        raise ValueError("its edges name nodes that it does not have")
    stored = [_under(f"side{side}.", tensors) for side in range(1 + (kind is Kind.TWO_SIDED))]
    encoders = tuple(_unpack_features(own) if own else None for own in stored)
    columns = header.get("columns", {})
    columns = Columns(**columns | {"left_out": tuple(columns.get("left_out", ()))})
    return NamedGraph(graph, ids, header["notes"], columns, encoders, header.get("reason", ""))


def _pack_features(features: NodeFeatures) -> dict[str, Tensor]:
    arrays = {"centre": features.centre, "scale": features.scale}
    arrays |= {f"terms.{part}": getattr(features.terms, part) for part in _SPARSE_PARTS}
    encoders = []
    for number, encoder in enumerate(features.encoders):
        state = {field.name: getattr(encoder, field.name) for field in fields(encoder)}
        own = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        arrays |= {f"{number}.{name}": value for name, value in own.items()}
        encoders.append([encoder.reads, {name: state[name] for name in state if name not in own}])
    described = {"id": features.id_column, "left_out": features.left_out, "encoders": encoders}
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    return tensors | {"json": _json_tensor(described)}


def _unpack_features(tensors: dict[str, Tensor]) -> NodeFeatures:
    from graphgym_mdgram.io.features.choice import ENCODERS  # only graphs with features wait

    described = _json_value(tensors["json"])
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    encoders = tuple(
        ENCODERS[reads](**state, **_under(f"{number}.", arrays))
        for number, (reads, state) in enumerate(described["encoders"])
    )
    data, indices, indptr = (arrays[f"terms.{part}"] for part in _SPARSE_PARTS)
    shape = len(indptr) - 1, sum(len(encoder.terms) for encoder in encoders)
    terms = scipy.sparse.csr_array((data, indices, indptr), shape)
    terms.check_format()
    left_out = tuple(described["left_out"])
    return NodeFeatures(
        described["id"], encoders, left_out, arrays["centre"], arrays["scale"], terms
    )


def _under(prefix: str, named: dict[str, Any]) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): own for name, own in named.items() if name.startswith(prefix)
    }


def _json_tensor(value: Any) -> Tensor:
    """A long JSON value as bytes, since a file's header has a limit."""
    return torch.frombuffer(bytearray(json.dumps(value).encode()), dtype=torch.uint8)


def _json_value(tensor: Tensor) -> Any:
    return json.loads(tensor.numpy().tobytes())


def _hashable(value: Any) -> Any:
    """JSON turns tuples into lists."""
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
