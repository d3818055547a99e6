"""Trains a tagger on labelled sentences."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from mixseq.tagging import learning, report, result
from mixseq.tagging.data.batches import Examples
from mixseq.tagging.data.generation import Generator
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.model.network import Network
from mixseq.tagging.model.states import SENTENCES_AT_ONCE, Reader, States
from mixseq.tagging.settings import TaggerSettings
from mixseq.tagging.tagger import Tagger, build_network
from slotmix import formats
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import loop, trees
from slotmix.sentence import Sentence

_MIN_STEPS, _PASSES = 400, 12
_HEAD_DECAY, _ENCODER_DECAY = 3.0, 0.01
_SCALING_SAMPLE = 4096


class Fitted(NamedTuple):
    tagger: Tagger
    about: dict[str, Any]  # JSON values: the steps, and what was mixed.


def train(
    labelled: Sequence[Sentence],
    settings: TaggerSettings = TaggerSettings(),
    *,
    dev: Sequence[Sentence] = (),
    test: Sequence[Sentence] = (),
    run: Run | None = None,
) -> result.Result:
    """Trains a tagger, with mixup. `dev` and `test` are scored at the end, and affect nothing."""
    tags_lib.require_labels(labelled, "training")
    run, held_out = run or Run(), result.held_out(dev, test)
    if not tags_lib.labels_of(labelled):
        raise InputError("no training sentence has a span, so there is nothing to learn")
    tagger, about = fit(labelled, settings, run=run)
    if run.cut_short:  # There is no time to score.
        held_out = {}
    else:
        about |= report.perplexities(about, labelled, tagger.settings)
    scores = result.score(tagger, held_out, run.progress)
    summary = result.summarise("tagger", labelled, {**scores, **about}, tagger.settings, run)
    return result.Result(tagger, summary, dict(run.history))


def fit(
    labelled: Sequence[Sentence],
    settings: TaggerSettings,
    unlabelled: Sequence[Sentence] = (),
    *,
    run: Run | None = None,
    stage: str = "tagger",
    reader: Reader | None = None,
) -> Fitted:
    """Trains from the pretrained weights. `unlabelled` lends words to generated text."""
    run, real = run or Run(), formats.split_long(filter(len, labelled))
    if not real:
        raise InputError("there are no labelled words to train on")
    settings = settings.for_text(real)
    reader, generator = reader or Reader(settings), Generator(real, settings, unlabelled)
    # A stopgap must not take the place of a tagger that has already had some training.
    clock, examples = Run(progress=run.progress) if run.restore(stage) else run, None
    with run.stoppable():
        examples = Examples(generator, reader, settings, clock)
    if examples is None:
        return _stopgap(real, settings)

    plan = _plan(examples.states, len(real), settings)
    network = build_network(reader, settings, generator.labels)
    params, moments = _initial(network, plan._replace(states=np.zeros(0)))
    for number in reader.layers.trained:
        params[f"layer_{number}"] = reader.encoder.weights(number)
    state = loop.fit(
        loop.bind(learning.train_step, plan, network=network),
        learning.State(params, moments, np.int32(0)),
        examples.batches,
        steps=int(plan.steps),
        run=run,
        stage=stage,
        log_every=20,
    )
    variables = trees.to_host({"params": state.params, "scaling": plan.scaling})
    about = {"steps": int(state.step), **report.mixes(generator, examples.generated, settings.seed)}
    return Fitted(Tagger(settings, generator.labels, variables), about)


def _plan(states: States, real: int, settings: TaggerSettings) -> learning.Plan:
    """Only the first `real` sentences count, so mixup gets no more steps than its baseline."""
    values = states.values[: states.per_sentence[:real].sum()]
    passes = math.ceil(_PASSES * len(values) / settings.batch_size)
    steps = settings.steps or max(_MIN_STEPS, passes)
    sample = values[:: math.ceil(len(values) / _SCALING_SAMPLE)].astype(np.float32)
    spread = sample.std(0)
    scaling = {"mean": sample.mean(0), "scale": 1 / (spread + 0.01 * spread.mean() + 1e-3)}
    rates = {"head": settings.learning_rate, "encoder": settings.encoder_learning_rate}
    # The head's decay is spread over a longer training, which would otherwise forget as it learns.
    decays = {"head": _HEAD_DECAY * min(1.0, _MIN_STEPS / steps), "encoder": _ENCODER_DECAY}
    return learning.Plan(states.padded, scaling, settings.seed, steps, rates, decays)


@functools.partial(jax.jit, static_argnums=0)
def _initial(network: Network, plan: learning.Plan) -> tuple[Any, Any]:
    states = np.zeros((1, 1, len(network.layers.frozen) * network.encoder.width), np.float16)
    key = jax.random.key(plan.seed, impl="rbg")  # XLA's own generator, which is less to compile.
    params = network.init(key, states, np.zeros((1, 1), np.int32))["params"]
    return params, learning.optimizer(plan, 0).init(params)


def _stopgap(real: Sequence[Sentence], settings: TaggerSettings) -> Fitted:
    """A tagger in seconds, from the sentences that were encoded first. It keeps no checkpoint."""
    steps = 1 if settings.train_layers else min(settings.steps or _MIN_STEPS, _MIN_STEPS)
    quick = settings.replace(steps=steps, mix_space="states", discriminator=None)
    return fit(real[:SENTENCES_AT_ONCE], quick)
