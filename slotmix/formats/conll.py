"""CoNLL columns: a token a row, and a blank line after each sentence."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from slotmix.errors import InputError, note
from slotmix.formats import files, json_values, limits, offsets, records, tables, tags, token_rows
from slotmix.formats.columns import chosen
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.formats.sources import Source
from slotmix.sentence import Sentence

_FIELD = re.compile(r"# ?(\w[\w .-]{0,60}?) = ?(.*)", re.DOTALL)
_COMMENT = re.compile(rf"# +[^\t ]|{_FIELD.pattern}")
_RANGE = re.compile(r"([0-9]{1,9})([-.])([0-9]{1,9})")
_CHUNKS = {"B-NP", "I-NP", "B-VP", "I-VP"}
_RENAMED = {"sent_id": "id", "newdoc id": "document"}


class _Layout(NamedTuple):
    width: int
    tabbed: bool
    indexed: bool
    header: int  # The number of the line that names the columns, or 0.
    token: int
    tag: int | None
    evident: bool  # The tag column really holds tags, and is not just the last one.
    doubtful: bool  # Another column holds tags of the same kind, as gold beside predicted.


def recognises(head: Sequence[str]) -> bool:
    """Whether the first lines of a file are tagged columns beyond doubt."""
    if head[0].startswith("-DOCSTART-"):
        return True
    layout = _layout(head, Reading(), "")
    if layout.tag is None or not layout.evident:
        return False
    tag, rows = layout.tag, _sample(head)[bool(layout.header) :]
    rows = [row for row in rows if not (layout.indexed and row[0] == "#")]
    found = [row[tag] for row in rows if len(row) == layout.width and tags.is_tag(row[tag])]
    # Without tabs or an empty line between sentences, `plan B-day` and `big O` are prose.
    if layout.tabbed:
        likely = any(cell[0].isupper() for cell in found)
    else:
        likely = "O" in found and len(rows) > 1 and not all(map(str.strip, head))
    # A table of utterances and their tags has a few rows with a single tag.
    return likely and len(found) >= 0.8 * len(rows) and " " not in "".join(found)


def read(source: Source, reading: Reading, labels: Labels) -> Iterator[Sentence]:
    layout = _layout(source.head, reading, source.name)
    unlabelled = labels in UNREAD or (
        labels == "optional" and layout.indexed and not layout.evident
    )
    tag_at = None if unlabelled else layout.tag
    sample = _sample(source.head)[bool(layout.header) :]
    after_ids = layout.token > layout.indexed and not reading.text_column and layout.tag != 0
    if after_ids and all(map(str.strip, source.head)):
        raise InputError(
            f"{source.name}: no empty line parts its sentences; add them, or save it as a table "
            "with the columns sentence, word and tag"
        )
    known = [] if tag_at is None else [row[tag_at] for row in sample if row[tag_at:]]
    spellings = tags.Spellings(known, reading)
    # A spreadsheet saves the token `,` as `","`.
    quoted = reading.quoting == "csv" or (
        layout.tabbed and not reading.quoting and tables.is_quoted(list(map("\t".join, sample)))
    )
    for numbers, rows, fields in _sentences(source, layout, tag_at is not None):
        origin = f"{source.name}:{numbers[0]}"
        if layout.indexed:
            numbers, rows = _as_written(numbers, rows, layout)
        tokens = [row[layout.token].strip(" ") or " " for row in rows]
        tokens = list(map(tables.unquote, tokens)) if quoted else tokens
        text = fields.pop("text", None)
        if text is not None and offsets.align(text, tokens) is None:
            text, fields["original_text"] = None, text
        spelled: list[str] = []
        try:
            for row in rows if tag_at is not None else ():
                spelled.append(spellings[row[tag_at or 0]])
            yield records.build(text, tokens, spelled or None, fields, origin)
        except InputError as error:
            hint = "; --tag_column chooses the column" if layout.width > 2 else ""
            problem = f"{source.name}:{numbers[len(spelled)]}: {error}{hint}"
            yield records.odd(records.build(text, tokens, None, fields, origin), problem)
    if layout.doubtful and tag_at is not None:
        note(f"{source.name}: took the tags in column {tag_at + 1}; --tag_column chooses")


def _sentences(
    source: Source, layout: _Layout, tagged: bool
) -> Iterator[tuple[list[int], list[list[str]], dict[str, Any]]]:
    """Yields each sentence's line numbers, its rows, and the fields of its comments."""
    gap, width, plain = "\t" if layout.tabbed else " ", layout.width, not layout.indexed
    numbers: list[int] = []
    rows: list[list[str]] = []
    fields: dict[str, Any] = {}
    size = 0
    for number, line in enumerate(itertools.chain(source.lines(), [""]), 1):
        if (size := size + len(line)) > limits.TEXT_CHARACTERS:
            limits.check_text(size, f"{source.name}:{number}")
        cells = line.split(gap)
        if number == layout.header:
            continue
        if not plain or len(cells) != width or "" in cells or line[0] in "#- \t":
            blank = not line.strip(" \t") or line.startswith("-DOCSTART-")
            if rows and (blank or (layout.indexed and cells[0] == rows[0][0] != rows[-1][0])):
                carried = {"document": fields["document"]} if "document" in fields else {}
                yield numbers, rows, fields
                numbers, rows, fields, size = [], [], carried, 0
            if blank:
                continue
            if line[0] == "#" and _is_comment(line, layout, within=bool(rows)):
                if field := _FIELD.fullmatch(line.rstrip("\t")):
                    fields[_RENAMED.get(field[1], field[1])] = field[2]
                continue
            cells = _fit(line, layout, tagged, f"{source.name}:{number}")
        numbers.append(number)
        rows.append(cells)


