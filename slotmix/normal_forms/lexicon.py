"""Words of many languages as symbols, so that one regular expression can read them all.

The words come from the Unicode CLDR, through ICU, which has them ready in milliseconds. No
language is assumed: a phrase to which two languages give different meanings has none.
"""

import collections
import functools
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import regex

from slotmix.tokenizing import UNSPACED

Lexicon = Mapping[str, str]  # From a phrase, with no spaces, to its symbol. "" is a filler's.

LANGUAGES = "en de fr es pt it nl pl tr ru id ar hi th vi ja ko zh zh_Hant"
UNCLEAR = "?"
LONGEST = 16  # Tokens of a value, where a character of Chinese or Thai is one.

_ALONE = rf"[{UNSPACED}\p{{Hangul}}]"
_TOKEN = (
    rf"\d+(?:[.,:/'-]\d+| \d{{3}}\b)*|{_ALONE}|[\p{{L}}\p{{M}}--{_ALONE}]+|(?<!\w)[-.](?=\d)"
    r"|[^\s.,'\-\p{Cf}]"
)
_CARDINALS = ("cardinal-masculine", "cardinal-feminine", "cardinal-native-attributive")


def read(text: str, lexicon: Lexicon) -> str:
    """The symbols of a text's longest known phrases, and its other tokens, with spaces between."""
    tokens, symbols = _tokens(text), []
    if len(tokens) > LONGEST:
        return UNCLEAR
    while tokens:
        known = (n for n in range(len(tokens), 1, -1) if "".join(tokens[:n]) in lexicon)
        phrase = "".join(tokens[: (length := next(known, 1))])
        symbols.append(lexicon.get(phrase, phrase))
        del tokens[:length]
    return " ".join(filter(None, symbols))


def of(entries: Iterable[tuple[str, str]]) -> dict[str, str]:
    """From (phrase, symbol) pairs."""
    meanings = collections.defaultdict(set)
    for phrase, symbol in entries:
        meanings[_key(phrase)].add(symbol)
    return {key: found.pop() if len(found) == 1 else UNCLEAR for key, found in meanings.items()}


def listed(phrases: Mapping[str, str]) -> dict[str, str]:
    """From each symbol's phrases, with spaces between them."""
    return of((phrase, symbol) for symbol, own in phrases.items() for phrase in own.split())


def spelled(style: str, values: Iterable[Any], languages: str = LANGUAGES) -> Iterator[Any]:
    """(phrase, value) for each value in each language, in a style of ICU's messages."""
    from icu4py.messageformat import MessageFormat

    values = list(values)
    for language in languages.split():
        message = MessageFormat(f"{{value,{style}}}", language)
        yield from ((message.format({"value": value}), value) for value in values)


@functools.cache
def numbers() -> Lexicon:
    """Numbers in words: up to a hundred, in English and Chinese a thousand, and round ones."""
    rounded = [*range(100, 1000, 10), *range(1000, 10_000, 500), *range(10_000, 100_001, 5000)]
    found = list(spelled("spellout", [*range(100), *rounded]))
    found += spelled("spellout", [*range(101, 1000), *range(1100, 10_000, 100)], "en zh")
    found += spelled("spellout,%spellout-numbering-verbose", range(101, 1000), "en")  # With `and`.
    for rules in _CARDINALS:
        found += spelled(f"spellout,%spellout-{rules}", range(22))
    counting = [(p[1:], n) for p, n in found if p[:2] in ("二", "二百", "二千", "二万")]
    found += [(two + rest, number) for rest, number in counting for two in "两兩"]
    words = of((phrase, str(number)) for phrase, number in found)
    # `once` and `on` are 11 in Spanish and 10 in Turkish.
    return words | listed({"100": "ahundred", "1000": "athousand", UNCLEAR: "once on"})


def _tokens(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("−", "-")
    return _compiled(_TOKEN).findall(plain.replace("- ", "– "))  # A dash is no hyphen.


def _key(phrase: str) -> str:
    """`"".join(_tokens(phrase))`, several times faster."""
    return _compiled(r"[\s.,'’\-\p{Cf}]").sub("", unicodedata.normalize("NFKC", phrase).casefold())


@functools.cache
def _compiled(pattern: str) -> Any:
    return regex.compile(pattern, regex.VERSION1)
