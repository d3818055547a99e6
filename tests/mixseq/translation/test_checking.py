"""Bad pairs are refused before training, and sound ones are not."""

import numpy as np
import pytest

from mixseq import translation
from mixseq.translation.data import checking
from slotmix import formats
from slotmix.errors import InputError
from slotmix.sentence import Pair

PAIRS = list(formats.read_pairs("sample:en_de_train.tsv"))
SOURCES, TARGETS, _ = map(list, zip(*PAIRS))
TURNED = list(map(Pair, TARGETS, SOURCES))


def in_script(first, size):
    """Each word becomes two characters from that block, and there are no spaces or marks."""
    rng, spelling = np.random.default_rng(0), {}
    for word in sorted({word for text in TARGETS for word in text.split()}):
        spelling[word] = "".join(map(chr, first + rng.integers(0, size, 2)))
    return ["".join(map(spelling.get, text.split())) for text in TARGETS]


@pytest.mark.parametrize(
    ("pairs", "dev", "message"),
    [
        (zip(SOURCES, [*TARGETS[:50], *TARGETS[51:], "Ende."]), [], "about pair 51 .* 1 above"),
        (zip(SOURCES, [*TARGETS[:300], *"abc", *TARGETS[300:]]), [], r"about pair 30\d .* 3 below"),
        (PAIRS[:800] + TURNED[800:], [], "--train: 1.% .* other way round .* first pair 801"),
        (PAIRS[:450] + TURNED[450:], [], "other way round"),
        (PAIRS, TURNED[:10], "--dev: 100% .* other way round"),
        (zip(SOURCES, TARGETS[:800] + SOURCES[800:]), [], "untranslated copies .* first pair 801"),
    ],
)
def test_bad_pairs_are_refused_with_the_place(pairs, dev, message):
    with pytest.raises(InputError, match=message):
        translation.train(pairs, dev)


@pytest.mark.parametrize(
    "targets",
    [
        TARGETS,
        in_script(0x4E00, 5000),
        in_script(0x0E01, 40),
        [f"So, {s}" for s in SOURCES],
        SOURCES[::-1],
    ],
)
def test_other_scripts_paraphrases_and_sorted_pairs_raise_no_alarm(targets):
    pairs = list(map(Pair, SOURCES, targets))
    for ordered in (pairs, sorted(pairs, key=lambda pair: len(pair.source))):
        assert checking.slip(ordered) is None
    assert checking.reversed_pairs([pairs])[0].mean() < 0.01


def test_a_long_name_may_be_the_same_in_both_languages():
    texts = "Alpes-de-Haute-Provence", "Acme Wireless Desktop RF-23", "Ein Mann mit Hut und Brille"
    assert [checking.is_copy(Pair(text, text)) for text in texts] == [False, False, True]


@pytest.mark.parametrize(
    "names",
    [
        ("multi30k/train.en.gz", "multi30k/train.de.gz"),
        ("bcontrast/train.en", "bcontrast/train.de"),
        ("ntrex/newstest2019-src.eng.txt", "ntrex/newstest2019-ref.deu.txt"),
    ],
)
def test_public_corpora_raise_no_alarm(data, names):
    pairs = list(formats.read_pairs(*(data / "translation" / name for name in names)))
    assert checking.check(pairs, dev=pairs[-100:]) is None
