"""Free text, or very many tags, as the leading components of their TF-IDF vectors."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy.sparse

from graphgym_mdgram.io.features.encoders import Encoded, Encoder
from graphgym_mdgram.io.features.terms import count_terms, recurring, tags_of, words_of
from graphgym_mdgram.io.options import Column
from graphgym_mdgram.io.table import Table

_MAX_TERMS = 20_000
_MAX_FITTED_ROWS = 50_000
_POWER_ITERATIONS = 4


@dataclass(frozen=True)
class Text(Encoder):
    """Rows have length 1, and their inner products approximate the TF-IDF cosine.

    Attributes:
        separator: Between tags, or ``None`` for words.
        components: ``[terms, C]``.
    """

    separator: str | None
    vocabulary: list[str]
    idf: np.ndarray
    components: np.ndarray

    reads = "text"
    scaled_as_block = True

    @property
    def names(self) -> list[str]:
        return [f"{self.title}: topic {number + 1}" for number in range(self.components.shape[1])]

    @property
    def terms(self) -> list[str]:
        return self.vocabulary

    def transform(self, table: Table, column: int, notes: Counter[str]) -> Encoded:
        cells = table.frame[column]
        rows = words_of(cells) if self.separator is None else tags_of(cells, self.separator)
        weights = _tf_idf(count_terms(rows, self.vocabulary), self.idf)
        values = weights @ self.components
        lengths = np.linalg.norm(values, axis=1, keepdims=True)
        return Encoded(values / np.maximum(lengths, 1e-12), weights)


def fit_text(
    column: Column, place: int, rows: list[list[str]], separator: str | None, max_components: int
) -> Text | None:
    """``None`` if no two rows share a term."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfTransformer
    from sklearn.utils.extmath import randomized_svd

    rows = rows[:: 1 + len(rows) // _MAX_FITTED_ROWS]
    terms = [term for term in recurring(rows) if separator or term not in ENGLISH_STOP_WORDS]
    vocabulary = terms[:_MAX_TERMS]
    if not vocabulary:
        return None
    counts = count_terms(rows, vocabulary)
    idf = TfidfTransformer().fit(counts).idf_.astype(np.float32)
    width = min(max_components, *counts.shape)
    axes = randomized_svd(_tf_idf(counts, idf), width, n_iter=_POWER_ITERATIONS, random_state=0)[2]
    return Text(column, place, separator, vocabulary, idf, np.ascontiguousarray(axes.T, np.float32))


def _tf_idf(counts: scipy.sparse.csr_array, idf: np.ndarray) -> scipy.sparse.csr_array:
    """scikit-learn's weights with ``sublinear_tf``, from the stored ``idf`` alone."""
    weights = counts.copy()
    weights.data = (1 + np.log(weights.data)) * idf[weights.indices]
    lengths = np.sqrt((weights * weights).sum(axis=1))
    weights.data /= np.repeat(lengths, np.diff(weights.indptr))
    return weights
