import numpy as np
import pytest

from mixseq.tagging.model import states
from mixseq.tagging.settings import TaggerSettings
from slotmix import pretrained
from slotmix.pretrained.defaults import ENGLISH, MULTILINGUAL
from slotmix.sentence import Sentence, as_sentences

from .... import tiny

SENTENCES = [["fly", "to", "Xy"], [], ["Oslo"], ["fly", "to", "Xy"]]


def read(settings, sentences):
    return states.Reader(settings)(as_sentences(sentences)).values


def test_states_are_the_encoders_and_are_computed_once_across_readers(settings, monkeypatch):
    settings = settings.replace(layers=(1, 3))
    expected = np.hstack(pretrained.load_encoder(settings.encoder).encode(SENTENCES, (1, 3)))
    first = read(settings, SENTENCES)
    np.testing.assert_allclose(first, expected, atol=4e-3)
    monkeypatch.delattr(pretrained.Encoder, "piece_states")
    np.testing.assert_array_equal(read(settings, SENTENCES), first)


@pytest.mark.parametrize("train_layers", [0, 1])
def test_the_previous_turn_changes_the_states_but_has_none_of_its_own(settings, train_layers):
    settings = settings.replace(layers=(3,), train_layers=train_layers)
    answer = Sentence.from_text("Oslo today", meta={"previous_turn": "fly to"})
    alone, after = (states.Reader(settings, context)([answer]).values for context in (False, True))
    whole = read(settings, ["fly to Oslo today"])
    assert alone.shape == after.shape and np.abs(alone - after).max() > 0.1
    np.testing.assert_array_equal(after, np.delete(whole, np.arange(2) + train_layers, axis=0))


def test_the_cache_tells_apart_encoders_layers_and_word_boundaries(settings, tmp_path):
    tiny.write_bert(tmp_path, seed=1)
    changes = [{}, {"encoder": str(tmp_path)}, {"layers": (0, 1, 3)}, {"train_layers": 1}]
    texts = [["to Oslo", "a"]], [["to", "Oslo a"]]
    found = [read(settings.replace(**c), text) for c in changes for text in texts]
    assert len({values.tobytes() for values in found}) == 7  # As pieces, the two texts are one.


@pytest.mark.parametrize(
    ("layers", "train_layers", "expected"),
    [
        ((1, 3), 0, ((1, 3), (), (1, 3))),
        ((1, -1), 1, ((1, 2), (3,), (1, 3))),
        ((1, 2), 2, ((0,), (1, 2), (1, 2))),
        ((1,), -1, ((0,), (1, 2, 3), (1, 3))),
    ],
)
def test_one_setting_moves_the_frozen_boundary(settings, layers, train_layers, expected):
    assert (
        states.Reader(settings.replace(layers=layers, train_layers=train_layers)).layers == expected
    )


def test_only_a_sentence_in_capitals_is_recased(encoder):
    pieces = pretrained.load_encoder(encoder).pieces
    shouted = ["FLY", "TO", "OSLO", "NATO", "ZOE", "3", "I"]
    assert states.recase(shouted, pieces) == ["fly", "to", "Oslo", "NATO", "Zoe", "3", "I"]
    assert states.recase(["visit", "the", "OSLO"], pieces) == ["visit", "the", "OSLO"]


def test_the_default_encoder_suits_the_text():
    def chosen(text, **options):
        return TaggerSettings(**options).for_text([Sentence.from_text(text)]).encoder

    assert chosen("a table for two at the usual place, please 😀 " * 5 + "café") == ENGLISH
    assert chosen("我想吃泰式料理") == chosen("Einen Tisch für zwei, bitte") == MULTILINGUAL
    assert chosen("Ik wil een tafel in het centrum, maar die is al weg") == MULTILINGUAL
    assert chosen("Saya mau pesan meja untuk dua orang") == MULTILINGUAL
    assert chosen("我想吃泰式料理", encoder="mine") == "mine"


def test_a_replaced_tokeniser_is_not_served_the_old_states(settings, tmp_path):
    tiny.write_bert(tmp_path)
    settings, file = settings.replace(encoder=str(tmp_path)), tmp_path / "tokenizer.json"
    before = read(settings, [["Oslo"], ["Rome"]])
    file.write_text(file.read_text().replace('"Oslo"', '"Bergen"'))
    after = read(settings, [["Oslo"], ["Rome"]])
    assert (before[0] != after[0]).any() and np.allclose(before[1], after[1], atol=4e-3)
