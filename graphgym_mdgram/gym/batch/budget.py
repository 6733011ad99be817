"""GraphGym's computational budget: the width at which a model has a baseline's parameters.

PyG's ``match_baseline_cfg`` gives the same widths, but never returns for a model whose size the
width does not change.
"""

from bisect import bisect_left, bisect_right
from functools import cache
from pathlib import Path

from torch_geometric.graphgym.config import cfg
from torch_geometric.graphgym.utils.comp_budget import get_stats

from graphgym_mdgram.errors import InputError
from graphgym_mdgram.gym.plugin.config import overridden
from graphgym_mdgram.gym.run.options import configure, read_yaml

WIDTH = "gnn.dim_inner"
ROUNDING = "model.match_upper"
_MAX_WIDTH = 2**14


def read_budget(path: Path) -> int:
    """The parameters of a config's model, with one input feature and one output."""
    configure(read_yaml(path))
    if not (budget := get_stats()):
        raise InputError(f"The model of {path} has no parameters to match.")
    return budget


def matching_width(budget: int) -> int:
    """For the current config: the least width that reaches ``budget``.

    Without ``model.match_upper``, it is the greatest that stays within it.
    """

    @cache
    def parameters(width: int) -> int:
        with overridden({WIDTH: width}):
            return get_stats()

    enough = cfg.gnn.dim_inner
    if parameters(enough) == parameters(2 * enough):
        raise InputError(f"{WIDTH} does not change the size of model.type {cfg.model.type}.")
    while parameters(enough) < budget:
        enough *= 2
        if enough > _MAX_WIDTH:
            raise InputError(f"No {WIDTH} up to {_MAX_WIDTH:,} gives {budget:,} parameters.")
    widths = range(1, enough + 1)
    if cfg.model.match_upper:
        return widths[bisect_left(widths, budget, key=parameters)]
    if parameters(1) > budget:
        raise InputError(f"Even {WIDTH} 1 gives more than {budget:,} parameters.")
    return widths[bisect_right(widths, budget, key=parameters) - 1]
