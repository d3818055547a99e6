"""Translation memories."""

from collections.abc import Collection, Iterator
from typing import Any
from xml.parsers import expat

from slotmix.errors import InputError
from slotmix.formats import files, limits
from slotmix.formats.options import Reading
from slotmix.sentence import Pair

_CODES = {"bpt", "ept", "it", "ph", "ut"}  # These hold the original file's markup, not its text.


def read(source: files.Source, reading: Reading) -> Iterator[Pair]:
    """Yields each unit's pair. A side that the unit lacks is blank."""
    parser = _Parser(source.name)
    wanted = [reading.source_column, reading.target_column]
    seen: dict[str, None] = {}
    complete = False
    for unit in parser.units(source):
        seen.update(dict.fromkeys(unit))
        if not wanted[0] and unit:
            others = [language for language in unit if language != _match(unit, wanted[1])]
            wanted[0] = _match(others, parser.source_language) or next(iter(others), None)
        ours = _match(unit, wanted[0])
        others = [language for language in unit if language != ours]
        if not reading.target_column:
            wanted[1] = wanted[1] or next(iter(others), None)
            if len(others) > 1 or (others and not _match(others, wanted[1])):
                raise InputError(
                    f"{source.name}: has the languages {', '.join(seen)}; choose two with "
                    "--source_column and --target_column"
                )
        pair = Pair(unit.get(ours or "", ""), unit.get(_match(others, wanted[1]) or "", ""))
        complete = complete or bool(pair.source and pair.target)
        if pair.source.strip() or pair.target.strip():
            yield pair
    if not complete:
        raise InputError(
            f"{source.name}: no unit has both languages (it has {', '.join(seen) or 'none'}); "
            "choose two with --source_column and --target_column"
        )


def _code(language: str) -> str:
    return language.lower().replace("_", "-")


def _match(languages: Collection[str], wanted: str | None) -> str | None:
    """Finds `en-US` for `en-us`, or failing that for `en`."""
    wanted = _code(wanted or "")
    if wanted in languages:
        return wanted
    near = (x for x in languages if x.startswith(wanted + "-") or wanted.startswith(x + "-"))
    return next(near, None)


class _Parser:
    """Streams `<tu>` elements as {language: text}."""

    def __init__(self, name: str) -> None:
        self.source_language: str | None = None
        self._name = name
        self._open: list[str] = []
        self._unit: dict[str, str] = {}
        self._done: list[dict[str, str]] = []
        self._language = ""
        self._pieces: list[str] = []
        self._expat = expat.ParserCreate()
        self._expat.buffer_text = True
        self._expat.StartElementHandler = self._start
        self._expat.EndElementHandler = self._end
        self._expat.CharacterDataHandler = self._text
        self._expat.EntityDeclHandler = self._expat.SkippedEntityHandler = self._entity

    def units(self, source: files.Source) -> Iterator[dict[str, str]]:
        try:
            for block in source.blocks:
                self._expat.Parse(block)
                yield from self._done
                self._done.clear()
            self._expat.Parse("", True)
        except expat.ExpatError as error:
            problem = expat.ErrorString(error.code)
            raise InputError(f"{self._name}:{error.lineno}: not valid XML: {problem}") from None
        yield from self._done

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        if len(self._open) > limits.NESTING:
            self._refuse(f"XML is nested over {limits.NESTING} deep, the limit")
        if tag == "header":
            self.source_language = attributes.get("srclang")
        elif tag == "tuv":
            language = attributes.get("xml:lang") or attributes.get("lang") or "unnamed"
            self._language, self._pieces = _code(language), []

    def _end(self, tag: str) -> None:
        self._open.pop()
        if tag == "tuv":
            self._unit.setdefault(self._language, "".join(self._pieces))
        elif tag == "tu":
            self._done.append(self._unit)
            self._unit = {}

    def _text(self, text: str) -> None:
        if "seg" in self._open and _CODES.isdisjoint(self._open):
            self._pieces.append(text)

    def _entity(self, name: str, *_: Any) -> None:
        self._refuse(f"the XML entity {name!r:.40} is not allowed; write its text in its place")

    def _refuse(self, problem: str) -> None:
        raise InputError(f"{self._name}:{self._expat.CurrentLineNumber}: {problem}")
