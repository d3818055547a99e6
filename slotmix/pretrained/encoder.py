"""A vector for each word in its sentence, from any layer of a pretrained encoder."""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence

import chex
import jax
import numpy as np

from slotmix.errors import InputError
from slotmix.nn.layers import Params, apply, for_inference, places_per_batch, product_type
from slotmix.pretrained import defaults
from slotmix.pretrained.hub import Checkpoint, Config
from slotmix.pretrained.pieces import Pieces, WordPieces
from slotmix.runtime import batching, devices

_SENTENCES_AT_ONCE = 2048  # Bounds the memory that the states of pieces take before pooling.
_MOST_UNKNOWN = 0.2  # Of the words. Text in a script that the encoder has is far below this.
_PROBE = "The Café's 24 naïve Straße привет 東京 สวัสดี"  # Tells tokenisers apart.


class Encoder:
    """A pretrained encoder. Layer 0 is the embeddings; a layer is read from disk on first use.

    Attributes:
      name: the hub name, or the absolute path of the folder.
      architecture: its module, with `word_table`, `Embeddings`, `Layer` and `load_layer`.
      config: its sizes, such as `width` and `depth`.
      pieces: its tokeniser.
      dtype: that of its products.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.name = checkpoint, checkpoint.name
        self.architecture = checkpoint.architecture
        self.config: Config = self.architecture.read_config(checkpoint)
        self.pieces = WordPieces(checkpoint)
        self.dtype = product_type()
        self._params: dict[int, Params] = {}

    @functools.cached_property
    def identity(self) -> str:
        """Equal for encoders that give the same states, wherever and however they were saved."""
        probe = self.pieces.of_words(_PROBE.split())
        digest = hashlib.sha256(repr((dataclasses.astuple(self.config), probe)).encode())
        for layer in range(self.config.depth + 1):
            for weight in jax.tree.leaves(self.weights(layer)):
                digest.update(weight[:1].tobytes())
        return digest.hexdigest()[:16]

    def weights(self, layer: int) -> Params:
        """On the host: those of `Embeddings` for layer 0, and of a `Layer` above that."""
        return self.architecture.load_layer(self.checkpoint, self.config, layer)

    def params(self, layer: int) -> Params:
        """`weights`, kept on this host's devices in the type of their products."""
        if layer not in self._params:
            weights = for_inference(self.weights(layer), self.dtype)
            self._params[layer] = devices.replicate(weights, local=True)
        return self._params[layer]

    def check_reads(self, sentences: Sequence[Sequence[str]]) -> None:
        """Refuses text of which the vocabulary lacks so much that a model would learn nothing."""
        words = defaults.sample_words(sentences)
        ids = self.pieces.of_words(words)
        unknown = [word for word, own in zip(words, ids) if self.pieces.unknown in own]
        if len(unknown) > _MOST_UNKNOWN * len(words):
            other = (
                "" if self.name == defaults.MULTILINGUAL else f", such as {defaults.MULTILINGUAL}"
            )
            raise InputError(
                f"{self.name}: cannot read {len(unknown) / len(words):.0%} of the words, such as "
                f"{unknown[0]}; give an --encoder that knows their script{other}"
            )

    def embed_words(self, words: Sequence[str]) -> np.ndarray:
        """`[words, width]`: the mean input vector of each word's pieces, with no context."""
        pieces = self.pieces.of_sentences([words])
        return pool(self._input_vectors(pieces.ids), pieces)

    def encode(
        self, sentences: Sequence[Sequence[str]], layers: Sequence[int] = (-1,)
    ) -> list[np.ndarray]:
        """For each of `layers`, a float32 `[total words, width]`, the sentences end to end.

        Args:
          sentences: lists of words, of any length.
          layers: 0 is the embeddings and -1 the top. Layers above the highest are not run.
        """
        total, done = sum(map(len, sentences)), 0
        vectors = [np.zeros((total, self.config.width), np.float32) for _ in layers]
        for first in range(0, len(sentences), _SENTENCES_AT_ONCE):
            pieces = self.pieces.of_sentences(sentences[first : first + _SENTENCES_AT_ONCE])
            words = len(pieces.per_word)
            for out, states in zip(vectors, self.piece_states(pieces, layers)):
                out[done : done + words] = pool(states, pieces)
            done += words
        return vectors

    def piece_states(self, pieces: Pieces, layers: Sequence[int]) -> list[np.ndarray]:
        """For each of `layers`, `[pieces, width]`. A sentence too long to fit is windowed."""
        layers = [self.layer_number(layer) for layer in layers]
        longest = min(self.config.positions - self.config.first_position, 512)
        spans = batching.windows(pieces.per_sentence, longest)
        row_lengths = [*(length for length in (64, 128) if length < longest), longest]
        states = [np.zeros((len(pieces.ids), self.config.width), np.float32) for _ in layers]

        for rows in batching.pack(spans.lengths, row_lengths, places_per_batch()):
            index, owned = rows.indices(spans.starts), spans.owns(*rows)
            # A window cut from a long sentence gets special tokens too, in places it does not own.
            is_last = rows.positions == spans.lengths[rows.segments] - 1
            ids = np.where(is_last, self.pieces.last, pieces.ids[index])
            ids = np.where(rows.positions == 0, self.pieces.first, ids)
            for out, computed in zip(states, self._run(ids, rows, layers)):
                out[index[owned]] = np.asarray(computed)[owned]
        return states

    def layer_number(self, layer: int) -> int:
        """Checks a layer, and counts a negative one from the top."""
        depth = self.config.depth
        if not -depth - 1 <= layer <= depth:
            raise InputError(f"{self.name}: has no layer {layer}; its layers are 0 to {depth}")
        return layer % (depth + 1)

    def _input_vectors(self, ids: np.ndarray) -> np.ndarray:
        table = self.architecture.word_table(self.checkpoint, self.config)
        return table[ids].astype(np.float32, copy=False)

    def _run(self, ids: np.ndarray, rows: batching.Packed, layers: list[int]) -> list[jax.Array]:
        words, rows = devices.shard((self._input_vectors(ids), rows), local=True)
        # One layer is compiled and then called for each, which keeps a cold start short.
        embed, block = self.architecture.Embeddings, self.architecture.Layer
        states = [apply(embed(self.config), self.params(0), words, rows.positions)]
        for layer in range(1, max(layers) + 1):
            module = block(self.config.of_layer(layer))
            states.append(apply(module, self.params(layer), states[-1], rows.segments))
        return [states[layer] for layer in layers]


def pool(states: np.ndarray, pieces: Pieces) -> np.ndarray:
    """From `[pieces, width]` to `[words, width]`: a word is the mean of its pieces."""
    chex.assert_shape(states, (len(pieces.ids), None))
    starts, per_word = pieces.word_starts, pieces.per_word
    pooled = states[starts]
    for word in np.flatnonzero(per_word > 1):  # Few words, and faster than np.add.reduceat.
        pooled[word] = states[starts[word] : starts[word] + per_word[word]].mean(0)
    return pooled
