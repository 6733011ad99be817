"""The fitted encoders of one side's node table."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import scipy.sparse

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits
from graphgym_mdgram.io.cells.numbers import parsed_column
from graphgym_mdgram.io.features.node_table import NodeTable
from graphgym_mdgram.io.options import Column
from graphgym_mdgram.io.table import Table

if TYPE_CHECKING:
    from graphgym_mdgram.io.features.encoders import Encoder

MAX_COMPONENTS = 256
_TEXT_COLUMNS = 4
"""This many columns of text fit within the limit of cells, however many nodes there are."""


@dataclass(frozen=True)
class NodeFeatures:
    """How a node table becomes features: ``x = (encoded - centre) / scale``, and 0 if unknown.

    Attributes:
        left_out: The columns that gave no features.
        terms: ``[nodes of the side, T]``: how much each node says each of :attr:`term_names`.
    """

    id_column: Column
    encoders: tuple["Encoder", ...]
    left_out: tuple[Column, ...]
    centre: np.ndarray
    scale: np.ndarray
    terms: scipy.sparse.csr_array

    @property
    def names(self) -> list[str]:
        return [name for encoder in self.encoders for name in encoder.names]

    @cached_property
    def rarity(self) -> np.ndarray:
        """Of each term: the logarithm of how few nodes have it."""
        num_nodes, num_terms = self.terms.shape
        return np.log(
            (1 + num_nodes) / np.bincount(self.terms.indices, minlength=num_terms).clip(1)
        )

    @cached_property
    def term_names(self) -> list[str]:
        return [term for encoder in self.encoders for term in encoder.terms]

    def transform(
        self, table: Table, notes: Counter[str]
    ) -> tuple[np.ndarray, scipy.sparse.csr_array]:
        """The features and the terms of a table's rows, which need not be the fitted ones."""
        x, terms, start = np.empty((len(table.frame), len(self.scale)), np.float32), [], 0
        for encoder in self.encoders:
            encoded = encoder.transform(table, _column_of(table, encoder), notes)
            own = slice(start, start + len(encoder.names))
            x[:, own] = _scaled(encoded.values, self.centre[own], self.scale[own])
            terms.append(encoded.terms)
            start = own.stop
        return x, _side_by_side(terms, len(x))


def fit_features(
    nodes: NodeTable, num_nodes: int, notes: Counter[str]
) -> tuple[NodeFeatures, np.ndarray]:
    """The encoders, and the features of the table's rows, for a side of ``num_nodes``."""
    from graphgym_mdgram.io.features.choice import fit_encoder  # only graphs with features wait

    table = nodes.table
    max_components = min(MAX_COMPONENTS, limits.MAX_CELLS // (_TEXT_COLUMNS * num_nodes))
    encoders, blocks, terms, width = [], [np.zeros((len(table.frame), 0), np.float32)], [], 0
    centres, scales = [np.zeros(0)], [np.zeros(0)]
    for column in nodes.features:
        parsed = parsed_column(table, column)
        encoder = fit_encoder(parsed, column, max_components)
        if encoder is None:
            continue
        width += len(encoder.names)
        limits.check_count(table.origin, width * num_nodes, limits.MAX_CELLS, "feature cells")
        encoded = encoder.transform(parsed, column, notes)
        centre, scale = _moments(encoded.values, num_nodes, encoder.scaled_as_block)
        encoders.append(encoder)
        centres.append(centre)
        scales.append(scale)
        blocks.append(_scaled(encoded.values, centre, scale))
        terms.append(encoded.terms)
    used = {nodes.key, *(encoder.place for encoder in encoders)}
    fitted = NodeFeatures(
        table.key(nodes.key),
        tuple(encoders),
        tuple(table.key(column) for column in range(table.width) if column not in used),
        np.concatenate(centres),
        np.concatenate(scales),
        _side_by_side(terms, len(table.frame)),
    )
    return fitted, np.concatenate([block.T for block in blocks]).T


def spread_rows(
    rows: scipy.sparse.csr_array, numbers: np.ndarray, num_rows: int
) -> scipy.sparse.csr_array:
    """Row ``r`` becomes row ``numbers[r]`` of ``num_rows``."""
    entries = rows.tocoo()
    places = numbers[entries.row], entries.col
    return scipy.sparse.csr_array((entries.data, places), (num_rows, rows.shape[1]))


def _moments(values: np.ndarray, num_nodes: int, as_block: bool) -> tuple[np.ndarray, np.ndarray]:
    """The centre and scale that give variance 1 over all nodes, with unknown values at the mean.

    A block is not centred and has one scale, which keeps the cosines between its rows.
    """
    values = values.astype(np.float64)
    if as_block:
        spread = np.sqrt(np.square(values).sum() / (num_nodes * values.shape[1]))
        return np.zeros(values.shape[1]), np.full(values.shape[1], spread or 1)
    known = ~np.isnan(values)
    unit = np.abs(np.where(known, values, 0)).max(0)  # so that squares cannot overflow
    unit[unit == 0] = 1
    values = np.where(known, values / unit, 0)
    centre = values.sum(0) / np.maximum(known.sum(0), 1)
    spread = np.sqrt(np.square(np.where(known, values - centre, 0)).sum(0) / num_nodes)
    return centre * unit, np.where(spread > 0, spread, 1) * unit


def _scaled(values: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.nan_to_num(((values - centre) / scale).astype(np.float32), copy=False)


def _side_by_side(terms: list[scipy.sparse.csr_array | None], rows: int) -> scipy.sparse.csr_array:
    blocks = [block for block in terms if block is not None]
    if not blocks:
        return scipy.sparse.csr_array((rows, 0), dtype=np.float32)
    return scipy.sparse.csr_array(scipy.sparse.hstack(blocks))


def _column_of(table: Table, encoder: "Encoder") -> int:
    """By name where both tables have names, and else by place."""
    if table.names and isinstance(encoder.column, str):
        if table.names[encoder.place : encoder.place + 1] == [encoder.column]:
            return encoder.place
        if not table.matches(encoder.column):
            raise InputError(f"There is no column '{encoder.column}' in {table.origin}.")
        return table.find(encoder.column)
    if encoder.place >= table.width:
        raise InputError(f"There is no column {encoder.place + 1} in {table.origin}.")
    return encoder.place
