"""Rewrites any readable corpus in another format.

slotmix convert --input=export.json --output=train.conll
slotmix convert --input=memory.tmx --output=train.en --output_target=train.de
"""

import dataclasses
from typing import Any

from slotmix import formats
from slotmix.formats import Reading, Writing
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import cli


@dataclasses.dataclass(frozen=True, kw_only=True)
class Conversion(Settings):
    input: str = setting(REQUIRED, "Utterances, labelled sentences, pairs or vectors.", reads=True)
    input_target: str | None = setting(None, "The translations of --input's lines.", reads=True)
    input_documents: str | None = setting(
        None, "The document of each pair, a line each.", reads=True
    )
    output: str = setting(REQUIRED, "Its extension gives the format.", writes=True)
    output_target: str | None = setting(None, "Gets the translations, a line each.", writes=True)
    split_documents: bool = setting(False, "Write a record for each sentence of a long text.")
    holds: str | None = setting(
        None,
        "What the input holds, where that is not plain.",
        choices=("sentences", "pairs", "vectors"),
    )


def convert(job: Conversion, reading: Reading, writing: Writing) -> dict[str, Any]:
    holds = job.holds or _holds(job, reading)
    if holds == "vectors":
        words, vectors = formats.read_vectors(job.input, encoding=reading.encoding)
        return dataclasses.asdict(formats.write_vectors(job.output, words, vectors))
    if holds == "pairs":
        pairs = formats.read_pairs(
            job.input, job.input_target, reading, documents_path=job.input_documents
        )
        written = formats.write_pairs(job.output, pairs, job.output_target, writing)
        written.lost |= dict.fromkeys(pairs.unused, written.records)
        return {**dataclasses.asdict(written), "skipped": pairs.skipped}
    sentences = formats.read_sentences(job.input, reading)
    if job.split_documents:
        sentences = [part for text in sentences for part in formats.split_document(text)]
    written = formats.write_sentences(job.output, sentences, writing)
    labelled = [marks for marks in map(formats.marks_of, sentences) if marks is not None]
    counts = {"labelled": len(labelled), "spans": sum(map(len, labelled))}
    return {**dataclasses.asdict(written), **counts}


def _holds(job: Conversion, reading: Reading) -> str:
    if job.input_target or job.output_target or job.input_documents:
        return "pairs"
    return formats.holds(job.input, reading)


def main(argv: list[str]) -> None:
    cli.call(convert, argv, "convert")


if __name__ == "__main__":
    cli.run(main)
