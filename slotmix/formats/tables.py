"""Rows of cells: of a workbook, and of CSV and TSV as they are saved and typed."""

import collections
import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from slotmix.errors import InputError, note
from slotmix.formats import binary, columns, files, json_values, limits
from slotmix.formats.options import Reading
from slotmix.formats.sources import Source

Row = tuple[int, list[str]]  # The number of the line where it starts, and its cells.

_BATCH = 10_000  # Lines from which the quoting of a TSV is told.
_TITLE_ROWS = 20
_DELIMITER_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)
_FORMULA = re.compile(r"(?!-[0-9.]+\Z)'*[=+\-@\t\r]")
_QUOTED = r'(?:^|(?<=\t))"((?:[^"]|"")*+)(?:"(?=\t|$){})'


class Table(NamedTuple):
    """Rows of one width, but that a blank row has no cells. `top` has the first of them again."""

    header: list[str] | None
    top: list[list[str]]
    rows: Iterator[Row]


def read(
    source: Source, kind: str, reading: Reading, is_header: Callable[[list[str]], bool]
) -> Table:
    """Reads a "csv", "tsv" or "xlsx" file from its header on, or from the top if it has none."""
    if kind == "xlsx":
        delimiter, rows = "\t", binary.sheet(source, is_header)
    else:
        delimiter, rows = _parted(source, kind, reading, is_header)
    top = list(itertools.islice(rows, 1000))
    cells = [row for _, row in top]
    widths = collections.Counter(len(row) for row in cells if _filled(row))
    width = widths.most_common(1)[0][0] if widths else 1
    at = None if reading.header is False else _find_header(cells, is_header)
    if at is None and reading.header:
        fullest = max(map(_filled, cells[:_TITLE_ROWS]), default=0)
        at = next((i for i, row in enumerate(cells) if _filled(row) >= min(fullest, 2)), None)
    titled = at is None and reading.header is None and width > 1 and has_title(cells)
    header, padded, above = None, False, top[: at or int(titled)]
    if at is not None:
        header, width = [cell.strip() for cell in cells[at]], len(cells[at])
        padded = delimiter != "\t" and _is_spaced(cells[at])
    flagged = reading.delimiter or reading.text_column or reading.source_column
    prose = delimiter == "," and width > 1 and 2 * sum(map(_is_spaced, cells)) > widths.total()
    if prose and not header and not flagged:
        raise InputError(
            f"{source.name}: has no header, and its commas may be part of the text; give "
            "--input_format=text if each line is one text, or --delimiter=, if not"
        )
    top = top[len(above) + bool(header) :]
    rows = _fit(source.name, itertools.chain(top, rows), width, header, delimiter, padded)
    if is_ours(header or []):
        header = _unescaped(header or [])
        rows = ((number, _unescaped(row)) for number, row in rows)
    top = list(itertools.islice(rows, 1000))
    noting = (
        _note_title(source.name, above[0]) if any(_filled(r) >= width for _, r in above) else ()
    )
    return Table(header, [row for _, row in top], itertools.chain(top, rows, noting))


def _parted(
    source: Source, kind: str, reading: Reading, is_header: Callable[[list[str]], bool]
) -> tuple[str, Iterator[Row]]:
    csv.field_size_limit(2 * limits.TEXT_CHARACTERS)  # Ends a quote that never closes.
    lines, start = source.records(), 1
    if declared := _DELIMITER_LINE.fullmatch(source.head[0]):  # Excel's own first line.
        lines, start = itertools.islice(lines, 1, None), 2
    delimiter = reading.delimiter or (declared[1] if declared else None)
    delimiter = delimiter or _delimiter(source.head, kind, is_header)
    quoted = reading.quoting == "csv" if reading.quoting else None if delimiter == "\t" else True
    return delimiter, _rows(source.name, lines, start, delimiter, quoted)


def _note_title(name: str, title: Row) -> Iterator[Row]:
    """No rows, but a note once the table has been read to its end."""
    note(f"{name}:{title[0]}: taken for a title; --noheader reads every row as data")
    yield from ()


def _find_header(rows: Sequence[list[str]], is_header: Callable[[list[str]], bool]) -> int | None:
    """The index of the header. What stands above it is narrower, or set off by a blank row."""
    widest = 0
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        set_off = 0 < index < _TITLE_ROWS // 2 and not _filled(rows[index - 1])
        # Below several rows, one word or the names of languages may just be more data.
        set_off &= index == 2 or (_filled(row) > 1 and not columns.languages(row))
        if (widest < _filled(row) or set_off) and is_header(row):
            return index
        widest = max(widest, _filled(row))
    return None


def has_title(rows: Sequence[Sequence[str]]) -> bool:
    """Whether one row stands apart above all the others, which no blank row parts."""
    return bool(re.fullmatch("10+111+0*", "".join(str(min(_filled(row), 1)) for row in rows)))


def _is_spaced(row: list[str]) -> bool:
    return len(row) > 1 and all(cell[:1] == " " for cell in row[1:])


def escaped(value: Any) -> str:
    """A cell that a spreadsheet will not run as a formula."""
    cell = json_values.as_text(value)
    return "'" + cell if _FORMULA.match(cell) else cell


