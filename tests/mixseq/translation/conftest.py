import jax
import numpy as np
import pytest

from mixseq import translation
from mixseq.translation.model import transformer
from mixseq.translation.settings import Shape
from slotmix.sentence import Pair

NUMBERS = {
    "one": "eins",
    "two": "zwei",
    "three": "drei",
    "four": "vier",
    "five": "fünf",
    "six": "sechs",
}


@pytest.fixture(scope="session")
def counting():
    """A toy task: 400 different runs of numbers, in documents of four."""
    rng = np.random.default_rng(0)
    runs = {tuple(rng.choice(list(NUMBERS), rng.integers(2, 6), False)): None for _ in range(900)}
    return [
        Pair(" ".join(run), " ".join(map(NUMBERS.get, run)), str(index // 4))
        for index, run in enumerate(list(runs)[:400])
    ]


@pytest.fixture(scope="session")
def small():
    """Settings that every training test shares, so that they compile once."""
    sizes = {"layers": 1, "width": 32, "hidden": 32, "heads": 2, "batch_tokens": 256}
    return translation.Training(
        **sizes,
        mix="context",
        max_tokens=120_000,
        learning_rate=0.01,
        dropout=0.02,
        reviews=2,
        beam=2,
        precision="float32",
    )


@pytest.fixture(scope="session")
def trained(counting, small):
    return translation.train(counting[:360], counting[360:380], counting[380:], small)


@pytest.fixture(scope="session")
def untrained():
    """A random Transformer over 12 pieces, and its parameters."""
    model = transformer.Transformer(Shape(layers=2, width=16, hidden=16, heads=2), pieces=12)
    row = np.zeros((1, 1), np.int32)
    shapes, rng = jax.eval_shape(model.init, jax.random.key(0), row, row), np.random.default_rng(0)
    return model, jax.tree.map(lambda x: np.float32(rng.normal(0, 0.4, x.shape)), shapes["params"])
