"""Predict who will write to whom for the first time, from a log of messages.

    python examples/future_links.py messages.csv

The first three columns are the sender, the receiver and the time, as in SNAP's CollegeMsg.txt.
"""

import argparse

from graphgym_mdgram import LinkPredictor

parser = argparse.ArgumentParser(description="Predict the next new contacts in a message log.")
parser.add_argument("messages", help="a table in any format: sender, receiver, time")
args = parser.parse_args()

predictor = LinkPredictor().fit(args.messages, columns=[1, 2], time=3, kind="directed")
print(predictor.graph.summary())

# Is it worth trusting? With times, this fits a copy on the past and judges it on the last tenth.
print(predictor.evaluate(hide=0.1))

print("\nThe likeliest new contacts:")
for row in predictor.explain(predictor.best(5)[["source", "target"]]).itertuples():
    print(f"  {row.source} to {row.target} ({row.score:.2f}): {row.reason}")
