"""The Python calls, on a toy task."""

import dataclasses
import json
import unicodedata

import jax
import numpy as np
import pytest

from mixseq import translation
from mixseq.translation.data.vocabulary import Vocabulary
from mixseq.translation.ragged import SEP
from slotmix.errors import InputError
from slotmix.run import Run


def test_a_toy_task_is_really_learned(trained):
    summary = trained.summary
    assert summary["test_bleu"] > 90 and summary["test_bleu_with_context"] > 80
    assert summary["test_copy_bleu"] == summary["test_sources_in_train"] == 0
    assert 120_000 - 256 < summary["target_tokens"] <= 120_000 and summary["finished"]
    assert sum(band["sentences"] for band in summary["test_bleu_by_length"]) == 20


def test_attention_stays_in_its_own_sentence(trained):
    found = trained.summary["attention"]
    assert found["own_share"] > found["own_share_if_uniform"] + 0.2
    assert np.sum(found["map"], axis=1) == pytest.approx(1, abs=0.01)


def test_a_saved_result_is_the_same_after_a_move(trained, counting, tmp_path):
    trained.save(tmp_path / "here")
    loaded = translation.Result.load((tmp_path / "here").rename(tmp_path / "there"))
    assert loaded.summary == json.loads(json.dumps(trained.summary))
    assert loaded.html() == trained.html() and loaded.translations == trained.translations
    sources = [pair.source for pair in counting[380:]]
    assert loaded.translator.translate(sources) == trained.translations["test"]


def test_the_report_keeps_text_as_text(trained):
    samples = [dict.fromkeys(["source", "reference", "translation"], "<script>alert(1)</script>")]
    page = dataclasses.replace(trained, summary=trained.summary | {"samples": samples}).html()
    assert "<script>" not in page and "&lt;script&gt;" in page and page.count("<svg") == 4


def test_a_translation_does_not_depend_on_its_batch(trained, counting):
    sources = [pair.source for pair in counting[380:385]]
    alone = [trained.translator.translate([source])[0] for source in sources]
    assert alone == trained.translations["test"][:5]


def test_blank_texts_stay_blank_and_candidates_are_distinct_and_ranked(trained):
    blank, found, spaces = trained.translator.candidates(["", "one two three", " \t"])
    assert blank == spaces == [("", 0)]
    assert found[0].text == "eins zwei drei" != found[1].text and found[0].score > found[1].score


def test_context_comes_from_the_same_document_and_leaves_no_separator(trained):
    texts = ["one two", "six five four", "", "three one six"]
    plain, read = (trained.translator.candidates(texts, context=flag) for flag in (False, True))
    assert [found[0].text for found in read] == [
        "eins zwei",
        "sechs fünf vier",
        "",
        "drei eins sechs",
    ]
    assert [a == b for a, b in zip(plain, read)] == [True, False, True, True]
    with pytest.raises(InputError, match="--mix=context"):
        dataclasses.replace(trained.translator, reads_context=False).translate(texts, context=True)


def test_an_overlong_text_is_translated_whole_in_parts(trained):
    translator = dataclasses.replace(trained.translator, longest=4)
    assert translator.translate(["one two three " * 30]) == [" ".join(["eins zwei drei"] * 30)]


@pytest.mark.parametrize("single_sentences", [True, False])
def test_every_sentence_is_translated_and_values_come_through(trained, single_sentences):
    translator = dataclasses.replace(trained.translator, single_sentences=single_sentences)
    texts = "one two .", "six five", "one two . six five", "<b>SIX FIVE</b> 😀", "... 12345"
    first, second, both, marked, wordless = translator.translate(texts)
    assert both == f"{first} {second}" and marked == "<b>sechs fünf</b> 😀"
    assert (
        wordless
        == "... 12345"
        != translator.translate(texts, translation.Search(beam=2, raw=True))[4]
    )


def test_a_run_goes_on_from_a_model_and_learns_to_write_new_pieces(trained, counting, small):
    pairs = [(source, target.replace("eins", "one"), doc) for source, target, doc in counting[:360]]
    settings = small.replace(layers=3, max_tokens=12_000, check_pairs=False)
    result = translation.train(pairs, settings=settings, init=trained.translator)
    assert result.history[0]["loss"] < 0.7 * trained.history[0]["loss"]
    assert result.translator.translate(["two one six"]) == ["zwei one sechs"]


class Stopping(Run):
    """Runs out of time at its seventh row of metrics."""

    out_of_time = property(lambda self: len(self.history["translate"]) >= 7)


