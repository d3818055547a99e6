import datetime

import pytest

from slotmix import formats, value_types
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span

NORMAL = {
    "number": {
        4: ["four people", "4", "party of four", "vier Personen", "cuatro", "四个人", "４名"],
        2: ["两位", "두 명", "dos personas", "два билета", "สองคน", "2 nights", "٢"],
        21: ["twenty-one", "Twenty One", "einundzwanzig", "vingt et un"],
        250: ["two hundred and fifty", "二百五十", "两百五十"],
        1500: ["1,500 people", "1 500", "1.5k", "one thousand five hundred"],
        1234567.5: ["1,234,567.5", "1.234.567,5", "12,34,567.5"],
        2_000_000: ["2 million", "two million", "2 millones", "2 millions", "200万"],
        2.5: ["2.5 stars", "2,5"],
        -5: ["-5"],
        None: [
            *("1,500", "1.500", "4 or 5", "4-5", "over 4", "4+", "me and two friends", "two dozen"),
            *(
                "2 adults and 1 child",
                "2 weeks",
                "三个月",
                "十多个",
                "once",
                "007",
                "one 200",
                "3rd",
            ),
            *("2 billion", "five six", "one and a half", ".5", "", "9" * 5000, "50%", "$5", "½"),
            *("twenty-first", "two fifths", "4 trillion", "2 Milliarden", "1 bilhão", "10 below"),
            "1.125 inches",
        ],
    },
    "time": {
        "19:30": [
            *("7:30 pm", "7.30PM", "7 : 30 p . m .", "19:30", "19h30", "19.30 Uhr", "晚上七点半"),
            *("half past seven in the evening", "seven thirty pm", "午後7時30分", "오후 7시 반"),
            *("a las 7 y media de la tarde", "7:30 tonight", "7:30 вечера"),
        ],
        "07:00": ["7am", "07:00", "at 7 o'clock in the morning", "7 Uhr morgens"],
        "00:00": ["midnight", "12 am", "0:00"],
        "12:00": ["noon", "12 pm", "12 noon", "at noon"],
        "02:00": ["2 at night", "凌晨两点"],
        "11:45": ["quarter to 12 pm"],
        None: [
            *("7:30", "12:30", "7", "19", "7 o'clock", "7 Uhr", "七点", "after 7 pm", "7-9 pm"),
            *("5 to 7 pm", "evening", "19:00 am", "25:00", "7:75 pm", "halb acht abends"),
            *("morgen um 7", "mañana a las 7", "in 20 minutes", "7 pm EST", "7 am or pm"),
            *("7 - 10 pm", "7, 10 pm", "for 4 at 10 pm", "7 -10 pm"),
        ],
    },
    "date": {
        "2027-03-04": [
            *("2027-03-04", "4 March 2027", "Thursday, March 4th, 2027", "4. März 2027"),
            *("the fourth of March 2027", "4 de marzo de 2027", "2027年3月4日", "4 марта 2027"),
        ],
        "2027-03-25": ["25/03/2027", "03/25/2027", "25.3.2027"],
        None: ["03/04", "03/04/2027", "25/03/27", "4 March", "tomorrow", "Friday", "30 Feb 2027"],
    },
    "email": {
        "Ada@example.org": ["Ada@Example.ORG"],
        None: ["ada at example", "a@b.org or c@d.org"],
    },
    "phone": {
        "+442079460958": ["+44 20 7946 0958", "+44 (0)20 7946-0958"],
        None: ["020 7946 0958", "(415) 555-0132", "+44 20", "+1 555 0132", "+"],
    },
    "text": {None: ["4", "7 pm"]},
}


@pytest.mark.parametrize("kind", NORMAL)
def test_a_value_has_its_normal_form_and_none_where_that_would_be_a_guess(kind):
    expected = {text: normal for normal, texts in NORMAL[kind].items() for text in texts}
    assert {text: value_types.normal_form(kind, text) for text in expected} == expected


def test_an_amount_has_a_currency_only_if_that_is_plain():
    expected = {
        "$1,200.50": (1200.5, None),
        "1.200 €": (1200, "EUR"),
        "£1,200": (1200, "GBP"),
        "12,50 EUR": (12.5, "EUR"),
        "twenty euros": (20, "EUR"),
        "US$ 5k": (5000, "USD"),
        "3万円": (30_000, "JPY"),
        "40": (40, None),
        "-£5": (-5, "GBP"),
        "-EUR 1.200": (-1200, "EUR"),
    }
    found = {text: value_types.normal_form("amount", text) for text in expected}
    assert found == {k: {"amount": a, "currency": c} for k, (a, c) in expected.items()}
    for text in ("under $50", "$5-10", "$3.499", "$10.125", "€5 USD", "50 cents", "cheap"):
        assert value_types.normal_form("amount", text) is None, text


def test_tomorrow_counts_from_the_records_own_day(tmp_path):
    def tagged(text, today):
        sentence = Sentence.from_text(text, meta={"today": today})
        spanned = sentence.with_spans([Span(0, len(sentence), "day").scored(0.5)])
        return value_types.normalised(spanned, {"day": "date"})

    assert tagged("明天", datetime.date(2027, 2, 28)).spans[0].normal == "2027-03-01"
    assert tagged("in ten days", "2027-02-28").spans[0].normal == "2027-03-10"
    assert tagged("3 days ago", "2027-02-28").spans[0].normal == "2027-02-25"
    for text in ("next Friday", "am Morgen", "de mañana"):
        assert tagged(text, "2027-02-28").spans[0].normal is None
    formats.write_sentences(tmp_path / "o.jsonl", [tagged("yesterday", "2027-01-01 09:30")])
    assert '"score": 0.5, "normal": "2026-12-31"' in (tmp_path / "o.jsonl").read_text()
    with pytest.raises(InputError, match="write it as 2027-03-04"):
        tagged("today", "03/04")


@pytest.mark.parametrize(
    "kind, values",
    [
        ("date", "tomorrow|next Friday|March 4|the 5th|soon"),
        ("time", "7|8|7:30|noon|9 pm"),
        ("number", "two|4 people|3|just me"),
        ("amount", "$5|40|twenty euros"),
        ("email", "a@example.org|b@example.org|my address"),
        ("phone", "+44 20 7946 0958|4155550132|(415) 555-0132"),
        ("text", "April|Ada|Bob|May|Li"),
        ("text", "94110|10115|02139"),
        ("text", "2 hours|30 minutes|3 days"),
        ("text", "morning|evening|afternoon"),
    ],
)
def test_most_values_decide_a_slots_type(kind, values):
    assert value_types.type_of(values.split("|")) == kind
