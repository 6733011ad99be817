"""One method's Optuna study. It sees a trial's values and one validation figure, nothing else."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import optuna

from graphgym_mdgram.gym.batch.space import Space

_RANDOM_TRIALS = 5
"""The trials before the sampler starts to use their results."""


@dataclass
class Trial:
    number: int
    values: dict[str, Any]
    asked: optuna.Trial
    score: float = -math.inf
    """Higher is better. It stays at this if the trial fails."""


class Search:
    """Proposes distinct points. The same seed and scores give the same trials again."""

    def __init__(
        self, space: Space, start: Mapping[str, Any], budget: int, seed: int, parallel: int
    ) -> None:
        """The first trial takes the values of ``start`` that lie in the space."""
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.space = space
        self.budget = int(min(budget, math.prod(part.size for part in space.values())))
        self.parallel = parallel
        self.trials: list[Trial] = []
        self._distributions = {key: part.distribution for key, part in space.items()}
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        self._study = optuna.create_study(direction="maximize", sampler=sampler)
        self._random = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        first = {key: part.parameter(start[key]) for key, part in space.items()}
        self._study.enqueue_trial({key: at for key, at in first.items() if at is not None})

    def propose(self) -> list[Trial]:
        """The next trials, none once the budget is spent. Score them before asking again."""
        return [self._ask() for _ in range(min(self.parallel, self.budget - len(self.trials)))]

    def tell(self, trial: Trial) -> None:
        self._study.tell(trial.asked, trial.score)

    @property
    def best(self) -> Trial:
        """The earliest, among equals."""
        return max(self.trials, key=lambda trial: trial.score)

    def _ask(self) -> Trial:
        tried = [trial.asked.params for trial in self.trials]
        asked = self._study.ask(self._distributions)
        if asked.params in tried:  # a repeat would spend the budget on nothing
            self._study.tell(asked, state=optuna.trial.TrialState.FAIL)
            parameters = asked.params
            while parameters in tried:
                parameters = self._random.ask(self._distributions).params
            self._study.enqueue_trial(parameters)
            asked = self._study.ask(self._distributions)
        values = {key: part.value(asked.params[key]) for key, part in self.space.items()}
        self.trials.append(Trial(len(self.trials), values, asked))
        return self.trials[-1]
