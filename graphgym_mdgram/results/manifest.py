"""``run.json``: what an experiment's folder holds, and how far it has come."""

import json
from pathlib import Path
from typing import Any

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.versioned import Format

FORMAT = Format()
MANIFEST = "run.json"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The experiment's ``config`` by dotted keys, planned ``seeds``, and whether ``finished``.

    ``data`` is a digest of its data, or ``None`` for a run that has only been planned.
    """
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_text())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Delete it to start afresh.") from error
    return FORMAT.open(path, stored)
