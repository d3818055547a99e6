import numpy as np
import pytest

import slot_induction
from slot_induction import SlotSettings

from . import toys


@pytest.fixture(scope="session")
def planted():
    return toys.flights(1000, seed=0)


@pytest.fixture(scope="session")
def few(planted):
    return [sentence.text for sentence in planted[:200]]


@pytest.fixture(scope="session")
def quick():
    """Short training that shares the compiled step of the defaults."""
    return SlotSettings(rounds=5, steps=4, min_quality=0)


@pytest.fixture(scope="session")
def sketch(few, quick):
    return slot_induction.induce(few, quick)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
