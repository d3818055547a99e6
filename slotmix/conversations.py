"""Who speaks in a log of turns, and which turn each one answers."""

import collections
import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from slotmix import units
from slotmix.errors import InputError, note
from slotmix.sentence import Sentence
from slotmix.units import Units

EVERYONE = "all"
PREVIOUS_TURN = "previous_turn"  # A field that `in_context` fills, unless the user has.
# A longer turn speaks for itself. Reading every question would nearly double the encoder's work.
SHORT_ANSWER, QUESTION = 6, 12  # In units.

# Names of fields and of speakers, in lower case and without separators. The first found counts.
_SPEAKER_FIELDS = (
    *("speaker", "role", "authorrole", "authortype", "senderrole", "sendertype"),
    *("sender", "author", "from", "participant"),
)
_DIALOGUE_FIELDS = tuple(
    name + suffix
    for name in (
        "dialogue",
        "dialog",
        "conversation",
        "conv",
        "chat",
        "session",
        "ticket",
        "thread",
    )
    for suffix in ("", "id")
)
_USERS = {"user", "usr", "customer", "client", "human", "visitor", "enduser", "caller", "guest"}
_AGENTS = {
    *("agent", "assistant", "system", "sys", "bot", "chatbot", "ai", "gpt", "model", "wizard"),
    *("operator", "support", "staff", "admin", "tool", "function", "developer"),
}
_ROLES = _USERS | _AGENTS

Dialogue = tuple[str, str]  # A file, and an id within it.


class Turn(NamedTuple):
    """What a model reads: an utterance, and if that is short, the end of the turn it answers."""

    units: Units
    question: Units = Units()


def choose_speaker(sentences: Sequence[Sentence], asked: str | None) -> str | None:
    """Whose turns to learn from, or None for everyone's. Unasked, the user's if that is plain."""
    speakers = collections.Counter(filter(None, _column(sentences, _SPEAKER_FIELDS)))
    if asked is None:
        users = [name for name in speakers if _plain(name) in _USERS]
        others = [name for name in speakers if not _is(name, "user")]
        agents = all(_plain(name) in _AGENTS for name in others)
        return users[0] if users and others and (agents or len(users) == 1) else None
    if asked == EVERYONE:
        return None
    if not any(_is(name, asked) for name in speakers):
        known = ", ".join(name for name, _ in speakers.most_common(8))
        raise InputError(
            f"--speaker={asked}: nobody of that name speaks; "
            + (f"the speakers are {known}" if known else "give the turns a `speaker` field")
        )
    return asked


def spoken_by(sentences: Sequence[Sentence], speaker: str | None) -> list[bool]:
    """Whether each turn is that speaker's. One that names no speaker is.

    Where nobody has that name, as in a log that gives users their own, all but agents stand in.
    """
    names = _column(sentences, _SPEAKER_FIELDS)
    own = {name for name in set(names) if name and (speaker is None or _is(name, speaker))}
    if not own and (own := {name for name in set(names) if name and _plain(name) not in _AGENTS}):
        note(f"no turn is by `{speaker}`, so taking those of {', '.join(sorted(own)):.100}")
    return [not name or name in own for name in names]


def labelled(sentences: Sequence[Sentence], speaker: str | None) -> list[dict[str, str]]:
    """Each turn's `dialogue` and `speaker` under those names, to store for the user's fields.

    Those may hold an address, so other speakers are just `agent`, and dialogues are numbered.
    """
    numbers: dict[Dialogue, int] = {}
    names, spoken = _column(sentences, _SPEAKER_FIELDS), spoken_by(sentences, speaker)
    return [
        ({"speaker": speaker if own else "agent"} if name and speaker else {})
        | ({"dialogue": str(numbers.setdefault(key, len(numbers) + 1))} if key[1] else {})
        for name, own, key in zip(names, spoken, _dialogues(sentences))
    ]


