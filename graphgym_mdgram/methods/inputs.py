"""What a link network reads: each graph's features, brought to one common width."""

from collections.abc import Iterable
from typing import Any

from torch import Tensor, nn


class Inputs(nn.Module):
    """Each graph's features, through that graph's own map to the common width."""

    def __init__(self, features: list[Tensor], maps: Iterable[nn.Module]) -> None:
        super().__init__()
        self.features = features
        self.maps = nn.ModuleList(maps).to(features[0].device)

    def forward(self) -> list[Tensor]:
        return [transform(x) for transform, x in zip(self.maps, self.features, strict=True)]


class FixedInputs(Inputs):
    """Inputs whose maps do not learn, so that their codes are computed once.

    The maps are stored with a checkpoint. Fitting them again on another device would give other
    codes than the network was trained on.
    """

    def __init__(self, features: list[Tensor], maps: Iterable[nn.Module]) -> None:
        super().__init__(features, maps)
        self._codes: list[Tensor] = []
        self.register_load_state_dict_pre_hook(FixedInputs._before_loading)

    def forward(self) -> list[Tensor]:
        if not self._codes:
            self._codes = super().forward()
        return self._codes

    def _before_loading(self, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
        self._codes = []
        # A checkpoint of format 1 holds no maps. Its seed has just rebuilt them.
        if not any(key.startswith(prefix) for key in state):
            state |= self.state_dict(prefix=prefix)
