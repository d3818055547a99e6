"""A table with a token and its tag in each row: CoNLL, once a spreadsheet has saved it."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from slotmix.formats import columns, tags
from slotmix.formats.options import Reading
from slotmix.formats.tables import Row

_TAG = ("tag", "label", "ner", "nertag")
_SENTENCE = ("sentencenumber", "sentenceid", "sentenceidx", "sentid", "sentence")


class Layout(NamedTuple):
    token: int
    tag: int
    sentence: int | None  # A new value in this column starts a sentence, as a blank row does.


def token_column(names: list[str]) -> int | None:
    return columns.named(names, ("token", "word"))


def is_header(row: list[str]) -> bool:
    """Such as `Word,POS,Tag`."""
    return token_column(row) is not None and columns.named(row, _TAG) is not None


def layout(name: str, names: list[str], top: list[list[str]], reading: Reading) -> Layout | None:
    """Finds the columns, or None if a row is not a token."""
    cells = list(zip(*filter(None, top)))
    token, sentence = token_column(names), columns.named(names, _SENTENCE)
    tagged = [i for i, column in enumerate(cells) if tags.are_tags(column)]
    if reading.tag_column:
        tagged = [columns.chosen(names, "tag_column", reading.tag_column, name)]
    elif not tagged and token is not None and (at := columns.named(names, _TAG)) is not None:
        tagged = [at] if "O" in cells[at] or reading.tag_names else []  # Types alone, or numbers.
    if not tagged or any(" " in cell.strip() or cell[:1] == "[" for cell in cells[tagged[-1]]):
        return None
    if token is None and all(top):
        return None  # Utterances of one word each.
    if reading.text_column:
        token = columns.chosen(names, "text_column", reading.text_column, name)
    words = (i for i, c in enumerate(cells) if i not in tagged and not "".join(c).isdigit())
    token = next(words, None) if token is None else token
    if token is None or 2 * sum(" " in cell.strip() for cell in cells[token]) > len(cells[token]):
        return None
    return Layout(token, tagged[-1], None if sentence == token else sentence)


def records(name: str, at: Layout, rows: Iterable[Row]) -> Iterator[tuple[str, Any]]:
    """Yields (origin, record) for each sentence."""
    held: list[Row] = []
    current = ""
    for number, cells in itertools.chain(rows, [(0, [])]):
        if cells and cells[at.token] + cells[at.tag] in ("", "-DOCSTART-", "-DOCSTART-O"):
            cells = []
        named = cells[at.sentence].strip() if cells and at.sentence is not None else ""
        if held and (not cells or named not in ("", current)):
            tokens, given = ([row[i].strip(" ") for _, row in held] for i in at[:2])
            yield f"{name}:{held[0][0]}", {"tokens": tokens, "tags": given}
            held = []
        current = named or current
        held += [(number, cells)] if cells else []
