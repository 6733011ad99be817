"""Source graphs and methods, for the sections that train. Importing this loads PyG."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from benchmarks.common import DEVICE, ROOT, seconds
from graphgym_mdgram.datasets.generated import GENERATED, generate
from graphgym_mdgram.graph.graph import to_device
from graphgym_mdgram.graph.splits import make_source, random_parts
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.gym.plugin.methods import build_method
from graphgym_mdgram.gym.run.options import configure, read_yaml
from tests import oracle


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


def epoch_beside_plain(tasks: list[Source], repeats: int = 9) -> tuple[float, float]:
    """The seconds of MD-Gram's default meta-epoch, and of the plain per-task version."""
    learner, step = meta_epoch(configured(), tasks)
    return seconds(step, repeats), seconds(partial(oracle.backward, learner), min(repeats, 3))
