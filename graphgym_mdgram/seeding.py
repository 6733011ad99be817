"""Independent, repeatable random streams, one for each named purpose."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

import torch


def derive_seed(*keys: object) -> int:
    digest = hashlib.blake2b("/".join(map(str, keys)).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def generator_for(*keys: object, device: torch.device | str = "cpu") -> torch.Generator:
    """The stream that ``keys`` name. On the CPU it draws what :func:`seeded` would."""
    return torch.Generator(device).manual_seed(derive_seed(*keys))


@contextmanager
def seeded(*keys: object) -> Iterator[None]:
    """Run a block on the global random stream that ``keys`` name, then restore the caller's.

    A phase's draws then depend on nothing that ran before it, which makes resuming exact. The
    block may be the first to use CUDA, so that is seeded whenever there is a device.
    """
    devices = [torch.cuda.current_device()] if torch.cuda.is_available() else []
    with torch.random.fork_rng(devices):
        seed = derive_seed(*keys)
        torch.default_generator.manual_seed(seed)
        if devices:
            torch.cuda.manual_seed(seed)
        yield
