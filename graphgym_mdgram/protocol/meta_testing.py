"""Meta-testing: adapt to each target graph, and score its held-out edges on the way."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from statistics import fmean
from typing import Any, NamedTuple

import torch
from torch import Tensor

from graphgym_mdgram.errors import DivergedError, InputError
from graphgym_mdgram.evaluation.metrics import all_metrics, auc
from graphgym_mdgram.graph.tasks import Target
from graphgym_mdgram.methods.base import Adaptation, Method, Scorer
from graphgym_mdgram.protocol.list_scoring import LIST_METRICS, ListScoring
from graphgym_mdgram.seeding import seeded
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class AdaptSettings(Settings):
    group = "adapt"

    updates: int = option(10, "Updates on the target behind `auc`.", at_least=0)
    max_updates: int = option(500, "The most updates behind `auc_final`.", at_least=0)
    period: int = option(5, "Updates between two looks at the validation edges.", at_least=1)
    patience: int = option(
        40, "A graph stops after this many updates without a better `adapt.metric`.", at_least=1
    )
    curve_updates: int = option(50, "Updates that the curve of test AUC covers.", at_least=0)
    hits_k: int = option(20, "K of the `hits` metric.", at_least=1)
    metric: str = option(
        "auc",
        "The validation metric that chooses the update behind the `_final` figures.",
        ("auc", "ap", "hits", "mrr", *LIST_METRICS),
    )
    list_k: int = option(
        0,
        "K of the metrics `ndcg` and `recall`, which rank all of a node's candidates. "
        "0 leaves them out, since they score `adapt.list_nodes` times all nodes.",
        at_least=0,
    )
    list_nodes: int = option(
        1000, "The most nodes of a graph whose lists are judged; 0 judges all.", at_least=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.metric in LIST_METRICS and not self.list_k:
            raise InputError(f"adapt.metric {self.metric} needs adapt.list_k, such as 10.")


class Stage(StrEnum):
    """The moments at which figures are reported. Each value ends the names of its metrics."""

    START = "_0"
    FEW_UPDATES = ""
    BEST_VALIDATION = "_final"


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


def meta_test(
    method: Method[Any], targets: Sequence[Target], settings: AdaptSettings, seed: int
) -> TestResult:
    """The method sees known edges, validation edges stop it, and test edges only score it."""
    start = time.perf_counter()
    with seeded(seed, "adapt"):
        adaptation = method.adapt([target.graph for target in targets])
    observer = _Observer(adaptation, targets, settings, seed)
    result = TestResult([], [record.result for record in observer.records])
    last = int(min(max(settings.updates, settings.max_updates), adaptation.useful_steps))
    few_updates = min(settings.updates, last)
    for update in range(last + 1):
        if update > 0:
            with seeded(seed, "update", update):
                adaptation.step()
        if update % settings.period != 0 and update not in (few_updates, last):
            continue
        result.updates.append(update)
        observer.look(update, few_updates)
        result.seconds_final = time.perf_counter() - start - observer.lists.seconds
        if update == few_updates:
            result.seconds = result.seconds_final
        last_gain = max(graph.final_updates for graph in result.graphs)
        if update >= max(few_updates, last_gain + settings.patience):
            break
    for record in observer.records:
        record.write_figures()
    return result


class _Snapshot(NamedTuple):
    """One graph at some stage. Metrics of pairs wait, since a later update may replace it."""

    figures: dict[str, float]
    test_scores: dict[str, Tensor]


class _Record:
    """One target graph's curves, and its latest snapshot of each stage."""

    def __init__(self, target: Target, settings: AdaptSettings) -> None:
        self.target = target
        self.settings = settings
        self.result = GraphResult(target.name)
        self.snapshots: dict[Stage, _Snapshot] = {}
        self.best_validation = -math.inf

    def validate(self, scores: Tensor) -> dict[str, float]:
        """Extend the validation curve, and return the AUC and any other metric that selects."""
        positives, negatives = self.target.val.separate(scores)
        figures = {"val_auc": auc(positives, negatives).item()}
        self.result.val_curve.append(figures["val_auc"])
        metric = self.settings.metric
        if metric not in ("auc", *LIST_METRICS):
            value = all_metrics(positives, negatives, self.settings.hits_k)[metric]
            figures[f"val_{metric}"] = value.item()
        return figures

    def stages_reached(self, update: int, few_updates: int, validation: float) -> list[Stage]:
        """A graph that has run out of patience gains no more, though others may go on."""
        stages = []
        if update == 0:
            stages.append(Stage.START)
        if update == few_updates:
            stages.append(Stage.FEW_UPDATES)
        wait = max(self.settings.patience, self.settings.period)  # at least until the next look
        patient = update - self.result.final_updates <= wait
        if patient and validation > self.best_validation:
            self.best_validation = validation
            self.result.final_updates = update
            stages.append(Stage.BEST_VALIDATION)
        return stages

    def extend_test_curve(self, test_scores: dict[str, Tensor]) -> None:
        kind, held = next(iter(self.target.test.items()))
        self.result.test_curve.append(auc(*held.separate(test_scores[kind])).item())

    def write_figures(self) -> None:
        """The first kind of negatives gives the plain names, and the others add their own."""
        for stage, snapshot in self.snapshots.items():
            figures = {}
            for place, (kind, held) in enumerate(self.target.test.items()):
                positives, negatives = held.separate(snapshot.test_scores[kind])
                for name, value in all_metrics(positives, negatives, self.settings.hits_k).items():
                    figures[name if place == 0 else f"{name}_{kind}"] = value.item()
            figures |= snapshot.figures
            self.result.figures |= {name + stage: value for name, value in figures.items()}


