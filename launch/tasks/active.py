"""`--task=active`: the loop of `query`, with a labelled pool standing in for the annotator."""

from typing import Any

from mixseq import tagging
from mixseq.tagging.settings import ActiveSettings
from slotmix.formats.options import Reading
from slotmix_launch import jobs
from slotmix_launch.tasks import tagger

OUTPUTS = ("labelled.conll", "labelled.jsonl", *tagger.OUTPUTS)

evaluate = tagger.evaluate


def train(
    job: jobs.Job, files: tagger.Files, reading: Reading, settings: ActiveSettings
) -> dict[str, Any]:
    """Simulates `query`: hides the labels of --train, and reveals those that it asks for."""
    pool, extras = files.read(reading, settings)
    with jobs.open_run("active", job, files, reading, settings) as run:
        result = tagging.simulate(pool, settings, **extras, run=run)
        run.keep(result)
    return jobs.summary(job, result.summary)
