"""What induction learns, and how it tags new text."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from slot_induction import linear_policy, text
from slot_induction.features import contexts, outside
from slot_induction.features.contexts import Embeddings
from slot_induction.features.outside import Projection
from slot_induction.schema import seeds
from slot_induction.text import Choices, Phrase, Runs, Vocabulary
from slot_induction.values import segmenter
from slot_induction.values.grammar import Grammar
from slotmix import storage
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.spans import Span

_SENTENCES_AT_ONCE = 20_000


class Parameters(NamedTuple):
    """Every array of a model.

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
    """Tags text with induced slots.

    `names` has the name of each slot that was kept, by number, and `pinned` the slot of each seed
    that is tagged wherever it occurs.
    """

    vocabulary: Vocabulary
    parameters: Parameters
    names: dict[int, str]
    encoder: outside.EncoderLayer | None
    pinned: Mapping[Phrase, int] = dataclasses.field(default_factory=dict)

    def predict(
        self, utterances: Iterable[Utterance], known: Mapping[Phrase, Choices] | None = None
    ) -> list[Sentence]:
        """The utterances, in order, with the values of the kept slots as their spans.

        `known` has the choices that training has already made, by the words of the utterance.
        """
        sentences, choices = as_sentences(utterances), dict(known or {})
        words = [tuple(sentence.words) for sentence in sentences]
        new = [row for row in dict.fromkeys(words) if row not in choices]
        for first in range(0, len(new), _SENTENCES_AT_ONCE):
            part = new[first : first + _SENTENCES_AT_ONCE]
            choices.update(zip(part, self._choose(part)))
        if self.pinned:
            seeds.pin(self.pinned, choices)
        return [
            sentence.with_spans(
                Span(a, b, self.names[k]) for a, b, k in choices[row] if k in self.names
            )
            for sentence, row in zip(sentences, words)
        ]

    def _choose(self, words: Sequence[Phrase]) -> list[Choices]:
        learned, vocabulary, ids = self.parameters, self.vocabulary, self.vocabulary.encode(words)
        values = segmenter.segment(learned.grammar, vocabulary, ids, learned.seed_keys)[0]
        beyond = learned.projection(
            outside.vectors(words, ids, values, self.encoder, learned.table)
        )
        described = contexts.describe(learned.embeddings, ids, vocabulary, values, beyond)
        chosen = linear_policy.choose(learned.selector, described.full)
        return choices_by_sentence(ids, values, chosen)

    def save(self, folder: storage.PathLike) -> None:
        from slotmix.runtime import trees  # It imports JAX, which loading and tagging do without.

        own = {
            "vocabulary": self.vocabulary,
            "names": list(self.names.items()),
            "encoder": self.encoder,
            "pinned": list(self.pinned.items()),
        }
        storage.save_model(folder, "slots", trees.flatten(self.parameters), **own)

    @classmethod
    def load(cls, folder: storage.PathLike) -> Self:
        arrays, about = storage.load_model(folder, "slots")

        def restored(kind: Any, path: str) -> Any:
            if not hasattr(kind, "_fields"):
                return arrays[path]
            fields = kind.__annotations__.items()
            return kind(*(restored(part, f"{path}/{name}".lstrip("/")) for name, part in fields))

        encoder = outside.EncoderLayer(*about["encoder"]) if about["encoder"] else None
        pinned = {tuple(seed): slot for seed, slot in about["pinned"]}
        vocabulary = Vocabulary(*about["vocabulary"])
        return cls(vocabulary, restored(Parameters, ""), dict(about["names"]), encoder, pinned)


def choices_by_sentence(ids: np.ndarray, values: Runs, slots: np.ndarray) -> list[Choices]:
    """From the values of a flat text and their slots to the choices of each sentence."""
    choices: list[Choices] = [[] for _ in text.sentence_runs(ids).starts]
    for (number, start, end), slot in zip(text.located(ids, values), slots.tolist()):
        choices[number].append((start, end, slot))
    return choices
