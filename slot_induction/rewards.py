"""What the selector earns for giving each value of one sentence each slot.

A reward takes `[K, d]` slots, a sentence's L values and the `[L, K]` policy, and gives `[L, K]`.
Rewards are added up and set against the policy's entropy, so their unit is the nat.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax

from slot_induction import updates
from slot_induction.features.batches import Values

Reward = Callable[[jax.Array, Values, jax.Array], jax.Array]

_RELATION, _GLOVE, _NEARNESS = 5.0, 0.3, 4.0  # Nats for each unit.


def relation(slots: jax.Array, values: Values, policy: jax.Array) -> jax.Array:
    """cos(Wa - Wb, Sa - Sb), averaged over the sentence's other values b in their likeliest slots.

    It is 0 where it is undefined: for equal values, for equal slots, and for a value that is alone.
    """
    word_gaps = values.vectors[:, None, None] - values.vectors[None, None]
    slot_gaps = slots[None, :, None] - slots[jnp.argmax(policy, axis=1)]
    cosines = optax.cosine_similarity(word_gaps, slot_gaps, epsilon=1e-6)
    others = values.mask & ~jnp.eye(len(policy), dtype=bool)
    return (
        _RELATION * jnp.sum(cosines * others[:, None], -1) / jnp.maximum(others.sum(1), 1)[:, None]
    )


def glove(slots: jax.Array, values: Values, policy: jax.Array) -> jax.Array:
    """Minus the weighted residual of the GloVe-like objective."""
    return -_GLOVE * updates.glove_costs(slots, values) / values.shares[:, None]


def collocation(slots: jax.Array, values: Values, policy: jax.Array) -> jax.Array:
    """MUSE's: log sigmoid(s . w~) for a true context, and log sigmoid(-s . w~) for a false one."""
    scores = values.contexts @ slots.T
    true = values.observed[..., None] * jax.nn.log_sigmoid(scores)
    return jnp.sum(true + values.sampled[..., None] * jax.nn.log_sigmoid(-scores), axis=1)


def nearness(slots: jax.Array, values: Values, policy: jax.Array) -> jax.Array:
    """-|Wa - Sa|^2: a slot lies near its values."""
    return -_NEARNESS * updates.squared_distances(values.vectors, slots)


def evidence(slots: jax.Array, values: Values, policy: jax.Array) -> jax.Array:
    """What the counts of the other values in the slot say; see `features.evidence`."""
    return values.evidence


REWARDS: dict[str, Reward] = {
    f.__name__: f for f in (evidence, nearness, glove, relation, collocation)
}
