"""Unused columns stay where they were, and what is passed on holds no contact from the text."""

import json
import re
import shutil
from pathlib import Path

import pytest

from slot_induction import curate, start_edits
from slotmix import formats, patterns, privacy
from slotmix.errors import InputError
from slotmix.sentence import Sentence

from ... import searching

CONTACTS = [
    *("Zelda.Quix@mailhost.org", "+44 20 7946 0958", "(415) 555-0132", "4111 1111 1111 1111"),
    *("5555555555554444", "https://shop.test/u?mail=yuri%40postbox.net"),
]
MARKED = """\
nlu:
- intent: reach
  examples: |
    - write to [{0}](contact) from [Oslo](city)
    - call [{1}](contact) or [{2}](contact) or [the desk](contact)
    - my card is [{3}](card) not {4}
    - [this one]{{"entity": "card", "value": "{4}"}} at {5}
    - again [{0}](contact)
"""


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(__file__).with_name("private.csv"), "private.csv")
    nested = (
        {"id": n, "text": s.text, "customer": {"name": f"hidden{n}"}, "card_on_file": 55555555555}
        for n, s in enumerate(formats.read_sentences("private.csv"))
    )
    formats.write_lines("private.jsonl", map(json.dumps, nested))


@pytest.mark.parametrize("name", ["private.csv", "private.jsonl"])
def test_an_unused_column_is_written_only_where_it_is_named(name, call):
    call("train", task="slots", train=name, workdir="out/slots")
    call("train", task="glove", train=name, workdir="out/glove", epochs=1)
    call("curate", model="out/slots")
    call("curate", model="out/slots", input=name, output="out/again")
    assert not searching.holders("out", ["hidden", "55555555555"])
    call("curate", model="out/slots", keep_columns="card_on_file")
    assert searching.holders("out", ["hidden", "55555555555"]) == {
        f"slots/curated/{name}" for name in ("tagged.jsonl", "curation.json", "rasa/data/nlu.yml")
    }
    with pytest.raises(InputError, match="have no card_on_fil$"):
        call("curate", model="out/slots", keep_columns="card_on_fil")


def test_a_column_that_is_named_in_training_is_carried_on(call):
    call("train", task="slots", train="private.csv", workdir="out", keep_columns="card_on_file")
    Path("private.csv").unlink()
    call("curate", model="out")
    assert {"tagged.jsonl", "curated/tagged.jsonl"} < searching.holders("out", ["55555555555"])
    assert not searching.holders("out", ["hidden"])


def test_word_vectors_have_no_contact_for_a_word(call):
    formats.write_lines("mail.txt", ["write to <zelda@mailhost.org>, or call 415-555-0132 now"] * 9)
    assert call("train", task="glove", train="mail.txt", workdir="out", epochs=1)["words"] == 5
    assert not searching.holders("out", ["zelda", "555-0132"])


def test_contacts_in_the_text_are_only_in_the_users_own_files(induction_of, marked):
    induction = induction_of(marked(MARKED.format(*CONTACTS)))
    start_edits(induction, "edits/edits.yml")
    assert not searching.holders("edits", CONTACTS) and searching.holders("edits", ["the desk"])
    curation = curate(induction, {"closed": {"contact": True}})
    assert curation.save("out")["private_values"] == 5
    own = {"tagged.jsonl", "tagged.conll", "curation.json", "slots.json", "report.html"}
    assert searching.holders("out", [*CONTACTS, "quix", "postbox", "7946"]) == own
    assert curation.json_schema()["properties"]["contact"]["type"] == ["string", "null"]

    examples = formats.read_sentences("out/rasa/data/nlu.yml")
    assert [s.spans for s in examples] == [s.spans for s in induction.tagged]
    assert examples[0].value(examples[0].spans[0]) == examples[-1].value(examples[-1].spans[0])


@pytest.mark.parametrize("contact", [*CONTACTS, "иван@почта.рф", "ORD-20481234"])
def test_a_stand_in_has_the_shape_of_its_value(contact):
    (masked,) = privacy.with_stand_ins([Sentence.from_text(f"it is {contact} now")])
    stand_in = masked.text.removeprefix("it is ").removesuffix(" now")
    shapes = (re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", text)) for text in (contact, stand_in))
    assert stand_in != contact and len(set(shapes)) == 1
    assert "@" not in contact or patterns.private(stand_in)[0].kind == "email"


def test_an_id_that_is_a_contact_does_not_reach_rasa(induction_of):
    ids = [CONTACTS[0], "20481234"]
    tagged = [Sentence.from_text("hello", spans=(), meta={"id": given}) for given in ids]
    curate(induction_of(tagged)).save("out")
    assert [bool(searching.holders("out/rasa", [given])) for given in ids] == [False, True]
