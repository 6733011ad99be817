"""``mdgram predict``."""

from argparse import Namespace

from graphgym_mdgram.cli.inputs import pair_options, read_graph
from graphgym_mdgram.io.write import check_output, write_links
from graphgym_mdgram.predict.lists import check_top
from graphgym_mdgram.predict.predictor import LinkPredictor


def run(args: Namespace) -> None:
    if args.out:
        check_output(
            args.out, [args.edges, args.features, args.target_features, args.pairs, args.model]
        )
    predictor = LinkPredictor(args.model, args.updates, args.seed, args.device)
    graph = read_graph(args.edges, args)
    if args.pairs:
        pairs = graph.locate(args.pairs, pair_options(args))
        links = predictor.fit(graph).links(pairs, predictor.score_numbers(pairs))
    else:
        space = graph.graph.space
        k = check_top(args.top or 10, len(space.sources), len(space.targets))
        links = predictor.fit(graph).top_k(k)
    write_links(links, args.out)
