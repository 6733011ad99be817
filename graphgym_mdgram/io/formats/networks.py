"""Graph files, each to a NetworkX graph: GraphML, GEXF, GML, Pajek and node-link JSON."""

import re
from collections.abc import Mapping
from typing import Any

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.formats.streams import Content, complaints

Network = Any
"""A NetworkX graph. The library is imported only for these formats."""

_DRAWING = ("viz", "graphics", "LabelGraphics", "shape_type")
_GEPHI_DRAWING = {"r", "g", "b", "x", "y", "size"}


def read_xml(content: Content) -> Network:
    import networkx as nx

    content.check_document(b"<")
    if b"<!ENTITY" in content.stream.read().replace(b"\0", b""):  # in UTF-16 too
        raise InputError(
            f"{content.origin} defines XML entities, which could expand past any limit."
        )
    content.stream.seek(0)
    is_gexf = content.suffix == ".gexf" or b"<gexf" in content.head
    with complaints(content.origin, "GEXF" if is_gexf else "GraphML"):
        network = (nx.read_gexf if is_gexf else nx.read_graphml)(content.stream)
    for parts, name in ((network.nodes(data=True), "node"), (network.edges(data=True), "edge")):
        defaults = network.graph.get(f"{name}_default", {})
        for *_, attributes in parts if defaults else ():
            attributes.update(defaults | attributes)
    return _undrawn(network)


def read_gml(content: Content, encoding: str | None) -> Network:
    import networkx as nx

    content.check_document(b"[")
    # Published files repeat edges, which NetworkX accepts only in a multigraph.
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", content.text(encoding), count=1)
    with complaints(content.origin, "GML"):
        network = nx.parse_gml(text, label="id")
    names = _names(network)
    return nx.relabel_nodes(_undrawn(network), names) if names else _undrawn(network)


def _names(network: Network) -> dict[Any, str]:
    """The nodes' labels, if each has its own."""
    labels = {node: str(own) for node, own in network.nodes(data="label") if own is not None}
    return labels if len(set(labels.values())) == len(network) else {}


def _undrawn(network: Network) -> Network:
    """Names and drawings are no features. A layout, made from the edges, would give them away."""
    unwanted = [*_DRAWING, "label"] if _names(network) else [*_DRAWING]
    for _, attributes in network.nodes(data=True):
        by_gephi = _GEPHI_DRAWING if attributes.keys() >= _GEPHI_DRAWING else ()
        for name in (*unwanted, *by_gephi):
            attributes.pop(name, None)
    return network


def from_json(origin: str, value: Any) -> Any:
    """The network that a JSON value describes, or else the value that holds the edges."""
    if not isinstance(value, dict):
        return value
    if isinstance(elements := value.get("elements"), dict):  # Cytoscape's
        with complaints(origin, "a graph of nodes and links"):
            value = value | {key: [own["data"] for own in elements[key]] for key in elements}
    links = value.get("links", value.get("edges"))
    if not isinstance(links, list) or not links:
        return value
    if isinstance(links[0], dict):
        return _from_node_link(origin, value, links) if {"nodes", "directed"} & {*value} else links
    return links if len(value) == 1 else value


def _from_node_link(origin: str, document: Mapping[str, Any], links: list[Any]) -> Network:
    """As NetworkX, D3 and vis.js write them. Without ids, nodes go by name or by place."""
    import networkx as nx

    network = nx.MultiDiGraph() if document.get("directed") else nx.MultiGraph()
    with complaints(origin, "a graph of nodes and links"):
        source, target = ("source", "target") if "source" in links[0] else ("from", "to")
        for place, node in enumerate(map(dict, document.get("nodes", ()))):
            key = "name" if "id" not in node and isinstance(links[0][source], str) else "id"
            network.add_nodes_from([(node.pop(key, place), node)])
        network.add_edges_from((own.pop(source), own.pop(target), own) for own in links)
    return network


def read_pajek(content: Content, encoding: str | None) -> Network:
    """NetworkX's own reader drops all sections after the first, and knows no second side."""
    import networkx as nx

    content.check_document(b"\n", b"\r")
    text = content.text(encoding)
    labels: dict[int, str] = {}
    arcs: list[tuple[int, int, dict[str, float]]] = []
    edges: list[tuple[int, int, dict[str, float]]] = []
    section, num_nodes, num_sources, matrix_row = "", 0, 0, 0
    for number, line in enumerate(text.split("\n"), 1):
        fields = [field.strip('"') for field in re.findall(r'"[^"]*"|\S+', line)]
        if not fields or fields[0].startswith("%"):
            continue
        with complaints(f"{content.origin}, line {number},", "Pajek"):
            if fields[0].startswith("*"):
                if num_nodes and fields[0].lower() == "*network":
                    raise InputError(f"{content.origin} holds several networks. Save one alone.")
                section, matrix_row = fields[0].lower(), 0
                if section == "*vertices" and num_nodes:  # a partition's or a vector's
                    section = ""
                elif section == "*vertices":
                    num_nodes, num_sources = int(fields[1]), int([*fields, 0][2])
                    limits.check_size(content.origin, num_nodes, 0)
            elif section == "*vertices":
                labels[int(fields[0])] = fields[:2][-1]
            elif section == "*matrix":
                matrix_row += 1
                cells = enumerate(map(float, fields), num_sources + 1)
                arcs += [(matrix_row, node, {"weight": cell}) for node, cell in cells if cell]
            elif section in ("*arcs", "*edges", "*arcslist", "*edgeslist"):
                (arcs if "arcs" in section else edges).extend(_pajek_links(section, fields))
        limits.check_count(
            content.origin, len(arcs) + len(edges), limits.MAX_DOCUMENT_ITEMS, "edges"
        )
    directed = bool(arcs) and not num_sources
    network = nx.MultiDiGraph() if directed else nx.MultiGraph()
    for node in range(1, num_nodes + 1):
        network.add_node(node, **{"bipartite": int(node > num_sources)} if num_sources else {})
    network.add_edges_from(arcs + edges)
    if directed:
        network.add_edges_from((target, source, weight) for source, target, weight in edges)
    if len(network) > num_nodes:
        raise InputError(f"{content.origin} has edges to more than its {num_nodes} vertices.")
    names = {node: labels.get(node, str(node)) for node in network}
    return nx.relabel_nodes(network, names) if len(set(names.values())) == len(names) else network


def _pajek_links(section: str, fields: list[str]) -> list[tuple[int, int, dict[str, float]]]:
    if section.endswith("list"):
        return [(int(fields[0]), int(other), {}) for other in fields[1:]]
    weighted = len(fields) > 2 and not fields[2].isalpha()  # a letter starts a drawing option
    return [(int(fields[0]), int(fields[1]), {"weight": float(fields[2])} if weighted else {})]
