import pytest

from slotmix.errors import InputError


def test_an_output_may_not_replace_the_tags_of_a_prefixed_seq_in(call, tmp_path):
    (text := tmp_path / "train.seq.in").write_text("to Oslo\n")
    (tags := tmp_path / "train.seq.out").write_text("O B-city\n")
    with pytest.raises(InputError, match="is also --input"):
        call("convert", input=text, output=tags, output_format="conll")
    assert tags.read_text() == "O B-city\n"
