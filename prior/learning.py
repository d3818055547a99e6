"""The prior's three losses, and its step of training."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from slotmix.prior import network

DROPOUT = 0.25
ACROSS_DOMAINS = 0.2  # The weight of a pair from two schemas, where names agree only roughly.


class Batch(NamedTuple):
    """Packed rows, and which of the batch's mentions each unit is part of.

    Attributes:
      features, segments: what the network takes.
      places: `[rows, length]`, the true place of each unit; -1 in padding and in questions.
      mentions: `[rows, length]`, the number of the unit's mention, or -1.
      slots, domains: `[mentions]`, -1 for padding.
      names: `[mentions]`, the name to learn for each, or -1 for none.
    """

    features: jax.Array
    segments: jax.Array
    places: jax.Array
    mentions: jax.Array
    slots: jax.Array
    names: jax.Array
    domains: jax.Array


class State(NamedTuple):
    params: Any
    optimiser: optax.OptState
    key: jax.Array


def name_vectors(params: Any, parts: jax.Array) -> jax.Array:
    """`[names, width]`: each name's own vector plus those of its words, given `[names, words]`."""
    return params["own"] + parts @ params["words"]


def pair_loss(logits: jax.Array, slots: jax.Array, domains: jax.Array) -> jax.Array:
    """Logistic loss on whether two mentions fill one slot, from `[mentions, mentions]` logits."""
    real = (slots[:, None] >= 0) & (slots >= 0) & ~jnp.eye(len(slots), dtype=bool)
    weights = real * jnp.where(domains[:, None] == domains, 1, ACROSS_DOMAINS)
    losses = optax.sigmoid_binary_cross_entropy(logits, slots[:, None] == slots)
    return jnp.sum(weights * losses) / weights.sum()


def losses(params: Any, parts: jax.Array, batch: Batch, key: jax.Array) -> dict[str, jax.Array]:
    outputs = network.Network(DROPOUT).apply(
        {"params": params["network"]}, batch.features, batch.segments, rngs={"dropout": key}
    )
    members = jax.nn.one_hot(batch.mentions.ravel(), len(batch.names)).T
    members /= jnp.maximum(members.sum(1, keepdims=True), 1)
    slots, names = (members @ jax.lax.collapse(output, 0, 2) for output in outputs[1:])
    slots *= jax.lax.rsqrt(jnp.sum(slots**2, axis=1, keepdims=True) + 1e-6)
    cross_entropy = optax.softmax_cross_entropy_with_integer_labels
    named = cross_entropy(names @ name_vectors(params, parts).T, batch.names)
    return {
        "places": cross_entropy(outputs.places, batch.places).mean(where=batch.places >= 0),
        "pairs": pair_loss(network.same_slot_logits(slots @ slots.T), batch.slots, batch.domains),
        "names": jnp.sum(named, where=batch.names >= 0) / jnp.sum(batch.slots >= 0),
    }


def step(
    parts: jax.Array, state: State, batch: Batch, *, optimiser: optax.GradientTransformation
) -> tuple[State, dict[str, jax.Array]]:
    key, following = jax.random.split(state.key)

    def total(params: Any) -> tuple[jax.Array, dict[str, jax.Array]]:
        each = losses(params, parts, batch, key)
        return each["places"] + 2 * each["pairs"] + 0.15 * each["names"], each

    (loss, each), gradients = jax.value_and_grad(total, has_aux=True)(state.params)
    changes, moments = optimiser.update(gradients, state.optimiser, state.params)
    return State(optax.apply_updates(state.params, changes), moments, following), each | {
        "loss": loss
    }
