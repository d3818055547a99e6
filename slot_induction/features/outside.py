"""Knowledge from outside the corpus, as a vector for each value: an encoder's, or a file's."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tqdm

from slot_induction import text
from slot_induction.features import spectral
from slot_induction.settings import SlotSettings
from slot_induction.text import Phrase, Runs, Vocabulary
from slotmix import formats, pretrained
from slotmix.errors import InputError
from slotmix.runtime import batching, caches
from slotmix.runtime.disk_cache import Cache
from slotmix.storage import PathLike

WIDTH = 64
_SENTENCES_AT_ONCE = 2048


class EncoderLayer(NamedTuple):
    """A layer of a pretrained encoder, by hub name or folder."""

    name: str
    layer: int

    @classmethod
    def of(cls, settings: SlotSettings) -> "EncoderLayer | None":
        """The layer that the settings name, if any, once it is known to load."""
        if not settings.encoder:
            return None
        asked = cls(settings.encoder, settings.encoder_layer)
        return asked._replace(name=asked.load().name)

    def load(self) -> "pretrained.Encoder":
        try:
            encoder = pretrained.load_encoder(self.name)
            encoder.params(encoder.layer_number(self.layer))
        except InputError as error:
            raise InputError(
                f"{error}. Training with --flagfile=slots_offline needs none"
            ) from error
        return encoder

    def encode(self, sentences: Sequence[Phrase], cache_gb: float, progress: bool) -> np.ndarray:
        """`[words, width]` in half precision, from the disk cache where it has them."""
        encoder = self.load()
        cache = Cache(caches.folder("states") / "words.sqlite", int(cache_gb * 1e9))

        def compute(rows: list[Phrase]) -> list[bytes]:
            states = encoder.encode(rows, [self.layer])[0].astype(np.float16)
            return [part.tobytes() for part in batching.split(states, [len(row) for row in rows])]

        model, encoded = (encoder.checkpoint.cache_key, self.layer), []
        firsts = range(0, len(sentences), _SENTENCES_AT_ONCE)
        for first in tqdm.tqdm(firsts, "encoding", disable=None if progress else True, delay=2):
            encoded += cache.through(compute, sentences[first : first + _SENTENCES_AT_ONCE], model)
        return np.frombuffer(b"".join(encoded), np.float16).reshape(-1, encoder.config.width)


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


def vectors(
    words: Sequence[Phrase],
    ids: np.ndarray,
    values: Runs,
    encoder: EncoderLayer | None,
    table: np.ndarray,
    cache_gb: float = 0,
    progress: bool = False,
) -> np.ndarray:
    """`[values, width]`: the mean of a value's rows of `table`, beside that of its encodings."""
    parts = [values.mean(table, rows=ids)]
    if encoder:
        states = encoder.encode(words, cache_gb, progress).astype(np.float32)
        parts.append(values.mean(states, rows=np.cumsum(ids != text.EDGE) - 1))
    return np.hstack([spectral.unit(part) for part in parts])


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
