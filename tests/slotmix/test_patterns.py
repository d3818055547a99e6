import pytest

from slotmix import patterns

WHOLE = {
    "email": ["sabine.franke33@example.net", "o'neil+shop@mail.example.co.uk", "jörg@büro.de"],
    "url": [
        "https://shop.example.org/item/79?x=1&y=2",
        "www.example.de",
        "Example.IO",
        "example.com/help",
    ],
    "phone": [
        *("+49 30 23125839", "069/90009481", "(415) 555-0134", "415-555-0134", "020 7946 0123"),
        *(
            "06 12 34 56 78",
            "+44 (0)7700 900123",
            "07400123456",
            "138 0013 8000",
            "０９０－１２３４－５６７８",
        ),
    ],
    "card": ["4111 1111 1111 1111", "3782-822463-10005", "4111111111111111"],
    "id": [
        "908794485-A7",
        "025039052",
        "555-0132",
        "GH-482913",
        "#48213",
        "DE89 3704 0044 0532 0130 00",
    ],
    "amount": ["$1,299.99", "40 €", "€ 60", "12,50 EUR", "R$ 30", "20 dollars", "1 200 €"],
    "date": [
        "2018/08/05",
        "5.8.2018",
        "12/01",
        "3rd of May",
        "May 3, 2027",
        "14 de marzo",
        "Tue, 28 Aug 2018",
    ],
    "time": ["7:30 pm", "7pm", "19:30", "8 a.m.", "04 : 30 am", "6 o'clock"],
}


def found(text, find=patterns.find):
    return [(text[start:end], kind) for start, end, kind in find(text)]


@pytest.mark.parametrize("kind,value", [(k, v) for k, values in WHOLE.items() for v in values])
def test_a_value_is_found_whole_wherever_it_stands(kind, value):
    for frame in ["{}", "it is {}, thanks", "here ({}) you go", "我的是{}，谢谢", "Sure: {}!"]:
        assert found(frame.format(value)) == [(value, kind)], frame


@pytest.mark.parametrize(
    "text",
    [
        *(
            "a table for 4",
            "films of the 1990s",
            "thanks.It works",
            "from 1990-1995",
            "500-1000",
            "3.14159265",
        ),
        *("about 100000 people", "a 1080p screen", "rated 4.5", "meet @ home", "pg-13", "1 2 3"),
    ],
)
def test_ordinary_words_and_numbers_are_left_alone(text):
    assert found(text) == []


def test_a_contact_is_found_beside_a_number():
    assert found("Jane,415,jane@example.com") == [("jane@example.com", "email")]
    assert found("I rang +1 415 555 0123 2 times") == [("+1 415 555 0123", "phone")]


def test_a_long_bare_number_is_private_since_it_may_be_a_phone_or_a_card():
    text = "4111111111111111 or 4155550134 or a@example.com by 12/01/2027 for $40, ref AB1234"
    private = [value for value, _ in found(text, patterns.private)]
    assert private == ["4111111111111111", "4155550134", "a@example.com"]


def test_a_long_number_is_private_whatever_it_is_glued_to():
    text = "on 28.11.893959986 I paid € 569659350, not 2000000"
    assert [value for value, _ in found(text, patterns.private)] == ["893959986", "569659350"]
