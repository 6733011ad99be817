"""Models, runs and reports in format 1, which every release must open. Never regenerate them."""

import json
import shutil

import pandas as pd
import pytest

from graphgym_mdgram import LinkPredictor
from graphgym_mdgram.gym.plugin.experiment import changed_keys
from graphgym_mdgram.gym.plugin.loader import load_domains
from graphgym_mdgram.gym.plugin.methods import build_method
from graphgym_mdgram.gym.plugin.session import Session
from graphgym_mdgram.gym.run.options import configure, read_yaml
from graphgym_mdgram.io.checkpoint import load_checkpoint
from graphgym_mdgram.report.page import write_report
from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.results.manifest import read_manifest
from tests.helpers import ROOT, rows

FORMAT1 = ROOT / "tests" / "format1"
STORED = FORMAT1 / "mdgram"
EXPECTED = json.loads((FORMAT1 / "expected.json").read_text())


def test_the_checkpoint_gives_the_stored_result(tmp_path):
    configure(read_yaml(STORED / "config.yaml") | {"out_dir": tmp_path, "accelerator": "cpu"})
    assert not changed_keys(read_manifest(STORED))
    session = Session(build_method(), load_domains("domains", "", str(tmp_path)).tasks)
    session.training.load_state_dict(load_checkpoint(next(STORED.glob("0/ckpt/*"))))
    assert session.test_row["auc_0"] == pytest.approx(rows(STORED)[0]["auc_0"], abs=0.002)


def test_the_model_predicts_and_the_results_are_reported(tmp_path):
    assert len(LinkPredictor(STORED / "0").fit([(0, 1), (1, 2), (2, 3)]).top_k()) == 6
    shutil.copytree(STORED, tmp_path / "run")
    page = write_report(load_runs([tmp_path]), tmp_path / "report")
    assert f"{100 * rows(STORED)[0]['auc']:.2f}" in page.read_text("utf-8")


def stored_predictor(name):
    if name == "predictor":
        return LinkPredictor.load(FORMAT1 / "predictor.safetensors", "cpu")
    predictor = LinkPredictor(FORMAT1 / name / "0", 5 if name == "mdgram" else None, device="cpu")
    return predictor.fit(*(pd.read_csv(FORMAT1 / f"{table}.csv") for table in ("edges", "nodes")))


@pytest.mark.parametrize("name", ["predictor", "mdgram_plus", "mdgram"])
def test_a_model_scores_and_ranks_as_it_did(name):
    predictor, expected = stored_predictor(name), EXPECTED[name]
    pairs, top = ([tuple(pair) for pair in own] for own in (EXPECTED["pairs"], expected["top"]))
    assert predictor.score(pairs) == pytest.approx(expected["scores"], abs=1e-3)
    found = predictor.top_k(5, nodes=[source for source, _ in top[::5]])
    assert list(found["source"]) == [source for source, _ in top]
    # Targets that tie may change places.
    assert found["score"].to_numpy() == pytest.approx(predictor.score(top), abs=1e-5)


def test_a_saved_predictor_can_be_saved_anew_and_grow(tmp_path):
    predictor = stored_predictor("predictor")
    predictor.save(tmp_path / "fit")
    loaded = LinkPredictor.load(tmp_path / "fit", "cpu")
    pd.testing.assert_frame_equal(loaded.top_k(3), predictor.top_k(3), rtol=1e-3)
    assert len(loaded.add([("n0", "new")]).top_k(3, ["new"])) == 3


def test_the_archive_holds_its_figures_and_is_reported(tmp_path):
    runs = load_runs([FORMAT1 / "report.json.gz"])
    assert {run.kind: run.values("auc").tolist() for run in runs} == EXPECTED["report"]
    mean = sum(EXPECTED["report"]["mdgram_plus"]) / 2
    assert f"{100 * mean:.2f}" in write_report(runs, tmp_path).read_text("utf-8")
