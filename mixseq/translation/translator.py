"""A trained model: text in, text out."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from flax import traverse_util
from jax.sharding import PartitionSpec

from mixseq.translation.data import packing, splitting
from mixseq.translation.data.vocabulary import Vocabulary
from mixseq.translation.model import search as search_lib
from mixseq.translation.model.transformer import Transformer
from mixseq.translation.ragged import END, PAD, SEP
from mixseq.translation.settings import Search, Shape
from slotmix import storage
from slotmix.errors import InputError
from slotmix.nn.layers import Params
from slotmix.runtime import devices, trees

_NARROWEST, _IN_FLIGHT = 32, 16
_METADATA = "longest", "single_sentences", "ratio", "reads_context"


class Candidate(NamedTuple):
    """A translation, and its log probability after the length penalty."""

    text: str
    score: float


class _Request(NamedTuple):
    source: list[int]
    prefix: list[int]
    limit: int


class _Decoded(NamedTuple):
    tokens: list[int]
    score: float


@dataclasses.dataclass(frozen=True)
class Translator:
    """A Transformer with its vocabulary.

    Attributes:
      longest: the most source tokens that it was trained to read at once.
      single_sentences: whether nearly all its training sources were one sentence.
      ratio: target tokens per source token in training.
      reads_context: whether it was trained on consecutive sentences with a separator.
      search: the search of its training run, and the default.
    """

    params: Params = dataclasses.field(repr=False)
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    shape: Shape
    longest: int
    single_sentences: bool
    ratio: float
    reads_context: bool
    search: Search

    @property
    def model(self) -> Transformer:
        return Transformer(self.shape, pieces=len(self.vocabulary), outputs=self.vocabulary.outputs)

    def translate(
        self, texts: Sequence[str], search: Search | None = None, *, context: bool = False
    ) -> list[str]:
        """The best translation of each text. See `candidates`."""
        return [found[0].text for found in self.candidates(texts, search, context=context)]

    def candidates(
        self, texts: Sequence[str], search: Search | None = None, *, context: bool = False
    ) -> list[list[Candidate]]:
        """Up to `search.beam` different translations of each text, best first.

        A blank text gives a blank one. A text that is longer, or has more sentences, than those in
        training is translated in parts.

        With `context`, texts are running sentences, and a blank one ends a document. Each is then
        translated again, after the previous sentence and the first translation of that.
        """
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError("expected a list of texts to translate")
        if context and not self.reads_context:
            raise InputError("--context needs a model trained with --mix=context and <sep>")
        search = search or self.search
        parted = [self._parts(text) for text in texts]
        sources = list(itertools.chain.from_iterable(parted))
        found = self._search({i: self._request(s) for i, s in enumerate(sources) if s}, search)
        if context:
            again = {
                i: self._request(source, [*before, SEP], [*found[i - 1][0].tokens, SEP])
                for i, (before, source) in enumerate(itertools.pairwise(sources), 1)
                if before and source and len(before) + len(source) + 2 <= self.longest
            }
            found |= self._search(again, search)
        results = (found.get(i, [_Decoded([], 0.0)]) for i in range(len(sources)))
        return [self._merge([next(results) for _ in parts]) for parts in parted]

    def save(self, folder: storage.PathLike) -> None:
        arrays = trees.flatten({"params": self.params}) | self.vocabulary.stored()
        search = {field.name: getattr(self.search, field.name) for field in Search.fields()}
        facts = {name: getattr(self, name) for name in _METADATA}
        storage.save_model(
            folder, "translate", arrays, shape=self.shape, search=search, facts=facts
        )

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        arrays, about = storage.load_model(folder, "translate")
        return cls(
            params=traverse_util.unflatten_dict(arrays, sep="/")["params"],
            vocabulary=Vocabulary.restored(arrays),
            shape=Shape(*about["shape"]),
            search=Search(**about["search"]),
            **about["facts"],
        )

    def _parts(self, text: str) -> list[list[int]]:
        """The tokens of each part that is translated alone. A blank text has one empty part."""
        vocabulary, room = self.vocabulary, self.longest - 1
        [whole] = vocabulary.encode([text])
        if len(whole) <= room and not self.single_sentences:
            return [whole]
        return [
            tokens[chunk]
            for tokens in vocabulary.encode(splitting.sentences(text))
            for chunk in splitting.chunks(vocabulary.spell(tokens), room)
        ]

    def _request(
        self, source: list[int], before: Sequence[int] = (), prefix: Sequence[int] = ()
    ) -> _Request:
        limit = math.ceil(2 * max(self.ratio, 1) * len(source)) + 10
        return _Request([*before, *source, END], list(prefix), limit)

    def _search(self, requests: dict[int, _Request], search: Search) -> dict[int, list[_Decoded]]:
        """Searches in batches of like length. What does not end in its width gets twice as much."""
        waiting: dict[int, list[int]] = {}
        for key, (source, prefix, limit) in requests.items():
            likely = max(len(source), len(prefix) + 0.5 * limit)
            waiting.setdefault(packing.width_for(likely, _NARROWEST), []).append(key)
        params, found = devices.replicate(self.params, local=True), {}
        # A batch lasts as long as its slowest row, and a CPU needs few rows for its full speed.
        positions = 256 if jax.default_backend() == "cpu" else 8192
        while waiting:
            width = min(waiting)
            keys = sorted(waiting.pop(width), key=lambda key: len(requests[key].source))
            height = max(positions // width, 1) * devices.mesh(local=True).size
            batches = [keys[start : start + height] for start in range(0, len(keys), height)]
            inputs = (_arrays([requests[key] for key in own], height, width) for own in batches)
            started = (
                _beam_search(params, arrays, search.length_penalty, self.model, search.beam)
                for arrays in inputs
            )
            for batch, beams in zip(batches, _fetched(started)):
                for row, key in enumerate(batch):
                    if beams.finished[row].all():
                        found[key] = _unpack(beams, row, len(requests[key].prefix), search)
                    else:
                        waiting.setdefault(2 * width, []).append(key)
        return found

    def _merge(self, parts: list[list[_Decoded]]) -> list[Candidate]:
        """Joins the nth best of each part of a text. Different pieces may spell the same text."""
        scores: dict[str, float] = {}
        for rank in zip(*parts):
            text = self.vocabulary.decode([token for part in rank for token in part.tokens])
            scores.setdefault(text, sum(part.score for part in rank) / len(rank))
        return [Candidate(*item) for item in scores.items()]


@functools.partial(jax.jit, static_argnames=("model", "beam"))
def _beam_search(
    params: Params, arrays: list[jax.Array], length_penalty: float, model: Transformer, beam: int
) -> search_lib.Beams:
    """Each of this host's devices searches its own rows, for as long as they need."""

    def on_device(params: Params, own: Any, penalty: Any) -> search_lib.Beams:
        search: Any = functools.partial(search_lib.beam_search, model=model, beam=beam)
        return search(params, *own, penalty)._replace(past=None)

    split = PartitionSpec(devices.AXIS)
    mesh, specs = devices.mesh(local=True), (PartitionSpec(), split, PartitionSpec())
    searched = jax.shard_map(on_device, mesh=mesh, in_specs=specs, out_specs=split, check_vma=False)
    return searched(params, arrays, length_penalty)


def _fetched(started: Iterator[search_lib.Beams]) -> Iterator[search_lib.Beams]:
    """Starts several searches before it waits for one, so that no device waits for another."""
    while several := list(itertools.islice(started, _IN_FLIGHT)):
        yield from map(jax.device_get, several)


def _arrays(requests: list[_Request], height: int, width: int) -> list[np.ndarray]:
    source, prefix = np.full((2, height, width), PAD, np.int32)
    limit = np.zeros(height, np.int32)  # So a spare row ends at once.
    for row, request in enumerate(requests):
        source[row, : len(request.source)] = request.source
        prefix[row, : len(request.prefix)] = request.prefix
        limit[row] = request.limit
    return [source, prefix, limit]


def _unpack(beams: search_lib.Beams, row: int, skip: int, search: Search) -> list[_Decoded]:
    """A row's hypotheses, without the `skip` tokens of their prefix and without END."""
    lengths = beams.length[row]
    scores = search_lib.score(beams.log_prob[row], lengths, search.length_penalty).tolist()
    return [
        _Decoded(tokens[skip : skip + length - 1], score)
        for tokens, length, score in zip(beams.tokens[row].tolist(), lengths.tolist(), scores)
    ]
