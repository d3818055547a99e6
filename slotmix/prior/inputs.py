"""What the prior's network reads of each unit: the frozen encoder's states, and the unit's form."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slotmix.conversations import Turn
from slotmix.pretrained.encoder import Encoder, pool
from slotmix.runtime import batching

KINDS = ("email", "url", "phone", "card", "id", "amount", "date", "time")
FORMS = len(KINDS) + 6


class Inputs(NamedTuple):
    """The units of some turns end to end, each turn after its question.

    Attributes:
      features: `[units, layers * width + FORMS]`, in half precision.
      asked: `[units]`, true in a question.
      lengths: `[turns]`.
    """

    features: np.ndarray
    asked: np.ndarray
    lengths: np.ndarray


def read(encoder: Encoder, layers: Sequence[int], turns: Sequence[Turn]) -> Inputs:
    words = [question.words + said.words for said, question in turns]
    glued = [question.glued + said.glued for said, question in turns]
    pieces = encoder.pieces.of_running_text(words, glued)
    states = [pool(layer, pieces) for layer in encoder.piece_states(pieces, layers)]

    flat = [word for row in words for word in row]
    kinds = np.array([kind for said, question in turns for kind in question.kinds + said.kinds])
    sizes = np.array([[len(question.words), len(said.words)] for said, question in turns])
    asked = np.repeat(np.tile([True, False], len(turns)), sizes.ravel())
    shared = pieces.word_starts < np.roll(pieces.word_starts + pieces.per_word, 1)
    shared[batching.starts_of(sizes.sum(1))] = False
    forms = [
        *(kinds == kind for kind in KINDS),
        asked,
        shared,  # Its first piece began in the unit before,
        np.roll(shared, -1),  # or its last goes on.
        [word[0].isupper() for word in flat],
        [any(map(str.isdigit, word)) for word in flat],
        [not word[0].isalnum() for word in flat],
    ]
    features = np.hstack([*states, np.column_stack(forms)], dtype=np.float16)
    return Inputs(features, asked, sizes.sum(1))
