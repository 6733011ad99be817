"""MD-Gram+'s config keys."""

from dataclasses import dataclass

from graphgym_mdgram.settings import Settings, option

_GROUPS_BY_SWITCH = {
    "paths": ("paths", "degrees"),
    "spectrum": ("spectrum",),
    "features": ("features",),
    "manifold": ("manifold",),
    "kernels": ("kernels", "low_rank"),
    "ridge": ("ridge",),
    "lookalikes": ("lookalikes",),
    "attributes": ("direction", "weights", "recency", "non_links"),
}
_ALWAYS_WEIGHTED = "paths", "spectrum", "features", "manifold"


@dataclass(frozen=True)
class MDGramPlusSettings(Settings):
    group = "mdgram_plus"

    paths: bool = option(True, "Signals from degrees, common neighbours and short paths.")
    spectrum: bool = option(True, "Signals from the known edges' leading eigenvectors.")
    features: bool = option(True, "Signals from raw, whitened and smoothed features.")
    manifold: bool = option(True, "Signals from the graph of look-alike nodes.")
    kernels: bool = option(
        True, "Signals from polynomial and low-rank kernels, and their standings.", formerly=False
    )
    ridge: bool = option(True, "Signals from ridge regressions, as in EASE.", formerly=False)
    lookalikes: bool = option(
        True, "Signals from the links of nodes with similar features.", formerly=False
    )
    attributes: bool = option(
        True, "Signals from direction, weights, times and known non-links.", formerly=False
    )
    gating: bool = option(True, "Let the graph's signature gate the network.")
    hidden: int = option(64, "Width of the MLP.", at_least=1)
    dropout: float = option(0.1, "Share of signals hidden from a task.", at_least=0, below=1)

    folds: int = option(10, "Known edges are hidden and described in this many parts.", at_least=2)
    support_edges: int = option(
        8192, "The most known edges in a target's support set.", test_time=True, at_least=1
    )
    negatives: int = option(1, "Its random non-edges, as a multiple of that bound.", at_least=1)
    support_lists: int = option(
        2048,
        "Its lists of candidates, or up to four times as many on a large graph. 0 uses none.",
        formerly=0,
        at_least=0,
    )
    finetune_lr: float = option(0.002, "Adam's rate on the target.", test_time=True, above=0)

    source_edges: int = option(1024, "`support_edges` of a meta-training task.", at_least=1)
    resplits: int = option(
        1, "Further tasks from each source graph, with 5% to 90% of edges known.", at_least=0
    )
    generated_tasks: int = option(48, "Further tasks from random generated domains.", at_least=0)
    other_kinds: float = option(
        0.0,
        "Share of further tasks that are made directed, two-sided, weighted, timed or labelled.",
        at_least=0,
        at_most=1,
    )
    outer_steps: int = option(20, "Outer steps an epoch.", at_least=1)
    lr_scale: float = option(1.0, "Outer rate, as a multiple of `optim.base_lr`.", above=0)
    batch_tasks: int = option(4, "Tasks in an outer step.", at_least=1)
    episode_edges: int = option(
        128, "Edges, and as many random non-edges, in a task's part of it.", at_least=1
    )
    episode_lists: int = option(16, "Lists of candidates in that part.", at_least=1)

    @property
    def groups(self) -> list[str]:
        """The groups of signals that are switched on."""
        switched = (own for switch, own in _GROUPS_BY_SWITCH.items() if getattr(self, switch))
        return [group for own in switched for group in own]

    @property
    def weighted_groups(self) -> set[str]:
        """Those that the network has weights for. Four have theirs even when switched off."""
        return {*self.groups, *(g for name in _ALWAYS_WEIGHTED for g in _GROUPS_BY_SWITCH[name])}
