"""NDCG@10 on real graphs beside the best simple rival's, and what each part of MD-Gram+ adds."""

import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean, geometric_mean
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from benchmarks import graphs
from benchmarks.common import show
from benchmarks.graphs import Split
from benchmarks.judging import Trial, fit, judge, ndcg, rival_ndcgs, spread
from benchmarks.tables import two_sided
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.evaluation.metrics import auc
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.pairs import contains
from graphgym_mdgram.graph.spaces import Kind
from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.methods.mdgram_plus.method import MDGramPlus
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.seeding import generator_for, seeded
from graphgym_mdgram.signals import descriptors

EXHAUSTIVE_NODES = 150
BINS = 0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1
WELL_FILLED = 50  # rows that a bin expects to come true
SPARED_NODES = 40_000
SWITCHED_OFF: dict[str, dict[str, int]] = {
    "nothing": {},
    "lists": {"support_lists": 0},
    "features": dict.fromkeys(("features", "manifold", "lookalikes"), False),
    **{name: {name: False} for name in ("ridge", "kernels", "paths", "spectrum")},
}


@cache
def _rivals(root: Path, name: str, seed: int) -> dict[str, float]:
    split = graphs.split(root, name, seed)
    return rival_ndcgs(split.known, judge(split))


def lists(trial: Trial) -> None:
    """Each graph. The first seed also gives the chances, and compares with other searches."""
    show("", "rival", "ours ", "ratio        ", "of all pairs", "of a refit", "best rival")
    ratios, outcomes = defaultdict(list), {}
    for name in (*graphs.USUAL, *graphs.SPARSE, graphs.LARGE, *graphs.OTHER_KINDS):
        ours, rivals = [], [_rivals(trial.root, name, seed) for seed in trial.seeds]
        for seed in trial.seeds:
            split = graphs.split(trial.root, name, seed)
            predictor = fit(trial.model, split.known, seed)
            ours.append(ndcg(predictor, judge(split)))
            if seed == 0:
                outcomes[name] = _outcomes(predictor, split)
                refit = ndcg(fit(trial.model, split.known, len(trial.seeds)), judge(split))
                shares = _share_of_exhaustive(predictor, split), ours[0] / refit
        means = {rival: fmean(own[rival] for own in rivals) for rival in rivals[0]}
        best = max(means, key=means.__getitem__)
        ratios[name] = [
            own / max(theirs.values()) for own, theirs in zip(ours, rivals, strict=True)
        ]
        scores = fmean(max(own.values()) for own in rivals), fmean(ours)
        activity = [f"recent_activity {means['recent_activity']:.3f}"] if split.known.events else []
        figures = [f"{value:.3f}" for value in (*scores, *shares)]
        show(name, *figures[:2], spread(ratios[name]), *figures[2:], best, *activity)
    by_seed = zip(*(ratios[name] for name in graphs.USUAL), strict=True)
    show(f"geometric mean of {len(graphs.USUAL)}", spread(map(geometric_mean, by_seed)))
    _calibration(outcomes)


def _outcomes(predictor: LinkPredictor, split: Split) -> tuple[np.ndarray, np.ndarray]:
    """The score of every top-ten row, and whether it came true."""
    space, is_linked = split.known.space, split.known.degrees() > 0
    pairs, scores = predictor.top_numbers(10, is_linked[: len(space.sources)].nonzero().flatten())
    came_true = contains(space.keys(split.hidden).sort().values, space.keys(pairs)).numpy()
    present = is_linked[pairs[1]].numpy() | (split.known.events is None)
    return scores[present], came_true[present]


def _share_of_exhaustive(predictor: LinkPredictor, split: Split) -> float:
    links, size = judge(split, EXHAUSTIVE_NODES), split.known.num_nodes

    def rows(sources: Tensor) -> Tensor:
        pairs = torch.cartesian_prod(sources, torch.arange(size)).T
        return torch.from_numpy(predictor.score_numbers(pairs)).view(-1, size)

    return ndcg(predictor, links) / links.judge_rows(rows, 10).means()["ndcg"]


