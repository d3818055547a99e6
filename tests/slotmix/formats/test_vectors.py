import numpy as np
import pytest

from slotmix.errors import InputError
from slotmix.formats import read_vectors, write_vectors

WORDS = [". . .", "\x85", "\xa0", "<unk>", "2", "route 66", "#", '"']


@pytest.mark.parametrize("top", ["", "8 2\n"])
@pytest.mark.parametrize("end", ["\n", " \r\n"])
def test_odd_words_load_with_the_right_width(save, top, end):
    path = save("v.txt", top + "".join(f"{w} {i}.5 -1e-2{end}" for i, w in enumerate(WORDS)))
    words, vectors = read_vectors(path)
    assert (words, vectors.dtype) == (WORDS, np.float32)
    np.testing.assert_allclose(vectors, [[i + 0.5, -0.01] for i in range(8)])


def test_only_wanted_rows_are_parsed(save):
    path = save("v.txt", "a 1 2\nb 3 4\nbad x y\ne\u0301 5 6\na 7 8\n")
    words, vectors = read_vectors(path, keep={"a", "é"})
    assert (words, vectors.tolist()) == (["a", "é"], [[1, 2], [5, 6]])
    assert read_vectors(path, keep=())[1].shape == (0, 2)


@pytest.mark.parametrize("row", ["c 0.5", "c 0.5 0.5 0.5", "c 0.5 x", "c nan 1", "c 1e99 1"])
def test_a_bad_row_is_named(save, row):
    with pytest.raises(InputError, match="v.txt:3: "):
        read_vectors(save("v.txt", f"a 1 2\nb 3 4\n{row}\nd 5 6\n"))


def test_a_cut_off_file_is_refused(save):
    with pytest.raises(InputError, match="2 of the 3 rows"):
        read_vectors(save("v.vec", "3 2\na 1 2\nb 3 4\n"))


@pytest.mark.parametrize("name", ["v.txt", "v.txt.gz"])
def test_written_vectors_come_back_exactly(tmp_path, name):
    vectors = np.random.default_rng(0).normal(size=(len(WORDS), 5)).astype(np.float32)
    write_vectors(tmp_path / name, WORDS, vectors)
    words, back = read_vectors(tmp_path / name)
    assert (words, back.tobytes()) == (WORDS, vectors.tobytes())
