"""``run.json``: what an experiment's folder holds, and how far it has come."""

import json
from pathlib import Path
from typing import Any

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.versioned import Content, Format


def _without_code(content: Content) -> Content:
    """Format 1 recorded neither its release nor its code."""
    return {"seed_offset": 0, "release": None, "code": None} | content


FORMAT = Format((_without_code,))
MANIFEST = "run.json"


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """The experiment's ``config`` by dotted keys, planned ``seeds``, and whether ``finished``.

    ``data`` is a digest of its data, or ``None`` for a run that has only been planned.
    ``code`` has a digest for each module that it ran, and ``release`` is this package's version.
    A seed's folder is named ``seed - seed_offset``: under PyG's ``main.py``, ``0/`` holds seed 1.
    """
    path = folder / MANIFEST
    if not path.is_file():
        return None
    try:
        stored = json.loads(path.read_text())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}. Delete it to start afresh.") from error
    return FORMAT.open(path, stored)
