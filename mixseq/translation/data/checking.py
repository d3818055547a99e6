"""Finds what would spoil a model without a word: slipped lines, swapped sides and copies.

No test here knows a language or a script. Each compares the pairs with one another.
"""

import math
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from mixseq.translation.text import values
from slotmix.errors import InputError
from slotmix.sentence import Pair

_FARTHEST_SLIP = 30  # Lines.
_SLIPPED_WINS = 0.75  # How often a slipped source is more like its true target than its own.
_CERTAINTY = 10  # Nats. Sound pairs are refused for a slip in about e^-10 of corpora.
_MOST_BAD = 0.03  # A smaller share of swapped or copied pairs does little harm.
_SENTENCE = 20  # Letters. A shorter text may be a name, or the same in both languages.
_MARKS = [re.compile(mark) for mark in ("[?؟]", "!", "[,،、]", r"\d")]
_SAMPLE, _BUCKETS = 20_000, 2**16


def check(train: Sequence[Pair], **held_out: Sequence[Pair]) -> None:
    """Raises an `InputError` that quotes the first pair at fault."""
    splits = {name: pairs for name, pairs in {"train": train, **held_out}.items() if pairs}
    samples = {name: range(0, len(p), len(p) // _SAMPLE + 1) for name, p in splits.items()}
    against = reversed_pairs([[splits[name][i] for i in own] for name, own in samples.items()])

    for (name, pairs), swapped in zip(splits.items(), against):

        def refuse(index: int, fault: str, name: str = name) -> InputError:
            place = f"pair {index + 1} ({splits[name][index].source[:60]!r})"
            return InputError(f"--{name}: {fault.format(place)}, or give --check_pairs=false")

        if swapped.sum() > max(_MOST_BAD * len(swapped), min(2, len(swapped) - 1)):
            raise refuse(
                samples[name][swapped.argmax()],
                f"{swapped.mean():.0%} of the pairs have their languages the other way round from "
                "most training pairs, first {}; exchange their sides",
            )
        copied = np.array([is_copy(pair) for pair in pairs])
        if copied.sum() > max(_MOST_BAD * len(pairs), 2):
            raise refuse(
                int(copied.argmax()),
                f"{copied.sum()} targets are untranslated copies of their source, first {{}}; "
                "remove those pairs",
            )
        if found := slip(pairs):
            index, offset = found
            raise refuse(
                index,
                f"the sides part at about {{}}: from there, a source's translation is "
                f"{abs(offset)} {'below' if offset > 0 else 'above'} it. Mend the lines there",
            )


def is_copy(pair: Pair) -> bool:
    if pair.source.casefold().split() != pair.target.casefold().split():
        return False
    plain = values.masked(pair.source, values.find(pair.source))
    initials = re.findall(r"\b[^\W\d]", plain)
    is_name = sum(map(str.isupper, initials)) > 2 / 3 * len(initials) and not plain.isupper()
    return sum(map(str.isalpha, plain)) >= _SENTENCE and not is_name


def slip(pairs: Sequence[Pair]) -> tuple[int, int] | None:
    """The first pair from which sources match the targets some way off, and that offset.

    A translation is like its source in length (Gale and Church 1993) and punctuation. In sound
    pairs, another target is more like a source than its own at most half the time. Page's CUSUM
    test finds a stretch where it is so far more often.
    """
    source, target = _outlines([p.source for p in pairs]), _outlines([p.target for p in pairs])
    own, found = abs(source - target).sum(axis=0), []
    needed = _CERTAINTY + math.log(2 * _FARTHEST_SLIP * len(pairs))
    for offset in range(-_FARTHEST_SLIP, _FARTHEST_SLIP + 1):
        gains = own - abs(source - np.roll(target, -offset, axis=1)).sum(axis=0)
        evidence = np.cumsum(np.log1p(np.sign(gains) * (2 * _SLIPPED_WINS - 1)))
        rise = evidence - np.minimum.accumulate(np.minimum(evidence, 0))
        if rise.max() > needed:
            sure = np.argmax(rise > needed)
            found.append((sure, int(np.cumsum([0, *gains[:sure].clip(-1, 1)]).argmin()), offset))
    return min(found)[1:] if found else None


def _outlines(texts: Sequence[str]) -> np.ndarray:
    """Standardised length, and the logs of the counts of some marks, [features, texts]."""
    plain = [unicodedata.normalize("NFKC", text) for text in texts]
    sizes = np.log([len(text) + 5 for text in plain])
    marks = [np.log1p([len(mark.findall(text)) for text in plain]) for mark in _MARKS]
    return np.stack([(sizes - sizes.mean()) / (sizes.std() + 1e-9), *marks])


def reversed_pairs(splits: Sequence[Sequence[Pair]]) -> list[np.ndarray]:
    """Whether each pair of each split runs against most of the first split's.

    The first singular vector of (source's letter pairs - target's) tells the two languages apart,
    however many pairs are swapped. If pairs do not fall clearly to its ends, there is one language.
    """
    tables = [_bigrams([p.source for p in s]) - _bigrams([p.target for p in s]) for s in splits]
    axis = np.random.default_rng(0).normal(size=_BUCKETS)
    for _ in range(20):
        axis = tables[0].T @ (tables[0] @ axis)
        axis /= np.linalg.norm(axis) + 1e-12
    scores = tables[0] @ axis
    usual = np.median(abs(scores))
    clear = len(scores) >= 20 and usual > 1.5 * abs(scores).std()
    axis *= 1 if np.median(scores) >= 0 else -1
    return [clear & (table @ axis < -usual / 2) for table in tables]


def _bigrams(texts: Sequence[str]) -> sparse.csr_array:
    """Hashed counts of pairs of letters, as unit vectors, [texts, buckets]."""
    padded = [f" {text[:300].lower()} " for text in texts]
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    rows = np.repeat(np.arange(len(texts)), list(map(len, padded)))
    # In Chinese, Japanese and Korean, a character's block tells more than which of thousands it is.
    codes = np.where(codes < 0x2E80, codes, 0x2E80 + (codes >> 12))
    columns = (codes[:-1] * np.uint32(0x9E37) + codes[1:]) % _BUCKETS
    counts = sparse.csr_array((np.ones(len(columns)), (rows[1:], columns)), (len(texts), _BUCKETS))
    counts = counts.sqrt()
    return counts.multiply(1 / np.sqrt(counts.power(2).sum(axis=1))[:, None]).tocsr()
