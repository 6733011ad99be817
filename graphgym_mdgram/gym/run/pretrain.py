"""``run/pretrain.py``: meta-train MD-Gram+ on a folder of domains, for ``mdgram predict``."""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

from graphgym_mdgram.datasets.domains import local_domains
from graphgym_mdgram.errors import InputError, exit_on_error
from graphgym_mdgram.gym.run.options import read_overrides
from graphgym_mdgram.gym.run.runner import run
from graphgym_mdgram.io.atomic import write_text
from graphgym_mdgram.io.model_file import read_model, write_model
from graphgym_mdgram.plugins import add_plugin_argument, load_plugins
from graphgym_mdgram.predict.predictor import PRETRAINED

_CONFIG = """
dataset: {format: domains, task: link_pred}
train: {mode: meta, eval_period: 10}
model: {type: mdgram_plus}
optim: {base_lr: 0.005, scheduler: cos, max_epoch: 60}
mdgram_plus: {resplits: 2, generated_tasks: 300}
"""


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Meta-train the model that the package ships.")
    parser.add_argument("domains", type=Path, help="a folder with one folder for each domain")
    parser.add_argument(
        "--exclude",
        default="facebook+twitch+wiki_squirrel",
        help="domains to leave out, joined by + (default: the three under the GPL)",
    )
    parser.add_argument("--out", type=Path, default=PRETRAINED, help="default: the packaged file")
    parser.add_argument("opts", nargs="*", metavar="KEY VALUE", help="config overrides")
    add_plugin_argument(parser)
    args = parser.parse_intermixed_args(argv)
    with exit_on_error(), tempfile.TemporaryDirectory() as scratch:
        load_plugins(args.plugin)
        sources = sorted(set(local_domains(args.domains)) - set(args.exclude.split("+")))
        if not sources:
            raise InputError(f"There is no domain to train on in {args.domains}.")
        config = Path(scratch, "pretrain.yaml")
        write_text(config, _CONFIG)
        fixed = {"dataset.dir": args.domains, "domains.sources": "+".join(sources), "seed": 0}
        folder = run(config, 1, read_overrides(args.opts) | fixed | {"out_dir": scratch})
        write_model(args.out, read_model(folder / "0"))
        print(f"Trained on {', '.join(sources)}, and saved as {args.out}")
