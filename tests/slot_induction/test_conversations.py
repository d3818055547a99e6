"""Turns, whole values and names, with no prior."""

import json
import re

import numpy as np
import pytest

import slot_induction
from slot_induction import SlotModel, corpus
from slot_induction.features import contexts
from slot_induction.text import Runs
from slotmix import conversations, formats
from slotmix.sentence import Sentence

CHAT = "sample:support_chat.csv"
WHOLE = [
    *("sabine.franke33@example.net", "anna.weber@example.com", "+49 30 23125839"),
    *("https://shop.example.org/item/12?a=b", "633638647-A4", "$1,299.99", "3rd of May", "7:30 pm"),
]


@pytest.fixture(scope="module")
def chat(quick):
    return slot_induction.induce(formats.read_sentences(CHAT), quick)


def turn(speaker, text, dialogue=0):
    return Sentence.from_text(text, meta={"dialogue": dialogue, "speaker": speaker})


def test_only_the_customers_turns_are_tagged_and_the_model_remembers(chat, call, tmp_path):
    assert chat.summary["speaker"] == "customer"
    assert {s.meta["speaker"] for s in chat.tagged if s.spans} == {"customer"}
    chat.save(tmp_path / "run")
    call("predict", model=tmp_path / "run", input=CHAT, output=tmp_path / "a.jsonl")
    rows = list(map(json.loads, formats.read_lines(tmp_path / "a.jsonl")))
    assert [len(row["spans"]) for row in rows] == [len(s.spans) for s in chat.tagged]
    assert all(0 < span["score"] <= 1 for row in rows for span in row["spans"])


@pytest.mark.parametrize("value", WHOLE)
def test_a_whole_value_is_never_cut(value, chat):
    for tagged in chat.predict([value, f"Account: {value}", f"my mail is {value}, thanks"]):
        start = tagged.text.index(value)
        edges = [edge for span in tagged.spans for edge in tagged.extent(span)]
        assert not any(start < edge < start + len(value) for edge in edges)


def test_contacts_have_slots_of_their_own_and_stay_out_of_the_model(chat, tmp_path):
    (tagged,) = chat.predict([" or ".join(WHOLE[1:4])])
    assert [(s.label, tagged.value(s)) for s in tagged.spans if tagged.value(s) != "or"] == [
        *zip(["email", "phone", "url"], WHOLE[1:4])
    ]
    chat.model.save(tmp_path)
    held = (tmp_path / "model.safetensors").read_bytes()
    contacts = [v for slot in chat.slots if slot.name in ("email", "phone") for v, _ in slot.values]
    assert len(contacts) > 20 and not any(value.encode() in held for value in contacts)


def test_names_are_distinct_identifiers_that_say_what_a_slot_holds(chat, sketch):
    for induction in (chat, sketch):
        names = [slot.name for slot in induction.slots]
        assert len(set(names)) == len(names)
        assert all(re.fullmatch("[a-z][a-z0-9_]{0,63}", name) for name in names)
    assert any("date" in slot.name and "monday" in dict(slot.values) for slot in sketch.slots)


def test_a_short_answer_has_its_questions_words_among_its_contexts():
    turns = conversations.turns([turn("agent", "what time"), turn("user", "7")], None)
    read = corpus.read(turns, corpus.vocabulary_of(turns), None)
    around = contexts.surroundings(read, Runs(np.array([1, 4]), np.array([2, 5])))
    words = np.array(read.vocabulary.words)[around[:, len(contexts.NEAR + contexts.WINDOW) :]]
    assert words.tolist() == [["<edge>", "<edge>"], ["what", "time"]]


def test_the_sources_method_gives_each_word_a_slot(call, few, tmp_path):
    formats.write_lines(tmp_path / "a.txt", few)
    flags = {"train": tmp_path / "a.txt", "workdir": tmp_path / "run", "rounds": 1, "steps": 2}
    call("train", flagfile="paper_slots", **flags)
    (tagged,) = SlotModel.load(tmp_path / "run").predict(["fly to new york please"])
    assert [tagged.value(span) for span in tagged.spans] == ["fly", "to", "new", "york", "please"]
