"""The settings of slot induction and of GloVe."""

import dataclasses
from collections.abc import Callable

from slotmix import prior
from slotmix.errors import InputError
from slotmix.settings import Settings, seed_setting, setting

ENCODER = prior.ENCODER
REWARDS = ("evidence", "nearness", "glove", "relation", "collocation")
UPDATES = ("glove", "naive", "negative_sampling")
SELECTORS = ("exact", "sampled", "q_greedy", "q_epsilon", "q_boltzmann")
RANKERS = ("valueness", "frequency_coherence", "random_walk")


@dataclasses.dataclass(frozen=True, kw_only=True)
class GloveSettings(Settings):
    width: int = setting(50, "Dimensions of a vector.", at_least=1, at_most=2048)
    window: int = setting(10, "Words counted on each side, within a line.", at_least=1, at_most=100)
    min_count: int = setting(5, "Rarer words are left out.", at_least=1)
    lowercase: bool = setting(False, "Fold upper case into lower.")
    chinese_words: bool = setting(False, "Cut Chinese into words. Needs the `chinese` extra.")
    x_max: float = setting(10.0, "The count from which a cell has full weight.", above=0)
    epochs: int = setting(40, "Passes over the cells; light ones are often skipped.", at_least=1)
    learning_rate: float = setting(0.25, "AdaGrad's peak step size.", above=0)
    seed: int = seed_setting()


@dataclasses.dataclass(frozen=True, kw_only=True)
class SlotSettings(Settings):
    speaker: str | None = setting(
        None, "Whose turns to learn from, or `all`. By default the user's, where that is plain."
    )
    encoder: str | None = setting(
        None, "An encoder, by hub name or folder. That of slots.flags brings the prior with it."
    )
    encoder_layer: int = setting(6, "The layer to use of an encoder with no prior.", at_least=0)
    prior_weight: float = setting(
        1.0, "How much the prior counts in finding values, against the corpus's grammar.", above=0
    )
    every_word: bool = setting(False, "Search for no values: each word gets a slot.")
    cache_gb: float = setting(
        2.0, "Disk for the encoder's vectors, kept between runs.", at_least=0, may_change=True
    )
    word_vectors: str = setting(
        "ppmi", "How vectors are learned from the utterances.", choices=("ppmi", "glove")
    )
    width: int = setting(100, "Dimensions of those vectors.", at_least=2, at_most=512)
    clusters: int = setting(
        64, "Slots to start from. Training merges them, so give too many.", at_least=2, at_most=512
    )
    rounds: int = setting(10, "Rounds of training; 0 gives the start.", at_least=0, at_most=1000)
    steps: int = setting(40, "Gradient steps in a round.", at_least=0)
    learning_rate: float = setting(0.05, "The selector's step size.", above=0)
    alpha: float = setting(0.3, "The slots' step size.", above=0, at_most=1)
    selector: str | Callable = setting("exact", "How the selector learns.", choices=SELECTORS)
    rewards: tuple[str | Callable, ...] = setting(
        ("evidence", "nearness", "glove"), "Rewards to add up, with commas.", choices=REWARDS
    )
    update: str | Callable = setting("glove", "How slot vectors learn.", choices=UPDATES)
    merge_threshold: float = setting(
        0.4, "Slots more alike than this are merged; raise it for finer slots.", above=0
    )
    restructure: bool = setting(True, "Merge and split slots between rounds.")
    ranker: str | Callable = setting(
        "valueness", "How slots are ordered.", choices=RANKERS, may_change=True
    )
    min_quality: float = setting(
        0.5, "Slots of lower quality are dropped; 0 keeps all.", at_least=0, may_change=True
    )
    max_utterances: int = setting(
        50_000, "Learn from a sample of this many distinct utterances, then tag all.", at_least=50
    )
    seed_from_spans: bool = setting(False, "Use the spans marked in the utterances as seeds.")
    seed: int = seed_setting()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.rewards:
            raise InputError(f"--rewards: give at least one of {', '.join(REWARDS)}")
