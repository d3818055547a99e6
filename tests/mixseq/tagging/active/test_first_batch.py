"""The first batch, and what induced slots add."""

import itertools

import numpy as np

from mixseq import tagging
from mixseq.tagging.active import selection
from slotmix import formats, span_scores
from slotmix.sentence import Sentence
from slotmix.spans import Span


def test_a_first_batch_by_states_has_one_sentence_of_each_cluster_before_any_has_two():
    rng, kinds = np.random.default_rng(0), np.repeat(range(4), [100, 8, 8, 8])
    states = rng.normal(size=(4, 64))[kinds] + 0.05 * rng.normal(size=(len(kinds), 64))
    order = list(selection.representing([Sentence.from_text("a")] * len(kinds), states, rng))
    assert kinds[order[0]] == 0 and set(kinds[order[:4]]) == {0, 1, 2, 3}
    assert sorted(order) == list(range(len(kinds)))


def test_slots_teach_values_that_no_label_has_and_take_the_persons_names(settings):
    """The encoder is random, so only the slots can tell what an unlabelled letter is."""
    settings = settings.replace(folds=4)
    kinds = dict.fromkeys("ABCDEFGH", "city") | dict.fromkeys("JKLMNOPQ", "person")
    frames = itertools.product(kinds, ["to", "from", "in", "meet"], ["today", ".", "and"])
    gold = [Sentence.from_tokens([a, x, b], ["O", f"B-{kinds[x]}", "O"]) for x, a, b in frames]
    met = [sentence for sentence in gold if sentence.tokens[1] in "ABCDJKLM"][::3]
    unmet = [sentence for sentence in gold if sentence.tokens[1] not in "ABCDJKLM"]

    def slots(sentences):
        assert all(sentence.spans is None for sentence in sentences)
        return [s.with_spans([Span(1, 2, f"slot_{len(kinds[s.tokens[1]])}")]) for s in sentences]

    first = tagging.query(gold, settings=settings, slots=slots)
    assert first.batch == slots([sentence.with_spans(None) for sentence in first.batch])
    taught, plain = (tagging.query(gold, met, settings, slots=given) for given in (slots, None))
    assert taught.summary["slots_by_label"] == {"city": ["slot_4"], "person": ["slot_6"]}
    scores = [span_scores.score(unmet, result.predict(unmet))["f1"] for result in (taught, plain)]
    assert scores[0] > 90 > 75 > scores[1]

    def named(sentences):
        return [s.with_spans([Span(1, 2, kinds[s.tokens[1]])]) for s in sentences]

    assert tagging.query(gold, met[:4], settings, slots=named).tagger.labels == ("city", "person")


def test_curated_slots_fill_the_first_batch_and_are_the_first_model(query, call):
    small = {"max_utterances": 200, "rounds": 1, "steps": 0, "clusters": 16}
    name = call("train", flagfile="slots_demo", workdir="slots", **small)["top_slots"][0]
    formats.write_lines("slots/edits.yml", ["slots:", f"  '{name}': mine"])
    query(pool="sample:utterances_en.txt", text_column="", slots="slots", output="a.jsonl")
    batch = formats.read_sentences("a.jsonl", formats.Reading(approved_only=True))
    assert "mine" in {span.label for sentence in batch for span in sentence.spans}
    call("predict", model="run", input="a.jsonl", output="b.jsonl")
    assert formats.read_sentences("b.jsonl") == batch
