import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from graphgym_mdgram.errors import DivergedError
from graphgym_mdgram.evaluation import rows
from graphgym_mdgram.evaluation.lists import HiddenLinks
from tests.evaluation.graphs import SHAPES, any_kind, dense


def hide(shape, seed=0):
    generator = torch.Generator().manual_seed(seed)
    known, hidden = any_kind(shape, seed).without(0.3, generator)
    everything = torch.cartesian_prod(torch.arange(40), torch.arange(40)).T
    candidates = known.space.allows(everything).view(40, 40) & (
        dense(known, known.known_pairs) == 0
    )
    return known, hidden, candidates, generator


@given(st.sampled_from(list(SHAPES)), st.integers(0, 99), st.integers(1, 50), st.integers(1, 60))
def test_ndcg_agrees_with_scikit_learn_ties_included(shape, seed, k, levels):
    known, hidden, candidates, generator = hide(shape, seed)
    scores, truth = torch.randint(levels, (40, 40), generator=generator), dense(known, hidden)
    links = HiddenLinks(known, hidden)
    expected = [
        ndcg_score(truth[s, candidates[s]][None], scores[s, candidates[s]][None], k=k)
        for s in truth.sum(1).nonzero()[:, 0]
    ]
    found = links.judge_rows(lambda sources: scores[sources].float(), k)
    assert found.ndcg.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_lists_and_rows_give_the_counted_precision_and_recall(shape, monkeypatch):
    monkeypatch.setattr(rows, "BLOCK_CELLS", 1)
    known, hidden, candidates, generator = hide(shape)
    scores, truth = torch.rand(40, 40, generator=generator), dense(known, hidden)
    links = HiddenLinks(known, hidden, 20, generator)
    sources = links.sources
    best = scores.masked_fill(~candidates, -1)[sources].topk(3).indices
    found = truth[sources].gather(1, best).sum(1)
    interleaved = torch.stack([sources.repeat(3), best.T.flatten()])
    by_rows, by_lists = links.judge_rows(lambda s: scores[s], 2), links.judge_lists(interleaved, 2)
    assert len(sources) == min(20, truth.any(1).sum()) and found.sum() > 0
    torch.testing.assert_close(by_rows, by_lists)
    whole = links.judge_lists(interleaved, 3)
    torch.testing.assert_close(whole.precision, found / 3)
    torch.testing.assert_close(whole.recall, found / truth[sources].sum(1))


def test_equal_scores_earn_what_chance_would():
    known, hidden, candidates, _ = hide("undirected")
    links = HiddenLinks(known, hidden)
    found = links.judge_rows(lambda sources: torch.full((len(sources), 40), -torch.inf), 5)
    torch.testing.assert_close(found.recall, 5 / candidates[links.sources].sum(1).double())


def test_a_hidden_edge_that_is_also_known_does_not_count():
    known, hidden, _, _ = hide("undirected")
    links = HiddenLinks(known, torch.cat([hidden, known.edges.flip(0)], dim=1))
    assert links.judge_rows(lambda s: dense(known, hidden)[s], 39).recall.eq(1).all()


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(DivergedError):
        HiddenLinks(*hide("directed")[:2]).judge_rows(lambda s: torch.zeros(len(s), 40) / 0, 5)
