"""The job of training a tagger: fit it, calibrate it, and score it."""

import dataclasses
from collections.abc import Sequence

from mixseq.tagging import cross_validation, evaluation, fitting, preparation, report, result
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.settings import TaggerSettings
from mixseq.tagging.tagger import Tagger
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence, as_sentences


def train(
    labelled: Sequence[Sentence],
    settings: TaggerSettings = TaggerSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    init: Tagger | None = None,
    run: Run | None = None,
) -> result.Result:
    """Trains a tagger, with mixup, or goes on from `init`. `dev` and `test` are only scored."""
    run, (settings, labelled) = run or Run(), settings.for_turns(as_sentences(labelled))
    tags_lib.require_labels(labelled, "training")
    held_out = evaluation.HeldOut(dev, test, settings.speaker)
    if not tags_lib.labels_of(labelled):
        raise InputError("no training sentence has a span, so there is nothing to learn")

    start, real = preparation.prepare(labelled, settings, init)
    (tagger, about), scored = fitting.fit(start, real, run=run), evaluation.UNSCORED
    with run.stoppable():
        run.leave_if_cut_short()
        folds = cross_validation.validate(start, real, run, "tagger")
        tagger = dataclasses.replace(tagger, calibration=folds.calibration)
        about |= report.perplexities(about, real, tagger.settings)
        scored = held_out.score(tagger, labelled, run.progress)
    summary = result.summarise("tagger", labelled, scored.figures | about, tagger.settings, run)
    return result.Result(tagger, summary, dict(run.history), scored=scored)
