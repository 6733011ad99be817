"""Loops that array code cannot make fast: compiled by Numba, and run on PyTorch's thread count."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba
import torch

T = TypeVar("T")

_PARTS_A_THREAD = 4  # rows differ in cost, so threads take parts as they come free
_STEPS_A_PART = 2**21  # of a nanosecond or two each
_VECTOR_SUMS = {"reassoc", "contract"}


def compiled(loop: Callable[..., Any]) -> Callable[..., Any]:
    """Compiled on first use, and cached on disk. It checks no index, so its caller must."""
    options: dict[str, Any] = {"nogil": True, "fastmath": _VECTOR_SUMS, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(loop)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return numba.njit(**options)(loop)


def in_parts(size: int, steps: float, work: Callable[[slice], T]) -> list[T]:
    """``work`` on consecutive parts of ``range(size)``, in threads if it takes many ``steps``.

    Numba's own threads are not used: they abort after a fork, or if two callers share them.
    """
    threads = torch.get_num_threads()
    count = min(size, int(steps / _STEPS_A_PART), _PARTS_A_THREAD * threads)
    if threads == 1 or count < 2:
        return [work(slice(0, size))]
    parts = (slice(size * part // count, size * (part + 1) // count) for part in range(count))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, parts))
