"""The arguments of ``mdgram``.

This module stands beside the package because importing that loads GraphGym, which takes seconds;
help and usage errors should not wait for it.
"""

import argparse
import gc
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path


def _at_least(bound: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if int(text) < bound:
            raise argparse.ArgumentTypeError(f"must be at least {bound}")
        return int(text)

    return whole_number


def _share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError("must lie between 0 and 1")
    return float(text)


def _file(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _layout(parser: argparse.ArgumentParser, title: str, prefix: str) -> argparse._ArgumentGroup:
    group = parser.add_argument_group(f"layout of {title} (worked out from the file by default)")
    group.add_argument(
        f"--{prefix}header", action=argparse.BooleanOptionalAction, help="its first row is a header"
    )
    group.add_argument(f"--{prefix}delimiter", metavar="CHAR", help="a character, tab or space")
    return group


def _graph_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--features", type=_file, metavar="NODES", help="node table: an id column, then features"
    )
    parser.add_argument("--seed", type=_at_least(0), default=0, help="random seed (default: 0)")
    _layout(parser, "the edges", "").add_argument(
        "--columns", type=_names, metavar="A,B", help="an edge's ends, by name or number from 1"
    )
    nodes = _layout(parser, "the node table", "features-")
    nodes.add_argument("--id-column", metavar="ID", help="the ids (default: the first column)")
    nodes.add_argument(
        "--feature-columns", type=_names, metavar="A,B,...", help="those to use (default: all)"
    )


def _model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("edges", type=_file, metavar="EDGES", help="CSV, TSV, Parquet, .npy, .npz")
    parser.add_argument(
        "--model", type=Path, help="a model from run/main.py (default: pretrained MD-Gram+)"
    )
    parser.add_argument(
        "--updates", type=_at_least(0), default=50, help="the most updates (default: 50)"
    )
    parser.add_argument(
        "--device",
        choices=("auto", "cpu", "cuda"),
        default="auto",
        help="default: CUDA if there is one",
    )
    _graph_arguments(parser)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="mdgram", description="Predict a graph's missing links.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=text, description=text)

    predict = command("predict", "score given pairs, or list each node's likeliest new links")
    what = predict.add_mutually_exclusive_group()
    what.add_argument("--pairs", type=_file, help="score these pairs, in order")
    what.add_argument(
        "--top", type=_at_least(1), metavar="K", help="new links for each node (default: 10)"
    )
    predict.add_argument(
        "--out", type=Path, metavar="FILE", help=".csv, .tsv or .parquet (default: standard output)"
    )
    _model_arguments(predict)
    _layout(predict, "the pairs", "pairs-").add_argument(
        "--pairs-columns", type=_names, metavar="A,B", help="a pair's ends"
    )

    evaluate = command("evaluate", "hide some edges, and see how well they are predicted")
    evaluate.add_argument(
        "--hide", type=_share, default=0.1, help="share of edges to hide (default: 0.1)"
    )
    evaluate.add_argument("--json", action="store_true", help="print JSON instead of a table")
    _model_arguments(evaluate)

    sample = command("sample", "cut a domain folder from a large graph by random walks")
    sample.add_argument(
        "source",
        metavar="SOURCE",
        help="an edge file, an OGB name (ogbn-products) or a PyG class (Yelp, Planetoid:Cora)",
    )
    sample.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    sample.add_argument(
        "--root", type=Path, default="downloads", help="OGB's or PyG's root (default: downloads)"
    )
    sample.add_argument("--graphs", type=_at_least(1), default=5, help="graphs to cut (default: 5)")
    sample.add_argument(
        "--nodes", type=_at_least(2), default=2000, help="nodes in each graph (default: 2000)"
    )
    sample.add_argument(
        "--svd", type=_at_least(1), metavar="WIDTH", help="reduce the features to this width"
    )
    _graph_arguments(sample)

    report = command("report", "draw tables and figures from the results of experiments")
    report.add_argument(
        "results", type=Path, nargs="+", metavar="RESULTS", help="a folder, or a report's .json.gz"
    )
    where = report.add_mutually_exclusive_group()
    where.add_argument("--out", type=Path, metavar="DIR", help="default: RESULTS_report")
    where.add_argument(
        "--into", type=_file, metavar="PAGE", help="instead, fill a Markdown page's marked places"
    )
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    gc.disable()  # importing makes a million lasting objects; scanning them costs a second
    try:
        from graphgym_mdgram.errors import exit_on_error

        command = importlib.import_module(f"graphgym_mdgram.commands.{args.command}")
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
        gc.enable()
    with exit_on_error():
        command.run(args)


if __name__ == "__main__":
    main()
