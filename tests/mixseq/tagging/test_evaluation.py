import json

import pytest

from mixseq import tagging
from mixseq.tagging import evaluation
from slotmix import formats, span_scores
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span


def test_each_error_is_counted_once_under_its_kind():
    words = list("abcdefghij")
    gold = Sentence.from_tokens(words, "B-x B-x I-x B-x I-x B-x O O B-y O".split())  # noqa: SIM905
    found = Sentence.from_tokens(words, "B-y B-x O O B-y O O B-y B-y O".split())  # noqa: SIM905
    counted = evaluation.count_errors([gold, gold.with_spans(None)], [found, found])
    assert counted["kinds"] == dict.fromkeys(evaluation.KINDS, 1)
    assert counted["confusions"] == [{"gold": "x", "found": "y", "count": 2}]


def test_predictions_are_saved_with_scores_and_the_report_shows_the_errors(
    pool, held_out, settings, tmp_path
):
    odd = Sentence.from_tokens(["<i>", "Oslo", "Rome"], ["O", "B-person", "B-city"])
    result = tagging.train(pool, settings.replace(folds=2), test=[*held_out, odd])
    result.save(tmp_path)
    saved = formats.read_sentences(tmp_path / "test_predictions.jsonl")
    assert span_scores.score([*held_out, odd], saved)["f1"] == result.summary["f1"] < 100
    *_, last = json.loads(formats.read_lines(tmp_path / "test_predictions.jsonl")[-1])["spans"]
    assert (last["start"], last["end"], last["label"]) == (9, 13, "city") and last["score"] > 0.8
    assert {"gold": "person", "found": "city", "count": 1} in result.summary["test"]["errors"][
        "confusions"
    ]
    assert (
        "&lt;i&gt;" in result.html() and b"<i>" not in (tmp_path / "model.safetensors").read_bytes()
    )


def test_scores_fall_to_the_share_of_labels_that_agree(settings):
    """A word is a city three times in four, and nothing tells when."""
    kinds = ["B-city", "B-city", "B-person", "B-city", "B-city"] * 3 + ["B-person"]
    labelled = [Sentence.from_tokens(["to", "Oslo"], ["O", kind]) for kind in kinds * 5]
    [span] = tagging.train(labelled, settings.replace(folds=3)).predict(["to Oslo"])[0].spans
    assert span == Span(1, 2, "city") and span.score == pytest.approx(0.75, abs=0.08)


def test_test_sentences_that_were_trained_on_are_reported(pool, held_out, settings, caplog):
    result = tagging.train(pool, settings, test=[*pool[:7], *held_out])
    scores = result.summary["test"]
    assert scores["overlap"] == 7 and "7 of the 37 test sentences" in caplog.text
    assert scores["unseen_f1"] == span_scores.score(held_out, result.predict(held_out))["f1"]
    assert "were also trained on" in result.html()


def test_a_test_sentence_in_the_pool_is_never_asked_for(pool, settings):
    settings = settings.replace(initial=100, rounds=0, steps=1)
    result = tagging.simulate(pool[:30], settings, test=pool[:10])
    assert set(result.labelled) == set(pool[10:30])
    with pytest.raises(InputError, match="every sentence of the pool is in --dev or --test"):
        tagging.simulate(pool, settings, test=pool)
