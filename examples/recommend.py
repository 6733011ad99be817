"""Recommend items from a table of ratings, with the reasons for one user's list.

    python examples/recommend.py ratings.csv recommendations.csv

The first three columns are the user, the item and the rating, as in MovieLens' ratings.csv.
"""

import argparse

import pandas as pd

from graphgym_mdgram import LinkPredictor

parser = argparse.ArgumentParser(description="Recommend five items to each user.")
parser.add_argument("ratings", help="a CSV file with a header: user, item, rating")
parser.add_argument("out", help="the CSV file to write")
parser.add_argument("--liked", type=float, default=4, help="the least rating that is a like")
args = parser.parse_args()

ratings = pd.read_csv(args.ratings, usecols=[0, 1, 2], header=0, names=["user", "item", "rating"])

# A like is a link. Any other rating is a known non-link, which is never suggested.
ratings["liked"] = ratings.pop("rating") >= args.liked
predictor = LinkPredictor().fit(ratings, kind="two-sided", label="liked")
print(predictor.graph.summary())

lists = predictor.top_k(5)
lists.rename(columns={"source": "user", "target": "item"}).to_csv(args.out, index=False)

user = lists["source"].iloc[0]
own = lists.loc[lists["source"] == user, ["source", "target"]]
print(f"\nFor user {user}:")
for row in predictor.explain(own).itertuples():
    print(f"  item {row.target} ({row.score:.2f}): {row.reason}")
