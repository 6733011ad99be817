"""Running code that was written for PyTorch's global state without touching that state."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from graphgym_mdgram.seeding import seeded

_RANDOM_FACTORIES = {torch.rand, torch.randn, torch.randint, torch.randperm}
_RANDOM_LIKE = {torch.rand_like: Tensor.uniform_, torch.randn_like: Tensor.normal_}
_RANDOM_METHODS = {
    *(Tensor.uniform_, Tensor.normal_, Tensor.random_, Tensor.exponential_, Tensor.bernoulli_),
    *(Tensor.cauchy_, Tensor.geometric_, Tensor.log_normal_, Tensor.bernoulli, Tensor.multinomial),
    *(torch.bernoulli, torch.multinomial, torch.normal, torch.poisson, torch.binomial),
    *(nn.init.uniform_, nn.init.normal_, nn.init.kaiming_uniform_),
}
# These draw where no generator can be passed. None of the package's own methods calls them.
_WITHOUT_GENERATOR = {
    *(F.dropout1d, F.dropout2d, F.dropout3d, F.alpha_dropout, F.feature_alpha_dropout, F.rrelu),
    *(F.gumbel_softmax, F.multi_head_attention_forward, F.scaled_dot_product_attention),
    *(torch.dropout, torch.randint_like),
}
_FLOAT_FACTORIES = {torch.rand, torch.randn, torch.zeros, torch.ones, torch.empty, torch.eye}
_NAME_THEIR_DTYPE = {Tensor.double, Tensor.half, Tensor.bfloat16}

_global_generator = threading.Lock()


@contextmanager
def isolated(generator: torch.Generator | None = None) -> Iterator[None]:
    """PyTorch's defaults, whatever the caller has set, and in this thread alone.

    That is float32 on the CPU, with gradients and without autocast. Code that takes no generator
    draws from ``generator``, if one is given.
    """
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        for device_type in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            stack.enter_context(torch.autocast(device_type, enabled=False))
        # These two slow every call of PyTorch a little, so they are entered only when needed.
        if not torch.empty(0).is_cpu:  # 2.6's get_default_device() misses `with torch.device()`
            stack.enter_context(torch.device("cpu"))
        if generator is not None or torch.get_default_dtype() is not torch.float32:
            stack.enter_context(Isolated(generator))
        yield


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
        if func in _FLOAT_FACTORIES and kwargs.get("dtype") is None and "out" not in kwargs:
            kwargs["dtype"] = torch.float32
        if self.generator is None or kwargs.get("generator") is not None:
            result = func(*args, **kwargs)
        else:
            result = self._call_with_generator(func, args, kwargs)
        return result if func in _NAME_THEIR_DTYPE else _in_float32(result, args, kwargs)

    def _call_with_generator(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        if func is F.dropout:
            return self._dropout(*args, **kwargs)
        if func in _RANDOM_LIKE:
            like = torch.empty_like(*args, **kwargs)
            with torch.no_grad():
                return _RANDOM_LIKE[func](like, generator=self._generator(like.device))
        if func in _WITHOUT_GENERATOR:
            seed = torch.randint(2**62, (), generator=self._generator(torch.device("cpu")))
            with _global_generator, seeded(int(seed)):
                return func(*args, **kwargs)
        if func in _RANDOM_FACTORIES:
            kwargs["generator"] = self._generator(torch.device(kwargs.get("device") or "cpu"))
        elif func in _RANDOM_METHODS:
            tensors = (value for value in (*args, *kwargs.values()) if isinstance(value, Tensor))
            device = next((tensor.device for tensor in tensors), kwargs.get("device") or "cpu")
            kwargs["generator"] = self._generator(torch.device(device))
        return func(*args, **kwargs)

    def _generator(self, device: torch.device) -> torch.Generator | None:
        if self.generator is None or device.type in (self.generator.device.type, "meta"):
            return self.generator
        if device.type not in self.by_device:
            seed = self.generator.initial_seed()
            self.by_device[device.type] = torch.Generator(device).manual_seed(seed)
        return self.by_device[device.type]

    def _dropout(
        self, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Tensor:
        dropped = dropout(input, p if training else 0, self._generator(input.device))
        return input.copy_(dropped) if inplace and dropped is not input else dropped


def dropout(x: Tensor, share: float, generator: torch.Generator | None) -> Tensor:
    """``F.dropout``, which takes no generator."""
    if share == 0:
        return x
    if share == 1:
        return x * 0
    return x * torch.empty_like(x).bernoulli_(1 - share, generator=generator).div_(1 - share)


def _in_float32(result: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """A result that took the default dtype, as the quotient of two integers does, in float32."""
    default = torch.get_default_dtype()
    if default is torch.float32 or not isinstance(result, Tensor) or result.dtype is not default:
        return result
    given = (*args, *kwargs.values())
    lists = (value if isinstance(value, list | tuple) else [value] for value in given)
    flat = (item for values in lists for item in values)
    asked = any(
        getattr(item, "dtype", item) is default or isinstance(item, np.ndarray) for item in flat
    )
    return result if asked else result.float()