def is_ours(header: list[str]) -> bool:
    """Whether cells were `escaped`: of tagged sentences, or translations beside other columns."""
    translated = len(header) > 2 and header[-2:] == ["source", "target"]
    return translated or {"slots", "spans"} <= set(map(columns.key, header))


def _unescaped(cells: list[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def tsv_lines(rows: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """Joins cells that hold no tab or newline. Quotes stay text, unless they would be misread."""
    quoted = None
    for lines in files.batched(map("\t".join, rows), _BATCH):
        quoted = is_quoted(lines) if quoted is None else quoted
        if quoted:
            cells = (line.split("\t") for line in lines)
            lines = ["\t".join(quote(c) if '"' in c else c for c in row) for row in cells]
        yield lines


def quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _delimiter(head: list[str], kind: str, is_header: Callable[[list[str]], bool]) -> str:
    """The separator that yields a header, or else the one that most rows agree on."""
    usual = "\t" if kind == "tsv" else ","
    lines = [line[:10_000].replace("\r", " ") + "\n" for line in head[:200]]

    def merit(delimiter: str) -> tuple[bool, int, float]:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        at = _find_header(rows, is_header)
        if at is not None and not any("\t" in cell.strip() for cell in rows[at]):
            return True, len(rows[at]), delimiter == usual
        rows = [row for row in rows if _filled(row)] or [[]]
        width, count = collections.Counter(map(len, rows)).most_common(1)[0]
        agreed = count / len(rows) if width > 1 else 0
        if kind == "tsv":  # Prose has commas and semicolons too, so it is taken at its word.
            agreed = 0
        return False, 0, agreed + 0.1 * (delimiter == usual) + 0.2 * (delimiter == "\t") * agreed

    return max(",;\t|", key=merit)


def is_quoted(lines: list[str]) -> bool | None:
    """Whether a TSV's quotes wrap cells as in CSV. None if these lines have no quote.

    They do if every quote is where a CSV writer puts one, and a writer had a reason to.
    """
    text = "\n".join(lines)
    if '"' not in text:
        return None
    pattern = re.compile(_QUOTED.format(r"|\Z" if len(lines) == _BATCH else ""), re.MULTILINE)
    inside, outside = pattern.findall(text), pattern.sub("", text)
    if '"' in outside:
        return False
    tabs = {line.count("\t") for line in lines if line.strip()}
    if len(tabs) == 1 and 0 not in tabs and any("\n" in cell for cell in inside):
        return False  # Each line is a whole row: one opens a quotation and a later one closes it.
    if any(re.search('["\t\n]', cell) for cell in inside):
        return True
    as_excel_does = "," not in outside and all("," in cell for cell in inside)
    bare = sum(1 for cell in re.split("[\t\n]", outside) if re.search(r"[^\W\d]", cell))
    return as_excel_does or 4 * bare < len(inside)


def _rows(
    name: str, lines: Iterator[str], start: int, delimiter: str, quoted: bool | None
) -> Iterator[Row]:
    def deciding() -> Iterator[str]:
        nonlocal quoted
        while quoted is None and (batch := list(itertools.islice(lines, _BATCH))):
            quoted = is_quoted(batch)
            yield from batch
        yield from lines

    numbered = enumerate(deciding(), start)
    for number, line in numbered:
        if not quoted or '"' not in line:
            yield number, line.split(delimiter)
            continue
        shielded = _shielded(itertools.chain([line], (later for _, later in numbered)))
        spaced = delimiter not in "\t " and f'{delimiter} "' in line
        reader = csv.reader(shielded, delimiter=delimiter, strict=True, skipinitialspace=spaced)
        try:
            yield number, [cell.replace("\ud800", "\r") for cell in next(reader)]
        except csv.Error as error:
            if reader.line_num == 1 and "expected after" in str(error):
                yield number, line.split(delimiter)  # Typed, as in `"Help" by the Beatles`.
                continue
            raise InputError(
                f"{name}:{number}: a quoted cell does not close ({error}); correct it, or give "
                "--quoting=literal if quotes are just text"
            ) from None


def _shielded(lines: Iterable[str]) -> Iterator[str]:
    """Hides from the csv module a lone CR, which would end the row, and spaces after the row."""
    quotes = 0
    for line in lines:
        quotes += line.count('"')
        line = line.replace("\r", "\ud800")  # No decoded text holds a surrogate.
        yield (
            line.rstrip(" ") if quotes % 2 == 0 and line.rstrip(" ")[-1:] == '"' else line
        ) + "\n"


def _fit(
    name: str, rows: Iterable[Row], width: int, header: list[str] | None, delimiter: str, pad: bool
) -> Iterator[Row]:
    named = max(i for i, cell in enumerate(["-", *header]) if cell) if header else width
    for number, cells in rows:
        if not "".join(cells).strip():
            yield number, []
            continue
        if len(cells) != width:
            if len(cells) >= named and not "".join(cells[width:]).strip():
                cells = (cells + [""] * width)[:width]
            elif width == 1 and delimiter != "\t":  # A list of utterances, typed without quotes.
                cells = [delimiter.join(cells)]
            else:
                raise InputError(
                    f"{name}:{number}: the row has {len(cells)} columns but the others have "
                    f"{width}; correct it"
                )
        yield number, [cell.strip(" ") for cell in cells] if pad else cells
