"""A results folder in format 1, which every later release must open. Never regenerate it."""

import shutil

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

STORED = ROOT / "tests" / "format1" / "mdgram"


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
