"""The Python API: adapt a meta-trained model to one graph, and predict its missing links."""

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.graph.graph import Graph, to_device
from graphgym_mdgram.io.extend import extend
from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.model_file import locate_model, read_model
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.isolation import isolated
from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.methods.restore import restore
from graphgym_mdgram.predict.explanation import Explainer
from graphgym_mdgram.predict.graph_model import SelfProposing, fit_model, model_of
from graphgym_mdgram.predict.growing import Age, Growth, grow
from graphgym_mdgram.predict.lists import USUAL_LENGTH, Filters, Links, Search
from graphgym_mdgram.predict.saving import Saved, read_predictor, write_predictor
from graphgym_mdgram.predict.scoring import Scoring, chances
from graphgym_mdgram.progress import Progress, on_terminal, silent
from graphgym_mdgram.seeding import generator_for
from graphgym_mdgram.settings import check_limits

if TYPE_CHECKING:
    from graphgym_mdgram.predict.evaluation_result import Evaluation

PRETRAINED = Path(__file__).parents[1] / "pretrained" / "mdgram_plus.safetensors"

_SLOW_GRAPH = 20_000  # nodes and edges, from which progress is worth showing

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class _State:
    named: NamedGraph
    scoring: Scoring
    age: Age

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.named, self.scoring)


