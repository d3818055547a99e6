"""Tags as corpora spell them."""

import re
import unicodedata
from collections.abc import Iterable

from slotmix.errors import InputError
from slotmix.formats.options import Reading

_PREFIXED = re.compile(r"([BIESMLU])[-_](\S.*)", re.IGNORECASE | re.ASCII)
_SUFFIXED = re.compile(r"(\S+)[-_]([BIESMLU])")
_BARE = re.compile(r"[^\W\d]{2}[\w./:-]*")
_UNTYPED = "entity"


def is_tag(cell: str) -> bool:
    return cell == "O" or _PREFIXED.fullmatch(cell) is not None


def are_tags(cells: Iterable[str]) -> bool:
    """Whether each cell is a sentence's tags, with spaces between."""
    words = " ".join(cells).split()
    return "O" in words and 2 * sum(map(is_tag, words)) > len(words)


def are_a_field(words: list[str], named: bool) -> bool:
    """Whether the words of a field are tags. Under another name, `O` may be a blood type."""
    opens = any(word.startswith(("B-", "I-")) for word in words)
    return 2 * sum(map(is_tag, words)) > len(words) and opens and (named or "O" in words)


class Spellings(dict[str, str]):
    """Maps a file's tags to O or PREFIX-type, and refuses the rest.

    Where no tag of the sample has a prefix, a type alone is the IO scheme, and a prefix alone
    marks a span of the one type. If they all end in one, as `city-B` does, it is moved.
    """

    def __init__(self, sample: Iterable[str], reading: Reading) -> None:
        kinds = set(sample)
        self._bare = "O" in kinds and len(kinds) > 1 and not any(map(_PREFIXED.fullmatch, kinds))
        self._suffixed = self._bare and all(map(_SUFFIXED.fullmatch, kinds - {"O"}))
        self._names = {str(number): name for number, name in enumerate(reading.tag_names)}

    def __missing__(self, written: str) -> str:
        tag = unicodedata.normalize("NFC", self._names.get(written, written).strip())
        if re.search(r"\|[BI]-", tag):
            raise InputError(f"the tag {tag!r:.60} is of spans that overlap; keep one")
        if tag in ("O", "o"):
            tag = "O"
        elif prefixed := _PREFIXED.fullmatch(tag):
            tag = f"{prefixed[1].upper()}-{prefixed[2]}"
        elif self._suffixed and (suffixed := _SUFFIXED.fullmatch(tag)):
            tag = f"{suffixed[2]}-{suffixed[1]}"
        elif self._bare and tag in tuple("BIESMLU"):
            tag = f"{tag}-{_UNTYPED}"
        elif self._bare and _BARE.fullmatch(tag):
            tag = f"I-{tag}"
        elif tag.isdigit():
            raise InputError(f"the tag {tag:.20} is a number; say what it means with --tag_names")
        else:
            raise InputError(
                f"unknown tag {written!r:.60}: a tag is O, or a prefix and a type such as B-city"
            )
        self[written] = tag
        return tag

    def spell(self, tags: Iterable[str], origin: str) -> list[str]:
        try:
            return [self[tag] for tag in tags]
        except InputError as error:
            raise InputError(f"{origin}: {error}") from None
