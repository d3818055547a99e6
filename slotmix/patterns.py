"""Values that their form gives away: emails, links, phones, cards, ids, amounts, dates and times.

The libraries are imported when a text first needs them, since most texts hold no such value.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import regex

from slotmix.tokenizing import UNSPACED

# Where a phone number with no country code may be from, and the languages of month names.
_REGIONS = "US GB DE FR ES IT NL PL TR RU BR MX IN ID VN TH CN TW JP KR AU NG EG"
_LANGUAGES = "en de fr es pt it nl pl tr ru id ar hi th"
_SHORTEST_PHONE = 7  # Digits.

_WIDE = "０１２３４５６７８９－‐‑−＋＠．／：（）"
_NARROW = str.maketrans(_WIDE, "0123456789----+@./:()")

_LETTER = rf"[\w--{UNSPACED}--\p{{Hangul}}]"  # These scripts may touch a value with no space.
_OPEN, _CLOSE = rf"(?<!{_LETTER}|\d\.)", rf"(?!{_LETTER}|\.\d)"
_LOCAL = rf"[{_LETTER}.%+'\-]"  # linkify knows only the addresses that are in ASCII.
_EMAIL = rf"(?<!{_LOCAL})['.]*+\K{_LOCAL}++@[{_LETTER}\-]++(?:\.[{_LETTER}\-]++)+"
_SITE = r"(?i)^www\.|\.(?:com|org|net|edu|gov|info|io|eu|de|fr|nl|uk|ru|cn|jp|br)\b|/"
_AREA_CODE = r"(?:\(?0\d{1,4}\)?|\(\d{3}\)|\d{3}(?=[.-]))[ ./-]+\d(?:[ .-]?\d){4,8}"
_NUMBER = r"\d++(?:[.,'\xa0\u202f]\d++| \d{3}\b)*+"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_UNIT = rf"(?:{_CURRENCY}|(?i:dollars?|euros?|pounds?)|[元円원]|บาท)"
_HALF_DAY = r"(?i: ?[ap] ?\. ?m\b\.?| ?[ap]m| o['’]?clock| uhr)"
_CLOCK = r"[0-2]?\d(?::| : )[0-5]\d(?::[0-5]\d)?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th|er|º)?", r"(?:(?:,| de)? (?:19|20)\d\d)?"


class Match(NamedTuple):
    """Code points `start` up to `end`, and which kind of value they are."""

    start: int
    end: int
    kind: str


def find(text: str) -> list[Match]:
    """The values in a text, in order. Of two that overlap, the first kind tried is kept."""
    text = text if text.isascii() else text.translate(_NARROW)
    if not _compiled(r"[\d@]|\w[.:]\S").search(text):
        return []
    found, taken = [], bytearray(len(text))
    for match in _candidates(text):
        if not any(taken[match.start : match.end]):
            found.append(match)
            taken[match.start : match.end] = b"\1" * (match.end - match.start)
    return sorted(found)


def private(text: str) -> list[Match]:
    """The emails, phones and cards in a text, and the long numbers that may be one of those."""
    found = [
        match
        for match in find(text)
        if match.kind in ("email", "phone", "card")
        or (
            match.kind in ("id", "url")
            and _holds_contact(text[match.start : match.end].translate(_NARROW))
        )
    ]
    # A number may be glued to something else, as in "28.11.893959986". A round one is a quantity.
    for run in _compiled(rf"(?<!\d)(?!\d{{1,3}}0{{4,}}\b)\d{{{_SHORTEST_PHONE},}}").finditer(text):
        if not any(start < run.end() and run.start() < end for start, end, _ in found):
            found.append(Match(run.start(), run.end(), "id"))
    return sorted(found)


def _holds_contact(value: str) -> bool:
    return bool(_compiled(rf"@|%40|(?:\d[ ()./-]*){{{_SHORTEST_PHONE}}}").search(value))


def _candidates(text: str) -> Iterator[Match]:
    links = list(_links(text))
    yield from (link for link in links if "://" in text[link.start : link.end])
    yield from _matches(text, "email", _EMAIL) if "@" in text else ()
    yield from links
    if not _compiled(r"\d").search(text):
        return
    yield from _matches(text, "id", r"[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}(?: \d{1,3})?")  # An IBAN.
    yield from _matches(text, "card", r"\d{4}(?:[ -]\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}")
    yield from (
        m for m in _matches(text, "card", r"[3-6]\d{14,15}") if _luhn(text[m.start : m.end])
    )
    yield from _matches(text, "amount", rf"{_CURRENCY} ?{_NUMBER}k?|{_NUMBER} ?{_UNIT}")
    yield from _matches(text, "date", _date())
    yield from _matches(text, "time", rf"{_CLOCK}{_HALF_DAY}?|[01]?\d(?:\.[0-5]\d)?{_HALF_DAY}")
    numbers = _matches(text, "phone", r"\+? ?\(?\d(?:[ ./-]{0,3}\(?\d\)?){6,16}(?<! \d)")
    yield from (m for m in _trimmed(text, numbers) if _is_phone(text[m.start : m.end]))
    ids = _matches(text, "id", r"#?[A-Za-z\d]++(?:[-_/][A-Za-z\d]++)*+")
    yield from (m for m in ids if _is_id(text[m.start : m.end]))


def _matches(text: str, kind: str, pattern: str) -> Iterator[Match]:
    for match in _compiled(f"{_OPEN}(?:{pattern}){_CLOSE}").finditer(text):
        yield Match(match.start(), match.end(), kind)


def _trimmed(text: str, matches: Iterable[Match]) -> Iterator[Match]:
    """Without a space in front, or a bracket that belongs to the sentence."""
    for start, end, kind in matches:
        start += text[start] == " "
        if text[end - 1] == ")":
            end -= 1
        start += text[start] == "(" and ")" not in text[start:end]
        yield Match(start, end, kind)


def _links(text: str) -> Iterator[Match]:
    if _compiled(r"\w\.\w|://").search(text):
        # The library would run a link on into a script that has no spaces.
        spaced = _compiled(rf"{UNSPACED}|[\p{{Hangul}}\u3000-\u303f\uff00-\uff65]").sub(" ", text)
        for link in _linkify().match(spaced) or ():
            # "thanks.It" and "ok.so" end in a country's domain too.
            if "//" in link.raw or _compiled(_SITE).search(link.raw):
                yield Match(link.index, link.last_index, "url")


def _luhn(digits: str) -> bool:
    """Whether the last digit is the check digit that a card's number ends with."""
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(doubled) + sum(map(int, digits[::-2]))) % 10 == 0


