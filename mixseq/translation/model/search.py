"""Cached beam search in fixed shapes.

A row holds several sources and takes them in turn, so it does not wait for the slowest of a batch.
The cache is never reordered. Each hypothesis instead marks the places in it that are its own past,
and a step writes to places that none has marked. So it copies nothing large, and stays small.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp

from mixseq.translation import joining
from mixseq.translation.model import transformer
from mixseq.translation.model.transformer import Transformer
from mixseq.translation.ragged import BLANK, END, PAD, SEP
from slotmix.nn.layers import KeyValues, Params

IMPOSSIBLE = -1e9
BANNED = PAD, BLANK, SEP  # Never written, unless a prefix forces them.
_BLOCK = 32


class Beams(NamedTuple):
    """Hypotheses, best first. A finished one stays in its beam until a better one displaces it."""

    tokens: jax.Array  # [beam, steps]
    log_prob: jax.Array  # [beam], of the tokens that were not forced.
    length: jax.Array  # [beam], the number of those.
    finished: jax.Array  # [beam]


class _Row(NamedTuple):
    turn: jax.Array  # Which of its sources it is at.
    step: jax.Array  # In the output of that.
    beams: Beams
    past: jax.Array  # [beam, places], the step that wrote each of a hypothesis's places, or -1.


class _Next(NamedTuple):
    """The best next tokens of each hypothesis."""

    tokens: jax.Array  # [beam, beam]
    gains: jax.Array  # [beam, beam], their log p.
    end_gain: jax.Array  # [beam, 1], that of END.


def score(log_prob: Any, length: Any, length_penalty: Any) -> Any:
    """log p / max(length, 1)^penalty, of numbers or of any arrays."""
    return log_prob / (length + (length == 0)) ** length_penalty


def top_k(values: jax.Array, k: int) -> tuple[jax.Array, jax.Array]:
    """The k greatest of each row of `values` [rows, columns], and their columns.

    They lie in the k blocks whose maxima are greatest, and a CPU finds maxima much faster.
    """
    chex.assert_rank(values, 2)
    size = math.gcd(values.shape[1], _BLOCK)
    blocks, rows = values.reshape(len(values), -1, size), jnp.arange(len(values))[:, None]
    _, best = jax.lax.top_k(blocks.max(-1), min(k, blocks.shape[1]))
    top, places = jax.lax.top_k(blocks[rows, best].reshape(len(values), -1), k)
    return top, best[rows, places // size] * size + places % size


def beam_search(
    params: Params,
    source: jax.Array,
    prefix: jax.Array,
    limit: jax.Array,
    length_penalty: Any,
    *,
    model: Transformer,
    beam: int,
    places: int,
    dtype: Any = jnp.float32,
) -> Beams:
    """The hypotheses of each source, [batch, turns, ...]. They are unfinished if the cache filled.

    Args:
      source: rows of sources, each closed by END, [batch, width].
      prefix: tokens that each output must start with, then PAD, [batch, turns, steps].
      limit: the length at which a hypothesis is made to end, [batch, turns]. 0 ends a row.
      length_penalty: see `score`.
      beam: how many hypotheses to keep.
      places: in a row's cache. `beam * steps` never fill, but hypotheses share most of their past.
      dtype: of the output layer's product.
    """
    batch, turns, steps = prefix.shape
    chex.assert_shape([source, limit], [(batch, None), (batch, turns)])
    apply: Callable[..., Any] = functools.partial(model.apply, {"params": params})
    memories, owners = apply(source, method="encode"), joining.borders(source)[0] - 1
    matrix, bias = model.output_layer(params)
    matrix, used_turns = matrix.astype(dtype), jnp.sum(limit > 0, axis=1)

    def advance(carry: tuple[_Row, list[KeyValues], Beams]) -> Any:
        rows, caches, found = carry
        last, at, past, fits = jax.vmap(_reserve)(rows)
        source_mask = (owners == rows.turn[:, None])[:, None]
        states, caches = apply(
            last, rows.step, steps, caches, at, past, memories, source_mask, method="extend"
        )
        logits = transformer.logits(states.reshape(batch * beam, -1), matrix, bias)
        best = _best_next(logits, rows.beams.length)
        grow = jax.vmap(functools.partial(_grow, length_penalty=length_penalty))
        grown, beams = grow(rows._replace(past=past), best, fits, prefix, limit)
        keep = jax.vmap(lambda each, turn, own: each.at[turn].set(own, mode="drop"))
        return grown, caches, jax.tree.map(lambda a, b: keep(a, rows.turn, b), found, beams)

    def unfinished(carry: tuple[_Row, list[KeyValues], Beams]) -> jax.Array:
        return jnp.any(carry[0].turn < used_turns)

    rows = jax.vmap(lambda turn: _start(turn, steps, beam, places))(jnp.zeros(batch, int))
    found = jax.tree.map(lambda a: jnp.zeros((batch, turns, *a.shape[1:]), a.dtype), rows.beams)
    _, heads, _, depth = memories[0][1].shape
    empty = jnp.zeros((batch, heads, places, depth))
    start = rows, [(empty.mT, empty)] * len(memories), found
    return jax.lax.while_loop(unfinished, advance, start)[2]


def _start(turn: jax.Array, steps: int, beam: int, places: int) -> _Row:
    """One empty hypothesis, and impossible ones to fill the beam."""
    log_prob, zeros = jnp.full(beam, IMPOSSIBLE, jnp.float32).at[0].set(0), jnp.zeros(beam, int)
    beams = Beams(jnp.full((beam, steps), PAD), log_prob, zeros, zeros > 0)
    return _Row(turn, jnp.int32(0), beams, jnp.full((beam, places), -1))


def _reserve(row: _Row) -> tuple[jax.Array, ...]:
    """Each hypothesis's last token, a place for it, its past with that, and whether all fit."""
    free = ~jnp.any((row.past >= 0) & ~row.beams.finished[:, None], axis=0)
    _, at = jax.lax.top_k(free.astype(jnp.float32), len(row.past))
    past = jnp.where(jnp.arange(len(free)) == at[:, None], row.step, row.past)
    last = jnp.where(row.step == 0, END, row.beams.tokens[:, row.step - 1])
    return last, at, past, free.sum() >= len(at)


