import functools

import jax
import numpy as np
import pytest

from mixseq.translation.model import decoding, search
from mixseq.translation.ragged import END, PAD, SEP
from mixseq.translation.settings import Search

STEPS, LIMIT = 10, 6
SOURCES = [[[4, 5, 6, END], [7, END]], [[8, SEP, 9, END]]]  # By row and turn.
beam_search = jax.jit(search.beam_search, static_argnames=("model", "beam", "places"))


@pytest.fixture(scope="module")
def next_log_probs(untrained):
    """Runs the whole decoder again, with no cache."""
    model, params = untrained

    @jax.jit
    def log_probs(source, target):
        states = model.apply({"params": params}, source[None], target[None])[0]
        return jax.nn.log_softmax(states @ params["embedding"].T)

    def after(source, tokens):
        target = np.array(tokens + [PAD] * (STEPS - len(tokens)))
        return np.asarray(log_probs(np.array(source), target))[len(tokens)]

    return after


def plain_search(next_log_probs, prefix, beam, penalty):
    beams = [([], 0.0)]
    while any(tokens[-1:] != [END] for tokens, _ in beams):
        grown = [hypothesis for hypothesis in beams if hypothesis[0][-1:] == [END]]
        for tokens, total in beams:
            if tokens[-1:] != [END]:
                words = range(SEP + 1, 12) if len(tokens) + 1 < LIMIT else []
                gains = next_log_probs(prefix + tokens)
                grown += [(tokens + [t], total + gains[t]) for t in [*words, *[END] * bool(tokens)]]
        beams = sorted(grown, key=lambda h: -h[1] / len(h[0]) ** penalty)[:beam]
    return beams


def searched(model, beam, places, penalty=1.0, prefix=()):
    """The hypotheses of each source in turn."""
    rows = np.array([(sum(row, []) + [PAD] * 8)[:8] for row in SOURCES])
    prefixes = np.tile([*prefix] + [PAD] * (STEPS - len(prefix)), (2, 2, 1))
    limits = np.array([[LIMIT, LIMIT], [LIMIT, 0]])
    sizes = {"model": model[0], "beam": beam, "places": places}
    found = beam_search(model[1], rows, prefixes, limits, penalty, **sizes)
    return jax.tree.map(lambda array: array[limits > 0], found)


@pytest.mark.parametrize(("beam", "penalty"), [(1, 1.0), (3, 0.0), (3, 1.0)])
@pytest.mark.parametrize("prefix", [[], [5, 6, SEP]])
def test_cached_search_equals_a_plain_one_and_beam_one_is_greedy(
    untrained, next_log_probs, beam, penalty, prefix
):
    found = searched(untrained, beam, 3 + beam * (LIMIT + 1), penalty, prefix)
    assert found.finished.all()
    assert beam == 1 or len(set(found.length.ravel().tolist())) > 1
    for source, rows, log_probs in zip(sum(SOURCES, []), found.tokens.tolist(), found.log_prob):
        expected = plain_search(functools.partial(next_log_probs, source), prefix, beam, penalty)
        assert [row[: row.index(END) + 1] for row in rows] == [prefix + t for t, _ in expected]
        assert log_probs == pytest.approx([total for _, total in expected], abs=1e-4)


def test_a_small_cache_gives_the_same_hypotheses_or_says_that_it_filled(untrained):
    roomy, filled = searched(untrained, 3, 24), set()
    for places in (4, 9, 15):
        found = searched(untrained, 3, places)
        fits = found.finished.all(axis=1)
        np.testing.assert_array_equal(found.tokens[fits], roomy.tokens[fits])
        filled |= set(fits.tolist())
    assert filled == {False, True}


@pytest.mark.parametrize(("columns", "k"), [(64, 5), (640, 5), (12, 3), (77, 1)])
def test_top_k_by_blocks_equals_sorting(columns, k):
    values = np.random.default_rng(0).standard_normal((9, columns), np.float32)
    values[0, :k] += 9  # All in one block.
    top, where = search.top_k(jax.numpy.asarray(values), k)
    np.testing.assert_array_equal(where, np.argsort(-values)[:, :k])
    np.testing.assert_array_equal(top, -np.sort(-values)[:, :k])


def test_a_request_decodes_alike_alone_and_in_a_full_batch(untrained):
    rng, search = np.random.default_rng(0), Search(beam=8)
    sources = [[*rng.integers(4, 12, size).tolist(), END] for size in [70, *range(1, 25)]]
    requests = {i: decoding.Request(source, [], 8) for i, source in enumerate(sources)}
    together = decoding.Decoder(*untrained, search)(requests)
    for key, request in requests.items():
        [alone] = decoding.Decoder(*untrained, search)({key: request}).values()
        assert [own.tokens for own in alone] == [own.tokens for own in together[key]]


def test_an_output_that_outgrows_its_cache_is_searched_again_with_more(untrained, monkeypatch):
    widths, real = [], decoding._search

    def spy(params, arrays, *options):
        widths.append(arrays[0].shape[1])
        return real(params, arrays, *options)

    monkeypatch.setattr(decoding, "_search", spy)
    prefix, request = [5] * 100, functools.partial(decoding.Request, [4, END], limit=3)
    [[found]] = decoding.Decoder(*untrained, Search(beam=1))({0: request(prefix)}).values()
    assert widths == [64, 128]
    assert 0 < len(found.tokens) < 3
