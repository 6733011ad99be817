"""``run/main.py``: GraphGym's flags, a dispatch on ``train.mode``, and a table of results."""

import argparse
import logging
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch_geometric import seed_everything
from torch_geometric.graphgym import register
from torch_geometric.graphgym.config import cfg, get_fname
from torch_geometric.graphgym.model_builder import GraphGymModule, create_model
from torch_geometric.graphgym.train import GraphGymDataModule
from torch_geometric.graphgym.utils.comp_budget import params_count

from graphgym_mdgram.datasets.pyg_loading import load_from_pyg
from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.gym.plugin.experiment import open_experiment, write_config
from graphgym_mdgram.gym.plugin.loader import DomainDataset
from graphgym_mdgram.gym.run.options import read_overrides, select_device
from graphgym_mdgram.gym.run.plain import best_row
from graphgym_mdgram.gym.run.standard import check_splits, train_standard
from graphgym_mdgram.gym.run.summary import summary
from graphgym_mdgram.gym.run.unread import configure_checked
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.rows import DONE, aggregate, selected_rows

log = logging.getLogger(__name__)


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main(argv: Sequence[str] | None = None, prog: str | None = None) -> None:
    parser = argparse.ArgumentParser(prog, description="Run one GraphGym config.")
    parser.add_argument("--cfg", type=Path, required=True, help="the YAML config")
    parser.add_argument(
        "--repeat", type=positive, default=1, help="seeds to run, from `seed` on (default: 1)"
    )
    parser.add_argument("--mark_done", action="store_true", help="then rename CFG to CFG_done")
    parser.add_argument(
        "opts", nargs="*", metavar="KEY VALUE", help="config overrides; docs/config.md has the keys"
    )
    add_plugin_argument(parser)
    args = parser.parse_intermixed_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        run(args.cfg, args.repeat, read_overrides(args.opts))
        if args.mark_done:
            args.cfg.rename(f"{args.cfg}_done")


def experiment_folder(config: Path) -> Path:
    return Path(cfg.out_dir, get_fname(str(config)))


def run(config: Path, repeat: int = 1, overrides: Mapping[str, Any] | None = None) -> Path:
    """Run ``repeat`` seeds of a config, and return the experiment's folder."""
    configure_checked(config, overrides or {})
    select_device()
    torch.set_num_threads(cfg.num_threads)
    folder, seeds = experiment_folder(config), list(range(cfg.seed, cfg.seed + repeat))
    if config.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{config} lies in its own results folder. Choose another out_dir.")
    first = _build()  # bad data or a bad model must fail before the folder is touched
    dataset = first[1].loaders[0].dataset
    data = dataset.tasks.digest() if isinstance(dataset, DomainDataset) else ""
    with _logging_to(_screen()), open_experiment(folder, seeds, data):
        for seed in seeds:
            if not (folder / str(seed) / DONE).exists():
                with overridden({"seed": seed, "run_dir": str(folder / str(seed))}):
                    _train(*(first if seed == seeds[0] else _build()))
        aggregate(folder, cfg.round, best_row, cfg.tensorboard_agg)
        log.info(summary(folder, selected_rows(folder, best_row)))
    return folder


def _load() -> GraphGymDataModule:
    with warnings.catch_warnings():
        # PyG warns of its own GraphGym's `dataset.data`, which no user can act on.
        warnings.filterwarnings("ignore", ".*internal storage", module=r"torch_geometric\.graphgym")
        if cfg.dataset.format in ("PyG", "OGB", "tu_split"):
            return load_from_pyg(Path(cfg.dataset.dir, cfg.dataset.name), GraphGymDataModule)
        return GraphGymDataModule()


def _build() -> tuple[GraphGymModule, GraphGymDataModule]:
    seed_everything(cfg.seed)
    try:
        datamodule = _load()
        if cfg.train.mode == "standard":
            check_splits(datamodule)
        return create_model(), datamodule
    except KeyError as error:
        if not str(error.args[0]).endswith("_graph_index"):
            raise
        raise InputError(
            f"The dataset {cfg.dataset.name} has no {error.args[0]}, which GraphGym needs. "
            "For a TU dataset, dataset.format tu_split makes a split."
        ) from error
    except ValueError as error:  # GraphGym's way to refuse a dataset's name or format
        raise InputError(str(error)) from error


def _train(model: GraphGymModule, datamodule: GraphGymDataModule) -> None:
    folder = Path(cfg.run_dir)
    write_config(folder)
    cfg.params = params_count(model)
    loop = train_standard if cfg.train.mode == "standard" else register.train_dict[cfg.train.mode]
    quiet = cfg.print == "stdout"
    with _logging_to(
        logging.NullHandler() if quiet else logging.FileHandler(folder / "logging.log")
    ):
        loop(model, datamodule)
    (folder / DONE).touch()


def _screen() -> logging.Handler:
    if cfg.print != "file":
        return logging.StreamHandler(sys.stdout)
    warnings_only = logging.StreamHandler(sys.stderr)
    warnings_only.setLevel(logging.WARNING)
    return warnings_only


@contextmanager
def _logging_to(handler: logging.Handler) -> Iterator[None]:
    root, level = logging.getLogger(), logging.getLogger().level
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    root.addHandler(handler)
    root.setLevel(logging.INFO)
    try:
        yield
    finally:
        root.setLevel(level)
        root.removeHandler(handler)
        handler.close()
