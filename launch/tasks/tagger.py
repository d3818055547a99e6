"""`--task=tagger`: a tagger from labelled sentences, with mixup."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import Any

from mixseq import tagging
from mixseq.tagging.settings import MixupSettings, TaggerSettings
from slotmix import conversations, corpora, formats, privacy, span_scores
from slotmix.errors import note
from slotmix.formats import rasa
from slotmix.formats.options import Reading, Writing
from slotmix.sentence import Sentence
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import jobs, models, systems

OUTPUTS = ("dev_predictions.jsonl", "test_predictions.jsonl")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Extras(Settings):
    """What `train` and `query` may read besides the text to learn from."""

    dev: str | None = setting(None, "Labelled sentences that are only scored.", reads=True)
    test: str | None = setting(None, "More of them, which give the reported F1.", reads=True)
    init: str | None = setting(
        None, "A tagger's workdir, to go on from its weights and with its encoder.", reads=True
    )

    def extras(self, reading: Reading, settings: TaggerSettings) -> dict[str, Any]:
        splits = {"dev": self.dev, "test": self.test}
        given: dict[str, Any] = {
            n: _labelled(reading, [p], settings.speaker) for n, p in splits.items() if p
        }
        moved = {} if settings.encoder == "auto" else {"encoder": settings.encoder}
        init = tagging.Tagger.load(corpora.locate(self.init), **moved) if self.init else None
        return given | {"init": init}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Files(Extras):
    train: tuple[str, ...] = setting(
        REQUIRED, "Labelled sentences. Commas separate several files.", reads=True
    )

    def read(self, reading: Reading, settings: TaggerSettings) -> tuple[list[Sentence], Any]:
        return _labelled(reading, self.train, settings.speaker), self.extras(reading, settings)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Encoding(Settings):
    encoder: str | None = setting(None, "Where the model's encoder is, if it has moved.")
    cache_gb: float = setting(
        0.0, "Keeps the input's states on disk, up to this size, to tag it again.", at_least=0
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Augmenting(Settings):
    input: str = setting(REQUIRED, "Labelled sentences.", reads=True)
    output: str = setting(REQUIRED, "Gets them, and after them the new ones.", writes=True)
    originals: bool = setting(True, "Whether the output has the input's sentences too.")
    pool: str | None = setting(None, "Unlabelled text, for more words outside spans.", reads=True)


def train(
    job: jobs.Job, files: Files, reading: Reading, settings: TaggerSettings
) -> dict[str, Any]:
    """Trains a tagger on a pretrained encoder."""
    labelled, extras = files.read(reading, settings)
    with jobs.open_run("tagger", job, files, reading, settings) as run:
        result = tagging.train(labelled, settings, **extras, run=run)
        run.keep(result)
    return jobs.summary(job, result.summary)


def predict(
    job: jobs.Prediction,
    editing: jobs.Editing,
    encoding: Encoding,
    reading: Reading,
    writing: Writing,
) -> dict[str, Any]:
    """Tags each record. A workdir of --task=active is such a model too."""
    sentences = formats.read_sentences(job.input, reading, labels="withheld", keep_blank=True)
    changes = {name: value for name, value in encoding.as_dict().items() if value is not None}
    folder = corpora.locate(job.model)
    tagger: Any = (
        models.load(folder, editing.edits, **changes)  # It takes a fifth of a second to import.
        if editing.edits or any(folder.glob("*edits.yml"))
        else tagging.Tagger.load(folder, **changes)
    )
    tagged = tagger.predict(sentences, progress=True)
    written = formats.write_sentences(job.output, tagged, writing)
    spans = sum(len(sentence.spans or ()) for sentence in tagged)
    return {**dataclasses.asdict(written), "spans": spans, "output": job.output}


def evaluate(job: systems.Evaluation, reading: Reading) -> dict[str, Any]:
    """Gives span precision, recall and F1, and with --against tests the difference in F1."""
    gold = formats.read_sentences(job.gold, reading)
    ours, theirs = job.sentences("test_predictions.jsonl", reading)
    gold = _tagged_turns(gold, [*ours, *theirs])
    scores = systems.scores(ours, theirs, lambda run: span_scores.score(gold, run))
    if theirs:
        counts = ([span_scores.counts(gold, run) for run in runs] for runs in (ours, theirs))
        scores |= span_scores.compare(*counts)
    return scores


def augment(
    files: Augmenting, reading: Reading, writing: Writing, settings: MixupSettings
) -> dict[str, Any]:
    """Writes labelled sentences and new ones made from them, for another trainer."""
    kept = *reading.keep_columns, rasa.METADATA_FIELD, rasa.SECTIONS_FIELD
    real = privacy.without_unused(_labelled(reading, [files.input], conversations.EVERYONE), kept)
    pool = formats.read_sentences(files.pool, reading, labels="withheld") if files.pool else []
    new = rasa.inherited(tagging.augment(real, settings, pool), real)
    written = formats.write_sentences(files.output, real * files.originals + new, writing)
    return {**dataclasses.asdict(written), "generated": len(new), "output": files.output}


def _tagged_turns(gold: list[Sentence], runs: list[list[Sentence]]) -> list[Sentence]:
    """Without the labels of the agents' turns, if no run has tagged any of those."""
    speaker = conversations.choose_speaker(gold, None)
    spoken = conversations.spoken_by(gold, speaker)
    if all(spoken) or any(s.spans for run in runs for s, own in zip(run, spoken) if not own):
        return gold
    note(f"only the turns of `{speaker}` were tagged, so only those are scored")
    return [s if own else s.with_spans(None) for s, own in zip(gold, spoken)]


def _labelled(reading: Reading, paths: Iterable[str], speaker: str | None) -> list[Sentence]:
    """With the turns of other speakers, which need no labels."""
    read = functools.partial(formats.read_sentences, labels="required", speaker=speaker)
    return [sentence for path in paths for sentence in read(path, reading)]