def turns(sentences: Sequence[Sentence], speaker: str | None) -> list[Turn | None]:
    """Each of the speaker's turns with its question, and None for anybody else's."""
    known: dict[tuple[str, tuple], Units] = {}

    def read(sentence: Sentence) -> Units:
        if (key := (sentence.text, sentence.offsets)) not in known:
            known[key] = units.of(sentence)
        return known[key]

    marked = zip(sentences, spoken_by(sentences, speaker), _questions(sentences))
    return [answer(read(sentence), asked) if own else None for sentence, own, asked in marked]


def in_context(sentences: Sequence[Sentence], speaker: str | None) -> list[Sentence | None]:
    """As `turns`, but the question is a field of the sentence, so it survives a change of order."""

    def marked(sentence: Sentence, asked: Sentence | None, dialogue: Dialogue) -> Sentence:
        if PREVIOUS_TURN in sentence.meta or not (asked or dialogue[1]):
            return sentence
        words = answer(units.of(sentence), asked).question.words if asked else ()
        return dataclasses.replace(sentence, meta={**sentence.meta, PREVIOUS_TURN: " ".join(words)})

    columns = spoken_by(sentences, speaker), _questions(sentences), _dialogues(sentences)
    return [
        marked(s, asked, key) if own else None for s, own, asked, key in zip(sentences, *columns)
    ]


def are_turns(sentences: Sequence[Sentence]) -> list[bool]:
    """Whether each belongs to a conversation."""
    fields = *_DIALOGUE_FIELDS, *_SPEAKER_FIELDS[:2], _plain(PREVIOUS_TURN)
    return list(map(bool, _column(sentences, fields)))


def _questions(sentences: Sequence[Sentence]) -> Iterator[Sentence | None]:
    """The last turn by someone else in the same dialogue, or with no speakers, the turn before.

    A turn that has a `PREVIOUS_TURN` answers that, wherever it stands.
    """
    names, dialogues = _column(sentences, _SPEAKER_FIELDS), _dialogues(sentences)
    latest: dict[Dialogue, tuple[str, Sentence, Sentence | None]] = {}
    for sentence, name, dialogue in zip(sentences, names, dialogues):
        last_name, last, asked = latest.get(dialogue, ("", None, None))
        asked = asked if name and _is(name, last_name) else last
        if (dialogue[1] or _plain(name) in _ROLES) and len(sentence):
            latest[dialogue] = name, sentence, asked
        if PREVIOUS_TURN in sentence.meta:
            given = sentence.meta[PREVIOUS_TURN]
            asked = Sentence.from_text(str(given)) if given else None
        yield asked


def answer(said: Units, asked: Sentence | None) -> Turn:
    """The turn of someone who said this when they were asked that."""
    if asked is None or not 0 < len(said.words) <= SHORT_ANSWER:
        return Turn(said)
    return Turn(said, units.of(asked).last(QUESTION))


def _dialogues(sentences: Sequence[Sentence]) -> list[Dialogue]:
    files = (sentence.origin.rpartition(":")[0] for sentence in sentences)
    return list(zip(files, _column(sentences, _DIALOGUE_FIELDS)))


def _column(sentences: Sequence[Sentence], fields: Sequence[str]) -> list[str]:
    """Each sentence's value of the first of these fields that it has, or ""."""
    field_of: dict[tuple[str, ...], str] = {}
    for keys in {tuple(sentence.meta) for sentence in sentences}:
        plain = {_plain(key): key for key in keys}
        field_of[keys] = next((plain[field] for field in fields if field in plain), "")
    values = (s.meta.get(field_of[tuple(s.meta)]) for s in sentences)
    return ["" if value is None else str(value).strip() for value in values]


def _is(name: str, speaker: str) -> bool:
    """A log may call the user `customer` where another says `user`."""
    return _plain(name) == _plain(speaker) or {_plain(name), _plain(speaker)} <= _USERS


@functools.lru_cache(1024)
def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, str(name).casefold()))
