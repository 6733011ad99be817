"""Archives of results, and the Markdown pages that are filled from them."""

import gzip
import re
import shutil

import pandas as pd
import pytest
import scipy.stats

from graphgym_mdgram.cli import main as cli
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.report.page import write_report
from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.report.tables import sheets
from graphgym_mdgram.results import archive as stored
from tests.helpers import ROOT, rows
from tests.report.experiments import experiment, runs_of

FOLDER = ROOT / "tests/format1/mdgram"
ARCHIVES = ROOT / "docs/results"


@pytest.fixture
def archive(tmp_path):
    stored.write_archive(load_runs([FOLDER]), tmp_path / "mine.json.gz")
    return tmp_path / "mine.json.gz"


def fill(archive, page):
    cli.main(["report", str(archive), "--into", str(page)])


def test_an_archive_holds_what_the_folders_do_and_no_path(launch, tmp_path):
    folders = [launch({"model.type": "heuristic"}), FOLDER]
    stored.write_archive(load_runs(folders), path := tmp_path / "all.json.gz")
    assert load_runs([path]) == load_runs(folders)
    assert tmp_path.parent.name not in gzip.decompress(path.read_bytes()).decode()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-20], "not a whole"),
        (lambda data: b"method,auc\n", "not a whole"),
        (lambda data: gzip.compress(b"[1]"), "no format version"),
        (lambda data: gzip.compress(b'{"format": 2}'), "format 2"),
        (lambda data: gzip.compress(b" " * (2**20 + 1)), "more than 1 MB"),
    ],
)
def test_a_bad_archive_is_refused(archive, monkeypatch, damage, message):
    monkeypatch.setattr(stored, "MAX_BYTES", 2**20)
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_runs([archive])


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_only_the_marked_places_change(archive, tmp_path, newline):
    text = "é\n<!-- mine auc -->old<!-- end -->\n<!-- other auc -->theirs<!-- end -->\n"
    text += "<!-- mine adaptation --><!-- end -->\n"
    (page := tmp_path / "my page.md").write_bytes(text.replace("\n", newline).encode())
    fill(archive, page)
    once, picture = page.read_bytes(), (tmp_path / "my page/mine_adaptation.svg").read_bytes()
    filled = once.decode().replace(newline, "\0")
    assert f"{100 * rows(FOLDER)[0]['auc']:.2f}" in filled and "(my%20page/mine_" in filled
    assert filled.startswith("é\0") and "theirs" in filled
    assert not re.search(r"old|\n|\r", filled)
    fill(archive, page)
    assert (once, picture) == (page.read_bytes(), next(tmp_path.glob("*/*.svg")).read_bytes())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("no places", "must read <!-- mine PART -->"),
        ("<!-- mine auc --> prose <!-- mine auc_0 --><!-- end -->", "must read"),
        ("<!-- mine auc_finall -->old<!-- end -->", "Did you mean 'auc_final'"),
    ],
)
def test_a_bad_page_is_left_alone(archive, tmp_path, text, message):
    (page := tmp_path / "page.md").write_text(text)
    with pytest.raises(SystemExit, match=message):
        fill(archive, page)
    assert page.read_text() == text


def test_a_new_report_leaves_no_table_of_the_old_one(tmp_path, monkeypatch):
    monkeypatch.setattr("graphgym_mdgram.report.page.plots", lambda runs: [])
    out, both = tmp_path / "report", [experiment("vgae", 0.7, 0.7), experiment("ncn", 0.8, 0.8)]
    write_report(runs_of(tmp_path, *both), out)
    assert (out / "tables/paired_auc.tex").exists()
    (out / "tables/mine.tex").touch()
    write_report(runs_of(tmp_path, both[0]), out)
    names = {path.stem for path in out.glob("tables/*")}
    assert "paired_auc" not in names and {"auc", "mine"} <= names


def test_ablations_are_paired_by_seed():
    runs = load_runs([ARCHIVES / "ablations.json.gz"])
    test = next(s for s in sheets(runs) if s.name == "paired_ablations_auc").records[0]
    here = {run.label: run for run in runs if str(run.setting) == test["setting"]}
    expected = scipy.stats.ttest_rel(*(here[test[k]].values("auc") for k in ("method", "rival")))
    assert test["p"] == pytest.approx(expected.pvalue, rel=0.05)


def test_variants_are_listed_by_value():
    runs = load_runs([ARCHIVES / "sweeps.json.gz"])
    widths = [run.variant["mdgram.dim"] for run in runs if "mdgram.dim" in run.variant]
    assert not runs[0].variant and widths == [16, 32, 128, 256, 512]


def test_a_paired_table_ends_with_its_means():
    runs = load_runs([ARCHIVES / "domains.json.gz"])
    *settings, last = next(s for s in sheets(runs) if s.name == "paired_mrr_final").rows
    gaps = [float(row[5].text.split()[0]) for row in settings]
    assert float(last[5].text) == pytest.approx(sum(gaps) / 26, abs=0.01)
    assert last[7].text == f"{sum(int(row[7].text.split()[0]) for row in settings)} of 130"


@pytest.mark.parametrize("path", sorted(ARCHIVES.glob("*.json.gz")), ids=lambda path: path.name)
def test_the_published_tables_are_those_of_the_stored_results(path, tmp_path):
    mark = f"<!-- {path.name.removesuffix(stored.SUFFIX)} "
    pages = [page for page in ROOT.glob("docs/*.md") if mark in page.read_text("utf-8")]
    assert pages
    for page in pages:
        fill(path, shutil.copy(page, tmp_path))
        assert (tmp_path / page.name).read_bytes() == page.read_bytes()


def test_the_verdicts_mean_leads_are_those_of_the_stored_results():
    runs = load_runs([ARCHIVES / "autoencoders.json.gz"])
    tests = pd.DataFrame(next(s for s in sheets(runs) if s.name == "each_auc").records)
    inputs = tests["rival"].str.extract(r"\((.+)\)")[0].fillna("linear_scaled")
    leads = tests.groupby([inputs, "setting"])["difference"].mean().unstack()
    page = (ROOT / "docs/results.md").read_text("utf-8")
    for name, (academic, product) in leads.iterrows():
        assert re.search(rf"\| `{name}`[^|]*\| {academic:.1f} \| {product:.1f} \|", page)
    academic, product = 1 - leads.loc["relu_scaled"] / leads.loc["relu"]
    assert f"{product:.0%} of the mean lead on product and {academic:.0%} on academic" in page


def test_a_run_from_before_a_switch_existed_is_no_ablation(tmp_path):
    stored.write_archive(
        load_runs([ROOT / "tests/format1/mdgram_plus"]), tmp_path / "again.json.gz"
    )
    for source in (ROOT / "tests/format1/mdgram_plus", tmp_path / "again.json.gz"):
        assert [row[0].text for row in next(sheets(load_runs([source]))).rows] == ["MD-Gram+"]
