"""From domain names to the tasks of one leave-one-domain-out experiment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from graphgym_mdgram.datasets import folders
from graphgym_mdgram.datasets.download import PAPER_HASHES, PAPER_URL, download_domain
from graphgym_mdgram.datasets.generated import GENERATED, generated_domain
from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.graph import negatives, splits
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.tasks import Source, Target
from graphgym_mdgram.seeding import derive_seed
from graphgym_mdgram.settings import Settings, option


@dataclass(frozen=True)
class DomainSettings(Settings):
    group = "domains"

    sources: str = option(
        "generated_citations+generated_friends+generated_places",
        "Domains to meta-train on, joined by `+`. The target is always left out of `all`, "
        "which means every folder in `dataset.dir`, and of `paper`, the paper's four.",
    )
    target: str = option("generated_purchases", "The unseen domain to test on.")
    known: float = option(0.2, "Fraction of each target graph's edges known.", above=0, below=1)
    source_known: float = option(
        0.0, "The same for source graphs; 0 follows `domains.known`.", at_least=0, below=1
    )
    val: float = option(0.1, "Fraction of edges for validation.", above=0, below=1)
    split: str = option(
        "random", "`published` uses the target's `split<i>.npz`.", ("random", "published")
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
        for kind in self.kinds:
            if kind not in negatives.KINDS:
                raise unknown("domains.negatives", kind, negatives.KINDS)

    @property
    def kinds(self) -> list[str]:
        return _names(self.negatives)


def local_domains(root: Path) -> list[str]:
    return [path.name for path in root.glob("[!.]*") if folders.graph_numbers(path)]


def source_names(root: Path, settings: DomainSettings) -> list[str]:
    """The source domains in a fixed order, after checking that every name can be loaded."""
    local = local_domains(root)
    groups = {"all": local, "paper": list(PAPER_HASHES)}
    names = _names(settings.sources)
    if settings.target in names:
        raise InputError(f"The target '{settings.target}' is also among domains.sources.")
    sources = {member for name in names for member in groups.get(name, [name])}
    for name in [settings.target, *sources]:
        if name in local:
            continue
        if name and (root / name).exists():
            raise InputError(f"{root / name} holds no graph<i>.npz file.")
        if name not in GENERATED and name not in PAPER_HASHES:
            raise unknown(f"domain in {root}:", name, {*local, *GENERATED, *PAPER_HASHES})
    if not sources - {settings.target}:
        raise InputError("domains.sources names no domain other than the target.")
    return sorted(sources - {settings.target})


def load_sources(root: Path, names: list[str], settings: DomainSettings, seed: int) -> list[Source]:
    sources = []
    for domain in names:
        for number, graph in _load(root, domain, settings):
            name, known = f"{domain}/{number}", settings.source_known or settings.known
            with _splitting(name):
                parts = splits.random_parts(graph, known, settings.val, derive_seed(seed, name))
                sources.append(splits.make_source(name, graph, parts, derive_seed(seed, name)))
    return sources


def load_targets(root: Path, settings: DomainSettings, seed: int) -> list[Target]:
    targets = []
    for number, graph in _load(root, settings.target, settings):
        name = f"{settings.target}/{number}"
        graph_seed, split = derive_seed(seed, name), {}
        if settings.split == "published":
            split = folders.read_split(root / settings.target, number, graph.num_nodes)
        with _splitting(name):
            if split:
                parts = splits.published_parts(graph, split)
                share = parts[0].size(1) / graph.num_edges
                if abs(share - settings.known) > 0.02:
                    raise InputError(
                        f"its published split has {share:.0%} of edges known, but domains.known "
                        f"is {settings.known}; change that or use domains.split random"
                    )
            else:
                parts = splits.random_parts(graph, settings.known, settings.val, graph_seed)
            kinds, per_edge, uniform = (
                settings.kinds,
                settings.hard_negatives,
                split.get("test_neg"),
            )
            targets.append(
                splits.make_target(name, graph, parts, graph_seed, kinds, per_edge, uniform)
            )
    return targets


def _names(joined: str) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in joined.split("+") if name.strip()))


def _load(root: Path, domain: str, settings: DomainSettings) -> list[tuple[str, Graph]]:
    folder = root / domain
    if domain in PAPER_HASHES and not folder.exists():
        download_domain(folder, PAPER_HASHES[domain], settings.mirror)
    stamps = tuple((path, path.stat().st_mtime_ns) for path in sorted(folder.glob("*.np[yz]")))
    return _read(folder, stamps)[: settings.graphs or None]


@lru_cache(maxsize=16)
def _read(folder: Path, stamps: tuple[tuple[Path, int], ...]) -> list[tuple[str, Graph]]:
    """Cached by the files' times, so that seeds and grid jobs read a domain once."""
    if not stamps:
        return [(str(index), graph) for index, graph in enumerate(generated_domain(folder.name))]
    return [
        (number, folders.read_graph(folder, number)) for number in folders.graph_numbers(folder)
    ]


@contextmanager
def _splitting(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot split the graph {name}: {error}.") from error