class LinkPredictor:
    """Predicts the missing links of one graph, which is undirected, directed or two-sided.

    It leaves PyTorch's generator and settings alone. Threads may share one, except while it is in
    :meth:`fit` or :meth:`add`.

    Args:
        model: A ``model.safetensors`` that ``run/main.py`` wrote. The default is the pretrained
            MD-Gram+.
        updates: The most updates that :meth:`fit` takes. By default MD-Gram+ takes as many as the
            graph supports, and other methods take 50.
        seed: On the CPU, the same seed and graph give the same scores.
        device: ``"cpu"``, ``"cuda"``, or ``"auto"`` for CUDA if there is one.
        progress: Whether long work shows its progress, if standard error is a terminal.
    """

    @isolated()
    def __init__(
        self,
        model: PathLike | None = None,
        updates: int | None = None,
        seed: int = 0,
        device: str = "auto",
        progress: bool = True,
    ) -> None:
        if updates is not None:
            check_limits("updates", updates, at_least=0)
        self.updates = updates
        self.seed = seed
        self.device = _choose_device(device)
        self.progress = progress
        self._model = read_model(model_path(model))
        self._restored = restore(self._model)
        self._restored.method.to(self.device)
        self._fitted: _State | None = None

    @isolated()
    def fit(
        self,
        graph: Any,
        features: Any = None,
        columns: Sequence[str] | None = None,
        id_column: str | None = None,
        *,
        target_features: Any = None,
        **options: Any,
    ) -> Self:
        """Adapt to a graph, forgetting any earlier one.

        Args:
            graph: A PyG ``Data``, a NetworkX graph, a scipy adjacency matrix, a DataFrame, array
                or list of edges, or the path of an edge file.
            features: A DataFrame with node ids in its index or first column, an array with a row
                for each node, or the path of either. A ``Data``'s ``x`` and a NetworkX graph's
                node attributes are the default.
            columns: The two columns of ``graph`` that hold an edge's ends.
            id_column: The column of ``features`` that holds the node ids.
            target_features: ``features`` for the second side of a two-sided graph.
            options: The command's other options, such as ``kind``, ``label``, ``weight`` and
                ``time``.
        """
        named = graph
        if not isinstance(named, NamedGraph):
            reading = ReadOptions(columns=columns, id_column=id_column, **options)
            named = load_graph(graph, features, target_features, reading)
        _check_predictable(named.graph)
        self._fitted = None  # a large graph has no room for two fits
        self._fitted = self._fit(named)
        return self

    @isolated()
    def add(
        self, edges: Any, features: Any = None, *, target_features: Any = None, **options: Any
    ) -> Self:
        """Take in new edges and new nodes, at a fraction of the cost of a fit.

        Args:
            edges: In any form that :meth:`fit` takes, or ``None``. Unknown ids are new nodes.
            features: Rows for new nodes, or to replace those of old ones.
            options: How to read them, where that differs from the fitted graph.
        """
        state = self._state()
        reading = ReadOptions(**options)
        named, old_to_new = extend(state.named, edges, features, target_features, reading)
        _check_predictable(named.graph)
        model, grown = state.scoring.model, None
        if isinstance(model, SelfProposing):
            graph = to_device(named.graph, self.device)
            growth = Growth(state.scoring.graph, graph, old_to_new.to(self.device))
            generator = generator_for(self.seed, "add", device=self.device)
            grown = grow(model.fitted, state.age, growth, generator, self._progress(graph))
        self._fitted = self._fit(named) if grown is None else self._resume(named, *grown)
        return self

    @property
    def is_fitted(self) -> bool:
        return self._fitted is not None

    @property
    def graph(self) -> NamedGraph:
        """The fitted graph: its ``ids``, and a ``summary()`` of how it was read."""
        return self._state().named

    @isolated()
    def score(self, pairs: Any, columns: Sequence[str] | None = None) -> np.ndarray:
        """The chance of a link for each pair of ids, in any form that edges may have.

        Only a known edge scores 1. A known non-link scores 0, and so does a node with itself.
        """
        return self.score_numbers(self.graph.locate(pairs, ReadOptions(columns=columns)))

    @isolated()
    def top_k(
        self, k: int = USUAL_LENGTH, nodes: Any = None, among: Any = None, exclude: Any = None
    ) -> pd.DataFrame:
        """``source``, ``target`` and ``score`` of each node's ``k`` best new links, best first.

        Args:
            nodes: The ids of the sources. The default is all.
            among: The ids of the only targets to suggest.
            exclude: Pairs of ids never to suggest, in any form that edges may have.
        """
        return self.links(*self.top_numbers(k, *self._locate(nodes, among, exclude)))

    @isolated()
    def best(
        self, n: int, nodes: Any = None, among: Any = None, exclude: Any = None
    ) -> pd.DataFrame:
        """The ``n`` best new links of the whole graph, each once, with :meth:`top_k`'s filters."""
        return self.links(*self.best_numbers(n, *self._locate(nodes, among, exclude)))

    @isolated()
    def explain(self, pairs: Any, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """``source``, ``target``, ``score`` and a ``reason`` in words for each pair of ids.

        The reason's parts are columns too: ``paths`` has the inner nodes of the most telling
        short paths, ``shared`` the features that both nodes have, and ``signals`` the kinds of
        evidence that moved the log odds most, with how far.
        """
        numbers = self.graph.locate(pairs, ReadOptions(columns=columns))
        return self.links(numbers, self.score_numbers(numbers)).join(self.explain_numbers(numbers))

    @isolated()
    def evaluate(self, hide: float = 0.1, k: int = USUAL_LENGTH) -> "Evaluation":
        """How good lists of ``k`` are on this graph, beside those of simple rivals.

        A copy is fitted without the share ``hide`` of the edges, so this predictor stays as it is.
        """
        from graphgym_mdgram.predict.evaluation import evaluate  # slow to import

        return evaluate(copy(self).fit, self.graph, hide, k, self.seed)

    @isolated()
    def score_numbers(self, pairs: Tensor) -> np.ndarray:
        """:meth:`score` for ``[2, P]`` positions in ``graph.ids``."""
        return self._state().scoring.scores(pairs.to(self.device)).cpu().numpy()

    @isolated()
    def top_numbers(
        self, k: int, sources: Tensor | None = None, filters: Filters | None = None
    ) -> tuple[Tensor, np.ndarray]:
        """:meth:`top_k` by positions in ``graph.ids``: pairs ``[2, P]`` and their scores."""
        return _with_chances(self._search(filters).top(k, self._sources(sources)))

    @isolated()
    def best_numbers(
        self, n: int, sources: Tensor | None = None, filters: Filters | None = None
    ) -> tuple[Tensor, np.ndarray]:
        """The same for :meth:`best`."""
        return _with_chances(self._search(filters).best(n, self._sources(sources)))

    @isolated()
    def explain_numbers(self, pairs: Tensor) -> pd.DataFrame:
        """The columns that :meth:`explain` adds, for positions in ``graph.ids``."""
        return self._state().explainer.explain(pairs.to(self.device))

    def links(self, pairs: Tensor, scores: np.ndarray) -> pd.DataFrame:
        """The table of ids for positions in ``graph.ids``."""
        source, target = (self.graph.ids[end] for end in pairs.numpy())
        return pd.DataFrame({"source": source, "target": target, "score": scores})

    @isolated()
    def save(self, path: PathLike) -> None:
        """Write the model and, once fitted, the fit and the graph with its ids and features."""
        saved = Saved(self.updates, self.seed)
        if (state := self._fitted) is not None:
            fitted = state.scoring.model.fitted
            fit = (fitted, state.age) if isinstance(fitted, Fitted) else None
            saved = replace(saved, named=state.named, fit=fit)
        write_predictor(Path(path), self._model, saved)

    @classmethod
    @isolated()
    def load(cls, path: PathLike, device: str = "auto", progress: bool = True) -> Self:
        """Open what :meth:`save` wrote. Methods other than MD-Gram+ repeat their seeded fit."""
        predictor = cls(path, device=device, progress=progress)
        saved = read_predictor(Path(path), predictor._model, predictor.device)
        predictor._model = replace(predictor._model, options={}, extras={})
        predictor.updates = saved.updates
        predictor.seed = saved.seed
        if saved.named is None:
            return predictor
        if saved.fit is None:
            return predictor.fit(saved.named)
        predictor._fitted = predictor._resume(saved.named, *saved.fit)
        return predictor

    def _fit(self, named: NamedGraph) -> _State:
        graph, progress = to_device(named.graph, self.device), self._progress(named.graph)
        model = fit_model(self._restored, graph, self.updates, self.seed, progress)
        return _State(named, Scoring(graph, model, progress), Age.of(graph))

    def _resume(self, named: NamedGraph, fitted: Fitted, age: Age) -> _State:
        graph = to_device(named.graph, self.device)
        model = model_of(self._restored.method, fitted, graph, self.seed)
        return _State(named, Scoring(graph, model, self._progress(graph)), age)

    def _state(self) -> _State:
        if self._fitted is None:
            raise InputError("Call fit() with a graph first.")
        return self._fitted

    def _progress(self, graph: Graph) -> Progress:
        is_slow = graph.num_nodes + graph.num_edges >= _SLOW_GRAPH
        return on_terminal if self.progress and is_slow else silent

    def _locate(self, nodes: Any, among: Any, exclude: Any) -> tuple[Tensor | None, Filters]:
        named = self.graph
        sources = None if nodes is None else named.locate_nodes(nodes, "source")
        targets = None if among is None else named.locate_nodes(among, "target")
        return sources, Filters(targets, None if exclude is None else named.locate(exclude))

    def _sources(self, sources: Tensor | None) -> Tensor:
        if sources is None:
            return torch.arange(len(self.graph.graph.space.sources), device=self.device)
        return sources.to(self.device)

    def _search(self, filters: Filters | None) -> Search:
        return Search(self._state().scoring, to_device(filters or Filters(), self.device))


def model_path(model: PathLike | None) -> Path:
    return locate_model(Path(model or PRETRAINED))


def _choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise unknown("device", name, ("auto", "cpu", "cuda"))
    cuda = name != "cpu" and torch.cuda.is_available()
    if name == "cuda" and not cuda:
        raise InputError("The device is cuda, but PyTorch sees no CUDA device.")
    return torch.device("cuda" if cuda else "cpu")


def _check_predictable(graph: Graph) -> None:
    if graph.num_edges == 0:
        raise InputError("The graph has no edge between two different nodes to learn from.")
    if graph.num_edges == graph.space.size:
        raise InputError("Every pair of nodes is already linked, so there is nothing to predict.")


def _with_chances(links: Links) -> tuple[Tensor, np.ndarray]:
    return links.pairs.cpu(), chances(links.log_odds).cpu().numpy()
