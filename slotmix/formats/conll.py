"""CoNLL columns: a token a row, and a blank line after each sentence."""

import collections
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from slotmix import spans
from slotmix.errors import InputError
from slotmix.formats import files, limits, offsets, tags
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.sentence import Sentence

_FIELD = re.compile(r"# ?(\w[\w .-]{0,60}?) = ?(.*)", re.DOTALL)
_INDEX = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_RENAMED = {"sent_id": "id", "newdoc id": "document"}
_TOKEN_NAMES = {"token", "tokens", "word", "words"}
_TAG_NAMES = {"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags"}


class _Layout(NamedTuple):
    width: int
    token: int
    tag: int | None
    indexed: bool
    evident: bool  # The tag column really holds tags, and is not just the last one.
    header: int  # The number of the line that names the columns, or 0.


def recognises(head: Sequence[str]) -> bool:
    """Whether the first lines of a file are plainly tagged columns."""
    if head[0].startswith("-DOCSTART-"):
        return True
    rows, layout = _sample(head), _layout(head, Reading(), "")
    if layout.tag is None or not layout.evident:
        return False
    tag, rows = layout.tag, rows[bool(layout.header) :]
    found = [row[tag] for row in rows if len(row) == layout.width and tags.is_tag(row[tag])]
    # A table of utterances and their tags has a few rows with a single tag.
    return len(found) >= 0.8 * len(rows) and sum(" " in cell for cell in found) < len(found) / 2


def read(source: files.Source, reading: Reading, labels: Labels) -> Iterator[Sentence]:
    layout = _layout(source.head, reading, source.name)
    width, token_at, tag_at, indexed, _, header = layout
    if labels == "ignored" or (labels == "optional" and indexed and not layout.evident):
        tag_at = None
    sample = [row[tag_at] for row in _sample(source.head) if tag_at is not None and row[tag_at:]]
    spellings = tags.Spellings(sample[bool(header) :], reading)
    tabbed = any("\t" in line.strip() for line in source.head)
    tokens: list[str] = []
    spelled: list[str] = []
    fields: dict[str, Any] = {}
    first = number = 0

    def finish() -> Sentence:
        origin = f"{source.name}:{first}"
        if sum(map(len, tokens)) + len(tokens) > limits.TEXT_CHARACTERS:
            offsets.check_size(" ".join(tokens), origin)
        found = None if tag_at is None else spans.from_tags(spelled)
        text = fields.pop("text", None)
        if text is not None and (places := offsets.align(text, tokens)) is not None:
            return Sentence(text, places, found, fields, origin)
        return Sentence.from_tokens(tokens, spans=found, meta=fields, origin=origin)

    for number, line in enumerate(source.lines(), 1):
        cells = line.split("\t" if tabbed else " ")
        if len(cells) != width or "" in cells or line[0] in "#- \t" or indexed or header:
            # Anything but a plain row.
            if not line.strip(" \t") or line.startswith("-DOCSTART-"):
                if tokens:
                    yield finish()
                    fields = {"document": fields["document"]} if "document" in fields else {}
                    tokens, spelled = [], []
                continue
            if number == header:
                continue
            if line[0] == "#" and _is_comment(line, layout, tabbed, bool(tokens)):
                if field := _FIELD.fullmatch(line.rstrip("\t")):
                    fields[_RENAMED.get(field[1], field[1])] = field[2]
                continue
            cells = _fit(line, layout, tabbed, tag_at is not None, f"{source.name}:{number}")
            if indexed and not cells[0].isdigit() and _INDEX.fullmatch(cells[0]):
                continue  # CoNLL-U repeats a contraction's words in the rows after it.
        if not tokens:
            first = number
        token = cells[token_at]
        tokens.append(token.strip(" ") or " ")
        if len(tokens) > limits.TEXT_CHARACTERS // 2:
            finish()  # Refuses it.
        if tag_at is not None:
            try:
                spelled.append(spellings[cells[tag_at]])
            except InputError as error:
                hint = "; --tag_column chooses the column" if width > 2 else ""
                raise InputError(f"{source.name}:{number}: {error}{hint}") from None
    if tokens:
        yield finish()


