import types

import huggingface_hub.constants
import numpy as np
import pytest

from slotmix import pretrained
from slotmix.errors import InputError
from slotmix.pretrained import architectures, bert

from ... import tiny

SENTENCES = [["fly", "to", "Oslo"], [], ["meet", "Zoe", "in", "Rome", "today", "."], ["a"]]


def pieces_of(word):
    spelled = [word] if word in tiny.VOCABULARY else [word[0], *(f"##{c}" for c in word[1:])]
    return [tiny.VOCABULARY.index(piece) for piece in spelled]


def expected(weights, words, layer, first_position=0):
    ids = [pieces_of(word) for word in words]
    states = iter(tiny.bert(weights, [2, *sum(ids, []), 3], first_position)[layer][1:])
    return [np.mean([next(states) for _ in word], 0) for word in ids]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bert")
    weights = tiny.write_bert(folder)
    return pretrained.load_encoder(folder), weights


@pytest.mark.parametrize(
    ("layout", "first_position"),
    [
        ({}, 0),
        ({"prefix": "bert.", "old_names": True}, 0),
        ({"model_type": "roberta", "prefix": "roberta."}, 2),
    ],
)
def test_packed_sentences_match_a_numpy_bert_run_on_each_alone(tmp_path, layout, first_position):
    weights = tiny.write_bert(tmp_path, **layout)
    encoder = pretrained.load_encoder(tmp_path)
    for layer, found in zip((2, 0, 3), encoder.encode(SENTENCES, (2, 0, -1))):
        rows = [expected(weights, words, layer, first_position) for words in SENTENCES]
        np.testing.assert_allclose(found, sum(rows, []), atol=1e-4)


def test_a_long_sentence_is_windowed_and_every_word_has_context(model):
    encoder, weights = model
    words = list(np.random.default_rng(0).choice(tiny.WORDS, 200))
    (found,) = encoder.encode([words])
    size = tiny.POSITIONS - 2
    windows = [expected(weights, words[a : a + size], 3) for a in range(201 - size)]
    for word, vector in enumerate(found):
        starts = range(max(word - size + 1, 0), min(word + 1, len(windows)))
        (start,) = [a for a in starts if np.allclose(vector, windows[a][word - a], atol=1e-4)]
        assert word - start >= min(word, 4) and start + size - word > min(199 - word, 4)


def test_every_word_gets_a_vector_and_special_tokens_are_text(model):
    encoder, _ = model
    words = ["\u200b", "\u3000", "[SEP]", "to Oslo", "x" * 90, "to"]
    ids = encoder.pieces.of_words(words)
    assert ids[0] == ids[1] == [encoder.pieces.unknown] and encoder.pieces.last not in ids[2]
    (found,) = encoder.encode([words])
    assert found.shape == (6, tiny.WIDTH) and np.abs(found).sum(1).min() > 1
    assert encoder.encode([])[0].shape == encoder.encode([[]])[0].shape == (0, tiny.WIDTH)


def test_a_words_input_vector_is_the_mean_of_its_pieces(model):
    encoder, weights = model
    table = weights["embeddings.word_embeddings.weight"]
    means = [table[pieces_of(word)].mean(0) for word in ("Oslo", "Zoe")]
    np.testing.assert_allclose(encoder.embed_words(["Oslo", "Zoe"]), means, atol=1e-6)


def test_layers_above_the_highest_asked_for_are_not_even_read(tmp_path, monkeypatch):
    tiny.write_bert(tmp_path)
    encoder, read = pretrained.load_encoder(tmp_path), []
    tensor = encoder.checkpoint.tensor
    monkeypatch.setattr(encoder.checkpoint, "tensor", lambda *a: read.append(a[0]) or tensor(*a))
    encoder.encode(SENTENCES, layers=(1,))
    assert {name.split(".")[2] for name in read if name.startswith("encoder.")} == {"0"}


def test_a_folder_with_new_weights_is_a_new_model(tmp_path):
    tiny.write_bert(tmp_path)
    before = pretrained.load_encoder(tmp_path)
    assert pretrained.load_encoder(tmp_path) is before
    tiny.write_bert(tmp_path, seed=1)
    assert pretrained.load_encoder(tmp_path).checkpoint.fingerprint != before.checkpoint.fingerprint


def test_the_hub_is_asked_only_for_what_is_not_cached(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    repository = tmp_path / "models--someone--tiny"
    tiny.write_bert(repository / "snapshots" / ("a" * 40))
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("a" * 40)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    assert pretrained.load_encoder("someone/tiny").encode([["a"]])[0].shape == (1, tiny.WIDTH)
    with pytest.raises(InputError, match="someone/other: .* could not be downloaded .* connection"):
        pretrained.load_encoder("someone/other")


@pytest.mark.parametrize("file", ["config.json", "tokenizer.json", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(tmp_path, file):
    tiny.write_bert(tmp_path)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:50])
    with pytest.raises(InputError, match=f"{file}: damaged"):
        pretrained.load_encoder(tmp_path)
    (tmp_path / file).unlink()
    with pytest.raises(InputError, match=f"needs a {file}"):
        pretrained.load_encoder(tmp_path)


def test_a_wrong_model_or_layer_is_refused(model, tmp_path):
    tiny.write_gpt2(tmp_path)
    with pytest.raises(InputError, match="type gpt2; give one of bert"):
        pretrained.load_encoder(tmp_path)
    with pytest.raises(InputError, match="no layer 4; its layers are 0 to 3"):
        model[0].encode(SENTENCES, layers=(4,))


def test_a_new_architecture_is_a_module_and_a_row(model, tmp_path, monkeypatch):
    tiny.write_bert(tmp_path, prefix="novel.")
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"bert"', '"novel"'))
    own = {"PREFIXES": ("novel",), "read_config": lambda _: model[0].config}
    row = types.SimpleNamespace(**vars(bert) | own), pretrained.Encoder
    monkeypatch.setitem(architectures.ARCHITECTURES, "novel", row)
    found = pretrained.load_encoder(tmp_path).encode(SENTENCES)
    np.testing.assert_array_equal(found, model[0].encode(SENTENCES))


def test_identity_ignores_how_a_model_was_saved_but_not_its_weights(tmp_path):
    tiny.write_bert(tmp_path / "plain")
    tiny.write_bert(tmp_path / "again", prefix="bert.", old_names=True)
    tiny.write_bert(tmp_path / "sibling", seed=1)
    config = tmp_path / "again/config.json"
    config.write_text(config.read_text().replace("{", '{"transformers_version": "9.9", ', 1))
    plain, again, sibling = (
        pretrained.load_encoder(tmp_path / name).identity for name in ("plain", "again", "sibling")
    )
    assert plain == again != sibling


def test_running_text_gives_each_word_pieces_between_the_special_ones(tmp_path):
    tiny.write_bert(tmp_path)
    pieces = pretrained.load_encoder(tmp_path).pieces
    sentences = [["to", "Oslo", ",", "Rome"], ["\u200b", "東", "京"]]
    glued = [[False, False, True, False], [False, True, True]]
    for ours, apart in zip(
        pieces.of_running_text(sentences, glued), pieces.of_sentences(sentences)
    ):
        np.testing.assert_array_equal(ours, apart)
