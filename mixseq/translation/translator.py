"""A trained model: text in, text out."""

import dataclasses
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from flax import traverse_util

from mixseq.translation.data.vocabulary import Vocabulary
from mixseq.translation.model.decoding import Decoder, Request
from mixseq.translation.model.transformer import Design, Transformer
from mixseq.translation.ragged import BLANK, END, SEP
from mixseq.translation.settings import Search, Shape
from mixseq.translation.text import casing, sentences, values
from slotmix import storage
from slotmix.errors import InputError
from slotmix.nn.layers import Params
from slotmix.runtime import trees

_METADATA = "longest", "single_sentences", "ratio", "reads_context"


class Candidate(NamedTuple):
    """A translation, and its log probability after the length penalty."""

    text: str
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
    design: Design = Design()

    @property
    def model(self) -> Transformer:
        sizes = len(self.vocabulary), self.vocabulary.outputs
        return Transformer(self.shape, np.float32, self.design, *sizes)

    def translate(
        self, texts: Sequence[str], search: Search | None = None, *, context: bool = False
    ) -> list[str]:
        """The best translation of each text. See `candidates`."""
        return [found[0].text for found in self.candidates(texts, search, context=context)]

    def candidates(
        self, texts: Sequence[str], search: Search | None = None, *, context: bool = False
    ) -> list[list[Candidate]]:
        """Up to `search.beam` different translations of each text, best first.

        Each sentence is translated. Placeholders, markup, links, emails, long numbers and emoji
        come through once, and a text with no words is copied. `search.raw` turns all that off.

        With `context`, texts are running sentences, and a blank one ends a document. Each is then
        translated again, after the previous sentence and the first translation of that.
        """
        if isinstance(texts, str) or not all(isinstance(text, str) for text in texts):
            raise InputError("expected a list of texts to translate")
        if context and not self.reads_context:
            raise InputError("--context needs a model trained with --mix=context and <sep>")
        search = search or self.search
        decoder = Decoder(self.model, self.params, search)
        if search.raw:
            return self._decode(texts, decoder, context)

        def in_parts(parted: Sequence[list[str]], context: bool = False) -> list[list[Candidate]]:
            found = iter(self._sentences(list(itertools.chain(*parted)), decoder, context))
            return [_joined([next(found) for _ in parts]) for parts in parted]

        # A model that was trained on running text gets a whole line, unless it loses a sentence.
        parted = list(map(sentences.split, texts))
        several = [i for i, parts in enumerate(parted) if parts[1:] and not self.single_sentences]
        sizes = map(len, self.vocabulary.encode(texts[i] for i in several))
        whole = {i: [texts[i]] for i, size in zip(several, sizes) if size < self.longest}
        found = in_parts([whole.get(i, parts) for i, parts in enumerate(parted)], context)
        short = [i for i in whole if len(sentences.split(found[i][0].text)) < len(parted[i])]
        for i, candidates in zip(short, in_parts([parted[i] for i in short])):
            found[i] = candidates
        return found

    def save(self, folder: storage.PathLike) -> None:
        arrays = trees.flatten({"params": self.params}) | self.vocabulary.stored()
        search = {field.name: getattr(self.search, field.name) for field in Search.fields()}
        facts = {name: getattr(self, name) for name in _METADATA}
        about = {"shape": self.shape, "design": self.design._asdict(), "search": search}
        storage.save_model(folder, "translate", arrays, **about, facts=facts)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        arrays, about = storage.load_model(folder, "translate")
        return cls(
            params=traverse_util.unflatten_dict(arrays, sep="/")["params"],
            vocabulary=Vocabulary.restored(arrays),
            shape=Shape(*about["shape"]),
            design=Design(**about.get("design", {})),
            search=Search(**about["search"]),
            **about["facts"],
        )

    def _sentences(
        self, texts: list[str], decoder: Decoder, context: bool
    ) -> list[list[Candidate]]:
        """Makes attempts at each text until one keeps its values, or else repairs the best.

        A text for which the model writes nothing is copied.
        """
        found, waiting = [[Candidate(text, 0.0)] for text in texts], {}
        letters = sorted(set("".join(texts))) if self.vocabulary.pretrained else []
        unspellable = {
            c for c, own in zip(letters, self.vocabulary.encode(letters)) if BLANK in own
        }
        for i, text in enumerate(texts):
            if values.has_words(text, kept := values.find(text, unspellable)):
                waiting[i] = values.attempts(casing.usual(text, kept, self.vocabulary), kept)
        least = dict.fromkeys(waiting, math.inf)
        while waiting:
            tried = {i: attempts.pop(0) for i, attempts in waiting.items()}
            shown = [tried[i].shown if i in tried else "" for i in range(len(texts))]
            outputs, context = self._decode(shown, decoder, context), False
            for i, attempt in tried.items():
                restored = [(*attempt.restore(text), score) for text, score in outputs[i] if text]
                if restored and (fewest := min(restored)[0]) < least[i]:
                    least[i] = fewest
                    found[i] = [Candidate(*own[1:]) for own in restored if own[0] == fewest]
            waiting = {i: attempts for i, attempts in waiting.items() if attempts and least[i]}
        return found

    def _decode(
        self, texts: Sequence[str], decoder: Decoder, context: bool
    ) -> list[list[Candidate]]:
        """What the model makes of each text, in chunks if that is longer than it can read."""
        vocabulary, room = self.vocabulary, self.longest - 1 - len(self.vocabulary.leads[0])
        parted = [
            [tokens[chunk] for chunk in sentences.chunks(vocabulary.spell(tokens), room)]
            for tokens in vocabulary.encode(texts)
        ]
        sources = list(itertools.chain.from_iterable(parted))
        found = decoder({i: self._request(source) for i, source in enumerate(sources) if source})
        if context:
            again = {
                i: self._request(source, [*before, SEP], [*found[i - 1][0].tokens, SEP])
                for i, (before, source) in enumerate(itertools.pairwise(sources), 1)
                if before and source and len(before) + len(source) + 2 <= self.longest
            }
            found |= decoder(again)
        results = (
            [Candidate(vocabulary.decode(t), score) for t, score in found.get(i, [([], 0.0)])]
            for i in range(len(sources))
        )
        return [_joined([next(results) for _ in parts]) for parts in parted]

    def _request(
        self, source: list[int], before: Sequence[int] = (), prefix: Sequence[int] = ()
    ) -> Request:
        limit = math.ceil(2 * max(self.ratio, 1) * len(source)) + 10
        leads = self.vocabulary.leads
        return Request([*leads[0], *before, *source, END], [*leads[1], *prefix], limit)


def _joined(parts: list[list[Candidate]]) -> list[Candidate]:
    """Joins the nth best of each part of a text. Different pieces may spell the same text."""
    scores: dict[str, float] = {}
    for rank in range(max(map(len, parts))):
        chosen = [part[min(rank, len(part) - 1)] for part in parts]
        text = sentences.join(part.text for part in chosen)
        scores.setdefault(text, sum(part.score for part in chosen) / len(chosen))
    return [Candidate(*item) for item in scores.items()]
