import numpy as np
import scipy.stats

from mixseq.tagging import policies
from mixseq.tagging.model.beliefs import Beliefs
from slotmix.runtime import batching


def test_policies_rank_by_their_formulas():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 30)
    scores = 3 * rng.normal(size=(lengths.sum(), 3))
    votes = rng.integers(3, size=(3, lengths.sum()))
    beliefs = Beliefs(scores, scores, lengths)
    candidates = policies.Candidates(lengths, lambda: beliefs, lambda: votes)
    entropy = scipy.stats.entropy
    formulas = {
        "least_confidence": lambda p, tags, votes: sum(1 - max(row) for row in p),
        "nte": lambda p, tags, votes: np.mean([entropy(row) for row in p]),
        "mnlp": lambda p, tags, votes: -np.mean([np.log(row[t]) for row, t in zip(p, tags)]),
        "committee": lambda p, tags, votes: np.mean([entropy(np.bincount(v)) for v in votes]),
    }
    sentences = list(
        zip(*(batching.split(x, lengths) for x in (beliefs.probs, beliefs.tags, votes.T)))
    )
    for name, formula in formulas.items():
        order = list(policies.POLICIES[name](candidates, rng))
        assert sorted(order) == list(range(30))
        assert (np.diff([formula(*sentences[index]) for index in order]) < 1e-9).all(), name


def test_the_diverse_policy_passes_over_a_copy_of_what_it_chose():
    doubt, hidden = np.array([0.4, 0.4, 0.3, 0.01]), np.eye(3)[[0, 0, 1, 2]]
    beliefs = Beliefs(2 * np.log(np.stack([1 - doubt, doubt], 1)), hidden, np.ones(4, int))
    candidates = policies.Candidates(beliefs.lengths, lambda: beliefs, None)
    assert list(policies.least_confidence(candidates, None)) == [0, 1, 2, 3]
    assert list(policies.diverse(candidates, None)) == [0, 2, 3, 1]
