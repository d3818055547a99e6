"""What induction learns, and how it tags new text."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from slot_induction import corpus as corpus_lib
from slot_induction import linear_policy, text
from slot_induction.corpus import CONTACTS, Corpus
from slot_induction.features import contexts
from slot_induction.features.contexts import Embeddings
from slot_induction.features.outside import Projection, Reader
from slot_induction.schema import seeds
from slot_induction.schema.known import KnownSlot
from slot_induction.schema.rules import Rules
from slot_induction.text import Choice, Choices, Phrase, Runs, Vocabulary
from slot_induction.values import segmenter
from slot_induction.values.grammar import Grammar
from slotmix import conversations, storage, units, value_types
from slotmix.conversations import Turn
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.spans import Span

_TURNS_AT_ONCE = 20_000
_READING = ("speaker", "prior_weight", "every_word", "reads_units")


class Parameters(NamedTuple):
    """Every array that is learned from the corpus.

    Attributes:
      grammar, seed_keys: find the values.
      embeddings: describe them, with the vectors from the user's file in `table` (of width 0
        without one) and those of an encoder, both under `projection`.
      selector: picks their slots.
      slots: `[K, d]` slot vectors.
    """

    grammar: Grammar
    seed_keys: np.ndarray
    embeddings: Embeddings
    table: np.ndarray
    projection: Projection
    selector: linear_policy.Params
    slots: np.ndarray


@dataclasses.dataclass(frozen=True)
class SlotModel:
    """Tags text with induced slots. Several threads may use one at once.

    Attributes:
      names: of the slots that were kept, by number. Slot K + c holds the contacts of kind c.
      pinned: the slot of each seed that is tagged wherever it occurs.
      speaker: whose turns get tags; None for everyone's.
      prior_weight, every_word: as in the settings.
      reads_units: false for a model of format 1, which was trained on single tokens.
      schema: the slots that the user gave, without their examples.
      types: of the slots, by name. They give the normal forms.
      only_known: whether it was made from a schema, and so tags no slot of its own finding.
    """

    vocabulary: Vocabulary
    parameters: Parameters
    names: dict[int, str]
    encoder: Reader | None
    pinned: Mapping[Phrase, int] = dataclasses.field(default_factory=dict)
    speaker: str | None = None
    prior_weight: float = 0.0
    every_word: bool = False
    reads_units: bool = True
    schema: tuple[KnownSlot, ...] = ()
    types: Mapping[str, str] = dataclasses.field(default_factory=dict)
    only_known: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.names.values()))

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]:
        """The utterances, in order, with the values of the kept slots as their spans."""
        sentences = as_sentences(utterances)
        if self.reads_units:
            return self.tag(sentences, conversations.turns(sentences, self.speaker), {})
        turns = [Turn(units.of(sentence, join=False)) for sentence in sentences]
        return list(map(_made_whole, self.tag(sentences, turns, {})))

    def tag(
        self,
        sentences: Sequence[Sentence],
        turns: Sequence[Turn | None],
        known: Mapping[Turn, Choices],
    ) -> list[Sentence]:
        """`predict`, given each sentence's turn and the choices that are already made."""
        choices = self.choices(turns, known)
        if self.pinned:
            seeds.pin(self.pinned, choices)

        def tagged(sentence: Sentence, turn: Turn) -> Sentence:
            edges, names = turn.units.edges, self.names
            kept = (choice for choice in choices[turn] if choice.slot in names)
            spans = (Span(edges[a], edges[b], names[slot]).scored(p) for a, b, slot, p in kept)
            return value_types.normalised(self._rules(sentence.with_spans(spans)), self.types)

        return [tagged(s, turn) if turn else s.with_spans(()) for s, turn in zip(sentences, turns)]

    def choices(
        self, turns: Sequence[Turn | None], known: Mapping[Turn, Choices]
    ) -> dict[Turn, Choices]:
        """The values of each turn and their slots, kept or not, where those are not `known`."""
        choices = dict(known)
        new = [turn for turn in dict.fromkeys(turns) if turn and turn not in choices]
        choices.update((turn, []) for turn in new if not turn.units.words)
        new = [turn for turn in new if turn.units.words]
        for first in range(0, len(new), _TURNS_AT_ONCE):
            part = new[first : first + _TURNS_AT_ONCE]
            choices.update(zip(part, self._choose(part)))
        return choices

    @functools.cached_property
    def _rules(self) -> Rules:
        return Rules(self.schema)

    def _choose(self, turns: Sequence[Turn]) -> list[Choices]:
        learned, corpus = self.parameters, corpus_lib.read(turns, self.vocabulary, self.encoder)
        odds = corpus.odds(self.prior_weight, self.every_word)
        values, _ = segmenter.segment(
            learned.grammar, self.vocabulary, corpus.ids, learned.seed_keys, odds
        )
        around = contexts.surroundings(corpus, values, self.every_word)
        outside = learned.projection(corpus.outside_vectors(values, learned.table))
        described = contexts.describe(learned.embeddings, corpus, values, around, outside)
        chosen, scores = choose(learned.selector, described.full, corpus, values)
        return choices_by_turn(corpus, values, chosen, scores)

    def save(self, folder: storage.PathLike) -> None:
        from slotmix.runtime import trees  # It imports JAX, which loading and tagging do without.

        reader, arrays = self.encoder, trees.flatten(self.parameters)
        about = {
            "vocabulary": self.vocabulary,
            "names": list(self.names.items()),
            "encoder": reader and [reader.name, reader.layer, reader.identity],
            "pinned": list(self.pinned.items()),
            "types": dict(self.types),
            "schema": self.schema,
            "only_known": self.only_known,
            "reading": [self.speaker, self.prior_weight, self.every_word, self.reads_units],
        }
        if reader and reader.prior:  # A copy, so that a later release's prior changes no tags.
            weights, described = reader.prior.stored()
            arrays, about = arrays | weights, about | described
        storage.save_model(folder, "slots", arrays, **about)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        arrays, about = storage.load_model(folder, "slots")

        def restored(kind: Any, path: str) -> Any:
            if not hasattr(kind, "_fields"):
                return arrays[path]
            fields = kind.__annotations__.items()
            return kind(*(restored(part, f"{path}/{name}".lstrip("/")) for name, part in fields))

        reader = about["encoder"] and Reader(*about["encoder"])
        if "prior" in about:
            from slotmix.prior.model import Prior

            reader = dataclasses.replace(reader, prior=Prior.restored(arrays, about))
        return cls(
            Vocabulary(*about["vocabulary"]),
            restored(Parameters, ""),
            dict(about["names"]),
            reader,
            {tuple(seed): slot for seed, slot in about["pinned"]},
            **dict(zip(_READING, about.get("reading", [None, 0.0, False, False]))),
            schema=tuple(map(KnownSlot.restored, about.get("schema", ()))),
            only_known=about.get("only_known", False),
            types=about.get("types", {}),
        )


