"""How well each value fits each slot of a schema, by its name, description and examples."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from slot_induction import text
from slot_induction.corpus import Corpus
from slot_induction.features import contexts, spectral
from slot_induction.schema.known import KnownSlot
from slot_induction.text import Phrase, Runs
from slotmix.prior import descriptions, names
from slotmix.sentence import Sentence

if TYPE_CHECKING:  # It imports JAX.
    from slotmix.pretrained.encoder import Encoder

# Nats for each unit of a sign, rounded from a logistic regression on the tuning corpora.
WEIGHTS = {
    "direction": 6.0,
    "name": 0.3,
    "meaning": 7.0,
    "name_nearby": 2.2,
    "description_nearby": 1.6,
    "mentioned": 6.0,
    "everywhere": -6.0,
}
# What a value needs to belong to the schema at all. Lower suits a schema that covers the text, and
# higher one that covers part of it.
BAR = 3.2
EXAMPLES = 1.5  # The weight of many examples, against that of a name with its description.
_PIECES, _ASKED = 150, 10  # Small clusters, and the values of each that the encoder reads.
_UNRELATED = 0.3  # The cosine up to which two words have nothing in common.


def queries(encoder: "Encoder", slots: Sequence[KnownSlot]) -> np.ndarray:
    viewed = descriptions.views(encoder, [(slot.name, slot.description) for slot in slots])
    return descriptions.queries(viewed, descriptions.shipped().centres)


def nearest(encoder: "Encoder", slots: Sequence[KnownSlot]) -> list[str]:
    """For each slot, the name that means most the same: one of the prior's, or of NAME_PARTS."""
    known, offered = descriptions.shipped(), [*descriptions.NAME_PARTS, *names.shipped().names]
    cosines = queries(encoder, slots) @ np.vstack([known.of_parts, known.of_names]).T
    return [offered[number] for number in cosines.argmax(1).tolist()]


def fit(signs: Mapping[str, np.ndarray]) -> np.ndarray:
    """`[values, slots]` log odds against a slot that the schema lacks."""
    return np.sum(np.broadcast_arrays(*(WEIGHTS[name] * signs[name] for name in signs)), 0) - BAR


def signs(
    encoder: "Encoder",
    slots: Sequence[KnownSlot],
    corpus: Corpus,
    values: Runs,
    said: Sequence[Phrase],
    seeded: np.ndarray,
) -> dict[str, np.ndarray]:
    """Each `[values, slots]`. `seeded`, of that shape, marks the values that are examples."""
    known, asked = descriptions.shipped(), queries(encoder, slots)
    directions = spectral.unit(values.mean(corpus.slots))
    counts = seeded.sum(0)[:, None]
    expected = spectral.unit(asked @ known.to_slots) + EXAMPLES * seeded.T @ directions / (
        counts + 2
    )
    examples = [(slot.examples + slot.values)[:_ASKED] for slot in slots]
    meant = asked + EXAMPLES * _mean_meanings(encoder, examples)
    # Softened, since the prior is too sure of itself outside its own domains.
    by_name = special.softmax(values.mean(corpus.names) @ names.shipped().vectors.T / 2, axis=1)
    alike = special.softmax(10 * known.of_names @ asked.T, axis=0)

    spelled = [descriptions.spelled(slot.name) for slot in slots]
    in_name = _likeness(encoder, corpus, spelled)
    in_text = _likeness(encoder, corpus, [f"{n} {s.description}" for n, s in zip(spelled, slots)])
    near = contexts.surroundings(corpus, values)
    near = np.delete(near, np.s_[len(contexts.NEAR) : len(contexts.NEAR + contexts.WINDOW)], 1)
    return {
        "direction": directions @ spectral.unit(expected).T,
        "name": np.log(len(alike) * by_name @ alike),
        "meaning": _meanings(encoder, directions, said) @ spectral.unit(meant).T,
        "name_nearby": _own(in_name)[near].max(1),
        "description_nearby": _own(in_text)[near].max(1),
        "mentioned": values.mean(_own(in_text), corpus.ids),
        # A word that most descriptions have, such as "restaurant", is the subject and not a value.
        "everywhere": values.mean(in_text.mean(1, keepdims=True), corpus.ids),
    }


def _meanings(encoder: "Encoder", directions: np.ndarray, said: Sequence[Phrase]) -> np.ndarray:
    """`[values, W]`: the mean meaning of values like each, which says more than its own."""
    pieces = spectral.kmeans(directions, _PIECES, np.random.default_rng(0))
    members = (np.flatnonzero(pieces == piece)[:_ASKED] for piece in range(pieces.max() + 1))
    texts = [[Sentence.from_tokens(said[value]).text for value in own] for own in members]
    return _mean_meanings(encoder, texts)[pieces]


def _mean_meanings(encoder: "Encoder", groups: Sequence[Sequence[str]]) -> np.ndarray:
    """`[groups, W]`, and 0 for an empty one."""
    flat = [value for group in groups for value in group]
    distinct, numbers = np.unique(["", *flat], return_inverse=True)
    centred = (
        descriptions.meanings(encoder, distinct.tolist()) - descriptions.shipped().value_centre
    )
    owners = np.repeat(np.arange(len(groups)), list(map(len, groups)))
    return spectral.centroids(spectral.unit(centred)[numbers[1:]], owners, len(groups))


def _likeness(encoder: "Encoder", corpus: Corpus, texts: Sequence[str]) -> np.ndarray:
    """`[vocabulary, texts]`: how like each word is to some word of a text: directed to director."""
    table = encoder.embed_words(corpus.vocabulary.words)
    centre = table.mean(0)
    words = (Sentence.from_text(text.fold(own)).words or [""] for own in texts)
    theirs = [spectral.unit(encoder.embed_words(own) - centre) for own in words]
    table = spectral.unit(table - centre)
    table[: text.VALUE + 1] = 0
    return np.maximum(np.column_stack([(table @ own.T).max(1) for own in theirs]) - _UNRELATED, 0)


def _own(likeness: np.ndarray) -> np.ndarray:
    """Shares a word's likeness out among the texts that have it."""
    return likeness**2 / np.maximum(likeness.sum(1, keepdims=True), 1e-6)