def test_resumed_equals_uninterrupted(counting, small, tmp_path):
    job = counting[:360], counting[360:380], (), small.replace(max_tokens=20_000, swap=0.1)
    stopped = translation.train(*job, run=Stopping(tmp_path))
    assert not stopped.summary["finished"] and 0 < stopped.summary["target_tokens"] < 10_000
    assert stopped.summary["best_step"] == stopped.summary["steps"]
    whole = translation.train(*job)
    for _ in ("resumed", "already finished"):
        resumed = translation.train(*job, run=Run(tmp_path))
        assert resumed.summary["target_tokens"] == whole.summary["target_tokens"]
        for a, b in zip(*(jax.tree.leaves(r.translator.params) for r in (resumed, whole))):
            # A GPU adds up a scatter in any order.
            np.testing.assert_allclose(a, b, atol=0 if jax.default_backend() == "cpu" else 0.02)


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_a_run_stops_once_dev_falls_and_keeps_its_best(counting, small, monkeypatch, metric):
    scores, evaluate = iter([5.0, 9.0, 8.0, 7.0, 99.0]), translation.evaluate
    monkeypatch.setattr(
        "mixseq.translation.scores.evaluate",
        lambda *texts, scoring: evaluate(*texts, scoring=scoring) | {metric: next(scores, 0.0)},
    )
    settings = small.replace(
        max_tokens=30_000, reviews=10, patience=2, mix="none", choose_by=metric
    )
    pairs = [*counting[:360], ("one", " "), ("one " * 300, "eins")]
    result = translation.train(pairs, counting[:3], settings=settings)
    reviews = [row["step"] for row in result.history if "dev_bleu" in row]
    summary = result.summary
    assert len(reviews) == 4 and (summary["best_step"], summary["steps"]) == (
        reviews[1],
        reviews[3],
    )
    assert summary["skipped_empty"] == summary["skipped_long"] == 1 and summary["finished"]
    assert summary["dev_sources_in_train"] == 3


@pytest.mark.parametrize(
    ("pairs", "settings", "message"),
    [
        ([], {}, "no training pairs"),
        (["ab", "cd"], {}, r"pair 0 is 'ab': give \(source, target\)"),
        ([("a", "b")] * 9, {"mix": "context"}, "needs document boundaries"),
        ([("a", "b")], {}, "give more pairs"),
        ([("a b c d e", "b")], {"max_length": 4}, "every pair is longer"),
    ],
)
def test_what_cannot_be_trained_is_refused(pairs, settings, message):
    with pytest.raises(InputError, match=message):
        translation.train(pairs, settings=translation.Training(**settings))


def test_the_vocabulary_spells_any_text_and_a_typed_separator_is_text():
    vocabulary = Vocabulary.learn(["a small <sep> corpus"], ["ein kleines Korpus"], 8000)
    text = "Q 100% ½ <sep> </s> <unk> 😀 泰式 Ìfọ̀rọ̀"
    forms = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    composed, decomposed = vocabulary.encode(forms)
    assert composed == decomposed and min(composed) > SEP and len(vocabulary) < 1000
    assert vocabulary.decode(composed) == unicodedata.normalize("NFC", text)


@pytest.mark.parametrize("contact", ["4111111111111111", "+1-202-555-0147", "quixby@zarvo.com"])
def test_no_piece_is_learned_from_a_contact_however_often_it_occurs(contact):
    texts = [f"reach me at {contact} now"] * 200
    vocabulary = Vocabulary.learn(texts, texts, 8000)
    [tokens] = vocabulary.encode([contact])
    assert len(tokens) >= len(contact) and vocabulary.decode(tokens) == contact
    assert "▁reach" in vocabulary.spell(range(len(vocabulary)))


def test_the_vocabulary_grows_to_hold_a_large_alphabet():
    texts = [chr(0x4E00 + i) + chr(0x4E01 + i) for i in range(600)]
    assert max(map(len, Vocabulary.learn(texts, texts, 300).encode(texts))) <= 3


def test_the_pieces_of_targets_are_numbered_first_and_sources_still_read_back():
    sources, targets = [" ".join(map(chr, range(0x4E00, 0x4F00)))], ["eins zwei drei"]
    vocabulary = Vocabulary.learn(sources, targets, 8000)
    [source], [target] = vocabulary.encode(sources), vocabulary.encode(targets)
    assert max(target) < vocabulary.outputs <= max(source)
    assert [vocabulary.decode(source), vocabulary.decode(target)] == sources + targets
    assert vocabulary.spell([SEP]) == ["<sep>"]
