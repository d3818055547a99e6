import jax
import numpy as np
import pytest

from mixseq import tagging
from mixseq.tagging import mixing, pairing
from mixseq.tagging.data.generation import Generator
from mixseq.tagging.data.vocabulary import Vocabulary
from slotmix import pretrained
from slotmix.runtime import batching
from slotmix.sentence import Sentence


def draw(pool, count=300, **options):
    """Yields each mixed sentence as (host, donor, first words, second words, weights).

    A word is (sentence, position).
    """
    generator = Generator(pool, tagging.MixupSettings(**options))
    mixed = generator.draw(np.random.default_rng(0), count)
    assert len(mixed.lengths) == count
    where = [(number, at) for number, sentence in enumerate(pool) for at in range(len(sentence))]
    columns = (batching.split(column, mixed.lengths) for column in mixed[:3])
    for (host, donor), first, second, weights in zip(mixed.parents, *columns):
        assert host != donor
        yield host, donor, [where[i] for i in first], [where[i] for i in second], weights


@pytest.mark.parametrize("mixup", ["whole", "subsequence", "label_constrained"])
def test_a_mix_lays_a_dense_window_of_the_donor_over_one_of_the_host(pool, mixup):
    options = {"mixup": mixup, "window": 3, "density": 0.6, "min_admitted": 0}
    for host, donor, first, second, weights in draw(pool, **options):
        assert first == [(host, at) for at in range(len(pool[host]))]
        inside = [at for at in range(len(first)) if first[at] != second[at]]
        size = len(pool[host]) if mixup == "whole" else 3
        assert inside == list(range(inside[0], inside[0] + size))
        start = second[inside[0]][1]
        assert [second[at] for at in inside] == [(donor, start + k) for k in range(size)]
        assert len(set(weights[inside])) == 1 and (np.delete(weights, inside) == 1).all()

        ours, theirs = pool[host].tags[inside[0] :][:size], pool[donor].tags[start:][:size]
        assert all(1 - tags.count("O") / size >= 0.6 - 1e-9 for tags in (ours, theirs))
        assert mixup != "label_constrained" or ours == theirs
        assert mixup != "whole" or len(pool[donor]) == size


def test_a_window_is_written_into_both_parents_with_weights_from_the_beta(pool):
    drawn = list(draw(pool, 2000, mixup="subsequence", window=2, alpha=8))
    for one, twin in zip(drawn[::2], drawn[1::2]):
        assert one[:2] == twin[1::-1] and one[4].min() + twin[4].min() == pytest.approx(1)
    assert np.std([mix[4].min() for mix in drawn]) == pytest.approx((4 * 17) ** -0.5, rel=0.1)


def test_mention_replacement_swaps_one_span_for_another_of_its_type(pool):
    for host, donor, first, second, _ in draw(pool, mixup="mention"):
        own = [(host, at) for at in range(len(pool[host]))]
        assert first == second
        assert first in [
            own[: old.start] + [(donor, at) for at in range(new.start, new.end)] + own[old.end :]
            for old in pool[host].spans
            for new in pool[donor].spans
            if old.label == new.label
        ]


def test_span_mixup_blends_two_whole_spans_of_one_length(pool):
    types = set()
    for host, donor, first, second, _ in draw(pool, mixup="span"):
        inside = [(ours[1], theirs[1]) for ours, theirs in zip(first, second) if ours != theirs]
        found = [
            {(span.start, span.end): span.label for span in pool[parent].spans}[at[0], at[-1] + 1]
            for parent, at in zip((host, donor), zip(*inside))
        ]
        types.add(tuple(found))
    assert len(types) == 4


def test_the_pairing_function_adapts_to_few_spans_but_admits_no_window_of_all_o():
    tags, lengths = np.array([1, 0, 0, 0, 0] * 2 + [0] * 30), np.full(8, 5)

    def admitted(**options):
        return pairing.subsequence(
            tags, lengths, tagging.MixupSettings(**options)
        ).sentence.tolist()

    assert admitted(density=0.6, min_admitted=0) == []
    assert admitted(density=0.6, min_admitted=0.25) == admitted(min_admitted=1) == [0, 1]
    assert admitted(density=0) == list(range(8))


def test_long_sentences_mix_whole():
    pool = [Sentence.from_tokens(["a"] * 700, ["O"] * 699 + ["B-x"])] * 2
    assert all(len(mix[2]) == 700 for mix in draw(pool, 3, mixup="subsequence"))


@pytest.mark.parametrize("mixup", ["none", *pairing.MIXUPS])
def test_a_corpus_with_no_pairs_gives_no_mixes(mixup, encoder):
    settings = tagging.MixupSettings(mixup=mixup, encoder=encoder)
    assert tagging.augment([Sentence.from_tokens(["Oslo"], ["B-city"])], settings) == []
    assert tagging.augment([], settings) == []


def test_a_researchers_own_mixup_is_used(pool):
    def openings(tags, lengths, settings):
        zeros = np.zeros_like(lengths)
        return pairing.Stretches(np.arange(len(lengths)), zeros, zeros + 1, zeros)

    for _, donor, first, second, _ in draw(pool, mixup=openings):
        assert second == [(donor, 0), *first[1:]]


