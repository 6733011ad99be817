"""``train.mode standard``: GraphGym's own ``train()``."""

import warnings

from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.model_builder import GraphGymModule
from torch_geometric.graphgym.train import GraphGymDataModule, train

from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.gym.plugin.network import MethodNetwork
from graphgym_mdgram.gym.plugin.session import Session
from graphgym_mdgram.gym.run.plain import SelectingModule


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
