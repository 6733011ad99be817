"""Converters that check an argument's value."""

import argparse
from collections.abc import Callable
from pathlib import Path


def at_least(bound: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < bound:
            raise argparse.ArgumentTypeError(f"must be at least {bound}")
        return int(text)

    return whole_number


def share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError("must lie between 0 and 1")
    return float(text)


def existing_file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def input_file(text: str) -> Path:
    """A file, a pipe, or ``-`` for standard input."""
    if text != "-" and (not Path(text).exists() or Path(text).is_dir()):
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]
