"""python -m benchmarks.accuracy DATA [SECTION ...] [--model FILE] [--seeds N]"""

import argparse
from pathlib import Path

from benchmarks import public, top_ten
from benchmarks.judging import Trial
from graphgym_mdgram.cli.arguments.values import at_least
from graphgym_mdgram.errors import exit_on_error
from graphgym_mdgram.predict.predictor import PRETRAINED

SECTIONS = {
    section.__name__: section
    for section in (
        *(top_ten.lists, top_ten.transfer, top_ten.parts, top_ten.spared),
        *(public.recommenders, public.small, public.pairs),
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.accuracy", description="Measure the lists and scores on real graphs."
    )
    parser.add_argument("data", type=Path, help="the folder that docs/ranking.md describes")
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--model", type=Path, default=PRETRAINED, help="default: the packaged one")
    parser.add_argument("--seeds", type=at_least(1), default=3, help="default: 3")
    args = parser.parse_args()
    for name in set(args.sections) - set(SECTIONS):
        parser.error(f"there is no section {name}")
    if not (args.data / "benchmarks").is_dir():
        parser.error(f"{args.data} has no folder benchmarks; docs/ranking.md lists what it needs")
    for name in args.sections or SECTIONS:
        print(name, flush=True)
        with exit_on_error():
            SECTIONS[name](Trial(args.data, args.model, range(args.seeds)))


if __name__ == "__main__":
    main()
