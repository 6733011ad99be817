"""Users' own code: what ``--plugin`` names, and what installed packages declare.

Only a command's arguments and entry points name a plugin. No config, model or result ever does.
"""

import argparse
import sys
from collections.abc import Iterable
from importlib import import_module, invalidate_caches
from importlib.util import find_spec
from pathlib import Path

from graphgym_mdgram.errors import InputError

ENTRY_POINT_GROUP = "graphgym_mdgram.plugins"

_loaded: list[str] = []
_folders: set[Path] = set()
"""Those that were put on ``sys.path`` for a plugin's sake."""


def add_plugin_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--plugin",
        action="append",
        default=[],
        metavar="FILE_OR_MODULE",
        help="first import this code, which registers your own parts (repeatable)",
    )


def load_plugins(names: Iterable[str], installed: bool = True) -> None:
    """Import the installed packages' plugins, then each of ``names``. Each runs once."""
    modules = _installed_modules() if installed else []
    for module in [*modules, *map(_module_name, names)]:
        import_module(module)
        if module not in _loaded:
            _loaded.append(module)


def loaded_plugins() -> tuple[str, ...]:
    """Their module names, by which a worker with the same ``sys.path`` loads them."""
    return tuple(_loaded)


def plugin_sources() -> list[Path]:
    """The files and package folders that another machine needs, to load the same plugins.

    They are the plugins' own, and those beside a plugin that have been imported so far.
    """
    own = {module.partition(".")[0] for module in _loaded}
    sources = []
    for name in sorted(sys.modules):
        if "." in name or name in (__package__, "__main__", "__mp_main__"):
            continue
        source = _source(name)
        if source and (name in own or source.parent in _folders):
            sources.append(source)
    return sources


def _source(name: str) -> Path | None:
    """The file of a top-level module, or the folder of a package."""
    try:
        spec = find_spec(name)
    except ValueError:  # a module that was made in memory
        return None
    if spec is None:
        return None
    if folders := list(spec.submodule_search_locations or ()):
        return Path(folders[0]).resolve()
    return Path(spec.origin).resolve() if spec.origin and spec.has_location else None


def _installed_modules() -> list[str]:
    from importlib.metadata import entry_points

    return sorted({entry.module for entry in entry_points(group=ENTRY_POINT_GROUP)})


def _module_name(name: str) -> str:
    """Make a plugin importable, and return the name to import."""
    path = Path(name)
    if path.suffix == ".py" or path.name != name:
        return _module_at(path)
    package = name.partition(".")[0]
    if package and _source(package) is None:
        _search(Path.cwd())
    if not package or _source(package) is None or not _exists(name):
        raise InputError(f"There is no plugin '{name}': name a .py file, or a module.")
    return name


def _exists(module: str) -> bool:
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return False
        raise  # something that the plugin's package imports


def _module_at(path: Path) -> str:
    """A file is imported by its own name, so it and the files beside it can import each other."""
    source = path.resolve()
    if source.name == "__init__.py":
        source = source.parent
    is_file = source.suffix == ".py" and source.is_file()
    if not (is_file or (source / "__init__.py").is_file()):
        raise InputError(f"There is no plugin at {path}: name a .py file, or a package's folder.")
    module = source.name.removesuffix(".py")
    if "." in module:
        raise InputError(f"Python cannot import the plugin {path}. Take the dots out of its name.")
    _search(source.parent)
    if (found := _source(module)) != source:
        raise InputError(f"Rename the plugin {path}: '{module}' is already {found or 'built in'}.")
    return module


def _search(folder: Path) -> None:
    """Add a folder to the end of ``sys.path``, where its files hide no installed module."""
    _folders.add(folder.resolve())
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    invalidate_caches()