def write(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    """Writes token, tab, BIO tag; or tokens alone, if no sentence is labelled."""
    sentences = list(sentences)
    labelled = any(sentence.spans is not None for sentence in sentences)
    written = sink.written
    for sentence in sentences:
        if labelled and sentence.spans is None and len(sentence):
            written.left_out += 1  # Rows of O would claim that it has no spans.
            continue
        columns = [sentence.tokens, sentence.tags] if labelled else [sentence.tokens]
        if not (sentence.text + "".join(columns[-1])).isprintable():
            columns = [[written.flatten(c, files.BREAKS_AND_TABS) for c in cs] for cs in columns]
        rows = list(map("\t".join, zip(*columns)))
        if writing.conll_comments and rows:
            rows[:0] = [written.flatten(line) for line in _comments(sentence)]
        sink.file.write("\n".join([*rows, "\n"]))
        written.records += 1


def _comments(sentence: Sentence) -> Iterator[str]:
    for name, value in {**sentence.meta, "text": sentence.text}.items():
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        key = re.sub(r"\W", "_", name)[:60] or "_"
        yield f"# {key} = {shown}"


def _cells(line: str) -> list[str]:
    """Only runs of tabs or of ASCII spaces part columns: U+3000 and U+00A0 are tokens."""
    line = line.rstrip(" \t")
    if "\t" in line:
        first, *others = (cell.strip(" ") for cell in line.split("\t"))
        return [first, *filter(None, others)]
    return [cell for cell in line.split(" ") if cell]


def _sample(head: Sequence[str]) -> list[list[str]]:
    """The first rows, but for any that might be comments."""
    lines = [line[:10_000] for line in head if line.strip(" \t")]
    lines = [line for line in lines if not (line.startswith("-DOCSTART-") or _FIELD.match(line))]
    sure = [line for line in lines if line[0] != "#" or "\t" in line.rstrip("\t")]
    return [cells for line in sure or lines if (cells := _cells(line))]


def _layout(head: Sequence[str], reading: Reading, name: str) -> _Layout:
    """Finds the columns by what most of the first rows hold."""
    rows = _sample(head)
    width = collections.Counter(map(len, rows)).most_common(1)[0][0] if rows else 1
    names = [cell.lower() for cell in rows[0]] if rows else []
    named = reading.header
    if named is None:
        named = bool(_TOKEN_NAMES.intersection(names) and _TAG_NAMES.intersection(names))
    header = next((n for n, line in enumerate(head, 1) if rows and _cells(line) == rows[0]), 0)
    columns = list(zip(*[row for row in rows[named:] if len(row) == width]))

    def mostly(test: Any) -> list[int]:
        return [i for i, cells in enumerate(columns) if 2 * sum(map(test, cells)) > len(cells)]

    def chosen(flag: str, value: str) -> int:
        if named and value.lower() in names[:width]:
            return names.index(value.lower())
        if value not in map(str, range(1, width + 1)):
            raise InputError(f"{name}: --{flag}={value} must be a column number, 1 to {width}")
        return int(value) - 1

    tagged = mostly(tags.is_tag) if width > 1 else []
    indexed = width > 1 and _counts_up(columns[0] if columns else ()) and 1 not in tagged
    token = next((i for i in range(indexed, width) if i not in tagged), 0)
    if reading.text_column and rows:
        token = chosen("text_column", reading.text_column)
    # After an index, as in GermEval and Universal NER, the main tag comes first. In CoNLL-2003 it
    # comes last, after the chunk tag.
    others = [i for i in range(indexed, width) if i != token]
    candidates = [i for i in others if i in tagged]
    tag = candidates[0 if indexed else -1] if candidates else others[-1] if others else None
    if reading.tag_column and rows:
        tag = chosen("tag_column", reading.tag_column)
    evident = bool(candidates or reading.tag_column or (indexed and width == 3))
    return _Layout(width, token, tag, indexed, evident, header if named else 0)


def _counts_up(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isascii() and cell.isdigit() and len(cell) < 10]
    steps = [b in (0, 1, a + 1) for a, b in zip([0, *numbers], numbers)]
    return bool(cells) and sum(steps) > 0.7 * len(cells)


def _is_comment(line: str, layout: _Layout, tabbed: bool, within: bool) -> bool:
    """`# sent_id = 4` is a comment; `#`, tab, `O` and `#rain B-tag` are rows."""
    if layout.indexed or _FIELD.match(line):
        return True
    cells = _cells(line)
    spaced = line.startswith("# ") and len(cells) > 1
    if layout.width == 1:
        return spaced
    has_tag = (
        layout.tag is not None and len(cells) == layout.width and tags.is_tag(cells[layout.tag])
    )
    if tabbed:
        return "\t" not in line.rstrip("\t") and not has_tag and (spaced or not within)
    return not has_tag and not within and (len(cells) != layout.width or layout.evident and spaced)


def _fit(line: str, layout: _Layout, tabbed: bool, tagged: bool, origin: str) -> list[str]:
    """The cells of a row that does not split cleanly into the file's columns."""
    width, cells = layout.width, _cells(line)
    if width == 1 and "\t" not in line.strip("\t"):
        return [line.strip("\t")]
    if "\t" not in line.rstrip("\t") and layout.token == 0:
        if tabbed and not tags.is_tag(cells[-1]):
            cells = [" ".join(cells)]
        elif len(cells) == width - 1 and line[0] == " ":
            cells = [" ", *cells]  # The token is a space.
        elif len(cells) > width == 2:
            cells = [" ".join(cells[:-1]), cells[-1]]
    # Columns after those that are read may be missing.
    needed = max(layout.token, layout.tag or 0) if tagged else layout.token
    if needed < len(cells) <= width or (needed < len(cells) and layout.tag and not tagged):
        return cells
    raise InputError(
        f"{origin}: the row has {len(cells)} columns but the others have {width}; correct it"
    )
