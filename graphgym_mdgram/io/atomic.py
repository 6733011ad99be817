"""Files and folders that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def is_stream(path: Path) -> bool:
    """Whether ``path`` leads to a pipe, a device or a socket, which must never be replaced."""
    return path.exists() and not (path.is_file() or path.is_dir())


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path; the file or folder made there becomes ``path`` on success.

    The scratch path has the same name, so writers that go by suffix behave alike. A symbolic link
    is followed, an existing file keeps its mode, and a pipe or a device is written to.
    """
    stream = is_stream(path)
    target = path if stream else path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    beside = None if stream else target.parent
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=beside) as scratch:
        draft = Path(scratch, path.name)
        yield draft
        if stream:
            with draft.open("rb") as source, target.open("wb") as sink:
                shutil.copyfileobj(source, sink)
            return
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)


def write_bytes(path: Path, content: bytes) -> None:
    """A failure names ``path``, not the scratch file."""
    try:
        with atomic(path) as draft:
            draft.write_bytes(content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())
