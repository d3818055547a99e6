import sqlite3

import pytest

from slotmix.errors import InputError
from slotmix.runtime.disk_cache import Cache


def test_the_cache_keeps_within_its_size_by_dropping_the_least_recently_used(tmp_path):
    cache = Cache(tmp_path / "cache", max_bytes=3_000_000)
    value = bytes(1_000_000)
    for key in (b"a", b"b", b"c"):
        cache.put({key: value})
    cache.get([b"a"])
    for key in (b"d", b"e"):
        cache.put({key: value})
    assert cache.get([b"a", b"b", b"c", b"d", b"e"]) == {b"a": value, b"d": value, b"e": value}
    assert (tmp_path / "cache").stat().st_size < 3_300_000


def overwrite(path, value):
    with sqlite3.connect(path) as database:
        database.execute(f"UPDATE blobs SET value = {value} WHERE rowid = 1")
    database.close()


@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda path: overwrite(path, "randomblob(length(value))"), ["a"]),
        (lambda path: overwrite(path, "substr(value, 1, 7)"), ["a"]),
        (lambda path: overwrite(path, "NULL"), ["a"]),
        (lambda path: overwrite(path, "(SELECT value FROM blobs WHERE rowid = 2)"), ["a"]),
        (lambda path: path.write_bytes(b"not a database" * 100), ["a", "b"]),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), ["a", "b"]),
    ],
)
def test_what_is_damaged_is_computed_again_and_then_kept(tmp_path, damage, lost):
    cache, asked = Cache(tmp_path / "cache", 10**6), []

    def compute(items):
        asked.append(items)
        return [item.encode() * 100 for item in items]

    expected = cache.through(compute, ["a", "b"], "model")
    damage(tmp_path / "cache")
    for _ in range(2):
        assert cache.through(compute, ["a", "b"], "model") == expected
    assert asked == [["a", "b"], lost]


def test_a_cache_that_cannot_be_opened_says_what_to_do_and_one_of_no_size_touches_nothing(tmp_path):
    with pytest.raises(InputError, match="SLOTMIX_CACHE"):
        Cache(tmp_path, 1000).get([b"a"])
    Cache(tmp_path / "other", 0).put({b"a": b"b"})
    assert not (tmp_path / "other").exists()
