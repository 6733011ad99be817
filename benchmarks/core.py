"""The meta-epoch: beside the plain version, at larger sizes, and for each method."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from benchmarks.common import DEVICE, chosen, once, peak_memory, seconds, show
from benchmarks.training import configured, epoch_beside_plain, meta_epoch, sources
from graphgym_mdgram.gym.plugin.layers import LAYERS
from graphgym_mdgram.methods.registry import METHODS
from graphgym_mdgram.transport.critic import has_bfloat16
from tests import oracle

BACKBONE_TARGETS = {
    **dict.fromkeys(("ginconv", "sageconv", "mdgram_sage_mean", "mdgram_nn4g"), 1.5),
    **dict.fromkeys(("mdgram_dgc", "mdgram_dcnn", "mdgram_cheb", "gatconv"), 2.5),
}


def epoch() -> None:
    """A default MD-Gram meta-epoch on 15 graphs of 1,200 to 2,800 nodes, then of 2,000 each."""
    method = configured()
    learner, step = meta_epoch(method, sources())
    whole, plain = seconds(step, 9), seconds(lambda: oracle.backward(learner))
    clouds = method.clouds(learner.inputs(), learner.graphs).detach()
    steps = method.settings.critic_steps
    phases = {
        "feature maps, forward": seconds(learner.inputs),
        "barycenter": seconds(lambda: method.move_centre(clouds)),
        "critics": seconds(lambda: method.critics(clouds).ascend(clouds, method.centre, steps)),
    }
    phases["inner loops and all backward passes"] = whole - sum(phases.values())
    show("meta-epoch", f"{whole:.3f} s")
    for name, took in phases.items():
        show(f"  {name}", f"{took:.3f} s")
    show("plain per-task version", f"{plain:.3f} s", f"{plain / whole:.1f}x")
    whole, plain = epoch_beside_plain(sources(spread=0))
    show("with equal sizes", f"{whole:.3f} s", f"plain {plain:.3f} s", f"{plain / whole:.1f}x")


def scaling() -> None:
    """Ten times the nodes, and ten times the graphs."""
    usual = seconds(meta_epoch(configured(), sources())[1], 5)
    for name, shape in (("nodes", (15, 20_000)), ("graphs", (150, 2000))):
        took = seconds(meta_epoch(configured(), sources(*shape))[1], 2)
        show(f"meta-epoch, ten times the {name}", f"{took:.2f} s", f"{took / usual:.1f}x")


def authors() -> None:
    """The sizes of the authors' program, against this machine's matrix-product rate."""
    square = torch.randn(4096, 4096, device=DEVICE)
    peak = 2 * 4096**3 / seconds(partial(torch.mm, square, square))
    del square
    sizes = {"mdgram.critic_steps": 60, "mdgram.critic_bfloat16": False}
    method = configured("paper/product", **sizes)
    took, s = seconds(meta_epoch(method, sources())[1], 1, DEVICE.type == "cuda"), method.settings
    # Only the critics' products count: forward, weight gradients, and hidden-layer gradients.
    first = 2 * (s.num_node_vectors + 2 * s.num_edge_vectors) * s.dim * s.critic_width
    hidden = (
        2 * (s.num_node_vectors + s.num_edge_vectors) * (s.critic_layers - 1) * s.critic_width**2
    )
    rate = 15 * s.critic_steps * 2 * (2 * first + 3 * hidden) / took
    share = f"{rate / peak:.0%} of {peak / 1e9:.0f} GFLOP/s"
    show("float32 meta-epoch", f"{took:.1f} s", peak_memory(), share)
    if has_bfloat16(DEVICE):
        learner, step = meta_epoch(
            configured("paper/product", **{"mdgram.critic_steps": 60}), sources()
        )
        took = once(step)
        show("bfloat16 meta-epoch", f"{took:.1f} s", peak_memory())
        plain = once(lambda: oracle.backward(learner))
        show("plain per-task version", f"{plain:.1f} s", f"{plain / took:.1f}x")


def backbones(only: Sequence[str] = ()) -> None:
    """A meta-epoch on 15 graphs of 2,000 nodes with each backbone, as a multiple of the GCN's."""
    names, tasks = chosen(BACKBONE_TARGETS, only), sources(spread=0)
    gcn, plain = epoch_beside_plain(tasks, 5)
    show("gcnconv", f"{gcn:.2f} s", f"the plain version takes {plain / gcn:.1f}x (at least 4)")
    for name in names:
        took = seconds(meta_epoch(configured(**{"gnn.layer_type": name}), tasks)[1])
        show(name, f"{took:.2f} s", f"{took / gcn:.2f}x (at most {BACKBONE_TARGETS[name]})")


def methods() -> None:
    """Each method and backbone: a meta-epoch, and ten updates on five graphs."""
    tasks = sources()
    cases = [{"model.type": name} for name in METHODS if name != "heuristic"]
    cases += [{"gnn.layer_type": name} for name in ("gatconv", "ginconv", *LAYERS)]
    for case in cases:
        method = configured(**case)

        def adapt(method: Any = method) -> None:
            tuning = method.adapt([task.graph for task in tasks[:5]])
            for _ in range(10):
                tuning.step()

        trains = method.meta_learner(tasks[:1]) is not None
        took = seconds(meta_epoch(method, tasks)[1], 1, "model.type" in case) if trains else 0
        show(*case.values(), f"epoch {took:.2f} s", f"adapt {once(adapt):.2f} s")
