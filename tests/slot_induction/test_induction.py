import collections
import html.parser
import json
import shutil

import jax.numpy as jnp
import numpy as np
import pytest

import slot_induction
from slot_induction import Induction, SlotModel, selector, updates
from slotmix import formats
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.runtime import trees
from slotmix.sentence import Sentence
from slotmix.spans import Span

from .. import tiny
from . import toys


def check_whole(result, count):
    """What holds of any result, however poor the text."""
    assert len(result.tagged) == count
    assert all(np.isfinite(a).all() for a in trees.flatten(result.model.parameters).values())
    json.dumps([slot.as_json() for slot in result.slots], allow_nan=False)
    tagged = collections.Counter(span.label for s in result.tagged for span in s.spans)
    assert tagged == {slot.name: slot.frequency for slot in result.slots}
    assert all(slot.frequency == sum(n for _, n in slot.values) for slot in result.slots)
    scores = [slot.score for slot in result.slots]
    assert scores == sorted(scores, reverse=True)


def test_predict_repeats_the_tags_of_the_training_text(few, sketch):
    check_whole(sketch, len(few))
    assert sketch.predict(few) == sketch.tagged


def test_predict_gives_a_record_for_any_text(sketch):
    usual = next(
        sentence.text for sentence in sketch.tagged if sentence.spans and len(sentence) > 7
    )
    texts = [
        "",
        " ",
        "?!",
        "zzz",
        "qq ww ee",
        "我想訂台北101的餐廳",
        "🙂\u200b",
        " ".join([usual] * 130),
        usual,
    ]
    tagged = sketch.predict(texts)
    assert [sentence.text for sentence in tagged] == texts and len(tagged[-2]) > 900
    assert tagged == [sketch.predict([text])[0] for text in texts]
    assert tagged[-2].spans[-1].end > 900 and tagged[0].spans == ()
    assert sketch.predict([usual.upper()])[0].spans == tagged[-1].spans != ()
    assert sketch.predict([]) == []


def test_a_saved_result_works_after_its_folder_is_moved(sketch, tmp_path):
    sketch.save(tmp_path / "a")
    folder = shutil.move(tmp_path / "a", tmp_path / "b")
    loaded, new = Induction.load(folder), toys.flights(20, seed=2)
    assert (loaded.slots, loaded.tagged) == (sketch.slots, sketch.tagged)
    assert loaded.html() == sketch.html()
    assert SlotModel.load(folder).predict(new) == sketch.predict(new)
    written = formats.read_sentences(tmp_path / "b/tagged.conll")
    assert [s.spans for s in written] == [s.spans for s in sketch.tagged]


def test_the_same_seed_gives_the_same_slots_whatever_the_tags(planted, quick, sketch):
    scrambled = [s.with_spans([Span(0, 2, f"x{i % 3}")]) for i, s in enumerate(planted[:200])]
    for sentences in (planted[:200], scrambled):
        again = slot_induction.induce(sentences, quick)
        assert again.slots == sketch.slots != []
        assert [s.spans for s in again.tagged] == [s.spans for s in sketch.tagged]


def test_a_run_that_is_stopped_at_every_step_ends_the_same(few, quick, tmp_path):
    settings = quick.replace(rounds=2, steps=2)
    for _ in range(4):
        with Run.open(tmp_path, {}, max_minutes=0) as run:
            result = slot_induction.induce(few, settings, run=run)
        check_whole(result, len(few))
        if result.summary["finished"]:
            break
    assert result.summary["finished"] and _ > 0
    assert result.slots == slot_induction.induce(few, settings).slots


def test_a_sample_is_learned_from_and_all_is_tagged(planted, quick):
    result = slot_induction.induce(planted, quick.replace(max_utterances=150))
    check_whole(result, len(planted))
    assert result.summary["learned_from"] == 150
    assert sum(bool(sentence.spans) for sentence in result.tagged) > 300


