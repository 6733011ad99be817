"""Digests of the source code behind some functions and classes, and of what that code imports.

Comments, docstrings and layout do not count. Installed libraries are not followed.
"""

import ast
import hashlib
import inspect
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import cache, partial
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import CodeType
from typing import Any, NamedTuple

from graphgym_mdgram.results.keys import under

PACKAGE = __name__.partition(".")[0]

_LIBRARIES = {"torch", "torch_geometric", "lightning", *sys.stdlib_module_names}
"""Not followed even where a registered part is theirs."""

_INSTALLED = {"site-packages", "dist-packages"}

_as_loaded: dict[str, tuple[object, bytes]] = {}
"""By file, the ``__spec__`` of the module that was loaded from it, and its source back then."""


class _Module(NamedTuple):
    name: str
    file: str
    package: str
    """What its relative imports start from."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def remember_loaded(packages: Collection[str] = ()) -> None:
    """Keep the source of the modules loaded so far, as a process goes on running the old code."""
    for name, module in list(sys.modules.items()):
        namespace = getattr(module, "__dict__", {})
        file, spec = namespace.get("__file__"), namespace.get("__spec__")
        if not isinstance(file, str) or not _is_followed(name, file, packages):
            continue
        is_new = file not in _as_loaded or _as_loaded[file][0] is not spec
        if is_new and Path(file).is_file():
            _as_loaded[file] = spec, Path(file).read_bytes()


def describe(part: Any) -> str:
    """A registered part's name, with any plain arguments that ``partial`` has given it."""
    if isinstance(part, partial):
        keywords = (f"{name}={describe(value)}" for name, value in sorted(part.keywords.items()))
        return f"{describe(part.func)}({', '.join([*map(describe, part.args), *keywords])})"
    if isinstance(part, list | tuple):
        return f"[{', '.join(map(describe, part))}]"
    if isinstance(part, str | int | float | None):
        return repr(part)
    return getattr(part, "__name__", type(part).__name__)


def source_digests(parts: Iterable[Any], skipped: tuple[str, ...] = ()) -> dict[str, str]:
    """By module name. Imports of the ``skipped`` modules and packages are not followed."""
    digests: dict[str, str] = {}
    waiting: list[_Module] = []
    for namespace in (found for part in parts for found in _namespaces(part)):
        name, file = namespace.get("__name__", ""), namespace.get("__file__")
        if file:
            waiting.append(_Module(name, file, namespace.get("__package__") or ""))
        elif code := _bytecode(namespace):  # a notebook, or exec
            digests[f"{name} (no file)"] = digest(code)
            waiting += _modules_behind(namespace)
    packages = {module.name.partition(".")[0] for module in waiting}
    remember_loaded(packages)
    seen = set()
    located: set[str] = set()
    while waiting:
        module = waiting.pop()
        if module.file in seen or module.name == PACKAGE or under(module.name, skipped):
            continue
        seen.add(module.file)
        source = _source(module.file) if _is_followed(module.name, module.file, packages) else None
        if source is not None:
            digests[module.name], imported = _parse(source, module.package)
            waiting += filter(None, map(_locate, set(imported) - located))
            located.update(imported)
    return dict(sorted(digests.items()))


def _is_followed(name: str, file: str, packages: Collection[str]) -> bool:
    top = name.partition(".")[0]
    if top in _LIBRARIES or not file.endswith(".py"):
        return False
    return top == PACKAGE or top in packages or not any(place in file for place in _INSTALLED)


def _source(file: str) -> bytes | None:
    if file in _as_loaded:
        return _as_loaded[file][1]
    return Path(file).read_bytes() if Path(file).is_file() else None


def _namespaces(part: Any) -> Iterator[dict[str, Any]]:
    """The globals of each module that defines the part, one of its bases or its arguments."""
    if isinstance(part, partial):
        for piece in (part.func, *part.args, *part.keywords.values()):
            yield from _namespaces(piece)
    elif inspect.isfunction(part) or inspect.ismethod(part):
        yield getattr(inspect.unwrap(part), "__globals__", {})
    elif callable(part):
        for base in (part if inspect.isclass(part) else type(part)).__mro__:
            yield getattr(sys.modules.get(base.__module__), "__dict__", {})
            yield from (function.__globals__ for function in _functions(base))


def _functions(value: Any) -> list[Any]:
    """The function itself, or a class's own."""
    members = vars(value).values() if inspect.isclass(value) else [value]
    return [inspect.unwrap(member) for member in members if inspect.isfunction(member)]


def _bytecode(namespace: dict[str, Any]) -> str:
    functions = (found for value in list(namespace.values()) for found in _functions(value))
    own = (f for f in functions if getattr(f, "__globals__", None) is namespace)
    return "".join(sorted(_instructions(function.__code__) for function in own))


def _instructions(code: CodeType) -> str:
    constants = [_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    return repr((code.co_name, code.co_code, code.co_names, constants))


def _modules_behind(namespace: dict[str, Any]) -> list[_Module]:
    """What code without a file has imported, as far as its globals show."""
    names = (
        value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)
        for value in list(namespace.values())
    )
    found = (_locate(name) for name in names if isinstance(name, str))
    return [m for m in found if m and _is_followed(m.name, m.file, ())]


@cache
def _parse(source: bytes, package: str) -> tuple[str, list[str]]:
    """The digest of a module, and the names that it may import, inside functions too."""
    try:
        tree = ast.parse(source)
    except SyntaxError:  # it is imported only on some path that this run may never take
        return digest(repr(source)), []
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            imported += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = [line for line in node.body if not _is_docstring(line)]
    return digest(ast.unparse(tree)), imported


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _locate(name: str) -> _Module | None:
    """The module's file, found without importing anything."""
    top, *inner = name.split(".")
    try:
        spec = None if top in _LIBRARIES else find_spec(top)
    except ValueError:  # it was made in memory
        return None
    if spec is None:
        return None
    if spec.submodule_search_locations is None:
        return _Module(name, spec.origin, "") if spec.origin and not inner else None
    for place in spec.submodule_search_locations:
        path = Path(place, *inner)
        if (path / "__init__.py").is_file():
            return _Module(name, str(path / "__init__.py"), name)
        if inner and path.with_suffix(".py").is_file():
            return _Module(name, str(path.with_suffix(".py")), name.rpartition(".")[0])
    return None
