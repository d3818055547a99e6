import collections

import pytest

import slot_induction

from . import toys


@pytest.fixture(scope="module")
def induced(planted):
    """The defaults, on the raw text."""
    return slot_induction.induce([sentence.text for sentence in planted])


def labels_given(gold, tagged, wanted):
    """How often the gold spans that are `wanted` got each label; None where the edges are wrong."""
    return collections.Counter(
        {(a, b): label for a, b, label in found.spans}.get(span[:2])
        for true, found in zip(gold, tagged, strict=True)
        for span in true.spans
        if wanted(true.value(span), span.label)
    )


def test_planted_slots_are_recovered_and_ranked_first(planted, induced):
    scores = slot_induction.evaluate(planted, induced.tagged, [s.name for s in induced.slots])
    assert min(scores.values()) > 80, (scores, induced)
    assert len(induced.slots) <= 10


def test_values_of_several_words_are_whole(planted, induced):
    given = labels_given(
        planted, induced.tagged, lambda text, label: " " in text and label != "name"
    )
    assert given[None] < 0.15 * given.total(), given


def test_values_seen_once_share_a_slot(planted, induced):
    given = labels_given(planted, induced.tagged, lambda _, label: label == "name")
    label, count = given.most_common(1)[0]
    assert label and count > 0.8 * given.total(), given


def test_the_same_city_has_two_roles(planted, induced):
    labels = set()
    for role in ("origin", "destination"):
        given = labels_given(planted, induced.tagged, lambda _, label, role=role: label == role)
        label, count = given.most_common(1)[0]
        assert label and count > 0.8 * given.total(), given
        labels.add(label)
    assert len(labels) == 2


def test_new_text_with_unseen_values_is_tagged_as_well_as_the_old(planted, induced):
    new = toys.flights(300, seed=1)
    tagged = induced.predict(sentence.text for sentence in new)
    old, now = (
        slot_induction.evaluate(*pair) for pair in [(planted, induced.tagged), (new, tagged)]
    )
    assert now["named_f1"] > old["named_f1"] - 5
    names = labels_given(new, tagged, lambda _, label: label == "name")
    assert names[None] < 0.2 * names.total(), names


def test_seeds_name_their_slots_and_draw_in_other_values(planted):
    seeds = {"week day": ["Monday", "tuesday", "friday"], "meal": ["pasta", "fried rice", "absent"]}
    result = slot_induction.induce([s.text for s in planted[:400]], seeds=seeds)
    for name, gold in [("week_day", "day"), ("meal", "meal")]:
        given = labels_given(planted[:400], result.tagged, lambda _, label, g=gold: label == g)
        assert given[name] > 0.8 * given.total(), given


def test_a_seed_that_the_text_lacks_is_tagged_after_loading(planted, tmp_path):
    seeds = {"meal": ["pasta", "sushi", "Tex Mex"]}
    slot_induction.induce([s.text for s in planted[:400]], seeds=seeds).save(tmp_path)
    (tagged,) = slot_induction.SlotModel.load(tmp_path).predict(["tex mex on monday"])
    assert tagged.tags[:2] == ["B-meal", "I-meal"]
