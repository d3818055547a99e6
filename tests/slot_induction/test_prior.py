"""Induction with the shipped prior. These download its encoder, so they need $SLOTMIX_DATA."""

from concurrent import futures

import pytest

import slot_induction
from slot_induction import SlotModel, SlotSettings
from slotmix import formats
from slotmix.sentence import Sentence

BEST = SlotSettings(encoder=slot_induction.ENCODER)


@pytest.fixture(scope="module")
def chat(data):
    return slot_induction.induce(formats.read_sentences("sample:support_chat.csv"), BEST)


def labelled(tagged):
    return {tagged.value(span): span.label for span in tagged.spans}


def test_a_support_chat_gives_what_a_shop_would_want(chat):
    names = [slot.name for slot in chat.slots]
    assert {"order_id", "email", "phone", "date", "product", "person_name"} <= set(names[:10])
    values = {value.lower() for slot in chat.slots for value, _ in slot.values}
    assert not values & {"hello", "hi", "yes", "thanks", "have", "would like"}


def test_a_saved_model_tags_new_text_as_the_trained_one_does(chat, tmp_path):
    chat.model.save(tmp_path)
    texts = ["I'm Ingrid Olsen, order GH-104477 came on Tuesday", "", "word " * 700, "🙂\u200b"]
    found = SlotModel.load(tmp_path).predict(texts)
    assert found == chat.predict(texts)
    expected = {"Ingrid Olsen": "person_name", "GH-104477": "order_id", "Tuesday": "date"}
    assert labelled(found[0]) == expected


def test_a_bare_number_is_what_was_asked_for(data):
    log = formats.read_sentences(data / "turns/sim_m.jsonl.gz", labels="ignored")[:1200]
    said = [("agent", "What time?"), ("user", "7"), ("agent", "How many tickets?"), ("user", "7")]
    turns = [Sentence.from_text(text, meta={"speaker": speaker}) for speaker, text in said]
    _, time, _, tickets = slot_induction.induce(log, BEST).predict(turns)
    assert labelled(time) == {"7": "time"} and labelled(tickets)["7"] != "time"


def test_seeds_are_tagged_and_draw_in_their_like(data):
    lines = formats.read_sentences(data / "turns/restaurants8k.jsonl.gz", labels="ignored")[:1500]
    seeds = {"day": ["tomorrow", "Friday"], "first_name": ["John"], "last_name": ["Smith"]}
    result = slot_induction.induce(lines, BEST, seeds=seeds)
    name, day = map(labelled, result.predict(["book it for John Smith", "a table on Tuesday"]))
    assert name == {"John": "first_name", "Smith": "last_name"} and day == {"Tuesday": "day"}


def test_descriptions_alone_give_the_users_names(data):
    lines = formats.read_sentences(data / "turns/restaurants8k.jsonl.gz", labels="ignored")[:300]
    schema = {"day": "The date", "guests": "How many people", "givenName": "", "surname": ""}
    result = slot_induction.induce(lines, SlotSettings(rounds=0), schema=schema)
    texts = [f"I am Ann Olsen, book for {n} people on Friday" for n in range(2, 6)]
    with futures.ThreadPoolExecutor(4) as pool:
        found = [tagged for (tagged,) in pool.map(result.predict, [[text] for text in texts])]
    assert found == result.predict(texts)
    assert labelled(found[0]) == {
        "Ann": "givenName",
        "Olsen": "surname",
        "2": "guests",
        "Friday": "day",
    }
    assert "time" in [slot.name for slot in result.suggested]


def test_a_contact_goes_only_to_a_slot_for_its_kind(data):
    schema = {"order": "The number of the order", "correo": "La dirección de correo electrónico"}
    chat = formats.read_sentences("sample:support_chat.csv")
    result = slot_induction.induce(chat, BEST.replace(rounds=0), schema=schema)
    (tagged,) = result.predict(["Order GH-104477: al@example.com, +44 7700 900142, www.gh.com/a"])
    assert labelled(tagged) == {"GH-104477": "order", "al@example.com": "correo"}


def test_thai_with_no_spaces_gives_whole_words(data):
    days, places = ["วันจันทร์", "วันศุกร์", "พรุ่งนี้", "วันเสาร์"], ["เชียงใหม่", "ภูเก็ต", "ขอนแก่น", "หาดใหญ่"]
    frames = ["อยากไป{1}{0}ครับ", "{0}อากาศที่{1}เป็นอย่างไร", "ช่วยจองตั๋วไป{1}ให้หน่อย{0}"]
    texts = [frame.format(day, place) for frame in frames for day in days for place in places]
    slots = [set(dict(slot.values)) for slot in slot_induction.induce(texts, BEST).slots]
    assert set(days) in slots and set(places) in slots
