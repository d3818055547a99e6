"""A workdir, its edits and its curated folder, as format 1 stored them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from slot_induction import CuratedModel, Curation, Induction
from slot_induction.schema.earlier import Earlier
from slotmix import formats
from slotmix.errors import InputError

from ... import searching


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(
        shutil.copytree(Path(__file__).parents[2] / "stored/curation", tmp_path / "a")
    )


def tags(sentences):
    return [(s.tokens, s.tags) for s in sentences]


def saved_slots(folder):
    return untyped(json.loads(Path(folder, "slots.json").read_bytes())["slots"])


def untyped(slots):
    return [{name: value for name, value in slot.items() if name != "type"} for slot in slots]


def test_the_induction_and_the_curation_open_whole():
    for kind, folder in [(Induction, "workdir"), (Curation, "workdir/curated")]:
        loaded = kind.load(folder)
        assert tags(loaded.tagged) == tags(formats.read_sentences(f"{folder}/tagged.conll"))
        assert untyped(slot.as_json() for slot in loaded.slots) == saved_slots(folder)
        assert loaded.tagged[7].meta["note"] == "unused7" and "Friday" in loaded.html()


@pytest.mark.parametrize("folder", ["workdir", "workdir/curated"])
def test_the_edits_tag_as_they_did(folder):
    expected = formats.read_sentences("predicted.conll")
    found = CuratedModel.load(folder).predict(sentence.tokens for sentence in expected)
    assert tags(found) == tags(expected)


def test_a_value_that_was_cut_is_now_whole():
    model = CuratedModel.load("workdir").induced
    text = next(s.text for s in Induction.load("workdir").tagged if "@" in s.text)
    (tagged,) = model.predict([text])
    (email,) = re.findall(r"\S+@[\w.]*\w", text)
    assert any(email in tagged.value(span) for span in tagged.spans)


def test_training_again_does_not_strand_the_edits(call):
    with pytest.raises(InputError, match="another --workdir"):
        call("train", flagfile="workdir/run.flags", workdir="workdir")


def test_curating_again_gives_the_same_slots_and_loses_no_edit(call):
    slots, domain = saved_slots("workdir/curated"), Path("workdir/curated/rasa/domain.yml")
    domain.write_text(edited := domain.read_text("utf-8") + "responses: {}\n", "utf-8")
    call("curate", model="workdir")
    assert saved_slots("workdir/curated") == slots
    assert domain.with_name("domain.yml.~1~").read_text("utf-8") == edited
    test_the_edits_tag_as_they_did("workdir/curated")
    with pytest.raises(InputError, match="belongs to the model"):
        call("predict", model="workdir", input="chats.csv", output="workdir/edits.yml")


def test_next_months_model_inherits_no_name_that_quotes_an_address():
    with pytest.raises(InputError, match="rename or drop .*555-0132.*quix_@_mailhost"):
        Earlier.load("workdir")
    Path("workdir/edits.yml").write_text("slots: {friday: day, others: drop}")
    assert Earlier.load("workdir").names == ["day"]


def test_names_and_values_that_are_pieces_of_an_address_are_not_passed_on(call):
    call("curate", model="workdir", output="new")
    private = ["zelda", "quix", "mailhost", "yuri", "postbox", "555-01", "unused"]
    assert not searching.holders("new", private) & {"schema.json", "values.csv"}
    assert not searching.holders("new/rasa", private)
    keys = json.loads(Path("new/schema.json").read_bytes())["properties"]
    assert len(keys) == 7 and all(re.fullmatch("[a-zA-Z0-9_.-]{1,64}", key) for key in keys)
