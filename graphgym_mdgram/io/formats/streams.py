"""The bytes of a file, a pipe or standard input, unpacked and within the limits."""

import io
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io import limits

STANDARD_STREAM = Path("-")

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](?:1AY&SY|\x17rE8P)",
    "lzma": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    "zip": rb"PK\x03\x04",
    "tar": rb"(?s).{257}ustar[\x00 ]",
}
_PACKED_SUFFIX = r"(?i)(?:\.(?:gz|gzip|tgz|bz2|xz|zst|zstd|lz4|zip|tar))+$"
_ZIPPED_FORMATS = {"xl/workbook.xml": ".xlsx", "content.xml": ".ods"}
_COMPANION = r"(?i)\..*|readme.*|licen[sc]e.*|meta\..*|ent\..*"  # the last two are KONECT's
_MAX_LAYERS = 3
_HEAD_BYTES = 4096
_CHUNK_BYTES = 2**22
_MEMORY_BYTES = 2**28
"""More than this waits on disk until it is known to be within the limits."""


@dataclass(frozen=True)
class Content:
    """An unpacked file. ``suffix`` is in lower case, and ``stream`` can seek."""

    origin: str
    suffix: str
    head: bytes
    stream: IO[bytes]

    def text(self, encoding: str | None) -> str:
        """The decoded file, with every line ended by ``\\n``."""
        data, name = self.stream.read(), encoding or "UTF-8"
        advice = "Give its encoding, such as --encoding cp1252 or --encoding utf-16."
        try:
            text = data.decode(name)
        except UnicodeError as error:
            line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"{self.origin}, line {line}: not {name} text. {advice}") from error
        if "\0" in text:
            raise InputError(f"{self.origin} has NUL bytes, so it is not {name} text. {advice}")
        text = text.removeprefix("\ufeff")
        return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text

    def check(self, max_bytes: int, max_items: int, things: str, *marks: bytes) -> None:
        """Refuse a file past the limits before it is loaded. Each mark stands for one item."""
        size = self.stream.seek(0, io.SEEK_END)
        limits.check_count(self.origin, size, max_bytes, "bytes, unpacked")
        self.stream.seek(0)
        counts = [0] * len(marks)
        while size > max_items and (chunk := self.stream.read(_CHUNK_BYTES)):
            counts = [count + chunk.count(mark) for count, mark in zip(counts, marks, strict=True)]
            limits.check_count(self.origin, max(counts), max_items, things)
        self.stream.seek(0)

    def check_document(self, *marks: bytes) -> None:
        self.check(limits.MAX_DOCUMENT_BYTES, limits.MAX_DOCUMENT_ITEMS, "elements", *marks)


@contextmanager
def complaints(origin: str, expected: str) -> Iterator[None]:
    """Turn whatever a library raises about a damaged file into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{origin} is not {expected}: {error or type(error).__name__}") from error


@contextmanager
def unpacked(path: Path) -> Iterator[Content]:
    """Compression is told by the first bytes, so it needs no name and works through a pipe."""
    if path != STANDARD_STREAM and (not path.exists() or path.is_dir()):
        raise InputError(f"There is no file {path}.")
    origin = "standard input" if path == STANDARD_STREAM else str(path)
    with ExitStack() as stack:
        if path == STANDARD_STREAM:
            stream = _spool(origin, sys.stdin.buffer, stack)
        else:
            stream = stack.enter_context(path.open("rb"))
            stream = stream if stream.seekable() else _spool(origin, stream, stack)
        name = path.name
        for _ in range(_MAX_LAYERS + 1):
            head = stream.read(_HEAD_BYTES)
            stream.seek(0)
            packing = next((key for key, mark in _SIGNATURES.items() if re.match(mark, head)), "")
            if not packing:
                break
            with complaints(origin, f"a whole {packing} file"):
                inner, name = _open_layer(origin, packing, stream, name)
                if inner is None:
                    stream.seek(0)
                    break
                stream = _spool(origin, stack.enter_context(inner), stack)
        else:
            raise InputError(f"{origin} is packed more than {_MAX_LAYERS} times over.")
        suffix = PurePosixPath(re.sub(_PACKED_SUFFIX, "", name)).suffix.lower()
        yield Content(origin, suffix, head, stream)


def _open_layer(origin: str, packing: str, stream: IO[bytes], name: str) -> tuple[Any, str]:
    """The stream within, and its name. A format that is itself a zip archive has no stream."""
    if packing in ("zstd", "lz4"):
        return pa.CompressedInputStream(pa.PythonFile(stream, "r"), packing), name
    if packing == "tar":
        tar = import_module("tarfile").open(fileobj=stream)
        name = _only_member(origin, [member.name for member in tar if member.isfile()])
        return tar.extractfile(name), name
    if packing == "zip":
        archive = import_module("zipfile").ZipFile(stream)
        members = [member for member in archive.namelist() if not member.endswith("/")]
        for member, suffix in _ZIPPED_FORMATS.items():
            if member in members:
                return None, name + suffix
        if all(member.endswith(".npy") for member in members):
            return None, name + ".npz"
        name = _only_member(origin, members)
        limits.check_count(origin, archive.getinfo(name).file_size, limits.MAX_BYTES, "bytes")
        return archive.open(name), name
    return import_module(packing).open(stream), name


def _only_member(origin: str, members: list[str]) -> str:
    data = [name for name in members if not re.fullmatch(_COMPANION, PurePosixPath(name).name)]
    if len(data) != 1:
        shown = ", ".join(data[:5])
        raise InputError(f"{origin} holds {len(data)} files ({shown}). Unpack the one to read.")
    return data[0]


def _spool(origin: str, source: IO[bytes], stack: ExitStack) -> IO[bytes]:
    sink = stack.enter_context(tempfile.SpooledTemporaryFile(_MEMORY_BYTES))  # noqa: SIM115
    while chunk := source.read(_CHUNK_BYTES):
        sink.write(chunk)
        limits.check_count(origin, sink.tell(), limits.MAX_BYTES, "bytes, unpacked")
    sink.seek(0)
    return sink
