"""From what a slot is called and how it is described to where the prior puts its values."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import regex

from slotmix import storage
from slotmix.runtime import batching

if TYPE_CHECKING:  # It imports JAX.
    from slotmix.pretrained.encoder import Encoder

SHIPPED = Path(__file__).with_name("descriptions.safetensors")
# The prior keeps a person's name whole, so these are not among its names.
NAME_PARTS = {
    "first_name": "The person's first or given name",
    "last_name": "The person's last name, surname or family name",
}


class Map(NamedTuple):
    """What prior/describe.py fits. W is the encoder's width.

    Attributes:
      centres: `[3, W]`, the mean of each of `views`.
      value_centre: `[W]`, the mean meaning of a value.
      to_slots: `[W, SLOT_WIDTH]`, from a query to the mean vector of its slot's values.
      of_names, of_parts: `[N, W]` and `[2, W]`, the queries of the prior's names and NAME_PARTS.
    """

    centres: np.ndarray
    value_centre: np.ndarray
    to_slots: np.ndarray
    of_names: np.ndarray
    of_parts: np.ndarray


@functools.cache
def shipped() -> Map:
    arrays, _ = storage.read_arrays(SHIPPED)
    return Map(*(arrays[field].astype(np.float32) for field in Map._fields))


def spelled(name: str) -> str:
    """departure_city and departureCity as words."""
    return " ".join(regex.split(r"[\s_.-]+|(?<=\p{Ll})(?=\p{Lu})", name)).lower().strip()


def meanings(encoder: "Encoder", texts: Sequence[str]) -> np.ndarray:
    """`[texts, W]`: unit sentence vectors, the mean of the top layer as the encoder was trained."""
    pieces = encoder.pieces.of_sentences([text.split() for text in texts])
    (states,) = encoder.piece_states(pieces, [-1])
    return _unit(np.add.reduceat(states, batching.starts_of(pieces.per_sentence)))


def views(encoder: "Encoder", slots: Sequence[tuple[str, str]]) -> np.ndarray:
    """`[slots, 3, W]`: the meanings of a name, of its description, and of both; 0 if missing."""
    each = [(spelled(name), about, about and f"{spelled(name)}: {about}") for name, about in slots]
    found = meanings(encoder, [text for texts in each for text in texts])
    return found.reshape(len(slots), 3, -1) * (np.array(each) != "")[..., None]


def queries(viewed: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """`[slots, W]`: one unit vector from the views that each slot has."""
    return _unit(np.sum(_unit(viewed - centres) * viewed.any(2, keepdims=True), axis=1))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