def test_a_users_own_functions_are_the_variants(few, quick, tmp_path):
    traced = set()

    def only_the_first_slot(slots, values, policy):
        traced.add("reward")
        return jnp.zeros_like(policy).at[:, 0].set(1.0)

    def own_update(*arguments):
        traced.add("update")
        return updates.naive(*arguments)

    def own_selector(*arguments):
        traced.add("selector")
        return selector.exact_policy_gradient(*arguments)

    def rarest_first(found):
        return -found.counts.sum(1)

    own = {"update": own_update, "selector": own_selector, "ranker": rarest_first}
    settings = quick.replace(rewards=("evidence", only_the_first_slot), **own)
    result = slot_induction.induce(list(dict.fromkeys(few)), settings)
    assert traced == {"reward", "update", "selector"}
    assert [slot.score for slot in result.slots] == [-slot.frequency for slot in result.slots]
    result.save(tmp_path)
    assert Induction.load(tmp_path).settings["rewards"] == ["evidence", "only_the_first_slot"]


def test_glove_can_give_the_word_vectors(few, quick, sketch):
    result = slot_induction.induce(few, quick.replace(word_vectors="glove"))
    check_whole(result, len(few))
    assert result.history["glove"][-1]["loss"] < result.history["glove"][0]["loss"]
    assert result.slots != sketch.slots


def test_marked_spans_are_seeds_on_request(planted, few, quick):
    marked = [s.with_spans(x for x in s.spans if x.label in ("day", "meal")) for s in planted[:30]]
    result = slot_induction.induce(marked + few[30:], quick.replace(seed_from_spans=True))
    values = {slot.name: dict(slot.values) for slot in result.slots}
    assert all(s.value(span) in values[span.label] for s in marked for span in s.spans)


@pytest.mark.parametrize(
    "seeds", [["a"], {"a": [7]}, {"a": None}, {" ": ["boston"]}, {"a": ["zz"]}]
)
def test_bad_seeds_are_refused(seeds, few):
    with pytest.raises(InputError, match="seed"):
        slot_induction.induce(few, seeds=seeds)


def test_a_file_of_vectors_may_lack_words_and_is_not_needed_again(few, quick, rng, tmp_path):
    path, words = tmp_path / "vectors.txt", ["monday", "boston", "york", "to", "elsewhere"]
    formats.write_vectors(path, words, rng.normal(size=(5, 7)))
    result = slot_induction.induce(few, quick.replace(steps=0), vectors=path)
    check_whole(result, len(few))
    assert np.count_nonzero(result.model.parameters.table.any(1)) == 4
    result.model.save(tmp_path)
    formats.write_vectors(path, ["elsewhere"], np.ones((1, 7)))
    assert SlotModel.load(tmp_path).predict(few) == result.tagged
    with pytest.raises(InputError, match="none of the words"):
        slot_induction.induce(few, quick, vectors=path)


def test_an_encoder_in_a_folder(few, quick, sketch, tmp_path):
    tiny.write_bert(tmp_path / "bert")
    settings = quick.replace(encoder=tmp_path / "bert", encoder_layer=2)
    result = slot_induction.induce(few, settings)
    check_whole(result, len(few))
    assert result.slots != sketch.slots
    assert slot_induction.induce(few, settings).slots == result.slots  # Now from the cache.
    result.save(tmp_path / "run")
    model = SlotModel.load(tmp_path / "run")
    assert np.mean([a == b for a, b in zip(model.predict(few), result.tagged)]) > 0.98
    assert [s.spans for s in model.predict(["", " "])] == [(), ()]
    with pytest.raises(InputError, match="layer"):
        slot_induction.induce(few, settings.replace(encoder_layer=9))


