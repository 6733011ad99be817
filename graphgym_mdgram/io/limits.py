"""The largest input that is accepted."""

from collections.abc import Iterator
from contextlib import contextmanager

from graphgym_mdgram.errors import InputError

MAX_NODES = 2_000_000
MAX_EDGES = 20_000_000
MAX_ROWS = 2 * MAX_EDGES  # every edge in both directions
MAX_CELLS = 250_000_000
"""Of the features, or of any dense array or binary table."""
MAX_BYTES = 2**31 - 1

# XML, JSON, GML, Pajek and workbooks become Python objects, which take far more memory.
MAX_DOCUMENT_BYTES = 2**28
MAX_DOCUMENT_ITEMS = 5_000_000


def check_size(what: object, num_nodes: int, num_edges: int) -> None:
    if num_nodes > MAX_NODES or num_edges > MAX_EDGES:
        raise InputError(
            f"{what} has {num_nodes:,} nodes and {num_edges:,} edges; "
            f"the limits are {MAX_NODES:,} and {MAX_EDGES:,}."
        )


@contextmanager
def within_memory() -> Iterator[None]:
    """An input within the limits may still be too large for this machine."""
    try:
        yield
    except MemoryError as error:
        raise InputError("The input does not fit in this machine's memory.") from error


def check_count(what: object, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{what} is past the limit of {limit:,} {things}.")
