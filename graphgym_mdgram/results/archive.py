"""What a report needs of each experiment: read from result folders, or from one small archive."""

import gzip
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import atomic
from graphgym_mdgram.io.versioned import Format
from graphgym_mdgram.protocol.training import Row
from graphgym_mdgram.results.keys import BOOKKEEPING, under
from graphgym_mdgram.results.manifest import MANIFEST, read_manifest
from graphgym_mdgram.results.rows import finished_seeds, read_rows

FORMAT = Format()
SUFFIX = ".json.gz"
MAX_BYTES = 2**28
"""The most that an archive may unpack to."""
_DAMAGE = OSError, EOFError, zlib.error, UnicodeError, json.JSONDecodeError, KeyError, TypeError

PAIRED_METRICS = (
    "auc",
    "auc_final",
    "ap_final",
    "hits_final",
    "mrr_final",
    "ndcg_final",
    "recall_final",
    "auc_degree_final",
    "mrr_hard_final",
)
"""Those that are kept for each graph."""


@dataclass
class Experiment:
    """``rows`` and ``details`` are by finished seed. ``config`` names no path or device."""

    name: str
    config: dict[str, Any]
    planned: int
    rows: dict[str, Row]
    details: dict[str, dict[str, Any]]


def read_experiments(sources: Sequence[Path]) -> list[Experiment]:
    found: dict[object, Experiment] = {}
    for source in map(Path.resolve, sources):
        if source.is_file():
            own = {(source, place): one for place, one in enumerate(_read_archive(source))}
            found |= own.items()
            continue
        paths = [p for p in source.glob(f"**/{MANIFEST}") if p.parents[1].name != "previous"]
        if not paths:
            raise InputError(f"There is no result of run/main.py or run/batch.py in {source}.")
        found |= ((path, _read_folder(path.parent)) for path in sorted(paths))
    return list(found.values())


def write_archive(experiments: Sequence[Experiment], path: Path) -> None:
    """Each config is stored as its departures from what all of them share."""
    shared = dict(experiments[0].config)
    for one in experiments:
        shared = {key: value for key, value in shared.items() if one.config.get(key, ()) == value}
    stored = [
        {field.name: getattr(one, field.name) for field in fields(Experiment)}
        | {"config": {key: value for key, value in one.config.items() if key not in shared}}
        for one in experiments
    ]
    text = json.dumps(FORMAT.stamp({"config": shared, "experiments": stored}))
    with atomic(path) as draft:
        draft.write_bytes(gzip.compress(text.encode(), mtime=0))


def _read_archive(path: Path) -> list[Experiment]:
    try:
        with gzip.open(path) as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES >> 20} MB.")
        archive = FORMAT.open(path, json.loads(text))
        shared, stored = archive["config"], archive["experiments"]
        return [Experiment(**one | {"config": _decisive(shared | one["config"])}) for one in stored]
    except _DAMAGE as error:
        raise InputError(f"{path} is not a whole archive of mdgram report: {error}") from error


def _read_folder(folder: Path) -> Experiment:
    manifest = read_manifest(folder) or {}
    offset = manifest["seed_offset"]
    tests = {str(int(seed.name) + offset): seed / "test" for seed in finished_seeds(folder)}
    tests = {seed: test for seed, test in tests.items() if (test / "stats.json").exists()}
    rows = {seed: read_rows(test / "stats.json")[-1] for seed, test in tests.items()}
    details = {s: _details(test / "graphs.json") for s, test in tests.items() if "auc_0" in rows[s]}
    config = _decisive(manifest["config"])
    return Experiment(folder.name, config, len(manifest["seeds"]), rows, details)


def _decisive(config: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that change no result, some of which older archives hold."""
    return {key: value for key, value in config.items() if not under(key, BOOKKEEPING)}


def _details(path: Path) -> dict[str, Any]:
    """Each graph's figures, the mean curve of test AUC, and any picture of the alignment."""
    try:
        whole = json.loads(path.read_text())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from error
    graphs = whole["graphs"]
    curve = np.mean([graph["test_curve"] for graph in graphs], axis=0).round(4).tolist()
    figures = {
        metric: [round(graph["figures"][metric], 5) for graph in graphs]
        for metric in PAIRED_METRICS
        if metric in graphs[0]["figures"]
    }
    kept = {key: whole[key] for key in ("features", "alignment") if key in whole}
    return kept | {"updates": whole["updates"][: len(curve)], "curve": curve, "graphs": figures}