class Page(html.parser.HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def test_the_report_keeps_markup_as_text_and_needs_no_other_file(few, quick):
    marked = [[f'<script>{word}"onclick="$^$' for word in text.split()] for text in few]
    result = slot_induction.induce(marked, quick)
    page = Page(result.html())
    assert "<script>" in page.text and all(slot.name in page.text for slot in result.slots)
    assert not {"script", "img"} & {tag for tag, _ in page.tags}
    assert not any({"onclick", "src"} & set(attributes) for _, attributes in page.tags)
    assert all(a.get("href", "#").startswith(("#", "data:")) for _, a in page.tags)
    assert Page(result._repr_html_()).tags[0][1]["srcdoc"] == result.html()


def test_chinese_without_spaces_gives_values_of_several_characters(quick):
    texts = formats.read_lines("sample:utterances_zh.txt")
    result = slot_induction.induce(texts, quick)
    check_whole(result, len(texts))
    values = [value for slot in result.slots for value, _ in slot.values]
    assert np.mean([len(value) > 1 for value in values]) > 0.5
    assert all(value in "\n".join(texts) for value in values)


def word(number):
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


DEGENERATE = {
    "one word each": [word(n) for n in range(40)],
    "no word twice": [f"{word(n)} x{word(n)} y{word(n)}" for n in range(40)],
    "one template": [f"call {word(n)} now" for n in range(40)],
    "only numbers": [str(n) for n in range(40)],
    "one word repeated": ["la " * n for n in range(1, 41)],
    "two words": [" ".join(f"{n:06b}".replace("0", "a").replace("1", "b")) for n in range(64)],
    "reserved words": [["<edge>", word(n), "<value>", "<unknown>"] for n in range(40)],
    "blank tokens": [["go", "\xa0", word(n), "\u200b"] for n in range(40)],
    "blank lines and a long one": ["", *toys.flights(45, 3), "to boston " * 60, ""],
}


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_text_gives_a_finite_result_or_one_line(name, quick):
    try:
        result = slot_induction.induce(DEGENERATE[name], quick)
    except InputError as error:
        assert "too little text" in str(error) and "\n" not in str(error)
    else:
        check_whole(result, len(DEGENERATE[name]))
        assert result.predict(DEGENERATE[name]) == result.tagged


@pytest.mark.parametrize("changes", [{"steps": 0}, {"rounds": 0, "min_quality": 9}])
def test_no_training_or_no_slot_kept_still_gives_the_files(changes, few, quick, tmp_path):
    result = slot_induction.induce(few, quick.replace(**changes))
    check_whole(result, len(few))
    result.save(tmp_path)
    assert Induction.load(tmp_path).predict(few) == result.tagged


@pytest.mark.parametrize(
    ("utterances", "message"),
    [
        ([], "too little text"),
        (["", " "] * 50, "too little text"),
        (["fly to boston", "Fly to Boston"] * 500, "1 distinct"),
        ("fly to boston", "list"),
        (["fly", float("nan")], "utterance 1"),
        ([Sentence.from_text("a " * 20_000, origin="big.txt:7")], "big.txt:7"),
    ],
    ids=["none", "blank", "repeated", "string", "nan", "long"],
)
def test_bad_input_is_refused(utterances, message):
    with pytest.raises(InputError, match=message):
        slot_induction.induce(utterances)


def test_another_encoder_in_the_same_place_is_refused(few, quick, tmp_path):
    tiny.write_bert(folder := tmp_path / "bert")
    result = slot_induction.induce(few, quick.replace(encoder=folder, encoder_layer=2, rounds=0))
    result.model.save(tmp_path)
    config = json.loads((folder / "config.json").read_text()) | {"transformers_version": "9"}
    (folder / "config.json").write_text(json.dumps(config))
    assert SlotModel.load(tmp_path).predict(few[:5]) == result.tagged[:5]
    shutil.rmtree(folder)
    tiny.write_bert(folder, seed=1)
    with pytest.raises(InputError, match="not the encoder that this model was trained with"):
        SlotModel.load(tmp_path).predict(few[:5])
