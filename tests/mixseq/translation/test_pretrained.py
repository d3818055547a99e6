"""Pretrained models, against what transformers gave for the same files (see record.py)."""

import functools
import json
import struct
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

from mixseq import translation
from mixseq.translation import learning
from mixseq.translation.data.batches import Corpus, Stream
from mixseq.translation.model import transformer
from mixseq.translation.model.search import beam_search
from mixseq.translation.ragged import END
from slotmix.errors import InputError
from slotmix.sentence import Pair

STORED = Path(__file__).parents[2] / "stored/translators"
KINDS = "t5", "mt5", "byt5", "marian", "m2m_100", "nllb"


def load(kind):
    languages = ("eng_Latn", "deu_Latn") if kind == "nllb" else ("en", "de")
    return translation.load_pretrained(STORED / kind, *languages)


def logits_of(model, params, source, target):
    states = np.asarray(jax.jit(model.apply)({"params": params}, source, target))
    return transformer.logits(states, *model.output_layer(params))


@pytest.mark.parametrize("kind", KINDS)
def test_tokens_and_logits_are_those_of_transformers_and_the_export_is_the_original(kind, tmp_path):
    load(kind).save(tmp_path)
    translator = translation.Translator.load(tmp_path)
    expected, rows = safetensors.safe_open(STORED / f"{kind}.safetensors", "numpy"), []
    vocabulary, model, params = translator.vocabulary, translator.model, translator.params
    for side, lead in zip(("source", "target"), vocabulary.leads):
        [tokens] = vocabulary.encode([expected.metadata()[side]], target=side == "target")
        rows.append(np.array([[*lead, *tokens, END]]))
        assert vocabulary.order[rows[-1][0]].tolist() == expected.get_tensor(side).tolist()
        assert vocabulary.decode(tokens) == expected.metadata()[side]
    logits = logits_of(model, params, *rows)
    np.testing.assert_allclose(
        logits[0, ::5], expected.get_tensor("logits")[:, vocabulary.order], atol=1e-4
    )

    translation.export(translator, tmp_path / "out", "transformers")
    ours, theirs = (
        safetensors.numpy.load_file(f / "model.safetensors")
        for f in (tmp_path / "out", STORED / kind)
    )
    assert ours.keys() == theirs.keys()
    for name, weight in theirs.items():
        np.testing.assert_allclose(ours[name], weight, rtol=1e-6)


def test_cached_search_gives_the_score_of_the_whole_decoder_with_relative_positions():
    translator = load("t5")
    model, params, source = translator.model, translator.params, np.array([[9, 8, 7, END]])
    search = functools.partial(beam_search, model=model, beam=2, places=24)
    row, limits = np.array([[5, 6, END, *source[0]]]), np.array([[3, 12]])
    found = jax.jit(search)(params, row, np.zeros((1, 2, 12), int), limits, 1.0)
    found = jax.tree.map(lambda second_turn: second_turn[:, 1], found)
    target = np.asarray(found.tokens[:, 1, : found.length[0, 1]])
    logits = logits_of(model, params, source, target)[0]
    chosen = np.asarray(jax.nn.log_softmax(logits))[np.arange(target.size), target[0]]
    assert chosen.sum() == pytest.approx(float(found.log_prob[0, 1]), abs=1e-4)


def test_a_joined_example_has_its_language_codes_once(counting):
    vocabulary = load("m2m_100").vocabulary
    settings = translation.Training(separate=False, originals=0, batch_tokens=256)
    plan = next(Stream(Corpus.encode(counting, vocabulary, 256), settings).plans())
    sides = jax.jit(learning.rows)(plan.batch())
    for rows, [code] in zip(map(np.asarray, sides), vocabulary.leads):
        starts = (np.insert(rows[:, :-1], 0, END, axis=1) == END) & (rows != 0)
        np.testing.assert_array_equal(rows == code, starts)
    assert np.count_nonzero(sides[1]) == plan.target_tokens


def test_adapters_learn_and_leave_the_embedding_and_other_pieces_free(counting, monkeypatch):
    monkeypatch.setattr("mixseq.translation.training._examples", lambda *_: {})  # A compilation.
    options = {"source_language": "en", "target_language": "de", "adapter_rank": 4}
    settings = translation.Training(
        pretrained=STORED / "m2m_100",
        max_tokens=20_000,
        batch_tokens=256,
        max_length=32,
        learning_rate=0.1,
        **options,
    )
    result, start = translation.train(counting, settings=settings), load("m2m_100")
    assert result.history[-1]["loss"] < 0.8 * result.history[0]["loss"]
    tuned, vocabulary = result.translator.params, result.translator.vocabulary
    assert vocabulary.trained < vocabulary.outputs == len(vocabulary)
    rows = np.argsort(start.vocabulary.order)[vocabulary.order]
    np.testing.assert_array_equal(tuned["embedding"], start.params["embedding"][rows])
    change = tuned["encoder_0"]["expand"]["kernel"] - start.params["encoder_0"]["expand"]["kernel"]
    assert np.linalg.matrix_rank(change, 1e-4) == 4


def test_the_sampled_softmax_counts_every_token_once_on_average():
    counts, steps = np.zeros(9000), 5
    for step in range(steps):
        tokens, log_counts = learning.sampled_outputs(step, 64, 9000)
        np.add.at(counts, np.asarray(tokens), np.exp(log_counts) / steps)
    assert len(tokens) < 2200 and counts == pytest.approx(1, abs=1e-5)


def test_an_export_replaces_an_earlier_one_but_no_other_export_json(tmp_path):
    for _ in range(2):
        translation.export(load("m2m_100"), tmp_path, "ctranslate2")
    (tmp_path / "export.json").write_text("[]")
    with pytest.raises(InputError, match="holds other files"):
        translation.export(load("m2m_100"), tmp_path, "ctranslate2")
    assert (tmp_path / "export.json").read_text() == "[]"


def test_a_ctranslate2_export_can_be_read_to_its_end(tmp_path):
    about = translation.export(load("m2m_100"), tmp_path, "ctranslate2")
    assert about["target_prefix"] == ["__de__"] and about == json.loads(
        (tmp_path / "export.json").read_bytes()
    )
    with (tmp_path / "model.bin").open("rb") as file:

        def read(form):
            return struct.unpack(f"<{form}", file.read(struct.calcsize(f"<{form}")))

        def text():
            return file.read(*read("H"))[:-1].decode()

        assert (read("I"), text(), read("I")) == ((6,), "TransformerSpec", (7,))
        shapes = {}
        for _ in range(*read("I")):
            name = text()
            shapes[name] = read("I" * read("B")[0])
            file.read(read("BI")[1])
        aliases = {text(): text() for _ in range(*read("I"))}
        assert not file.read() and set(aliases.values()) <= set(shapes)
    assert shapes["decoder/layer_1/attention/linear_1/weight"] == (16, 8)


@pytest.mark.parametrize(
    ("kind", "languages", "message"),
    [
        ("nllb", ("en", "de"), "--source_language must be one of its codes, such as eng_Latn"),
        ("marian", (), "--target_language must be one of its codes, such as de, fr"),
        ("t5", (), "needs --source_language and --target_language"),
    ],
)
def test_a_missing_language_is_refused(kind, languages, message):
    with pytest.raises(InputError, match=message):
        translation.load_pretrained(STORED / kind, *languages)


def test_a_script_that_the_model_cannot_write_is_refused():
    with pytest.raises(InputError, match="cannot spell .* targets' tokens, for lack of а"):
        translation.train(
            [Pair("one two", "раз два")] * 9,
            settings=translation.Training(pretrained=STORED / "mt5"),
        )