def _is_phone(value: str) -> bool:
    """Digits with nothing to mark them as a phone number are more often an id."""
    import phonenumbers

    if value.isdigit() and (len(value) < 10 or value[0] != "0"):
        return False
    if value.startswith("+"):
        return phonenumbers.is_possible_number_string(value, "ZZ")  # No region.
    if _compiled(_AREA_CODE).fullmatch(value):
        return True  # An area code, and a number that may be mistyped or made up.
    fits = 9 <= sum(map(str.isdigit, value)) <= 13
    return fits and any(_is_valid(value, region) for region in _REGIONS.split())


def _is_valid(value: str, region: str) -> bool:
    import phonenumbers

    found = phonenumbers.PhoneNumberMatcher(value, region, phonenumbers.Leniency.STRICT_GROUPING)
    return any(match.raw_string == value for match in found)


def _is_id(value: str) -> bool:
    """Six digits, or four beside a letter or #. Not a range, a measure or a decade: 1990s."""
    digits = sum(map(str.isdigit, value))
    if _compiled(
        r"(?!\d{3}-(?:0|\d{3}[1-9]))\d{1,4}-\d{1,4}|\d{1,5}[a-z]{1,4}|[1-9]\d{0,2}0{4,}"
    ).fullmatch(value):
        return False
    return digits >= (4 if _compiled("[#A-Za-z]").search(value) else 6)


@functools.cache
def _date() -> str:
    from babel import dates

    def any_of(names_of: Callable[..., Any]) -> str:
        lists = [names_of("wide", locale=language) for language in _LANGUAGES.split()]
        names = {
            name for own in [*lists, names_of("abbreviated", locale="en")] for name in own.values()
        }
        return "|".join(map(regex.escape, sorted(names, key=lambda name: (-len(name), name))))

    month = f"(?i:{any_of(dates.get_month_names)}|sept)"
    forms = [
        r"(?:19|20)\d\d([./-])[01]?\d\1[0-3]?\d",
        r"[0-3]?\d([./-])[0-3]?\d\2(?:19|20)?\d\d",
        r"[0-3]\d/[0-3]\d(?!/)",
        r"(?:\d{4}[年년] ?)?[01]?\d[月월] ?[0-3]?\d[日号號일]",
        rf"{_DAY}\.?(?: of| de)? {month}(?! (?i:i|we)\b){_YEAR}",
        rf"{month}\.? (?:the )?{_DAY}(?!{_HALF_DAY}){_YEAR}",
    ]
    return rf"(?:(?i:{any_of(dates.get_day_names)}),? (?:the )?)?(?:{'|'.join(forms)})"


@functools.cache
def _linkify() -> Any:
    import linkify_it

    return linkify_it.LinkifyIt(options={"fuzzy_link": True, "fuzzy_email": False})


@functools.cache
def _compiled(pattern: str) -> Any:
    return regex.compile(pattern, regex.VERSION1)
