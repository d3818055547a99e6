"""The settings of reading and writing. Each is needed only where a file leaves room for doubt."""

import dataclasses
from typing import Literal

from slotmix.errors import InputError
from slotmix.settings import Settings, setting

Labels = Literal["optional", "required", "ignored", "withheld"]
UNREAD = ("ignored", "withheld")

_BOTH_WAYS = ("text", "conll", "csv", "tsv", "jsonl", "doccano", "label_studio", "rasa")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading(Settings):
    """How to read input files."""

    input_format: str | None = setting(
        None,
        "Overrides the extension of each input.",
        choices=(*_BOTH_WAYS, "json", "prodigy", "tmx", "xlsx", "parquet"),
    )
    encoding: str | None = setting(None, "Of the inputs that are not Unicode: cp1252, gbk...")
    delimiter: str | None = setting(None, "Between the cells of a table: a character, or `tab`.")
    quoting: str | None = setting(
        None, "Whether quotes in a table wrap cells or are text.", choices=("csv", "literal")
    )
    header: bool | None = setting(None, "Whether a table has a row that names its columns.")
    text_column: str | None = setting(
        None, "The column or field of the text: a name, a path such as a.b, or a number from 1."
    )
    tag_column: str | None = setting(None, "The column or field of the tags or spans.")
    tag_names: tuple[str, ...] = setting((), "What tags 0, 1, 2... stand for, if tags are numbers.")
    source_column: str | None = setting(None, "The column, field or language to translate from.")
    target_column: str | None = setting(None, "The column, field or language to translate into.")
    document_column: str | None = setting(None, "The column or field that names a pair's document.")
    keep_columns: tuple[str, ...] = setting(
        (), "Other columns or fields to carry into exports and annotators' batches."
    )
    approved_only: bool = setting(
        False, "Every record has been reviewed, so even unchanged suggestions are labels."
    )
    keep_conflicts: bool = setting(False, "Train on both when a text is labelled in two ways.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.delimiter in ("tab", r"\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"--delimiter={self.delimiter}: must be one character, or `tab`")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"--encoding={self.encoding}: not the name of an encoding") from None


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
    suggestions: bool = setting(
        False,
        "Mark spans as suggestions to review, not as finished labels.",
        may_change=True,
    )
