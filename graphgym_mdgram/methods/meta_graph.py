"""Meta-Graph (Bose et al. 2019): MAML on a VGAE that a graph signature gates."""

from dataclasses import dataclass

from graphgym_mdgram.methods.gradient import GradientMethod, MamlSettings
from graphgym_mdgram.nn.link import Parts
from graphgym_mdgram.nn.vgae import VGAE
from graphgym_mdgram.settings import option, redefault


@dataclass(frozen=True)
class MetaGraphSettings(MamlSettings):
    group = "meta_graph"

    inner_lr: float = redefault(MamlSettings, "inner_lr", 0.01)
    signature_dim: int = option(32, "Width of the graph signature.", at_least=1)


class MetaGraph(GradientMethod[MetaGraphSettings]):
    settings_type = MetaGraphSettings

    def __init__(self, settings: MetaGraphSettings, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.network = VGAE(parts, settings.dim, settings.latent, settings.signature_dim)
