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

from graphgym_mdgram.datasets.domains import DomainSettings, file_digests
from graphgym_mdgram.datasets.generated import GENERATED
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.code import (
    current_code,
    current_release,
    is_other_release,
    is_plugin,
)
from graphgym_mdgram.gym.plugin.config import overridden, read, stated
from graphgym_mdgram.gym.plugin.methods import effective_config
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.methods.stored_parts import as_trained
from graphgym_mdgram.results.keys import DOMAINS_FORMAT, nest
from graphgym_mdgram.results.manifest import FORMAT, MANIFEST, read_manifest
from graphgym_mdgram.results.rows import DONE
from graphgym_mdgram.settings import with_former_values

log = logging.getLogger(__name__)

Manifest = dict[str, Any]

_PREVIOUS = "previous"
_LOCK = ".lock"
_MOST_NAMED = 5

_held: set[Path] = set()
"""The folders that :func:`open_experiment` has open in this process."""


def write_manifest(
    folder: Path,
    seeds: list[int],
    data: str | None,
    finished: bool,
    seed_offset: int = 0,
    files: dict[str, str] | None = None,
) -> None:
    manifest = {
        "finished": finished,
        "seeds": seeds,
        "seed_offset": seed_offset,
        "data": data,
        "files": files,
        "release": current_release(),
        "code": None if data is None else current_code(),
        "config": stated(),
    }
    write_text(folder / MANIFEST, json.dumps(FORMAT.stamp(manifest)))


def write_config(folder: Path) -> None:
    write_text(folder / cfg.cfg_dest, yaml.safe_dump(nest(stated())))


def changed_keys(manifest: Manifest) -> list[str]:
    """Those in which the current config departs from the stored run's."""
    before = with_former_values(as_trained(manifest["config"]))
    now = json.loads(json.dumps(effective_config()))
    return sorted(key for key in before.keys() & now.keys() if before[key] != now[key])


def changed_code(manifest: Manifest) -> list[str]:
    """The modules and parts that differ from those which made the stored run, for this config.

    If it is empty, the run may be kept as finished, or continued. Against another release only the
    plugins count, and format 1 recorded no code, so upgrading alone discards nothing.
    """
    before = manifest["code"]
    if before is None:
        return []
    now = current_code()
    # By digest, because a script has another module name in a worker.
    changed = {name for name, digest in now.items() if digest not in before.values()}
    changed |= {name for name, digest in before.items() if digest not in now.values()}
    if is_other_release(manifest["release"]):
        changed = set(filter(is_plugin, changed))
    return sorted(changed)


def has_other_files(manifest: Manifest) -> bool:
    """Whether the config now reads other domain files than the stored run did.

    It loads none of them. Files that are gone do not count, so results outlive their data.
    """
    before = manifest.get("files")
    if before is None:
        return False
    try:
        now = _current_files()
    except InputError:
        return False
    return now.keys() != before.keys() or any(now[name] not in ("", before[name]) for name in now)


def _current_files() -> dict[str, str]:
    if cfg.dataset.format != DOMAINS_FORMAT:
        return {}
    return file_digests(Path(cfg.dataset.dir), read(DomainSettings))


def is_earlier_release(manifest: Manifest) -> bool:
    """Whether another release of this package began the run."""
    return manifest["data"] is not None and is_other_release(manifest["release"])


def is_checked(folder: Path) -> bool:
    """Whether this process has found that all in the folder belongs to the current run."""
    return folder.resolve() in _held


@contextmanager
def open_experiment(folder: Path, seeds: list[int], data: str) -> Iterator[None]:
    """Hold the folder for this run. ``data`` is a digest of what the first seed loads."""
    with _holding(folder):
        if not _continues(folder, data):
            _set_aside(folder)
        files = _current_files()
        write_manifest(folder, seeds, data, finished=False, files=files)
        write_config(folder)
        yield
        write_manifest(folder, seeds, data, finished=True, files=files)


@contextmanager
def join_experiment(seed_folder: Path, data: str) -> Iterator[None]:
    """Record one seed in a folder that another script has made, such as PyG's ``main.py``.

    That script numbers the folders in its own way, and does not tell how many seeds will follow.
    """
    folder = seed_folder.parent
    offset = cfg.seed - int(seed_folder.name)
    with _holding(folder):
        manifest = read_manifest(folder)
        seeds = [cfg.seed]
        if manifest is not None:
            seeds = sorted({*manifest["seeds"], cfg.seed})
            if cfg.seed != manifest["seeds"][0]:
                data = manifest["data"]
            with overridden({"seed": manifest["config"]["seed"]}):
                changes = _changes(manifest, data, offset)
            if changes:
                raise _cannot_resume(folder, changes)
            if is_earlier_release(manifest):
                _warn_of_release(folder)
        elif any(seed_folder.glob("ckpt/*")):  # format 1 wrote no manifest under other scripts
            _warn_of_release(folder)
        (seed_folder / DONE).unlink(missing_ok=True)
        write_config(seed_folder)
        with overridden({"seed": seeds[0]}):
            write_manifest(folder, seeds, data, finished=False, seed_offset=offset)
        yield
        (seed_folder / DONE).touch()
        with overridden({"seed": seeds[0]}):
            write_manifest(folder, seeds, data, finished=True, seed_offset=offset)


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout:
        raise InputError(f"Another run is writing to {folder}. Choose another out_dir.") from None
    place = folder.resolve()
    with lock:
        _held.add(place)
        try:
            yield
        finally:
            _held.discard(place)


def _continues(folder: Path, data: str) -> bool:
    manifest = read_manifest(folder)
    if manifest is None:
        return False
    changes = _changes(manifest, data, seed_offset=0)
    if changes and cfg.train.auto_resume:
        raise _cannot_resume(folder, changes)
    if changes:
        log.info("Starting again, because this has changed: %s.", _listed(changes))
        return False
    if manifest["finished"] and not cfg.train.auto_resume:
        return False
    if is_earlier_release(manifest):
        _warn_of_release(folder)
    return True


def _changes(manifest: Manifest, data: str, seed_offset: int) -> list[str]:
    """Another config brings other data and other code, so only the first cause is named."""
    if keys := changed_keys(manifest):
        return keys
    if manifest["seed_offset"] != seed_offset:
        return ["the script, and with it the seed that each folder holds"]
    if manifest["data"] and _read_part(manifest["data"]) != _read_part(data):
        return ["the data"]
    return [f"the code of {name}" for name in changed_code(manifest)]


def _read_part(data: str) -> list[str]:
    """Of a digest's two halves, the sources' and the target's, those that cover files.

    Generated domains follow from the config and the code, and the last bits of their features
    vary with the machine's threads.
    """
    middle = len(data) // 2
    halves = (cfg.domains.sources, data[:middle]), (cfg.domains.target, data[middle:])
    return [half for names, half in halves if not all(map(_is_generated, names.split("+")))]


def _is_generated(domain: str) -> bool:
    return domain in GENERATED and not Path(cfg.dataset.dir, domain).exists()


def _listed(changes: list[str]) -> str:
    more = len(changes) - _MOST_NAMED
    return ", ".join(changes[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _cannot_resume(folder: Path, changes: list[str]) -> InputError:
    return InputError(
        f"Cannot resume {folder}, because this has changed: {_listed(changes)}. "
        "Undo that, or set train.auto_resume False to start again."
    )


def _warn_of_release(folder: Path) -> None:
    log.warning(
        "%s was begun by an earlier release, whose code may differ. It goes on with this one.",
        folder,
    )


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
