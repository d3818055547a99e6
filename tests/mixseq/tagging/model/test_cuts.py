from pathlib import Path

import pytest

from mixseq.tagging.model import cuts
from slotmix import formats
from slotmix.formats import offsets
from slotmix.sentence import Sentence

INPUTS = Path(__file__).parents[1] / "inputs"


def marked(text, *values):
    marks = [(text.index(value), text.index(value) + len(value), "x") for value in values]
    return offsets.with_marks(Sentence.from_text(text), marks)


@pytest.mark.parametrize("language", ["en", "ko"])
def test_the_rules_of_one_file_reach_the_spans_of_another_without_seeing_them(language):
    train, test = (
        formats.read_sentences(INPUTS / f"{language}_{s}.jsonl") for s in ("train", "test")
    )
    rules = cuts.learn(train)
    assert any(sentence.offsets != Sentence.from_text(sentence.text).offsets for sentence in test)
    for gold in test:
        read = cuts.apply(rules, gold)
        assert read.offsets == cuts.apply(rules, Sentence.from_text(gold.text)).offsets
        assert offsets.marks_of(read) == offsets.marks_of(gold)


@pytest.mark.parametrize(
    ("text", "value", "new", "tokens"),
    [
        ("Ankara'da", "Ankara", "İzmir’den", ["İzmir", "’den"]),
        ("서울에서", "서울", "제주에서 에서", ["제주", "에서", "에서"]),
        ("בחיפה", "חיפה", "בירושלים", ["ב", "ירושלים"]),
        ("at 7pm", "7", "10am room B2", ["10", "am", "room", "B2"]),
    ],
)
def test_a_rule_carries_to_new_words(text, value, new, tokens):
    assert cuts.apply(cuts.learn([marked(text, value)]), Sentence.from_text(new)).tokens == tokens


def test_one_slip_makes_no_rule_and_its_span_grows_to_the_word():
    slip = marked("to Boston", "Bosto")
    rules = cuts.learn([slip, *(marked(city, city) for city in ("Berlin", "Bern", "Milan"))])
    assert rules == () and cuts.apply(rules, slip) == marked("to Boston", "Boston")


def test_tokens_that_the_user_gave_are_kept():
    given = Sentence.from_tokens(["Ivan's", "U.S."])
    assert cuts.apply(cuts.learn([marked("Anna's", "Anna")]), given).tokens == given.tokens
