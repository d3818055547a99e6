import pytest

from slotmix.errors import InputError
from slotmix.formats import Reading, Writing, read_sentences, write_sentences
from slotmix.sentence import Sentence


def rows(path, reading=Reading(), **options):
    return [list(zip(s.tokens, s.tags)) for s in read_sentences(path, reading, **options)]


@pytest.mark.parametrize("gap", ["\t", " "])
def test_a_hash_is_a_token_unless_it_starts_a_comment(save, gap):
    path = save("a.conll", f"# sent_id = 4\n# a remark\n#{gap}O\n#rain{gap}B-tag\nok{gap}O\n")
    assert rows(path) == [[("#", "O"), ("#rain", "B-tag"), ("ok", "O")]]
    assert read_sentences(path)[0].meta == {"id": "4"}


def test_a_comment_with_as_many_words_as_the_file_has_columns(save):
    path = save("a.conll", "# sent_id = 4\n# # I-NP O\n5 CD I-NP B-sum\nnow RB O O\n")
    assert rows(path) == [[("#", "O"), ("5", "B-sum"), ("now", "O")]]


@pytest.mark.parametrize("gap", ["\t", " "])
@pytest.mark.parametrize("token", ["New York", "\u3000", "\u200b", "\xa0", "\u2028", " ", '"', "-"])
def test_odd_tokens_shift_no_label(save, token, gap):
    path = save("a.conll", f"to{gap}O\n{token}{gap}B-city\nnow{gap}B-time\n")
    assert rows(path) == [[("to", "O"), (token, "B-city"), ("now", "B-time")]]


@pytest.mark.parametrize(
    "text",
    [
        "a\tB-x\r\nb\tO\r\n\t\r\nc\tB-y",
        "a\tB-x\rb\tO\r\rc\tB-y\r",
        "\ufeffa\tB-x \nb\tO\t\n \n\n\nc\tB-y\n\n\n",
        "a    B-x\n b  O\n\nc\tB-y\n",
        "a\t\tB-x\nb\tO\n\nc\t\tb_y\n",
        "-DOCSTART- -X- O O\n\na NN B-NP B-x\nb NN I-NP O\n\n-DOCSTART- -X- O O\n\nc NN B-NP B-y\n",
        "1\ta\tB-x\t-\n2\tb\tO\t-\n\n1\tc\tB-y\t-\n",
        "1\ta\tB-x\tO\n2\tb\tO\tB-inner\n\n1\tc\tB-y\tO\n",
        "1 a B-NP B-x\n2 b I-NP O\n\n1 c B-NP B-y\n",
        "B-x\ta\nO\tb\n\nB-y\tc\n",
        "Word\tTag\na\tB-x\nb\tO\n\nc\tB-y\n",
        "# id 7\tdomain=en\na _ _ B-x\nb _ _ O\n\n# id 8\tdomain=en\nc _ _ B-y\n",
        "# id 7\tdomain=en\na\tB-x\nb\tO\n\n# id 8\tdomain=en\nc\tB-y\n",
        "#\tpaper\t[2005]\n1\ta\tB-x\tO\n2\tb\tO\tO\n\n#\tweb\t[2006]\n1\tc\tB-y\tO\n",
        "My labels\n\nWord\tTag\n-DOCSTART-\tO\na\tB-x\nb\tO\n\nc\tB-y\n",
        "1\ta\tB-x\n2\tb\tO\n1\tc\tB-y\n",
        "Sentence #\tWord\tPOS\tTag\nSentence: 1\ta\tN\tB-x\n\tb\tN\tO\nSentence: 2\tc\tN\tB-y\n",
        "sentence_id\tword\ttag\n1\ta\tB-x\n1\tb\tO\n2\tc\tB-y\n",
    ],
)
@pytest.mark.parametrize("name", ["a.conll", "a.txt", "a.tsv", "a.annotated"])
def test_layouts_give_the_same_sentences(save, text, name):
    assert rows(save(name, text)) == [[("a", "B-x"), ("b", "O")], [("c", "B-y")]]


