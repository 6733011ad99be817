"""Made-up experiments with chosen figures, so that a report's choices can be checked."""

import numpy as np

from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.report.tables import sheets
from graphgym_mdgram.results.archive import Experiment, read_experiments, write_archive
from tests.helpers import ROOT

STORED = read_experiments([ROOT / "tests/format1/mdgram"])[0].config
STAGES = ("_0", "", "_final")


def experiment(kind, test, val, keys=None, seeds="012", graphs=4, fields=None):
    """Its figures lie within 0.003 of ``test`` and ``val``. ``fields`` replace some."""
    rng = np.random.default_rng(round(1e4 * test))
    rows, details = {}, {}
    for seed in seeds:
        by_graph = (test + rng.uniform(-0.003, 0.003, graphs)).tolist()
        rows[seed] = (
            {f"auc{stage}": np.mean(by_graph) for stage in STAGES}
            | {f"val_auc{stage}": val for stage in STAGES}
            | {"time_train": 2.0, "time_adapt": 0.1, "time_adapt_final": 0.4, "updates_final": 10}
            | (fields or {})
        )
        details[seed] = {
            "features": True,
            "updates": [0, 5, 10],
            "curve": [test - 0.1, test - 0.002, test],
            "graphs": {"auc": by_graph, "auc_final": by_graph},
        }
    config = STORED | {"model.type": kind, "adapt.max_updates": 500} | (keys or {})
    return Experiment(f"{kind} {keys}", config, len(seeds), rows, details)


def archive_of(folder, *experiments):
    write_archive(experiments, path := folder / "made.json.gz")
    return path


def runs_of(folder, *experiments, **options):
    return load_runs([archive_of(folder, *experiments)], **options)


def tables_of(folder, *experiments, **options):
    return {sheet.name: sheet for sheet in sheets(runs_of(folder, *experiments, **options))}


def first_column(sheet):
    return {row[0].text: row[1] for row in sheet.rows}
