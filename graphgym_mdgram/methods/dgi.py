"""Deep Graph Infomax (Velickovic et al. 2019) on the sources, then VGAE fine-tuning."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from graphgym_mdgram.graph.pairs import spread_sample
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.methods.base import MetaLearner
from graphgym_mdgram.methods.episodes import EpisodeSampler
from graphgym_mdgram.methods.gradient import Maml, PretrainSettings
from graphgym_mdgram.methods.vgae import PlainVGAE


@dataclass(frozen=True)
class DGISettings(PretrainSettings):
    group = "dgi"


class DGI(PlainVGAE[DGISettings]):
    settings_type = DGISettings

    def meta_learner(self, sources: Sequence[Source]) -> MetaLearner:
        return Infomax(self, sources)


class Infomax(Maml):
    """Tells each node's code from its code under shuffled features. It reads no query edge."""

    method: DGI

    def __init__(self, method: DGI, sources: Sequence[Source]) -> None:
        from torch_geometric.nn import DeepGraphInfomax  # slow to import; only training needs it

        super().__init__(method, sources)
        # The batched encoder runs outside; PyG supplies the discriminator and the loss.
        self.infomax = DeepGraphInfomax(method.settings.latent, nn.Identity(), None, None)
        self.infomax.to(self.graphs[0].device)

    def query_loss(self, x: Tensor, sampler: EpisodeSampler) -> tuple[Tensor, Tensor]:
        network = self.method.network
        batch = sampler.batch

        def codes(features: Tensor) -> list[Tensor]:
            context = network.context(features, batch)
            return batch.unpad(network.means(network.initial_weights(context), context))

        shuffled = batch.pad(
            [own[torch.randperm(len(own), device=x.device)] for own in batch.unpad(x)]
        )
        losses, logits = [], []
        for real, fake in zip(codes(x), codes(shuffled), strict=True):
            summary = real.mean(0).sigmoid()
            losses.append(self.infomax.loss(real, fake, summary))
            shown = spread_sample(len(real), (sampler.count,), x.device)
            both = torch.cat([real[shown], fake[shown]])
            logits.append(self.infomax.discriminate(both, summary, sigmoid=False))
        return torch.stack(losses).sum(), torch.stack(logits)