@pytest.mark.parametrize(
    "tags, expected",
    [
        ("I-PER I-PER B-PER", [(0, 2, "PER"), (2, 3, "PER")]),
        ("B-X E-X B-X E-X", [(0, 2, "X"), (2, 4, "X")]),
        ("B-X M-X E-X S-X O", [(0, 3, "X"), (3, 4, "X")]),
        ("B-X L-X U-X", [(0, 2, "X"), (2, 3, "X")]),
        ("PER PER O LOC", [(0, 2, "PER"), (3, 4, "LOC")]),
        ("X-B X-I O X_B", [(0, 2, "X"), (3, 4, "X")]),
        ("B I O B", [(0, 2, "entity"), (3, 4, "entity")]),
    ],
)
def test_tag_schemes(save, tags, expected):
    path = save("a.conll", "".join(f"w\t{tag}\n" for tag in tags.split()))
    assert list(read_sentences(path)[0].spans) == expected


def test_numbers_are_tokens_and_not_an_index(save):
    assert rows(save("a.conll", "1\tO\n2\tB-n\n")) == [[("1", "O"), ("2", "B-n")]]


@pytest.mark.parametrize("name, gap", [("a.conll", " "), ("a.tsv", "\t"), ("a.csv", ",")])
def test_numbers_of_sentences_are_not_tokens(save, name, gap):
    text = "7 to O\n7 Oslo B-x\n7 now O\n8 hi O\n8 you O\n".replace(" ", gap)
    with pytest.raises(InputError, match="no empty line parts|cannot tell which column"):
        read_sentences(save(name, text))
    path = save("b.csv", "sentence,word,tag\n" + text.replace(gap, ","))
    assert [s.text for s in read_sentences(path)] == ["to Oslo now", "hi you"]


@pytest.mark.parametrize(
    "row", ["doc {word} O", "{s} {i} {word} O", "doc 0 {i} {word} O", "{word} {s} O"]
)
def test_ids_beside_the_tokens_are_passed_over(save, row):
    texts = ["to Oslo now", "hi there you"]
    lines = [
        "".join(row.format(s=s, i=i, word=w) + "\n" for i, w in enumerate(text.split()))
        for s, text in enumerate(texts)
    ]
    assert [s.text for s in read_sentences(save("a.conll", "\n".join(lines)))] == texts


def test_conllu_is_unlabelled_and_contractions_are_not_doubled(save):
    cells = ["1\tVamos", "2-3\tal", "2\ta", "3\tel", "4\tmar"]
    [sentence] = read_sentences(save("a.conllu", "".join(c + "\t_" * 8 + "\n" for c in cells)))
    assert (sentence.tokens, sentence.spans) == (["Vamos", "al", "mar"], None)


def test_one_column_is_unlabelled(save):
    path = save("a.conll", "# sent_id = 1\nit's\n#\n#rain\nNew York\nO\n\nbye\n")
    sentences = read_sentences(path)
    assert [s.tokens for s in sentences] == [["it's", "#", "#rain", "New York", "O"], ["bye"]]
    assert [s.spans for s in sentences] == [None, None]
    with pytest.raises(InputError, match="no labelled sentence"):
        read_sentences(path, labels="required")


@pytest.mark.parametrize("tags", [("O", "B-x", "?"), ("7", "8", "9"), ("junk", "junk", "")])
def test_ignored_labels_are_not_checked(save, tags):
    path = save("a.conll", "#\t{}\n#b\t{}\nc\t{}\n".format(*tags))
    assert read_sentences(path, labels="ignored") == [Sentence.from_tokens(["#", "#b", "c"])]


@pytest.mark.parametrize(
    "text, message",
    [
        ("a\tO\nb\tB-x\nc\tX-y\n", "a.conll:3: unknown tag 'X-y'"),
        ("a\tO\nb\nc\tB-x\n", "a.conll:2: the row has 1 columns"),
        ("a\tO\nb\tO\nc\tO\tO\n", "a.conll:3: the row has 3 columns"),
        ("a NN B-NP O\nb NN B-NP B-x\nc NN B-NP oops\n", "a.conll:3: unknown tag 'oops'"),
        ("a NN B-NP O\nb NN B-NP\nc NN B-NP O\n", "a.conll:2: the row has 3 columns"),
        ("a\tO\nb\tB-x|B-y\n", "a.conll:2: .* overlap"),
        ("a\t0\nb\t1\n", "--tag_names"),
    ],
)
def test_bad_rows_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_sentences(save("a.conll", text))


