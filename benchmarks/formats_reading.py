"""Times reading a million lines, and the refusal of input past each limit, on Linux.

python benchmarks/formats_reading.py $SLOTMIX_DATA
"""

import gzip
import itertools
import os
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

from slotmix.formats import limits

SENTENCES = "formats.read_sentences(path)"
PAIRS = "sum(1 for _ in formats.read_pairs(path))"
ALIGNED = "sum(1 for _ in formats.read_pairs(path, path))"
VECTORS = "formats.read_vectors(path)"
SLOTS = "slot_induction.induce(formats.read_sentences(path))"
GLOVE = "slot_induction.train_glove(formats.read_lines(path))"
Case = tuple[str, str, str, Iterator[bytes]]  # A title, a call, a file's name and its contents.


def cases(data: Path) -> Iterator[Case]:
    def cycled(name: str, count: int = 1_000_000) -> Iterator[bytes]:
        lines = (data / name).read_bytes().splitlines(keepends=True)
        return itertools.islice(itertools.cycle(lines), count)

    def repeated(piece: bytes, count: int, start: bytes = b"") -> Iterator[bytes]:
        return itertools.chain([start], itertools.repeat(piece * 1000, count // 1000 + 1))

    captions = "translation/multi30k/tok/train.en"
    yield "start only", SENTENCES, "a.txt", cycled(captions, 1)
    yield "text, 1M lines", SENTENCES, "a.txt", cycled(captions)
    yield "CoNLL, 1M lines", SENTENCES, "a.conll", cycled("slots/snips/train.conll")
    yield "aligned, 1M pairs", ALIGNED, "a.en", cycled(captions)
    numbers = (data / "formats/vectors.glove.txt").read_bytes().split(b"\n")[0][3:] + b"\n"
    for title, call in ("all", VECTORS), ("one", "formats.read_vectors(path, {'w0'})"):
        rows = (b"w%d%s" % (index, numbers) for index in range(400_000))
        yield f"vectors, {title} of 400k x 50", call, "a.vec", rows

    hundreds = limits.LINE_CHARACTERS // 100
    for letter in "a我😀":  # Python holds them in one, two and four bytes a character.
        piece = f"{letter:<100}".encode()
        yield f"long line, {letter!a}", SENTENCES, "a.txt", repeated(piece, 2 * hundreds)
    for name, start in ("a.txt", b""), ("a.jsonl", b'"a"\n"'):
        lines = itertools.chain(repeated(piece, hundreds // 2 - 2000, start), [b'"\n'])
        yield f"longest line, {name}", SENTENCES, name, lines
    for name in "a.txt", "a.conll", "a.csv":
        yield f"long record, {name}", SENTENCES, name, repeated(b"ab, ", 30_000_000)
    yield "endless sentence", SENTENCES, "a.conll", repeated(b"ab\tO\n", 30_000_000)
    yield "unclosed quote", SENTENCES, "a.csv", repeated(b"a b\n", 30_000_000, b'text\n"')
    for name in "a.json", "a.yml":
        yield f"nesting, {name}", SENTENCES, name, repeated(b"[", 10_000_000)
    yield "nesting, a.tmx", PAIRS, "a.tmx", repeated(b"<a>", 10_000_000)
    yield "XML entity", PAIRS, "a.tmx", iter([b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'])
    megabyte = gzip.compress(b"a\n" * 500_000)
    yield "gzip of 10 GB", SENTENCES, "a.txt.gz", itertools.repeat(megabyte, 10_000)
    yield "zip of 200 MB", SENTENCES, "a.zip", repeated(b"{}\n\n", 50_000_000)
    yield "wide vectors", VECTORS, "a.vec", repeated(b" 1", 10_000_000, b"a")

    def distinct(count: int) -> Iterator[bytes]:
        """Lines of ten words, none of them twice."""
        words = map(bytes, itertools.product(b"abcdefghijklmnopqrstuvwxyz", repeat=5))
        return (b" ".join(itertools.islice(words, 10)) + b"\n" for _ in range(count // 10))

    yield "utterance, slots", SLOTS, "a.txt", repeated(b"ab ", 10_000)
    yield "vocabulary, slots", SLOTS, "a.txt", distinct(310_000)
    five_times = itertools.chain.from_iterable(map(distinct, [1_010_000] * 5))
    yield "vocabulary, GloVe", GLOVE, "a.txt", five_times


def measure(call: str, path: Path) -> str:
    """Processor seconds and peak memory of a fresh process, and its last line of errors."""
    code = f"import sys, slot_induction; from slotmix import formats; path = sys.argv[1]; {call}"
    with subprocess.Popen([sys.executable, "-c", code, path], stderr=subprocess.PIPE) as child:
        assert child.stderr is not None
        errors = child.stderr.read().decode().splitlines() or [""]
        usage = os.wait4(child.pid, 0)[2]
    message = errors[-1].replace(f"{path.parent}/", "").removeprefix("slotmix.errors.")
    return f"{usage.ru_utime + usage.ru_stime:5.1f} s {usage.ru_maxrss >> 10:5} MB  {message:.90}"


def main(data: str) -> None:
    for title, call, name, contents in cases(Path(data)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            if path.suffix == ".zip":
                archive = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED)
                with archive, archive.open("a.jsonl", "w") as member:
                    member.writelines(contents)
            else:
                with path.open("wb") as file:
                    file.writelines(contents)
            print(f"{title:<28}{measure(call, path)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
