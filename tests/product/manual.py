"""Finds the examples of a Markdown page, and the files that they take a reader to have.

Every `python` block and every line of a block that starts with `slotmix` runs, in order, in one
folder and one namespace. A block fenced as `yaml file=NAME` is saved under that name. A block
fenced as `sh no-run` or `python no-run`, or an example with a `$`, a URL, a `corpus:` or other
hosts in it, is only checked: its flags must exist, and its Python must compile.
"""

import re
import shlex
import textwrap
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import pytest

from slotmix import formats

_BLOCK = re.compile(
    r"^(?P<margin> *)```(?P<info>[^\n]*)\n(?P<fenced>.*?)^(?P=margin)```$"
    r"|(?<=\n\n)(?P<indented>(?: {4}[^\n]*\n)+)",
    re.MULTILINE | re.DOTALL,
)
_ELSEWHERE = re.compile(r"\$|://|corpus:|coordinator|hosts\.join")


class Example(NamedTuple):
    """`kind` is "python" or "file", with text, or "command", with the words after `slotmix`."""

    kind: str
    body: str | list[str]
    where: str  # The page and line, or the name of the file to save.
    runs: bool = True


def examples(page: Path):
    text = page.read_text("utf-8")
    for block in _BLOCK.finditer(text):
        info, body = (block["info"] or "").split(), block["fenced"] or block["indented"] or ""
        line, body = text.count("\n", 0, block.start()) + 1, textwrap.dedent(body)
        where, runs = f"{page.name}:{line}", "no-run" not in info
        if info and info[-1].startswith("file="):
            yield Example("file", body, info[-1].removeprefix("file="))
        elif info[:1] == ["python"]:
            yield Example("python", body, where, runs and not _ELSEWHERE.search(body))
        else:
            for command in re.findall(r"^slotmix (.*)", body.replace("\\\n", " "), re.MULTILINE):
                words = shlex.split(command, comments=True)
                yield Example("command", words, where, runs and not _ELSEWHERE.search(str(words)))


def follow(steps, slotmix):
    """Does as the examples say, in the working directory."""
    scope = {}
    for kind, body, where, runs in steps:
        if kind == "file":
            Path(where).write_text(body, "utf-8")
        elif kind == "python":
            code = compile(body, where, "exec")
            if runs:
                exec(code, scope)
        elif runs:
            try:
                assert slotmix(*body).out, where
            except SystemExit as stop:
                pytest.fail(f"{where}: slotmix {' '.join(body)}\n{stop}", pytrace=False)
        else:
            known = re.findall(r"^  --(\w+)", slotmix(body[0], "--help").out, re.MULTILINE)
            known += ["flagfile", "task", "help", *(f"no{name}" for name in known)]
            assert set(re.findall(r" --(\w+)", " ".join(body))) <= set(known), where


def write_stand_ins(folder: Path):
    """The reader's own files, made from the bundled samples."""
    train, test = (formats.read_sentences(f"sample:bookings_{s}.conll") for s in ("train", "test"))
    texts = [sentence.text for sentence in train]
    for name in ("train.conll", "pool.conll", "gold.conll", "export.json"):
        formats.write_sentences(folder / name, train)
    for name in ("dev.conll", "test.conll", "a.conll", "b.conll"):
        formats.write_sentences(folder / name, test)
    for name in ("utterances.txt", "text.txt", "pool.txt"):
        formats.write_lines(folder / name, texts)
    formats.write_lines(folder / "new.txt", [sentence.text for sentence in test])
    formats.write_lines(folder / "chats.csv", ["id,Frage", "1,Ein Tisch für zwei"])
    formats.write_vectors(folder / "glove.txt.gz", ["cat", "dog"], np.eye(2))

    for split, count in {"train": None, "dev": 3, "test": 3}.items():
        pairs = list(formats.read_pairs(f"sample:en_de_{split}.tsv"))[:count]
        formats.write_pairs(folder / f"{split}.tsv", pairs)
        formats.write_pairs(folder / f"{split}.en", pairs, folder / f"{split}.de")
    formats.write_lines(folder / "mono.de", [pair.target for pair in pairs])
    unit = '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="de"><seg>{}</seg></tuv></tu>'
    units = [unit.format(escape(pair.source), escape(pair.target)) for pair in pairs]
    formats.write_lines(
        folder / "memory.tmx", ['<tmx><header srclang="en"/><body>', *units, "</body></tmx>"]
    )
