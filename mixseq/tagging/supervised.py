"""A tagger from sentences that are already labelled."""

from collections.abc import Sequence

from mixseq.tagging import results, showcase, training
from mixseq.tagging import tags as tags_lib
from mixseq.tagging.settings import TaggerSettings
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence


def train(
    labelled: Sequence[Sentence],
    settings: TaggerSettings = TaggerSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    run: Run | None = None,
) -> results.Result:
    """Trains a tagger, with mixup. `dev` and `test` are scored at the end, and affect nothing."""
    tags_lib.require_labels(labelled, "training")
    run, held_out = run or Run(), results.held_out(dev, test)
    if not tags_lib.labels_of(labelled):
        raise InputError("no training sentence has a span, so there is nothing to learn")
    tagger, about = training.fit(labelled, settings, run=run)
    if not run.cut_short:
        about |= showcase.perplexities(about, labelled, tagger.settings)
    scores = results.score(tagger, {} if run.cut_short else held_out, run.progress)
    return results.Result.of("tagger", tagger, labelled, {**scores, **about}, run)
