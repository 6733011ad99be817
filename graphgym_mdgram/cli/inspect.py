"""``mdgram inspect``."""

import json
from argparse import Namespace

from graphgym_mdgram.cli.inputs import graph_options
from graphgym_mdgram.io.load import load_graph


def run(args: Namespace) -> None:
    named = load_graph(args.edges, args.features, args.target_features, graph_options(args))
    print(json.dumps(named.describe()) if args.json else "\n".join(named.summary_parts()))
