"""Words in Chinese text, for the jobs that count or move words. It needs the `chinese` extra."""

import functools
import itertools
from collections.abc import Callable, Iterable

import regex

from slotmix import extras
from slotmix.sentence import Sentence

_MARKS = r"\u3001-\u303f\uff01-\uff0f\uff1a-\uff20\uff5b-\uff65"
_RUN = regex.compile(rf"(?P<han>\p{{Han}}+)|[{_MARKS}]|[^\s\p{{Han}}{_MARKS}]+")


def words(text: str) -> list[str]:
    """As `text.split()`, but Chinese is cut into its words and punctuation too."""
    cut, found = _cutter(), list[str]()
    for run in _RUN.finditer(text):
        found += cut(run[0]) if run["han"] else [run[0]]
    return found


def join(words: Iterable[str]) -> str:
    """As `" ".join(words)`, but with no space beside Chinese."""
    return Sentence.from_tokens(list(words)).text


@functools.cache
def _cutter() -> Callable[[str], list[str]]:
    jieba, opencc = (
        extras.load(name, extra="chinese", needed_by="--chinese_words")
        for name in ("rjieba", "opencc")
    )
    simplify = opencc.OpenCC("t2s").convert

    def cut(characters: str) -> list[str]:
        """Jieba's dictionary is Simplified, so that form is cut, and the original where it was."""
        ends = itertools.accumulate(map(len, jieba.cut(simplify(characters))), initial=0)
        cuts = [*(end for end in ends if end < len(characters)), len(characters)]
        return [characters[start:end] for start, end in itertools.pairwise(cuts)]

    return cut
