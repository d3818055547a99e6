"""Keeps what is private in a user's files out of the files that are made from them."""

import dataclasses
from collections.abc import Collection, Iterable

from slotmix.formats import rasa
from slotmix.sentence import Sentence

USED_FIELDS = ("id", "intent", "document", "dialogue", "speaker", rasa.DETAILS_FIELD)


def without_unused(sentences: Iterable[Sentence], keep: Collection[str] = ()) -> list[Sentence]:
    """The sentences with only the fields that jobs use, and those that the user asked to `keep`."""
    kept = {*USED_FIELDS, *keep}
    return [
        s
        if kept.issuperset(s.meta)
        else dataclasses.replace(s, meta={k: v for k, v in s.meta.items() if k in kept})
        for s in sentences
    ]
