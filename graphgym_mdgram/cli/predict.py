"""``mdgram predict``."""

import os
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from torch import Tensor

from graphgym_mdgram.cli.arguments.values import names
from graphgym_mdgram.cli.fit import input_files, new_predictor, refuse_options, saved_predictor
from graphgym_mdgram.cli.inputs import pair_options, read_graph
from graphgym_mdgram.errors import InputError
from graphgym_mdgram.io.named import NamedGraph
from graphgym_mdgram.io.options import ReadOptions
from graphgym_mdgram.io.write import check_output, write_links
from graphgym_mdgram.predict.lists import USUAL_LENGTH, Filters, check_best, check_top
from graphgym_mdgram.predict.predictor import LinkPredictor


def run(args: Namespace) -> None:
    """Every input is read and checked before the fit, which may be long."""
    if args.pairs:
        refuse_options(args, ["sources", "among", "exclude"], "--pairs, which scores every row")
    if args.out:
        lists = [Path(text) for text in (args.sources, args.among) if text and _is_file(text)]
        check_output(args.out, [*input_files(args), args.fitted, args.pairs, args.exclude, *lists])
    predictor, named = _open(args)
    given = args.pairs or args.exclude
    pairs = None if given is None else named.locate(given, pair_options(args))
    sources = _nodes(named, args.sources, "source", args.encoding)
    filters = Filters(_nodes(named, args.among, "target", args.encoding), pairs)
    space = named.graph.space
    num_sources = len(space.sources if sources is None else sources)
    num_targets = len(space.targets if filters.targets is None else filters.targets)
    if args.best:
        check_best(args.best, num_sources, num_targets)
    elif not args.pairs:
        check_top(args.top or USUAL_LENGTH, num_sources, num_targets)

    if not predictor.is_fitted:
        predictor.fit(named)
    if args.pairs and pairs is not None:
        scores = predictor.score_numbers(pairs)
    elif args.best:
        pairs, scores = predictor.best_numbers(args.best, sources, filters)
    else:
        pairs, scores = predictor.top_numbers(args.top or USUAL_LENGTH, sources, filters)
    links = predictor.links(pairs, scores)
    if args.explain:
        links["reason"] = predictor.explain_numbers(pairs)["reason"]
    write_links(links, args.out)


def _open(args: Namespace) -> tuple[LinkPredictor, NamedGraph]:
    if args.fitted is None:
        return new_predictor(args), read_graph(args.edges, args)
    reading = [field.name for field in fields(ReadOptions) if field.name != "encoding"]
    graph = ["edges", "features", "target_features", *reading]
    refuse_options(args, graph, "--fitted, which holds its graph. mdgram fit can add to it")
    predictor = saved_predictor(args)
    return predictor, predictor.graph


def _nodes(named: NamedGraph, text: str | None, side: str, encoding: str | None) -> Tensor | None:
    """``text`` is a file, or else one id, or else ids between commas."""
    if text is None:
        return None
    if _is_file(text):
        return named.locate_nodes(Path(text), side, ReadOptions(encoding=encoding))
    try:
        return named.locate_nodes([text], side)
    except InputError:
        return named.locate_nodes(names(text), side)


def _is_file(text: str) -> bool:
    """Or a pipe. These functions say no to a text that is too long for a name; pathlib raises."""
    return text == "-" or (os.path.exists(text) and not os.path.isdir(text))  # noqa: PTH110, PTH112
