"""What a user may say about their files. Whatever is ``None`` is worked out from the input."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.graph.spaces import Kind

Column = str | int
"""A column's name, or its number from 1."""

LAYOUTS = ("edges", "matrix", "lists", "rows")
NO_COLUMN = "none"
"""As a label, weight or time: use none, whatever the columns are called."""

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "whitespace": " "}


@dataclass(frozen=True)
class TableOptions:
    """The options of one table. ``prefix`` starts the names of its layout's options."""

    prefix: str = ""
    id_columns: Sequence[Column] = ()
    feature_columns: Sequence[Column] = ()
    header: bool | None = None
    delimiter: str | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The commands' reading options, with underscores for hyphens.

    Attributes:
        columns: The two columns that hold an edge's ends.
        kind: ``undirected``, ``directed`` or ``two-sided``.
        label: The column that says whether a row is a link or a known non-link.
        layout: Whether a table is a list of ``edges``, an adjacency ``matrix``, ``lists`` of
            each node's neighbours, or two ``rows`` of ends.
        sheet: The name of the edges' sheet in a workbook.
        encoding: Of every text file. The default is UTF-8.
        id_column: The node table's ids. Those that start with ``target_`` describe the node table
            of a two-sided graph's second side.
    """

    columns: Sequence[Column] | None = None
    kind: Kind | str | None = None
    label: Column | None = None
    weight: Column | None = None
    time: Column | None = None
    layout: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    id_column: Column | None = None
    feature_columns: Sequence[Column] | None = None
    features_header: bool | None = None
    features_delimiter: str | None = None
    features_sheet: str | None = None
    target_id_column: Column | None = None
    target_feature_columns: Sequence[Column] | None = None
    target_features_header: bool | None = None
    target_features_delimiter: str | None = None
    target_features_sheet: str | None = None

    def __new__(cls, **options: Any) -> Self:
        names = [field.name for field in fields(cls)]
        for name in options:
            if name not in names:
                raise unknown("option", name, names)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is not None:
                object.__setattr__(self, field.name, _checked(field.name, value))

    def edge_table(self, prefix: str = "") -> TableOptions:
        layout = self.header, self.delimiter, self.sheet
        return TableOptions(prefix, self.columns or (), (), *layout, self.encoding)

    def node_table(self, second_side: bool = False) -> TableOptions:
        side = "target_" if second_side else ""
        id_column = getattr(self, f"{side}id_column")
        return TableOptions(
            f"{side}features-".replace("_", "-"),
            () if id_column is None else (id_column,),
            getattr(self, f"{side}feature_columns") or (),
            getattr(self, f"{side}features_header"),
            getattr(self, f"{side}features_delimiter"),
            getattr(self, f"{side}features_sheet"),
            self.encoding,
        )


def _checked(name: str, value: Any) -> Any:
    """An option's value in its one form."""
    if name == "kind":
        if value not in list(Kind):
            raise unknown("kind", value, Kind)
        return Kind(value)
    if name == "layout" and value not in LAYOUTS:
        raise unknown("layout", value, LAYOUTS)
    if name.endswith("header") and not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    if name.endswith("delimiter"):
        return _delimiter(value)
    if name.endswith("columns"):
        return _columns(name, value)
    if name == "encoding":
        try:
            "".encode(value)
        except (LookupError, TypeError) as error:
            raise InputError(f"Unknown encoding '{value}'. Try utf-8, cp1252 or utf-16.") from error
    if name.endswith(("label", "weight", "time", "column")) and not isinstance(value, Column):
        raise InputError(f"{name} must be a column's name or number, not {value!r}.")
    return value


def _delimiter(value: Any) -> str:
    character = _DELIMITER_NAMES.get(str(value), str(value))
    if character != "::" and (
        len(character) != 1 or not character.isascii() or character in '"\n\r'
    ):
        raise InputError(f"The delimiter must be one character, ::, tab or space, not '{value}'.")
    return character


def _columns(name: str, value: Any) -> tuple[Column, ...]:
    if isinstance(value, str):
        value = [part.strip() for part in value.split(",")]
    try:
        columns = tuple(value)
    except TypeError as error:
        raise InputError(f"{name} must be a list of columns, not {value!r}.") from error
    if name == "columns" and (len(columns) != 2 or columns[0] == columns[1]):
        raise InputError("Name two different columns as an edge's ends, such as SOURCE,TARGET.")
    return columns


DEFAULTS = ReadOptions()
