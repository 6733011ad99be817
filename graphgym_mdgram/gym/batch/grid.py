"""``run/configs_gen.py``: from a base config and a grid file to a folder of configs."""

import argparse
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from torch_geometric.graphgym.config import cfg

from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.gym.run.options import configure, read_overrides, read_yaml, typed
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.results.keys import nest

MAX_CONFIGS = 10_000
_HEADER = "# Generated from a grid file. Generating again replaces it.\n"


class Axis(NamedTuple):
    key: str
    alias: str
    values: list[Any]


def read_grid(path: Path) -> list[list[Axis]]:
    """GraphGym's format: lines of ``KEY ALIAS [VALUES]``, in blocks that blank lines separate."""
    blocks: list[list[Axis]] = [[]]
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}") from error
    for number, line in enumerate(lines, 1):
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


def _axis(line: str, earlier: list[Axis]) -> Axis:
    try:
        key, alias, text = line.split(None, 2)
        values = yaml.load(text, yaml.BaseLoader)
    except (ValueError, yaml.YAMLError):
        values = None
    if not values or not isinstance(values, list):
        raise InputError("expected KEY ALIAS [VALUES], as in optim.base_lr lr [0.01,0.1].")
    alias = _plain(alias).replace("-", "_")
    if any(key == axis.key or alias == axis.alias for axis in earlier):
        raise InputError(f"this block already has the key {key} or the alias {alias}.")
    return Axis(key, alias, [typed({key: value})[key] for value in values])


def _plain(value: object) -> str:
    """Text that is safe in a file name, and that GraphGym's ``name_to_dict`` splits correctly."""
    text = "+".join(map(str, value)) if isinstance(value, list) else str(value)
    return re.sub(r"[^\w.+-]", "_", text)


def generate(base: Path, grid: Path, out_dir: Path, overrides: dict[str, str]) -> list[Path]:
    """Every config is checked before the first is written."""
    stem = _plain(base.stem).replace("-", "_")
    name, common = f"{stem}_grid_{_plain(grid.stem)}", typed(read_yaml(base) | overrides)
    configs: dict[Path, dict[str, Any]] = {}
    for block in read_grid(grid):
        for values in itertools.product(*(axis.values for axis in block)):
            chosen = list(zip(block, values, strict=True))
            label = "".join(f"-{axis.alias}={_plain(value)}" for axis, value in chosen)
            config = common | {axis.key: value for axis, value in chosen}
            try:
                configure(config)
            except InputError as error:
                raise InputError(f"{grid}, {label[1:]}: {error}") from error
            config["out_dir"] = str(Path(cfg.out_dir, name))
            if configs.setdefault(out_dir / name / f"{stem}{label}.yaml", config) != config:
                raise InputError(f"{grid}: two different configs are both named {label[1:]}.")
            if len(configs) > MAX_CONFIGS:
                raise InputError(f"{grid} gives more than {MAX_CONFIGS:,} configs.")
    for path, config in configs.items():
        write_text(path, _HEADER + yaml.safe_dump(nest(config)))
    for path in set((out_dir / name).glob("*.yaml")) - configs.keys():
        if path.read_bytes().startswith(_HEADER.strip().encode()):
            path.unlink()
    return list(configs)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Write one config for each point of a grid.")
    parser.add_argument("--config", type=Path, required=True, help="the base YAML")
    parser.add_argument("--grid", type=Path, required=True, help="lines of KEY ALIAS [VALUES]")
    parser.add_argument("--out_dir", type=Path, default="configs", help="parent of the new folder")
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE", help="overrides of the base")
    add_plugin_argument(parser)
    args = parser.parse_intermixed_args(argv)
    with exit_on_error():
        load_plugins(args.plugin)
        paths = generate(args.config, args.grid, args.out_dir, read_overrides(args.opts))
        print(f"{len(paths)} configs in {paths[0].parent}")
