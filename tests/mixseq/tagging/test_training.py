import itertools

import jax
import numpy as np
import pytest
import scipy.special

from mixseq import tagging
from mixseq.tagging import fitting, learning, preparation
from mixseq.tagging.data.batches import Examples, lay_out
from mixseq.tagging.data.generation import Generator
from mixseq.tagging.model.states import Reader
from slotmix import formats, pretrained, span_scores
from slotmix.errors import InputError
from slotmix.nn import layers
from slotmix.run import Run
from slotmix.runtime.disk_cache import Cache
from slotmix.sentence import Sentence
from slotmix.spans import Span

from ... import tiny


@pytest.fixture(scope="module")
def trained(pool, held_out, settings):
    return tagging.train(pool, settings, test=held_out)


def beliefs(tagger, sentences):
    (beliefs,) = tagger.weigh(sentences)
    return beliefs.scores


def test_fault_soft_labels_give_the_gradient_of_cross_entropy():
    logits = np.random.default_rng(0).normal(size=(2, 5)).astype(np.float32)
    pairs, weight = np.array([[1, 3], [0, 0]]), np.array([0.7, 0.2], np.float32)
    gradient = jax.grad(lambda x: learning.soft_cross_entropy(x, pairs, weight).sum())(logits)
    targets = [[0, 0.7, 0, 0.3, 0], [1, 0, 0, 0, 0]]
    np.testing.assert_allclose(gradient, scipy.special.softmax(logits, 1) - targets, atol=1e-6)
    one = learning.soft_cross_entropy(logits[0], [1, 3], 0.7)
    assert one == pytest.approx(learning.soft_cross_entropy(logits, pairs, weight)[0])


@pytest.mark.parametrize("mixup", ["subsequence", "mention"])
@pytest.mark.parametrize("train_layers", [0, 1])
def test_fault_each_label_stands_at_the_first_place_of_its_word(
    pool, settings, train_layers, mixup
):
    settings = settings.replace(train_layers=train_layers, mixup=mixup)
    generator = Generator(pool, settings)
    states = Reader(settings)(pool)
    mixed = generator.draw(np.random.default_rng(0), 50)
    places = lay_out(mixed, mixed, generator.tags, states)
    words = np.stack([mixed.first, mixed.second], 1)
    np.testing.assert_array_equal(places.sources[places.counted], states.word_starts[words])
    np.testing.assert_array_equal(places.tags[places.counted], generator.tags[words])
    np.testing.assert_array_equal(places.weight[places.counted], mixed.weight)
    if train_layers:
        ids = pretrained.load_encoder(settings.encoder).pieces.of_sentences
        read = ids([sentence.words for sentence in pool]).ids[places.sources[:, 0]]
        spelled = np.split(np.array(generator.words)[mixed.first], mixed.lengths.cumsum()[:-1])
        np.testing.assert_array_equal(read, ids([list(part) for part in spelled]).ids)


@pytest.mark.parametrize("mix_space", ["states", "words"])
def test_fault_mixed_sentences_reach_the_batches_with_their_soft_labels(pool, settings, mix_space):
    settings = settings.replace(mixup="subsequence", mix_space=mix_space)
    examples = Examples(Generator(pool, settings), Reader(settings), settings)
    batches = list(itertools.islice(examples.batches(), 6))
    batch = learning.Batch(*map(np.concatenate, zip(*batches)))
    soft = batch.counted & (batch.tags[..., 0] != batch.tags[..., 1])
    assert soft.sum() > 20 and (batch.weight[soft] < 1).all()
    blended = batch.sources[soft][:, 0] != batch.sources[soft][:, 1]
    assert blended.all() if mix_space == "states" else not blended.any()
    np.testing.assert_equal(next(examples.batches(5)), batches[5])


def test_fault_mixup_gets_no_more_steps_than_its_baseline(pool, settings, monkeypatch):
    steps = []
    monkeypatch.setattr(
        fitting.loop, "fit", lambda _, state, *a, **k: steps.append(k["steps"]) or state
    )
    for mixup, space in [("none", "states"), ("subsequence", "states"), ("mention", "words")]:
        own = settings.replace(steps=None, mixup=mixup, mix_space=space)
        fitting.fit(*preparation.prepare(pool * 30, own))
    assert len(set(steps)) == 1 and steps[0] > fitting.MIN_STEPS


def test_dropout_drops_its_share_of_each_row_and_column_and_keeps_the_mean():
    kept = np.asarray(layers.dropout(jax.random.key(0), np.ones((500, 500), np.float32), 0.3))
    assert kept.mean() == pytest.approx(1, abs=0.01)
    assert all(np.abs((kept == 0).mean(axis) - 0.3).max() < 0.1 for axis in (0, 1))


