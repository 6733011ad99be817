"""Tables that test one run against another."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from statistics import fmean

from graphgym_mdgram.report import paper
from graphgym_mdgram.report.match import Match
from graphgym_mdgram.report.run import Run
from graphgym_mdgram.report.runs import by_known, grouped
from graphgym_mdgram.report.seeds import shared_seeds
from graphgym_mdgram.report.selection import best_on_validation, representatives
from graphgym_mdgram.report.sheet import Cell, Sheet
from graphgym_mdgram.report.variants import describe

_HEADER = ["setting", "method", "", "against", "", "difference ± s.e.", "error", "won", "p"]
_BY_GRAPH = "the target's graphs, each averaged over the shared seeds"
_BY_SEED = "seeds, each averaged over the target's graphs"
_UNCORRECTED = "The p-values are not corrected for the number of tests."
_SETTINGS_FOR_A_MEAN = 3


def paired_sheets(runs: list[Run], metric: str, title: str) -> Iterator[Sheet]:
    scored = [run for run in runs if run.has(metric) and run.details]
    chosen = _with_subjects(representatives(scored, metric), metric)
    papers = [
        replace(run, is_subject=run.kind == "mdgram") for run in chosen if run.kind in paper.METHODS
    ]
    for name, heading, field in (
        ("paired", "Against the best rival", chosen),
        ("paper", "Against the best of the paper's baselines", papers),
    ):
        if matches := _shared(_against_best(field, metric)):
            sheet = _listed(f"{name}_{metric}", f"{heading}: {title}", matches)
            sheet.note += f" {_how_rivals_were_picked(matches)}"
            yield sheet
    for part in by_known(chosen):
        if matches := _shared(_against_each(part.runs, metric)):
            name = f"each_{metric}{part.suffix}"
            yield _crossed(name, f"Against each rival: {title}{part.ending}", matches)
    if matches := _shared(_against_whole(scored, metric)):
        yield _listed(f"paired_ablations_{metric}", f"Against the whole method: {title}", matches)


def _with_subjects(runs: list[Run], metric: str) -> list[Run]:
    """In a report without a subject, each setting's leader on validation is one."""
    if any(run.is_subject for run in runs):
        return runs
    settings = grouped(runs, lambda run: run.setting)
    leaders = {setting: best_on_validation(here, metric) for setting, here in settings.items()}
    return [replace(run, is_subject=run is leaders[run.setting]) for run in runs]


def _shared(matches: Iterable[Match]) -> list[Match]:
    return [match for match in matches if match.seeds]


def _against_best(runs: list[Run], metric: str) -> Iterator[Match]:
    """Each subject meets the best other method; subjects meet each other only if there is none."""
    settings = grouped(runs, lambda run: run.setting)
    for setting in sorted(settings):
        subjects = [run for run in settings[setting] if run.is_subject]
        others = [run for run in settings[setting] if not run.is_subject]
        for place, subject in enumerate(subjects):
            if rivals := others or subjects[place + 1 :]:
                yield Match(subject, _best_rival(rivals, metric), metric)


def _best_rival(rivals: list[Run], metric: str) -> Run:
    """Picking on another metric's validation figure would find a weak rival, and flatter."""
    if all(run.has(f"val_{metric}") for run in rivals):
        return best_on_validation(rivals, metric)
    seeds = shared_seeds(rivals)
    return max(rivals, key=lambda run: run.values(metric, seeds).mean())


def _how_rivals_were_picked(matches: list[Match]) -> str:
    if all(match.rival.has(f"val_{match.metric}") for match in matches):
        return "The rival is the best on validation edges."
    return "Without validation figures of this metric, the rival is the best on test edges."


def _against_each(runs: list[Run], metric: str) -> Iterator[Match]:
    for subject in (run for run in runs if run.is_subject):
        for rival in runs:
            if rival.setting == subject.setting and rival is not subject:
                yield Match(subject, rival, metric)


