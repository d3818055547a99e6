"""A trained tagger: its beliefs about each word, its spans, and its file."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import tqdm
from flax import traverse_util

from mixseq.tagging.model import network as network_lib
from mixseq.tagging.model import tags as tags_lib
from mixseq.tagging.model.states import Reader, States
from mixseq.tagging.settings import TaggerSettings
from slotmix import formats, hosts, spans, storage
from slotmix.errors import InputError
from slotmix.nn import layers
from slotmix.runtime import batching, devices, trees
from slotmix.sentence import Sentence, Utterance, as_sentences

_WORDS_AT_ONCE = 8192  # Bounds the memory that frozen states take, whatever the input's size.


class Beliefs(NamedTuple):
    """What a tagger makes of each word of sentences that lie end to end."""

    log_probs: np.ndarray  # [words, tags]
    hidden: np.ndarray  # [words, head width]
    lengths: np.ndarray  # [sentences]

    @classmethod
    def join(cls, parts: Sequence["Beliefs"]) -> "Beliefs":
        return cls(*map(np.concatenate, zip(*parts)))

    @property
    def tags(self) -> np.ndarray:
        """`[words]`: the best tags that BIO allows."""
        return tags_lib.viterbi(self.log_probs, self.lengths)


@dataclasses.dataclass(frozen=True, eq=False)
class Tagger:
    """Holds the trained weights only. The frozen ones are the encoder's, which is found by name."""

    settings: TaggerSettings
    labels: tuple[str, ...]
    variables: network_lib.Variables = dataclasses.field(repr=False)

    @functools.cached_property
    def reader(self) -> Reader:
        return Reader(self.settings)

    def predict(self, utterances: Iterable[Utterance], progress: bool = False) -> list[Sentence]:
        """The utterances with spans, in order. Each is text, a list of tokens or a sentence."""
        sentences, names = as_sentences(utterances), tags_lib.names(self.labels)
        found = (
            spans.from_tags([names[tag] for tag in tags.tolist()])
            for beliefs in self.weigh(sentences, progress)
            for tags in batching.split(beliefs.tags, beliefs.lengths)
        )
        return [sentence.with_spans(own) for sentence, own in zip(sentences, found, strict=True)]

    def weigh(self, sentences: Sequence[Sentence], progress: bool = False) -> Iterator[Beliefs]:
        """The beliefs about the sentences, some thousands of words at a time on each host.

        A long record is read sentence by sentence, as in training.
        """
        ends = np.cumsum([len(sentence) + 2 for sentence in sentences])
        parts = ends // (_WORDS_AT_ONCE * hosts.count())
        cuts = [*np.flatnonzero(np.diff(parts, prepend=-1)), len(sentences)]
        hide = None if progress else True
        with tqdm.tqdm(desc="tagging", total=len(sentences), disable=hide, delay=2) as bar:
            for first, end in zip(cuts, cuts[1:]):
                # Without its spans, which must have no say in where a document is cut.
                records = [sentence.with_spans(None) for sentence in sentences[first:end]]
                each = hosts.spread(self._of_each, [s.words for s in formats.split_long(records)])
                log_probs, hidden = map(np.concatenate, zip(*each))
                yield Beliefs(log_probs, hidden, np.array(list(map(len, records))))
                bar.update(end - first)

    def _of_each(self, sentences: Sequence[Sequence[str]]) -> list[list[np.ndarray]]:
        *of_words, lengths = self.beliefs(self.reader(sentences))
        return list(map(list, zip(*(batching.split(values, lengths) for values in of_words))))

    def beliefs(self, states: States) -> Beliefs:
        network = build_network(self.reader, self.settings, self.labels)
        windows = batching.windows(states.per_sentence, network_lib.ROW_LENGTH)
        logits = np.zeros((len(states.values), network.outputs), np.float32)
        hidden = np.zeros((len(states.values), network.width), np.float32)
        places = layers.places_per_batch()
        for rows in batching.pack(windows.lengths, [network_lib.ROW_LENGTH], places):
            index, owned = rows.indices(windows.starts), windows.owns(*rows)
            inputs = devices.shard((states.values[index], rows.segments), local=True)
            for out, computed in zip((logits, hidden), _apply(network, self._on_device, *inputs)):
                out[index[owned]] = np.asarray(computed)[owned]
        logits = logits[states.word_starts, : 2 * len(self.labels) + 1]
        logits -= logits.max(1, keepdims=True)  # SciPy's log_softmax takes long to import.
        log_probs = logits - np.log(np.exp(logits).sum(1, keepdims=True))
        return Beliefs(log_probs, hidden[states.word_starts], states.lengths)

    def pack(self) -> tuple[storage.Arrays, dict[str, Any]]:
        """As named arrays and JSON values."""
        values = self.settings.as_dict()
        settings = {field.name: values[field.name] for field in TaggerSettings.fields()}
        # A user's own mixup cannot be stored, and only training needs it.
        settings["mixup"] = "none" if callable(self.settings.mixup) else self.settings.mixup
        settings |= {"encoder": self.reader.encoder.name, "layers": self.reader.layers.read}
        fingerprint = self.reader.encoder.checkpoint.fingerprint
        about = {"settings": settings, "labels": self.labels, "fingerprint": fingerprint}
        return trees.flatten(self.variables), about

    @classmethod
    def unpack(cls, arrays: storage.Arrays, about: dict[str, Any], **changes: Any) -> Self:
        """The inverse of `pack`. `changes` are to settings, such as where the `encoder` now is.

        Unless they name a `cache_gb`, nothing of what the tagger reads is written to disk.
        """
        settings = TaggerSettings(**{**about["settings"], "cache_gb": 0, **changes})
        tagger = cls(settings, tuple(about["labels"]), traverse_util.unflatten_dict(arrays, "/"))
        if tagger.reader.encoder.checkpoint.fingerprint != about["fingerprint"]:
            raise InputError(
                f"{settings.encoder}: is not the encoder that this tagger was trained on; "
                "give that one as --encoder"
            )
        return tagger

    def save(self, folder: storage.PathLike, **about: Any) -> None:
        arrays, own = self.pack()
        storage.save_model(folder, "tagger", arrays, **own, **about)

    @classmethod
    def load(cls, folder: storage.PathLike, **changes: Any) -> Self:
        """Opens the workdir of `--task=tagger` or `--task=active`."""
        return cls.unpack(*storage.load_model(folder, "tagger"), **changes)

    @functools.cached_property
    def _on_device(self) -> network_lib.Variables:
        return devices.replicate(self.variables, local=True)


def build_network(
    reader: Reader, settings: TaggerSettings, labels: Sequence[str]
) -> network_lib.Network:
    # Outputs come in blocks, so that a round which meets a new label seldom has to compile again.
    outputs = 32 * (len(labels) // 16 + 1)
    config, layer = reader.encoder.config, reader.encoder.architecture.Layer
    return network_lib.Network(
        config, layer, reader.layers, settings.head_width, outputs, settings.dropout
    )


@functools.partial(jax.jit, static_argnums=0)
def _apply(network: network_lib.Network, variables: Any, *inputs: Any) -> Any:
    return network.apply(variables, *inputs)
