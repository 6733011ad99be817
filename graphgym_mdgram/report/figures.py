"""The report's figures."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from graphgym_mdgram.report.metrics import main_title, updates_of
from graphgym_mdgram.report.panels import COLOURS, Look, Plot, finish, looks, panels, whole_ticks
from graphgym_mdgram.report.plain_sweeps import plain_sweeps
from graphgym_mdgram.report.run import Run, Setting
from graphgym_mdgram.report.runs import by_known, grouped
from graphgym_mdgram.report.scores import SPREAD
from graphgym_mdgram.report.selection import best_on_validation, fullest, representatives
from graphgym_mdgram.results.spread import spread

_FAMILIES = {"heuristic": "best heuristic", "gnn": "best GraphGym gnn"}
"""Of each of these kinds, one curve is drawn."""
_SECOND_TICKS = (0, *(digit * 10**power for power in range(7) for digit in (1, 3)))
_MAX_SECOND_TICKS = 7
_UPRIGHT_LABEL_CHARACTERS = 14
"""Tick labels that are longer, all together, are slanted."""

Sweep = tuple[str, Setting, str]
"""A method, a setting, and the key that varies."""


def plots(runs: list[Run]) -> Iterator[Plot]:
    done = [run for run in runs if run.follows_protocol and run.details]
    subjects = dict.fromkeys(run.method for run in done if run.is_subject)
    others = dict.fromkeys(_curve_name(run) for run in done if not run.is_subject)
    styles = looks(list(subjects), list(others))
    for draw, metric in ((_curves, "auc"), (_times, "main_final")):
        for part in by_known(_drawn(done, metric)):
            plot = draw(part.runs, styles)
            yield plot._replace(name=plot.name + part.suffix, title=plot.title + part.ending)
    if sweeps := _find_sweeps(fullest(done)):
        yield _sweeps(sweeps)
    yield from plain_sweeps(runs)
    for run in done:
        for details in run.details.values():
            if "alignment" in details:
                yield _alignment(run, details["alignment"])


def _curve_name(run: Run) -> str:
    return run.method if run.is_subject else _FAMILIES.get(run.kind, run.method)


def _drawn(runs: list[Run], metric: str) -> list[Run]:
    curves = grouped(representatives(runs, metric), lambda run: (_curve_name(run), run.setting))
    return [best_on_validation(candidates, metric) for candidates in curves.values()]


def _choice_note(runs: list[Run]) -> str:
    if any(run.choice or _curve_name(run) != run.method for run in runs):
        return " Validation edges choose among a method's variants, and what is called the best."
    return ""


def _panels_by_setting(runs: list[Run]) -> tuple[Figure, dict[Setting, Axes]]:
    settings = sorted({run.setting for run in runs})
    figure, axes = panels(len(settings))
    for setting, panel in zip(settings, axes, strict=True):
        panel.set_title(str(setting).replace(", ", ",\n"))
    return figure, dict(zip(settings, axes, strict=True))


def _subject_names(runs: list[Run]) -> list[str]:
    return [run.method for run in runs if run.is_subject]


def _curves(runs: list[Run], styles: dict[str, Look]) -> Plot:
    figure, panel_of = _panels_by_setting(runs)
    longest = max(details["updates"][-1] for run in runs for details in run.details.values())
    for run in runs:
        _draw_curve(panel_of[run.setting], run, styles[_curve_name(run)], max(1, longest))
    for axes in panel_of.values():
        # Random starts near 50 would squeeze all the rest, so first points do not set the range.
        heights = np.concatenate([np.asarray(line.get_ydata())[1:] for line in axes.lines])
        margin = 0.5 + 0.1 * np.ptp(heights)
        axes.set_ylim(heights.min() - margin, heights.max() + margin)
        whole_ticks(axes.xaxis)
    note = (
        f"Bands span one {SPREAD.label}. A curve ends where its method stopped, and may start "
        f"outside the panel.{_choice_note(runs)}"
    )
    finish(figure, "updates", "test AUC (%)", _subject_names(runs))
    return Plot("adaptation", "Adaptation curves", note, figure)


def _draw_curve(axes: Axes, run: Run, look: Look, last_update: int) -> None:
    updates = min((details["updates"] for details in run.details.values()), key=len)
    by_seed = 100 * np.array([details["curve"][: len(updates)] for details in run.details.values()])
    mean = by_seed.mean(0)
    band = np.array([spread(seeds, SPREAD) for seeds in by_seed.T])
    axes.fill_between(updates, mean - band, mean + band, color=look.colour, alpha=0.15, lw=0)
    if len(updates) == 1:  # nothing is trained, so the score holds throughout
        updates = [0, last_update]
        mean = mean.repeat(2)
    axes.plot(
        updates,
        mean,
        color=look.colour,
        linestyle=look.line,
        linewidth=1.8 if run.is_subject else 1.1,
        zorder=3 if run.is_subject else 2,
        label=_curve_name(run),
    )


def _times(runs: list[Run], styles: dict[str, Look]) -> Plot:
    figure, panel_of = _panels_by_setting(runs)
    for run in runs:
        look = styles[_curve_name(run)]
        panel_of[run.setting].plot(
            (run.values("time_train") + run.values("time_adapt_final")).mean(),
            100 * run.values("main_final").mean(),
            color=look.colour,
            linestyle="",
            marker=look.marker,
            markersize=7 if run.is_subject else 5.5,
            markeredgewidth=0,
            alpha=0.8,
            clip_on=False,  # an untrained method lies on the axis
            label=_curve_name(run),
        )
    for axes in panel_of.values():
        axes.margins(y=0.12)
        _seconds_axis(axes)
    note = (
        "Meta-training plus adaptation to convergence, for one seed and all target graphs. The "
        f"scale is logarithmic above one second.{_choice_note(runs)}"
    )
    finish(figure, "seconds", f"converged {main_title(runs)} (%)", _subject_names(runs))
    return Plot("accuracy_time", "Accuracy against time", note, figure)


def _seconds_axis(axes: Axes) -> None:
    longest = max(1.0, 1.5 * axes.dataLim.xmax)
    ticks = [tick for tick in _SECOND_TICKS if tick <= longest]
    if len(ticks) > _MAX_SECOND_TICKS:
        ticks = [0, *ticks[1::2]]  # powers of ten
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set_xlim(0, longest)
    axes.set_xticks(ticks, map(str, ticks))
    axes.xaxis.set_minor_locator(NullLocator())


def _find_sweeps(runs: list[Run]) -> dict[Sweep, list[Run]]:
    """Runs that differ in one number, in its order."""
    sweeps: dict[Sweep, list[Run]] = {}
    for run in runs:
        if len(run.variant) == 1 and not run.is_ablation:
            ((key, value),) = run.variant.items()
            if isinstance(value, int | float):
                sweeps.setdefault((run.method, run.setting, key), []).append(run)
    usual = {(run.method, run.setting): run for run in runs if not run.variant}
    for (method, setting, key), members in sweeps.items():
        if (method, setting) in usual and key in usual[method, setting].varied:
            members.append(usual[method, setting])
        members.sort(key=lambda run: run.varied[key])
    return sweeps


def _sweeps(sweeps: dict[Sweep, list[Run]]) -> Plot:
    figure, all_axes = panels(len(sweeps))
    for axes, ((method, setting, key), runs) in zip(all_axes, sweeps.items(), strict=True):
        places = range(len(runs))
        stages = {"main": f"{updates_of(runs)} updates", "main_final": "converged"}
        for (metric, stage), colour, marker in zip(stages.items(), COLOURS, "os", strict=False):
            test = [100 * run.values(metric) for run in runs]
            means = [values.mean() for values in test]
            bars = [spread(values, SPREAD) for values in test]
            axes.errorbar(
                places, means, bars, color=colour, marker=marker, ms=3, label=f"test, {stage}"
            )
            validation = [100 * run.values(f"val_{metric}").mean() for run in runs]
            axes.plot(places, validation, ":", color=colour, label=f"validation, {stage}")
        labels = [f"{run.varied[key]:g}" for run in runs]
        is_crowded = len("".join(labels)) > _UPRIGHT_LABEL_CHARACTERS
        axes.set_xticks(places, labels, rotation=45 if is_crowded else 0)
        axes.set(title=f"{method}\n{setting}", xlabel=key.rpartition(".")[2])
    note = f"One key varies in each panel. Bars span one {SPREAD.label}."
    finish(figure, "", f"{main_title([runs[0] for runs in sweeps.values()])} (%)")
    return Plot("sweeps", "Sweeps", note, figure)


def _alignment(run: Run, picture: dict[str, Any]) -> Plot:
    figure, both = panels(2)
    aligned = [picture["barycenter"], *(cloud["points"] for cloud in picture["after"].values())]
    reach = 1.4 * np.quantile(np.abs(np.concatenate(aligned)), 0.99, axis=0) + 1e-3
    for axes, stage in zip(both, ("before", "after"), strict=True):
        for (name, cloud), colour in zip(picture[stage].items(), itertools.cycle(COLOURS)):
            label = f"{name} (target)" if name == run.setting.target else name
            x, y = np.transpose(cloud["points"])
            axes.scatter(x, y, s=7, c=colour, alpha=0.6, lw=0, label=label)
        x, y = np.transpose(picture["barycenter"])
        axes.scatter(x, y, s=9, c="black", marker="+", lw=0.6, label="barycenter")
        distance = np.mean([cloud["distance"] for cloud in picture[stage].values()])
        axes.set_title(f"{stage} alignment: mean distance {distance:.2f}")
        axes.set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
        whole_ticks(axes.xaxis)
    note = (
        f"{run.label} on {run.setting}: node vectors of each domain's first graph under a fresh "
        "feature map, and after the preprocess, on the barycenter's principal axes. Distances are "
        "exact 1-Wasserstein distances to the barycenter, in the full space. "
        "Far outliers are cut off."
    )
    return Plot("alignment", "The common domain", note, finish(figure, "first axis", "second axis"))
