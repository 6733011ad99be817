"""The two training loops: ``meta``, which we register, and GraphGym's own ``standard``."""

import sys
import warnings

from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.model_builder import GraphGymModule
from torch_geometric.graphgym.train import GraphGymDataModule, train
from tqdm import tqdm

from graphgym_mdgram.gym.any_network import AnyNetwork
from graphgym_mdgram.gym.config import overridden
from graphgym_mdgram.gym.network import MethodNetwork
from graphgym_mdgram.gym.plain import SelectingModule
from graphgym_mdgram.gym.session import Session


@register.register_train("meta")
def train_meta(model: GraphGymModule, datamodule: GraphGymDataModule) -> None:
    ours = isinstance(model.model, MethodNetwork)
    method = model.model.method if ours else AnyNetwork.from_config()
    session = Session(method, datamodule.loaders[0].dataset.tasks)
    if training := session.training:
        with tqdm(
            desc=f"seed {cfg.seed}",
            total=cfg.optim.max_epoch,
            initial=len(training.train_rows),
            unit="epoch",
            mininterval=0.1 if sys.stderr.isatty() else 10,
            disable=cfg.print == "file",
        ) as bar:
            while not training.finished:
                session.train_until(len(training.train_rows) + 1)
                loss, val = training.train_rows[-1]["loss"], training.val_rows[-1]["auc"]
                bar.set_postfix(loss=f"{loss:.3f}", source_auc=f"{val:.3f}", refresh=False)
                bar.update()
    session.write_stats()


def train_standard(model: GraphGymModule, datamodule: GraphGymDataModule) -> None:
    trainer_config = {
        "logger": False,
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
        "enable_progress_bar": cfg.print != "file",
    }
    network = model.model
    ours = isinstance(network, MethodNetwork)
    if ours:
        network.session = Session(network.method, datamodule.loaders[0].dataset.tasks)
    else:
        model = SelectingModule(model, cfg.train.enable_ckpt)
    # Lightning's own checkpoints hold the last weights, and nothing would read them.
    restored = {"train.enable_ckpt": False, "custom_metrics": cfg.custom_metrics}
    with overridden(restored), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(many workers|pin_memory|LeafSpec|in eval mode)")
        train(model, datamodule, logger=not ours, trainer_config=trainer_config)
    if ours:
        network.session.write_stats()
