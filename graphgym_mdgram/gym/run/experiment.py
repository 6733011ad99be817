"""An experiment's folder: resumed if it holds the same run, otherwise set aside, never deleted."""

import json
import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.config import stated
from graphgym_mdgram.gym.plugin.methods import effective_config
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.results.keys import nest
from graphgym_mdgram.results.manifest import FORMAT, MANIFEST, read_manifest

log = logging.getLogger(__name__)

_PREVIOUS, _LOCK = "previous", ".lock"


def write_manifest(folder: Path, seeds: list[int], data: str | None, finished: bool) -> None:
    manifest = FORMAT.stamp({"finished": finished, "seeds": seeds, "data": data})
    write_text(folder / MANIFEST, json.dumps(manifest | {"config": stated()}))


def write_config(folder: Path) -> None:
    write_text(folder / cfg.cfg_dest, yaml.safe_dump(nest(stated())))


def changed_keys(manifest: dict[str, Any]) -> list[str]:
    before, now = manifest["config"], json.loads(json.dumps(effective_config()))
    return [key for key in before.keys() & now.keys() if before[key] != now[key]]


@contextmanager
def open_experiment(folder: Path, seeds: list[int], data: str) -> Iterator[None]:
    """Hold the folder for this run. ``data`` is a digest of what the first seed loads."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Choose another out_dir.") from None
    with lock:
        if not _continues(folder, data):
            _set_aside(folder)
        write_manifest(folder, seeds, data, finished=False)
        write_config(folder)
        yield
        write_manifest(folder, seeds, data, finished=True)


def _continues(folder: Path, data: str) -> bool:
    manifest = read_manifest(folder)
    if manifest is None:
        return False
    changes = sorted(changed_keys(manifest)) or ["the data"] * (
        manifest["data"] not in (None, data)
    )
    if changes and cfg.train.auto_resume:
        raise InputError(
            f"Cannot resume {folder}, because this has changed: {', '.join(changes)}. "
            "Undo that, or set train.auto_resume False to start again and keep the old results."
        )
    return not changes and (cfg.train.auto_resume or not manifest["finished"])


def _set_aside(folder: Path) -> None:
    earlier = [path for path in folder.iterdir() if path.name not in (_PREVIOUS, _LOCK)]
    if not earlier:
        return
    (folder / _PREVIOUS).mkdir(exist_ok=True)
    stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S_")
    archive = Path(tempfile.mkdtemp(prefix=stamp, dir=folder / _PREVIOUS))
    archive.chmod(folder.stat().st_mode)
    # The manifest goes first, so that a half-moved folder is never taken for a run to resume.
    for path in sorted(earlier, key=lambda path: path.name != MANIFEST):
        path.rename(archive / path.name)
    log.info("Earlier results moved to %s", archive)
