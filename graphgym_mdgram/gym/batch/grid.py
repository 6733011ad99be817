"""``run/configs_gen.py``: from a base config and a grid file to a folder of configs."""

import argparse
import itertools
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError, exit_on_error, reading
from graphgym_mdgram.gym.batch.budget import ROUNDING, WIDTH, matching_width, read_budget
from graphgym_mdgram.gym.batch.sampling import (
    Axis,
    Block,
    Point,
    controlled_points,
    every_point,
    random_points,
)
from graphgym_mdgram.gym.run.options import configure, read_overrides, read_yaml, typed
from graphgym_mdgram.gym.run.runner import positive
from graphgym_mdgram.gym.run.unread import GENERATED, check_grid
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.keys import nest

MAX_CONFIGS = 10_000
_MAX_NAME_BYTES = 255
_SAMPLE_NUM = 10
_HEADER = f"{GENERATED} from a grid file. Generating again replaces it."

Choice = Callable[[Sequence[Block]], Iterable[Point]]
"""Picks the points of a grid that become configs."""


def read_grid(path: Path) -> list[Block]:
    """GraphGym's format: lines of ``KEY ALIAS [VALUES]``, in blocks that blank lines separate."""
    blocks: list[Block] = [[]]
    for number, line in enumerate(_lines(path), 1):
        if not line.strip():
            blocks.append([])
        elif not line.lstrip().startswith("#"):
            try:
                blocks[-1].append(_axis(line, blocks[-1]))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from error
    if not any(blocks):
        raise InputError(f"{path} has no line of the form KEY ALIAS [VALUES].")
    return [block for block in blocks if block]


def read_aliases(path: Path) -> list[str]:
    """GraphGym's format: the aliases to compare, on the first line."""
    aliases = "".join(_lines(path)[:1]).split()
    if not aliases:
        raise InputError(f"The first line of {path} must list aliases of the grid.")
    return [name_part(alias) for alias in aliases]


def _lines(path: Path) -> list[str]:
    with reading(path, "UTF-8 text"):
        return path.read_text(encoding="utf-8-sig").splitlines()


def _axis(line: str, earlier: Block) -> Axis:
    try:
        key, alias, text = line.split(None, 2)
        values = yaml.load(text, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError):
        values = None
    if not values or not isinstance(values, list):
        raise InputError("expected KEY ALIAS [VALUES], as in optim.base_lr lr [0.01,0.1].")
    alias = name_part(alias)
    if any(key == axis.key or alias == axis.alias for axis in earlier):
        raise InputError(f"this block already has the key {key} or the alias {alias}.")
    return Axis(key, alias, [typed({key: value})[key] for value in values])


def _plain(value: object) -> str:
    """Text that is safe in a file name, and that GraphGym's ``name_to_dict`` splits correctly."""
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    return re.sub(r"[^\w.+-]", "_", text)


def name_part(text: str) -> str:
    """The same outside a value, where GraphGym takes ``-`` for the start of the next alias."""
    return _plain(text).replace("-", "_")


def write_yaml(path: Path, comment: str, values: Mapping[str, Any]) -> None:
    write_text(path, f"{comment}\n{yaml.safe_dump(nest(values))}")


