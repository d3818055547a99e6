"""A tagger: how it reads text, its spans, and its file."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import jax
import numpy as np
import tqdm
from flax import traverse_util

from mixseq.tagging.model import cuts as cuts_lib
from mixseq.tagging.model import network as network_lib
from mixseq.tagging.model.beliefs import Beliefs, Calibration
from mixseq.tagging.model.states import Reader, States
from mixseq.tagging.settings import TaggerSettings
from slotmix import conversations, formats, hosts, storage, value_types
from slotmix.errors import InputError
from slotmix.formats import offsets
from slotmix.nn import layers
from slotmix.runtime import batching, devices, trees
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.spans import Span

_WORDS_AT_ONCE = 8192  # Bounds the memory that frozen states take, whatever the input's size.
_STORED = ("labels", "cuts", "types", "reads_context", "calibration")


@dataclasses.dataclass(frozen=True, eq=False)
class Tagger:
    """Holds the trained weights only. The frozen ones are the encoder's, which is found by name.

    Attributes:
      labels: the types of span that it finds.
      cuts: the rules by which it cuts words.
      types: the kind of value under each label, which gives the normal forms.
      reads_context: whether it learned from turns with their previous ones.
    """

    settings: TaggerSettings
    labels: tuple[str, ...]
    variables: network_lib.Variables = dataclasses.field(repr=False)
    cuts: tuple[str, ...] = ()
    types: Mapping[str, str] = dataclasses.field(default_factory=dict)
    reads_context: bool = False
    calibration: Calibration = Calibration()

    @property
    def speaker(self) -> str | None:
        """Whose turns it tags, or None for everyone's."""
        return self.settings.speaker

    @functools.cached_property
    def reader(self) -> Reader:
        return Reader(self.settings, self.reads_context)

    @functools.cached_property
    def network(self) -> network_lib.Network:
        # Outputs come in blocks, so that a round which meets a new label seldom compiles again.
        outputs, encoder = 32 * (len(self.labels) // 16 + 1), self.reader.encoder
        shape = self.reader.layers, self.settings.head_width, outputs, self.settings.dropout
        return network_lib.Network(
            encoder.config, encoder.architecture.Layer, *shape, encoder.dtype
        )

    def replace(self, **changes: Any) -> Self:
        """The same tagger under other settings."""
        return dataclasses.replace(self, settings=self.settings.replace(**changes))

    def with_labels(self, labels: Iterable[str]) -> Self:
        """The same tagger for other types. It keeps what it knows of those that it had."""
        relabelled = dataclasses.replace(self, labels=tuple(sorted(labels)))
        if not self.variables:
            return relabelled
        sources = [self.labels.index(n) if n in self.labels else None for n in relabelled.labels]
        variables = network_lib.relabelled(self.variables, sources, relabelled.network.outputs)
        return dataclasses.replace(relabelled, variables=variables)

    def predict(self, utterances: Iterable[Utterance], progress: bool = False) -> list[Sentence]:
        """The utterances with scored spans, in order. Each is text, a list of tokens or a sentence.

        Of a conversation, the turns of other speakers are context, and get no spans.
        """
        sentences = as_sentences(utterances)
        turns = conversations.in_context(sentences, self.speaker)
        read = [self.cut(turn.with_spans(None)) for turn in turns if turn is not None]
        found = (spans for beliefs in self.weigh(read, progress) for spans in self._spans(beliefs))
        tagged = map(Sentence.with_spans, read, found)
        return [
            sentence.with_spans(()) if turn is None else self._marked(sentence, next(tagged))
            for sentence, turn in zip(sentences, turns)
        ]

    def cut(self, sentence: Sentence) -> Sentence:
        """The sentence in the tokens that this tagger tags."""
        return cuts_lib.apply(self.cuts, sentence)

    def weigh(self, sentences: Sequence[Sentence], progress: bool = False) -> Iterator[Beliefs]:
        """The beliefs about sentences that have been `cut`, some thousands of words at a time.

        A long record is read sentence by sentence, as in training.
        """
        ends = np.cumsum([len(sentence) + 2 for sentence in sentences])
        parts = ends // (_WORDS_AT_ONCE * hosts.count())
        edges = [*np.flatnonzero(np.diff(parts, prepend=-1)), len(sentences)]
        hide = None if progress else True
        with tqdm.tqdm(desc="tagging", total=len(sentences), disable=hide, delay=2) as bar:
            for first, end in zip(edges, edges[1:]):
                # Without its spans, which must have no say in where a document is cut.
                records = [sentence.with_spans(None) for sentence in sentences[first:end]]
                each = hosts.spread(self._of_each, formats.split_long(records), self.reader.turn)
                scores, hidden = map(np.concatenate, zip(*each))
                yield Beliefs(scores, hidden, np.array(list(map(len, records))))
                bar.update(end - first)

    def beliefs(self, states: States) -> Beliefs:
        network = self.network
        windows = batching.windows(states.per_sentence, network_lib.ROW_LENGTH)
        scores = np.zeros((len(states.values), network.outputs), np.float32)
        hidden = np.zeros((len(states.values), network.width), np.float32)
        places = layers.places_per_batch()
        for rows in batching.pack(windows.lengths, [network_lib.ROW_LENGTH], places):
            index, owned = rows.indices(windows.starts), windows.owns(*rows)
            inputs = devices.shard((states.values[index], rows.segments), local=True)
            for out, computed in zip((scores, hidden), _apply(network, self._on_device, *inputs)):
                out[index[owned]] = np.asarray(computed)[owned]
        words = states.word_starts
        return Beliefs(scores[words, : 2 * len(self.labels) + 1], hidden[words], states.lengths)

    def pack(self) -> tuple[storage.Arrays, dict[str, Any]]:
        """As named arrays and JSON values."""
        values = self.settings.as_dict()
        settings = {field.name: values[field.name] for field in TaggerSettings.fields()}
        # A user's own mixup cannot be stored, and only training needs it.
        settings["mixup"] = "none" if callable(self.settings.mixup) else self.settings.mixup
        settings |= {"encoder": self.reader.encoder.name, "layers": self.reader.layers.read}
        about = {"settings": settings, "fingerprint": self.reader.encoder.checkpoint.fingerprint}
        return trees.flatten(self.variables), about | {n: getattr(self, n) for n in _STORED}

    @classmethod
    def unpack(cls, arrays: storage.Arrays, about: dict[str, Any], **changes: Any) -> Self:
        """The inverse of `pack`. `changes` are to settings, such as where the `encoder` now is.

        Unless they name a `cache_gb`, nothing of what the tagger reads is written to disk.
        """
        tagger = cls(
            TaggerSettings(**{**about["settings"], "cache_gb": 0, **changes}),
            tuple(about["labels"]),
            traverse_util.unflatten_dict(network_lib.upgraded(arrays), "/"),
            tuple(about.get("cuts", ())),
            about.get("types", {}),
            about.get("reads_context", False),
            Calibration(*about.get("calibration", ())),
        )
        if tagger.reader.encoder.checkpoint.fingerprint != about["fingerprint"]:
            raise InputError(
                f"{tagger.settings.encoder}: is not the encoder that this tagger was trained on; "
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

    def _of_each(self, sentences: Sequence[Sentence]) -> list[list[np.ndarray]]:
        found = self.beliefs(self.reader(sentences))
        columns = (batching.split(each, found.lengths) for each in (found.scores, found.hidden))
        return list(map(list, zip(*columns)))

    def _spans(self, beliefs: Beliefs) -> list[list[Span]]:
        """Those of each sentence, with their scores."""
        found: list[list[Span]] = [[] for _ in beliefs.lengths]
        runs, starts = beliefs.spans, batching.starts_of(beliefs.lengths)
        owners = np.searchsorted(starts, runs[0], side="right") - 1
        scores = self.calibration.scores(beliefs.odds(runs))
        columns = owners, *(runs[:2] - starts[owners]), runs[2] // 2, scores
        for owner, start, end, label, score in zip(*(column.tolist() for column in columns)):
            found[owner].append(Span(start, end, self.labels[label]).scored(score))
        return found

    def _marked(self, given: Sentence, tagged: Sentence) -> Sentence:
        """The user's record under the spans that were found. Only their edges cut its words."""
        whole = cuts_lib.apply((), given.with_spans(None))
        same = whole.offsets == tagged.offsets
        marked = (
            whole.with_spans(tagged.spans)
            if same
            else offsets.with_marks(whole, offsets.marks_of(tagged))
        )
        spans = (new.scored(old.score) for new, old in zip(marked.spans or (), tagged.spans or ()))
        return value_types.normalised(marked.with_spans(spans), self.types)

    @functools.cached_property
    def _on_device(self) -> network_lib.Variables:
        params = {
            name: layers.for_inference(own, self.network.dtype)
            if name.startswith("layer_")
            else own
            for name, own in self.variables["params"].items()
        }
        return devices.replicate({**self.variables, "params": params}, local=True)


@functools.partial(jax.jit, static_argnums=0)
def _apply(network: network_lib.Network, variables: Any, *inputs: Any) -> Any:
    return network.apply(variables, *inputs)
