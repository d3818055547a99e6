"""The prior: what a slot's value looks like, learned once on many domains and shipped.

This module has only the shape of its outputs, so that importing it does not import JAX.
"""

import numpy as np

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ONLY, FIRST, MIDDLE, LAST, OUTSIDE = range(PLACES := 5)  # A unit's place in a value.
SLOT_WIDTH, NAME_WIDTH = 96, 96


def split(rows: np.ndarray) -> list[np.ndarray]:
    """From the rows that `Prior.read` gives to the three fields of `network.Outputs`."""
    return np.split(rows, [PLACES, PLACES + SLOT_WIDTH], axis=1)
