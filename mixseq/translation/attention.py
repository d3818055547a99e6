"""Where the decoder looks in a joined pair, which shows whether mixSeq has taught it to align."""

import functools
from collections.abc import Sequence
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from mixseq.translation.data.packing import width_for
from mixseq.translation.model.transformer import Transformer
from mixseq.translation.ragged import END, PAD, SEP, Ragged
from mixseq.translation.translator import Translator
from slotmix.nn.layers import Params
from slotmix.sentence import Pair

_JOINED_PAIRS = 32


def cross_attention(
    params: Params, source: jax.Array, target: jax.Array, *, model: Transformer
) -> jax.Array:
    """Weights [batch, layers, target, source], as the mean of the heads."""
    _, kept = model.apply({"params": params}, source, target, mutable="intermediates")
    layers = [kept["intermediates"][f"decoder_{i}"]["cross"] for i in range(model.shape.layers)]
    return jnp.stack([layer["weights"][0].mean(axis=1) for layer in layers], axis=1)


def own_share(weights: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Of the attention from words to words, the share that stays in its own sentence, [layers].

    Separators and end tokens belong to neither sentence, and are left out on both sides.
    """
    chex.assert_shape(weights, (len(source), None, target.shape[1], source.shape[1]))
    words = (target > SEP)[:, :, None] & (source > SEP)[:, None]
    own = np.cumsum(target == SEP, axis=1)[:, :, None] == np.cumsum(source == SEP, axis=1)[:, None]
    total = functools.partial(np.einsum, "blts,bts->l", weights)
    return total(words & own) / total(words)


def measure(translator: Translator, pairs: Sequence[Pair]) -> dict[str, Any] | None:
    """The share in each layer over some joined pairs, and the map of one. None if none fit."""
    spread = pairs[:: max(len(pairs) // (4 * _JOINED_PAIRS), 1)]
    longest = translator.longest // 2
    encode = translator.vocabulary.encode
    sides = encode(pair.source for pair in spread), encode(pair.target for pair in spread)
    short = [both for both in zip(*sides) if all(0 < len(side) < longest for side in both)]
    if len(short) < 2:
        return None
    chosen, width = np.arange(_JOINED_PAIRS) % (len(short) // 2), width_for(translator.longest)
    joined = ([[*a, SEP, *b, END] for a, b in zip(side[::2], side[1::2])] for side in zip(*short))
    source, target = (Ragged.of(side).padded(chosen, width)[0] for side in joined)
    attend = jax.jit(cross_attention, static_argnames="model")
    weights = np.asarray(attend(translator.params, source, target, model=translator.model))

    shares = own_share(weights, source, target)
    shown = np.argsort((source != PAD).sum(axis=1))[_JOINED_PAIRS // 4]  # Short enough to read.
    columns, rows = (side[shown][side[shown] != PAD].tolist() for side in (source, target))
    return {
        "own_share": float(shares.mean()),
        "own_share_by_layer": shares.tolist(),
        "own_share_if_uniform": float(own_share(np.ones_like(weights), source, target)[0]),
        "source": translator.vocabulary.spell(columns),
        "target": translator.vocabulary.spell(rows),
        "map": weights[shown, :, : len(rows), : len(columns)].mean(0, float).round(4).tolist(),
    }
