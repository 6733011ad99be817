"""Running code that was written for PyTorch's global state without touching that state."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_RANDOM_FACTORIES = {torch.rand, torch.randn, torch.randint, torch.randperm}
_FLOAT_FACTORIES = {torch.rand, torch.randn, torch.zeros, torch.ones, torch.empty, torch.eye}
_RANDOM_LIKE = {torch.rand_like: Tensor.uniform_, torch.randn_like: Tensor.normal_}
_RANDOM_METHODS = {
    *(Tensor.uniform_, Tensor.normal_, Tensor.random_, Tensor.exponential_, Tensor.bernoulli_),
    *(Tensor.bernoulli, Tensor.multinomial, torch.bernoulli, torch.multinomial, torch.normal),
    *(nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_),
}
_EXPLICIT = {Tensor.double, Tensor.half, Tensor.bfloat16, torch.as_tensor}


class Isolated(TorchFunctionMode):
    """In this thread, draws come from ``generator``, and new tensors are float32 by default.

    Modules and plugins take no generator: they draw from the global one, which other threads
    share. Draws for another device get a stream of their own, seeded like ``generator``.
    With ``None``, draws stay global.
    """

    def __init__(self, generator: torch.Generator | None) -> None:
        super().__init__()
        self.generator = generator
        self.by_device: dict[str, torch.Generator] = {}

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = dict(kwargs or {})
        if func is F.dropout:
            return self._dropout(*args, **kwargs)
        if func in _RANDOM_LIKE:
            like = torch.empty_like(*args, **kwargs)
            return _RANDOM_LIKE[func](like, generator=self._generator(like.device))
        if func in _FLOAT_FACTORIES and kwargs.get("dtype") is None and "out" not in kwargs:
            kwargs["dtype"] = torch.float32
        if func in _RANDOM_FACTORIES and kwargs.get("generator") is None:
            kwargs["generator"] = self._generator(torch.device(kwargs.get("device") or "cpu"))
        if func in _RANDOM_METHODS and kwargs.get("generator") is None:
            tensors = (value for value in (*args, *kwargs.values()) if isinstance(value, Tensor))
            device = next((tensor.device for tensor in tensors), torch.device("cpu"))
            kwargs["generator"] = self._generator(device)
        result = func(*args, **kwargs)
        return result if func in _EXPLICIT else _in_float32(result, args, kwargs)

    def _generator(self, device: torch.device) -> torch.Generator | None:
        if self.generator is None or self.generator.device.type == device.type:
            return self.generator
        if device.type not in self.by_device:
            seed = self.generator.initial_seed()
            self.by_device[device.type] = torch.Generator(device).manual_seed(seed)
        return self.by_device[device.type]

    def _dropout(
        self, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Tensor:
        return dropout(input, p if training else 0, self._generator(input.device))


def dropout(x: Tensor, share: float, generator: torch.Generator | None) -> Tensor:
    """``F.dropout``, which takes no generator."""
    if share == 0:
        return x
    return x * torch.empty_like(x).bernoulli_(1 - share, generator=generator).div_(1 - share)


def _in_float32(result: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A result that took the default dtype, as the quotient of two integers does, in float32."""
    default = torch.get_default_dtype()
    if default is torch.float32 or not isinstance(result, Tensor) or result.dtype is not default:
        return result
    given = (*args, *kwargs.values())
    lists = (value if isinstance(value, list | tuple) else [value] for value in given)
    flat = (item for values in lists for item in values)
    asked = any(getattr(item, "dtype", item) is default for item in flat)
    return result if asked else result.float()