def generate(
    base: Path,
    grid: Path,
    out_dir: Path,
    overrides: Mapping[str, Any],
    choose: Choice = every_point,
    budget: int | None = None,
) -> list[Path]:
    """Every config is checked before the first is written.

    With a ``budget``, each gets the width that gives its model that many parameters.
    """
    stem = name_part(base.stem)
    folder = out_dir / f"{stem}_grid_{_plain(grid.stem)}"
    common = typed(read_yaml(base) | dict(overrides))
    blocks = read_grid(grid)
    if budget and any(axis.key == WIDTH for block in blocks for axis in block):
        raise InputError(f"--config_budget sets {WIDTH}, so that axis of {grid} changes nothing.")
    points = list(itertools.islice(choose(blocks), MAX_CONFIGS + 1))
    if len(points) > MAX_CONFIGS:
        raise InputError(f"{grid} gives more than {MAX_CONFIGS:,} configs. Try --sample.")

    configs: dict[Path, dict[str, Any]] = {}
    for point in points:
        label = _label(point)
        path = folder / f"{stem}-{label}.yaml"
        if len(path.name.encode()) > _MAX_NAME_BYTES:
            raise InputError(f"{grid}: {path.name} is too long a file name. Shorten the aliases.")
        try:
            config = _checked_config(common, point, budget)
        except InputError as error:
            raise InputError(f"{grid}, {label}: {error}") from error
        config["out_dir"] = str(Path(cfg.out_dir, folder.name))
        if configs.setdefault(path, config) != config:
            raise InputError(f"{grid}: two different configs are both named {label}.")
    _check_effects(common, blocks, known=[ROUNDING] if budget else [])

    for path, config in configs.items():
        write_yaml(path, _HEADER, config)
    for path in set(folder.glob("*.yaml")) - configs.keys():
        if path.read_bytes().startswith(_HEADER.encode()):
            path.unlink()
    return list(configs)


def _check_effects(common: dict[str, Any], blocks: list[Block], known: list[str]) -> None:
    """Refuse keys that change nothing, apart from those whose effect is ``known``."""
    base = {key: value for key, value in common.items() if key not in known}
    axes = [{axis.key: axis.values for axis in block if axis.key not in known} for block in blocks]
    for note in check_grid(base, axes):
        print(f"note: {note}", file=sys.stderr)


def _label(point: Point) -> str:
    parts = [f"sample={point.compared}"] if point.compared else []
    for axis, value in zip(point.block, point.values, strict=True):
        parts.append(f"{axis.alias}={_plain(value)}")
    return "-".join(parts)


def _checked_config(common: dict[str, Any], point: Point, budget: int | None) -> dict[str, Any]:
    """Also leaves it as the current config."""
    keys = (axis.key for axis in point.block)
    config = common | dict(zip(keys, point.values, strict=True))
    configure(config)
    if budget:
        config[WIDTH] = matching_width(budget)
    return config


def _choice(args: argparse.Namespace) -> Choice:
    count = args.sample_num or _SAMPLE_NUM
    if args.sample_alias:
        return partial(controlled_points, count=count, aliases=read_aliases(args.sample_alias))
    if args.sample:
        return partial(random_points, count=count)
    if args.sample_num:
        raise InputError("--sample_num goes with --sample or --sample_alias.")
    return every_point


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Write one config for each point of a grid.")
    parser.add_argument("--config", type=Path, required=True, help="the base YAML")
    parser.add_argument("--grid", type=Path, required=True, help="lines of KEY ALIAS [VALUES]")
    parser.add_argument(
        "--out_dir", type=Path, default="configs", help="the new folder's parent (default: configs)"
    )
    parser.add_argument("--sample", action="store_true", help="write random points of the grid")
    parser.add_argument(
        "--sample_alias",
        type=Path,
        metavar="FILE",
        help="aliases to compare: each takes all its values at random points of the other axes",
    )
    parser.add_argument(
        "--sample_num", type=positive, help=f"random points to draw (default: {_SAMPLE_NUM})"
    )
    parser.add_argument(
        "--config_budget",
        type=Path,
        metavar="YAML",
        help=f"set {WIDTH} so that every model has as many parameters as this config's",
    )
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE", help="overrides of the base")
    add_plugin_argument(parser)
    args = parser.parse_intermixed_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        budget = read_budget(args.config_budget) if args.config_budget else None
        overrides = read_overrides(args.opts)
        paths = generate(args.config, args.grid, args.out_dir, overrides, _choice(args), budget)
        print(f"{len(paths)} configs in {paths[0].parent}")
