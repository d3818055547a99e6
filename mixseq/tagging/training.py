"""Trains a tagger on labelled sentences."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from mixseq.tagging import learning, showcase
from mixseq.tagging.examples import Examples
from mixseq.tagging.generation import Generator
from mixseq.tagging.network import Network
from mixseq.tagging.settings import TaggerSettings
from mixseq.tagging.states import SENTENCES_AT_ONCE, OutOfTime, Reader
from mixseq.tagging.tagger import Tagger, build_network
from slotmix import formats
from slotmix.errors import InputError
from slotmix.pretrained import bert
from slotmix.run import Run
from slotmix.runtime import loop, trees
from slotmix.sentence import Sentence

_MIN_STEPS, _PASSES = 400, 12
_HEAD_DECAY, _ENCODER_DECAY = 3.0, 0.01
_SCALING_SAMPLE = 4096


class Fitted(NamedTuple):
    tagger: Tagger
    about: dict[str, Any]  # JSON values: the steps, and what was mixed.


def fit(
    labelled: Sequence[Sentence],
    settings: TaggerSettings,
    unlabelled: Sequence[Sentence] = (),
    *,
    run: Run | None = None,
    stage: str = "tagger",
    reader: Reader | None = None,
) -> Fitted:
    """Trains from the pretrained weights. The steps depend on the real sentences alone.

    So mixup gets no more steps than its baseline. `unlabelled` lends words to generated text.
    """
    run, real = run or Run(), formats.split_long(filter(len, labelled))
    if not real:
        raise InputError("there are no labelled words to train on")
    settings = settings.for_text(real)
    # A stopgap must not take the place of a tagger that has already had some training.
    begun = functools.cache(lambda: run.restore(stage) is not None)
    reader = reader or Reader(settings, lambda: run.out_of_time and not begun())
    generator = Generator(real, settings, unlabelled)
    try:
        examples = Examples(generator, reader, settings, run.progress)
    except OutOfTime:
        run.cut_short = True
        return _stopgap(real, settings)
    values = examples.states.values[: examples.states.per_sentence[: len(real)].sum()]
    steps = settings.steps or max(
        _MIN_STEPS, math.ceil(_PASSES * len(values) / settings.batch_size)
    )

    network = build_network(reader, settings, generator.labels)
    params, moments = _initial(network, settings.seed)
    for number in reader.layers.trained:
        params[f"layer_{number}"] = bert.load_layer(
            reader.encoder.checkpoint, network.encoder, number
        )
    sample = values[:: math.ceil(len(values) / _SCALING_SAMPLE)].astype(np.float32)
    spread = sample.std(0)
    scaling = {"mean": sample.mean(0), "scale": 1 / (spread + 0.01 * spread.mean() + 1e-3)}
    rates = {"head": settings.learning_rate, "encoder": settings.encoder_learning_rate}
    # The head's decay is spread over a longer training, which would otherwise forget as it learns.
    decays = {"head": _HEAD_DECAY * min(1.0, _MIN_STEPS / steps), "encoder": _ENCODER_DECAY}
    plan = learning.Plan(scaling, settings.seed, steps, rates, decays)

    state = loop.fit(
        loop.bind(learning.train_step, plan, network=network),
        learning.State(params, moments, np.int32(0)),
        examples.batches,
        steps=steps,
        run=run,
        stage=stage,
        log_every=20,
    )
    variables = trees.to_host({"params": state.params, "scaling": scaling})
    mixup = showcase.describe(generator, examples.generated, settings.seed)
    return Fitted(
        Tagger(settings, generator.labels, variables), {"steps": int(state.step), **mixup}
    )


def _stopgap(real: Sequence[Sentence], settings: TaggerSettings) -> Fitted:
    """A tagger in seconds, from the sentences that were encoded first. It keeps no checkpoint."""
    steps = 1 if settings.train_layers else min(settings.steps or _MIN_STEPS, _MIN_STEPS)
    quick = settings.replace(steps=steps, mix_space="states", discriminator=None)
    return fit(real[:SENTENCES_AT_ONCE], quick)


@functools.partial(jax.jit, static_argnums=0)
def _initial(network: Network, seed: int) -> tuple[Any, Any]:
    states = np.zeros((1, 1, len(network.layers.frozen) * network.encoder.width), np.float16)
    key = jax.random.key(seed, impl="rbg")  # XLA's own generator, which is less to compile.
    params = network.init(key, states, np.zeros((1, 1), np.int32))["params"]
    return params, learning.ADAM.init(params)
