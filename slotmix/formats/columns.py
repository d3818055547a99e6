"""Which column of a table, or field of a JSON record, holds what."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Sequence

from slotmix.errors import InputError

# Most telling first.
TEXT = (
    *("text", "utterance", "sentence", "utt", "query", "question", "message", "phrase"),
    *("example", "content", "body", "input", "tweet", "transcript", "prompt", "文本"),
    *("trainingphrase", "description"),
)
INTENT = ("intent", "intentname", "category", "label")
TOKENS = ("tokens", "words", "tokenizedtext")
TAGS = (
    "nertags",
    "tags",
    "ner",
    "slottags",
    "slotlabels",
    "bio",
    "slots",
    "labels",
    "label",
    "tag",
)
SOURCE = ("source", "src", "sourcetext", "sourcesentence", "srctext", "input", "original")
TARGET = (
    *("target", "tgt", "trg", "targettext", "targetsentence", "tgttext", "output"),
    *("translation", "reference"),
)
DOCUMENT = (
    *("document", "documentid", "doc", "docid", "dialogueid", "dialogid", "conversationid"),
    "talkid",
)

_CODE = re.compile(r"[a-z]{2,3}(?:[-_][a-z]{2,4})?")
_NOT_CODES = {
    *("id", "idx", "key", "url", "row", "num", "doc", "doc_id", "doc-id", "src", "tgt"),
    *("tag", "pos", "ner", "bio", "utt"),
}
# A header of languages is told from a pair of short words by having one of these.
_LANGUAGES = set(
    """en eng english de deu ger german fr fra fre french es spa spanish it ita italian pt por
    portuguese nl nld dutch ru rus russian zh zho chinese ja jpn japanese ko kor korean ar ara
    arabic hin hindi cs ces czech pl pol polish tr tur turkish sw swa swahili deutsch englisch
    français anglais español inglés 中文 英文""".split()  # noqa: SIM905
)
_BESIDE_LANGUAGE = re.compile(
    r"^(?:text|sentence|source|target)[ _(]+|(?:[ _/](?:text|words|sentences?|translation)|\))+$"
)


@functools.lru_cache(4096)
def key(name: str) -> str:
    """A name without its case, spaces and punctuation. `Question #` is not `Question`."""
    numbered = re.sub(r"(?<=\w) ?#", "number", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"[\W_]+", "", numbered)


def named(names: Sequence[str], known: Iterable[str]) -> int | None:
    """The index of the name that comes first in `known`, in the singular or the plural."""
    return _named(tuple(names), tuple(known))


@functools.lru_cache(1024)  # Each record of a JSON file asks again.
def _named(names: tuple[str, ...], known: tuple[str, ...]) -> int | None:
    keys = [key(name) for name in names]
    return next((keys.index(k) for one in known for k in (one, one + "s") if k in keys), None)


def pick(names: Iterable[str], known: Iterable[str]) -> str | None:
    """That name itself."""
    names = tuple(names)
    return None if (index := named(names, known)) is None else names[index]


def text(names: Sequence[str]) -> int | None:
    """Finds `Utterance`, or failing that the only name like `user_utterance` or `event.text`."""
    if (found := named(names, TEXT)) is not None:
        return found
    ending = [
        index
        for index, name in enumerate(map(str.lower, names))
        if re.fullmatch(r"[^\W_]+_(text|utterance|query|message)|user \w+|.*\.\w+", name.strip())
        and key(re.split("[._ ]", name.strip())[-1]) in TEXT
    ]
    return ending[0] if len(ending) == 1 else None


def languages(names: Sequence[str]) -> list[int]:
    """The indices of the names that are languages: `en`, `pt-BR`, `German`, `text_swa`."""
    lowered = [_BESIDE_LANGUAGE.sub("", name[:60].strip().lower()) for name in names]
    lowered = [name.partition(" (")[0] for name in lowered]  # `English (US)`.
    two_words = len(names) == 2 and all(re.fullmatch(r"[a-z]{3,}", name) for name in lowered)
    spelt_out = any(len(name) > 3 and name in _LANGUAGES for name in lowered)
    if two_words and spelt_out and {*lowered}.isdisjoint((*INTENT, *TEXT, *_NOT_CODES)):
        return [0, 1]  # Such as `English` and `Yoruba`.
    if not any(re.split("[-_]", name)[0] in _LANGUAGES for name in lowered):
        return []
    return [
        index
        for index, name in enumerate(lowered)
        if name in _LANGUAGES or (_CODE.fullmatch(name) and name not in _NOT_CODES)
    ]


def chosen(names: Sequence[str], flag: str, value: str, origin: str) -> int:
    """The index that a flag gives, by name or by number."""
    keys = [key(name) for name in names]
    if value in names:
        return names.index(value)
    if key(value) and key(value) in keys:
        return keys.index(key(value))
    if value in map(str, range(1, len(names) + 1)):
        return int(value) - 1
    raise InputError(f"{origin}: --{flag}={value} is not among {listed(names)}")


def any_flagged(names: Sequence[str], *flags: str | None) -> bool:
    """Whether one of these flags gives one of the names, rather than a number."""
    return any(flag and not flag.isdigit() and key(flag) in map(key, names) for flag in flags)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"{number} {name!r:.40}" for number, name in enumerate(names[:20], 1))
    return shown + (", ..." if names[20:] else "") or "none"
