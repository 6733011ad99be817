"""``mdgram report``."""

from argparse import Namespace

from graphgym_mdgram.report.page import write_report
from graphgym_mdgram.report.runs import load_runs


def run(args: Namespace) -> None:
    runs, first = load_runs(args.results), args.results[0].resolve()
    # Beside the results, not among them: PyG's agg_batch takes every folder there for a run.
    page = write_report(runs, args.out or first.with_name(f"{first.name}_report"))
    if missing := sum(not run.complete for run in runs):
        print(f"Incomplete: {missing} of {len(runs)} experiments lack seeds.")
    print(page)
