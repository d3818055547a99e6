"""The settings of mixup, of a tagger, and of the active loop. Each includes the one before."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from slotmix import conversations
from slotmix.errors import InputError
from slotmix.pretrained import defaults
from slotmix.sentence import Sentence
from slotmix.settings import Settings, seed_setting, setting

MIXUPS = ("none", "whole", "subsequence", "label_constrained", "mention", "span")
POLICIES = ("random", "least_confidence", "nte", "mnlp", "committee", "diverse")

_MIX_RATE = "Mixed sentences for each real one."


@dataclasses.dataclass(frozen=True, kw_only=True)
class MixupSettings(Settings):
    """How new sentences are made from labelled ones."""

    seed: int = seed_setting()
    encoder: str = setting(
        "auto",
        f"A pretrained encoder: its name on the Hugging Face hub, or a folder. `auto` is "
        f"{defaults.ENGLISH} for English text, and {defaults.MULTILINGUAL} for any other.",
    )
    mixup: str | Callable = setting(
        "mention", "Which stretches of two sentences are mixed.", choices=MIXUPS
    )
    mix_rate: float = setting(1.0, _MIX_RATE, at_least=0, at_most=100)
    alpha: float = setting(8.0, "Mixing weights are drawn from Beta(alpha, alpha).", above=0)
    window: int = setting(5, "Words in a mixed window.", at_least=1)
    density: float = setting(
        0.6,
        "The pairing function: a parent has this share of its window in spans. 0 turns it off.",
        at_least=0,
        at_most=1,
    )
    min_admitted: float = setting(
        0.25,
        "--density is lowered until this share of the sentences can be parents.",
        at_least=0,
        at_most=1,
    )
    discriminator: str | None = setting(
        None, "A GPT-2, such as openai-community/gpt2, that turns down unlikely mixed sentences."
    )
    perplexity_quantile: float = setting(
        0.75,
        "The discriminator's limit, as a quantile of real sentences' perplexities.",
        at_least=0,
        at_most=1,
    )
    max_perplexity: float | None = setting(None, "A fixed limit instead.", above=1)

    def for_text(self, sentences: Iterable[Sentence]) -> Self:
        """The same settings, with an `auto` encoder chosen."""
        if self.encoder != "auto":
            return self
        return self.replace(encoder=defaults.encoder_for([s.words for s in sentences]))


@dataclasses.dataclass(frozen=True, kw_only=True)
class TaggerSettings(MixupSettings):
    """A tagger and its training."""

    speaker: str | None = setting(
        None, "Whose turns to tag, or `all`. By default the user's, where that is plain."
    )
    mix_rate: float = setting(2.0, _MIX_RATE, at_least=0, at_most=100)
    mix_space: str = setting(
        "states",
        "Blend the encoder's states, or write the nearest words and encode them, as in the paper.",
        choices=("states", "words"),
    )
    layers: tuple[int, ...] = setting(
        (),
        "The encoder's layers that the head reads. By default 1, 5 and 8 of 12, or in proportion.",
    )
    train_layers: int = setting(
        0, "How many of the encoder's layers train, from the top one read. -1 is all.", at_least=-1
    )
    recase: bool = setting(True, "Show the encoder a sentence in capitals in ordinary case.")
    head_width: int = setting(96, "Hidden units in the head.", at_least=1)
    steps: int | None = setting(
        None,
        "By default as many as make 6 passes over the real sentences, and at least 200.",
        at_least=1,
    )
    batch_size: int = setting(
        256, "Words in a step, or pieces if the encoder trains; a multiple of 128.", at_least=128
    )
    learning_rate: float = setting(3e-3, "The head's peak rate.", above=0)
    encoder_learning_rate: float = setting(5e-5, "The peak rate of the encoder's layers.", above=0)
    dropout: float = setting(0.5, "On what the head reads.", at_least=0, at_most=0.9)
    folds: int = setting(
        4,
        "Parts of the labels that are held out in turn, to calibrate the scores. 0 turns that off, "
        "and self-training with it.",
        at_least=0,
    )
    perplexity_model: str | None = setting(
        None,
        "A GPT-2 for the perplexities in the report; by default the --discriminator, if any. It "
        "changes no result, and if it cannot be had, the report says so.",
        may_change=True,
    )
    cache_gb: float = setting(
        8.0, "The most disk for frozen states, kept between runs.", at_least=0, may_change=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch_size % 128:
            raise InputError(f"--batch_size={self.batch_size}: must be a multiple of 128")
        if self.folds == 1:
            raise InputError("--folds=1: must be 0, or at least 2")

    def for_turns(self, sentences: Sequence[Sentence]) -> tuple[Self, list[Sentence]]:
        """The same settings with the speaker chosen, and that speaker's turns in their context."""
        speaker = conversations.choose_speaker(sentences, self.speaker)
        turns = conversations.in_context(sentences, speaker)
        return self.replace(speaker=speaker), [turn for turn in turns if turn is not None]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ActiveSettings(TaggerSettings):
    """Which sentences are labelled, and how many."""

    policy: str | Callable = setting(
        "least_confidence", "Chooses the sentences to label.", choices=POLICIES
    )
    initial: int = setting(200, "The size of the first batch.", at_least=1)
    size: int = setting(100, "The size of a batch.", at_least=1)
    rounds: int = setting(5, "Batches after the first.", at_least=0)
    unit: str = setting("sentences", "What a batch's size counts.", choices=("sentences", "words"))
    max_scored: int = setting(
        5000,
        "Of a larger pool, the policy sees a random sample of this many, or of --size sentences.",
        at_least=1,
    )
    self_training: bool = setting(True, "Learn from the pool too, under the tagger's own tags.")
    committee_size: int = setting(3, "Taggers that vote, for --policy=committee.", at_least=2)
