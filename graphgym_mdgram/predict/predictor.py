"""The Python API: adapt a meta-trained model to one graph, and predict its missing links."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from graphgym_mdgram.errors import DivergedError, InputError, unknown
from graphgym_mdgram.graph.graph import to_device
from graphgym_mdgram.graph.pairs import contains, count_pairs, from_keys, to_keys
from graphgym_mdgram.gym.plugin.methods import config_of, restore_method
from graphgym_mdgram.io.load import load_graph
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.packing import pack, unpack
from graphgym_mdgram.methods.base import Adaptation
from graphgym_mdgram.predict.retrieval import top_links
from graphgym_mdgram.seeding import seeded
from graphgym_mdgram.settings import check_limits

PRETRAINED = Path(__file__).parents[1] / "pretrained" / "mdgram_plus.safetensors"
MAX_TOP_ROWS = 20_000_000

PathLike = str | os.PathLike[str]


def check_top(k: int, num_nodes: int) -> int:
    """``k``, or fewer if the graph is smaller."""
    check_limits("K", k, at_least=1)
    k = min(k, num_nodes - 1)
    if k * num_nodes > MAX_TOP_ROWS:
        raise InputError(f"K times the {num_nodes:,} nodes is past the limit of {MAX_TOP_ROWS:,}.")
    return k


class LinkPredictor:
    """Scores the pairs of one undirected graph.

    Args:
        model: A ``model.safetensors`` that ``run/main.py`` wrote. The default is the pretrained
            MD-Gram+.
        updates: The most updates that :meth:`fit` takes. MD-Gram+ needs no more than 10.
        seed: On the CPU, the same seed and graph give the same scores.
        device: ``"cpu"``, ``"cuda"``, or ``"auto"`` for CUDA if there is one.
    """

    def __init__(
        self, model: PathLike | None = None, updates: int = 50, seed: int = 0, device: str = "auto"
    ) -> None:
        check_limits("updates", updates, at_least=0)
        if device not in ("auto", "cpu", "cuda"):
            raise unknown("device", device, ("auto", "cpu", "cuda"))
        cuda = device != "cpu" and torch.cuda.is_available()
        if device == "cuda" and not cuda:
            raise InputError("The device is cuda, but PyTorch sees no CUDA device.")
        self.updates, self.seed, self.device = (
            updates,
            seed,
            torch.device("cuda" if cuda else "cpu"),
        )
        self._model = read_model(Path(model or PRETRAINED))
        self._method = restore_method(self._model).to(self.device)
        self._fitted: tuple[NamedGraph, Adaptation, Tensor] | None = None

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
        """
        if not isinstance(graph, NamedGraph):
            reading = ReadOptions(columns=columns, id_column=id_column, **options)
            graph = load_graph(graph, features, target_features, reading)
        if graph.graph.num_edges == 0:
            raise InputError("The graph has no edge between two different nodes to learn from.")
        if graph.graph.num_edges == count_pairs(graph.graph.num_nodes):
            raise InputError(
                "Every pair of nodes is already linked, so there is nothing to predict."
            )
        self._fitted = None
        with self._scope("fit"):
            adaptation = self._method.adapt([to_device(graph.graph, self.device)])
            for _ in range(int(min(self.updates, adaptation.useful_steps))):
                adaptation.step()
        self._fitted = graph, adaptation, to_keys(graph.graph.edges)
        return self

    @property
    def graph(self) -> NamedGraph:
        """The fitted graph: its ``ids``, and a ``summary()`` of what was merged or filled in."""
        return self._state()[0]

    def score(self, pairs: Any, columns: Sequence[str] | None = None) -> np.ndarray:
        """A score from 0 to 1 for each pair of ids, in any form that edges may have.

        It estimates the chance of a link if links and random non-links were equally common.
        A known edge scores 1, and a node with itself 0.
        """
        return self.score_numbers(self.graph.locate(pairs, ReadOptions(columns=columns)))

    def score_numbers(self, pairs: Tensor) -> np.ndarray:
        """:meth:`score` for ``[2, P]`` positions in ``graph.ids``."""
        distinct = pairs[0] != pairs[1]
        keys, slot = to_keys(pairs[:, distinct]).unique(return_inverse=True)
        new, scores = ~contains(self._state()[2], keys), torch.ones(len(keys), dtype=torch.float64)
        scores[new] = self._logits(from_keys(keys[new])).double().sigmoid()
        return scores.new_zeros(len(distinct)).masked_scatter(distinct, scores[slot]).numpy()

    def top_k(self, k: int = 10, nodes: Iterable[Any] | None = None) -> pd.DataFrame:
        """``source``, ``target`` and ``score`` of the ``k`` best new links of each node."""
        named, adaptation, _ = self._state()
        numbers = np.arange(len(named.ids))
        if nodes is not None:
            numbers = named.locate_nodes(nodes, "source").numpy()
        k = check_top(k, len(named.ids))
        with self._scope("retrieval"):
            pairs, logits = top_links(
                named.graph, self._logits, lambda: adaptation.node_vectors(0), k, numbers
            )
        return self.links(pairs, logits.sigmoid().numpy())

    def links(self, pairs: Tensor, scores: np.ndarray) -> pd.DataFrame:
        source, target = (self.graph.ids[end] for end in pairs.numpy())
        return pd.DataFrame({"source": source, "target": target, "score": scores})

    def save(self, path: PathLike) -> None:
        """Write the model and, once fitted, the graph with its ids and features."""
        options: dict[str, Any] = {"updates": self.updates, "seed": self.seed}
        extras: dict[str, Tensor] = {}
        if self._fitted:
            header, extras = pack(self.graph)
            options |= header
        write_model(Path(path), replace(self._model, options=options, extras=extras))

    @classmethod
    def load(cls, path: PathLike, device: str = "auto") -> Self:
        """Open what :meth:`save` wrote. It repeats the fit, with the same seed."""
        predictor = cls(path, device=device)
        options, extras = predictor._model.options, predictor._model.extras
        predictor.updates = options.get("updates", predictor.updates)
        predictor.seed = options.get("seed", predictor.seed)
        if not extras:
            return predictor
        return predictor.fit(unpack(options, extras))

    def _state(self) -> tuple[NamedGraph, Adaptation, Tensor]:
        if self._fitted is None:
            raise InputError("Call fit() with a graph first.")
        return self._fitted

    @contextmanager
    def _scope(self, purpose: str) -> Iterator[None]:
        with config_of(self._model), seeded(self.seed, purpose), torch.enable_grad():
            yield

    def _logits(self, pairs: Tensor) -> Tensor:
        logits = torch.empty(pairs.size(1))
        with self._scope("score"):
            for start in range(0, len(logits), 2**18):
                block = pairs[:, start : start + 2**18].to(self.device)
                logits[start : start + 2**18] = self._state()[1].scorer([block])()[0]
        if not logits.isfinite().all():
            raise DivergedError("The model's scores are not finite. Try fewer updates.")
        return logits
