import collections
import json

import numpy as np
import pytest
import scipy.stats

from mixseq import tagging
from mixseq.tagging import active, policies
from mixseq.tagging.tagger import Beliefs
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import batching, loop
from slotmix.sentence import Sentence
from slotmix.spans import Span


@pytest.fixture(scope="module")
def simulated(pool, held_out, settings):
    return tagging.simulate(pool, settings, test=held_out)


def oracle(pool, asked):
    """An annotator that notes what it is asked."""
    answers = {sentence.text: sentence for sentence in pool}

    def annotate(sentences):
        assert all(sentence.spans is None for sentence in sentences)
        asked.extend(sentence.text for sentence in sentences)
        return [answers[sentence.text] for sentence in sentences]

    return annotate


def test_policies_rank_by_their_formulas():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 9, 30)
    probs = rng.dirichlet(np.ones(3), lengths.sum())
    votes = rng.integers(3, size=(3, lengths.sum()))
    beliefs = Beliefs(np.log(probs), probs, lengths)
    candidates = policies.Candidates(lengths, lambda: beliefs, lambda: votes)
    entropy = scipy.stats.entropy
    formulas = {
        "least_confidence": lambda p, tags, votes: sum(1 - max(row) for row in p),
        "nte": lambda p, tags, votes: np.mean([entropy(row) for row in p]),
        "mnlp": lambda p, tags, votes: -np.mean([np.log(row[t]) for row, t in zip(p, tags)]),
        "committee": lambda p, tags, votes: np.mean([entropy(np.bincount(v)) for v in votes]),
    }
    sentences = list(zip(*(batching.split(x, lengths) for x in (probs, beliefs.tags, votes.T))))
    for name, formula in formulas.items():
        order = list(policies.POLICIES[name](candidates, rng))
        assert sorted(order) == list(range(30))
        assert (np.diff([formula(*sentences[index]) for index in order]) < 1e-9).all(), name


def test_the_diverse_policy_passes_over_a_copy_of_what_it_chose():
    doubt, hidden = np.array([0.4, 0.4, 0.3, 0.01]), np.eye(3)[[0, 0, 1, 2]]
    beliefs = Beliefs(np.log(np.stack([1 - doubt, doubt], 1)), hidden, np.ones(4, int))
    candidates = policies.Candidates(beliefs.lengths, lambda: beliefs, None)
    assert list(policies.least_confidence(candidates, None)) == [0, 1, 2, 3]
    assert list(policies.diverse(candidates, None)) == [0, 2, 3, 1]


def test_fault_the_sentences_bought_are_those_that_scored_highest(pool, settings, simulated):
    settings = settings.replace(policy="least_confidence", rounds=1)
    first = tagging.simulate(pool, settings.replace(rounds=0))

    def doubt(sentence):
        states = first.tagger.reader([sentence.words])
        return (1 - np.exp(first.tagger.beliefs(states).log_probs.max(1))).sum()

    unlabelled = {sentence for sentence in pool if sentence not in first.bought}
    bought = tagging.simulate(pool, settings).bought
    assert bought[:20] == first.bought and bought[20:] == sorted(unlabelled, key=doubt)[::-1][:10]


@pytest.mark.parametrize("policy", policies.POLICIES)
def test_fault_no_text_is_asked_for_twice_even_as_the_pool_runs_out(pool, settings, policy):
    asked, small = [], pool[:25]
    settings = settings.replace(policy=policy, steps=5, size=3, rounds=9)
    result = tagging.learn([*small, *small, ""], oracle(pool, asked), settings)
    assert collections.Counter(asked) == collections.Counter({s.text for s in small})
    assert [point["sentences"] for point in result.summary["curve"]] == [20, 23, 25]


def test_only_bought_labels_are_read(pool, held_out, settings, simulated):
    secret = [Span(0, 1, "secret")]
    hidden = [s if s in simulated.bought else s.with_spans(secret) for s in pool]
    again = tagging.simulate(hidden, settings, dev=[s.with_spans(secret) for s in held_out])
    assert again.bought == simulated.bought
    np.testing.assert_equal(again.tagger.variables, simulated.tagger.variables)


def test_the_curve_counts_what_was_bought(simulated):
    curve = simulated.summary["curve"]
    assert [point["sentences"] for point in curve] == [20, 30, 40]
    assert [p["words"] for p in curve] == [
        sum(map(len, simulated.bought[:n])) for n in (20, 30, 40)
    ]
    assert simulated.summary["f1"] == curve[-1]["f1"] > 90
    assert curve[0]["purchase_f1"] is None and curve[1]["purchase_f1"] > 0


