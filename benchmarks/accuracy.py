"""python -m benchmarks.accuracy DATA [SECTION ...] [--model FILE]: how good the lists are."""

import argparse
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import fmean, geometric_mean

import numpy as np
import torch
from torch import Tensor

from benchmarks import graphs
from benchmarks.common import show
from benchmarks.graphs import Split
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.datasets import benchmarks
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.evaluation.metrics import hits, mrr
from graphgym_mdgram.evaluation.rivals import RIVALS, rivals_for
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.negatives import uniform_negatives
from graphgym_mdgram.graph.pairs import canonical, contains
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.methods.mdgram_plus.method import MDGramPlus
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.predict.evaluation import TUNED
from graphgym_mdgram.predict.predictor import PRETRAINED
from graphgym_mdgram.seeding import generator_for, seeded

JUDGED_NODES = 1000
EXHAUSTIVE_NODES = 150
BINS = 0, 0.01, 0.03, 0.1, 0.2, 0.4, 0.7, 1
WELL_FILLED = 50  # rows that a bin expects to come true
HITS_SPLITS = 5
SPARSE = "power", "router"


def fit(model: Path, graph: Graph, updates: int | None = None, seed: int = 0) -> LinkPredictor:
    return LinkPredictor(model, updates, seed).fit(NamedGraph.of(graph))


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


def _figures(values: Iterable[float]) -> list[str]:
    return [f"{value:.3f}" for value in values]


def _undirected(root: Path) -> Iterable[tuple[str, Split]]:
    for name in (*graphs.SMALL, *graphs.DOMAINS):
        yield name, graphs.at_random(graphs.undirected(root, name))


def lists(root: Path, model: Path) -> None:
    """NDCG@10 beside the best rival's, and how often the rows of each score come true."""
    show("", "rival", "ours ", "ratio", "of all pairs", "best rival")
    ratios, outcomes = [], {}
    for name, split in (*_undirected(root), *graphs.other_kinds(root).items()):
        links, predictor, space = judge(split), fit(model, split.known), split.known.space
        rivals, ours = rival_ndcgs(split.known, links), ndcg(predictor, links)
        best = max(rivals, key=rivals.__getitem__)
        activity = (
            f"; recent_activity {rivals['recent_activity']:.3f}" if split.known.events else ""
        )
        share = _share_of_exhaustive(predictor, split)
        show(name, *_figures([rivals[best], ours, ours / rivals[best], share]), best + activity)
        if name in graphs.SMALL + graphs.DOMAINS and name not in SPARSE:
            ratios.append(ours / rivals[best])
        sources = split.known.degrees()[: len(space.sources)].nonzero().flatten()
        pairs, scores = predictor.top_numbers(10, sources)
        came_true = contains(space.keys(split.hidden).sort().values, space.keys(pairs)).numpy()
        present = (split.known.degrees()[pairs[1]] > 0).numpy() | (split.known.events is None)
        outcomes[name] = scores[present], came_true[present]
    show(f"geometric mean of {len(ratios)}", f"{geometric_mean(ratios):.3f}")
    _calibration(outcomes)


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


def transfer(root: Path, model: Path) -> None:
    """What meta-training adds, and what another seed changes, as ratios to the best rival."""
    with tempfile.TemporaryDirectory() as scratch, seeded("random start"):
        saved, untrained = read_model(model), Path(scratch, "untrained.safetensors")
        fresh = MDGramPlus.for_signals(MDGramPlusSettings(), Parts(), saved.signals)
        write_model(untrained, replace(saved, weights=fresh.state_dict()))
        runs: dict[str, Callable[[Graph], LinkPredictor]] = {
            "no update": partial(fit, model, updates=0),
            "10 updates": partial(fit, model, updates=10),
            "random start, none": partial(fit, untrained, updates=0),
            "random start, 10": partial(fit, untrained, updates=10),
            "another seed": partial(fit, model, seed=1),
        }
        show("", *runs)
        table = []
        for name, split in _undirected(root):
            if name not in SPARSE:
                links = judge(split)
                rival = max(rival_ndcgs(split.known, links).values())
                table.append([ndcg(run(split.known), links) / rival for run in runs.values()])
                show(name, *_figures(table[-1]))
    show("geometric mean", *_figures(map(geometric_mean, zip(*table, strict=True))))


def recommenders(root: Path, model: Path) -> None:
    """NDCG@20 and recall@20 of every user, on the published splits."""
    for name in ("lastfm", "gowalla"):
        split = graphs.interactions(root, name)
        links = judge(split, None)
        found = links.judge_lists(fit(model, split.known).top_numbers(20)[0], 20).means()
        show(name, f"NDCG@20 {found['ndcg']:.4f}", f"recall@20 {found['recall']:.4f}")


def pairs(root: Path, model: Path) -> None:
    """Given pairs, by the field's own protocols. Validation edges are not used."""

    def scores(graph: Graph, *parts: Tensor) -> list[Tensor]:
        predictor = fit(model, graph)
        return [torch.from_numpy(predictor.score_numbers(part)) for part in parts]

    means = []
    for name in graphs.SMALL:
        graph, found = graphs.undirected(root, name), []
        for seed in range(HITS_SPLITS):
            known, rest = graph.without(0.3, generator_for("hits", seed))
            test, rng = rest[:, : round(0.2 * graph.num_edges)], np.random.default_rng(seed)
            negatives = uniform_negatives(graph.edges, graph.num_nodes, test.size(1), rng)
            of_edges, of_others = scores(known, test, negatives)
            found.append(100 * hits(of_edges, of_others, 50).item())
        means.append(fmean(found))
        show(f"{name}, Hits@50", f"{means[-1]:.1f}")
    show("mean Hits@50", f"{fmean(means):.1f}")
    for name, title, metric in (
        ("heart/citeseer.npz", "Citeseer, MRR", mrr),
        ("heart/pubmed.npz", "Pubmed, MRR", mrr),
        ("ogbl_ddi", "ogbl-ddi, Hits@20", partial(hits, k=20)),
    ):
        benchmark = benchmarks.read(root / "benchmarks" / name)
        known = benchmark.graph.with_edges(canonical(benchmark.split["train"]))
        held_out = scores(known, benchmark.split["test"], benchmark.split["test_neg"])
        show(title, f"{100 * metric(*held_out):.1f}")


def main() -> None:
    sections = {section.__name__: section for section in (lists, transfer, recommenders, pairs)}
    parser = argparse.ArgumentParser(description="Measure the lists on real graphs.")
    parser.add_argument("data", type=Path, help="the folder that docs/ranking.md describes")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)} (default: all)")
    parser.add_argument("--model", type=Path, default=PRETRAINED, help="default: the packaged one")
    args = parser.parse_args()
    for name in set(args.sections) - set(sections):
        parser.error(f"there is no section {name}")
    for name in args.sections or sections:
        print(name, flush=True)
        sections[name](args.data, args.model)


if __name__ == "__main__":
    main()
