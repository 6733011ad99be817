"""``mdgram evaluate``."""

from argparse import Namespace

from graphgym_mdgram.cli.inputs import read_graph
from graphgym_mdgram.predict.evaluation import evaluate
from graphgym_mdgram.predict.predictor import LinkPredictor


def run(args: Namespace) -> None:
    predictor = LinkPredictor(args.model, args.updates, args.seed, args.device)
    result = evaluate(predictor.fit, read_graph(args.edges, args), args.hide, args.top, args.seed)
    print(result.to_json() if args.json else result)
