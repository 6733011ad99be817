"""``mdgram report``."""

from argparse import Namespace

from graphgym_mdgram.report.document import fill_page
from graphgym_mdgram.report.page import write_report
from graphgym_mdgram.report.runs import load_runs
from graphgym_mdgram.results.archive import SUFFIX


def run(args: Namespace) -> None:
    runs, first = load_runs(args.results), args.results[0].resolve()
    name = first.name.removesuffix(SUFFIX)
    if args.into:
        fill_page(runs, name, args.into)
    # Beside the results, not among them: PyG's agg_batch takes every folder there for a run.
    page = args.into or write_report(runs, args.out or first.with_name(f"{name}_report"))
    if missing := sum(not run.complete for run in runs):
        print(f"Incomplete: {missing} of {len(runs)} experiments lack seeds.")
    print(page)
