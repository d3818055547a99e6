"""Workbooks and Parquet files, through their libraries."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from slotmix import extras
from slotmix.errors import InputError, note
from slotmix.formats import files
from slotmix.formats.sources import Source, archive


def sheet(
    source: Source, is_header: Callable[[list[str]], bool]
) -> Iterator[tuple[int, list[str]]]:
    """The numbered rows of the first sheet that has a header, or else of the first with a cell."""
    import python_calamine as calamine

    if files.suffix(source.name) != "xls":
        with archive(source):
            pass  # It is a zip, and its size has now been checked.
    try:
        with source.binary() as file, calamine.load_workbook(file) as book:
            loaded = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            sheets = {one.name: one.to_python(skip_empty_area=False) for one in loaded}
    except calamine.CalamineError as error:
        raise InputError(f"{source.name}: cannot read the workbook: {error}") from None
    texts = {n: [list(map(_cell, row)) for row in rows] for n, rows in sheets.items() if rows}
    name = max(texts, key=lambda name: any(map(is_header, texts[name][:20])), default="")
    yield from enumerate(texts.pop(name, []), 1)
    if texts:
        note(f"{source.name}: read the sheet {name!r}, and not {', '.join(map(repr, texts))}")


def _cell(value: Any) -> str:
    """A workbook stores 7 as 7.0."""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def parquet(source: Source) -> Iterator[tuple[str, Any]]:
    """Yields (origin, record), in JSON's types: a date or a decimal becomes text."""
    library = extras.load("pyarrow.parquet", extra="parquet", needed_by=source.name)
    with source.binary() as file:
        try:
            batches = library.ParquetFile(file).iter_batches()
            for number, row in enumerate((r for batch in batches for r in batch.to_pylist()), 1):
                record = json.loads(json.dumps(row, default=str), parse_constant=lambda _: None)
                yield f"{source.name} (row {number})", record
        except ValueError as error:
            raise InputError(f"{source.name}: cannot read it as Parquet: {error}") from None
