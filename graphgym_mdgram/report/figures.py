"""The report's figures, sized for the width of a two-column page."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from graphgym_mdgram.report.runs import OURS, Run, Setting, by_known

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "",  # the same figure gives the same file
    "text.parse_math": False,
}
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")

Styles = dict[str, dict[str, Any]]


class Plot(NamedTuple):
    name: str
    title: str
    note: str
    figure: Figure


def plots(runs: list[Run]) -> Iterator[Plot]:
    done = [run for run in runs if run.follows_protocol and run.details]
    usual = list({(run.method, run.setting): run for run in done if not run.variant}.values())
    if usual:
        shown = _leading(usual)
        styles = _styles(shown)
        for draw in (_curves, _times):
            for suffix, ending, chosen in by_known(shown):
                plot = draw(chosen, styles)
                yield plot._replace(name=plot.name + suffix, title=plot.title + ending)
    if swept := _swept(done):
        yield _sweeps(swept)
    for run in usual:
        for details in run.details.values():
            if "alignment" in details:
                yield _alignment(run, details["alignment"])


def _leading(runs: list[Run]) -> list[Run]:
    """Of the heuristics and of GraphGym's networks, only the best for each setting is drawn."""
    best: dict[tuple[str, Setting], Run] = {}
    for run in sorted(runs, key=lambda run: run.values("auc_final").mean()):
        best[run.kind, run.setting] = run
    return [run for run in runs if best[run.kind, run.setting] is run]


def _name(run: Run) -> str:
    return {"heuristic": "best heuristic", "gnn": "best GraphGym gnn"}.get(run.kind, run.method)


