"""From domain names to the tasks of one leave-one-domain-out experiment."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import torch

from graphgym_mdgram.datasets import benchmarks, folders
from graphgym_mdgram.datasets.download import PAPER_HASHES, PAPER_URL, download_domain
from graphgym_mdgram.datasets.generated import GENERATED, generated_domain
from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.graph import negatives, splits
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.pairs import canonical
from graphgym_mdgram.graph.tasks import Source, Target
from graphgym_mdgram.seeding import derive_seed
from graphgym_mdgram.settings import Settings, option

NO_SOURCES = "none"
KNOWN_TOLERANCE = 0.02
"""How far ``domains.known``, by which results are labelled, may lie from a published split's."""

Stamps = tuple[tuple[Path, int], ...]
"""A domain's files, each with the time of its last change."""


@dataclass(frozen=True)
class DomainSettings(Settings):
    group = "domains"

    sources: str = option(
        "generated_citations+generated_friends+generated_places",
        "Domains to meta-train on, joined by `+`. The target is always left out of `all`, "
        "which means every folder in `dataset.dir`, and of `paper`, the paper's four. "
        f"With `{NO_SOURCES}`, a method keeps its first weights, or trains on generated graphs if "
        "it has `generated_tasks`.",
    )
    target: str = option("generated_purchases", "The unseen domain or benchmark to test on.")
    known: float = option(0.2, "Fraction of each target graph's edges known.", above=0, below=1)
    source_known: float = option(
        0.0, "The same for source graphs; 0 follows `domains.known`.", at_least=0, below=1
    )
    val: float = option(0.1, "Fraction of edges for validation.", above=0, below=1)
    split: str = option(
        "random",
        "`published` uses the target's `split<i>.npz`, or a benchmark's official split.",
        ("random", "published"),
    )
    graphs: int = option(0, "Use only each domain's first graphs; 0 uses all.", at_least=0)
    negatives: str = option(
        "uniform",
        "Test negatives: `uniform`, `degree` or `hard`, or several joined by `+`. The first "
        "gives `auc`; the others add their name, as in `auc_degree`.",
    )
    hard_negatives: int = option(100, "Hard negatives for each test edge.", at_least=1)
    mirror: str = option(PAPER_URL, "Where the paper's domains are downloaded from.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.known, self.source_known) + self.val >= 1 - 1e-9:
            raise InputError(
                "domains.known (or source_known) and domains.val leave no edges to predict: "
                "they must add up to less than 1."
            )
        for kind in self.kinds or [self.negatives]:
            if kind not in negatives.KINDS:
                raise unknown("domains.negatives", kind, negatives.KINDS)

    @property
    def kinds(self) -> list[str]:
        return _names(self.negatives)


def local_domains(root: Path) -> list[str]:
    return [path.name for path in root.glob("[!.]*") if folders.graph_numbers(path)]


def source_names(root: Path, settings: DomainSettings) -> list[str]:
    """The source domains in a fixed order, after checking that every name can be loaded."""
    groups = {"all": local_domains(root), "paper": list(PAPER_HASHES)}
    names = [] if settings.sources.strip() == NO_SOURCES else _names(settings.sources)
    target = _place(root, settings.target)
    if any(_place(root, name) == target for name in names):
        raise InputError(f"The target '{settings.target}' is also among domains.sources.")
    members = {member for name in names for member in groups.get(name, [name])}
    sources = sorted(name for name in members if _place(root, name) != target)
    for name in [settings.target, *sources]:
        _check_present(root, name)
    if not sources and settings.sources.strip() != NO_SOURCES:
        raise InputError(
            f"domains.sources names no domain other than the target. For none, write {NO_SOURCES}."
        )
    return sources


def _place(root: Path, name: str) -> Path:
    """The same for every spelling of a domain's or a benchmark's name."""
    return (benchmarks.locate(root, name) or root / name).resolve()


def _check_present(root: Path, name: str) -> None:
    if folders.graph_numbers(root / name) or benchmarks.locate(root, name):
        return
    if name and (root / name).exists():
        raise InputError(f"{root / name} holds no graph<i>.npz file, and no benchmark.")
    if name not in GENERATED and name not in PAPER_HASHES:
        present = {*local_domains(root), *benchmarks.names_in(root), *GENERATED, *PAPER_HASHES}
        mistake = unknown(f"domain in {root}:", name, present)
        raise InputError(f"{mistake} To add one, see docs/data.md or docs/benchmarks.md.")


def domain_files(root: Path, name: str) -> list[Path]:
    """The files under ``root`` that hold a domain or a benchmark."""
    if path := benchmarks.locate(root, name):
        return benchmarks.files(path)
    return sorted((root / name).glob("*.np[yz]"))


def file_digests(root: Path, settings: DomainSettings) -> dict[str, str]:
    """For the target and each source, a digest of its files. It is empty if there are none."""
    names = [settings.target, *source_names(root, settings)]
    return {name: _digest(_stamps(root, name)) for name in names}


def load_sources(root: Path, names: list[str], settings: DomainSettings, seed: int) -> list[Source]:
    targets = _load(root, settings.target, settings)
    known = settings.source_known or settings.known
    sources = []
    for domain in names:
        for number, graph in _load(root, domain, settings):
            name = f"{domain}/{number}"
            for target_number, target in targets:
                if torch.equal(graph.edges, target.edges):
                    raise InputError(
                        f"The source {name} has the same edges as the target "
                        f"{settings.target}/{target_number}, so a method would train on test "
                        f"edges. Leave {domain} out of domains.sources."
                    )
            with _splitting(name):
                parts = splits.random_parts(graph, known, settings.val, derive_seed(seed, name))
                sources.append(splits.make_source(name, graph, parts, derive_seed(seed, name)))
    return sources


def load_targets(root: Path, settings: DomainSettings, seed: int) -> list[Target]:
    targets = []
    for number, graph in _load(root, settings.target, settings):
        name = f"{settings.target}/{number}"
        graph_seed = derive_seed(seed, name)
        split: splits.Split = {}
        with _splitting(name):
            if settings.split == "random":
                parts = splits.random_parts(graph, settings.known, settings.val, graph_seed)
            elif path := benchmarks.locate(root, settings.target):
                split = _read_benchmark(path, _stamps(root, settings.target)).split
                parts = _official_parts(split, settings)
            else:
                split = folders.read_split(root / settings.target, number, graph.num_nodes)
                parts = splits.published_parts(graph, split)
                _check_known(parts[0].size(1) / graph.num_edges, settings)
            kinds, per_edge = settings.kinds, settings.hard_negatives
            targets.append(
                splits.make_target(name, graph, parts, graph_seed, kinds, per_edge, split)
            )
    return targets


def _official_parts(split: splits.Split, settings: DomainSettings) -> splits.Parts:
    """A benchmark's held-out edges keep their order and repeats, as its evaluator has them."""
    if not split:
        raise InputError("it has no published split; use domains.split random")
    for part in ("val", "test"):
        missing = {*settings.kinds} - {"degree", *splits.published_negatives(split, part)}
        if missing:  # new ones would give figures that look comparable, and are not
            raise InputError(f"it has no published {min(missing)} negatives of its {part} edges")
    train, val, test = (split[key] for key in splits.EDGE_KEYS)
    _check_known(train.size(1) / (train.size(1) + val.size(1) + test.size(1)), settings)
    return canonical(train), val, test


def _check_known(share: float, settings: DomainSettings) -> None:
    if abs(share - settings.known) > KNOWN_TOLERANCE:
        raise InputError(
            f"its published split has {share:.0%} of edges known, but domains.known "
            f"is {settings.known}; change that or use domains.split random"
        )


def _names(joined: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in joined.split("+") if name.strip()))


