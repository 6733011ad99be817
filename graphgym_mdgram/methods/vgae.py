"""VGAE (Kipf and Welling 2016) on the target alone, and VGAE-F, pre-trained on the sources."""

from dataclasses import dataclass
from typing import TypeVar

from graphgym_mdgram.methods.fine_tuning import FineTuneSettings
from graphgym_mdgram.methods.gradient import GradientMethod, PretrainSettings
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.vgae import VGAE

S = TypeVar("S", bound=FineTuneSettings)


class PlainVGAE(GradientMethod[S]):
    """An ungated VGAE on autoencoded features. Its settings decide how it is pre-trained."""

    network: VGAE

    def __init__(self, settings: S, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.network = VGAE(parts, settings.dim, settings.latent)


@dataclass(frozen=True)
class VGAESettings(FineTuneSettings):
    group = "vgae"


class TargetVGAE(PlainVGAE[VGAESettings]):
    settings_type = VGAESettings


@dataclass(frozen=True)
class PretrainedSettings(PretrainSettings):
    group = "vgae_f"


class PretrainedVGAE(PlainVGAE[PretrainedSettings]):
    settings_type = PretrainedSettings
