"""`--task=glove`: word vectors."""

import dataclasses
from typing import Any

import slot_induction
from slot_induction.settings import GloveSettings
from slotmix import formats
from slotmix.formats.options import Reading
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import jobs

OUTPUTS = ("vectors.txt", "vectors.bin", "vocab.txt")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Files(Settings):
    train: tuple[str, ...] = setting(
        REQUIRED, "Text with spaces between its words. Commas separate several files.", reads=True
    )


def train(job: jobs.Job, files: Files, reading: Reading, settings: GloveSettings) -> dict[str, Any]:
    """Trains GloVe vectors, and writes them in Stanford's formats."""
    lines = [line for path in files.train for line in _lines(path, reading)]
    with jobs.open_run("glove", job, files, reading, settings) as run:
        result = slot_induction.train_glove(lines, settings, run=run)
        run.keep(result)
    return jobs.summary(job, result.summary)


def _lines(path: str, reading: Reading) -> list[str]:
    if formats.format_of(path, reading) == "text":  # Its lines may be whole books.
        return formats.read_lines(path, reading)
    return [sentence.text for sentence in formats.read_sentences(path, reading, labels="ignored")]
