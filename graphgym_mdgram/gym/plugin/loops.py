"""``train.mode meta``: our training loop."""

import sys

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.model_builder import GraphGymModule
from torch_geometric.graphgym.train import GraphGymDataModule
from tqdm import tqdm

from graphgym_mdgram.gym.plugin.any_network import configured_method
from graphgym_mdgram.gym.plugin.network import MethodNetwork
from graphgym_mdgram.gym.plugin.session import Session, open_session
from graphgym_mdgram.protocol.meta_training import MetaTraining


@register.register_train("meta")
def train_meta(model: GraphGymModule, datamodule: GraphGymDataModule) -> None:
    network = model.model
    method = network.method if isinstance(network, MethodNetwork) else configured_method()
    with open_session(method, datamodule.loaders[0].dataset.tasks) as session:
        if session.training:
            _train_with_progress(session, session.training)
        session.write_stats()


def _train_with_progress(session: Session, training: MetaTraining) -> None:
    with tqdm(
        desc=f"seed {cfg.seed}",
        total=cfg.optim.max_epoch,
        initial=training.epochs_done,
        unit="epoch",
        mininterval=0.1 if sys.stderr.isatty() else 10,
        disable=cfg.print == "file",
    ) as bar:
        while not training.finished:
            session.train_until(training.epochs_done + 1)
            loss, val = training.train_rows[-1]["loss"], training.val_rows[-1]["auc"]
            bar.set_postfix(loss=f"{loss:.3f}", source_auc=f"{val:.3f}", refresh=False)
            bar.update()
