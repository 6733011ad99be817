"""python -m benchmarks.gpu_parts PART NODES FILE: write the rows of one part of ``gpu``."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

from benchmarks.common import DEVICE, ROOT, once
from benchmarks.tables import KINDS, Tables, usual_graph
from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.evaluation.lists import HiddenLinks
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.transport.barycenter import barycenter

Rows = Iterator[tuple[str, str]]
"""What was measured, and the result."""

RAISED = "raised"  # the measure of a last row that holds an exception
WARM_UP_NODES = 300


def tests(nodes: int) -> Rows:
    """Only files with such a test are collected, so that the others' libraries may be absent."""
    import pytest

    files = [
        f for f in ROOT.glob("tests/**/test_*.py") if "@pytest.mark.cuda" in f.read_text("utf-8")
    ]
    reports: dict[str, list[Any]] = {}

    class Listener:
        def pytest_terminal_summary(self, terminalreporter: Any) -> None:
            reports.update(terminalreporter.stats)

    status = pytest.main(["-q", "-m", "cuda", "--tb=short", *map(str, sorted(files))], [Listener()])
    outcomes = "passed", "failed", "error", "skipped"
    yield "pytest -m cuda", ", ".join(f"{len(reports.get(name, []))} {name}" for name in outcomes)
    for report in reports.get("failed", []) + reports.get("error", []):
        yield report.nodeid, "failed"
    if status:
        raise RuntimeError(f"pytest ended with {pytest.ExitCode(status).name}")


def agreement(nodes: int) -> Rows:
    """The devices draw other random numbers, so only a saved fit should agree to rounding."""
    clouds = torch.randn(15, 256, 64, generator=generator_for("clouds"))
    here, there = (barycenter(c, c[0], 0.02, 5, 20).cpu() for c in (clouds.to(DEVICE), clouds))
    yield "barycenter", f"differs by at most {(here - there).abs().max():.1e}"
    for kind, make in KINDS.items():
        yield f"one {kind} fit, on both", _same_fit(make(nodes).fit(DEVICE.type))
    known, hidden = usual_graph(nodes).without(0.1, generator_for("test"))
    links, figures = HiddenLinks(known, hidden), []
    for device in (DEVICE.type, "cpu"):
        lists, _ = LinkPredictor(device=device).fit(NamedGraph.of(known)).top_numbers(10)
        figures.append(f"{links.judge_lists(lists, 10).ndcg.mean():.3f} on {device}")
    yield "NDCG@10 of a fit on each", ", ".join(figures)


def _same_fit(predictor: LinkPredictor) -> str:
    with tempfile.TemporaryDirectory() as folder:
        predictor.save(path := Path(folder, "fit.safetensors"))
        here, there = predictor.top_k(10), LinkPredictor.load(path, "cpu").top_k(10)
    both = here.merge(there, on=["source", "target"])
    gap = (both["score_x"] - both["score_y"]).abs().max()
    return f"{len(both) / len(there):.1%} of the top 10 shared; scores differ by at most {gap:.1e}"


def epoch(nodes: int) -> Rows:
    from benchmarks.training import epoch_beside_plain, sources  # slow to import

    ours, plain = epoch_beside_plain(sources(nodes=nodes, spread=0))
    yield f"MD-Gram, 15 graphs of {nodes:,} nodes", f"{1000 * ours:.0f} ms"
    yield "the plain version", f"{1000 * plain:.0f} ms, {plain / ours:.1f}x"


def predict(nodes: int) -> Rows:
    on_gpu = DEVICE.type == "cuda"
    if on_gpu:  # its libraries load on first use
        Tables.of(usual_graph(WARM_UP_NODES)).fit().top_k(10)
    named, predictor = NamedGraph.of(usual_graph(nodes)), LinkPredictor()
    yield f"fit, {nodes:,} nodes", f"{once(lambda: predictor.fit(named)):.2f} s"
    yield f"top 10, {nodes:,} nodes", f"{once(predictor.top_k):.2f} s"
    if on_gpu:
        yield f"GPU memory, {nodes:,} nodes", f"{torch.cuda.max_memory_allocated() / 1e9:.1f} GB"


PARTS: dict[str, Callable[[int], Rows]] = {
    p.__name__: p for p in (tests, agreement, epoch, predict)
}


def main(part: str, nodes: str, path: str) -> None:
    with Path(path).open("w", encoding="utf-8") as file:
        try:
            for row in PARTS[part](int(nodes)):
                print(*row, sep="\t", file=file, flush=True)
        except Exception as error:
            summary = f"{type(error).__name__}: {error}".splitlines()[0].replace("\t", " ")
            print(RAISED, summary, sep="\t", file=file)
            raise


if __name__ == "__main__":
    main(*sys.argv[1:])
