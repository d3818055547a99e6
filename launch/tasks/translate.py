"""`--task=translate`: mixSeq."""

import dataclasses
import itertools
from typing import Any

from mixseq import translation
from mixseq.translation.data import records
from mixseq.translation.data.pairs import Checked, running_text
from mixseq.translation.settings import Augmenting, Scoring, Search, Training
from slotmix import corpora, formats, storage
from slotmix.errors import InputError, note
from slotmix.formats.options import Reading, Writing
from slotmix.formats.streams import Pairs
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import cores, jobs, systems

OUTPUTS = ("dev.translated.txt", "test.translated.txt")
_WIDEST_COPIED = 256  # A wider model keeps the cores busy as it is, and is large to copy for each.
_LARGEST_COPIED = 2**26  # Likewise, in bytes of a stored model.
_PAIRS = "sources, or both sides in a table, JSON Lines or TMX file."
_TARGETS = "Their translations, line by line, if the file has one side."
_DOCUMENTS = "A document id for each of its lines, if no blank lines or column mark documents."


@dataclasses.dataclass(frozen=True, kw_only=True)
class Files(Settings):
    train: tuple[str, ...] = setting(
        REQUIRED, f"Training {_PAIRS} Commas separate several files.", reads=True
    )
    train_target: tuple[str, ...] = setting((), _TARGETS, reads=True)
    train_documents: tuple[str, ...] = setting((), _DOCUMENTS, reads=True)
    dev: str | None = setting(None, f"To choose the checkpoint by: {_PAIRS}", reads=True)
    dev_target: str | None = setting(None, _TARGETS, reads=True)
    dev_documents: str | None = setting(None, _DOCUMENTS, reads=True)
    test: str | None = setting(None, f"To score at the end: {_PAIRS}", reads=True, may_change=True)
    test_target: str | None = setting(None, _TARGETS, reads=True, may_change=True)
    test_documents: str | None = setting(None, _DOCUMENTS, reads=True, may_change=True)
    init: str | None = setting(None, "The workdir of a translator to go on from.", reads=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Streams(Settings):
    input: tuple[str, ...] = setting(
        REQUIRED, f"The {_PAIRS} Commas separate several files.", reads=True
    )
    input_target: tuple[str, ...] = setting((), _TARGETS, reads=True)
    input_documents: tuple[str, ...] = setting((), _DOCUMENTS, reads=True)
    output: str = setting(REQUIRED, "Gets the sources, or both sides if alone.", writes=True)
    output_target: str | None = setting(None, "Gets the targets.", writes=True)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Evaluation(systems.Evaluation):
    gold: tuple[str, ...] = setting(  # type: ignore[assignment]
        REQUIRED, "The right translations. Commas separate several files of them.", reads=True
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Decoding(Settings):
    beam: int | None = setting(None, "Hypotheses kept at each step. By default as in training.")
    length_penalty: float | None = setting(None, "More is longer. By default as in training.")
    nbest: int = setting(
        1, "Translations of each text, with scores, for a .jsonl output.", at_least=1, at_most=32
    )
    context: bool = setting(
        False, "Read the previous sentence too, with a --mix=context model. Blank lines end texts."
    )
    raw: bool | None = setting(
        None, "Give the model each line as it is. By default as in training."
    )


def train(job: jobs.Job, files: Files, reading: Reading, settings: Training) -> dict[str, Any]:
    """Trains a Transformer on parallel text with mixSeq, or fine-tunes a pretrained one."""
    if files.init:
        _use_cores_for(files.init)
    elif settings.shape.width <= _WIDEST_COPIED and not settings.pretrained:
        cores.use_as_devices()
    pairs, dev, test = (Checked(*_read(files, s, reading)).kept() for s in ("train", "dev", "test"))
    init = translation.Translator.load(corpora.locate(files.init)) if files.init else None
    with jobs.open_run("translate", job, files, reading, settings) as run:
        result = translation.train(pairs, dev, test, settings, init=init, run=run)
        run.keep(result)
    return jobs.summary(job, result.summary)


def predict(
    job: jobs.Prediction, decoding: Decoding, reading: Reading, writing: Writing
) -> dict[str, Any]:
    """Translates each line, or each record of a table."""
    write = records.writer(job.output, writing, decoding.nbest)
    given = records.read(job.input, reading, side=0)
    documents = records.documents(job.input, given, reading)
    _use_cores_for(job.model)
    translator = translation.Translator.load(corpora.locate(job.model))
    usual, beam, penalty = translator.search, decoding.beam, decoding.length_penalty
    search = Search(
        beam=max(usual.beam, decoding.nbest) if beam is None else beam,
        length_penalty=usual.length_penalty if penalty is None else penalty,
        raw=usual.raw if decoding.raw is None else decoding.raw,
    )
    if decoding.nbest > search.beam:
        raise InputError(f"--nbest={decoding.nbest}: must be at most --beam={search.beam}")

    lines, places = running_text(zip((record.text for record in given), documents))
    found = translator.candidates(lines, search, context=decoding.context)
    lists = ([c._asdict() for c in found[place][: decoding.nbest]] for place in places)
    rows = [
        {**fields, "source": text, "target": best[0]["text"], "nbest": best}
        for (text, fields), best in zip(given, lists)
    ]
    write(job.output, rows)
    return {"sentences": len(rows), "output": job.output}


def evaluate(job: Evaluation, reading: Reading, scoring: Scoring) -> dict[str, Any]:
    """Gives BLEU, chrF and chrF++, and with --against tests the differences."""
    path, *others = job.gold
    gold, *more = ([record.text for record in records.read(p, reading, side=1)] for p in job.gold)
    for other, texts in zip(others, more):
        if len(texts) != len(gold):
            raise InputError(f"{path} has {len(gold)} lines but {other} has {len(texts)}")
    listed = [list(filter(str.strip, texts)) for texts in zip(gold, *more)]
    gold, references = list(map("".join, listed)), list(filter(None, listed))
    ours, theirs = job.read(
        "test.translated.txt", lambda p: records.read_system(p, path, gold, reading.encoding)
    )
    scores = systems.scores(
        ours, theirs, lambda r: translation.evaluate(references, r, None, scoring)
    )
    if theirs:
        scores["against"] |= translation.compare(references, ours, theirs, scoring)
    return scores


def augment(
    streams: Streams, reading: Reading, writing: Writing, settings: Augmenting
) -> dict[str, Any]:
    """Writes original and joined pairs as text, for another trainer."""
    readers = _read(streams, "input", reading)
    mixed, like = translation.augment(Checked(*readers), settings), readers[0].source
    written = records.write_pairs(streams.output, mixed, streams.output_target, writing, like)
    if ambiguous := mixed.counts["ambiguous"]:
        note(
            f"{ambiguous} pairs hold {settings.separator} as text, which a trainer cannot "
            "tell from a join; choose another --separator"
        )
    return {**mixed.counts, "respaced": written.respaced}


def _use_cores_for(model: str) -> None:
    file = corpora.locate(model) / storage.MODEL_FILE
    if file.is_file() and file.stat().st_size <= _LARGEST_COPIED:
        cores.use_as_devices()


def _read(files: Settings, name: str, reading: Reading) -> list[Pairs]:
    """The pairs of `--NAME`, `--NAME_target` and `--NAME_documents`."""
    flags = name, f"{name}_target", f"{name}_documents"
    given = [getattr(files, flag) or () for flag in flags]
    lists = [(paths,) if isinstance(paths, str) else paths for paths in given]
    for flag, paths in zip(flags, lists):
        if paths and len(paths) != len(lists[0]):
            raise InputError(f"--{flag} names {len(paths)} files but --{name} {len(lists[0])}")
    return [
        formats.read_pairs(source, target, reading, documents_path=documents)
        for source, target, documents in itertools.zip_longest(*lists)
    ]
