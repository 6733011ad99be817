"""Running the configured method on tiny graphs, to see whether a key changes what it computes.

Watching which keys are read would not tell: GraphGym hands ``gnn.dropout`` to every layer, and most
layers ignore it.
"""

import random
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgym_mdgram.datasets.generated import Recipe, generate
from graphgym_mdgram.graph.splits import make_source, random_parts
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.gym.plugin.any_network import configured_method
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.seeding import derive_seed, seeded

_RECIPE = Recipe(nodes=48, degree=12, reach=4, width=6)
_UPDATES = 2
_META_RATE = 0.01


def behaves_differently(key: str, values: Sequence[Any]) -> bool:
    """Whether some of the values give other weights or scores than the rest.

    The rehearsals advance together, so most keys show their effect before anything is trained.
    """
    rehearsals = [_rehearse(key, value) for value in values]
    try:
        return any(len(set(outcomes)) > 1 for outcomes in zip(*rehearsals, strict=True))
    except Exception:  # a value is unusable, or these graphs are: only the real run can tell
        return True


def meta_trains() -> bool:
    """Whether the configured method learns from source domains."""
    try:
        with _repeatable("learner"):
            return configured_method().meta_learner(_tiny_tasks()[1:]) is not None
    except Exception:  # only a method that meta-trains looks at the sources
        return True


def _rehearse(key: str, value: Any) -> Iterator[bytes]:
    """The outcome of each stage. Between two stages the config is the caller's."""
    stages = _stages()
    number = 0
    while True:
        with overridden({key: value}), _repeatable(number):
            tensors = next(stages, None)
            if tensors is None:
                return
            outcome = b"".join(tensor.detach().double().numpy().tobytes() for tensor in tensors)
        yield outcome
        number += 1


def _stages() -> Iterator[Iterable[Tensor]]:
    """Building, adapting and meta-training, the cheapest first."""
    target, *sources = _tiny_tasks()
    method = configured_method().train()
    yield (weight for weight in method.parameters() if not torch.nn.parameter.is_lazy(weight))

    adaptation = method.adapt([target.graph])
    score = adaptation.scorer([target.val.pairs])
    yield score()

    for _ in range(int(min(_UPDATES, adaptation.useful_steps))):
        adaptation.step()
    yield score()

    learner = method.meta_learner(sources)
    if learner is not None:
        figures = learner.epoch(torch.optim.SGD(learner.parameters(), _META_RATE))
        yield [figures["loss"], *learner.validate()]


@cache
def _tiny_tasks() -> list[Source]:
    tasks = []
    for seed in range(3):
        graph = generate(_RECIPE, np.random.default_rng(seed))
        parts = random_parts(graph, known=0.6, val=0.2, seed=seed)
        tasks.append(make_source(f"rehearsal{seed}/0", graph, parts, seed))
    return tasks


@contextmanager
def _repeatable(stage: object) -> Iterator[None]:
    """The same draws each time, from whichever global generator a method takes them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    seed = derive_seed("rehearsal", stage) % 2**32
    random.seed(seed)
    np.random.seed(seed)
    try:
        with overridden({"accelerator": "cpu"}), seeded(seed):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
