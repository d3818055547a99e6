import pytest

import slot_induction
from slot_induction import corpus, word_vectors
from slotmix.errors import InputError

LINES = [f"take the {'x' * length} line" for length in range(1, 41)]  # 43 distinct words.


def test_glove_refuses_only_a_vocabulary_past_its_limit(monkeypatch):
    monkeypatch.setattr(word_vectors, "MAX_WORDS", 3)
    settings = slot_induction.GloveSettings(min_count=2, epochs=1)
    assert slot_induction.train_glove(LINES, settings).words == ["line", "take", "the"]
    with pytest.raises(InputError, match="43 words, past the limit of 3; raise --min_count"):
        slot_induction.train_glove(LINES, settings.replace(min_count=1))


def test_induction_refuses_a_vocabulary_past_its_limit(monkeypatch):
    monkeypatch.setattr(corpus, "MAX_WORDS", 40)
    with pytest.raises(InputError, match="distinct words, past the limit of 40"):
        slot_induction.induce(LINES)


def test_induction_refuses_an_utterance_past_its_limit():
    with pytest.raises(InputError, match="10,001 tokens, past the limit of 10,000"):
        slot_induction.induce([*LINES, "word " * 10_001])