def _load(root: Path, domain: str, settings: DomainSettings) -> list[tuple[str, Graph]]:
    if path := benchmarks.locate(root, domain):
        return [("0", _read_benchmark(path, _stamps(root, domain)).graph)]
    folder = root / domain
    if domain in PAPER_HASHES and not folder.exists():
        download_domain(folder, PAPER_HASHES[domain], settings.mirror)
    return _read(folder, _stamps(root, domain))[: settings.graphs or None]


def _stamps(root: Path, domain: str) -> Stamps:
    return tuple((path, path.stat().st_mtime_ns) for path in domain_files(root, domain))


@cache
def _digest(stamps: Stamps) -> str:
    whole = hashlib.sha256()
    for path, _ in stamps:
        with path.open("rb") as file:
            whole.update(os.fsencode(path.name) + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:16] if stamps else ""


@lru_cache(maxsize=16)
def _read(folder: Path, stamps: Stamps) -> list[tuple[str, Graph]]:
    """Cached by the files' times, so that seeds and grid jobs read a domain once."""
    if not stamps:
        return [(str(index), graph) for index, graph in enumerate(generated_domain(folder.name))]
    return [
        (number, folders.read_graph(folder, number)) for number in folders.graph_numbers(folder)
    ]


@lru_cache(maxsize=2)
def _read_benchmark(path: Path, stamps: Stamps) -> benchmarks.Benchmark:
    """Cached likewise."""
    return benchmarks.read(path)


@contextmanager
def _splitting(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot split the graph {name}: {error}.") from error
