"""Trains the selector and the slot vectors, in rounds between which slots merge and split."""

import functools
import zlib
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from slot_induction import linear_policy, rewards, selector, structure, updates
from slot_induction.features import evidence, spectral
from slot_induction.features.batches import Dataset, Values
from slot_induction.features.evidence import Cues
from slot_induction.schema.marks import Marks
from slot_induction.settings import SlotSettings
from slotmix.run import Run
from slotmix.runtime import loop
from slotmix.settings import pick

SETTLING_ROUNDS = 2  # At the start and at the end, in which no slots merge or split.


class State(NamedTuple):
    params: linear_policy.Params
    slots: jax.Array
    optimiser: optax.OptState
    key: jax.Array


class Trained(NamedTuple):
    """The selector, the `[K, d]` slot vectors, and the slot of each value."""

    params: linear_policy.Params
    slots: np.ndarray
    chosen: np.ndarray


def sentence_loss(
    params: linear_policy.Params,
    slots: jax.Array,
    values: Values,
    key: jax.Array,
    *,
    learn: selector.Loss,
    earn: tuple[rewards.Reward, ...],
) -> tuple[jax.Array, tuple[jax.Array, loop.Metrics]]:
    """The selector's loss on one sentence, with its policy and sums of metrics."""
    values = jax.lax.stop_gradient(values)
    logits = jnp.asarray(linear_policy.logits(params, values.inputs))
    policy = jax.lax.stop_gradient(jax.nn.softmax(logits)) * values.mask[:, None]
    earned = jax.lax.stop_gradient(sum(reward(slots, values, policy) for reward in earn))
    loss = learn(logits, jnp.asarray(earned), key) @ values.mask
    metrics = {
        "loss": loss,
        "reward": jnp.sum(policy * earned),
        "entropy": selector.entropy(logits) @ values.mask,
    }
    return loss, (policy, metrics)


def step(
    state: State,
    batch: Values,
    *,
    learn: selector.Loss,
    earn: tuple[rewards.Reward, ...],
    update: updates.Update,
    learning_rate: float,
    alpha: float,
) -> tuple[State, loop.Metrics]:
    """Moves the selector towards its rewards, and the slots towards the values that chose them."""
    keys, count = jax.random.split(state.key, len(batch.mask) + 1), batch.mask.sum()
    of_batch = jax.vmap(
        functools.partial(sentence_loss, learn=learn, earn=earn), (None, None, 0, 0)
    )

    def mean_loss(params: linear_policy.Params) -> tuple[jax.Array, tuple[jax.Array, loop.Metrics]]:
        losses, extras = of_batch(params, state.slots, batch, keys[1:])
        return losses.sum() / count, extras

    gradients, (policy, metrics) = jax.grad(mean_loss, has_aux=True)(state.params)
    changes, optimiser = optax.adam(learning_rate).update(gradients, state.optimiser)
    values, policy = jax.tree.map(lambda a: jax.lax.collapse(a, 0, 2), (batch, policy))
    slots = update(state.slots, values, policy, alpha)
    metrics = {name: sums.sum() / count for name, sums in metrics.items()}
    metrics["slot_loss"] = updates.objective(state.slots, values, policy) / count
    metrics["slots"] = jnp.sum(selector.is_open(state.params.biases))
    return State(optax.apply_updates(state.params, changes), slots, optimiser, keys[0]), metrics


def train(
    data: Dataset,
    cues: Cues,
    start: np.ndarray,
    marks: Marks,
    directions: np.ndarray,
    settings: SlotSettings,
    run: Run,
) -> Trained:
    """Trains from the slots `start`. `directions` are the prior's vectors of the values."""
    known = len(marks.names)
    count = known + settings.clusters
    bound = loop.bind(
        step,
        learn=pick(selector.LOSSES, settings.selector),
        earn=tuple(pick(rewards.REWARDS, reward) for reward in settings.rewards),
        update=pick(updates.UPDATES, settings.update),
        learning_rate=settings.learning_rate,
        alpha=settings.alpha,
    )

    def begin(chosen: np.ndarray) -> Trained:
        slots = spectral.centroids(data.vectors, chosen, count, data.shares)
        return Trained(linear_policy.imitating(data.inputs, chosen, count), slots, chosen)

    # Another machine may find other values or axes, which its checkpoints would not fit.
    digest = f"{zlib.crc32(data.inputs.data, zlib.crc32(start.data)):08x}"
    now = begin(start)
    for number in range(settings.rounds):
        if settings.restructure and SETTLING_ROUNDS <= number < settings.rounds - SETTLING_ROUNDS:
            apart = marks.apart(now.chosen, count) | structure.unlike(directions, now.chosen, count)
            chosen = structure.merge(cues, now.chosen, apart, settings.merge_threshold)
            chosen = structure.split_roles(cues, chosen, count, known)
            now = begin(chosen) if np.any(chosen != now.chosen) else now
        odds = evidence.combined(cues, now.chosen, count) + marks.rewards(count)
        key = jax.random.fold_in(jax.random.PRNGKey(settings.seed), number)
        state = loop.fit(
            bound,
            State(now.params, jnp.asarray(now.slots), optax.adam(0.0).init(now.params), key),
            functools.partial(data.batches, odds, (settings.seed, number)),
            steps=settings.steps,
            run=run,
            stage=f"round_{number + 1}_{digest}",
            log_every=20,
        )
        params, slots = jax.device_get((state.params, state.slots))
        now = Trained(params, slots, linear_policy.choose(params, data.inputs))
        if run.cut_short:
            break
    if marks.settled.any():  # A policy that is sure of a wrong choice has no gradient left.
        chosen = marks.obeyed(np.asarray(linear_policy.logits(now.params, data.inputs)))
        params = linear_policy.corrected(now.params, data.inputs, chosen)
        now = Trained(params, now.slots, linear_policy.choose(params, data.inputs))
    return now
