"""From the published tables to lists, with default options."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

from graphgym_mdgram import LinkPredictor
from tests.helpers import SHARED, needs_real_data

TABLES = SHARED / "tables"
pytestmark = needs_real_data


def pairs(frame):
    return set(frame.iloc[:, :2].itertuples(index=False, name=None))


def test_davis_lists_hold_only_unmeasured_targets_for_drugs():
    measured = pd.read_csv(TABLES / "davis.csv")
    lists = LinkPredictor(progress=False).fit(TABLES / "davis.csv").top_k(10)
    print(f"{len(lists)} suggestions, {len(pairs(measured[measured.label == 0]))} pairs labelled 0")
    assert len(lists) > 0
    assert not pairs(lists) & pairs(measured)
    assert set(lists.source) <= set(measured.drug) and set(lists.target) <= set(measured.target)


def test_papers_without_citations_get_lists_as_good_as_the_tf_idf_cosines():
    citations = pd.read_csv(TABLES / "cora_citations.csv").query("source != target")
    papers = pd.read_csv(TABLES / "cora_abstracts.csv", index_col="id").sort_index()
    cited = np.zeros((len(papers),) * 2, bool)
    cited[citations.source, citations.target] = cited[citations.target, citations.source] = True
    new = np.random.default_rng(0).choice(np.flatnonzero(cited.any(1)), len(papers) // 10, False)

    def recall(sources, targets):
        found = np.bincount(sources, cited[sources, targets], len(papers))
        return (found[new] / cited[new].sum(1)).mean()

    vectorizer = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True)
    vectors = vectorizer.fit_transform(papers.abstract.fillna(""))
    cosines = (vectors @ vectors.T).toarray()
    np.fill_diagonal(cosines, -1)
    by_cosine = recall(new.repeat(10), np.argsort(-cosines[new])[:, :10].ravel())

    known = citations[~citations.isin(new).any(axis=1)]
    predictor = LinkPredictor(progress=False).fit(known, TABLES / "cora_abstracts.csv")
    lists = predictor.top_k(10, nodes=new)
    ours = recall(lists.source.astype(int), lists.target.astype(int))
    print(f"recall@10 of {len(new)} papers: {ours:.3f}, TF-IDF cosine {by_cosine:.3f}")
    assert ours >= by_cosine
