"""Learns from your labels so far, and writes the next batch to label, with suggestions.

A .json batch is for Label Studio, a .conll one for a text editor, and --output_format=doccano
makes one for doccano. Give back what you labelled as --labelled. A suggestion that you left as it
was is a label only if you submitted it in Label Studio, or give --approved_only. The workdir
remembers every label, and is a model for `predict`. To withdraw a label, delete its sentence from
labelled.conll there.

slotmix query --flagfile=active --workdir=runs/a --pool=pool.txt --output=1.json --types=city,date
slotmix query --flagfile=active --workdir=runs/a --pool=pool.txt --output=2.json
    --labelled=export.json
"""

import dataclasses
from typing import Any

import slot_induction
from mixseq.tagging.settings import ActiveSettings
from slotmix import corpora, formats
from slotmix.errors import InputError, note
from slotmix.formats.options import Reading, Writing
from slotmix.runtime import remote
from slotmix.settings import setting
from slotmix_launch import cli, jobs, tasks
from slotmix_launch.flags import flagfiles, parsing
from slotmix_launch.tasks import tagger

# Of the groups that `query` shares with other commands, and so of their flagfiles.
_UNUSED = (
    *("initial", "rounds", "perplexity_model", "coordinator", "hosts", "host", "repeats"),
    *("suggestions", "source_column", "target_column"),
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Querying(tagger.Extras):
    pool: tuple[str, ...] = setting(
        (), "The text to choose from. Commas separate several files.", reads=True
    )
    labelled: tuple[str, ...] = setting(
        (), "Your labels: exports or edited batches, all so far or only the new.", reads=True
    )
    output: str | None = setting(
        None, "Gets the next --size sentences. Without it, the round only learns.", writes=True
    )
    slots: str | None = setting(
        None, "The workdir of --task=slots, or the output of `curate`, to start from.", reads=True
    )
    types: tuple[str, ...] = setting((), "Types for Label Studio to offer, besides those in use.")
    reissue: bool = setting(False, "Hand out again the sentences that have not come back.")
    train: tuple[str, ...] = setting((), "The pool, if there is no --pool.", reads=True)


def query(
    job: jobs.Job, asking: Querying, settings: ActiveSettings, reading: Reading, writing: Writing
) -> dict[str, Any]:
    from mixseq.tagging.active import inbox, loop  # They import JAX, which --help does without.

    if not (paths := asking.pool or asking.train):
        raise InputError("--pool is required: the text to choose sentences from")
    remote.require_local(workdir=job.workdir, output=asking.output)
    if job.coordinator:
        raise InputError("`query` runs on one host; leave out --coordinator")
    if asking.reissue and not asking.output:
        raise InputError("--reissue needs --output, the file for the batch")
    pool = [s for path in paths for s in formats.read_sentences(path, reading, labels="withheld")]
    # Flags such as --text_column describe the pool. What comes back is shaped as the batch was.
    shared = "encoding", "approved_only", "keep_conflicts", "keep_columns"
    returned = Reading(**{name: getattr(reading, name) for name in shared})
    labelled = [inbox.LabelFile(p, reading if p in paths else returned) for p in asking.labelled]
    extras = asking.extras(returned, settings)
    slots = slot_induction.CuratedModel.load(corpora.locate(asking.slots)) if asking.slots else None

    # Any setting or file may change from one round to the next, so none is part of the identity.
    flags = flagfiles.dump("active", [asking, settings, reading, writing])
    with jobs.hold(job, {"task": "query"}, flags, tasks.outputs("active")) as run:
        assert run.folder is not None
        predict = slots.predict if slots else None
        active = loop.Loop(pool, settings, slots=predict, reading=reading, run=run, **extras)
        known = slots.known if slots else ()
        active.store.types = sorted({*active.store.types, *asking.types, *known})
        request = loop.Request(asking.output, writing, asking.reissue) if asking.output else None
        result = active.round(labelled, request)
        if slots and result.tagger is None:  # Until there are labels, the slots are the model.
            slots.save(run.folder)
    _tell(result.summary, asking.output)
    return {**jobs.summary(job, result.summary), "output": asking.output}


def _tell(summary: dict[str, Any], output: str | None) -> None:
    if taken := [f"{summary[n]:,} {n}" for n in ("new", "corrected", "withdrawn") if summary[n]]:
        note(f"labelled sentences: {', '.join(taken)}")
    if summary["new_types"]:
        note(f"new types: {', '.join(summary['new_types'])}")
    if trend := [p["estimated_f1"] for p in summary["curve"] if p.get("estimated_f1") is not None]:
        by_round = ", ".join(f"{f1:.1f}" for f1 in trend[-8:])
        note(f"estimated F1 on the pool, by round: {by_round}; stop when it is flat")
    if summary["asked"]:
        config = f"; its labelling config is {summary['config']}" if summary["config"] else ""
        note(f"{output}: {summary['asked']:,} sentences to label{config}")
    if earlier := summary["waiting"] - summary["asked"]:
        note(f"{earlier:,} of earlier batches have not come back; --reissue hands them out again")


def main(argv: list[str]) -> None:
    if (task := parsing.peek(argv, "task")) not in (None, "active", "tagger"):
        raise InputError(f"--task={task} has no `query`; give --flagfile=active")
    cli.call(query, argv, "query", (*_UNUSED, "train") if parsing.peek(argv, "pool") else _UNUSED)


if __name__ == "__main__":
    cli.run(main)
