"""Keeping the tables and figures of a Markdown page current."""

import re
from pathlib import Path
from urllib.parse import quote

import matplotlib

from graphgym_mdgram.errors import InputError, unknown
from graphgym_mdgram.io.atomic import atomic
from graphgym_mdgram.report.figures import plots
from graphgym_mdgram.report.panels import STYLE, Plot
from graphgym_mdgram.report.run import Run
from graphgym_mdgram.report.sheet import Sheet
from graphgym_mdgram.report.tables import sheets

_END = "<!-- end -->"


def fill_page(runs: list[Run], name: str, page: Path) -> None:
    """Replace what lies between each ``<!-- NAME PART -->`` and the next ``<!-- end -->``."""
    try:
        text = page.read_bytes().decode()
    except UnicodeDecodeError as error:
        raise InputError(f"{page} is not UTF-8 text: {error}") from error
    # A place holds no other comment, so one that lacks its end cannot swallow the text after it.
    mark = rf"<!-- {re.escape(name)} (\S+) -->"
    places = list(re.finditer(rf"{mark}((?:(?!<!--).)*){_END}", text, re.DOTALL))
    if not places or len(places) != len(re.findall(mark, text)):
        raise InputError(f"Each place to fill in {page} must read <!-- {name} PART -->{_END}.")
    with matplotlib.rc_context(STYLE):
        parts: dict[str, Sheet | Plot] = {sheet.name: sheet for sheet in sheets(runs)}
        if any(place[1] not in parts for place in places):  # figures are slow to draw
            parts |= {plot.name: plot for plot in plots(runs)}
        for place in places:
            if place[1] not in parts:
                raise unknown(f"part of {name}:", place[1], parts)
        for place in reversed(places):
            part = parts[place[1]]
            body = part.markdown() if isinstance(part, Sheet) else _figure(part, name, page)
            body = f"\n{body}".replace("\n", "\r\n" if "\r\n" in text else "\n")
            text = text[: place.start(2)] + body + text[place.end(2) :]
    with atomic(page) as draft:
        draft.write_bytes(text.encode())


def _figure(plot: Plot, name: str, page: Path) -> str:
    link = Path(page.stem, f"{name}_{plot.name}.svg")
    with atomic(page.parent / link) as draft:
        plot.figure.savefig(draft, format="svg", metadata={"Date": None, "Creator": None})
    caption = Sheet(plot.name, plot.title, plot.note, []).caption()
    return f"![{plot.title}]({quote(link.as_posix())})\n\n{caption}\n"
