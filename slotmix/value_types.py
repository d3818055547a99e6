"""The type of a slot: inferring it from the slot's values, and giving each its normal form."""

import collections
import datetime
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from slotmix import patterns
from slotmix.errors import InputError
from slotmix.normal_forms import moments, quantities
from slotmix.sentence import Sentence

TYPES = ("date", "time", "number", "amount", "email", "phone", "list", "text")
TODAY_FIELD = "today"  # A record's own date, from which "tomorrow" counts.

_OTHER_NAMES = {"integer": "number", "idn-email": "email", "money": "amount", "enum": "list"}
_JUDGED_VALUES = 60  # Of a slot, the commonest.
# A slot has a type if this share of its mentions fit the type, and that share prove it. A bare 7
# fits a time, a date and an amount, and proves none.
_FITTING, _PROVING = 0.6, 0.25


def named(word: str) -> str | None:
    """The type that a user's word or one of JSON Schema stands for. `string` says too little."""
    return word if word in TYPES else _OTHER_NAMES.get(word)


def infer(tagged: Iterable[Sentence]) -> dict[str, str]:
    """The type of each label. It is never `list`, which takes a user's word or a slot's counts."""
    values = collections.defaultdict[str, list[str]](list)
    for sentence in tagged:
        for span in sentence.spans or ():
            values[span.label].append(sentence.value(span))
    return {label: type_of(own) for label, own in values.items()}


def type_of(mentions: Iterable[str] | Mapping[str, int]) -> str:
    """The type of a slot that has these values."""
    shapes = collections.Counter[str]()
    for value, count in collections.Counter(mentions).most_common(_JUDGED_VALUES):
        shapes[_shape(value)] += count
    total, bare = max(shapes.total(), 1), shapes["bare"]
    best = max(("date", "time", "amount", "email", "phone"), key=shapes.__getitem__)
    fitting = shapes[best] + (shapes["digits"] if best == "phone" else bare)
    if shapes[best] >= _PROVING * total and fitting >= _FITTING * total:
        return best
    return "number" if shapes["number"] + bare >= _FITTING * total else "text"


def normal_form(kind: str, value: str, sentence: Sentence | None = None) -> Any:
    """A JSON value, or None where the text leaves it open. `sentence` may say what day it is."""
    if kind == "date":
        return moments.date(value, _today(sentence) if sentence else None)
    return _READERS[kind](value) if kind in _READERS else None


def normalised(sentence: Sentence, types: Mapping[str, str]) -> Sentence:
    """With the normal form of each span, by the type of its label."""
    if not sentence.spans:
        return sentence
    return sentence.with_spans(
        span.with_normal(normal_form(types.get(span.label, "text"), sentence.value(span), sentence))
        for span in sentence.spans
    )


def _today(sentence: Sentence) -> datetime.date | None:
    if not (given := sentence.meta.get(TODAY_FIELD)):
        return None
    try:
        return datetime.datetime.fromisoformat(str(given).strip()).date()
    except ValueError:
        where = sentence.origin or repr(sentence.text[:60])
        raise InputError(f"{where}: `today` is {given!r:.60}; write it as 2027-03-04") from None


def _email(value: str) -> str | None:
    name, _, domain = unicodedata.normalize("NFKC", value).rpartition("@")
    whole = patterns.find(value) == [(0, len(value), "email")]
    return f"{name}@{domain.lower()}" if whole else None


def _phone(value: str) -> str | None:
    """E.164, which needs the country's code."""
    import phonenumbers

    if not re.fullmatch(r"\(?\+[\d\s()./-]+", unicodedata.normalize("NFKC", value)):
        return None
    try:
        parsed = phonenumbers.parse(value)
    except phonenumbers.NumberParseException:
        return None
    whole = phonenumbers.is_possible_number_with_reason(parsed)
    if whole != phonenumbers.ValidationResult.IS_POSSIBLE:
        return None
    return phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.E164)


_READERS: dict[str, Callable[[str], Any]] = {
    "time": moments.time,
    "number": quantities.number,
    "amount": quantities.amount,
    "email": _email,
    "phone": _phone,
}


@functools.lru_cache(4096)
def _shape(value: str) -> str:
    """The type that a value proves; or `bare` for a short number, and `digits` for a long one."""
    if re.fullmatch(r"\d{1,4}|(?i:the )?\d\d?(?:st|nd|rd|th)", value):
        return "bare"
    if value.isdecimal():
        return "digits"  # Such as a postcode or an id.
    if contacts := {match.kind for match in patterns.private(value)} & {"email", "phone"}:
        return min(contacts)
    if quantities.has_currency(value):
        return "amount"
    if moments.is_like_time(value):
        return "time"
    if moments.is_like_date(value):
        return "date"
    if quantities.number(value) is None:
        return "text"
    return "number" if " " in value or not value.isascii() else "bare"
