"""Renames, merges and drops induced slots, and exports them as a JSON Schema, CSV and Rasa data.

The first run starts WORKDIR/edits.yml. Edit that file and run the command again.

slotmix curate --model=runs/slots
"""

import dataclasses
from pathlib import Path
from typing import Any

import slot_induction
from slotmix import corpora, formats, run, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading
from slotmix.runtime import remote
from slotmix.sentence import Sentence
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import cli
from slotmix_launch.flags import flagfiles, parsing, paths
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
    keep_labels: bool = setting(True, "Export a labelled utterance as it is, and do not tag it.")


def curate(job: Curating, reading: Reading) -> dict[str, Any]:
    remote.require_local(edits=job.edits or job.model, output=job.output or job.model)
    workdir = corpora.locate(job.model)
    if storage.model_task(workdir) != "slots" or not any(workdir.glob("induction.*")):
        raise InputError(f"{job.model}: holds no induction; give the workdir of --task=slots")
    own = workdir / "edits.yml"
    edits, output = Path(job.edits or own), Path(job.output or workdir / "curated")
    for path in (edits, *map(Path, job.input)):
        if path.expanduser().resolve().is_relative_to(output.expanduser().resolve()):
            raise InputError(f"{path} is in {output}, which `curate` writes; give another --output")
    induction = slot_induction.Induction.load(workdir)
    sentences: list[Sentence] | None
    if job.input:
        sentences = _read(job.input, reading, job.keep_labels)
    else:
        sentences, reading = _trained_on(workdir, reading, job.keep_labels)
    if slot_induction.start_edits(induction, edits):
        note(f"started {edits}; edit it, then run this command again")
    curation = slot_induction.curate(induction, edits, sentences)
    if absent := set(reading.keep_columns).difference(*(s.meta for s in curation.tagged)):
        raise InputError(f"--keep_columns: the utterances have no {', '.join(sorted(absent))}")
    summary = curation.save(output, reading.keep_columns)
    if labelled := sum(sentence.spans is not None for sentence in sentences or ()):
        note(
            f"{labelled:,} labelled utterances are exported as they are; --nokeep_labels tags them"
        )
    if edits.expanduser().resolve() != own.resolve():
        note(f"to tag under these edits, give `predict` --edits={edits} or --model={output}")
    return {**summary, "edits": str(edits), "report": str(output / "report.html")}


def _trained_on(
    workdir: Path, given: Reading, keep_labels: bool
) -> tuple[list[Sentence] | None, Reading]:
    """The training files' records, which have labels and columns that the workdir lacks.

    None stands for the workdir's own copy of the text.
    """
    if not (workdir / "run.flags").exists():
        return None, given
    argv = list(flagfiles.expand([f"--flagfile={workdir / 'run.flags'}"]))
    groups: list[Any] = parsing.parse(argv, [slots.Files, Reading], "train", known_only=True)
    changes = {field.name: value for field, value in given.items() if value != field.default}
    files, reading = groups[0].train, groups[1].replace(**changes)
    try:
        if paths.digest(files) != (run.identity_of(workdir) or {}).get("train"):
            raise InputError(f"{', '.join(files)}: is not the text that was trained on")
        sentences = _read(files, reading, keep_labels)
    except InputError as error:
        note(f"{error}. The workdir's copy is exported, without any labels that the file had")
        return None, reading
    marked = any(sentence.spans for sentence in sentences)
    return sentences if marked else [sentence.with_spans(None) for sentence in sentences], reading


def _read(files: tuple[str, ...], reading: Reading, keep_labels: bool) -> list[Sentence]:
    sentences = []
    for path in files:
        read = formats.read_sentences(
            path,
            reading.replace(keep_conflicts=True),
            labels="optional" if keep_labels else "ignored",
        )
        # Rasa's examples look the same whether they have no entity or nobody has marked any.
        unmarked = path.endswith((".yml", ".yaml")) and not any(s.spans for s in read)
        sentences += [sentence.with_spans(None) for sentence in read] if unmarked else read
    return sentences


def main(argv: list[str]) -> None:
    cli.call(curate, argv, "curate")


if __name__ == "__main__":
    cli.run(main)
