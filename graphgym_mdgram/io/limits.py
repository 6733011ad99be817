"""The largest input that is accepted."""

from graphgym_mdgram.errors import InputError

MAX_NODES = 2_000_000
MAX_EDGES = 20_000_000
MAX_FEATURE_CELLS = 250_000_000


def check_size(what: object, num_nodes: int, num_edges: int) -> None:
    if num_nodes > MAX_NODES or num_edges > MAX_EDGES:
        raise InputError(
            f"{what} has {num_nodes:,} nodes and {num_edges:,} edges; "
            f"the limits are {MAX_NODES:,} and {MAX_EDGES:,}."
        )
