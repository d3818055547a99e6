import numpy as np
import pytest

from slotmix import pretrained

from ... import tiny


@pytest.mark.parametrize("prefix", ["", "transformer."])
def test_packed_texts_match_a_numpy_gpt2_run_on_each_alone(tmp_path, prefix):
    weights = tiny.write_gpt2(tmp_path, prefix)
    texts = ["fly to Oslo .", "Hi there", "a b", "<|endoftext|>"]
    found = pretrained.load_language_model(tmp_path).log_perplexities(texts)
    np.testing.assert_allclose(found, [tiny.gpt2_log_perplexity(weights, t) for t in texts], 1e-4)


def test_a_text_of_one_piece_or_none_or_too_many_has_a_perplexity(tmp_path):
    weights = tiny.write_gpt2(tmp_path)
    model = pretrained.load_language_model(tmp_path)
    one, none, many = model.log_perplexities(["a", "", "ab " * 100])
    assert one == pytest.approx(tiny.gpt2_log_perplexity(weights, "a"), abs=1e-4)
    assert none == 0
    assert many == pytest.approx(tiny.gpt2_log_perplexity(weights, "ab " * 13), abs=0.3)
