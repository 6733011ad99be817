"""The parts that a saved model was trained with."""

from collections.abc import Mapping
from typing import Any


def as_trained(config: Mapping[str, Any]) -> dict[str, Any]:
    """A saved model's config, with the dropout and the decoder that took effect.

    Version 0.1.0 stored no ``model.edge_decoding``. It always decoded by inner product, and it
    stored ``gnn.dropout`` without applying it.
    """
    if "model.edge_decoding" in config:
        return dict(config)
    used = {"model.edge_decoding": "dot", "gnn.dropout": 0.0, "gnn_layer.gating": "gs_gating"}
    return dict(config) | used
