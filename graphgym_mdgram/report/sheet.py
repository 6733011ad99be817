"""One table in four formats. Whatever users named stays text in each."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from graphgym_mdgram.io.write import escape

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"±": r"$\pm$", "†": r"$\dagger$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


class Cell(NamedTuple):
    text: str
    best: bool = False
    aside: str = ""


@dataclass
class Sheet:
    """``records`` are the same figures as numbers, one fact a row, for the CSV."""

    name: str
    title: str
    note: str
    header: list[str]
    rows: list[list[Cell]] = field(default_factory=list)
    records: list[dict[str, object]] = field(default_factory=list)

    def html(self) -> str:
        def show(cell: Cell) -> str:
            text, aside = html.escape(cell.text), html.escape(cell.aside)
            small = f"<small>{aside}</small>" if aside else ""
            return f"<td><b>{text}</b>{small}</td>" if cell.best else f"<td>{text}{small}</td>"

        head = "".join(f"<th>{html.escape(name)}</th>" for name in self.header)
        body = "".join(f"<tr>{''.join(map(show, row))}</tr>" for row in self.rows)
        return f"<div class=scroll><table><thead><tr>{head}</thead><tbody>{body}</table></div>"

    def caption(self) -> str:
        """In Markdown."""
        return f"**{_markdown(self.title)}.** {_markdown(self.note)}"

    def markdown(self) -> str:
        lines = [list(map(_markdown, self.header)), ["---"] + ["---:"] * (len(self.header) - 1)]
        lines += [[_styled(cell, _markdown, "**{}**") for cell in row] for row in self.rows]
        table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return f"{self.caption()}\n\n{table}\n"

    def latex(self) -> str:
        """Needs the ``booktabs`` and ``adjustbox`` packages."""

        def plain(text: str) -> str:
            return "".join(_LATEX.get(character, character) for character in text)

        def line(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        return "\n".join([
            r"\begin{table*}[t]\centering",
            rf"\caption{{{plain(self.title)}. {plain(self.note)}}}",
            r"\begin{adjustbox}{max width=\textwidth}",
            rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}\toprule",
            line(list(map(plain, self.header))) + r"\midrule",
            *(line([_styled(cell, plain, r"\textbf{{{}}}") for cell in row]) for row in self.rows),
            r"\bottomrule\end{tabular}\end{adjustbox}\end{table*}",
            "",
        ])  # fmt: skip

    def csv(self) -> str:
        frame = pd.DataFrame(self.records)
        text = frame.select_dtypes(exclude=["number", "bool"])
        safe = frame.assign(**{column: escape(text[column]) for column in text})
        return safe.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*|\[\]<>]", r"\\\g<0>", " ".join(text.split()))


def _styled(cell: Cell, plain: Callable[[str], str], bold: str) -> str:
    text = bold.format(plain(cell.text)) if cell.best else plain(cell.text)
    return f"{text} ({plain(cell.aside)})" if cell.aside else text