def _best_next(logits: jax.Array, length: jax.Array) -> _Next:
    """From `logits` [batch * beam, pieces], with the `length` [batch, beam] of each hypothesis."""
    ids, total = jnp.arange(logits.shape[1]), jax.nn.logsumexp(logits, axis=1, keepdims=True)
    banned = functools.reduce(jnp.logical_or, [ids == token for token in BANNED])
    banned |= (ids == END) & (length.reshape(-1, 1) == 0)
    top, tokens = top_k(jnp.where(banned, IMPOSSIBLE, logits), length.shape[1])
    each = tokens, top - total, logits[:, END, None] - total
    return _Next(*(array.reshape(*length.shape, -1) for array in each))


def _grow(
    row: _Row,
    best: _Next,
    fits: jax.Array,
    prefix: jax.Array,
    limit: jax.Array,
    length_penalty: Any,
) -> tuple[_Row, Beams]:
    """A row and its hypotheses after one more step. Once they end, the row takes its next turn."""
    beams, forced = row.beams, prefix[row.turn, row.step]
    beam, steps = beams.tokens.shape

    # A hypothesis that is finished, in its prefix or at its limit has one way to go on.
    counted = (~beams.finished & (forced == PAD))[:, None]
    length = beams.length[:, None] + counted
    bound = ~counted | (length >= limit[row.turn])
    only_gain = jnp.where(jnp.arange(beam) == 0, best.end_gain * counted, IMPOSSIBLE)
    tokens = jnp.where(bound, jnp.where(counted, END, forced), best.tokens).ravel()
    log_probs = beams.log_prob[:, None] + jnp.where(bound, only_gain, best.gains)

    scores = score(log_probs, length, length_penalty)
    _, chosen = jax.lax.top_k(jnp.where(log_probs > IMPOSSIBLE / 2, scores, -jnp.inf).ravel(), beam)
    parents = chosen // beam
    beams = Beams(
        jnp.where(jnp.arange(steps) == row.step, tokens[chosen, None], beams.tokens[parents]),
        log_probs.ravel()[chosen],
        length[parents, 0],
        (beams.finished[parents] | (tokens[chosen] == END)) & fits,
    )
    going = _Row(row.turn, row.step + 1, beams, row.past[parents])
    done = beams.finished.all() | ~fits | (row.step + 1 == steps)
    turned = _start(row.turn + 1, steps, *row.past.shape)
    return jax.tree.map(functools.partial(jnp.where, done), turned, going), beams
