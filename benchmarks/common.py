"""Clocks, child processes and printing."""

import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from graphgym_mdgram.errors import unknown

ROOT = Path(__file__).parents[1]
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
MDGRAM = "-m", "graphgym_mdgram.cli"

_GB_PER_KIB = 1024 / 1e9


class Usage(NamedTuple):
    seconds: float
    gigabytes: float

    def cells(self) -> tuple[str, str]:
        return f"{self.seconds:.1f} s", f"{self.gigabytes:.2f} GB"


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats + warm_up):
        start = time.perf_counter()
        work()
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[warm_up:])


def once(work: Callable[[], object]) -> float:
    return seconds(work, repeats=1, warm_up=False)


def peak_memory() -> str:
    """Of this process so far (Linux)."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _GB_PER_KIB:.1f} GB"


def python(*arguments: object) -> Usage:
    """Run Python from the checkout: its wall time, and the peak memory of its largest process."""
    command = [sys.executable, *map(str, arguments)]
    meter = [sys.executable, "-m", "benchmarks.meter", *command]
    done = subprocess.run(meter, cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"This failed: {' '.join(command)}\n{done.stderr}")
    took, kibibytes = map(float, done.stdout.split())
    return Usage(took, kibibytes * _GB_PER_KIB)


def chosen(parts: Iterable[str], only: Sequence[str]) -> list[str]:
    """The parts of a section that ``--only`` names, or else all of them."""
    parts = list(parts)
    for name in only:
        if name not in parts:
            raise unknown("part", name, parts)
    return [name for name in parts if name in only or not only]


def machine() -> str:
    device = torch.cuda.get_device_name() if DEVICE.type == "cuda" else "the CPU"
    return f"PyTorch {torch.__version__} on {device}, {torch.get_num_threads()} threads"


def show(name: str, *cells: str) -> None:
    print(f"  {name:<44}{'   '.join(cells)}", flush=True)
