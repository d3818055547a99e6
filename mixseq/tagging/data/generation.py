"""SeqMix's generator: pair, mix, put into words, and screen."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mixseq.tagging import mixing
from mixseq.tagging.data.discriminator import Discriminator
from mixseq.tagging.data.vocabulary import Vocabulary
from mixseq.tagging.mixing import Mixed
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.settings import MixupSettings
from slotmix import pretrained
from slotmix.runtime import batching
from slotmix.sentence import Sentence, Utterance, as_sentences

_MAX_DRAWS = 8  # For each sentence wanted, so that a strict discriminator cannot stall a run.
_MIN_DRAW = 16


class Generated(NamedTuple):
    """Mixed sentences, and the same as text under their heavier parents' tags."""

    mixed: Mixed
    sentences: list[Sentence]
    perplexities: list[float]  # Empty without a discriminator.
    limit: float | None = None
    turned_down: int = 0


class Generator:
    """Makes new sentences from labelled ones. `unlabelled` text widens the choice of words.

    Attributes:
      labels: the types of span, in order; by default those of `real`.
      tags: of the real words, end to end.
      lengths: of the real sentences.
      count: how many mixed sentences the settings ask for.
    """

    def __init__(
        self,
        real: Sequence[Sentence],
        settings: MixupSettings,
        unlabelled: Sequence[Sentence] = (),
        labels: Sequence[str] = (),
    ) -> None:
        self.real, self._settings, self._unlabelled = real, settings, unlabelled
        self.labels = labels or tags_lib.labels_of(real)
        self.tags = tags_lib.encode(real, self.labels)
        self.lengths = np.array([len(sentence) for sentence in real], np.int64)
        self.count = 0 if settings.mixup == "none" else round(settings.mix_rate * len(real))
        self.words = [word for sentence in real for word in sentence.words]
        self._vocabularies: dict[int, Vocabulary] = {}

    @property
    def blend(self) -> Callable:
        return self._mixer.blend if self.count else mixing.blend

    def draw(self, rng: np.random.Generator, count: int) -> Mixed:
        """Mixes that are neither put into words nor screened."""
        return self._mixer.draw(rng, count) if count else Mixed.unmixed(self.lengths[:0])

    def generate(self, rng: np.random.Generator) -> Generated:
        """Up to `count` sentences that are new as text, and that the discriminator passes."""
        name, judge = self._settings.discriminator, None
        if name and self.count:
            judge = Discriminator(name, self.real, self._settings, rng)
        seen = {tuple(sentence.words) for sentence in self.real}
        parts, drawn, turned_down = [self.draw(rng, 0)], 0, 0
        kept: list[Sentence] = []
        perplexities: list[float] = []
        while len(kept) < self.count and drawn < _MAX_DRAWS * self.count:
            size = max(self.count - len(kept), _MIN_DRAW)
            mixed, fresh, drawn = self.draw(rng, size), {}, drawn + size
            for index, sentence in enumerate(self._in_words(mixed)):
                if (words := tuple(sentence.words)) not in seen:
                    seen.add(words)
                    fresh[index] = sentence
            passed = np.array(list(fresh), np.int64)
            if judge:
                scores = judge.perplexities(list(fresh.values()))
                passed = passed[fluent := scores <= judge.limit]
                turned_down += int(sum(~fluent))
                perplexities += scores[fluent].tolist()
            parts.append(mixed.take(passed := passed[: self.count - len(kept)]))
            kept += [fresh[index] for index in passed]
        limit = judge.limit if judge else None
        return Generated(Mixed.join(parts), kept, perplexities[: len(kept)], limit, turned_down)

    def heavier_tags(self, mixed: Mixed) -> np.ndarray:
        """`[words]`: the name of the tag of more weight."""
        return np.array(tags_lib.names(self.labels), object)[self.tags[mixed.heavier]]

    def soft_tags(self, mixed: Mixed) -> list[list[dict[str, float]]]:
        """For each word of each sentence, the weight of each of its one or two tags."""
        names = tags_lib.names(self.labels)
        sides = self.tags[mixed.first], self.tags[mixed.second], mixed.weight.tolist()
        weights = [
            {names[a]: 1.0} if a == b else {names[a]: round(w, 4), names[b]: round(1 - w, 4)}
            for a, b, w in zip(*sides)
        ]
        return [list(part) for part in batching.split(np.array(weights, object), mixed.lengths)]

    def _in_words(self, mixed: Mixed) -> list[Sentence]:
        words = np.array([self.words[index] for index in mixed.first], object)
        blends = np.flatnonzero(mixed.first != mixed.second)
        kinds = self._kinds(mixed)[blends]
        for kind in np.unique(kinds).tolist():
            own = blends[kinds == kind]
            parents = list(words[own]), [self.words[index] for index in mixed.second[own]]
            words[own] = self._vocabulary(kind).nearest(*parents, mixed.weight[own], self.blend)
        columns = (
            batching.split(each, mixed.lengths) for each in (words, self.heavier_tags(mixed))
        )
        return [Sentence.from_tokens(list(tokens), list(tags)) for tokens, tags in zip(*columns)]

    @functools.cached_property
    def _mixer(self) -> mixing.Mixer:
        return mixing.Mixer(self.tags, self.lengths, self._settings)

    def _kinds(self, mixed: Mixed) -> np.ndarray:
        """`[words]`: for each, the kind of word that may stand for it. Here all are of one kind."""
        return np.zeros_like(mixed.first)

    def _choices(self, kind: int) -> Iterable[Sequence[str]]:
        return (sentence.words for sentence in (*self.real, *self._unlabelled))

    def _vocabulary(self, kind: int) -> Vocabulary:
        if kind not in self._vocabularies:
            embed = pretrained.load_encoder(self._settings.encoder).embed_words
            self._vocabularies[kind] = Vocabulary(self._choices(kind), embed)
        return self._vocabularies[kind]


