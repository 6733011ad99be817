"""A fitted MD-Gram+ as JSON and tensors. Reading builds nothing but a fixed set of dataclasses."""

import zlib
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

import scipy.sparse as sp
import torch
from torch import Tensor

from graphgym_mdgram.graph.spaces import Ordered, TwoSided, Unordered
from graphgym_mdgram.methods.mdgram_plus.fit import Fitted
from graphgym_mdgram.predict.patches import Patched
from graphgym_mdgram.signals.descriptors import GROUPS

_REVISION = 1  # raise it when a field keeps its name and changes its meaning
_SPARSE_PARTS = "data", "indices", "indptr"


@cache
def _classes() -> dict[str, type]:
    """These, and the dataclasses that their fields are declared to hold."""
    found: dict[str, type] = {}
    waiting: list[Any] = [Fitted, Patched, Unordered, Ordered, TwoSided, *GROUPS.values()]
    while waiting:
        hint = waiting.pop()
        waiting += get_args(hint)
        if isinstance(hint, type) and is_dataclass(hint) and hint.__name__ not in found:
            found[hint.__name__] = hint
            waiting += _field_types(hint).values()
    return found


@cache
def _field_types(kind: type) -> dict[str, Any]:
    hints = get_type_hints(kind)
    return {field.name: hints[field.name] for field in fields(kind)}


def schema() -> int:
    """Changes with any stored field. A fit with another schema is repeated instead of read."""
    declared = sorted((name, list(_field_types(kind))) for name, kind in _classes().items())
    return zlib.crc32(repr((_REVISION, declared)).encode())


def pack_fit(fitted: Fitted) -> tuple[Any, dict[str, Tensor]]:
    """A tensor that several fields hold is stored once."""
    tensors: dict[str, Tensor] = {}
    names: dict[int, str] = {}

    def pack(value: Any) -> Any:
        if isinstance(value, Tensor):
            name = names.setdefault(id(value), f"fit.{len(names)}")
            tensors[name] = value
            return {"tensor": name}
        if isinstance(value, sp.csr_array):
            parts = [pack(torch.from_numpy(getattr(value, part))) for part in _SPARSE_PARTS]
            return {"sparse": parts, "shape": [int(size) for size in value.shape]}
        if is_dataclass(value):
            own = {field.name: pack(getattr(value, field.name)) for field in fields(value)}
            return {"class": type(value).__name__, "fields": own}
        if isinstance(value, dict):
            return {key: pack(item) for key, item in value.items()}
        return list(map(pack, value)) if isinstance(value, list) else value

    return pack(fitted), tensors


def unpack_fit(stored: Any, tensors: dict[str, Tensor], device: torch.device) -> Fitted:
    """Raises ``KeyError``, ``TypeError`` or ``ValueError`` where ``stored`` is not a fit."""
    placed = cache(lambda name: tensors[name].to(device))

    def unpack(value: Any, hint: Any) -> Any:
        origin, arguments = get_origin(hint), get_args(hint)
        if origin is UnionType and arguments[1:] == (NoneType,):
            return None if value is None else unpack(value, arguments[0])
        if origin is dict:
            return {key: unpack(item, arguments[1]) for key, item in _checked(value, dict).items()}
        if origin is list:
            return [unpack(item, arguments[0]) for item in _checked(value, list)]
        if hint is Tensor:
            return placed(value["tensor"])
        if hint is sp.csr_array:
            parts = tuple(tensors[part["tensor"]].numpy() for part in value["sparse"])
            matrix = sp.csr_array(parts, shape=tuple(value["shape"]))
            matrix.check_format()  # scipy's products trust the indices
            return matrix
        if hint in (bool, int, float, str):
            return _checked(value, int | float if hint is float else hint)
        kind, own = _classes()[value["class"]], value["fields"]
        if not issubclass(kind, hint):
            raise TypeError(f"a {kind.__name__} stands where a {hint.__name__} belongs")
        return kind(**{name: unpack(own[name], held) for name, held in _field_types(kind).items()})

    return unpack(stored, Fitted)


def _checked(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"a {type(value).__name__} stands where it does not belong")
    return value