def test_a_toy_task_is_learned(trained):
    assert trained.summary["f1"] > 95 and trained.summary["finished"]


@pytest.mark.parametrize("train_layers", [1, -1])
def test_the_encoders_top_layers_train_from_their_pretrained_weights(
    pool, held_out, settings, train_layers
):
    settings = settings.replace(train_layers=train_layers, encoder_learning_rate=1e-3)
    result = tagging.train(pool, settings, test=held_out)
    encoder, params = pretrained.load_encoder(settings.encoder), result.tagger.variables["params"]
    numbers = [2] if train_layers == 1 else [1, 2, 3]
    assert {name for name in params if name.startswith("layer")} == {f"layer_{n}" for n in numbers}
    for number in numbers:
        before, after = encoder.params(number), params[f"layer_{number}"]
        assert 1e-4 < np.abs(after["query"]["kernel"] - before["query"]["kernel"]).max() < 0.1
    assert result.summary["f1"] > 90
    assert len(result.predict([["Xy"] * 300])[0].spans) > 250


def test_a_sentence_is_tagged_alike_alone_and_among_others(trained, held_out):
    alone = np.concatenate([beliefs(trained.tagger, [sentence]) for sentence in held_out])
    np.testing.assert_allclose(beliefs(trained.tagger, held_out), alone, atol=2e-3)  # float16


def test_every_record_is_tagged_however_long_or_odd(trained):
    long = ["fly", "to", "Oslo"] * 3000
    found = trained.predict(["", long, ["\u200b", "[SEP]", "Anna"], "meet  Boris"])
    assert [len(sentence) for sentence in found] == [0, 9000, 3, 2]
    assert found[0].spans == () and found[1].tags == ["O", "O", "B-city"] * 3000
    assert found[2].tags[2] == "B-person" and found[3].value(found[3].spans[0]) == "Boris"
    assert trained.predict([]) == [] and trained.predict([""])[0].spans == ()


def test_a_long_sentence_is_learned_to_its_end(settings):
    sentence = Sentence.from_tokens(["the"] * 400 + ["Oslo"], ["O"] * 400 + ["B-city"])
    assert tagging.train([sentence], settings, test=[sentence]).summary["f1"] == 100


def test_a_document_is_learned_and_tagged_as_its_sentences(pool, settings, trained):
    text, spans, words = "\n".join(s.text for s in pool), [], 0
    for sentence in pool:
        spans += [Span(a + words, b + words, label) for a, b, label in sentence.spans]
        words += len(sentence)
    document = Sentence.from_text(text, spans=tuple(spans))
    parts = formats.split_document(document)
    assert len(document) > 400 and len(parts) >= len(pool)
    whole, apart = (tagging.train(given, settings).tagger for given in ([document], parts))
    np.testing.assert_equal(whole.variables, apart.variables)

    # A span across every line end must not keep the lines together.
    covered = document.with_spans([Span(0, len(document), "city")])
    [found] = trained.predict([covered])
    assert found.text == text and found.spans == trained.predict([text])[0].spans
    unlabelled = formats.split_document(document.with_spans(None))
    np.testing.assert_allclose(beliefs(whole, [covered]), beliefs(whole, unlabelled), atol=2e-3)


def test_a_saved_result_loads_and_shows_itself(trained, held_out, tmp_path):
    trained.save(tmp_path)
    loaded = tagging.Result.load(tmp_path)
    np.testing.assert_array_equal(
        beliefs(loaded.tagger, held_out), beliefs(trained.tagger, held_out)
    )
    assert loaded.summary["test"] == trained.summary["test"]
    assert "Scores by type" in loaded._repr_html_() and "array" not in repr(loaded)

    tiny.write_bert(tmp_path / "moved")
    moved = tagging.Tagger.load(tmp_path, encoder=str(tmp_path / "moved"))
    assert moved.predict(held_out) == trained.predict(held_out)
    tiny.write_bert(tmp_path / "other", seed=1)
    with pytest.raises(InputError, match="not the encoder that this tagger was trained on"):
        tagging.Tagger.load(tmp_path, encoder=str(tmp_path / "other"))


def test_resumed_equals_uninterrupted(pool, held_out, settings, trained, tmp_path):
    stopped = tagging.train(pool, settings, run=Run(tmp_path, max_minutes=1e-9))
    assert not stopped.summary["finished"] and stopped.summary["steps"] == 1
    assert "time limit" in stopped.html() and len(stopped.predict(held_out)) == len(held_out)
    resumed = tagging.train(pool, settings, run=Run(tmp_path))
    np.testing.assert_array_equal(
        beliefs(resumed.tagger, held_out), beliefs(trained.tagger, held_out)
    )


