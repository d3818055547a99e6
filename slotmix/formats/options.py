"""The settings of reading and writing. Each is needed only where a file leaves room for doubt."""

import dataclasses
from typing import Literal

from slotmix.settings import Settings, setting

Labels = Literal["optional", "required", "ignored"]

_BOTH_WAYS = ("text", "conll", "csv", "tsv", "json", "jsonl", "doccano", "label_studio", "rasa")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How to read input files."""

    input_format: str | None = setting(
        None, "Overrides the extension of each input.", choices=(*_BOTH_WAYS, "prodigy", "tmx")
    )
    encoding: str | None = setting(None, "Such as cp1252 or gbk. By default it is detected.")
    delimiter: str | None = setting(None, "Between the cells of a table: a character, or `tab`.")
    header: bool | None = setting(None, "Whether a table has a row that names its columns.")
    text_column: str | None = setting(
        None, "The column or JSON field that holds the text: a name, or a number from 1."
    )
    tag_column: str | None = setting(None, "The column or JSON field that holds the tags.")
    source_column: str | None = setting(None, "The column, field or language to translate from.")
    target_column: str | None = setting(None, "The column, field or language to translate into.")
    document_column: str | None = setting(None, "The column or field that names a pair's document.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Writing(Settings):
    """How to write output files."""

    output_format: str | None = setting(
        None, "Overrides the extension of the output.", choices=_BOTH_WAYS, may_change=True
    )
    conll_comments: bool = setting(
        False,
        "Keep the exact text, and fields such as the intent, as comments in CoNLL output.",
        may_change=True,
    )
