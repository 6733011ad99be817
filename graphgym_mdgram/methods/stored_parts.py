"""The parts that a stored model or run was trained with."""

from collections.abc import Mapping
from typing import Any

_RELEASED_VGAES = ("mdgram", "vgae", "vgae_f", "maml", "meta_graph", "mi_gnn", "dgi")


def as_trained(config: Mapping[str, Any]) -> dict[str, Any]:
    """A stored config by dotted keys, with the dropout and the decoder that took effect.

    Version 0.1.0, which had no ``gnn_layer.gating``, applied neither key in its VGAEs. Its model
    files do not hold ``model.edge_decoding``.
    """
    filled = {"model.edge_decoding": "dot", **config}
    if "gnn_layer.gating" not in config and config["model.type"] in _RELEASED_VGAES:
        filled |= {"model.edge_decoding": "dot", "gnn.dropout": 0.0}
    return filled
