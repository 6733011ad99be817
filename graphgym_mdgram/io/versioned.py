"""One version check for every kind of file that the package stores."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphgym_mdgram.errors import InputError

Content = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """A kind of file. ``migrations[i]`` turns the content of version ``i + 1`` into the next."""

    migrations: tuple[Callable[[Content], Content], ...] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    def stamp(self, content: Mapping[str, Any]) -> Content:
        return {"format": self.version, **content}

    def open(self, path: Path, stored: Any) -> Content:
        """What :meth:`stamp` was given, in the current version whichever was stored."""
        version = stored.get("format") if isinstance(stored, dict) else None
        if not isinstance(version, int) or version < 1:
            raise InputError(f"{path} is damaged, or not ours: it has no format version.")
        if version > self.version:
            raise InputError(
                f"{path} has format {version}; this version reads up to {self.version}. Upgrade."
            )
        content = {key: value for key, value in stored.items() if key != "format"}
        for migrate in self.migrations[version - 1 :]:
            content = migrate(content)
        return content
