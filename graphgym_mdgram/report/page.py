"""Writing the report: one self-contained page, with its tables and figures beside it."""

import base64
import io
from html import escape
from importlib import resources
from pathlib import Path

import matplotlib

from graphgym_mdgram.io.atomic import atomic, write_text
from graphgym_mdgram.report.figures import STYLE, Plot, plots
from graphgym_mdgram.report.runs import Run
from graphgym_mdgram.report.tables import sheets
from graphgym_mdgram.results.archive import SUFFIX, write_archive


def write_report(runs: list[Run], out: Path) -> Path:
    missing = [run for run in runs if not run.complete]
    warning = f"Incomplete: {len(missing)} of {len(runs)} experiments lack seeds."
    write_archive(runs, out / f"results{SUFFIX}")
    sections: list[tuple[str, str, str, str]] = []
    for sheet in sheets(runs):
        sections.append((sheet.name, sheet.title, sheet.note, sheet.html()))
        for suffix, text in (
            ("md", sheet.markdown()),
            ("tex", sheet.latex()),
            ("csv", sheet.csv()),
        ):
            write_text(out / "tables" / f"{sheet.name}.{suffix}", text)
    with matplotlib.rc_context(STYLE):
        for plot in plots(runs):
            with atomic(out / "figures" / f"{plot.name}.pdf") as draft:
                plot.figure.savefig(draft)
            sections.append((plot.name, plot.title, plot.note, _image(plot)))
    style = resources.files(__package__).joinpath("style.css").read_text()
    parts = [
        "<!doctype html><html lang=en><meta charset=utf-8><title>Link prediction results</title>",
        f"<meta name=viewport content='width=device-width'><style>{style}</style>",
        "<h1>Link prediction results</h1>",
        f"<p class=note>{len(runs)} experiments, {sum(len(r.rows) for r in runs)} runs.</p>",
        _banner(warning, missing),
        "<nav>" + "".join(f"<a href=#{s[0]}>{escape(s[1])}</a>" for s in sections) + "</nav>",
        *(
            f"<h2 id={name}>{escape(title)}</h2><p class=note>{escape(note)}</p>{body}"
            for name, title, note, body in sections
        ),
        "</html>\n",
    ]
    write_text(out / "index.html", "\n".join(parts))
    return out / "index.html"


def _image(plot: Plot) -> str:
    svg = io.BytesIO()
    plot.figure.savefig(svg, format="svg")
    source = f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"
    return f'<img alt="{plot.title}" width={135 * plot.figure.get_figwidth():.0f} src="{source}">'


def _banner(warning: str, missing: list[Run]) -> str:
    items = "".join(f"<li>{escape(r.name)}: {len(r.rows)} of {r.planned}" for r in missing)
    banner = f"<details class=incomplete><summary>{warning}</summary><ul>{items}</ul></details>"
    return banner if missing else ""
