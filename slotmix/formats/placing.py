"""A record's labels, checked against its text and against each other."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any

import regex

from slotmix.errors import InputError
from slotmix.formats import annotations, offsets
from slotmix.formats.annotations import DETAILS, OVERLAPPING, Given, Record
from slotmix.formats.offsets import Mark
from slotmix.formats.options import Reading
from slotmix.sentence import Sentence

_VALUE = re.compile(r"(.+?): (.+)|(.+?)[:：=](.+)")  # A name such as `to:oslo` has a colon too.
_MID_WORD = regex.compile(r"(?<=\p{LC})\p{Ll}")


def fitting_units(sentence: Sentence, given: Given) -> list[str]:
    """The units in which all of a record's spans start and end just where words do."""
    if sentence.text.isascii():
        return []
    marks = [
        m for items in given.spans.values() for item in items for m in annotations.plain_marks(item)
    ]
    starts, ends = ({token[side] for token in sentence.offsets} for side in (0, 1))
    ways = offsets.recounted(sentence.text, marks, given.units)
    return [u for u, way in ways.items() if all(a in starts and b in ends for a, b, _ in way)]


def labelled(sentence: Sentence, given: Given, reading: Reading) -> Sentence:
    """Under the labels that a person gave. `sentence` has those of the record's tags, if any."""
    if not given.spans and given.values is None and given.suggested is None:
        return sentence
    read = [_placed(sentence, items, given.units) for items in given.spans.values()]
    items = {mark: item for found in read for mark, item in found.items()}
    suggested = sorted(_placed(sentence, given.suggested or [], given.units))
    versions = [sorted(found) for found in read if found or not items]
    if given.values is not None:
        spelt_as = [
            m for m in (*versions, suggested) if annotations.spelt(sentence.text, m) == given.values
        ]
        found = spelt_as or [offsets.located(sentence, _values(given.values, sentence), [*items])]
        versions = [*(v for v in versions if v or suggested), sorted(found[0])]
    if sentence.spans is not None:
        versions.append(offsets.marks_of(sentence))
    if given.suggested is not None:
        versions = [v for v in versions if v != suggested] or versions[:1] * reading.approved_only
    if not versions:
        return sentence.with_spans(None)
    if any(version != versions[0] for version in versions):
        raise InputError(
            f"{sentence.origin}: its `tags`, `slots` or `spans` disagree; remove the stale one"
        )
    marks, meta = versions[0], dict(sentence.meta)
    if not given.vouched and (moved := [m for m in marks if _has_moved(sentence, m, items)]):
        raise InputError(
            f"{sentence.origin}: the span {sentence.text[slice(*moved[0][:2])]!r:.60} is out of "
            "step with the words, as after an edit of the text; correct its offsets"
        )
    details = {
        annotations.key(m): d for m in marks if (d := _details(items.get(m, {}), sentence.text, m))
    }
    meta |= {DETAILS: details} if details else {}
    if offsets.outermost(marks) != marks:
        return dataclasses.replace(sentence, spans=None, meta=meta | {OVERLAPPING: marks})
    result = offsets.with_marks(dataclasses.replace(sentence, meta=meta), marks)
    scores = [items.get(mark, {}).get("score") for mark in marks]
    spans = zip(result.spans or (), scores)
    return result.with_spans(s.scored(x) if type(x) in (int, float) else s for s, x in spans)


def _has_moved(sentence: Sentence, mark: Mark, items: Mapping[Mark, Record]) -> bool:
    """A span may end inside a word. One that is wrong at both ends, as `o Bost` is, has moved."""
    start, end = items.get(mark, {}).get("untrimmed", mark[:2])
    cut = [bool(_MID_WORD.match(sentence.text, edge)) for edge in mark[:2]]
    spaced = len(sentence.text[start:end].split(" ")) > 1
    return spaced and any(cut) and (cut[0] or start < mark[0]) and (cut[1] or mark[1] < end)


def _placed(sentence: Sentence, given: list[Any], units: Sequence[str]) -> dict[Mark, Record]:
    """Each span in code points. What it quotes, or else the edges of words, tell how it counts."""
    text, origin = sentence.text, sentence.origin
    if bad := [item for item in given if not annotations.as_spans(item)]:
        raise InputError(
            f"{origin}: {bad[0]!r:.80} is not a span with a start, end and label; rewrite it so, "
            "or give the path of a list of such spans as --tag_column"
        )
    items = [item for one in given for item in annotations.as_spans(one)]
    marks = [mark for one in given for mark in annotations.plain_marks(one)]
    quotes = [_letters(item.get("text", item.get("value"))) for item in items]

    def quoted(way: list[Mark]) -> int:
        return sum(quote == _letters(text[a:b]) for quote, (a, b, _) in zip(quotes, way))

    ways = [*offsets.recounted(text, marks, units).values()] or [marks]
    best = max(ways, key=lambda w: (quoted(w), not any(offsets.cuts_word(sentence, m) for m in w)))
    if quoted(best) < len(quotes) - quotes.count(None):  # The ends may be inclusive.
        best = max(best, [(a, b + 1, label) for a, b, label in ways[0]], key=quoted)
    for item, quote, mark in zip(items, quotes, best):
        differs = quote and quote != _letters(covered := text[mark[0] : mark[1]])
        if differs and ("text" in item or _is_astray(sentence, mark, item["value"].strip(), best)):
            raise InputError(
                f"{origin}: the span {item['start']}-{item['end']} is {covered!r:.60} but should "
                f"be {item.get('text', item.get('value'))!r:.60}; correct its offsets"
            )
    return {
        offsets.trimmed(sentence, m): item | {"untrimmed": m[:2]} for m, item in zip(best, items)
    }


def _is_astray(sentence: Sentence, mark: Mark, value: str, marks: list[Mark]) -> bool:
    """Whether a `value` is where its span should be, and is not another name for what that covers.

    It is if the span cuts a word, or if the value is as long as the span and stands unmarked.
    """
    places = [match.span() for match in re.finditer(re.escape(value), sentence.text)]
    if offsets.cuts_word(sentence, mark):
        return bool(places)
    free = (p for p in places if not any(a <= p[0] and p[1] <= b for a, b, _ in marks))
    whole = any(not offsets.cuts_word(sentence, (*place, "")) for place in free)
    return whole and len(value) == mark[1] - mark[0]


def _values(given: str | Record | None, sentence: Sentence) -> list[tuple[str, str]]:
    if isinstance(found := annotations.decoded(given), dict):
        lists = {k: v if isinstance(v, list) else [v] for k, v in found.items() if v or v == 0}
        return [(label, str(value)) for label, values in lists.items() for value in values]
    parts = [part.strip() for part in re.split("[;；\n]", str(found)) if part.strip()]
    pairs = [match for part in parts if (match := _VALUE.fullmatch(part))]
    if len(pairs) < len(parts):
        raise InputError(f"{sentence.origin}: write {given!r:.60} as `city: Oslo; day: today`")
    return [((m[1] or m[3]).strip(), (m[2] or m[4]).strip()) for m in pairs]


def _details(item: Record, text: str, mark: Mark) -> Record:
    found = {name: item[name] for name in ("role", "group", "value") if item.get(name) is not None}
    return {k: v for k, v in found.items() if (k, v) != ("value", text[mark[0] : mark[1]])}


def _letters(text: Any) -> str | None:
    """Label Studio exports a newline in a span as a backslash and an n."""
    return "".join(text.replace("\\n", "").split()) if isinstance(text, str) else None