def test_flags_choose_columns_and_name_tags(save):
    path = save("a.conll", "a A 1 O\nb B 0 B-y\n")
    reading = Reading(text_column="2", tag_column="3", tag_names=("O", "B-x"))
    assert rows(path, reading) == [[("A", "B-x"), ("B", "O")]]


def test_quotes_are_tokens_unless_a_spreadsheet_put_them_there(save):
    expected = [[('"', "O"), ("a", "B-x"), (",", "O"), ('"', "O")]]
    assert rows(save("a.tsv", '"\tO\na\tB-x\n,\tO\n"\tO\n')) == expected
    assert rows(save("a.tsv", '""""\tO\na\tB-x\n","\tO\n""""\tO\n')) == expected


def test_a_choice_between_tag_columns_is_said(save, caplog):
    assert rows(save("a.conll", "a B-x B-y\n")) == [[("a", "B-y")]]
    assert "column 3; --tag_column" in caplog.text


@pytest.mark.parametrize("name", ["a.txt", "a.out"])
def test_a_vague_extension_loses_no_label(tmp_path, name):
    sentences = [Sentence.from_tokens(["to", "Oslo"], ["O", "B-city"])]
    write_sentences(tmp_path / name, sentences)
    assert read_sentences(tmp_path / name) == sentences


@pytest.mark.parametrize(
    "texts",
    [
        ["play U-2 now", "type O", "hello"],
        ["vitamin B-12"],
        ["type O"],
        ["send e-mail", "a u-turn"],
    ],
)
def test_prose_is_not_taken_for_columns(save, texts):
    assert [s.text for s in read_sentences(save("a.txt", "\n".join(texts)))] == texts


def test_a_sentence_of_900_words_is_whole(save):
    assert rows(save("a.conll", "w\tB-x\n" * 900)) == [[("w", "B-x")] * 900]


def test_written_rows_are_token_tab_tag(tmp_path):
    sentences = [
        Sentence.from_tokens(["to", "New\tYork"], ["O", "S-city"]),
        Sentence.from_text(""),
        Sentence.from_text("not labelled"),
        Sentence.from_tokens(["hi"], ["O"]),
    ]
    written = write_sentences(tmp_path / "a.conll", sentences)
    assert (tmp_path / "a.conll").read_text() == "to\tO\nNew York\tB-city\n\n\nhi\tO\n\n"
    assert (written.records, written.respaced, written.left_out) == (3, 1, 1)


def test_comments_keep_the_text_and_fields(tmp_path):
    sentence = Sentence.from_text("Hi,  you!", spans=(), meta={"intent": "greet", "id": "7"})
    write_sentences(tmp_path / "a.conll", [sentence], Writing(conll_comments=True))
    assert read_sentences(tmp_path / "a.conll") == [sentence]


def test_a_folder_of_seq_in_and_seq_out(save, values):
    seq_in = save("train/seq.in", "fly to  New York \n\nhi\n")
    save("train/label", "book\n\ngreet\n")
    save("train/seq.out", "O O B-city I-city \n\nO\n\n")
    for path in seq_in, seq_in.parent:
        found = [(values(s), s.meta["intent"]) for s in read_sentences(path)]
        assert found == [([("New York", "city")], "book"), ([], "greet")]
    save("train/seq.out", "O O B-city\n\nO\n")
    with pytest.raises(InputError, match="seq.in:1: 4 tokens but 3 tags"):
        read_sentences(seq_in.parent)
    save("train/seq.out", "O O O O\n")
    with pytest.raises(InputError, match="has 3 lines but .* has 1"):
        read_sentences(seq_in.parent)
    assert len(read_sentences(seq_in.parent, labels="ignored")) == 2
