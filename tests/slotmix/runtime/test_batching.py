import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from slotmix.runtime import batching


@given(st.lists(st.integers(0, 100), max_size=8), st.integers(1, 40))
def test_windows_own_each_position_once_and_stay_in_their_sequence(lengths, size):
    windows = batching.windows(lengths, size)
    owned = batching.ranges(windows.starts + windows.skipped, windows.owned)
    assert owned.tolist() == list(range(sum(lengths)))
    assert (windows.lengths <= size).all()
    assert (windows.skipped + windows.owned <= windows.lengths).all()
    sequence = np.repeat(np.arange(len(lengths)), lengths)
    assert (sequence[windows.starts] == sequence[windows.starts + windows.lengths - 1]).all()


@given(st.lists(st.integers(0, 32), max_size=60))
def test_packing_holds_each_sequence_once_in_one_row_and_in_order(lengths):
    found = []
    for rows in batching.pack(lengths, [8, 32], places=64):
        assert rows.segments.size <= 64
        for segments, positions in zip(*rows):
            for name in set(segments.tolist()) - {-1}:
                assert positions[segments == name].tolist() == list(range(lengths[name]))
                found.append(name)
    assert sorted(found) == np.flatnonzero(lengths).tolist()


def test_packing_wastes_little_and_makes_one_shape():
    lengths = np.random.default_rng(0).integers(3, 50, 2000)
    batches = list(batching.pack(lengths, [64, 512], places=512))
    assert {rows.segments.shape for rows in batches} == {(8, 64)}
    assert lengths.sum() > 0.97 * 512 * len(batches)


def test_short_sequences_fill_the_batch_of_a_long_one_and_a_lone_row_is_cut():
    def shapes(lengths):
        return [rows.segments.shape for rows in batching.pack(lengths, [64, 128], places=512)]

    assert shapes([96] + [16] * 58) == [(4, 128), (8, 64)]
    assert (shapes([3]), shapes([9, 9]), shapes([65])) == ([(1, 16)], [(1, 32)], [(1, 128)])
