"""Validation figures choose each method's variant and the best rival. Test figures never do."""

import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.report.experiments import experiment, first_column, tables_of


def mean(cell):
    return float(cell.text.split()[0])


@pytest.mark.parametrize("kind", ["vgae", "ours"])
@pytest.mark.parametrize("other_rate", [0.003, 0.01])
@pytest.mark.parametrize("order", [1, -1])
def test_the_headline_is_the_variant_that_validates_best(tmp_path, kind, other_rate, order):
    variants = [
        experiment(kind, test=0.9, val=0.6, keys={f"{kind}.finetune_lr": other_rate}),
        experiment(kind, test=0.7, val=0.8, keys={f"{kind}.finetune_lr": 0.03}),
    ]
    tables = tables_of(tmp_path, *variants[::order], experiment("ncn", 0.5, 0.5))
    (cell,) = (cell for name, cell in first_column(tables["auc"]).items() if name != "NCN")
    assert (mean(cell), cell.aside) == (pytest.approx(70, abs=0.3), "finetune_lr 0.03")
    assert mean(tables["val_auc"].rows[0][1]) == 80
    assert tables["paired_auc"].records[0]["chosen"] == f"{kind}.finetune_lr 0.03"
    shown = tables["variants"].markdown()
    assert f"finetune_lr {other_rate}" in shown and "**80.00" in shown and "60.00" in shown


@given(st.lists(st.tuples(st.floats(0.5, 0.9), st.floats(0.5, 0.9)), min_size=2, max_size=4))
def test_no_test_figure_changes_the_choice(tmp_path_factory, figures):
    variants = [
        experiment("vgae", test, val, {"vgae.latent": latent}, seeds="0")
        for latent, (test, val) in enumerate(figures, 1)
    ]
    (record,) = tables_of(tmp_path_factory.mktemp("runs"), *variants)["auc"].records
    validation = [val for _, val in figures]
    assert record["chosen"] == f"vgae.latent {validation.index(max(validation)) + 1}"


def test_the_default_is_named_when_it_wins_and_each_stage_has_its_own_choice(tmp_path):
    fast = experiment("vgae", 0.8, 0.8, {"vgae.finetune_lr": 0.01})
    slow = experiment("vgae", 0.7, 0.7, {"vgae.finetune_lr": 0.001}, fields={"val_auc_final": 0.9})
    tables = tables_of(tmp_path, fast, slow)
    assert tables["auc"].rows[0][1].aside == "finetune_lr 0.01"
    assert tables["auc_final"].rows[0][1].aside == "finetune_lr 0.001"


def test_a_variant_does_not_gain_from_lacking_a_hard_seed(tmp_path):
    whole = experiment("vgae", 0.8, 0.8, {"vgae.latent": 8})
    whole.rows["2"]["val_auc"] = 0.5
    unfinished = experiment("vgae", 0.7, 0.75, {"vgae.latent": 4}, seeds="0")
    assert tables_of(tmp_path, whole, unfinished)["auc"].rows[0][1].aside == "latent 8"


@pytest.mark.parametrize(
    "keys",
    [
        {"mdgram.preprocess": False},
        {"optim.max_epoch": 0},
        {"mdgram.preprocess": False, "mdgram.finetune_lr": 0.03},
    ],
)
def test_a_run_that_lacks_a_part_never_stands_for_its_method(tmp_path, keys):
    usual = {"mdgram.finetune_lr": 0.01}
    whole = experiment("mdgram", 0.7, 0.7, usual)
    ablated = experiment("mdgram", 0.9, 0.9, usual | keys)
    tables = tables_of(tmp_path, ablated, whole)
    cell = first_column(tables["auc"])["MD-Gram"]
    assert (mean(cell), cell.aside) == (pytest.approx(70, abs=0.3), "")
    assert ("ablations" in tables) == (len(keys) == 1)


def test_another_methods_keys_make_no_variant(tmp_path):
    twins = [experiment("ncn", 0.7, 0.7, {"vgae.latent": latent}) for latent in (4, 8)]
    assert "variants" not in tables_of(tmp_path, *twins)


def test_each_autoencoder_is_a_row_and_a_stored_run_without_the_key_is_the_default(tmp_path):
    old = experiment("vgae_f", 0.8, 0.8)
    assert "vgae_f.autoencoder" not in old.config
    papers = experiment("vgae_f", 0.6, 0.6, {"vgae_f.autoencoder": "relu"})
    assert list(first_column(tables_of(tmp_path, old, papers)["auc"])) == [
        "VGAE-F",
        "VGAE-F (relu)",
    ]


def test_the_best_rival_is_picked_on_validation_where_the_metric_has_it(tmp_path):
    tables = tables_of(
        tmp_path,
        experiment("mdgram", 0.7, 0.7, fields={"mrr_final": 0.2}),
        experiment("vgae", test=0.9, val=0.6, fields={"mrr_final": 0.3}),
        experiment("maml", test=0.8, val=0.8, fields={"mrr_final": 0.1}),
    )
    for name in ("paired_auc", "paper_auc"):
        assert tables[name].records[0]["rival"] == "MAML"
        assert "best on validation" in tables[name].note
    assert tables["paired_mrr_final"].records[0]["rival"] == "VGAE"
    assert "best on test" in tables["paired_mrr_final"].note


def test_the_spread_is_the_samples_and_says_so(tmp_path):
    run = experiment("vgae", 0.7, 0.7)
    sheet = tables_of(tmp_path, run)["auc"]
    expected = statistics.stdev(100 * row["auc"] for row in run.rows.values())
    assert sheet.rows[0][1].text.endswith(f"± {expected:.2f}")
    assert "sample standard deviation" in sheet.note


def test_a_run_that_stops_after_its_first_updates_is_not_passed_off_as_converged(tmp_path):
    tables = tables_of(tmp_path, experiment("vgae", 0.7, 0.7, {"adapt.max_updates": 10}))
    assert tables["auc_final"].rows[0][1].aside == "not run to convergence"
    assert tables["auc"].rows[0][1].aside == ""
