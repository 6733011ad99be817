"""``train.mode standard``: GraphGym's own ``train()``."""

import warnings
from contextlib import closing
from typing import Any

from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.model_builder import GraphGymModule
from torch_geometric.graphgym.train import GraphGymDataModule, train

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.gym.plugin.network import MethodNetwork
from graphgym_mdgram.gym.plugin.session import open_session
from graphgym_mdgram.gym.run.plain import SelectingModule
from graphgym_mdgram.results.rows import SPLITS

_OURS_INSTEAD = {"train.enable_ckpt": False, "tensorboard_each_run": False}
"""Lightning's checkpoints would hold the last weights, and GraphGym's events need tensorboardX."""


def check_splits(datamodule: GraphGymDataModule) -> None:
    """GraphGym takes its second loader for validation, even where that is the test split."""
    loaders = datamodule.loaders
    if len(loaders) == len(SPLITS):
        return
    by_graph = cfg.dataset.task == "graph"
    if len(loaders) == 1 or not (by_graph or _has_validation(loaders[0].dataset)):
        raise InputError(
            f"The dataset {cfg.dataset.name} has no validation split, which GraphGym needs: "
            "val_mask for nodes, val_edge_index for links, or val_graph_index for graphs."
        )


def _has_validation(dataset: Any) -> bool:
    return any("val" in key for key in dataset[0].keys())  # noqa: SIM118  (a `Data` is no dict)


def train_standard(model: GraphGymModule, datamodule: GraphGymDataModule) -> None:
    network = model.model
    if isinstance(network, MethodNetwork):
        with open_session(network.method, datamodule.loaders[0].dataset.tasks) as network.session:
            _train(model, datamodule, logger=False)
    else:
        selecting = SelectingModule(model)
        with closing(selecting.selection.board):
            _train(selecting, datamodule, logger=True)


def _train(model: GraphGymModule, datamodule: GraphGymDataModule, logger: bool) -> None:
    trainer_config = {
        "logger": False,
        "num_sanity_val_steps": 0,
        "enable_model_summary": False,
        "enable_progress_bar": cfg.print != "file",
    }
    if len(datamodule.loaders) < len(SPLITS):  # there is no test split
        trainer_config["limit_test_batches"] = 0
    with overridden(_OURS_INSTEAD), warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(many workers|pin_memory|LeafSpec|in eval mode)")
        train(model, datamodule, logger=logger, trainer_config=trainer_config)
