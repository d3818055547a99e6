import re

import jax
import numpy as np
import pytest

from slotmix import conversations, pretrained, prior, units
from slotmix.prior import inputs, names, network
from slotmix.prior.model import Prior
from slotmix.runtime import trees
from slotmix.sentence import Sentence

from ... import tiny


def turn(text, question=None):
    asked = question and Sentence.from_text(question)
    return conversations.answer(units.of(Sentence.from_text(text)), asked)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """A random prior on a random encoder."""
    tiny.write_bert(folder := tmp_path_factory.mktemp("bert"))
    features = np.zeros((1, 2, 2 * tiny.WIDTH + inputs.FORMS))
    params = jax.jit(network.Network().init)(jax.random.key(0), features, np.zeros((1, 2)))
    model = Prior(trees.flatten(trees.to_host(params["params"])), "", (1, 2))
    return lambda turns: Prior.restored(*model.stored()).read(
        pretrained.load_encoder(folder), turns
    )


def test_a_turn_is_read_the_same_alone_or_packed_among_others(read):
    turns = [turn("fly to Oslo"), turn("7", "what time"), turn("to Rome " * 70), turn("a@b.org")]
    together = read(turns)
    assert len(together) == 3 + 1 + 140 + 1
    np.testing.assert_allclose(together, np.vstack([read([one]) for one in turns]), atol=2e-3)
    np.testing.assert_allclose(np.exp(prior.split(together)[0]).sum(1), 1, atol=1e-5)


def test_the_question_changes_how_an_answer_is_read(read):
    first, second = read([turn("7", "what time"), turn("7", "how many")])
    assert np.abs(first - second).max() > 0.01


def test_the_shipped_prior_is_small_and_its_names_are_identifiers():
    assert names.SHIPPED.stat().st_size < 10e6
    assert all(re.fullmatch("[a-z][a-z0-9_]{0,60}", name) for name in names.shipped().names)
