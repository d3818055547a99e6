"""Translation memories."""

import re
from collections.abc import Collection, Iterator
from typing import Any
from xml.etree import ElementTree

from slotmix.errors import InputError
from slotmix.formats import limits
from slotmix.formats.options import Reading
from slotmix.formats.sources import Source
from slotmix.sentence import Pair

_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"


def read(source: Source, reading: Reading) -> Iterator[Pair]:
    """Yields each unit's pair. A side that the unit lacks is blank."""
    wanted = [reading.source_column, reading.target_column]
    seen: dict[str, None] = {}
    complete = False
    for declared, unit in _units(source):
        seen.update(dict.fromkeys(unit))
        if not wanted[0] and unit:
            others = [language for language in unit if language != _match(unit, wanted[1])]
            wanted[0] = _match(others, declared) or next(iter(others), None)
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
        if not complete and (complete := bool(pair.source and pair.target)):
            source.sides = str(wanted[0]), str(wanted[1])
        if pair.source.strip() or pair.target.strip():
            yield pair
    if not complete:
        raise InputError(
            f"{source.name}: no unit has both languages (it has {', '.join(seen) or 'none'}); "
            "choose two with --source_column and --target_column"
        )


def _code(language: str | None) -> str:
    return (language or "unnamed").lower().replace("_", "-")


def _match(languages: Collection[str], wanted: str | None) -> str | None:
    """Finds `en-US` for `en-us`, or failing that for `en`."""
    if (wanted := _code(wanted)) in languages:
        return wanted
    near = (x for x in languages if x.startswith(wanted + "-") or wanted.startswith(x + "-"))
    return next(near, None)


def _units(source: Source) -> Iterator[tuple[str | None, dict[str, str]]]:
    """Yields the header's source language, and each unit as {language: text}."""
    declared, depth = None, 0
    for event, element in _events(source):
        element.tag = element.tag.rpartition("}")[2]
        depth += 1 if event == "start" else -1
        limits.check_nesting(depth, source.name, "XML")
        if depth == 0 and element.tag != "tmx":
            raise InputError(f"{source.name}: is <{element.tag}> and not TMX; save it as .tmx")
        if element.tag == "header":
            declared = element.get("srclang")
        elif element.tag == "tu" and event == "end":
            sides = [(v.get(_LANGUAGE, v.get("lang")), v.find("seg")) for v in element.iter("tuv")]
            yield declared, {_code(name): _text(seg) for name, seg in sides if seg is not None}
            element.clear()


def _events(source: Source) -> Iterator[Any]:
    parser: Any = ElementTree.XMLPullParser(("start", "end"))
    try:
        for block in source.blocks():
            if "<!ENTITY" in block:
                raise InputError(f"{source.name}: declares an XML entity; write its text instead")
            for start in range(0, len(block), 1 << 16):  # A whole file may be one line.
                parser.feed(block[start : start + (1 << 16)])
                yield from parser.read_events()
        parser.close()
        yield from parser.read_events()
    except ElementTree.ParseError as error:
        raise InputError(f"{source.name}:{error.position[0]}: not valid XML: {error}") from None


def _text(element: ElementTree.Element) -> str:
    """Keeps a placeholder such as `{0}`. Markup goes, and if it stood alone, parts two words."""
    text = element.text or ""
    for child in element:
        inner = _text(child)
        if child.tag in ("bpt", "ept", "it", "ut"):
            inner = ""
        elif child.tag == "ph" and (not inner or re.search(r"[<\\]", inner)):
            inner = " " if re.fullmatch(r"\S\w", text[-1:] + (child.tail or "")[:1]) else ""
        text += inner + (child.tail or "")
    return text