def _as_written(
    numbers: list[int], rows: list[list[str]], layout: _Layout
) -> tuple[list[int], list[list[str]]]:
    """CoNLL-U gives `2-3 al` and then `a` and `el`. Parts stand only if they spell the whole."""
    kept, token = dict(enumerate(rows)), layout.token
    for index, row in enumerate(rows):
        if span := _RANGE.fullmatch(row[0]):
            del kept[index]
            parts = rows[index + 1 : index + 2 + int(span[3]) - int(span[1])] * (span[2] == "-")
            if parts and "".join(part[token] for part in parts) != row[token]:
                chief = next((part for part in parts if "O" not in part[token + 1 :]), parts[0])
                kept |= dict.fromkeys(range(index + 1, index + 1 + len(parts)), [])
                kept[index + 1] = [*chief[:token], row[token], *chief[token + 1 :]]
    filled = [index for index, row in kept.items() if row]
    return [numbers[index] for index in filled], [kept[index] for index in filled]


def write(sink: files.Sink, sentences: Sequence[Sentence], writing: Writing) -> None:
    """Writes token, tab, BIO tag; or tokens alone, if no sentence is labelled."""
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
        else:
            written.lose(sentence.meta)
        sink.file.write("\n".join([*rows, "\n"]))
        written.records += 1


def _comments(sentence: Sentence) -> Iterator[str]:
    for name, value in {**sentence.meta, "text": sentence.text}.items():
        key = re.sub(r"\W", "_", name)[:60] or "_"
        yield f"# {key} = {json_values.as_text(value)}"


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
    sure = [x for x in lines if x[0] != "#" or ("\t" in x.rstrip("\t") and not _COMMENT.match(x))]
    return [cells for line in sure or lines if (cells := _cells(line))]


def _layout(head: Sequence[str], reading: Reading, name: str) -> _Layout:
    """Finds the columns by what most of the first rows hold."""
    rows = _sample(head) or [[""]]
    tabbed = any("\t" in line.strip(" \t") and not _COMMENT.match(line) for line in head)
    widths = collections.Counter(map(len, rows))
    width = widths.most_common(1)[0][0]
    if 1 in widths and not tabbed and not any(tags.is_tag(row[-1]) for row in rows if row[1:]):
        width = 1  # Bare tokens, some with spaces in them.
    named = token_rows.is_header(rows[0]) if reading.header is None else reading.header
    shown = (rows[0] * named + [""] * width)[:width]
    columns = list(zip(*[row for row in rows[named:] if len(row) == width]))
    tagged = [i for i, cells in enumerate(columns) if 2 * sum(map(tags.is_tag, cells)) > len(cells)]
    token = token_rows.token_column(shown)
    indexed = width > 1 and bool(columns) and _counts_up(columns[0]) and 1 not in tagged
    free = range(indexed := indexed and token != 0, width)
    if reading.text_column:
        token = chosen(shown, "text_column", reading.text_column, name)
    elif token is None:
        untagged = [i for i in free if i not in tagged] or [0]
        token = next((i for i in untagged if columns and not _are_ids(columns[i])), untagged[0])
    others = [i for i in free if i != token]
    candidates = [i for i in others if i in tagged]
    # Phrase chunks, as in CoNLL-2003, count only if there is nothing else.
    candidates = [i for i in candidates if not _CHUNKS.intersection(columns[i])] or candidates
    if reading.tag_column:
        candidates = [chosen(shown, "tag_column", reading.tag_column, name)]
    # After an index, as in GermEval, the main tag comes first; elsewhere it comes last.
    tag = candidates[0 if indexed else -1] if candidates else others[-1] if others else None
    evident = bool(candidates) or (indexed and width == 3)
    lines = (n for n, line in enumerate(head, 1) if _cells(line[:10_000]) == rows[0])
    header = next(lines, 0) if named else 0
    doubtful = len(candidates) > 1
    return _Layout(width, tabbed, indexed, header, token, tag, evident, doubtful)


def _counts_up(cells: Sequence[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isascii() and cell.isdigit() and len(cell) < 10]
    steps = [b in (0, 1, a + 1) for a, b in zip([0, *numbers], numbers)]
    return sum(steps) > 0.7 * len(cells)


def _are_ids(cells: Sequence[str]) -> bool:
    """Of documents, sentences or tokens: they repeat, or count up, as words do not."""
    repeats = sum(a == b for a, b in itertools.pairwise(cells))
    return len(cells) > 4 and (2 * repeats > len(cells) or _counts_up(cells))


def _is_comment(line: str, layout: _Layout, within: bool) -> bool:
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
    if layout.tabbed:
        if "\t" in line.rstrip("\t"):  # As in MultiCoNER: `# id 52`, tab, `domain=en`.
            return not has_tag and not within and bool(_COMMENT.match(line))
        return not has_tag and (spaced or not within)
    return not has_tag and not within and (len(cells) != layout.width or layout.evident and spaced)


def _fit(line: str, layout: _Layout, tagged: bool, origin: str) -> list[str]:
    """The cells of a row that does not split cleanly into the file's columns."""
    width, cells = layout.width, _cells(line)
    if width == 1 and "\t" not in line.strip("\t"):
        return [line.strip("\t")]
    if "\t" not in line.rstrip("\t") and layout.token == 0:
        if layout.tabbed and not tags.is_tag(cells[-1]):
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
