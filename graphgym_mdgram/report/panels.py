"""The look of the figures, which are sized for the width of a two-column page."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "",  # the same figure gives the same file
    "text.parse_math": False,
}
COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
"""Okabe and Ito's, which colour-blind readers can tell apart."""

_SUBJECT_COLOURS = 2
_BROKEN_LINES = ("--", ":", "-.", (0, (8, 2)), (0, (4, 1, 1, 1, 1, 1)))
_MARKERS = "os^Dv<>PXph*"
_PAGE_INCHES = 7.0
_SINGLE_PANEL_INCHES = 4.5
_LEGEND_ROW_INCHES = 0.2
_LEGEND_CHARACTERS_AN_INCH = 14
_LEGEND_HANDLE_CHARACTERS = 6


class Plot(NamedTuple):
    name: str
    title: str
    note: str
    figure: Figure


class Look(NamedTuple):
    colour: str
    line: Any
    marker: str


def looks(subjects: Sequence[str], others: Sequence[str]) -> dict[str, Look]:
    """Subjects get solid lines, and the first colours to themselves."""
    solid = (("-", colour) for colour in itertools.cycle(COLOURS))
    broken = itertools.cycle(itertools.product(_BROKEN_LINES, COLOURS[_SUBJECT_COLOURS:]))
    strokes = [*zip(subjects, solid, strict=False), *zip(others, broken, strict=False)]
    return {
        name: Look(colour, line, marker)
        for (name, (line, colour)), marker in zip(strokes, itertools.cycle(_MARKERS))
    }


def panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = 3 if count in (5, 6, 9) else min(count, 4)  # so that the last row is not nearly empty
    rows = math.ceil(count / columns)
    width = _PAGE_INCHES if columns > 1 else _SINGLE_PANEL_INCHES
    row_height = 2.5 if columns < 3 or rows == 1 else 1.9
    figure = Figure((width, row_height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def whole_ticks(axis: Axis) -> None:
    """Round numbers, with the range widened to whole numbers if it would hold fewer than two."""
    low, high = axis.get_view_interval()
    if math.floor(high) - math.ceil(low) < 1:
        axis.set_view_interval(math.floor(low), math.ceil(high))
    axis.set_major_locator(MaxNLocator(nbins=7, steps=[1, 2, 5, 10], integer=True))
    axis.set_major_formatter(StrMethodFormatter("{x:.0f}"))


def finish(figure: Figure, x_label: str, y_label: str, first: Sequence[str] = ()) -> Figure:
    """Label the axes, and put one legend below them that starts with ``first``."""
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        place = axes.get_subplotspec()
        axes.set_xlabel(axes.get_xlabel() or x_label)
        axes.set_ylabel(y_label if place and place.is_first_col() else "")
        whole_ticks(axes.yaxis)
        artists, names = axes.get_legend_handles_labels()
        handles |= zip(names, artists, strict=True)
    labels = sorted(handles, key=lambda label: label not in first)
    entry = max(map(len, labels), default=0) + _LEGEND_HANDLE_CHARACTERS
    columns = max(1, int(figure.get_figwidth() * _LEGEND_CHARACTERS_AN_INCH / entry))
    entries = [handles[label] for label in labels]
    figure.legend(entries, labels, loc="outside lower center", ncols=columns)
    legend_height = _LEGEND_ROW_INCHES * math.ceil(len(labels) / columns)
    figure.set_figheight(figure.get_figheight() + legend_height)
    return figure