def choose(
    selector: linear_policy.Params, inputs: np.ndarray, corpus: Corpus, values: Runs
) -> tuple[np.ndarray, np.ndarray]:
    """The slot of each value, and its score: P(it is a value) P(that slot | it is a value)."""
    policy = linear_policy.probabilities(selector, inputs)
    chosen, scores = policy.argmax(1), policy.max(1) * corpus.confidence(values)
    for number, kind in enumerate(CONTACTS, policy.shape[1]):
        own = corpus.kinds[values.starts] == kind
        chosen[own], scores[own] = number, 1
    return chosen, scores


def choices_by_turn(
    corpus: Corpus, values: Runs, slots: np.ndarray, scores: np.ndarray
) -> list[Choices]:
    choices: list[Choices] = [[] for _ in corpus.questions]
    found = zip(text.located(corpus.ids, values), slots.tolist(), scores.round(3).tolist())
    for (number, start, end), slot, score in found:
        choices[number].append(Choice(start, end, slot, score))
    return choices


def _made_whole(sentence: Sentence) -> Sentence:
    """The spans that cut one email, date or the like become one, in the slot of the longest."""
    spans = list(sentence.spans or ())
    for first, end, _ in units.whole_values(sentence) if spans else ():
        if cutting := [span for span in spans if span.start < end and first < span.end]:
            longest = max(cutting, key=lambda span: span.end - span.start)
            whole = Span(min(first, cutting[0].start), max(end, cutting[-1].end), longest.label)
            spans = sorted([*(s for s in spans if s not in cutting), whole.scored(longest.score)])
    return sentence.with_spans(spans)
