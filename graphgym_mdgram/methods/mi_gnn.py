"""MI-GNN (Wen, Fang and Liu 2021): a code of the graph rescales and shifts every prior weight."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from graphgym_mdgram.methods.gradient import GradientMethod, MamlSettings
from graphgym_mdgram.nn.backbone import Weights
from graphgym_mdgram.nn.batch import GraphBatch
from graphgym_mdgram.nn.link import Examples, Parts
from graphgym_mdgram.nn.vgae import VGAE, Context
from graphgym_mdgram.settings import option, redefault


@dataclass(frozen=True)
class MIGNNSettings(MamlSettings):
    group = "mi_gnn"

    finetune_lr: float = redefault(MamlSettings, "finetune_lr", 0.003)
    inner_steps: int = redefault(MamlSettings, "inner_steps", 2)
    second_order: bool = redefault(MamlSettings, "second_order", False)
    outer_steps: int = redefault(MamlSettings, "outer_steps", 3)
    code_dim: int = option(16, "Width of the graph's code.", at_least=1)
    norm_weight: float = option(0.001, "Weight of the norms of gamma and beta.", at_least=0)


@dataclass(frozen=True)
class Modulated(Context):
    """``gamma`` and ``beta`` are ``[T, weights]``."""

    gamma: Tensor
    beta: Tensor


class ModulatedVGAE(VGAE):
    def __init__(self, parts: Parts, settings: MIGNNSettings) -> None:
        super().__init__(parts, settings.dim, settings.latent)
        self.norm_weight = settings.norm_weight
        priors = *self.encoder.parameters(), *self.decoder.parameters()
        self.sizes = [prior.numel() for prior in priors if prior.requires_grad]
        self.attention = nn.ModuleList(nn.Linear(width, width) for width in self.widths)
        self.code = nn.Linear(sum(self.widths), settings.code_dim)
        self.maps = nn.Parameter(torch.zeros(2, settings.code_dim, sum(self.sizes)))

    def context(self, x: Tensor, batch: GraphBatch) -> Modulated:
        prior = super().context(x, batch)
        outputs = self.encoder(prior, with_dropout=False)  # the code also serves for scoring
        pooled = []
        for h, attention in zip(outputs, self.attention, strict=True):
            topic = attention(batch.mean(h)).tanh()
            pooled.append(batch.mean((h @ topic.mT).sigmoid() * h).squeeze(1))
        code = self.code(torch.cat(pooled, dim=1)).tanh()
        # Adam moves every entry of the maps alike, so their sum over the code is scaled down.
        gamma, beta = code @ self.maps / code.size(1)
        return Modulated(batch, x, prior.prepared, None, gamma, beta)

    def initial_weights(self, context: Context) -> Weights:
        assert isinstance(context, Modulated)
        gammas, betas = context.gamma.split(self.sizes, 1), context.beta.split(self.sizes, 1)
        priors = super().initial_weights(context).items()
        return {
            name: prior * (1 + gamma.view(prior.shape)) + beta.view(prior.shape)
            for (name, prior), gamma, beta in zip(priors, gammas, betas, strict=True)
        }

    def forward(
        self, weights: Weights, context: Context, examples: Examples, support: Examples
    ) -> tuple[Tensor, Tensor | float]:
        assert isinstance(context, Modulated)
        logits, kl = super().forward(weights, context, examples, support)
        norms = context.gamma.norm(dim=1).sum() + context.beta.norm(dim=1).sum()
        return logits, kl + self.norm_weight * norms


class MIGNN(GradientMethod[MIGNNSettings]):
    settings_type = MIGNNSettings

    def __init__(self, settings: MIGNNSettings, parts: Parts) -> None:
        super().__init__(settings, parts)
        self.network = ModulatedVGAE(parts, settings)
