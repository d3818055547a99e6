"""Parallel text in tables and JSON, and writing it in any form."""

import itertools
import operator
import re
from collections.abc import Iterable, Iterator, Sequence

from slotmix.errors import InputError, note
from slotmix.formats import columns, files, json_values, sheets, streams, tables, tags
from slotmix.formats.json_values import Values
from slotmix.formats.options import Reading
from slotmix.formats.sources import Source
from slotmix.formats.streams import Block
from slotmix.sentence import Pair


def is_header(row: list[str], reading: Reading = Reading()) -> bool:
    flags = reading.source_column, reading.target_column, reading.document_column
    if columns.any_flagged(row, *flags):
        return True
    sides = columns.named(row, columns.SOURCE + columns.TEXT), columns.named(row, columns.TARGET)
    return None not in sides or len(columns.languages(row)) > 1


def is_parallel_table(kind: str, source: Source, reading: Reading) -> bool:
    """Whether a header names two sides; or with none, whether there are two columns of prose."""

    def either(row: list[str]) -> bool:
        return is_header(row) or sheets.is_header(row)

    header, top, _ = tables.read(source, kind, reading, either)
    if header:
        return _names_sides(header)
    prose = [cells for cells in zip(*filter(None, top)) if _is_prose(cells)]
    phrased = any(2 * sum(" " in cell for cell in cells) > len(cells) > 2 for cells in prose)
    # Beside phrases, a column with never a space is of intents, unless its script has no spaces.
    return sum(not (phrased and re.fullmatch(r"[!-~]*", "".join(c))) for c in prose) > 1


def _names_sides(names: list[str]) -> bool:
    """Beside `text`, `source` is where it came from and `target` is its class."""
    if len(columns.languages(names)) > 1 or columns.named(names, ["translation"]) is not None:
        return is_header(names)
    text = columns.text(names)
    return is_header(names) and text in (None, columns.named(names, columns.SOURCE))


def _is_prose(cells: Sequence[str]) -> bool:
    """Unlike a column of ids, intents or tags."""
    if tags.are_tags(cells):
        return False
    phrases = sum(" " in cell.strip() for cell in cells)
    words = {cell for cell in cells if not re.search(r"_|^\W*\d*$|^\w*\d+$", cell[:100])}
    return 2 * max(phrases, len(words)) > len(cells)


def is_parallel_json(values: Values, source: Source, reading: Reading) -> bool:
    _, first = next(values(source), ("", None))
    if not isinstance(first, dict):
        return False
    return isinstance(first.get("translation"), dict) or _names_sides(list(first))


def read_table(kind: str, source: Source, reading: Reading) -> streams.Stream:
    return streams.OneShot(_table_blocks(kind, source, reading))


def _table_blocks(kind: str, source: Source, reading: Reading) -> Iterator[Block]:
    header, top, rows = tables.read(source, kind, reading, lambda row: is_header(row, reading))
    if not (sample := list(filter(None, top))):
        return
    filled = [i for i, cells in enumerate(zip(*sample)) if "".join(cells).strip()]
    if len(sample[0]) == 2:
        filled = [0, 1]
    ours, theirs, document = _sides(source.name, header or sample[0], filled, reading, bool(header))
    unused = [i for i in filled if i not in (ours, theirs, document)]
    source.unused += [header[i] if header else f"column_{i + 1}" for i in unused]
    source.sides = (header[ours], header[theirs]) if header else ()
    blank = [""] * len(sample[0])
    every = (cells or blank for _, cells in rows)
    for batch in files.batched(every, streams.BLOCK):
        block = Block.of(*(list(map(operator.itemgetter(at), batch)) for at in (ours, theirs)))
        if document is not None:
            block.documents[:] = [cells[document].strip() for cells in batch]
        yield block