def test_the_report_keeps_text_as_text_and_shows_perplexities(settings, gpt2):
    tag = "B-<b>"
    pool = [Sentence.from_tokens([f"<script>{n}", c], ["O", tag]) for n, c in enumerate("abcdef")]
    changes = {"mixup": "mention", "mix_space": "words", "discriminator": gpt2}
    page = tagging.train(pool, settings.replace(**changes), test=pool).html()
    assert "&lt;script&gt;" in page and "<script>" not in page and "<b>" not in page
    assert "· perplexity" in page


def test_perplexities_are_of_the_mix_as_it_reads_and_of_its_parents(pool, settings, gpt2):
    trained = tagging.train(pool, settings := settings.replace(mixup="span", steps=2))
    result = tagging.train(pool, settings.replace(perplexity_model=gpt2))
    np.testing.assert_equal(result.tagger.variables, trained.tagger.variables)
    examples, model = result.summary["mixed_examples"], pretrained.load_language_model(gpt2)
    assert any(example["read_as"] != example["tokens"] for example in examples)
    for example in examples[:3]:
        texts = [example["read_as"], *(parent["tokens"] for parent in example["parents"])]
        expected = np.exp(model.log_perplexities([" ".join(words) for words in texts]))
        found = [example["perplexity"], *example["parent_perplexities"]]
        np.testing.assert_allclose(found, expected, rtol=1e-3)
    assert result.html().count("· perplexity") == 3 * len(examples)


def test_a_run_goes_on_without_its_perplexity_model(pool, settings, tmp_path):
    result = tagging.train(pool, settings.replace(perplexity_model=str(tmp_path), steps=1))
    assert result.summary["finished"] and "needs a config.json" in result.html()


def test_the_time_limit_stops_a_long_encoding_and_leaves_a_tagger(
    pool, held_out, settings, tmp_path
):
    late = Sentence.from_tokens(["last"], ["B-late"])
    stopped = tagging.train([*pool * 7, late], settings, run=Run(tmp_path, max_minutes=1e-9))
    assert not stopped.summary["finished"] and stopped.predict([["last"]])[0].tags != ["B-late"]
    assert span_scores.score(held_out, stopped.predict(held_out))["f1"] > 90
    assert not (tmp_path / "checkpoints").exists()


def test_the_time_limit_never_puts_a_stopgap_in_place_of_a_trained_tagger(pool, settings, tmp_path):
    labelled = [*pool * 7, Sentence.from_tokens(["last"], ["B-late"])]
    finished = tagging.train(labelled, settings, run=Run(tmp_path))
    again = tagging.train(labelled, settings, run=Run(tmp_path, max_minutes=1e-9))
    assert again.summary["finished"]
    np.testing.assert_equal(again.tagger.variables, finished.tagger.variables)


def test_tagging_writes_nothing_to_the_cache(trained, tmp_path, monkeypatch):
    trained.save(tmp_path)
    monkeypatch.setenv("SLOTMIX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Cache, "_transaction", lambda _: pytest.fail("it opened the cache"))
    for tagger in (trained, tagging.Tagger.load(tmp_path), tagging.Result.load(tmp_path)):
        assert tagger.predict(["a secret trip to Oslo"])[0].tags[-1] == "B-city"
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    "tokens",
    [
        ["ann77@example.com"],
        ["ann77", "@", "example", ".", "com"],
        ["4111", "1111", "1111", "7777"],
    ],
)
def test_a_saved_tagger_holds_no_text_and_its_report_nothing_private(settings, tmp_path, tokens):
    labelled = [
        Sentence.from_tokens([city, *rest], ["B-city", *["O"] * len(rest)])
        for city in ("Oslo", "Rome", "Paris", "Bern")
        for rest in (["today"], ["today", "."], ["to", *tokens])
    ]
    tagging.train(labelled, settings.replace(steps=1)).save(tmp_path)
    assert b"today" not in (tmp_path / "model.safetensors").read_bytes()
    for text in (tmp_path / "result.json").read_text(), tagging.Result.load(tmp_path).html():
        assert "today" in text and "ann77" not in text and "1111" not in text.split("Mixed s")[-1]


def test_nothing_to_learn_is_refused(pool, settings):
    with pytest.raises(InputError, match="nothing to learn"):
        tagging.train([sentence.with_spans(()) for sentence in pool], settings)
    with pytest.raises(InputError, match="training sentence 1: has no labels"):
        tagging.train(["raw text"], settings)
    with pytest.raises(InputError, match="has only 3 layers"):
        tagging.train(pool, settings.replace(train_layers=4))
