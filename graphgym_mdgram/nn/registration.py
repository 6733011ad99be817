"""Adding a class to one of the tables that config keys choose from."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T", bound=type)


def registering(table: dict[str, Any], kind: str, name: str) -> Callable[[T], T]:
    """A class decorator. ``kind`` says what the table holds, for the error if ``name`` is taken."""

    def register(entry: T) -> T:
        if name in table:
            raise KeyError(f"There is already a {kind} called '{name}'.")
        table[name] = entry
        return entry

    return register
