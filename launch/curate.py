"""Edits a model's slots, and exports them as a JSON Schema, a CSV and a Rasa project.

The first run starts WORKDIR/edits.yml. Edit that file and run the command again.

slotmix curate --model=runs/slots
slotmix curate --model=runs/tagger
"""

import dataclasses
from pathlib import Path
from typing import Any

import slot_induction
from mixseq import tagging
from slotmix import corpora, formats, run, storage
from slotmix.errors import InputError, note
from slotmix.formats import Reading
from slotmix.runtime import remote
from slotmix.sentence import Sentence
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import cli, models
from slotmix_launch.flags import flagfiles, parsing, paths


@dataclasses.dataclass(frozen=True, kw_only=True)
class Curating(Settings):
    model: str = setting(REQUIRED, "A workdir of slots, of a tagger or of `query`.", reads=True)
    edits: str | None = setting(
        None, "Your edits, started for you if absent. By default edits.yml in the workdir."
    )
    output: str | None = setting(
        None, "The folder for the exports. By default `curated` in the workdir.", writes=True
    )
    input: tuple[str, ...] = setting(
        (), "The utterances to tag and export. By default those of --train or --pool.", reads=True
    )
    keep_labels: bool = setting(True, "Export a labelled utterance as it is, and do not tag it.")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Recorded(Settings):
    """Of the flags that a workdir has recorded, those that say where it came from."""

    train: tuple[str, ...] = setting((), "The text of `train`.", reads=True)
    pool: tuple[str, ...] = setting((), "That of `query`.", reads=True)
    slots: str | None = setting(None, "The slots that `query` started from.", reads=True)


def curate(job: Curating, reading: Reading) -> dict[str, Any]:
    remote.require_local(edits=job.edits or job.model, output=job.output or job.model)
    workdir = corpora.locate(job.model)
    own = workdir / "edits.yml"
    edits, output = Path(job.edits or own), Path(job.output or workdir / "curated")
    for path in (edits, *map(Path, job.input)):
        if path.expanduser().resolve().is_relative_to(output.expanduser().resolve()):
            raise InputError(f"{path} is in {output}, which `curate` writes; give another --output")
    source, (recorded, as_recorded) = _source(workdir), _recorded(workdir, reading)
    is_slots = isinstance(source, slot_induction.Induction)
    sentences: list[Sentence] | None
    if job.input:
        sentences = _read(job.input, reading, job.keep_labels)
    else:
        reading = as_recorded
        sentences = _trained_on(workdir, recorded, reading, job.keep_labels, is_slots)
    if sentences is not None and (labels := workdir / "labelled.jsonl").exists():
        sentences = _with_labels(sentences, formats.read_sentences(labels), add=not job.input)
    labelled = [sentence for sentence in sentences or () if sentence.spans is not None]
    if not edits.expanduser().exists():
        slot_induction.start_edits(source, edits, labelled, _earlier_edits(recorded.slots))
        note(f"started {edits}; edit it, then run this command again")
    curation = slot_induction.curate(source, edits, sentences)
    if absent := set(reading.keep_columns).difference(*(s.meta for s in curation.tagged)):
        raise InputError(f"--keep_columns: the utterances have no {', '.join(sorted(absent))}")
    summary = curation.save(output, reading.keep_columns)
    if labelled:
        how = "; --nokeep_labels sets aside those of the input" * job.keep_labels
        note(f"{len(labelled):,} labelled utterances are exported with their own labels{how}")
    if edits.expanduser().resolve() != own.resolve():
        note(f"to tag under these edits, give `predict` --edits={edits} or --model={output}")
    return {**summary, "edits": str(edits), "report": str(output / "report.html")}


def _source(workdir: Path) -> "slot_induction.Induction | tagging.Tagger":
    if (task := storage.model_task(workdir)) == "tagger":
        return tagging.Tagger.load(workdir)
    if task != "slots" or not any(workdir.glob("induction.*")):
        raise InputError(
            f"{workdir}: holds no induction and no tagger; give the workdir of --task=slots or "
            "--task=tagger, or that of `query` once it has labels"
        )
    return slot_induction.Induction.load(workdir)


def _recorded(workdir: Path, given: Reading) -> tuple[Recorded, Reading]:
    """The workdir's files, and how they were read, but for the flags that are `given` now."""
    path = workdir / "run.flags"
    argv = list(flagfiles.expand([f"--flagfile={path}"])) if path.exists() else []
    groups: list[Any] = parsing.parse(argv, [Recorded, Reading], "train", known_only=True)
    changes = {field.name: value for field, value in given.items() if value != field.default}
    return groups[0], groups[1].replace(**changes)


def _trained_on(
    workdir: Path, recorded: Recorded, reading: Reading, keep_labels: bool, has_copy: bool
) -> list[Sentence] | None:
    """The records of the workdir's files, which have labels and columns that the workdir lacks.

    None stands for an induction's own copy of the text.
    """
    files, identity = recorded.pool or recorded.train, run.identity_of(workdir) or {}
    if not files and has_copy:
        return None
    try:
        if not files:
            raise InputError(f"{workdir}: does not say what it was trained on")
        # The pool of `query` may grow, so it has no digest.
        if identity.get("task") != "query" and paths.digest(files) != identity.get("train"):
            raise InputError(f"{', '.join(files)}: is not the text that was trained on")
        sentences = _read(files, reading, keep_labels)
    except InputError as error:
        if not has_copy:
            raise InputError(f"{error}; give the utterances to export as --input") from None
        note(f"{error}. The workdir's copy is exported, without any labels that the file had")
        return None
    marked = any(sentence.spans for sentence in sentences)
    return sentences if marked else [sentence.with_spans(None) for sentence in sentences]


def _with_labels(sentences: list[Sentence], labelled: list[Sentence], add: bool) -> list[Sentence]:
    """Puts the labels of `query` on their texts. With `add`, those of other texts follow."""
    known = {(s.text, place): s for s in labelled for place in (None, str(s.meta.get("dialogue")))}
    merged = []
    for s in sentences:
        own = known.get((s.text, str(s.meta.get("dialogue")))) or known.get((s.text, None))
        merged.append(dataclasses.replace(s, offsets=own.offsets, spans=own.spans) if own else s)
    texts = {sentence.text for sentence in sentences}
    return merged + [sentence for sentence in labelled if add and sentence.text not in texts]


def _earlier_edits(slots: str | None) -> Any:
    """Those of the slots that a tagger started from, which its own then begin with."""
    try:
        return models.load(slots).edits if slots else None
    except InputError as error:
        note(f"{error}. So the tagger's edits start without those of its --slots")
        return None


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
