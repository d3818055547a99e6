"""Bytes kept on disk between runs, up to a size. The least recently used go first."""

import contextlib
import hashlib
import json
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from slotmix import hosts
from slotmix.errors import InputError

Item = TypeVar("Item")

_LAYOUT = 2  # Part of each key. A value is stored with a checksum after it.
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# Times of use have their own table, so that noting one does not rewrite a large value.
_SCHEMA = """
    PRAGMA page_size = 16384;
    PRAGMA auto_vacuum = FULL;
    CREATE TABLE IF NOT EXISTS blobs (key BLOB PRIMARY KEY, value BLOB);
    CREATE TABLE IF NOT EXISTS uses (key BLOB PRIMARY KEY, used REAL, size INTEGER);
"""
_BEYOND = """
    SELECT key FROM (SELECT key, SUM(size) OVER (ORDER BY used DESC, key) AS total FROM uses)
    WHERE total > ?
"""


class Cache:
    """A table that several processes may share. With `max_bytes` of 0 it touches no file."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path, self._max_bytes = path, max_bytes

    def through(
        self, compute: Callable[[list[Item]], list[bytes]], items: Sequence[Item], model: object
    ) -> list[bytes]:
        """`compute(items)`, run only on those not yet held for this `model`. Both must be JSON.

        Several hosts take a share each, so that all get the same bytes whatever their caches hold.
        """
        return hosts.spread(lambda share: self._through(compute, share, model), items)

    def _through(
        self, compute: Callable[[list[Item]], list[bytes]], items: Sequence[Item], model: object
    ) -> list[bytes]:
        named = (json.dumps([_LAYOUT, model, item]).encode() for item in items)
        keys = [hashlib.sha256(name).digest() for name in named]
        held = self.get(keys)
        if missing := {key: item for key, item in zip(keys, items) if key not in held}:
            computed = dict(zip(missing, compute(list(missing.values()))))
            self.put(computed)
            held |= computed
        return [held[key] for key in keys]

    def get(self, keys: Sequence[bytes]) -> dict[bytes, bytes]:
        """The values of those keys that are held, and undamaged."""
        found: dict[bytes, bytes] = {}
        if not self._max_bytes:
            return found
        with self._transaction() as database:
            _create_tables(database)
            for key in keys:
                query = "SELECT CAST(value AS BLOB) FROM blobs WHERE key = ? AND value NOT NULL"
                for (held,) in database.execute(query, [key]).fetchall():
                    if held[-4:] == _checksum(key, value := held[:-4]):
                        found[key] = value
            uses = [(time.time(), key) for key in found]
            database.executemany("UPDATE uses SET used = ? WHERE key = ?", uses)
        return found

    def put(self, values: Mapping[bytes, bytes]) -> None:
        if not self._max_bytes or not values:
            return
        with self._transaction() as database:
            _create_tables(database)
            uses = [(key, time.time(), len(value)) for key, value in values.items()]
            blobs = ((key, value + _checksum(key, value)) for key, value in values.items())
            database.executemany("REPLACE INTO blobs VALUES (?, ?)", blobs)
            database.executemany("REPLACE INTO uses VALUES (?, ?, ?)", uses)
            if database.execute("SELECT SUM(size) FROM uses").fetchone()[0] > self._max_bytes:
                stale = database.execute(_BEYOND, [self._max_bytes]).fetchall()
                database.executemany("DELETE FROM blobs WHERE key = ?", stale)
                database.executemany("DELETE FROM uses WHERE key = ?", stale)

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        """A file that proves to be damaged is deleted, and the transaction has no effect."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with contextlib.closing(sqlite3.connect(self._path, timeout=120)) as database, database:
                yield database
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED:
                raise InputError(
                    f"{self._path}: the cache cannot be used ({error}); set SLOTMIX_CACHE to "
                    "another folder, or give --cache_gb=0"
                ) from error
            self._path.unlink(missing_ok=True)


def _create_tables(database: sqlite3.Connection) -> None:
    if not database.execute("PRAGMA table_info(uses)").fetchall():
        database.executescript(_SCHEMA)


def _checksum(key: bytes, value: bytes) -> bytes:
    return zlib.crc32(value, zlib.crc32(key)).to_bytes(4)