def _against_whole(runs: list[Run], metric: str) -> Iterator[Match]:
    """Paired by seed: an ablation changes the meta-training, which a seed's graphs all share."""
    usual = {(run.method, run.setting): run for run in runs if not run.variant}
    for run in sorted(runs, key=lambda run: (run.setting, run.label)):
        if run.is_ablation and (whole := usual.get((run.method, run.setting))):
            yield Match(run, whole, metric, by_seed=True)


def _listed(name: str, title: str, matches: list[Match]) -> Sheet:
    """A row for each match, then one of means for each method that has enough of them."""
    note = (
        f"{_test_note(matches)} Differences are in points, and the error is 100 less the figure. "
        f"{_UNCORRECTED}"
    )
    sheet = Sheet(name, title, note, _HEADER, records=list(map(_record, matches)))
    for match in matches:
        row = [Cell(str(match.run.setting))]
        for side in (match.run, match.rival):
            row += [Cell(_name(side), aside=side.choice_label), Cell(f"{match.mean_of(side):.2f}")]
        change, won = f"{match.error_change:+.0%}", f"{match.won} of {len(match.gaps)}"
        sheet.rows.append(row + [Cell(text) for text in (_gap(match), change, won, _p(match))])
    for method in dict.fromkeys(_name(match.run) for match in matches):
        own = [match for match in matches if _name(match.run) == method]
        if len(own) >= _SETTINGS_FOR_A_MEAN:
            sheet.rows.append(_means(method, own))
    return sheet


def _means(method: str, matches: list[Match]) -> list[Cell]:
    gap = f"{fmean(match.gaps.mean() for match in matches):+.2f}"
    change = f"{fmean(match.error_change for match in matches):+.0%}"
    won = f"{sum(match.won for match in matches)} of {sum(len(match.gaps) for match in matches)}"
    texts = f"mean of {len(matches)}", method, "", "", "", gap, change, won, ""
    return [Cell(text) for text in texts]


def _crossed(name: str, title: str, matches: list[Match]) -> Sheet:
    """A row for each subject and rival, and a column for each setting."""
    settings = sorted({match.run.setting for match in matches})
    note = f"The lead in points ± its standard error. {_test_note(matches)} {_UNCORRECTED}"
    sheet = Sheet(name, title, note, ["", *map(str, settings)], records=list(map(_record, matches)))
    rows: dict[str, list[Cell]] = {}
    for match in matches:
        label = f"{match.run.method} against {match.rival.method}"
        cells = rows.setdefault(label, [Cell("")] * len(settings))
        aside = f"p {_p(match)}" if match.testable else ""
        cells[settings.index(match.run.setting)] = Cell(_gap(match), aside=aside)
    sheet.rows = [[Cell(label), *cells] for label, cells in rows.items()]
    return sheet


def _test_note(matches: list[Match]) -> str:
    by_seed = [match.pairs_seeds for match in matches]
    pairs = _BY_SEED if all(by_seed) else _BY_GRAPH
    if any(by_seed) and not all(by_seed):
        pairs += ", or over seeds where the target has one graph"
    return f"Two-sided paired t-test over {pairs}."


def _name(run: Run) -> str:
    return run.label if run.is_ablation else run.method


def _gap(match: Match) -> str:
    mean = f"{match.gaps.mean():+.2f}"
    return f"{mean} ± {match.standard_error:.2f}" if match.testable else mean


def _p(match: Match) -> str:
    return f"{match.p:.2g}" if match.testable else ""


def _record(match: Match) -> dict[str, object]:
    return {
        "setting": str(match.run.setting),
        "method": _name(match.run),
        "rival": _name(match.rival),
        "difference": match.gaps.mean(),
        "standard_error": match.standard_error,
        "error_change": match.error_change,
        "won": match.won,
        "of": len(match.gaps),
        "p": match.p,
        "chosen": describe(match.run.choice),
        "rival_chosen": describe(match.rival.choice),
    }