def test_a_blend_becomes_the_nearest_word_that_is_not_a_parent():
    angles = {"east": 0, "East": 1, "low": 20, ".": 45, "high": 70, "north": 90}
    angles |= {word + "-": angle + 180 for word, angle in angles.items() if word != "."}

    def embed(words):
        radians = np.radians([angles.get(word, 0) for word in words])
        return np.stack([np.cos(radians), np.sin(radians)], 1)

    vocabulary = Vocabulary([list(angles)], embed)
    weights = np.array([0.99, 0.55, 0.4, 0.5, 0.3])
    found = vocabulary.nearest(["east"] * 4 + [","], ["north"] * 3 + ["east", "."], weights)
    assert found == ["low", "low", "high", "east", "."]


def test_fault_generated_words_are_whole_real_words_and_rare_names_are_not_unknown(pool, encoder):
    settings = tagging.MixupSettings(mixup="subsequence", encoder=encoder, window=3)
    generator = Generator(pool, settings)
    generated = generator.generate(np.random.default_rng(0))
    words = [word for sentence in generated.sentences for word in sentence.words]
    real = generator.words
    blends = [
        (word, real[a], real[b])
        for word, a, b in zip(words, *generated.mixed[:2], strict=True)
        if real[a].lower() != real[b].lower() and (real[a] + real[b]).strip(",.")
    ]
    assert len(blends) > 100
    assert all(word in real and word.isalpha() and word not in pair for word, *pair in blends)
    rare = pretrained.load_encoder(encoder).embed_words(["Xy", "Zq", "\u200b"])
    assert len(np.unique(rare, axis=0)) == 3


def test_augmented_sentences_are_new_seeded_and_say_where_they_came_from(pool, encoder):
    settings = tagging.MixupSettings(mixup="subsequence", encoder=encoder, mix_rate=0.5)
    new = tagging.augment(pool, settings)
    assert new == tagging.augment(pool, settings) != tagging.augment(pool, settings.replace(seed=1))
    assert len({s.text for s in new} - {s.text for s in pool}) == len(new) == 40
    for sentence in new:
        assert len(sentence) == len(pool[sentence.meta["parents"][0]])
        for tag, weights in zip(sentence.tags, sentence.meta.get("soft_tags", ())):
            assert sum(weights.values()) == pytest.approx(1, abs=1e-3)
            assert max(weights, key=weights.get)[2:] == tag[2:]


def test_the_discriminator_keeps_only_what_is_under_its_limit(pool, gpt2):
    model = pretrained.load_language_model(gpt2)
    real = np.exp(model.log_perplexities([sentence.text for sentence in pool]))
    settings = tagging.MixupSettings(discriminator=gpt2, perplexity_quantile=0.3, mix_rate=0.25)
    generated = Generator(pool, settings).generate(np.random.default_rng(0))
    assert generated.limit == pytest.approx(np.quantile(real, 0.3), rel=1e-4)
    kept = np.exp(model.log_perplexities([sentence.text for sentence in generated.sentences]))
    np.testing.assert_allclose(generated.perplexities, kept, rtol=1e-4)
    assert len(kept) == 20 and kept.max() <= generated.limit and generated.turned_down > 10
    assert tagging.augment(pool, settings.replace(max_perplexity=1.01)) == []


def test_fault_a_sentence_of_one_token_has_a_finite_perplexity(encoder, gpt2):
    pool = [Sentence.from_tokens([letter], ["O"]) for letter in "abc"]
    options = {"mixup": "whole", "encoder": encoder, "discriminator": gpt2, "max_perplexity": 1e9}
    options["density"] = 0
    new = tagging.augment(pool, tagging.MixupSettings(**options), unlabelled=["d e f g h i j"])
    assert new and all(np.isfinite(sentence.meta["perplexity"]) for sentence in new)


def test_blend_is_the_convex_combination():
    first, second = np.eye(2), np.eye(2)[::-1]
    np.testing.assert_allclose(
        mixing.blend(first, second, np.array([1, 0.3])), [[1, 0], [0.7, 0.3]]
    )


def test_the_gather_of_states_compiles_and_takes_one_weight_or_one_for_each():
    states, sources = np.arange(8, dtype=np.float16).reshape(4, 2), np.array([[0, 3], [2, 2]])
    for weight in (0.25, np.full(2, 0.25)):
        mixed = jax.jit(mixing.mix_states)(states, sources, weight)
        np.testing.assert_allclose(mixed, [0.25 * states[0] + 0.75 * states[3], states[2]])


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: mixing.blend(np.ones((3, 2)), np.ones((3, 2)), np.ones(2)),
        lambda: mixing.blend(np.ones((3, 2)), np.ones(2), 0.5),
        lambda: mixing.mix_states(np.ones((3, 2)), np.zeros(3, int), 0.5),
        lambda: mixing.mix_windows(*[mixing.Window(0, np.arange(2), 1)] * 2, np.arange(2)),
        lambda: mixing.swap_windows(*[mixing.Window(0, np.arange(2), 1)] * 2, np.arange(2)),
    ],
)
def test_shapes_that_would_broadcast_wrongly_are_refused(mistake):
    with pytest.raises(AssertionError, match="Chex"):
        mistake()
