"""The seeds of runs: pooling those of one config, and finding those that several runs share."""

from collections.abc import Sequence
from dataclasses import replace

from graphgym_mdgram.report.run import Run


def pool_seeds(runs: Sequence[Run]) -> list[Run]:
    """Join the runs that differ in ``seed`` alone, as a grid with that axis writes them.

    Plain GraphGym runs stay apart, since their table has a row for each name.
    """
    by_config: dict[str, dict[int, Run]] = {}
    apart = []
    for run in runs:
        rest = sorted(item for item in run.config.items() if item[0] != "seed")
        by_seed = by_config.get(repr(rest), {})
        if run.follows_protocol and run.config["seed"] not in by_seed:
            by_config[repr(rest)] = by_seed | {run.config["seed"]: run}
        else:
            apart.append(run)
    return [*map(_joined, by_config.values()), *apart]


def _joined(by_seed: dict[int, Run]) -> Run:
    runs = [by_seed[first] for first in sorted(by_seed)]
    planned = {first + later for first, run in by_seed.items() for later in range(run.planned)}
    return replace(
        runs[0],
        planned=len(planned),
        rows={seed: row for run in runs for seed, row in run.rows.items()},
        details={seed: own for run in runs for seed, own in run.details.items()},
    )


def shared_seeds(runs: Sequence[Run]) -> list[str] | None:
    """Those to compare the runs on, or ``None`` if they have none in common.

    Seeds split the edges differently, so a run that lacks a hard seed would gain from it.
    """
    return sorted(set.intersection(*(set(run.rows) for run in runs))) or None
