"""Raw text and conversations, from a file of labels to predictions."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from mixseq import tagging
from mixseq.tagging import pairing
from mixseq.tagging.model import cuts
from slotmix import conversations, formats, span_scores
from slotmix.errors import InputError
from slotmix.formats import offsets
from slotmix.sentence import Sentence
from slotmix.spans import Span

INPUTS = Path(__file__).parent / "inputs"


def test_the_test_score_is_that_of_raw_text_and_spans_end_inside_words(settings):
    train, test = (formats.read_sentences(INPUTS / f"en_{s}.jsonl") for s in ("train", "test"))
    result = tagging.train(train, settings, test=test)
    raw = result.predict([sentence.text for sentence in test])
    assert result.summary["f1"] == span_scores.score(test, raw)["f1"]
    [found] = result.predict(["Please open Anna's file"])
    assert [found.extent(span) for span in found.spans] == [(12, 16)]
    assert result.predict([["open", "Anna's"]])[0].tokens == ["open", "Anna's"]


def test_a_simulation_hands_out_words_that_no_span_has_cut(settings):
    pool, asked = formats.read_sentences(INPUTS / "en_train.jsonl"), []
    gold = {sentence.text: sentence for sentence in pool}

    def annotate(batch):
        asked.extend(batch)
        return [gold[sentence.text] for sentence in batch]

    result = tagging.learn(pool, annotate, settings.replace(steps=1, rounds=0, initial=100))
    assert asked == [Sentence.from_text(sentence.text) for sentence in asked]
    assert set(result.labelled) == set(gold.values())


def test_an_encoder_that_cannot_read_the_script_is_refused(settings):
    with pytest.raises(InputError, match="cannot read"):
        tagging.train([Sentence.from_tokens(["ወደ", "ጎንደር"], ["O", "B-city"])], settings)


def test_a_short_answer_is_tagged_by_its_question_and_only_the_users_turns_are(
    call, settings, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    questions = {"fly to": "city", "meet and": "person"}
    turns = [
        {"dialogue": f"{question}{letter}", **turn}
        for letter in "ABCDEFGHJK"
        for question, label in questions.items()
        for turn in [
            {"speaker": "agent", "text": question},
            {"speaker": "user", "text": letter, "spans": [{"start": 0, "end": 1, "label": label}]},
        ]
    ]
    formats.write_lines("chat.jsonl", map(json.dumps, turns))
    flags = {"encoder": settings.encoder, "steps": 60, "learning_rate": 0.01, "dropout": 0.1}
    flags |= {"train": "chat.jsonl", "keep_conflicts": True, "mixup": "none"}
    assert call("train", task="tagger", workdir="run", **flags)["sentences"] == 20
    call("predict", model="run", input="chat.jsonl", output="out.jsonl")
    labels = [[span.label for span in s.spans] for s in formats.read_sentences("out.jsonl")]
    assert labels == [[], ["city"], [], ["person"]] * 10
    assert "previous_turn" not in Path("out.jsonl").read_text()
    alone = Sentence.from_text("A", meta={"previous_turn": "meet and"})
    assert tagging.Tagger.load("run").predict([alone])[0].spans == (Span(0, 1, "person"),)


def test_agents_turns_are_context_for_query_and_are_not_scored(
    call, settings, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    turns = [
        {"dialogue": city, "role": role, "text": text, "spans": [[0, len(city), "city"]]}
        for city in ("Oslo", "Rome", "Paris")
        for role, text in [("agent", f"{city} today"), ("user", city)]
    ]
    formats.write_lines(chat := "chat.jsonl", map(json.dumps, turns))
    flags = {"encoder": settings.encoder, "steps": 60, "learning_rate": 0.01, "dropout": 0.1}
    flags |= {"folds": 0, "workdir": "run", "labelled": chat}
    assert call("query", pool=chat, **flags)["sentences"] == 3
    assert call("query", pool=chat, test=chat, **flags)["f1"] == 100
    asked = [s.meta["previous_turn"] for s in formats.read_sentences("run/labelled.jsonl")]
    assert asked == ["Oslo today", "Rome today", "Paris today"]
    call("predict", model="run", input=chat, output="out.jsonl")
    for predicted, spans in ("out.jsonl", 3), ("run", 3), (chat, 6):
        scores = call("evaluate", task="tagger", gold=chat, predicted=predicted)
        assert (scores["f1"], scores["gold"]) == (100, spans)


def test_slots_that_cut_words_and_read_the_question_fill_a_batch(settings):
    def slots(sentences):
        assert all(turn.question.words[0] == "who" for turn in conversations.turns(sentences, None))
        return [offsets.with_marks(s, [(0, 4, "person"), (10, 14, "city")]) for s in sentences]

    pool = [Sentence.from_text("Anna's in Oslo today", meta={"previous_turn": "who is where"})]
    [found] = tagging.query(pool, [], settings, slots=slots).batch
    assert found.tags == ["B-person", "O", "B-city", "O"]


def test_init_keeps_its_encoder_though_that_moves_and_its_types_until_there_are_others(
    call, pool, settings, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(settings.encoder, "old")
    first = tagging.train(pool, settings.replace(encoder="old", steps=1))
    first.save("first")
    quick, empty = settings.replace(encoder="auto", steps=1), [pool[0].with_spans(())]
    result = tagging.query(pool, empty, quick, init=first.tagger)
    assert result.summary["settings"]["encoder"] == first.tagger.settings.encoder
    assert result.tagger.labels == first.tagger.labels

    formats.write_sentences("train.conll", pool)
    flags = {"task": "tagger", "train": "train.conll", "init": "first", "steps": 1, "folds": 0}
    call("train", **flags, encoder=shutil.move("old", "new"), workdir="second")
    assert tagging.Tagger.load("second").settings.encoder.endswith("new")


def test_init_goes_on_from_a_taggers_weights_and_takes_new_types(pool, held_out, settings):
    first = tagging.train(pool, settings).tagger
    more = [
        Sentence.from_tokens([w, "today", "Oslo"], ["O", "B-date", "B-city"]) for w in ("a", "in")
    ]
    barely = settings.replace(encoder="auto", steps=1, learning_rate=1e-9)
    assert tagging.train(more, barely, init=first).predict(held_out) == first.predict(held_out)
    both = tagging.train(more, settings, init=first)
    assert both.predict(["Anna today Oslo"])[0].tags[1:] == ["B-date", "B-city"]
    assert both.tagger.labels == ("city", "date", "person")
    other = [Sentence.from_tokens(["Oslo"], ["B-place"])]
    assert tagging.train(other, barely, init=first).tagger.labels == ("place",)
    assert any(s.spans for s in tagging.query(pool, [], settings, init=first).batch)


def test_a_mixup_that_would_blend_unequal_lengths_is_refused(pool, settings):
    def any_spans(tags, lengths, settings):
        return pairing.mention(tags, lengths, settings)._replace(replaces=False)

    with pytest.raises(InputError, match="unequal length"):
        tagging.train(pool, settings.replace(mixup=any_spans))


def test_a_blend_of_the_users_own_replaces_the_usual_one(pool, settings):
    def heavier(first, second, weight):
        return first * (weight[..., None] >= 0.5) + second * (weight[..., None] < 0.5)

    def cut_mix(tags, lengths, settings):
        return pairing.span(tags, lengths, settings)._replace(blend=heavier)

    quick = settings.replace(folds=0, steps=3)
    usual, own = (tagging.train(pool, quick.replace(mixup=m)).tagger for m in ("span", cut_mix))
    assert not np.allclose(*(t.variables["params"]["word"]["kernel"] for t in (usual, own)))


def test_augmented_text_has_one_parents_types_and_no_word_of_another(pool, settings):
    types = {word: tag[2:] for sentence in pool for word, tag in zip(sentence.words, sentence.tags)}
    new = tagging.augment(pool, settings.replace(mixup="span", mix_rate=1))
    assert len(new) > 40
    assert all(types[word] == tag[2:] for s in new for word, tag in zip(s.words, s.tags))


def test_tokens_that_gold_spans_cut_are_joined_again_in_a_file_that_is_tagged(tmp_path):
    gold = formats.read_sentences(INPUTS / "en_test.jsonl")
    formats.write_sentences(tmp_path / "gold.jsonl", gold)
    for sentence in formats.read_sentences(tmp_path / "gold.jsonl", labels="withheld"):
        assert cuts.apply((), sentence).tokens == Sentence.from_text(sentence.text).tokens


@pytest.mark.parametrize("field", ["conversation_id", "previous_turn"])
def test_an_answer_may_have_other_labels_after_another_question(field, tmp_path):
    turns = [{field: label, "text": "four", "spans": [[0, 4, label]]} for label in ("time", "size")]
    formats.write_lines(tmp_path / "turns.jsonl", map(json.dumps, turns))
    assert len(formats.read_sentences(tmp_path / "turns.jsonl", labels="required")) == 2
