"""`--task=slots`: slot induction."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import slot_induction
from slot_induction.settings import SlotSettings
from slotmix import corpora, formats, span_scores, storage
from slotmix.errors import InputError
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import jobs, systems

OUTPUTS = ("slots.json", "tagged.conll", "tagged.jsonl", "induction.json")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Files(Settings):
    train: tuple[str, ...] = setting(
        REQUIRED, "The utterances. Commas separate several files.", reads=True
    )
    schema: str | None = setting(
        None,
        "The slots to tag, as YAML or a JSON Schema: names, descriptions, examples.",
        reads=True,
    )
    init: str | None = setting(
        None, "An earlier workdir or output of `curate`, whose names and edits to keep.", reads=True
    )
    seeds: str | None = setting(
        None, "A YAML or JSON file that lists a few values under each slot's name.", reads=True
    )
    vectors: str | None = setting(
        None, "Word vectors to use as well, in GloVe's or word2vec's text format.", reads=True
    )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Ranking(Settings):
    slots: str | None = setting(
        None, "The slots.json of --predicted, to score its order.", reads=True
    )


def train(job: jobs.Job, files: Files, reading: Reading, settings: SlotSettings) -> dict[str, Any]:
    """Induces ranked slots and their values from raw utterances."""
    _check_no_older_edits(Path(job.workdir).expanduser())
    labels: Labels = "optional" if settings.seed_from_spans else "ignored"
    sentences = [
        s for path in files.train for s in formats.read_sentences(path, reading, labels=labels)
    ]
    init = corpora.locate(files.init) if files.init else None
    given: dict[str, Any] = {"schema": files.schema, "seeds": files.seeds, "init": init}
    with jobs.open_run("slots", job, files, reading, settings) as run:
        result = slot_induction.induce(sentences, settings, **given, vectors=files.vectors, run=run)
        run.keep(result, keep_columns=reading.keep_columns)
    top = [slot.name for slot in result.slots[:8]]
    return {"top_slots": top, **jobs.summary(job, result.summary)}


def predict(
    job: jobs.Prediction, editing: jobs.Editing, reading: Reading, writing: Writing
) -> dict[str, Any]:
    """Tags utterances with the slots that were kept, under the edits of `curate`."""
    model = slot_induction.CuratedModel.load(corpora.locate(job.model), editing.edits)
    sentences = formats.read_sentences(job.input, reading, labels="ignored", keep_blank=True)
    tagged = model.predict(sentences)
    written = dataclasses.asdict(formats.write_sentences(job.output, tagged, writing))
    values = sum(len(sentence.spans or ()) for sentence in tagged)
    return {**written, "utterances": len(tagged), "values": values, "output": job.output}


def evaluate(job: systems.Evaluation, ranking: Ranking, reading: Reading) -> dict[str, Any]:
    """Gives named_f1, as_is_f1 and loose_f1, and with --slots ranking_ap."""
    reading = reading.replace(keep_conflicts=True)
    gold = formats.read_sentences(job.gold, reading)
    ours, theirs = job.sentences("tagged.jsonl", reading)
    scores = systems.scores(ours, theirs, lambda run: slot_induction.evaluate(gold, run))
    if ranking.slots and ours[1:]:
        raise InputError("--slots is the order of one run's slots; give only that as --predicted")
    if ranking.slots:
        scores |= slot_induction.evaluate(gold, ours[0], _read_order(ranking.slots))
    if theirs:
        counts = ([slot_induction.named_counts(gold, r) for r in runs] for runs in (ours, theirs))
        scores |= span_scores.compare(*counts)
    return scores


def _check_no_older_edits(workdir: Path) -> None:
    """Training gives other names than those of format 1, which would strand edits to those."""
    edited = all((workdir / name).exists() for name in ("edits.yml", storage.MODEL_FILE))
    if edited and not slot_induction.SlotModel.load(workdir).reads_units:
        raise InputError(
            f"{workdir}: holds slots from slotmix 0.1 and your edits to them, which still work "
            "with `predict` and `curate`; to train again, choose another --workdir"
        )


def _read_order(path: str) -> list[str]:
    try:
        return [slot["name"] for slot in json.loads(corpora.locate(path).read_bytes())["slots"]]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: not a slots.json as `train --task=slots` writes it") from None
