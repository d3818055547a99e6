"""Runs the search on any number of sources: in batches of a few shapes, on every local device."""

import collections
import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.sharding import PartitionSpec

from mixseq.translation.data import packing
from mixseq.translation.model.search import Beams, beam_search, score
from mixseq.translation.model.transformer import Transformer
from mixseq.translation.ragged import PAD
from mixseq.translation.settings import Search
from slotmix.nn.layers import Params, product_type
from slotmix.runtime import devices

_IN_FLIGHT, _COLUMNS_PER_TURN, _STEPS_PER_COLUMN = 24, 8, 2
# On a CPU, 80 hypotheses: the best of 40 to 160 for the tiny preset, with one source a row.
# A model wider than 256 needs more, since each step reads all its weights.
_CPU_COLUMNS, _DEVICE_COLUMNS = 80 * packing.NARROWEST, 16384


class Request(NamedTuple):
    """One source, with its `prefix` and `limit` for `beam_search`."""

    source: list[int]
    prefix: list[int]
    limit: int


class Decoded(NamedTuple):
    tokens: list[int]  # Without the prefix and END.
    score: float


class Decoder:
    """For one job. Later calls keep the shapes of the first, so that a retry compiles nothing."""

    def __init__(self, model: Transformer, params: Params, search: Search) -> None:
        self._model, self._params, self._search = model, params, search
        self._heights: dict[int, int] = {}

    def __call__(self, requests: Mapping[int, Request]) -> dict[int, list[Decoded]]:
        """The hypotheses of each request, best first. What outgrows its width gets twice that."""
        waiting, found = collections.defaultdict[int, dict[int, Request]](dict), {}
        for key, request in requests.items():
            steps = len(request.prefix) + request.limit
            needed = max(len(request.source), steps / _STEPS_PER_COLUMN)
            waiting[packing.width_for(needed)][key] = request
        while waiting:
            width = min(waiting)
            for key, beams in self._searched(waiting.pop(width), width):
                if beams.finished.all():
                    found[key] = _unpack(beams, len(requests[key].prefix), self._search)
                else:
                    waiting[2 * width][key] = requests[key]
        return found

    def _searched(self, requests: Mapping[int, Request], width: int) -> Iterator[tuple[int, Beams]]:
        model, beam = self._model, self._search.beam
        height = self._heights.setdefault(width, _height(len(requests), width, beam, model))
        batches = list(
            _dealt({key: len(own.source) for key, own in requests.items()}, height, width)
        )
        params = self._params = devices.replicate(self._params, local=True)
        options = self._search.length_penalty, model, beam, product_type()
        started = (_search(params, _arrays(rows, requests, width), *options) for rows in batches)
        for rows, beams in zip(batches, _fetched(started)):
            for row, keys in enumerate(rows):
                for turn, key in enumerate(keys):
                    yield key, Beams(*(array[row, turn] for array in beams))


def _height(requests: int, width: int, beam: int, model: Transformer) -> int:
    """The rows of a batch. On a CPU, under a third of a batch goes in batches of an eighth."""
    count = devices.mesh(local=True).size
    if jax.default_backend() != "cpu":
        return max(_DEVICE_COLUMNS // width, 1) * count
    rows = _CPU_COLUMNS * max(model.shape.width // 256, 1) // (width * max(beam, 2))
    return max(rows // 8 if requests <= rows * count / 3 else rows, 1) * count


def _cache_size(width: int, beam: int) -> int:
    """With a beam of 5, no Multi30k sentence of 4,000 outgrew this; 3 or 4% of news did."""
    return width * (beam + 9) // 8


def _dealt(sizes: Mapping[int, int], height: int, width: int) -> Iterator[list[list[int]]]:
    """Batches of rows of keys. Sources of like size are dealt round, so rows take about as long."""
    keys, done = sorted(sizes, key=sizes.__getitem__, reverse=True), 0
    while done < len(keys):
        turns = width // max(sizes[keys[done]], _COLUMNS_PER_TURN)
        own, done = keys[done : done + turns * height], done + turns * height
        yield [own[row::height] for row in range(height)]


def _arrays(rows: list[list[int]], requests: Mapping[int, Request], width: int) -> list[np.ndarray]:
    source = np.full((len(rows), width), PAD, np.int32)
    limit = np.zeros((len(rows), width // _COLUMNS_PER_TURN), np.int32)
    prefix = np.full((*limit.shape, _STEPS_PER_COLUMN * width), PAD, np.int32)
    for row, keys in enumerate(rows):
        tokens = [token for key in keys for token in requests[key].source]
        source[row, : len(tokens)] = tokens
        for turn, key in enumerate(keys):
            _, forced, limit[row, turn] = requests[key]
            prefix[row, turn, : len(forced)] = forced
    return [source, prefix, limit]


@functools.partial(jax.jit, static_argnames=("model", "beam", "dtype"))
def _search(
    params: Params,
    arrays: list[jax.Array],
    length_penalty: float,
    model: Transformer,
    beam: int,
    dtype: Any,
) -> Beams:
    """Each of this host's devices searches its own rows, for as long as they need."""
    places = _cache_size(arrays[0].shape[1], beam)

    def on_device(params: Params, own: Any, penalty: Any) -> Beams:
        search: Any = functools.partial(beam_search, model=model, beam=beam, dtype=dtype)
        return search(params, *own, penalty, places=places)

    split = PartitionSpec(devices.AXIS)
    mesh, specs = devices.mesh(local=True), (PartitionSpec(), split, PartitionSpec())
    searched = jax.shard_map(on_device, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)
    return searched(params, arrays, length_penalty)


def _fetched(started: Iterable[Beams]) -> Iterator[Beams]:
    """Starts many searches before it waits for one, so that the devices work while Python does."""
    running = collections.deque[Beams]()
    for beams in started:
        running.append(beams)
        if len(running) == _IN_FLIGHT:
            yield jax.device_get(running.popleft())
    yield from map(jax.device_get, running)


def _unpack(beams: Beams, skip: int, search: Search) -> list[Decoded]:
    scores = score(beams.log_prob, beams.length, search.length_penalty).tolist()
    return [
        Decoded(tokens[skip : skip + length - 1].tolist(), own)
        for tokens, length, own in zip(beams.tokens, beams.length.tolist(), scores)
    ]
