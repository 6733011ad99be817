"""Stored configs that lack a key which exists now."""

from dataclasses import dataclass

from graphgym_mdgram.settings import Settings, option, redefault, with_former_values


@dataclass(frozen=True)
class Grown(Settings):
    group = "grown"

    width: int = option(8, "Always there.")
    depth: int = option(2, "New, with the earlier behaviour as its default.")
    scaled: bool = option(True, "New, and on by default.", formerly=False)


@dataclass(frozen=True)
class Heir(Grown):
    group = "heir"

    depth: int = redefault(Grown, "depth", 5, formerly=1)


def test_missing_keys_get_their_former_values_and_stored_ones_stay():
    filled = with_former_values({"grown.width": 4, "heir.scaled": True, "seed": 1}, [Grown, Heir])
    assert filled == {
        "seed": 1,
        **{"grown.width": 4, "grown.depth": 2, "grown.scaled": False},
        **{"heir.width": 8, "heir.depth": 1, "heir.scaled": True},
    }
