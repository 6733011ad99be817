"""Meta-testing: adapt to each target graph, and score its held-out edges on the way."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.errors import DivergedError
from graphgym_mdgram.evaluation.metrics import all_metrics, auc
from graphgym_mdgram.graph.tasks import HeldOut, Target
from graphgym_mdgram.methods.base import Method, Scorer
from graphgym_mdgram.seeding import seeded
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class AdaptSettings(Settings):
    group = "adapt"

    updates: int = option(10, "Updates on the target behind `auc`.", at_least=0)
    max_updates: int = option(500, "The most updates behind `auc_final`.", at_least=0)
    period: int = option(5, "Updates between two looks at the validation edges.", at_least=1)
    patience: int = option(
        40, "A graph stops after this many updates without a better validation AUC.", at_least=1
    )
    curve_updates: int = option(50, "Updates that the curve of test AUC covers.", at_least=0)
    hits_k: int = option(20, "K of the `hits` metric.", at_least=1)


@dataclass
class GraphResult:
    """``figures`` has each metric after 0, ``updates`` and ``final_updates`` updates."""

    name: str
    final_updates: int = 0
    figures: dict[str, float] = field(default_factory=dict)
    val_curve: list[float] = field(default_factory=list)
    test_curve: list[float] = field(default_factory=list)


@dataclass
class TestResult:
    """The curves' points lie at the first ``updates``. Seconds cover all graphs, with scoring."""

    updates: list[int]
    graphs: list[GraphResult]
    seconds: float = 0.0
    seconds_final: float = 0.0

    def means(self) -> dict[str, float]:
        keys = self.graphs[0].figures
        return {key: fmean(graph.figures[key] for graph in self.graphs) for key in keys}


class _Look(NamedTuple):
    """One graph after some update: its validation AUC, and its scores of each kind of test pair."""

    val_auc: float
    test: list[Tensor]


def meta_test(
    method: Method[Any], targets: Sequence[Target], settings: AdaptSettings, seed: int
) -> TestResult:
    """The method sees known edges, validation edges stop it, and test edges only score it."""
    start = time.perf_counter()
    with seeded(seed, "adapt"):
        adaptation = method.adapt([target.graph for target in targets])
    kinds = list(targets[0].test)
    with seeded(seed, "scorers"):
        score_val = adaptation.scorer([target.val.pairs for target in targets])
        score_test = [adaptation.scorer([t.test[kind].pairs for t in targets]) for kind in kinds]
    result = TestResult([], [GraphResult(target.name) for target in targets])
    kept: list[dict[str, _Look]] = [{} for _ in targets]  # by the suffix of the stage's metrics
    last = int(min(max(settings.updates, settings.max_updates), adaptation.useful_steps))
    reported = min(settings.updates, last)
    for update in range(last + 1):
        if update:
            with seeded(seed, "update", update):
                adaptation.step()
        if update % settings.period and update not in (reported, last):
            continue
        result.updates.append(update)
        with seeded(seed, "score"):
            val, test = _checked(score_val, update), list[list[Tensor]]()
            for i, (target, graph) in enumerate(zip(targets, result.graphs, strict=True)):
                val_auc = auc(*target.val.separate(val[i])).item()
                graph.val_curve.append(val_auc)
                stages = ["_0"] * (update == 0) + [""] * (update == reported)
                waiting = update - graph.final_updates <= settings.patience
                if not update or (waiting and val_auc > kept[i]["_final"].val_auc):
                    graph.final_updates = update
                    stages.append("_final")
                if not stages and update > settings.curve_updates:
                    continue
                test = test or [_checked(scorer, update) for scorer in score_test]
                kept[i] |= dict.fromkeys(stages, _Look(val_auc, [scores[i] for scores in test]))
                if update <= settings.curve_updates:
                    graph.test_curve.append(auc(*target.test[kinds[0]].separate(test[0][i])).item())
        if update == reported:
            result.seconds = time.perf_counter() - start
        latest = max(graph.final_updates for graph in result.graphs)
        if update >= max(reported, latest + settings.patience):
            break
    result.seconds_final = time.perf_counter() - start
    for target, graph, looks in zip(targets, result.graphs, kept, strict=True):
        for stage, look in looks.items():
            figures = _figures(target.test, look.test, settings.hits_k) | {"val_auc": look.val_auc}
            graph.figures |= {key + stage: value for key, value in figures.items()}
    return result


def _checked(scorer: Scorer, update: int) -> list[Tensor]:
    scores = scorer()
    if not torch.cat(scores).isfinite().all():
        raise DivergedError(
            f"The target's scores are not finite after {update} updates. "
            "Lower the method's fine-tuning rate."
        )
    return scores


def _figures(held_out: dict[str, HeldOut], scores: list[Tensor], k: int) -> dict[str, float]:
    return {
        f"{name}_{kind}" if place else name: value.item()
        for place, (kind, held) in enumerate(held_out.items())
        for name, value in all_metrics(*held.separate(scores[place]), k).items()
    }
