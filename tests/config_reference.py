"""Writes the config reference: python -m tests.config_reference > docs/config.md"""

from dataclasses import fields

import graphgym_mdgram.gym  # noqa: F401  (it registers the other groups)
from graphgym_mdgram.methods.gradient import GradientMethod
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.settings import GROUPS

INTRODUCTION = """# Config keys

Set a key in the YAML, or after it on the command line as `KEY VALUE` or `KEY=VALUE`. Booleans may
be `true`, `yes` or `1` in any case, and `1` serves for `1.0`. `python -m tests.config_reference`
writes this page from the settings classes.

## GraphGym's keys

A change to a key that the method does not read is [refused](running.md#keys-that-take-effect).

| key | meaning here |
|---|---|
| `model.type` | The method. It has the group of the same name below, or is a plain network such as `gnn`. |
| `model.loss_fun` | The link loss of MD-Gram and the paper's baselines: `mdgram_link`, or any registered one. |
| `train.mode` | `meta`, our loop, or `standard`, GraphGym's `train()`. |
| `train.eval_period`, `train.ckpt_period` | Epochs between validations, and between checkpoints. |
| `train.auto_resume` | Keep finished seeds, and refuse a changed config, data or code. |
| `train.share_meta_training` | Reuse the meta-training of a finished run in `out_dir` that differs only at test time. |
| `dataset.format`, `dataset.dir` | `domains` reads one folder a domain from `dataset.dir`. |
| `dataset.node_encoder`, `dataset.node_encoder_name` | The registered encoder that MD-Gram uses as phi. |
| `gnn.layer_type`, `gnn.layers_mp`, `gnn.dim_inner`, `gnn.act` | The backbone of the VGAE-based methods. |
| `gnn.dropout`, `model.edge_decoding` | Their dropout and decoder, described in [Layers](layers.md). |
| `optim.*` | The outer loop; `optim.max_epoch` counts meta-epochs. For a plain network, its own optimizer. |
| `tensorboard_each_run`, `tensorboard_agg` | Write each seed's rows, and their mean, as TensorBoard events. |
| `accelerator`, `num_threads` | `cpu`, `cuda` or `auto`; threads, at most the machine's cores. |
"""  # noqa: E501


def row(key, spec, default):
    choices = ", ".join(f"`{choice}`" for choice in spec.metadata["choices"])
    text = spec.metadata["help"] + (f" One of {choices}." if choices else "")
    return f"| `{key}` | {default} | {text} |"


def table(title, rows):
    return "\n".join([f"\n## {title}\n", "| key | default | meaning |", "|---|---|---|", *rows, ""])


def reference():
    gradient = [name for name, kind in METHODS.items() if issubclass(kind, GradientMethod)]
    baselines = [name for name in gradient if name != "mdgram"]
    text, shared = INTRODUCTION, {}
    for name, group in sorted(GROUPS.items(), key=lambda item: (item[0] in METHODS, item[0])):
        if name not in baselines:
            specs = fields(group)
            text += table(
                f"`{name}`", [row(f"{name}.{f.name}", f, f"`{f.default}`") for f in specs]
            )
        for spec in fields(group) if name in baselines else ():
            shared.setdefault(spec.name, (spec, {}))[1].setdefault(spec.default, []).append(name)
    rows = [
        row(key, spec, "; ".join(f"`{value}`: {', '.join(names)}" for value, names in by.items()))
        for key, (spec, by) in shared.items()
    ]
    return text + table("The paper's baselines and `dgi`, each in its own group", rows)


if __name__ == "__main__":
    print(reference(), end="")
