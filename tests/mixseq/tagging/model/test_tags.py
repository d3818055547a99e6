import itertools

import numpy as np
import pytest

from mixseq.tagging.model import tags
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span


def test_viterbi_finds_the_best_of_all_valid_taggings():
    names = tags.names(["x", "y"])

    def valid(path):
        spelled = ["O", *(names[tag] for tag in path)]
        return all(b[0] != "I" or a[2:] == b[2:] for a, b in itertools.pairwise(spelled))

    rng = np.random.default_rng(0)
    lengths = rng.integers(0, 5, 60)
    sentences = [rng.normal(size=(length, 5)) + [0, 0, 1, 0, 1] for length in lengths]
    expected = []
    for scores in sentences:
        paths = filter(valid, itertools.product(range(5), repeat=len(scores)))
        expected += max(paths, key=lambda path: sum(row[t] for row, t in zip(scores, path)))
    assert tags.viterbi(np.concatenate(sentences), lengths).tolist() == expected


@pytest.mark.parametrize("spans", [None, [Span(1, 3, "x")], [Span(0, 2, "x"), Span(1, 2, "y")]])
def test_labels_that_are_missing_or_do_not_fit_are_refused_with_their_origin(spans):
    sentence = Sentence.from_tokens(["a", "b"], origin="file.conll:7").with_spans(spans)
    with pytest.raises(InputError, match="^file.conll:7: "):
        tags.require_labels([sentence], "training")
