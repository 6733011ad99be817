"""The loader: the target's graphs as one ``Data`` for any network, with the tasks attached."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch_geometric.data import Data, InMemoryDataset
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.register import register_loader

from graphgym_mdgram.datasets.domains import (
    DomainSettings,
    load_sources,
    load_targets,
    source_names,
)
from graphgym_mdgram.datasets.generated import GENERATED
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.graph.graph import Graph
from graphgym_mdgram.graph.non_edges import NonEdges
from graphgym_mdgram.graph.tasks import HeldOut, Source, Target
from graphgym_mdgram.gym.plugin.config import read
from graphgym_mdgram.results.keys import DOMAINS_FORMAT
from graphgym_mdgram.seeding import seeded


@dataclass(frozen=True)
class Tasks:
    sources: list[Source]
    targets: list[Target]

    def source_digest(self) -> str:
        tensors = ((*_tensors(s.graph), s.query, s.val.pairs) for s in self.sources)
        return _digest(tensor for group in tensors for tensor in group)

    def digest(self) -> str:
        held = (h.pairs for t in self.targets for h in (t.val, *t.test.values()))
        known = (tensor for target in self.targets for tensor in _tensors(target.graph))
        return self.source_digest() + _digest([*known, *held])


def _tensors(graph: Graph) -> list[torch.Tensor]:
    return [graph.edges] if graph.x is None else [graph.edges, graph.x]


def _digest(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.contiguous().numpy().data)
    return digest.hexdigest()[:16]


class DomainDataset(InMemoryDataset):
    def __init__(self, tasks: Tasks) -> None:
        super().__init__()
        self.tasks = tasks
        self.data, self.slices = _union(tasks.targets), None
        self._data.tasks = tasks


@register_loader("mdgram_domains")
def load_domains(format: str, name: str, dataset_dir: str) -> DomainDataset | None:
    if format != DOMAINS_FORMAT:  # GraphGym tries every loader on every config
        return None
    root, settings = Path(dataset_dir), read(DomainSettings)
    names = source_names(root, settings)
    if not names and cfg.get(cfg.model.type, {}).get("generated_tasks"):
        names = sorted(GENERATED.keys() - {settings.target})  # it needs some to select an epoch on
    sources = load_sources(root, names, settings, cfg.seed)
    with seeded(cfg.seed, "training negatives"):
        return DomainDataset(Tasks(sources, load_targets(root, settings, cfg.seed)))


def _union(targets: list[Target]) -> Data:
    """The disjoint union, labelled as GraphGym's link head expects."""
    features = [node_features(target.graph) for target in targets]
    width = max(x.size(1) for x in features)
    columns: dict[str, list[torch.Tensor]] = {}
    offset = 0
    for target in targets:
        graph = target.graph
        non_edges = NonEdges(graph.edges, graph.space).sample(graph.num_edges)
        held = HeldOut(graph.edges, non_edges), target.val, next(iter(target.test.values()))
        columns.setdefault("edge_index", []).append(graph.edge_index + offset)
        for split, part in zip(("train", "val", "test"), held, strict=True):
            labels = torch.arange(part.pairs.size(1)) < part.positives.size(1)
            columns.setdefault(f"{split}_edge_index", []).append(part.pairs + offset)
            columns.setdefault(f"{split}_edge_label", []).append(labels.float())
        offset += graph.num_nodes
    x = torch.cat([F.pad(x, (0, width - x.size(1))) for x in features])
    return Data(x=x, **{key: torch.cat(parts, dim=-1) for key, parts in columns.items()})
