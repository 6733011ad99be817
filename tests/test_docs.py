"""The docs' examples run, and their links and the config reference are current."""

import re
import shlex

import pandas as pd
import pytest

from graphgym_mdgram.cli.main import main
from tests.config_reference import reference
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


def test_the_readme_takes_a_csv_to_predictions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [line for block in blocks("README.md", "sh") for line in block.splitlines()]
    exec(shlex.split(next(line for line in lines if line.startswith("python -c")))[2], {})
    for line in lines:
        if line.startswith("mdgram "):
            main(shlex.split(line, comments=True)[1:])
    names = {}
    exec(blocks("README.md", "python")[0], names)
    assert list(pd.read_csv("links.csv").columns) == ["source", "target", "score"]
    assert len(names["links"]) == 34 * 3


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
