"""Whose word counts, when a text comes back more than once."""

import dataclasses
import json
import unicodedata

import pytest

from mixseq.tagging.annotation.ledger import Ledger, key
from slotmix.errors import InputError
from slotmix.sentence import Sentence


def as_(label, source=""):
    return Sentence.from_tokens(["to", "Oslo"], ["O", f"B-{label}"], origin=f"{source}:1")


def after(*rounds, **options):
    """Each round has the labels in each of its files. The ledger is stored between them."""
    ledger = Ledger()
    for files in rounds:
        sources = {name: [as_(label, name) for label in labels] for name, labels in files.items()}
        ledger.take(sources, {}, **options)
        ledger = Ledger.from_json(json.loads(json.dumps(ledger.as_json())))
    return "".join(sentence.spans[0].label for sentence in ledger.labelled())


@pytest.mark.parametrize(
    "rounds, wanted",
    {
        "repeated": ([{"1": "A"}, {"1": "A", "2": "A"}], "A"),
        "not given again": ([{"1": "A"}, {}, {"1": ""}], "A"),
        "edited in place": ([{"1": "A"}, {"1": "B"}], "B"),
        "edited back": ([{"1": "A"}, {"1": "B"}, {"1": "A"}], "A"),
        "a later export": ([{"1": "A"}, {"2": "B"}], "B"),
        "beside the earlier": ([{"1": "A"}, {"2": "B", "1": "A"}, {"2": "B", "1": "A"}], "B"),
        "the earlier again": ([{"1": "A"}, {"2": "B"}, {"1": "A"}], "B"),
        "changed back later": ([{"1": "A"}, {"2": "B"}, {"1": "A", "2": "B", "3": "A"}], "A"),
        "mended, and exported again": ([{"1.json": "A"}, {"x.conll": "B"}, {"2.json": "A"}], "B"),
        "then changed in the tool": (
            [{"1.json": "A"}, {"x.conll": "B"}, {"2.json": "A"}, {"3.json": "C"}, {"4.json": "A"}],
            "A",
        ),
        "appended": ([{"1": "A"}, {"1": "AB"}, {"1": "AB"}, {"2": "AB"}], "B"),
        "both renamed": ([{"1": "A"}, {"2": "B"}, {"x": "A", "y": "B"}], "B"),
        "twice in one corpus": ([{"1": "AB"}, {"1": "AB"}], "AB"),
        "and then settled": ([{"1": "AB"}, {"2": "B"}], "B"),
    }.values(),
)
def test_the_newest_word_wins(rounds, wanted):
    assert after(*rounds) == wanted


def test_two_new_files_that_disagree_are_named():
    with pytest.raises(InputError, match="x:1 and y:1 label 'to Oslo' differently"):
        after({"1": "A"}, {"x": "B", "y": "C"})
    assert after({"x": "B", "y": "C"}, keep_conflicts=True) == "BC"


def test_duplicates_have_one_key_whatever_their_case_spacing_and_composition():
    text = "Ìfọ̀rọ̀wọ́rọ̀, don't"
    copies = [text.upper(), unicodedata.normalize("NFD", text), " " + text.replace(",", "\t， ")]
    sentences = [*map(Sentence.from_text, copies), Sentence.from_tokens([text[:-6], "do", "n't"])]
    assert set(map(key, sentences)) == {key(Sentence.from_text(text))}
    assert key(Sentence.from_text(text + "!")) != key(sentences[0])


def test_texts_that_differ_in_case_keep_their_own_labels():
    ledger, lower = Ledger(), Sentence.from_tokens(["to", "oslo"], ["O", "O"])
    ledger.take({"1": [as_("A")], "2": [lower]}, {})
    assert ledger.labelled() == [as_("A"), lower]


def test_a_skip_takes_no_label_away_and_a_task_not_yet_done_is_no_skip():
    ledger, other = Ledger(), Sentence.from_text("from Rome")
    skipped = dataclasses.replace(as_("A"), spans=None, meta={"skipped": True})
    ledger.take({"1": [as_("A")], "2": [skipped, other]}, {})
    assert ledger.labelled() == [as_("A")]
    assert ledger.closed() == {key(skipped)}
