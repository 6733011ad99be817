"""What two nodes' features have in common, in the words of their node table."""

from graphgym_mdgram.io.named import NamedGraph


def shared_features(named: NamedGraph, u: int, v: int, count: int) -> list[str]:
    """Up to ``count`` words, tags or categories that both nodes have, the most telling first.

    A term tells more the fewer nodes have it, and the more of both nodes' text it makes up.
    """
    first, second = _terms(named, int(u)), _terms(named, int(v))
    common = sorted(first.keys() & second.keys())
    return sorted(common, key=lambda term: -first[term] * second[term])[:count]


def _terms(named: NamedGraph, node: int) -> dict[str, float]:
    side = int(len(named.sides) == 2 and node >= named.graph.num_sources)
    features = named.encoders[side] if named.encoders else None
    if features is None:
        return {}
    terms, row = features.terms, node - side * named.graph.num_sources
    own = slice(terms.indptr[row], terms.indptr[row + 1])
    weights = terms.data[own] * features.rarity[terms.indices[own]]
    return {
        features.term_names[at]: weight
        for at, weight in zip(terms.indices[own], weights, strict=True)
    }
