"""``mdgram fit``."""

import sys
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from graphgym_mdgram.cli.inputs import graph_options, read_graph
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.write import check_writable
from graphgym_mdgram.predict.predictor import LinkPredictor, model_path


def run(args: Namespace) -> None:
    if str(args.out) == "-":
        raise InputError("A fit is not text. Name a file with --out.")
    check_writable(args.out, input_files(args))
    if args.fitted is None:
        predictor = new_predictor(args).fit(read_graph(args.edges, args))
    elif args.edges or args.features or args.target_features:
        options = asdict(graph_options(args)) | {"target_features": args.target_features}
        predictor = saved_predictor(args).add(args.edges, args.features, **options)
        print(predictor.graph.summary(), file=sys.stderr)
    else:
        raise InputError("Name the EDGES or the --features to add to the saved fit.")
    predictor.save(args.out)


def input_files(args: Namespace) -> list[Path | None]:
    return [args.edges, args.features, args.target_features, model_path(args.model)]


def new_predictor(args: Namespace) -> LinkPredictor:
    if args.edges is None:
        raise InputError("Name the EDGES, or a saved fit with --fitted.")
    return LinkPredictor(args.model, args.updates, args.seed, args.device)


def saved_predictor(args: Namespace) -> LinkPredictor:
    refuse_options(args, ["model", "updates"], "--fitted, which has its own")
    predictor = LinkPredictor.load(args.fitted, args.device)
    if not predictor.is_fitted:
        raise InputError(f"{args.fitted} holds a model but no graph. Give it as --model.")
    if args.seed not in (0, predictor.seed):
        raise InputError(f"{args.fitted} was fitted with --seed {predictor.seed}.")
    return predictor


def refuse_options(args: Namespace, names: Iterable[str], other: str) -> None:
    """An option that would do nothing is a mistake."""
    for name in names:
        if getattr(args, name) is not None:
            option = {"edges": "EDGES", "sources": "--for"}.get(name, f"--{name.replace('_', '-')}")
            raise InputError(f"{option} does not go with {other}.")