def test_a_budget_in_words_is_filled_and_not_exceeded(pool, settings):
    settings = settings.replace(unit="words", initial=100, size=50, steps=5)
    words = [point["words"] for point in tagging.simulate(pool, settings).summary["curve"]]
    unspent = np.array([100, 50, 50]) - np.diff(words, prepend=0)
    assert ((unspent >= 0) & (unspent < max(map(len, pool)))).all()


def test_a_researchers_own_policy_sees_a_sample_of_a_large_pool(pool, settings):
    seen = []

    def shortest(candidates, rng):
        seen.append(candidates.lengths)
        return np.argsort(candidates.lengths)

    result = tagging.simulate(pool, settings.replace(policy=shortest, max_scored=15, steps=5))
    assert [len(lengths) for lengths in seen] == [15, 15]
    assert list(map(len, result.bought[20:30])) == sorted(seen[0])[:10]
    assert result.summary["settings"]["policy"] == "shortest" and "next purchase" in result.html()


def test_a_purchase_may_be_larger_than_the_sample(pool, settings):
    assert len(tagging.simulate(pool, settings.replace(max_scored=4, steps=1)).bought) == 40


def test_an_annotator_may_skip_or_add_a_type_but_not_change_the_text(pool, settings):
    calls = []

    def annotate(sentences):
        calls.append(sentences)
        label = [Span(0, 1, f"type{len(calls)}")]
        return [sentences[0], *(sentence.with_spans(label) for sentence in sentences[1:])]

    settings = settings.replace(steps=5)
    result = tagging.learn(pool, annotate, settings)
    assert len(result.bought) == 37 and result.tagger.labels == ("type1", "type2", "type3")
    assert len({sentence.text for call in calls for sentence in call}) == 40
    with pytest.raises(InputError, match="give back the sentences"):
        tagging.learn(pool, lambda sentences: sentences[::-1], settings)


def test_a_first_purchase_with_no_span_does_not_stop_the_loop(settings):
    pool = [Sentence.from_tokens([str(number)], ["O"]) for number in range(30)]
    assert len(tagging.simulate(pool, settings.replace(steps=5)).bought) == 30


def test_a_run_stopped_anywhere_resumes_without_asking_again(
    pool, held_out, settings, simulated, tmp_path, monkeypatch
):
    asked = []
    annotate = oracle(pool, asked)
    for checks in (3, 70, 40, 30):  # Inside a training, between two, and while scoring the pool.
        clock = iter(range(checks, -1000, -1))
        with monkeypatch.context() as patch:
            patch.setattr(Run, "out_of_time", property(lambda _, clock=clock: next(clock) <= 0))
            stopped = tagging.learn(pool, annotate, settings, test=held_out, run=Run(tmp_path))
        assert not stopped.summary["finished"] and len(stopped.predict(held_out)) == 30
        stopped.save(tmp_path)
    for _ in range(2):
        result = tagging.learn(pool, annotate, settings, test=held_out, run=Run(tmp_path))
        assert json.dumps(result.summary) == json.dumps(simulated.summary)
        np.testing.assert_equal(result.tagger.variables, simulated.tagger.variables)
    assert asked == [sentence.text for sentence in simulated.bought]
    rows = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert [row["stage"] for row in rows if row.get("step") == 60] == [
        f"round_{n}" for n in range(3)
    ]


def test_saved_labels_are_never_laid_on_another_pool(pool, settings, tmp_path):
    settings = settings.replace(steps=1, rounds=0)
    tagging.learn(pool, oracle(pool, []), settings, run=Run(tmp_path))
    for text, seed in (pool[1:], 0), (pool, 1):
        with pytest.raises(InputError, match="bought from another pool"):
            tagging.learn(text, oracle(pool, []), settings.replace(seed=seed), run=Run(tmp_path))


def test_later_rounds_do_not_compile_the_step_again(pool, settings, simulated):
    compiled = loop._apply._cache_size()
    tagging.simulate(pool, settings.replace(initial=1, steps=7, seed=3))
    assert loop._apply._cache_size() == compiled


def test_the_pool_is_shuffled_by_the_seed(pool):
    one, other = (active.shuffled(pool, np.random.default_rng(seed)) for seed in (0, 1))
    assert one != other and set(one) == set(other) == {s.with_spans(None) for s in pool}