def read_json(values: Values, source: Source, reading: Reading) -> Iterator[Pair]:
    """Reads such as `{"source", "target"}`, `{"en", "de"}` and `{"translation": {"en", "de"}}`."""
    keys: list[str | None] = []
    guessed = False
    for origin, value in values(source):
        if isinstance(value, list):
            value = {str(number): item for number, item in enumerate(value, 1)}
        if not isinstance(value, dict):
            raise InputError(f"{origin}: expected a source and a target, not {value!r:.60}")
        inner = value.pop("translation") if isinstance(value.get("translation"), dict) else {}
        record = {**value, **inner}
        if not keys:
            names = list(record)
            cells = ((inner or record).get(name, 0) for name in names)
            texts = [i for i, cell in enumerate(cells) if isinstance(cell, str | None)]
            keys = [None if i is None else names[i] for i in _sides(origin, names, texts, reading)]
            source.unused += [name for name in names if name not in keys]
            if not str(keys[0]).isdigit():
                source.sides = str(keys[0]), str(keys[1])
                source.parent = "translation" if inner else ""
            named = reading.source_column or reading.target_column
            guessed = not named and columns.named(names, columns.TARGET) is None
        sides = [record.get(key or "", ...) for key in keys[:2]]
        if not all(side is None or type(side) in (str, int, float) for side in sides):
            raise InputError(f"{origin}: expected text in both `{keys[0]}` and `{keys[1]}`")
        ours, theirs = ("" if side is None else str(side) for side in sides)
        document = None if keys[2] is None else record.get(keys[2])
        yield Pair(ours, theirs, None if document is None else str(document))
    if guessed:  # JSON objects have no order, and Hugging Face's are alphabetical.
        note(f"{source.name}: took `{keys[0]}` as the source; --source_column chooses")


def _sides(
    origin: str, names: Sequence[str], filled: list[int], reading: Reading, named: bool = True
) -> tuple[int, int, int | None]:
    """The indices of the source, the target and the document."""

    def find(flag: str, known: Sequence[str]) -> int | None:
        if value := getattr(reading, flag):
            return columns.chosen(names, flag, value, origin)
        return columns.named(names, known) if named else None

    document = find("document_column", columns.DOCUMENT)
    ours, theirs = find("source_column", ()), find("target_column", ())
    # `source` beside two languages says where a pair came from.
    languages = [i for i in columns.languages(names) if named and i in filled]
    if len(languages) < 2:
        if ours is None and (found := find("source_column", columns.SOURCE)) != theirs:
            ours = found
        if theirs is None and (found := find("target_column", columns.TARGET)) != ours:
            theirs = found
    unused = (ours, theirs, document, columns.named(names, ["id"]) if names[2:] else None)
    free = [i for i in (languages if languages[1:] else filled) if i not in unused]
    if len(free) == (ours is None) + (theirs is None):
        ours = free.pop(0) if ours is None else ours
        theirs = free.pop(0) if theirs is None else theirs
    if len(names) == 1:
        raise InputError(f"{origin}: holds one side only; a pair needs its translation too")
    if ours is None or theirs is None or ours == theirs:
        raise InputError(
            f"{origin}: cannot tell the source and the target among {columns.listed(names)}; "
            "give --source_column and --target_column"
        )
    return ours, theirs, document


def write_aligned(sources: files.Sink, targets: files.Sink, pairs: Iterable[Pair]) -> None:
    for sides in _with_breaks(pairs, sources.written):
        for sink, texts in zip((sources, targets), sides):
            sink.write(sink.written.flatten_all(texts))


def write_tsv(sink: files.Sink, pairs: Iterable[Pair]) -> None:
    """Writes two columns as other trainers read them: without a header, if that is safe."""
    rows = itertools.chain.from_iterable(
        zip(*(sink.written.flatten_all(texts, files.BREAKS_AND_TABS) for texts in sides))
        for sides in _with_breaks(pairs, sink.written)
    )
    top = list(itertools.islice(rows, 20))
    if tables.has_title(top[:5]) or any(is_header(list(row)) for row in top):
        top.insert(0, ("source", "target"))
    for lines in tables.tsv_lines(itertools.chain(top, rows)):
        sink.write(lines)


def write_csv(sink: files.Sink, pairs: Iterable[Pair]) -> None:
    sink.write(["source,target"])
    for sides in _with_breaks(pairs, sink.written):
        sink.write(list(map(",".join, zip(*(map(tables.quote, texts) for texts in sides)))))


def write_jsonl(sink: files.Sink, pairs: Iterable[Pair]) -> None:
    held = ({k: v for k, v in pair._asdict().items() if v is not None} for pair in pairs)
    files.put_lines(sink, map(json_values.dumps, held))


def _with_breaks(pairs: Iterable[Pair], written: files.Written) -> Iterator[list[list[str]]]:
    """Yields blocks of sources and targets, with a blank row between documents."""
    last = None
    for block in streams.blocks_of(pairs):
        sides: list[list[str]] = [[], []]
        start = 0
        for document, run in itertools.groupby(block.documents):
            end = start + len(list(run))
            gap = [""] if written.records and document != last else []
            for side, texts in zip(sides, (block.sources, block.targets)):
                side += gap + texts[start:end]
            written.records += end - start
            start, last = end, document
        yield sides
