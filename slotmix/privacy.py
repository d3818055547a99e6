"""Keeps what is private in a user's files out of the files that are made from them."""

import dataclasses
import functools
import random
import re
import string
from collections.abc import Collection, Iterable
from typing import Any

from slotmix import patterns
from slotmix.conversations import PREVIOUS_TURN
from slotmix.formats import rasa
from slotmix.sentence import Sentence

USED_FIELDS = ("id", "intent", "document", "dialogue", "speaker", PREVIOUS_TURN, rasa.DETAILS_FIELD)
# What a stand-in keeps of a value: a link's scheme or how a number starts, and a domain's end.
_PUBLIC = re.compile(r"^(?:\w+://|(?:\+\d\d|\W*\d)(?=[^@]*$))|\.[A-Za-z]{2,4}$")


def without_unused(sentences: Iterable[Sentence], keep: Collection[str] = ()) -> list[Sentence]:
    """The sentences with only the fields that jobs use, and those that the user asked to `keep`."""
    kept = {*USED_FIELDS, *keep}
    return [
        s
        if kept.issuperset(s.meta)
        else dataclasses.replace(s, meta={k: v for k, v in s.meta.items() if k in kept})
        for s in sentences
    ]


def without_contacts(sentences: Iterable[Sentence], keep: Collection[str] = ()) -> list[Sentence]:
    """As `without_unused`, and without a used field that is an email, a phone or a card number."""

    def passes(name: str, value: Any) -> bool:
        exempt = name in keep or name == rasa.DETAILS_FIELD
        return exempt or all(match.kind == "id" for match in patterns.private(str(value)))

    return [
        dataclasses.replace(s, meta={k: v for k, v in s.meta.items() if passes(k, v)})
        for s in without_unused(sentences, keep)
    ]


def with_stand_ins(sentences: Iterable[Sentence]) -> list[Sentence]:
    """The sentences with a made-up value of the same shape for each email, phone and card number.

    A stand-in has the length of its value, so tokens and spans hold. It is drawn at random, since a
    phone number could be found again from its hash.
    """
    stand_in = functools.cache(functools.partial(_made_up, random.Random(0)))

    def masked(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: masked(item) for name, item in value.items()}
        for start, end, _ in patterns.private(value) if isinstance(value, str) else ():
            value = value[:start] + stand_in(value[start:end]) + value[end:]
        return value

    def of(sentence: Sentence) -> Sentence:
        meta = {k: masked(v) if k == rasa.DETAILS_FIELD else v for k, v in sentence.meta.items()}
        return dataclasses.replace(sentence, text=masked(sentence.text), meta=meta)

    return list(map(of, sentences))


def _made_up(rng: random.Random, value: str) -> str:
    is_private = str.isalnum if re.search("[@/]|%40", value) else str.isdigit  # Not ORD- in an id.

    def other(character: str) -> str:
        letters = string.ascii_uppercase if character.isupper() else string.ascii_lowercase
        kind = string.digits if character.isdigit() else letters
        return rng.choice(kind.replace(character, "")) if is_private(character) else character

    kept = {at for match in _PUBLIC.finditer(value) for at in range(*match.span())}
    return "".join(char if at in kept else other(char) for at, char in enumerate(value))
