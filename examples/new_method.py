"""A new method in one file, run beside MD-Gram and compared with it in a paired test.

    python examples/new_method.py results/example [KEY VALUE ...]

It uses the generated domains, unless the trailing config keys name others. The file is also a
plugin for grids and tuning: --plugin examples/new_method.py, with model.type alike.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import torch.nn.functional as F
from torch_geometric.nn import APPNP

from graphgym_mdgram import register_method
from graphgym_mdgram.cli.main import main as mdgram
from graphgym_mdgram.graph.features import node_features
from graphgym_mdgram.gym.run.runner import main as run
from graphgym_mdgram.methods.base import Adaptation, Method
from graphgym_mdgram.settings import Settings, option

BASE = Path(__file__).parents[1] / "configs" / "grids" / "base.yaml"


@dataclass(frozen=True)
class AlikeSettings(Settings):
    group = "alike"
    popularity: float = option(0.1, "The weight of each end's log degree.", test_time=True)


@register_method
class Alike(Method):
    """Links nodes that are popular, and whose features are alike once they are smoothed."""

    settings_type = AlikeSettings

    def score(self, graph, pairs):
        x = F.normalize(APPNP(K=10, alpha=0.2)(node_features(graph), graph.edge_index))
        popularity = graph.degrees().log1p()[pairs].sum(0)
        return (x[pairs[0]] * x[pairs[1]]).sum(1) + self.settings.popularity * popularity

    def adapt(self, graphs):
        return Scores(self, graphs)


class Scores(Adaptation):
    """``graphs`` are the target's, with their known edges alone."""

    useful_steps = 0  # it learns nothing on the target

    def __init__(self, method, graphs):
        self.method = method
        self.graphs = graphs

    def scorer(self, pairs):
        return lambda: list(map(self.method.score, self.graphs, pairs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Test a new method against MD-Gram.")
    parser.add_argument("out", type=Path, help="the folder for the runs and the report")
    parser.add_argument("keys", nargs="*", metavar="KEY VALUE", help="config overrides")
    args = parser.parse_args()

    folders = {name: str(args.out / name) for name in ("alike", "mdgram")}
    for name, folder in folders.items():  # on the same splits and negatives
        run(["--cfg", str(BASE), *args.keys, "model.type", name, "out_dir", folder])
    mdgram(["report", *folders.values(), "--out", str(args.out / "report")])
    print((args.out / "report" / "tables" / "paired_auc.md").read_text("utf-8"))
