"""``mdgram report``."""

from argparse import Namespace

from graphgym_mdgram.report.document import fill_page
from graphgym_mdgram.report.page import write_report
from graphgym_mdgram.report.runs import incompleteness, load_runs
from graphgym_mdgram.results.archive import SUFFIX


def run(args: Namespace) -> None:
    runs = load_runs(args.results, args.compare)
    first = args.results[0].resolve()
    name = first.name.removesuffix(SUFFIX)
    if args.into:
        page = args.into
        fill_page(runs, name, page)
    else:
        # Beside the results, not among them: PyG's agg_batch takes every folder there for a run.
        page = write_report(runs, args.out or first.with_name(f"{name}_report"))
    if warning := incompleteness(runs):
        print(warning)
    print(page)