class _ForHardLabels(Generator):
    """Another trainer reads only the heavier tag, so each new word is one that has had that tag.

    A blend of two words outside spans, kind -1, may also become a word of the unlabelled text.
    """

    def _kinds(self, mixed: Mixed) -> np.ndarray:
        is_outside = (self.tags[mixed.first] == 0) & (self.tags[mixed.second] == 0)
        return np.where(is_outside, -1, self.tags[mixed.heavier])

    def _choices(self, kind: int) -> Iterable[Sequence[str]]:
        if kind >= 0:
            return [list(itertools.compress(self.words, self.tags == kind))]
        inside = set(itertools.compress(self.words, self.tags > 0))
        return ([word for word in words if word not in inside] for words in super()._choices(kind))


def augment(
    sentences: Sequence[Sentence],
    settings: MixupSettings = MixupSettings(),
    unlabelled: Iterable[Utterance] = (),
) -> list[Sentence]:
    """New labelled sentences for another trainer: about `mix_rate` for each one given.

    The `meta` of each has its `parents`, as indices into `sentences`, and the first one's `intent`;
    `soft_tags` if tags were blended, while its spans are those of the heavier parent; and its
    `perplexity` if there is a discriminator.
    """
    tags_lib.require_labels(sentences, "labelled")
    generator = _ForHardLabels(sentences, settings.for_text(sentences), as_sentences(unlabelled))
    generated = generator.generate(np.random.default_rng(settings.seed))
    described = []
    for index, soft_tags in enumerate(generator.soft_tags(generated.mixed)):
        parents = generated.mixed.parents[index].tolist()
        meta: dict[str, Any] = {"parents": parents}
        if "intent" in sentences[parents[0]].meta:
            meta["intent"] = sentences[parents[0]].meta["intent"]
        if any(len(weights) > 1 for weights in soft_tags):
            meta["soft_tags"] = soft_tags
        if generated.perplexities:
            meta["perplexity"] = round(generated.perplexities[index], 1)
        described.append(dataclasses.replace(generated.sentences[index], meta=meta))
    return described
