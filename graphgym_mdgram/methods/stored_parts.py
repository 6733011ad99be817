"""The parts that a stored model or run was trained with."""

from collections.abc import Mapping
from typing import Any

from graphgym_mdgram.nn.decoders import DECODERS
from graphgym_mdgram.nn.gating import GATINGS
from graphgym_mdgram.nn.link import Parts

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


def own_parts(config: Mapping[str, Any]) -> Parts | None:
    """The parts that :func:`as_trained` names, or ``None`` if one is in a registry of GraphGym."""
    encoder = config["dataset.node_encoder_name"] if config["dataset.node_encoder"] else None
    gating, decoder = config.get("gnn_layer.gating", "gs_gating"), config["model.edge_decoding"]
    are_ours = (
        config["gnn.layer_type"] in ("gcnconv", "mdgram_gatedconv")
        and config["gnn.act"] == "relu"
        and config["model.loss_fun"] == "mdgram_link"
        and encoder in (None, "mdgram_transform")
        and gating in GATINGS
        and decoder in DECODERS
    )
    if not are_ours:
        return None
    return Parts(
        gating=GATINGS[gating],
        decoder=DECODERS[decoder],
        hidden=config["gnn.dim_inner"],
        layers=config["gnn.layers_mp"],
        dropout=config["gnn.dropout"],
        drop_edge=config["gnn_layer.drop_edge"],
        drop_per_layer=config["gnn_layer.drop_edge_mode"] == "per_layer",
    )
