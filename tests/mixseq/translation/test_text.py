"""Augmenting and scoring, which need no model."""

import itertools
import unicodedata

import pytest
import sacrebleu

from mixseq.translation import Augmenting, Scoring, augment, evaluate, scores
from slotmix.errors import InputError

PAIRS = [(f"s{i} the w{i % 7}", f"t{i}", f"d{i // 5}") for i in range(103)]


def numbers(text):
    return [int(word[1:]) for word in text.split() if word[0] in "st" and word[1:].isdigit()]


@pytest.mark.parametrize("mix", ["random", "context", "length", "similar"])
def test_every_original_is_kept_and_every_join_is_aligned(mix):
    mixed = augment(PAIRS, Augmenting(mix=mix, parts=3, window=20))
    lines = list(mixed)
    for source, target, _ in lines:
        ids = numbers(source)
        assert [source, target] == [" <sep> ".join(PAIRS[i][side] for i in ids) for side in (0, 1)]
        assert mix != "context" or ids == [
            i for i in range(ids[0], ids[-1] + 1) if i // 5 == ids[0] // 5
        ]
    assert sorted(p[:2] for p in lines if "<sep>" not in p.source) == sorted(p[:2] for p in PAIRS)
    assert mixed.counts["joined"] == mixed.counts["originals"] == len(lines) / 2 == 103


def test_the_seed_decides_the_output():
    first, again, other = (list(augment(PAIRS, Augmenting(seed=s, drop=0.1))) for s in (1, 1, 2))
    assert first == again != other


def test_an_endless_corpus_is_read_a_window_at_a_time():
    counter = itertools.count()
    next(iter(augment(((f"s{i}", f"t{i}") for i in counter), Augmenting(window=100))))
    assert next(counter) <= 2000  # One block.


@pytest.mark.parametrize(("separator", "glue"), [("</s>", " </s> "), ("", " ")])
def test_a_separator_of_ones_own(separator, glue):
    lines = augment([("a", "x"), ("b", "y")], Augmenting(separator=separator, originals=0))
    assert sorted(line[:2] for line in lines) == [
        (f"a{glue}b", f"x{glue}y"),
        (f"b{glue}a", f"y{glue}x"),
    ]


def test_noise_leaves_the_separator_and_the_target_alone():
    for source, target, _ in augment(PAIRS, Augmenting(blank=1, originals=0, placeholder="_")):
        assert source == "_ _ _ <sep> _ _ _" and len(numbers(target)) == 2


def test_a_join_too_long_is_drawn_again_and_the_original_kept():
    lines = list(augment([*PAIRS, ("long " * 50, "t")], Augmenting(max_length=8)))
    assert len(lines) == 208 and [p.source for p in lines if "long" in p.source] == ["long " * 50]


def test_context_without_documents_says_what_is_missing():
    with pytest.raises(InputError, match="needs document boundaries"):
        next(iter(augment([pair[:2] for pair in PAIRS], Augmenting(mix="context"))))


GOLD = [f"The {i} dogs run over field {i % 7}, barking." for i in range(60)]
GOOD = [text.replace("dogs", "cats") if i % 3 else text for i, text in enumerate(GOLD)]


def test_scores_and_signatures_are_sacrebleus():
    found = evaluate(GOLD, GOOD)
    assert found["bleu"] == sacrebleu.corpus_bleu(GOOD, [GOLD]).score
    assert found["chrf"] == sacrebleu.corpus_chrf(GOOD, [GOLD]).score
    assert "tok:13a" in found["bleu_signature"]
    shouted = evaluate(
        GOLD, [t.upper() for t in GOLD], scoring=Scoring(tokenize="none", lowercase=True)
    )
    assert shouted["bleu"] == pytest.approx(100) and "tok:none" in shouted["bleu_signature"]


def test_several_references_may_be_uneven_and_chrf_plus_plus_counts_words():
    listed = [[gold, good] if i % 2 else gold for i, (gold, good) in enumerate(zip(GOLD, GOOD))]
    second = [good if i % 2 else None for i, good in enumerate(GOOD)]
    found = evaluate(listed, GOOD)
    assert found["bleu"] == sacrebleu.corpus_bleu(GOOD, [GOLD, second]).score
    assert found["chrf++"] == sacrebleu.corpus_chrf(GOOD, [GOLD, second], word_order=2).score


def test_the_bootstrap_tells_a_real_difference_from_chance():
    def against(other):
        return evaluate(GOLD, GOOD, other)["against"]

    worse = against([text.replace("run", "walk") for text in GOOD])
    assert worse["bleu_p_value"] < 0.01 and worse["bleu_difference"] > 0
    like = [t.replace("dogs", "cats") if i % 3 != 1 or i == 1 else t for i, t in enumerate(GOLD)]
    assert against(like)["bleu_p_value"] > 0.1
    assert against(GOOD)["bleu_p_value"] == 1


@pytest.mark.parametrize(
    ("gold", "tokenizer"), [("我想吃泰式料理", "zh"), ("私はタイ料理が好きです", "char")]
)
def test_scripts_without_spaces_are_not_scored_as_one_word(gold, tokenizer):
    found = evaluate([gold], [gold[:-1]])
    assert found["bleu"] > 50 and f"tok:{tokenizer}" in found["bleu_signature"]


def test_decomposed_references_are_the_words_that_a_model_writes_composed():
    written = ["Tôi muốn đặt một bàn ở nhà hàng"]
    gold = [unicodedata.normalize("NFD", written[0])]
    found = evaluate(gold, written, gold)
    [band] = scores.bleu_by_length([8], gold, written, Scoring())
    figures = found["bleu"], found["chrf"], found["against"]["bleu"], band["bleu"]
    assert [*figures, scores.bleu(gold, written, Scoring())] == pytest.approx([100] * 5)
    assert found["bleu_signature"] == evaluate(written, written)["bleu_signature"] + "|norm:nfc"


def test_unequal_lists_are_refused_with_both_counts():
    with pytest.raises(InputError, match="60 sentences but predicted has 59"):
        evaluate(GOLD, GOOD[1:])
