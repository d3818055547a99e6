"""Renames, merges and drops induced slots, and exports them as a JSON Schema, CSV and Rasa data.

The first run starts WORKDIR/edits.yml. Edit that file and run the command again.

slotmix curate --model=runs/slots
"""

import dataclasses
from pathlib import Path
from typing import Any

import slot_induction
from slot_induction.settings import SlotSettings
from slotmix import corpora, formats, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading
from slotmix.formats.options import Labels
from slotmix.runtime import remote
from slotmix.sentence import Sentence
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import cli
from slotmix_launch.flags import flagfiles, parsing
from slotmix_launch.tasks import slots


@dataclasses.dataclass(frozen=True, kw_only=True)
class Curating(Settings):
    model: str = setting(REQUIRED, "The workdir of `train --task=slots`.", reads=True)
    edits: str | None = setting(
        None, "Your edits, started for you if absent. By default edits.yml in the workdir."
    )
    output: str | None = setting(
        None, "The folder for the exports. By default `curated` in the workdir.", writes=True
    )
    input: tuple[str, ...] = setting(
        (), "The utterances to tag and export. By default those of --train.", reads=True
    )
    keep_labels: bool = setting(True, "Keep the spans that are already marked in the utterances.")


def curate(job: Curating, reading: Reading) -> dict[str, Any]:
    remote.require_local(edits=job.edits or job.model, output=job.output or job.model)
    workdir = corpora.locate(job.model)
    if storage.model_task(workdir) != "slots" or not any(workdir.glob("induction.*")):
        raise InputError(f"{job.model}: holds no induction; give the workdir of --task=slots")
    own = workdir / "edits.yml"
    edits, output = Path(job.edits or own), Path(job.output or workdir / "curated")
    for path in (edits, *map(Path, job.input)):
        if path.expanduser().resolve().is_relative_to(output.expanduser().resolve()):
            raise InputError(f"{path} is in {output}, which is written over; give another --output")
    paths = job.input
    if not paths and job.keep_labels:
        paths, reading = _trained_on(workdir, reading)
    sentences = _read(paths, reading, job.keep_labels) if paths else None
    induction = slot_induction.Induction.load(workdir)
    if slot_induction.start_edits(induction, edits):
        note(f"started {edits}; edit it, then run this command again")
    summary = slot_induction.curate(induction, edits, sentences).save(output)
    if marked := sum(len(sentence.spans or ()) for sentence in sentences or ()):
        note(f"kept {marked:,} spans that were already marked; --nokeep_labels leaves them out")
    if edits.expanduser().resolve() != own.resolve():
        note(f"to tag under these edits, give `predict` --edits={edits} or --model={output}")
    return {**summary, "edits": str(edits), "report": str(output / "report.html")}


def _trained_on(workdir: Path, reading: Reading) -> tuple[tuple[str, ...], Reading]:
    """The training files and how to read them. A workdir has their text, but not their labels."""
    if not (workdir / "run.flags").exists():
        return (), reading
    argv = list(flagfiles.expand([f"--flagfile={workdir / 'run.flags'}"]))
    groups: list[Any] = parsing.parse(argv, [slots.Files, Reading, SlotSettings], "train")
    for path in groups[0].train:
        try:
            found = corpora.locate(path)
            if not (found.is_file() or found.is_dir()):
                raise InputError(f"{path}: cannot be read again")
        except InputError as error:
            note(f"{error}, so any spans marked in it are not exported; give --input to have them")
            return (), reading
    given = {field.name: value for field, value in reading.items() if value != field.default}
    return groups[0].train, groups[1].replace(**given)


def _read(paths: tuple[str, ...], reading: Reading, keep_labels: bool) -> list[Sentence]:
    labels: Labels = "optional" if keep_labels else "ignored"
    reading = reading.replace(keep_conflicts=True)
    return [s for path in paths for s in formats.read_sentences(path, reading, labels=labels)]


def main(argv: list[str]) -> None:
    cli.call(curate, argv, "curate")


if __name__ == "__main__":
    cli.run(main)
