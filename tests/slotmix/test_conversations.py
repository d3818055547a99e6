import dataclasses

import pytest

from slotmix import conversations
from slotmix.errors import InputError
from slotmix.sentence import Sentence


def log(*rows, fields=("dialogue", "speaker")):
    return [Sentence.from_text(text, meta=dict(zip(fields, rest))) for *rest, text in rows]


def questions(sentences, speaker):
    found = conversations.turns(sentences, speaker)
    return [turn and " ".join(turn.question.words) for turn in found]


@pytest.mark.parametrize(
    ("speakers", "chosen"),
    [
        (["user", "agent"], "user"),
        (["system", "assistant", "User"], "User"),
        (["Customer", "Maria", "Tom"], "Customer"),
        (["Maria", "Tom"], None),
        (["user"], None),
    ],
)
def test_the_user_is_chosen_only_where_that_is_plain(speakers, chosen):
    assert conversations.choose_speaker(log(*((1, s, "hi") for s in speakers)), None) == chosen


def test_a_speaker_can_be_asked_for():
    sentences = log((1, "Maria", "hi"), (1, "Tom", "hi"))
    assert conversations.choose_speaker(sentences, "tom") == "tom"
    assert conversations.choose_speaker(sentences, "all") is None
    with pytest.raises(InputError, match="the speakers are Maria, Tom"):
        conversations.choose_speaker(sentences, "user")


@pytest.mark.parametrize("fields", [("dialogue", "speaker"), ("Conversation ID", "author_role")])
def test_a_short_answer_has_the_last_turn_by_someone_else_in_its_dialogue(fields):
    sentences = log(
        (1, "agent", "What time"),
        (2, "user", "hello"),
        (1, "user", "7"),
        (1, "customer", "or 8"),
        (1, "agent", "Anything else"),
        (1, "user", "I would also like a table by the window"),
        fields=fields,
    )
    assert questions(sentences, "user") == [None, "", "What time", "What time", None, ""]


def test_users_with_names_of_their_own_stand_in_for_the_user():
    sentences = log((1, "Anna", "hi"), (1, "bot", "hi"))
    assert conversations.spoken_by(sentences, "customer") == [True, False]
    assert conversations.spoken_by(sentences[1:], "customer") == [False]


def test_a_dialogue_ends_with_its_file():
    sentences = log((1, "agent", "What time"), (1, "user", "7"))
    sentences = [dataclasses.replace(s, origin=f"{n}.json:1") for n, s in enumerate(sentences)]
    assert questions(sentences, "user") == [None, ""]


def test_stored_turns_keep_their_structure_but_no_address():
    rows = [("a@example.com", "maria@example.com", "Yes?"), ("a@example.com", "user", "7")]
    stored = conversations.labelled(log(*rows, fields=("ticket_id", "author")), "user")
    assert stored == [{"speaker": name, "dialogue": "1"} for name in ("agent", "user")]


def test_lines_with_no_dialogue_or_speaker_stand_alone():
    assert questions(log(("What time",), ("7",)), "user") == ["", ""]
    assert questions(log((1, "What time"), (1, "7")), None) == ["", "What time"]
