import itertools

import numpy as np
import pytest
from scipy.special import softmax

from mixseq.tagging import learning
from mixseq.tagging.model import tags
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span


@pytest.fixture(scope="module")
def chains():
    """Sentences' scores, and for each the total score of every valid tagging, by brute force."""
    names = tags.names(["x", "y"])

    def valid(path):
        spelled = ["O", *(names[tag] for tag in path)]
        return all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(spelled))

    def totals(scores):
        paths = filter(valid, itertools.product(range(5), repeat=len(scores)))
        return {path: sum(row[tag] for row, tag in zip(scores, path)) for path in paths}

    rng = np.random.default_rng(0)
    lengths = rng.integers(0, 5, 40)
    sentences = [rng.normal(size=(length, 5)) + [0, 0, 1, 0, 1] for length in lengths]
    return np.concatenate(sentences), lengths, list(map(totals, sentences))


def test_viterbi_finds_the_best_of_all_valid_taggings(chains):
    scores, lengths, totals = chains
    expected = [tag for own in totals for tag in max(own, key=own.get)]
    assert tags.viterbi(scores, lengths).tolist() == expected


def test_a_spans_probability_is_that_of_the_taggings_that_have_it(chains):
    scores, lengths, totals = chains

    def spans(path):
        return tags.runs(np.array(path, int)).T.tolist()

    expected = [
        softmax(list(own.values())) @ [span in spans(path) for path in own]
        for own in totals
        for span in spans(max(own, key=own.get))
    ]
    found = tags.runs(tags.viterbi(scores, lengths))
    np.testing.assert_allclose(tags.probabilities(found, tags.marginals(scores, lengths)), expected)


def test_the_chains_loss_is_the_negative_log_probability_of_the_tagging(chains):
    scores, lengths, totals = chains
    best = np.eye(5)[tags.viterbi(scores, lengths)]
    opens = np.concatenate([np.arange(length) == 0 for length in lengths])
    losses = np.split(learning.chain_cross_entropy(scores, best, opens), lengths.cumsum()[:-1])
    expected = [-np.log(softmax(list(own.values())).max()) for own in totals]
    np.testing.assert_allclose([loss.sum() for loss in losses], expected, atol=1e-5)


def test_weight_on_an_i_that_continues_nothing_goes_to_its_b():
    labels = np.array([[0, 0, 1], [0, 0, 1], [0.6, 0, 0.4], [0, 0, 1], [0, 0, 1]])
    valid = learning.made_valid(labels, np.array([True, False, False, False, True]))
    expected = [[0, 1, 0], [0, 0, 1], [0.6, 0, 0.4], [0, 0.6, 0.4], [0, 1, 0]]
    np.testing.assert_allclose(valid, expected, atol=1e-6)


@pytest.mark.parametrize("spans", [None, [Span(1, 3, "x")], [Span(0, 2, "x"), Span(1, 2, "y")]])
def test_labels_that_are_missing_or_do_not_fit_are_refused_with_their_origin(spans):
    sentence = Sentence.from_tokens(["a", "b"], origin="file.conll:7").with_spans(spans)
    with pytest.raises(InputError, match="^file.conll:7: "):
        tags.require_labels([sentence], "training")
