"""TU datasets such as MUTAG, with the split that GraphGym makes only for OGB's."""

import numpy as np
import torch
from torch_geometric.datasets import TUDataset
from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.register import register_loader
from torch_geometric.transforms import Constant

from graphgym_mdgram.errors import InputError


@register_loader("mdgram_tu")
def load_tu(format: str, name: str, dataset_dir: str) -> TUDataset | None:
    """Split by the shares in ``dataset.split`` and by the seed; classes keep their proportions."""
    if format != "tu_split":
        return None
    from sklearn.model_selection import train_test_split  # slow to import

    shares = cfg.dataset.split
    if len(shares) != 3 or min(shares) <= 0 or abs(sum(shares) - 1) > 1e-6:
        raise InputError(f"dataset.split must be three positive shares that add up to 1: {shares}.")
    dataset = TUDataset(dataset_dir, name)
    if dataset.num_node_features == 0:
        dataset.transform = Constant()
    labels = None if cfg.dataset.task_type == "regression" else dataset.y.numpy()
    rest = np.arange(len(dataset))
    for split, share in (("test", shares[2]), ("val", shares[1])):
        rest, held = train_test_split(
            rest,
            test_size=max(1, round(share * len(dataset))),
            stratify=None if labels is None else labels[rest],
            random_state=cfg.seed,
        )
        dataset._data[f"{split}_graph_index"] = torch.from_numpy(held)
    dataset._data["train_graph_index"] = torch.from_numpy(rest)
    return dataset
