"""The trained prior: reading turns with it, and its file."""

import dataclasses
import functools
import zlib
from collections.abc import Mapping, Sequence
from concurrent import futures
from typing import Any, Self

import numpy as np
from flax import traverse_util

from slotmix import storage
from slotmix.conversations import Turn
from slotmix.nn import layers
from slotmix.pretrained.encoder import Encoder
from slotmix.prior import NAME_WIDTH, PLACES, SLOT_WIDTH, inputs, names, network
from slotmix.runtime import batching

_FOLDER = "prior/"
_ROWS, _WORTH_A_THREAD = 32, 1024


@dataclasses.dataclass(frozen=True, eq=False)
class Prior:
    """The network's weights, and the encoder that they were trained on.

    Attributes:
      weights: by path, in half precision.
      encoder: the `identity` of its checkpoint.
      layers: those of the encoder that the network reads.
    """

    weights: Mapping[str, np.ndarray]
    encoder: str
    layers: Sequence[int]
    width = PLACES + SLOT_WIDTH + NAME_WIDTH

    @classmethod
    def shipped(cls) -> Self:
        return cls.restored(*storage.read_arrays(names.SHIPPED))

    @classmethod
    def restored(cls, arrays: storage.Arrays, about: Mapping[str, Any]) -> Self:
        """The inverse of `stored`, from a file that may hold more."""
        own = {k.removeprefix(_FOLDER): v for k, v in arrays.items() if k.startswith(_FOLDER)}
        return cls(own, *about["prior"])

    def stored(self) -> tuple[storage.Arrays, dict[str, Any]]:
        arrays = {_FOLDER + path: weight for path, weight in self.weights.items()}
        return arrays, {"prior": [self.encoder, self.layers]}

    def read(self, encoder: Encoder, turns: Sequence[Turn]) -> np.ndarray:
        """`[units, width]`: the outputs side by side, for the turns without their questions."""
        middle = len(turns) // 2 if len(turns) >= _WORTH_A_THREAD else 0
        halves = filter(None, [turns[:middle], turns[middle:]])
        with futures.ThreadPoolExecutor(2) as pool:  # One's work on the host hides in the other's.
            return np.vstack(list(pool.map(functools.partial(self._read, encoder), halves)))

    def _read(self, encoder: Encoder, turns: Sequence[Turn]) -> np.ndarray:
        read = inputs.read(encoder, self.layers, turns)
        outputs = np.zeros((len(read.asked), self.width), np.float32)
        spans = batching.windows(read.lengths, network.ROW)
        for rows in batching.pack(spans.lengths, [network.ROW], _ROWS * network.ROW):
            index, owned = rows.indices(spans.starts), spans.owns(*rows)
            found = layers.apply(
                network.Network(), self._params, read.features[index], rows.segments
            )
            outputs[index[owned]] = np.concatenate(found, axis=-1)[owned]
        return outputs[~read.asked]

    @functools.cached_property
    def digest(self) -> int:
        return zlib.crc32(b"".join(self.weights[path].tobytes() for path in sorted(self.weights)))

    @functools.cached_property
    def _params(self) -> Any:
        single = {path: weight.astype(np.float32) for path, weight in self.weights.items()}
        return traverse_util.unflatten_dict(single, sep="/")
