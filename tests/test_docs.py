"""The docs' examples run, and their links and the config reference are current."""

import re
import shlex

import pandas as pd
import pytest

from graphgym_mdgram.cli.main import main
from graphgym_mdgram.report.paper import PUBLISHED
from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.report.selection import best_on_validation, representatives
from tests.config_reference import reference
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
README = PAGES[0].read_text("utf-8")
FIGURE = re.compile(r"\d*\.?\d+")


def slug(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readme_takes_a_csv_to_predictions(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    exec(shlex.split(next(line for line in lines if line.startswith("python -c")))[2], {})
    for line in lines:
        if line.startswith("mdgram "):
            main(shlex.split(line, comments=True)[1:])
    printed = capsys.readouterr().out.splitlines()
    shown = re.search(r"```\n(source,target,score,reason\n.*?)```", README, re.DOTALL)[1]
    for line in shown.splitlines():
        pattern = ".*".join(map(re.escape, line.split("...")))
        assert any(re.fullmatch(pattern, own) for own in printed), line
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert list(pd.read_csv("links.csv").columns) == ["source", "target", "score"]
    assert len(names["links"]) == 34 * 3


def table_rows(text, first_cell):
    """The cells of each row below the header that starts so."""
    table = re.search(rf"^\| {re.escape(first_cell)}.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return [[cell.strip(" *") for cell in line.split("|")[1:-1]] for line in table[1].splitlines()]


def test_the_readmes_aucs_are_the_archives():
    runs = representatives(load_runs([ROOT / "docs/results/comparison.json.gz"]), "auc")
    targets = "academic", "facebook", "product", "twitch"
    baselines = {"vgae", "vgae_f", "maml", "meta_graph", "mvg_meta", "g_meta", "mi_gnn"}

    def best(kinds, target):
        own = [run for run in runs if run.kind in kinds and run.setting[:2] == (target, 0.2)]
        return f"{100 * best_on_validation(own, 'auc').values('auc').mean():.1f}"

    *ours, published = table_rows(README, f"| {' | '.join(targets)}")
    methods = {"mdgram_plus"}, {"heuristic"}, baselines, {"mdgram"}
    assert [row[1:] for row in ours] == [[best(own, name) for name in targets] for own in methods]
    paper = [PUBLISHED["auc", "mdgram", name, 0.2] for name in ("academic", "product")]
    assert published[1::2] == [f"{value:.2f}" for value in paper]


def test_the_readmes_other_figures_stand_in_the_rows_that_they_cite():
    for measure, *cells in table_rows(README, "measure"):
        page, anchor = re.search(r"\]\((.*)#(.*)\)", measure).groups()
        sections = re.split(r"^#+ ", (ROOT / page).read_text("utf-8"), flags=re.MULTILINE)
        (section,) = (own for own in sections if slug(own.partition("\n")[0]) == anchor)
        figures = set(FIGURE.findall(" ".join(cells)))
        assert figures and any(figures <= set(FIGURE.findall(row)) for row in section.splitlines())


def test_ci_runs_the_readmes_test_command():
    command = next(block for block in blocks("README.md", "sh") if "pytest" in block)
    assert command.strip() in (ROOT / ".ci/run").read_text()


def test_the_config_reference_is_current():
    assert (ROOT / "docs/config.md").read_text("utf-8") == reference()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_named_files_exist(page):
    text = page.read_text("utf-8")
    links = [page.parent / link for link in re.findall(r"\]\((?!http)([^)# ]+)[)#]", text)]
    named = re.findall(r"\b(?:configs|run|tests|graphgym_mdgram)/[\w/]+\.(?:yaml|txt|py)", text)
    assert [path for path in [*links, *(ROOT / name for name in named)] if not path.exists()] == []
    for target, anchor in re.findall(r"\]\((?!http)([^)# ]*)#([^)]+)\)", text):
        linked = (page.parent / (target or page.name)).read_text("utf-8")
        assert anchor in map(slug, re.findall(r"^#+ (.*)", linked, re.MULTILINE)), target
