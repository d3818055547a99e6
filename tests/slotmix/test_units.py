import pytest

from slotmix import units
from slotmix.sentence import Sentence


def words(text):
    return units.of(Sentence.from_text(text)).words


def test_a_whole_value_is_one_unit_and_a_contact_is_not_spelled():
    sentence = Sentence.from_text("mail ann.lee@example.org by 7:30 pm, please")
    read = units.of(sentence)
    assert read.words == ("mail", "name@example.com", "by", "7:30 pm", ",", "please")
    assert read.kinds == ("", "email", "", "time", "", "")
    assert read.glued == (False, False, False, False, True, False)
    assert sentence.tokens[read.edges[3] : read.edges[4]] == ["7:30", "pm"]
    assert read.last(2).words == (",", "please")


def test_values_that_share_a_token_make_one_unit():
    assert words("open 7pm-9pm daily") == ("open", "7pm-9pm", "daily")


def test_thai_is_cut_into_words_and_chinese_into_characters():
    assert words("ตั้งนาฬิกาปลุก") == ("ตั้ง", "นาฬิกา", "ปลุก")
    assert words("去台北") == ("去", "台", "北")


def test_words_that_the_user_gave_stand():
    given = ["ตั้งนา", "ฬิกาปลุก"]
    assert list(units.of(Sentence.from_tokens(given)).words) == given


@pytest.mark.parametrize("text", ["", " ", "a@b.co", "ホテルをお願いします a@b.co", "🙂\u200b 1 2"])
@pytest.mark.parametrize("join", [True, False])
def test_units_tile_the_tokens(text, join):
    read = units.of(sentence := Sentence.from_text(text), join)
    assert read.edges[0] == 0 and read.edges[-1] == len(sentence)
    assert len(read.words) == len(set(read.edges)) - 1 == len(read.kinds) == len(read.glued)
