"""Downloads that retry, and the paper's four domains from its repository at a pinned commit."""

import hashlib
import http.client
import json
import logging
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from http import HTTPStatus
from importlib import resources
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from tqdm import tqdm

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.atomic import atomic

log = logging.getLogger(__name__)

T = TypeVar("T")

RETRY_SECONDS = (1, 3, 9)
"""The wait before each further attempt."""

PAPER_URL = (
    "https://raw.githubusercontent.com/lmingk/MD-Gram/f0620b25c1bfcc3c213e9f62947b98ebf1091877"
)
PAPER_HASHES: dict[str, dict[str, str]] = json.loads(
    resources.files(__package__).joinpath("paper_hashes.json").read_text()
)
"""Domain, then file name, then the file's git blob SHA-1."""


def retrying(fetch: Callable[[], T], errors: tuple[type[Exception], ...]) -> T:
    """Call ``fetch`` again after any of ``errors``, unless the server's refusal is final."""
    for seconds in RETRY_SECONDS:
        try:
            return fetch()
        except errors as error:
            if _is_final(error.__cause__ or error):
                raise
            log.warning("The download failed (%s). Trying again in %s s.", error, seconds)
            time.sleep(seconds)
    return fetch()


def _is_final(error: BaseException) -> bool:
    return (
        isinstance(error, urllib.error.HTTPError)
        and error.code < HTTPStatus.INTERNAL_SERVER_ERROR
        and error.code not in (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
    )


def git_blob_hash(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def download_domain(folder: Path, hashes: Mapping[str, str], base_url: str) -> None:
    """Install the domain named as ``folder``, once every file matches its hash."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f".{folder.name}.lock")):  # parallel runs fetch once
            if folder.exists():
                return
            with atomic(folder) as draft:
                draft.mkdir()
                for name in tqdm(hashes, f"downloading {folder.name}", unit="file", disable=None):
                    stage = "process" if name.startswith("split") else "original"
                    url = f"{base_url.rstrip('/')}/meta_graph/{stage}/{folder.name}/{name}"
                    (draft / name).write_bytes(_fetch(url, hashes[name]))
    except OSError as error:
        raise InputError(
            f"Cannot install the domain '{folder.name}' in {folder.parent}: {error}. "
            "Point dataset.dir at a folder that is writable, or that already has it."
        ) from error


def _fetch(url: str, expected: str) -> bytes:
    def read() -> bytes:
        with urllib.request.urlopen(url, timeout=60) as response:
            return response.read()

    try:
        content = retrying(read, (OSError, http.client.HTTPException))
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InputError(f"Cannot download {url}: {error}. Nothing was installed.") from error
    if git_blob_hash(content) != expected:
        raise InputError(f"{url} does not match its published hash. Nothing was installed.")
    return content