class _Observer:
    """Scores the held-out pairs of all the targets, as the adaptation goes on."""

    def __init__(
        self, adaptation: Adaptation, targets: Sequence[Target], settings: AdaptSettings, seed: int
    ) -> None:
        self.settings = settings
        self.seed = seed
        self.records = [_Record(target, settings) for target in targets]
        self.lists = ListScoring(adaptation, targets, settings.list_k, settings.list_nodes, seed)
        with seeded(seed, "scorers"):
            self.val_scorer = adaptation.scorer([target.val.pairs for target in targets])
            self.test_scorers = {
                kind: adaptation.scorer([target.test[kind].pairs for target in targets])
                for kind in targets[0].test
            }

    def look(self, update: int, few_updates: int) -> None:
        """Test pairs are scored only if a graph has reached a stage, or the curve needs them."""
        metric, on_curve = self.settings.metric, update <= self.settings.curve_updates
        test: dict[str, list[Tensor]] = {}
        with seeded(self.seed, "score"):
            val = _finite(self.val_scorer, update)
            for task, record in enumerate(self.records):
                figures = record.validate(val[task])
                if metric in LIST_METRICS:
                    figures |= self.lists.validation_figures(task)
                stages = record.stages_reached(update, few_updates, figures[f"val_{metric}"])
                if not stages and not on_curve:
                    continue
                if not test:
                    test = {kind: _finite(own, update) for kind, own in self.test_scorers.items()}
                test_scores = {kind: scores[task] for kind, scores in test.items()}
                if on_curve:
                    record.extend_test_curve(test_scores)
                if stages and self.settings.list_k:
                    if metric not in LIST_METRICS:
                        figures |= self.lists.validation_figures(task)
                    figures |= self.lists.test_figures(task)
                record.snapshots |= dict.fromkeys(stages, _Snapshot(figures, test_scores))


def _finite(scorer: Scorer, update: int) -> list[Tensor]:
    scores = scorer()
    if not torch.cat(scores).isfinite().all():
        raise DivergedError(
            f"The target's scores are not finite after {update} updates. "
            "Lower the method's fine-tuning rate."
        )
    return scores
