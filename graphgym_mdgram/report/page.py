"""Writing the report: one self-contained page, with its tables and figures beside it."""

import base64
import io
import re
from html import escape
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import matplotlib

from graphgym_mdgram.io.atomic import atomic, write_text
from graphgym_mdgram.report.figures import plots
from graphgym_mdgram.report.panels import STYLE, Plot
from graphgym_mdgram.report.run import Run
from graphgym_mdgram.report.runs import incompleteness
from graphgym_mdgram.report.sheet import Sheet
from graphgym_mdgram.report.tables import sheets
from graphgym_mdgram.results.archive import SUFFIX, write_archive

_PIXELS_AN_INCH = 135
_INDEX = "index.html"
_PART_FILES = "tables/{}.md", "tables/{}.tex", "tables/{}.csv", "figures/{}.pdf"


class _Section(NamedTuple):
    name: str
    title: str
    note: str
    body: str

    def link(self) -> str:
        return f"<a href=#{self.name}>{escape(self.title)}</a>"

    def html(self) -> str:
        heading = f"<h2 id={self.name}>{escape(self.title)}</h2>"
        return f"{heading}<p class=note>{escape(self.note)}</p>{self.body}"


def write_report(runs: list[Run], out: Path) -> Path:
    write_archive(runs, out / f"results{SUFFIX}")
    sections = [_write_table(sheet, out / "tables") for sheet in sheets(runs)]
    with matplotlib.rc_context(STYLE):
        sections += [_write_figure(plot, out / "figures") for plot in plots(runs)]
    _remove_outdated(out, {section.name for section in sections})
    style = resources.files(__package__).joinpath("style.css").read_text()
    seeds = sum(len(run.rows) for run in runs)
    lines = [
        "<!doctype html><html lang=en><meta charset=utf-8><title>Link prediction results</title>",
        f"<meta name=viewport content='width=device-width'><style>{style}</style>",
        "<h1>Link prediction results</h1>",
        f"<p class=note>{len(runs)} experiments, {seeds} runs.</p>",
        _banner(runs),
        f"<nav>{''.join(section.link() for section in sections)}</nav>",
        *(section.html() for section in sections),
        "</html>\n",
    ]
    write_text(out / _INDEX, "\n".join(lines))
    return out / _INDEX


def _remove_outdated(out: Path, current: set[str]) -> None:
    """Parts that only the earlier report had would go on showing its figures in a manuscript."""
    index = out / _INDEX
    earlier = re.findall(rb"<h2 id=([\w.]+)>", index.read_bytes()) if index.is_file() else []
    for name in set(map(bytes.decode, earlier)) - current:
        for pattern in _PART_FILES:
            (out / pattern.format(name)).unlink(missing_ok=True)


def _write_table(sheet: Sheet, folder: Path) -> _Section:
    for suffix, text in {"md": sheet.markdown(), "tex": sheet.latex(), "csv": sheet.csv()}.items():
        write_text(folder / f"{sheet.name}.{suffix}", text)
    return _Section(sheet.name, sheet.title, sheet.note, sheet.html())


def _write_figure(plot: Plot, folder: Path) -> _Section:
    with atomic(folder / f"{plot.name}.pdf") as draft:
        plot.figure.savefig(draft, format="pdf")
    svg = io.BytesIO()
    plot.figure.savefig(svg, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    width = _PIXELS_AN_INCH * plot.figure.get_figwidth()
    image = f'<img alt="{escape(plot.title)}" width={width:.0f} src="{source}">'
    return _Section(plot.name, plot.title, plot.note, image)


def _banner(runs: list[Run]) -> str:
    if not (warning := incompleteness(runs)):
        return ""
    items = "".join(
        f"<li>{escape(run.name)}: {len(run.rows)} of {run.planned}"
        for run in runs
        if not run.complete
    )
    return f"<details class=incomplete><summary>{warning}</summary><ul>{items}</ul></details>"
