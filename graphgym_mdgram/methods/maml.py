"""Second-order MAML (Finn, Abbeel and Levine 2017) on a VGAE, with no signature."""

from dataclasses import dataclass

from graphgym_mdgram.methods.gradient import MamlSettings
from graphgym_mdgram.methods.vgae import PlainVGAE


@dataclass(frozen=True)
class MamlVGAESettings(MamlSettings):
    group = "maml"


class MamlVGAE(PlainVGAE[MamlVGAESettings]):
    settings_type = MamlVGAESettings
