"""Meta-training MD-Gram+."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from graphgym_mdgram.evaluation.metrics import mean_auc
from graphgym_mdgram.graph.tasks import Source
from graphgym_mdgram.isolation import dropout
from graphgym_mdgram.methods.base import MetaLearner
from graphgym_mdgram.methods.mdgram_plus.losses import Loss, batch_loss
from graphgym_mdgram.methods.mdgram_plus.settings import MDGramPlusSettings
from graphgym_mdgram.methods.mdgram_plus.tasks import (
    Task,
    describe_task,
    further_folds,
    source_fold,
)
from graphgym_mdgram.nn.pair_network import PairNetwork, PairScorer
from graphgym_mdgram.seeding import derive_seed

_GRADIENT_NORM = 2.0


class Learner(MetaLearner):
    """Describing pairs is most of the work, so the tasks are drawn once and then reused."""

    def __init__(
        self,
        method: nn.Module,
        network: PairNetwork,
        settings: MDGramPlusSettings,
        sources: Sequence[Source],
    ) -> None:
        super().__init__()
        self.method, self.settings, self.sources = method, settings, sources
        self.specialise, self.layout = network.specialise, network.layout
        self.lr_scale = settings.lr_scale
        self.seed = torch.initial_seed()

    @cached_property
    def source_tasks(self) -> list[Task]:
        return [
            describe_task(
                source_fold(source),
                self.settings,
                self.layout,
                derive_seed(self.seed, source.name),
                source.val.pairs,
            )
            for source in self.sources
        ]

    @cached_property
    def tasks(self) -> list[Task]:
        device = next(self.parameters()).device
        folds = further_folds(self.sources, self.settings, self.seed, device)
        further = [describe_task(fold, self.settings, self.layout, seed) for fold, seed in folds]
        return self.source_tasks + further

    def epoch(self, optimizer: Optimizer) -> dict[str, Tensor]:
        settings, figures = self.settings, []
        for _ in range(settings.outer_steps):
            chosen = torch.randint(len(self.tasks), (settings.batch_tasks,), device="cpu").tolist()
            losses, logits = zip(*(self._loss(self.tasks[index]) for index in chosen), strict=True)
            loss = torch.stack(losses).mean()
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.parameters(), _GRADIENT_NORM)
            optimizer.step()
            auc = mean_auc(torch.stack(logits))
            figures.append(torch.stack([loss.detach(), auc]))
        return dict(zip(("loss", "auc"), torch.stack(figures).mean(0), strict=True))

    def _scorer(self, task: Task, trust: Tensor | float = 1.0) -> PairScorer:
        support = task.support
        return self.specialise(support.scale.layout, support.signature, task.ordered, trust)

    def _loss(self, task: Task) -> Loss:
        settings = self.settings
        # Dropping a signal for a whole task teaches the network to rely on no single one.
        trust = dropout(torch.ones_like(task.support.scale.mean), settings.dropout, None)
        scorer = self._scorer(task, trust)
        query = task.query.draw(settings.episode_edges, settings.episode_lists, None)
        return batch_loss(scorer, query)

    @torch.no_grad()
    def validate(self) -> list[Tensor]:
        return [self._scorer(task)(task.val) for task in self.source_tasks if task.val is not None]
