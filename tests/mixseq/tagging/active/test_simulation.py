import collections
import json

import numpy as np
import pytest

from mixseq import tagging
from mixseq.tagging import policies
from mixseq.tagging.active.store import key
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import loop
from slotmix.sentence import Sentence
from slotmix.spans import Span


@pytest.fixture(scope="module")
def settings(settings):
    return settings.replace(folds=2, steps=40)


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


def test_fault_the_sentences_labelled_are_those_that_scored_highest(pool, settings, simulated):
    settings = settings.replace(policy="least_confidence", rounds=1, folds=0)
    first = tagging.simulate(pool, settings.replace(rounds=0))

    def doubt(sentence):
        states = first.tagger.reader([sentence])
        return (1 - np.exp(first.tagger.beliefs(states).log_probs.max(1))).sum()

    unlabelled = {sentence for sentence in pool if sentence not in first.labelled}
    labelled = tagging.simulate(pool, settings).labelled
    assert (
        labelled[:20] == first.labelled
        and labelled[20:] == sorted(unlabelled, key=doubt)[::-1][:10]
    )


@pytest.mark.parametrize("policy", policies.POLICIES)
def test_fault_no_text_is_asked_for_twice_even_as_the_pool_runs_out(pool, settings, policy):
    asked, small = [], pool[:25]
    settings = settings.replace(policy=policy, steps=5, size=3, rounds=9)
    result = tagging.learn([*small, *small, ""], oracle(pool, asked), settings)
    assert collections.Counter(asked) == collections.Counter({s.text for s in small})
    assert [point["sentences"] for point in result.summary["curve"]] == [20, 23, 25]


def test_only_labelled_labels_are_read(pool, held_out, settings, simulated):
    secret = [Span(0, 1, "secret")]
    hidden = [s if s in simulated.labelled else s.with_spans(secret) for s in pool]
    again = tagging.simulate(hidden, settings, dev=[s.with_spans(secret) for s in held_out])
    assert again.labelled == simulated.labelled
    np.testing.assert_equal(again.tagger.variables, simulated.tagger.variables)


def test_the_sentences_of_the_estimate_are_asked_for_last(pool, settings):
    settings = settings.replace(initial=70, size=10, rounds=1, steps=1)
    assert set(tagging.simulate(pool, settings).labelled[70:]) == set(sorted(pool, key=key)[:10])


def test_the_curve_counts_what_was_labelled(simulated):
    curve = simulated.summary["curve"]
    assert [point["sentences"] for point in curve] == [20, 30, 40]
    assert [p["words"] for p in curve] == [
        sum(map(len, simulated.labelled[:n])) for n in (20, 30, 40)
    ]
    assert simulated.summary["f1"] == curve[-1]["f1"] > 90
    assert all(abs(point["estimated_f1"] - point["f1"]) < 15 for point in curve)
    assert all(point["purchase_f1"] > 50 for point in curve)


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
    assert list(map(len, result.labelled[20:30])) == sorted(seen[0])[:10]
    assert (
        result.summary["settings"]["policy"] == "shortest" and "F1 on new labels" in result.html()
    )


def test_a_batch_may_be_larger_than_the_sample(pool, settings):
    assert len(tagging.simulate(pool, settings.replace(max_scored=4, steps=1)).labelled) == 40


def test_an_annotator_may_skip_or_add_a_type_but_not_change_the_text(pool, settings):
    calls = []

    def annotate(sentences):
        calls.append(sentences)
        label = [Span(0, 1, f"type{len(calls)}")]
        return [sentences[0], *(sentence.with_spans(label) for sentence in sentences[1:])]

    settings = settings.replace(steps=5)
    result = tagging.learn(pool, annotate, settings)
    assert len(result.labelled) == 37 and result.tagger.labels == ("type1", "type2", "type3")
    assert len({sentence.text for call in calls for sentence in call}) == 40
    with pytest.raises(InputError, match="give back the sentences"):
        tagging.learn(pool, lambda sentences: sentences[::-1], settings)


def test_a_first_batch_with_no_span_does_not_stop_the_loop(settings):
    pool = [Sentence.from_tokens([str(number)], ["O"]) for number in range(30)]
    assert len(tagging.simulate(pool, settings.replace(steps=5)).labelled) == 30


def test_a_run_stopped_anywhere_resumes_without_asking_again(
    pool, held_out, settings, simulated, tmp_path, monkeypatch
):
    asked = []
    annotate = oracle(pool, asked)
    for checks in (3, 70, 55, 30, 90):  # Inside a teacher or a student, and between two.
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
    assert asked == [sentence.text for sentence in simulated.labelled]
    rows = map(json.loads, (tmp_path / "metrics.jsonl").read_text().splitlines())
    assert [row["stage"] for row in rows if row.get("step") == 40] == [
        f"round_{n}{part}" for n in range(3) for part in ("_fold_0", "_fold_1", "")
    ]
    assert {path.stem for path in (tmp_path / "checkpoints").iterdir()} == {"labels", "rounds"}


def test_labels_go_by_their_text_so_a_run_goes_on_with_another_pool(pool, settings, tmp_path):
    asked, settings = [], settings.replace(steps=1, rounds=0)
    tagging.learn(pool[:30], oracle(pool, asked), settings, run=Run(tmp_path))
    more = settings.replace(rounds=1, seed=1)
    result = tagging.learn(pool[::-1], oracle(pool, asked), more, run=Run(tmp_path))
    assert len(set(asked)) == len(asked) == 30 and set(result.bought) <= set(pool)


def test_an_edit_of_a_simulations_labels_is_taken_and_not_written_over(pool, settings, tmp_path):
    settings = settings.replace(steps=1, rounds=0)
    tagging.simulate(pool, settings, run=Run(tmp_path)).save(tmp_path)
    kept = tmp_path / "labelled.conll"
    kept.write_text(edited := kept.read_text().replace("\tO\n", "\tB-mine\n", 1))
    result = tagging.simulate(pool, settings, run=Run(tmp_path))
    result.save(tmp_path)
    assert kept.read_text() == edited and "mine" in result.tagger.labels


def test_later_rounds_do_not_compile_the_step_again(pool, settings, simulated):
    compiled = loop._jitted()._cache_size()
    tagging.simulate(pool, settings.replace(initial=1, steps=7, seed=3))
    assert loop._jitted()._cache_size() == compiled


def test_a_simulation_is_what_a_person_gets_from_query(pool, settings, simulated, tmp_path):
    gold, answers = {sentence.text: sentence for sentence in pool}, []
    for size in (20, 10, 10, 10):
        result = tagging.query(pool, answers, settings.replace(size=size), run=Run(tmp_path))
        answers = [gold[sentence.text] for sentence in result.batch]
    assert result.labelled == simulated.labelled
    np.testing.assert_equal(result.tagger.variables, simulated.tagger.variables)


def test_the_first_batch_stands_for_the_pool_unless_the_policy_is_random(settings):
    tails = [[word] * 3 for word in ("Oslo", "Anna", "today")]
    pool = [Sentence.from_tokens([f"{n}", *tails[n % 3]]) for n in range(90)]

    def kinds(policy, seed):
        batch = tagging.query(pool, [], settings.replace(policy=policy, size=3, seed=seed)).batch
        return len({sentence.words[-1] for sentence in batch})

    assert [min(kinds(p, seed) for seed in range(4)) == 3 for p in ("nte", "random")] == [1, 0]
