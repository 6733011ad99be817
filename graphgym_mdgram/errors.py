"""Errors that users can act on."""

import difflib
import os
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file, setting or argument is wrong. The message names the cause."""


class DivergedError(FloatingPointError):
    """Training or adaptation produced a number that is not finite."""


def unknown(kind: str, name: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name, with the nearest valid one."""
    names = sorted(map(str, choices))
    by_lower = {choice.lower(): choice for choice in names}
    message = f"Unknown {kind} '{name}'."
    for nearest in difflib.get_close_matches(str(name).lower(), by_lower, n=1):
        message += f" Did you mean '{by_lower[nearest]}'?"
    if 0 < len(names) <= 30:
        message += f" Choose from: {', '.join(names)}."
    return InputError(message)


@contextmanager
def exit_on_error() -> Iterator[None]:
    """For commands: turn an expected failure into one message and a non-zero exit."""
    try:
        yield
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, DivergedError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        sys.exit(130)


@contextmanager
def reading(path: Path, expected: str) -> Iterator[None]:
    """Turn a library's complaint about a file into an error that names the file."""
    try:
        yield
    except (ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not {expected}: {error}") from error
