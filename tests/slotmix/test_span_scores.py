import pytest

from slotmix import span_scores
from slotmix.errors import InputError
from slotmix.sentence import Sentence


def tagged(text, tags):
    return Sentence.from_tokens(text.split(), tags.split())


def test_scores_equal_conlleval_on_its_own_example(data):
    blocks = (data / "formats/conlleval.input.txt").read_text().strip().split("\n\n")
    columns = [list(zip(*map(str.split, block.splitlines()))) for block in blocks]
    gold, found = ([Sentence.from_tokens(c[0], c[side]) for c in columns] for side in (-2, -1))
    scores = span_scores.score(gold, found)
    assert [scores[name] for name in ("gold", "found", "right", "f1")] == [459, 539, 371, 74.35]


def test_a_span_needs_its_type_and_both_ends():
    gold = [tagged("a b c d e", "B-x I-x B-y O B-x")]
    scores = span_scores.score(gold, [tagged("a b c d e", "B-x O B-z B-z B-x")])
    assert (scores["precision"], scores["recall"], scores["f1"]) == (25, 33.33, 28.57)
    assert {name: row["f1"] for name, row in scores["by_type"].items()} == {"x": 50, "y": 0, "z": 0}
    assert scores["macro_f1"] == 25


def test_two_tokenisations_of_one_text_can_be_compared():
    gold = [tagged("to St. Ives", "O B-x I-x")]
    assert span_scores.score(gold, [tagged("to St . Ives", "O B-x I-x I-x")])["f1"] == 100


def test_other_text_or_missing_labels_are_refused():
    gold = [tagged("a", "B-x"), tagged("b", "O")]
    with pytest.raises(InputError, match="sentence 1: 'b' is not the gold text 'a'"):
        span_scores.score(gold, gold[::-1])
    with pytest.raises(InputError, match="2 gold sentences but 1"):
        span_scores.score(gold, gold[:1])
    with pytest.raises(InputError, match="sentence 2: has no labels"):
        span_scores.score(gold, [gold[0], gold[1].with_spans(None)])


def test_the_bootstrap_tells_a_lead_from_a_tie():
    pool = [tagged("a b c", tags) for tags in ("B-x O B-y", "O B-x I-x", "O O O")] * 25
    worse = [sentence.with_spans(sentence.spans[1:]) for sentence in pool]
    ours, theirs = ([span_scores.counts(pool, run)] for run in (pool, worse))
    lead = span_scores.compare(ours, theirs)
    assert lead["f1_difference"] == pytest.approx(
        100 - span_scores.score(pool, worse)["f1"], abs=0.02
    )
    assert 0 < lead["interval"][0] < lead["f1_difference"] < lead["interval"][1]
    assert lead["p_value"] < 0.01
    assert span_scores.compare(theirs, theirs)["p_value"] == 1
