"""Knowledge from outside the corpus: the prior's, another encoder's, or a file of word vectors."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import tqdm

from slot_induction import text
from slot_induction.features import spectral
from slot_induction.settings import SlotSettings
from slot_induction.text import Phrase, Vocabulary
from slotmix import formats, pretrained
from slotmix.conversations import Turn
from slotmix.errors import InputError, note
from slotmix.runtime import batching, caches
from slotmix.runtime.disk_cache import Cache
from slotmix.storage import PathLike

if TYPE_CHECKING:  # It imports JAX, which tagging with no encoder does without.
    from slotmix.prior.model import Prior

WIDTH = 64
_TURNS_AT_ONCE = 2048


@dataclasses.dataclass(frozen=True)
class Reader:
    """A pretrained encoder, by hub name or folder, and the prior if it is the prior's encoder.

    Attributes:
      layer: whose states are used where there is no prior.
      identity: of the encoder that was trained with. Models of format 1 have none.
    """

    name: str
    layer: int
    identity: str | None = None
    prior: "Prior | None" = None

    @classmethod
    def of(cls, settings: SlotSettings) -> "Reader | None":
        """What the settings name, if anything, once it is known to load."""
        if not settings.encoder:
            return None
        from slotmix.prior.model import Prior

        encoder, prior = cls(settings.encoder, settings.encoder_layer).loaded, Prior.shipped()
        if encoder.identity == prior.encoder:
            return cls(encoder.name, settings.encoder_layer, encoder.identity, prior)
        note(f"{encoder.name} is not the encoder of the prior, so counts alone will find values")
        return cls(encoder.name, settings.encoder_layer, encoder.identity)

    @functools.cached_property
    def loaded(self) -> "pretrained.Encoder":
        try:
            encoder = pretrained.load_encoder(self.name)
            encoder.layer_number(self.layer)
            identity = encoder.identity
        except InputError as error:
            raise InputError(
                f"{error}. Training with --flagfile=slots_offline needs none"
            ) from error
        if self.identity not in (None, identity):
            raise InputError(
                f"{self.name}: is not the encoder that this model was trained with; put that one "
                "back, or train again"
            )
        return encoder

    def read(self, turns: Sequence[Turn], cache_gb: float, progress: bool) -> np.ndarray:
        """`[units, width]`: the prior's outputs side by side, or else the layer's states."""
        encoder, prior = self.loaded, self.prior
        cache = Cache(caches.folder("states") / "words.sqlite", int(cache_gb * 1e9))
        width = prior.width if prior else encoder.config.width

        def compute(part: list[Turn]) -> list[bytes]:
            words = [turn.units.words for turn in part]
            rows = prior.read(encoder, part) if prior else encoder.encode(words, [self.layer])[0]
            each = batching.split(rows.astype(np.float16), list(map(len, words)))
            return [own.tobytes() for own in each]

        model, encoded = (encoder.checkpoint.cache_key, prior.digest if prior else self.layer), []
        firsts = range(0, len(turns), _TURNS_AT_ONCE)
        for first in tqdm.tqdm(firsts, "encoding", disable=None if progress else True, delay=2):
            encoded += cache.through(compute, turns[first : first + _TURNS_AT_ONCE], model)
        return np.frombuffer(b"".join(encoded), np.float16).reshape(-1, width)


class Projection(NamedTuple):
    """Centres vectors, and keeps the directions in which the training text's values vary most."""

    centre: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Projection":
        centre, width = vectors.mean(0), min(WIDTH, vectors.shape[1])
        return cls(centre, spectral.principal_axes(spectral.unit(vectors - centre), width)[1])

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        known = np.any(vectors != 0, axis=1, keepdims=True)
        return spectral.unit((vectors - self.centre) @ self.axes) * known


def read_table(
    path: PathLike | None, vocabulary: Vocabulary, sentences: Sequence[Phrase]
) -> np.ndarray:
    """`[vocabulary, width]`. A word that the file lacks, as typed and in lower case, gets 0."""
    if path is None:
        return np.zeros((len(vocabulary.words), 0), np.float32)
    typed = {word for row in sentences for word in row}
    words, found = formats.read_vectors(path, keep=typed | {word.lower() for word in typed})
    if not words:
        raise InputError(f"{path}: has a vector for none of the words in the utterances")
    table = spectral.centroids(found, vocabulary.encode([words])[1:-1], len(vocabulary.words))
    table[text.UNKNOWN] = 0
    return table
