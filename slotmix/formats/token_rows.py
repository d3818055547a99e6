"""A table with a token and its tag in each row: CoNLL, once a spreadsheet has saved it."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from slotmix.formats import columns, limits, offsets, records, tags
from slotmix.formats.options import UNREAD, Labels, Reading
from slotmix.formats.tables import Row
from slotmix.sentence import Sentence

_TOKEN, _TAG = ("token", "word"), ("tag", "label", "ner", "nertag")
_SENTENCE = ("sentencenumber", "sentenceid", "sentenceidx", "sentid", "sentence")
_LINE = re.compile(r"\S+[,;](?:O|[BIES]-\S+)|[,;]+")


class Layout(NamedTuple):
    token: int
    tag: int
    sentence: int | None  # A new value in this column starts a sentence, as a blank row does.


def recognises(head: Sequence[str]) -> bool:
    """Whether the first lines are tokens and tags with commas or semicolons between."""
    filled = [line[:1000] for line in head if line.strip()]
    return sum(1 for line in filled if _LINE.fullmatch(line)) > 0.6 * len(filled)


def is_header(row: list[str]) -> bool:
    """Such as `Word,POS,Tag`."""
    return all(columns.named(row, kind) is not None for kind in (_TOKEN, _TAG))


def named_columns(names: list[str], cells: Sequence[Sequence[str]]) -> tuple[int | None, ...]:
    """The columns of the token and of the sentence. Numbers in rising runs show the second too."""
    token, sentence = columns.named(names, _TOKEN), columns.named(names, _SENTENCE)
    if sentence is None and len(cells) > 2:
        first = (0, 1) if "".join(cells[0]).isdigit() else ()  # The rows' own numbers may lead.
        sentence = next((i for i in first if i != token and _rises_in_runs(cells[i])), None)
    return token, sentence


def _rises_in_runs(cells: Sequence[str]) -> bool:
    if not all(re.fullmatch("[0-9]{1,12}", cell) for cell in cells):
        return False
    numbers = list(map(int, cells))
    return numbers == sorted(numbers) and 1 < len(set(numbers)) <= len(numbers) / 2


def layout(name: str, header: list[str] | None, top: list[Row], reading: Reading) -> Layout | None:
    """Finds the columns, or None if a row is not a token."""
    cells = list(zip(*(row for _, row in top if row)))
    names = header or [""] * len(cells)
    token, sentence = named_columns(names, cells)
    tagged = [i for i, column in enumerate(cells) if tags.are_tags(column)]
    if reading.tag_column:
        tagged = [columns.chosen(names, "tag_column", reading.tag_column, name)]
    elif not tagged and token is not None and (at := columns.named(names, _TAG)) is not None:
        tagged = [at] if "O" in cells[at] or reading.tag_names else []  # Types alone, or numbers.
    counts = {len(cell.split()) for at in tagged[-1:] for cell in cells[at]}
    if 1 not in counts or max(counts) > 1 or (0 in counts and token is None):
        return None
    numbered = sentence is not None and "".join(cells[sentence]).isdigit()
    if token is None and not numbered and all(row for _, row in top):
        return None  # Utterances of one word each.
    if reading.text_column:
        token = columns.chosen(names, "text_column", reading.text_column, name)
    if token is None:
        words = (i for i, c in enumerate(cells) if i not in tagged and not "".join(c).isdigit())
        token = next(words, None)
    if token is None or 2 * sum(" " in cell.strip() for cell in cells[token]) > len(cells[token]):
        return None
    return Layout(token, tagged[-1], None if sentence == token else sentence)


def read(
    name: str, at: Layout, top: list[Row], rest: Iterable[Row], reading: Reading, labels: Labels
) -> Iterator[Sentence]:
    spellings = tags.Spellings([row[at.tag].strip() for _, row in top if row], reading)
    for rows in _sentences(name, itertools.chain(top, rest), at):
        origin = f"{name}:{rows[0][0]}"
        tokens = [cells[at.token].strip(" ") or " " for _, cells in rows]
        given = [cells[at.tag] for _, cells in rows]
        for (number, _), tag in zip(rows, () if labels in UNREAD else given):
            if tag not in spellings:  # So that a bad one is reported with its own line.
                spellings.spell([tag], f"{name}:{number}")
        yield records.build_tagged(None, tokens, given, labels, spellings, {}, origin)


def _sentences(name: str, rows: Iterable[Row], at: Layout) -> Iterator[list[Row]]:
    held: list[Row] = []
    current, size = "", 0
    for number, cells in itertools.chain(rows, [(0, [])]):
        if cells and cells[at.token] + cells[at.tag] in ("", "-DOCSTART-", "-DOCSTART-O"):
            cells = []
        named = cells[at.sentence].strip() if cells and at.sentence is not None else ""
        if held and (not cells or named not in ("", current)):
            yield held
            held, size = [], 0
        current = named or current
        if cells:
            held.append((number, cells))
            if (size := size + len(",".join(cells))) > limits.TEXT_CHARACTERS:
                raise offsets.too_long(f"{name}:{number}")
