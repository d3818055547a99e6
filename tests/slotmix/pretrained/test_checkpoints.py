"""Each architecture and kind of file, against what `record.py` got from transformers."""

import concurrent.futures
import json
import pickle
import shutil
import types
import zipfile
from pathlib import Path

import huggingface_hub.constants
import numpy as np
import pytest

from slotmix import pretrained
from slotmix.errors import InputError
from slotmix.pretrained import defaults, weights

from ... import tiny

STORED = Path(__file__).parents[2] / "stored" / "encoders"
AMHARIC = [["ወደ", "ጎንደር", "መሄድ", "እፈልጋለሁ", "."]]


@pytest.mark.parametrize("name", ["bert", "distilbert", "deberta", "modernbert"])
def test_ids_and_states_are_those_of_transformers(name):
    encoder, expected = (
        pretrained.load_encoder(STORED / name),
        np.load(STORED / name / "expected.npz"),
    )
    pieces = encoder.pieces.of_sentences([text.split() for text in expected["texts"]])
    np.testing.assert_array_equal(pieces.ids, expected["ids"])
    states = encoder.piece_states(pieces, range(encoder.config.depth + 1))
    np.testing.assert_allclose(states, expected["states"], atol=1e-4)
    assert encoder.pieces.last not in encoder.pieces.of_words(["[SEP]"])[0]


class Missing(Exception):
    response = types.SimpleNamespace(status_code=404)


def test_bfloat16_gives_nearly_the_same_states_under_another_key(monkeypatch):
    words, exact = [["Fly", "to", "Oslo"]], pretrained.load_encoder(STORED / "bert")
    monkeypatch.setenv("SLOTMIX_PRECISION", "bfloat16")
    fast = pretrained.load_encoder(STORED / "bert")
    assert fast.checkpoint.cache_key != exact.checkpoint.cache_key
    assert fast.identity == exact.identity
    assert 1e-4 < np.abs(fast.encode(words)[0] - exact.encode(words)[0]).max() < 0.05
    monkeypatch.setenv("SLOTMIX_PRECISION", "half")
    with pytest.raises(InputError, match="give float32 or bfloat16"):
        pretrained.load_encoder(STORED / "bert")


def test_threads_may_share_an_encoder():
    encoder, messages = (
        pretrained.load_encoder(STORED / "bert"),
        [[["to"] * n] for n in range(1, 9)],
    )
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        for message, found in zip(messages, list(pool.map(encoder.encode, messages))):
            np.testing.assert_array_equal(found, encoder.encode(message))


def changed(name, folder, file, changes):
    shutil.copytree(STORED / name, folder, dirs_exist_ok=True)
    old = json.loads((folder / file).read_text()) if (folder / file).exists() else {}
    (folder / file).write_text(json.dumps(old | changes))
    return folder


@pytest.mark.parametrize(
    ("name", "file", "changes", "cause"),
    [
        ("bert", "config.json", {"is_decoder": True}, "is_decoder=True"),
        ("bert", "config.json", {"vocab_size": 100}, "no vector for its added token COVID19"),
        ("bert", "model.safetensors.index.json", {"weight_map": {"a": "b.bin"}}, "needs a b.bin"),
        ("distilbert", "config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "a BertJap"),
        ("deberta", "config.json", {"share_att_key": False}, "not a DeBERTa-v3"),
        ("deberta", "added_tokens.json", {"covid": 41}, "added tokens"),
        ("modernbert", "config.json", {"rope_scaling": {"factor": 2}}, "scales its rotary"),
    ],
)
def test_a_variant_that_would_give_other_numbers_is_refused(tmp_path, name, file, changes, cause):
    with pytest.raises(InputError, match=cause):
        pretrained.load_encoder(changed(name, tmp_path, file, changes))


def test_new_settings_of_a_tokeniser_make_a_new_model(tmp_path):
    folder = changed("distilbert", tmp_path, "tokenizer_config.json", {})
    lower = pretrained.load_encoder(folder).pieces.of_words(["Oslo"])
    changed("distilbert", tmp_path, "tokenizer_config.json", {"do_lower_case": False})
    assert (lower, pretrained.load_encoder(folder).pieces.of_words(["Oslo"])) == ([[7]], [[6]])


def test_a_pytorch_file_may_hold_only_weights(tmp_path):
    changed("deberta", tmp_path, "config.json", {})
    with zipfile.ZipFile(tmp_path / "pytorch_model.bin", "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps({"args": Path("a")}))
    with pytest.raises(InputError, match="not plain weights .*pathlib"):
        pretrained.load_encoder(tmp_path)


def test_the_format_before_pytorch_1_6_is_read_as_strictly(tmp_path):
    table, whole = np.arange(12).reshape(3, 4), (STORED / "unzipped.bin").read_bytes()
    wanted = dict.fromkeys(["float16", "bfloat16", "float64"], table[1])
    found = {name: own.astype(int) for name, own in weights.read(STORED / "unzipped.bin").items()}
    np.testing.assert_equal(found, wanted | {"table": table, "tied": table, "view": table.T[1:]})
    for bad in whole[:15], whole[:300], whole[:-60], pickle.dumps(Path("a")):
        (tmp_path / "bad.bin").write_bytes(bad)
        with pytest.raises(InputError, match="damaged, or not plain weights"):
            weights.read(tmp_path / "bad.bin")


def test_a_revision_is_fetched_once_with_only_the_files_that_it_has(tmp_path, monkeypatch):
    def download(repository, file, revision):
        if not (STORED / "distilbert" / file).exists():
            raise Missing
        folder = tmp_path / f"models--{repository.replace('/', '--')}" / "snapshots" / revision
        folder.mkdir(parents=True, exist_ok=True)
        return shutil.copy(STORED / "distilbert" / file, folder)

    name = "someone/tiny@" + "b" * 40
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for client in download, None:
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", client)
        encoder = pretrained.Encoder(pretrained.load_encoder(name).checkpoint)
        assert encoder.name == name and len(encoder.pieces.of_words(["covid19"])[0]) == 1
    with pytest.raises(InputError, match="could not be downloaded"):
        pretrained.load_encoder("someone/tiny")


def test_the_default_encoder_follows_the_language():
    assert defaults.encoder_for([["Fly", "to", "Oslo"]]) == defaults.ENGLISH
    for other in AMHARIC, [["Ik", "was", "in", "Gent"]]:
        assert defaults.encoder_for(other) == defaults.MULTILINGUAL


def test_an_encoder_refuses_a_script_that_it_cannot_read(tmp_path):
    tiny.write_bert(tmp_path)
    encoder = pretrained.load_encoder(tmp_path)
    encoder.check_reads([["fly", "to", "Oslo", "🙂", "🙂"]] * 9 + AMHARIC)
    with pytest.raises(InputError, match="cannot read 100% of the words, such as ወደ; .*xlm"):
        encoder.check_reads(AMHARIC)
