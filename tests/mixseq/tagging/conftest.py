import numpy as np
import pytest

from mixseq.tagging import ActiveSettings
from slotmix.sentence import Sentence

from ... import tiny

MENTIONS = {
    "city": [["Oslo"], ["Paris"], ["Rome"], ["Q", "Z"]],
    "person": [["Anna"], ["Boris"], ["Xy"], ["J", "K", "L"]],
}
FILLERS = ["the", "to", "from", "in", "a", "of", "and", "fly", "meet", "visit", "today", ",", "."]


def toy_sentences(count, seed):
    """Mentions among fillers. A word's tag follows from the word, so a tagger can be perfect."""
    rng, sentences = np.random.default_rng(seed), []
    for _ in range(count):
        tokens, tags = [], []
        for _ in range(rng.integers(3, 8)):
            if rng.random() < 0.35:
                label = str(rng.choice(list(MENTIONS)))
                words = MENTIONS[label][rng.integers(4)]
                tokens += words
                tags += [f"B-{label}"] + [f"I-{label}"] * (len(words) - 1)
            else:
                tokens.append(str(rng.choice(FILLERS)))
                tags.append("O")
        sentences.append(Sentence.from_tokens(tokens, tags))
    return sentences


@pytest.fixture(scope="session")
def pool():
    return toy_sentences(80, seed=0)


@pytest.fixture(scope="session")
def held_out():
    return toy_sentences(30, seed=1)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    tiny.write_bert(folder)
    return str(folder)


@pytest.fixture(scope="session")
def gpt2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt2")
    tiny.write_gpt2(folder)
    return str(folder)


@pytest.fixture(scope="session")
def settings(encoder):
    return ActiveSettings(
        encoder=encoder,
        recase=False,
        steps=60,
        learning_rate=0.01,
        dropout=0.1,
        folds=0,  # Each takes as long as the training itself.
        initial=20,
        size=10,
        rounds=2,
    )
