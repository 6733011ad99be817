"""Inputs and clocks."""

import os
import resource
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from graphgym_mdgram.datasets.generated import GENERATED, generate
from graphgym_mdgram.graph.graph import to_device
from graphgym_mdgram.graph.splits import make_source, random_parts
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.gym.plugin.methods import build_method
from graphgym_mdgram.gym.run.options import configure, read_yaml

ROOT = Path(__file__).parents[1]
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def sources(count: int = 15, nodes: int = 2000, spread: float = 0.4) -> list[Source]:
    """Generated graphs within ``spread`` of ``nodes`` in size, with 20% of edges known."""
    made, recipes = [], list(GENERATED.values())
    for index in range(count):
        recipe = replace(recipes[index % len(recipes)], width=64 + 16 * (index % 5))
        size = round(nodes * (1 + spread * (index * 7 % 15 / 7 - 1)))
        graph = generate(recipe, np.random.default_rng(index), size)
        made.append(make_source(f"g/{index}", graph, random_parts(graph, 0.2, 0.1, 0), 0))
    return to_device(made, DEVICE)


def configured(config: str = "grids/base", /, **keys: object) -> Any:
    configure(read_yaml(ROOT / "configs" / f"{config}.yaml") | keys)
    return build_method().to(DEVICE)


def meta_epoch(method: Any, tasks: list[Source]) -> tuple[Any, Callable[[], object]]:
    learner = method.meta_learner(tasks)
    return learner, partial(learner.epoch, torch.optim.Adam(learner.parameters(), 0.005))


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


def peak_memory() -> str:
    """Of this process so far (Linux)."""
    return f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f} GB"


def process(command: Sequence[object], quiet: bool = True) -> tuple[float, float]:
    """A command's wall time, and the peak memory in GB of its largest process (Linux)."""
    start, sink = time.perf_counter(), subprocess.DEVNULL if quiet else None
    child = subprocess.Popen(list(map(str, command)), cwd=ROOT, stdout=sink, stderr=sink)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"This failed: {' '.join(map(str, command))}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9


def show(name: str, *cells: str) -> None:
    print(f"  {name:<44}{'   '.join(cells)}", flush=True)
