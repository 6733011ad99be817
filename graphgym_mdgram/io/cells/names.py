"""The conventional names of columns. Nothing else in the reader knows a name."""

import re
from collections.abc import Collection
from enum import Enum, auto
from functools import lru_cache

_FILLER = {"id", "ids", "idx", "index", "node", "vertex", "name", "key", "no", "unnamed", "column"}

_ENDS = (
    ({"source", "src", "from", "origin"}, {"target", "tgt", "dst", "dest", "destination", "to"}),
    ({"head"}, {"tail"}),
    ({"subject"}, {"object"}),
    ({"left"}, {"right"}),
    ({"first"}, {"second"}),
)
_ARROWS = (
    ({"sender"}, {"receiver", "recipient"}),
    ({"caller"}, {"callee"}),
    ({"follower"}, {"followee", "followed", "following"}),
    ({"citing"}, {"cited"}),
    ({"parent"}, {"child"}),
)

_PEOPLE = (
    "user uid person customer client member friend reviewer author actor student patient buyer "
    "visitor player employee"
)
_THINGS = (
    "item iid movie film product sku asin book isbn song track artist album playlist game video "
    "anime recipe business place venue article paper page post tag group event course job skill "
    "order basket session disease"
)
_NOUNS = (
    dict.fromkeys(_PEOPLE.split(), "person")
    | dict.fromkeys(("drug", "compound", "chemical", "ligand"), "drug")
    | dict.fromkeys(("gene", "protein"), "gene")
    | {noun: noun for noun in _THINGS.split()}
)
"""What each noun stands for. Two columns with the same meaning name one set of nodes."""

PURPOSES = {
    "label": ("label", "is link", "is edge", "linked", "link exists", "exists", "interacts"),
    "weight": ("weight", "weights", "rating", "stars", "strength", "count", "freq", "sign"),
    "time": ("timestamp", "time stamp", "datetime", "date", "ts", "time", "created at", "year"),
}
"""In order of preference."""
_ENDINGS = {
    "weight": ("weight", "rating"),
    "time": ("date", "timestamp", "start time", "review time"),
}
"""These may also end a longer name, such as ``order_date``."""

_OUTCOMES = ("y", "link", "edge", "interaction", "outcome", "class", "click", "clicked")
_TEMPORAL_BENCHMARK = {"u", "i", "ts", "label"}
"""JODIE's logs as TGN and DyGLib save them."""

NAMES_SEEN = 30
"""The names of ids are sought among this many columns."""


class Pairing(Enum):
    """What the names of two columns say about their ids."""

    NAMELESS = auto()
    """No names, or only letters and numbers: ``u,v``, ``id_1,id_2``."""
    TWINS = auto()
    """One thing twice: ``Gene A,Gene B``, ``user,friend``."""
    ENDS = auto()
    """``source,target``, ``from_user,to_user``."""
    ARROW = auto()
    """Ends whose order means something: ``sender,receiver``."""
    TWO_THINGS = auto()
    """``user,item``."""
    UNKNOWN = auto()


ROLES = {Pairing.ENDS, Pairing.ARROW, Pairing.TWO_THINGS}
"""Names that pair so head a list of edges."""


@lru_cache(maxsize=4096)
def words(name: str) -> tuple[str, ...]:
    """``FromNodeId`` gives ``from``, ``node`` and ``id``. Digits and punctuation are dropped."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|:(?:token|float)$", " ", name).lower()  # RecBole's types
    return tuple(re.findall(r"[^\W\d_]+", spaced))


def stem(name: str) -> str:
    """The name without filler or single letters: ``userId_2`` and ``USERID`` give ``user``."""
    kept = [word for word in words(name) if word not in _FILLER]
    kept = [word for word in kept if len(word) > 1 or not word.isascii()]
    return " ".join(re.sub(r"(?<=\w\w)(?:node)?id$|(?<=\w\w)node$", "", word) for word in kept)


def is_id_name(name: str) -> bool:
    """``id``, ``Node name`` and the like."""
    return bool(words(name)) and all(word in _FILLER or word == "nodeid" for word in words(name))


def ends_in_id(name: str) -> bool:
    """``user_id``, ``itemid`` and the like."""
    return "".join(words(name)).endswith("id")


def is_node_name(name: str) -> bool:
    """Whether a column of node ids could go by this name."""
    roles = [role for pair in _ENDS + _ARROWS for side in pair for role in side]
    known = is_id_name(name) or stem(name) in _NOUNS or stem(name) in roles
    return known and not re.search(r"\d", name)


def is_unnamed(name: str) -> bool:
    """As pandas writes an index, or reads it back."""
    return name in ("", "Unnamed: 0")


def is_index_name(name: str) -> bool:
    """Whether this heads a column that only numbers the rows."""
    counters = [(thing, "id") for thing in ("edge", "row", "link", "interaction")]
    return is_unnamed(name) or name == "#" or words(name)[-2:] in [("id",), ("index",), *counters]


def purpose_rank(name: str, purpose: str) -> int | None:
    """How conventional the name is for a label, a weight or a time: 0 is best."""
    names, own = PURPOSES[purpose], " ".join(words(name))
    if own in names:
        return names.index(own)
    endings = tuple(f" {ending}" for ending in _ENDINGS.get(purpose, ()))
    return len(names) if f" {own}".endswith(endings) else None


def is_outcome_name(name: str) -> bool:
    """Whether a column of this name is a label if it holds only 0 and 1."""
    return name.lower() in _OUTCOMES


def is_state_name(name: str, names: Collection[str]) -> bool:
    """Whether this is JODIE's label, which says what became of a user after a link."""
    in_benchmark = name == "label" and _TEMPORAL_BENCHMARK.issubset(names)
    return in_benchmark or words(name) == ("state", "label")


def pairing(first: str, second: str) -> Pairing:
    one, other = (_singular(stem(name)) for name in (first, second))
    if _are_roles(one, other, _ENDS):
        return Pairing.ENDS
    if _are_roles(one, other, _ARROWS):
        return Pairing.ARROW
    if one == other:
        return Pairing.TWINS if one else Pairing.NAMELESS
    if one in _NOUNS and other in _NOUNS:
        return Pairing.TWINS if _NOUNS[one] == _NOUNS[other] else Pairing.TWO_THINGS
    if _NOUNS.get(one) == "drug" and other == "target":
        return Pairing.TWO_THINGS
    if not one and other in ("neighbor", "neighbors", "neighbour", "neighbours", "friend"):
        return Pairing.TWINS
    return Pairing.UNKNOWN


def is_person(name: str) -> bool:
    return _NOUNS.get(_singular(stem(name))) == "person"


def _singular(noun: str) -> str:
    return noun[:-1] if noun.endswith("s") and noun[:-1] in _NOUNS else noun


def _are_roles(one: str, other: str, roles: tuple[tuple[set[str], set[str]], ...]) -> bool:
    """Whether the stems differ only in a word for a source and a word for a target."""
    own, others = set(one.split()), set(other.split())
    return any(
        own & sources and others & targets and own - sources == others - targets
        for sources, targets in roles
    )
