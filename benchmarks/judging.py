"""What the sections of ``benchmarks.accuracy`` share. A seed draws the hidden edges and the fit."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean, stdev
from typing import NamedTuple

from benchmarks.graphs import Split
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.evaluation.rivals import RIVALS, rivals_for
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.predict.evaluation import TUNED
from graphgym_mdgram.seeding import generator_for

JUDGED_NODES = 1000


class Trial(NamedTuple):
    root: Path
    model: Path
    seeds: range


def fit(model: Path, graph: Graph, seed: int, updates: int | None = None) -> LinkPredictor:
    return LinkPredictor(model, updates, seed, progress=False).fit(NamedGraph.of(graph))


def judge(split: Split, most: int | None = JUDGED_NODES) -> HiddenLinks:
    return HiddenLinks(*split, most, generator_for("judged"))


def ndcg(predictor: LinkPredictor, links: HiddenLinks, k: int = 10) -> float:
    return links.judge_lists(predictor.top_numbers(k, links.sources)[0], k).means()["ndcg"]


def rival_ndcgs(graph: Graph, links: HiddenLinks, k: int = 10) -> dict[str, float]:
    """Each at its best setting on the hidden edges themselves, which favours the rivals."""
    return {
        name: max(
            links.judge_rows(RIVALS[name](graph, *setting), k).means()["ndcg"]
            for setting in ([(value,) for value in TUNED[name]] if name in TUNED else [()])
        )
        for name in rivals_for(graph)
    }


def spread(values: Iterable[float], digits: int = 3) -> str:
    """The mean and, of several, the sample standard deviation."""
    values = list(values)
    mean = f"{fmean(values):.{digits}f}"
    return f"{mean} ± {stdev(values):.{digits}f}" if len(values) > 1 else mean