def _styles(runs: list[Run]) -> Styles:
    looks = itertools.cycle(itertools.product(("--", ":", "-."), _COLOURS[2:]))
    styles: Styles = {}
    for run, marker in zip({r.kind: r for r in runs}.values(), itertools.cycle("os^Dv<>PXph*")):
        line, colour = ("-", _COLOURS[OURS.index(run.kind)]) if run.kind in OURS else next(looks)
        styles[run.kind] = {
            "color": colour,
            "linestyle": line,
            "marker": marker,
            "label": _name(run),
        }
    return styles


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 3 if count in (5, 6, 9) else 4)
    rows = math.ceil(count / columns)
    size = (7.0 if columns > 1 else 4.5), (2.5 if columns < 3 or rows == 1 else 1.9) * rows + 0.6
    figure = Figure(size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _by_setting(runs: list[Run]) -> tuple[Figure, dict[Setting, Axes]]:
    settings = sorted({run.setting for run in runs})
    figure, panels = _panels(len(settings))
    for setting, axes in zip(settings, panels, strict=True):
        axes.set_title(str(setting))
    return figure, dict(zip(settings, panels, strict=True))


def _finish(figure: Figure, x_label: str, y_label: str) -> Figure:
    handles: dict[str, Any] = {}
    for axes in figure.axes:
        place = axes.get_subplotspec()
        axes.set(
            xlabel=axes.get_xlabel() or x_label,
            ylabel=y_label if place and place.is_first_col() else "",
        )
        handles |= dict(zip(*axes.get_legend_handles_labels()[::-1], strict=True))
    columns = 5 if len(figure.axes) > 1 else 3
    labels = sorted(handles, key=lambda label: not label.startswith("MD-Gram"))
    figure.legend(
        [handles[name] for name in labels], labels, loc="outside lower center", ncols=columns
    )
    return figure


def _curves(runs: list[Run], styles: Styles) -> Plot:
    figure, panels = _by_setting(runs)
    longest = max(details["updates"][-1] for run in runs for details in run.details.values())
    for run in runs:
        updates = min((details["updates"] for details in run.details.values()), key=len)
        curves = [details["curve"][: len(updates)] for details in run.details.values()]
        by_seed, axes = 100 * np.array(curves), panels[run.setting]
        mean, spread, style = by_seed.mean(0), by_seed.std(0), styles[run.kind] | {"marker": ""}
        axes.fill_between(
            updates, mean - spread, mean + spread, color=style["color"], alpha=0.15, lw=0
        )
        if len(updates) == 1:  # nothing is trained, so the score holds throughout
            updates, mean = [0, max(1, longest)], mean.repeat(2)
        ours = run.kind in OURS
        axes.plot(updates, mean, linewidth=1.8 if ours else 1.1, zorder=2 + ours, **style)
    for axes in panels.values():  # random starts near 50 would squeeze all the rest
        heights = np.concatenate([np.asarray(line.get_ydata())[1:] for line in axes.lines])
        margin = 0.5 + 0.1 * np.ptp(heights)
        axes.set_ylim(heights.min() - margin, heights.max() + margin)
    note = (
        "Bands span one standard deviation over seeds. A curve ends where its method stopped, "
        "and may start outside the panel."
    )
    return Plot("adaptation", "Adaptation curves", note, _finish(figure, "updates", "test AUC (%)"))


def _times(runs: list[Run], styles: Styles) -> Plot:
    figure, panels = _by_setting(runs)
    for run in runs:
        seconds = max((run.values("time_train") + run.values("time_adapt_final")).mean(), 1e-3)
        style = styles[run.kind] | {
            "linestyle": "",
            "markersize": 5.5,
            "alpha": 0.8,
            "markeredgewidth": 0,
        }
        panels[run.setting].plot(seconds, 100 * run.values("auc_final").mean(), **style)
    for axes in panels.values():
        axes.set_xscale("log")
        axes.margins(0.12)
        low, high = axes.get_xlim()
        axes.xaxis.set_major_locator(LogLocator(subs=(1,) if high > 30 * low else (1, 2, 5)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    note = "Meta-training plus adaptation to convergence, for one seed and all target graphs."
    figure = _finish(figure, "seconds", "converged AUC (%)")
    return Plot("accuracy_time", "Accuracy against time", note, figure)


def _swept(runs: list[Run]) -> dict[tuple[str, Setting, str], list[Run]]:
    """Runs that differ in one number, by method, setting and key."""
    sweeps: dict[tuple[str, Setting, str], list[Run]] = {}
    for run in runs:
        for key, value in run.variant.items():
            if len(run.variant) == 1 and isinstance(value, int | float) and not run.is_ablation:
                sweeps.setdefault((run.method, run.setting, key), []).append(run)
    for (method, setting, key), members in sweeps.items():
        members += [r for r in runs if (r.method, r.setting, r.variant) == (method, setting, {})]
        members.sort(key=lambda run: run.config[key])
    return sweeps


def _sweeps(sweeps: dict[tuple[str, Setting, str], list[Run]]) -> Plot:
    figure, panels = _panels(len(sweeps))
    for axes, ((method, setting, key), runs) in zip(panels, sweeps.items(), strict=True):
        stages = ("auc", f"{runs[0].config['adapt.updates']} updates"), ("auc_final", "converged")
        for (metric, label), colour, marker in zip(stages, _COLOURS, "os", strict=False):
            means, spreads = (
                [100 * f(run.values(metric)) for run in runs] for f in (np.mean, np.std)
            )
            axes.errorbar(
                range(len(runs)), means, spreads, color=colour, marker=marker, ms=3, label=label
            )
        labels = [f"{run.config[key]:g}" for run in runs]
        axes.set_xticks(range(len(runs)), labels, rotation=45 * (len("".join(labels)) > 14))
        axes.set(title=f"{method}, {setting}", xlabel=key.rpartition(".")[2])
    note = "One key varies in each panel. Bars span one standard deviation over seeds."
    return Plot("sweeps", "Sweeps", note, _finish(figure, "", "test AUC (%)"))


def _alignment(run: Run, picture: dict[str, Any]) -> Plot:
    figure, panels = _panels(2)
    panels[1].sharex(panels[0])
    panels[1].sharey(panels[0])
    clouds = [picture["barycenter"], *(cloud["points"] for cloud in picture["after"].values())]
    reach = 1.4 * np.quantile(np.abs(np.concatenate(clouds)), 0.99, axis=0) + 1e-3
    panels[0].set(xlim=(-reach[0], reach[0]), ylim=(-reach[1], reach[1]))
    for axes, stage in zip(panels, ("before", "after"), strict=True):
        for (name, cloud), colour in zip(picture[stage].items(), itertools.cycle(_COLOURS)):
            label = f"{name} (target)" if name == run.setting.target else name
            axes.scatter(
                *np.transpose(cloud["points"]), s=7, c=colour, alpha=0.6, lw=0, label=label
            )
        centre = np.transpose(picture["barycenter"])
        axes.scatter(*centre, s=9, c="black", marker="+", lw=0.6, label="barycenter")
        distance = np.mean([cloud["distance"] for cloud in picture[stage].values()])
        axes.set_title(f"{stage} alignment: mean distance {distance:.2f}")
    note = (
        f"{run.method} on {run.setting}: node vectors of each domain's first graph under a fresh "
        "feature map, and after the preprocess, on the barycenter's principal axes. Distances are "
        "exact 1-Wasserstein distances to the barycenter, in the full space. "
        "Far outliers are cut off."
    )
    return Plot(
        "alignment", "The common domain", note, _finish(figure, "first axis", "second axis")
    )
