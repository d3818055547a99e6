"""Whose word counts, when a text comes back more than once."""

import dataclasses
import unicodedata

import pytest

from mixseq.tagging.active.store import Source, Store, key
from slotmix.run import Run
from slotmix.sentence import Sentence


def as_(label, source=""):
    """A dash is the text with no labels, and S is what was suggested for it."""
    tags = None if label == "-" else ["O", f"B-{label}"]
    return Sentence.from_tokens(["to", "Oslo"], tags, origin=f"{source}:1")


@pytest.fixture
def after(tmp_path):
    def after(*rounds, **options):
        """Each round has the labels in each of its files. A name that ends in ! is approved."""
        store = Store(Run(tmp_path))
        store.hand_out("batch", [as_("S")])
        for files in rounds:
            sources = [
                Source(name.rstrip("!"), [as_(label, name) for label in labels], "!" in name)
                for name, labels in files.items()
            ]
            store.take(sources, {}, **options)
            store.save()
            store = Store(Run(tmp_path))
        return "".join(sentence.spans[0].label for sentence in store.labelled())

    return after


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
        "twice in one corpus": ([{"1": "AB"}, {"1": "AB"}], ""),
        "and then settled": ([{"1": "AB"}, {"2": "B"}], "B"),
        "settled by deleting one": ([{"1": "A", "2": "B"}, {"1": "A", "2": ""}], "A"),
        "a suggestion": ([{"1": "S"}, {"2": "S"}], ""),
        "a suggestion beside a label": ([{"1": "A", "2": "S"}, {"3": "S"}], "A"),
        "approved, and given again": ([{"1!": "S"}, {"1": "S", "2": "S"}], "S"),
        "approved, and read as unchanged": ([{"1!": "S"}, {"1": "-"}], "S"),
        "approved, then cleared in a tool": ([{"1!": "S"}, {"1!": "-"}], ""),
        "approved as a correction": ([{"1": "A"}, {"2!": "S"}, {"1": "A", "2": "S"}], "S"),
        "an edit undone": ([{"1": "A"}, {"1": "S"}], ""),
        "and made again": ([{"1": "A"}, {"1": "S"}, {"1": "A"}], "A"),
        "cleared in its file": ([{"1": "A"}, {"1": "-"}], ""),
        "and exported before that": ([{"1": "A"}, {"1": "-"}, {"2": "A"}], ""),
        "cleared, but corrected since": ([{"1": "A"}, {"2": "B"}, {"1": "-"}], "B"),
        "not done in another file": ([{"1": "A"}, {"2": "-"}], "A"),
    }.values(),
)
def test_the_newest_word_wins(after, rounds, wanted):
    assert after(*rounds) == wanted


def test_labels_that_conflict_are_named_and_left_out_unless_both_are_wanted(after, caplog):
    assert after({"1": "A"}, {"x": "B", "y": "C"}) == ""
    assert "x:1 and y:1 label 'to Oslo' differently" in caplog.text
    assert after({"x": "B", "y": "C"}, keep_conflicts=True) == "BC"


def test_duplicates_have_one_key_whatever_their_case_spacing_and_composition():
    text = "Ìfọ̀rọ̀wọ́rọ̀, don't"
    copies = [text.upper(), unicodedata.normalize("NFD", text), " " + text.replace(",", "\t， ")]
    sentences = [*map(Sentence.from_text, copies), Sentence.from_tokens([text[:-6], "do", "n't"])]
    assert set(map(key, sentences)) == {key(Sentence.from_text(text))}
    assert key(Sentence.from_text(text + "!")) != key(sentences[0])


def test_texts_that_differ_in_case_keep_their_own_labels():
    store, lower = Store(Run()), Sentence.from_tokens(["to", "oslo"], ["O", "O"])
    store.take([Source("1", [as_("A")], True), Source("2", [lower], True)], {})
    assert store.labelled() == [as_("A"), lower]


def test_a_skip_takes_no_label_away_and_a_task_not_yet_done_is_no_skip():
    store, other = Store(Run()), Sentence.from_text("from Rome")
    skipped = dataclasses.replace(as_("A"), spans=None, meta={"skipped": True})
    store.take([Source("1", [as_("A")], True), Source("2", [skipped, other], True)], {})
    assert store.labelled() == [as_("A")]
    assert store.closed() == {key(skipped)}