def _calibration(outcomes: dict[str, tuple[np.ndarray, np.ndarray]]) -> None:
    """The share of rows that come true over their mean score: pooled, and graph by graph."""
    for low, high in pairwise(BINS):
        sums = {}
        for name, (scores, came_true) in outcomes.items():
            inside = (low < scores) & (scores <= high)
            sums[name] = inside.sum(), scores[inside].sum(), came_true[inside].sum()
        count, expected, found = np.sum(list(sums.values()), axis=0)
        filled = {name: true / own for name, (_, own, true) in sums.items() if own >= WELL_FILLED}
        off = [f"{name} {ratio:.2f}" for name, ratio in filled.items() if not 1 / 1.5 < ratio < 1.5]
        pooled = f"mean {expected / count:.3f}, true {found / count:.3f}"
        show(f"scores {low} to {high}", pooled, f"off in {len(off)} of {len(filled)}", *off)


def transfer(trial: Trial) -> None:
    """What meta-training adds. Each seed has an untrained network of its own."""
    saved = read_model(trial.model)
    with tempfile.TemporaryDirectory() as scratch:

        def untrained(graph: Graph, seed: int, updates: int) -> LinkPredictor:
            with seeded("random start", seed):
                fresh = MDGramPlus.for_signals(MDGramPlusSettings(), Parts(), saved.signals)
            write_model(
                path := Path(scratch, "untrained"), replace(saved, weights=fresh.state_dict())
            )
            return fit(path, graph, seed, updates)

        for updates in (0, 10):
            _mean_ratio(f"{updates} updates", trial, partial(fit, trial.model, updates=updates))
            _mean_ratio("  from a random start", trial, partial(untrained, updates=updates))


def parts(trial: Trial) -> None:
    """The same trained network, adapted to each graph with one part switched off."""
    saved = read_model(trial.model)
    with tempfile.TemporaryDirectory() as scratch:
        for name, switches in SWITCHED_OFF.items():
            config = saved.config | {f"mdgram_plus.{key}": own for key, own in switches.items()}
            write_model(path := Path(scratch, name), replace(saved, config=config))
            _mean_ratio(f"without {name}", trial, partial(fit, path))


def spared(trial: Trial) -> None:
    """What a large, sparse two-sided graph loses by the groups that it leaves out."""
    generated = load_graph(two_sided(SPARED_NODES).edges, options=ReadOptions(kind=Kind.TWO_SIDED))
    splits = {
        "gowalla": graphs.interactions(trial.root, "gowalla"),
        "generated": graphs.at_random(generated.graph),
    }
    for name, split in splits.items():
        links = judge(split, None)
        free = NonEdges(torch.cat([split.known.edges, split.hidden], 1), split.known.space)
        pairs = split.hidden, free.sample(split.hidden.size(1), generator=generator_for("spared"))
        for title, side in (("by default", descriptors.LARGE_SIDE), ("with every group", math.inf)):
            ndcgs, aucs = [], []
            for seed in trial.seeds:
                with patch.object(descriptors, "LARGE_SIDE", side):
                    predictor = fit(trial.model, split.known, seed)
                ndcgs.append(ndcg(predictor, links))
                aucs.append(
                    100
                    * auc(*(torch.from_numpy(predictor.score_numbers(own)) for own in pairs)).item()
                )
            show(f"{name}, {title}", f"NDCG@10 {spread(ndcgs, 4)}", f"AUC {spread(aucs, 2)}")


def _mean_ratio(title: str, trial: Trial, run: Callable[[Graph, int], LinkPredictor]) -> None:
    def ratio(name: str, seed: int) -> float:
        split = graphs.split(trial.root, name, seed)
        rival = max(_rivals(trial.root, name, seed).values())
        return ndcg(run(split.known, seed), judge(split)) / rival

    means = [geometric_mean(ratio(name, seed) for name in graphs.USUAL) for seed in trial.seeds]
    show(title, spread(means), "by seed", *(f"{mean:.4f}" for mean in means))
