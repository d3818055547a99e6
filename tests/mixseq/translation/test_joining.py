import functools

import hypothesis
import jax
import numpy as np
from hypothesis import strategies as st

from mixseq.translation import joining
from mixseq.translation.data import packing
from mixseq.translation.ragged import END, PAD, SEP, Ragged

join = jax.jit(functools.partial(joining.join, width=48))
sentences = st.lists(st.integers(SEP + 1, 99), min_size=1, max_size=4)
examples = st.lists(st.lists(sentences, min_size=1, max_size=3), min_size=1, max_size=3)


@hypothesis.given(examples, st.booleans())
def test_the_gather_equals_concatenation(examples, separate):
    expected, joined = [], []
    for example in examples:
        for place, sentence in enumerate(example, 1):
            joined.append(place < len(example))
            expected += sentence + ([SEP] * separate if joined[-1] else [END])
    slots = np.arange(9)
    text = Ragged.of(sentence for example in examples for sentence in example)
    padded = text.padded(np.where(slots < len(joined), slots, -1), 4)
    row = join(*padded, np.array(joined + [False] * (9 - len(joined))), separate=separate)
    assert row.tolist() == expected + [PAD] * (48 - len(expected))


def test_one_flag_joins_all_the_sentences_or_none():
    padded = np.array([[7, 8], [9, 0], [0, 0]]), np.array([2, 1, 0])
    assert joining.join(*padded, True, width=6).tolist() == [7, 8, SEP, 9, END, PAD]
    assert joining.join(*padded, False, width=6).tolist() == [7, 8, END, 9, END, PAD]


def test_positions_run_on_across_a_separator_and_restart_after_an_end():
    numbers, positions = joining.borders(np.array([7, SEP, 8, END, 9, END, PAD]))
    assert positions.tolist() == [0, 1, 2, 3, 0, 1, 0]
    assert numbers.tolist() == [1, 1, 1, 1, 2, 2, 3]


@hypothesis.given(st.lists(st.tuples(st.integers(2, 150), st.integers(2, 70), st.integers(1, 16))))
def test_packing_places_each_example_once_within_its_row(needs):
    needs = np.array(needs, int).reshape(-1, 3)
    placed = []
    for width, rows in packing.pack(needs[:, :2], needs[:, 2], 512):
        for row in rows:
            assert (needs[row].sum(axis=0) <= [width, width, width // 4]).all()
            placed += row
    assert sorted(placed) == list(range(len(needs)))


def test_one_long_example_widens_one_batch_and_little_is_padding():
    sizes = np.random.default_rng(0).integers(5, 30, (3000, 1)) + [0, 1]
    sizes[0] = 200
    rows = dict(packing.pack(sizes, np.ones(3000, int), 1024))
    assert rows.keys() == {256, 64} and len(rows[256]) == 4
    assert sizes[:, 1].sum() > 0.97 * sum(width * len(found) for width, found in rows.items())
