"""Nothing lost and nothing invented, whatever the model writes."""

import collections
import dataclasses
import random
import re

import pytest

from mixseq.translation import Candidate, Search, Translator
from mixseq.translation.data.vocabulary import Vocabulary
from mixseq.translation.text import sentences, values

VALUES = [
    *("{order_id}", "{{ user.name }}", "{0:.2f}", "${total}", "%s", "%1$d", "%(count)d", "[CITY]"),
    *("{n, plural, one {# cat} other {# cats}}", "https://example.org/a?b=1", "jo@example.com"),
    *(
        "4711",
        "1,234,567.89",
        "+44 20 7946 0958",
        "AB-20931",
        "😀",
        "👩‍👩‍👧",
        "🇩🇪",
        "👍🏽",
        "<br/>",
        "&nbsp;",
    ),
]
WORDS = ["we", "cannot", "find", "the", "station", "in", "Rome.", "Where", "is", "it?", "37"]
VOCABULARY = Vocabulary.learn(
    ["Where is the station in Rome? I am in the USA."] * 200, ["Wo? kız iyi"] * 200, 400
)


def translator(model):
    """A translator whose model is a function of text."""

    class Scripted(Translator):
        def _decode(self, texts, decoder, context):
            return [[Candidate(model(text) if text else "", 0.0)] for text in texts]

    given = dict.fromkeys(field.name for field in dataclasses.fields(Translator))
    return Scripted(
        **given | {"vocabulary": VOCABULARY, "single_sentences": True, "search": Search()}
    )


@pytest.mark.parametrize("seed", range(4))
def test_every_value_is_in_the_output_exactly_once(seed):
    rng = random.Random(seed)

    def careless(text):
        words = [w for w in text.split() for _ in range(rng.choice([0, 1, 1, 1, 2]))]
        words += rng.sample(
            ["{date}", "<i>", "www.example.net", "🙂", "58", "Haus"], rng.randrange(3)
        )
        return " ".join(rng.sample(words, len(words)))

    for _ in range(50):
        chosen, words = rng.choices(VALUES, k=rng.randint(1, 4)), rng.choices(WORDS, k=5)
        words[1], words[3] = f'<a href="/x">{words[1]}', f"{words[3]}</a>"
        for value in chosen:
            words.insert(rng.randint(0, len(words)), f"{value}, so")
        [output] = translator(careless).translate([" ".join(words)])
        wanted = collections.Counter([*chosen, '<a href="/x">', "</a>"])
        assert {value: output.count(value) for value in wanted} == wanted, (words, output)
        assert output.index("<a ") < output.index("</a>")
        assert not re.search("{date}|<i>|example.net|🙂", output)


@pytest.mark.parametrize(
    ("text", "known", "wanted"),
    [
        (
            "We need {order_id}.",
            {"We need {order_id}.": "Uns fehlt {date}."},
            "Uns fehlt {order_id}.",
        ),
        ("Hello %s, hi.", {"Hello 37, hi.": "Hallo 37, hi."}, "Hallo %s, hi."),
        ("Room 4711.", {"Room 37.": "Zimmer 305."}, "Zimmer 4711."),
        ("Pay 3,000.", {"Pay 3,000.": "Zahle 3.000."}, "Zahle 3.000."),
        (
            "Go <b>here</b> now.",
            {"Go [here] now.": "Geh jetzt [hierher]."},
            "Geh jetzt <b>hierher</b>.",
        ),
        ("Go <b>here</b> now.", {"Go here now.": "Geh hier hin."}, "Geh <b>hier</b> hin."),
        ("<p>Hi.</p> Go? 😀", {"Hi.": "Hallo.", "Go?": "Los?"}, "<p>Hallo.</p> Los? 😀"),
        ("It is 5% off.", {"It is 5% off.": "%5 indirim."}, "%5 indirim."),
        ("سنة ٢٠٢٤", {"سنة ٢٠٢٤": "Year 2024"}, "Year 2024"),
        ("WHERE IS THE USA?", {"Where is the USA?": "Wo?"}, "Wo?"),
        ("ROME", {"Rome": "Rom"}, "Rom"),
        ("KIZ İYİ", {"kız iyi": "Gut"}, "Gut"),
        ("Tom and Jo", {"Tom and Jo": "Tom &amp; Jo"}, "Tom &amp; Jo"),
        ("We go.", {"We go.": ""}, "We go."),
        ("where is rome?", {"Where is Rome?": "Wo?"}, "Wo?"),
    ],
)
def test_a_value_goes_where_the_model_put_its_stand_in(text, known, wanted):
    assert translator(lambda shown: known.get(shown, "Was")).translate([text]) == [wanted]


@pytest.mark.parametrize(
    "text", ["你好。我很好！你呢？", "역은 WHERE 입니다", r"Open C:\new\table.", r"One\ntwo"]
)
def test_what_a_model_copies_is_left_alone(text):
    assert translator(lambda shown: shown).translate([text]) == [text]


def test_a_line_with_no_words_is_copied():
    lines = ["-", "...", "12345", "😀", "https://example.org/a", "{a} <br> 3.", ""]
    assert translator(lambda _: "Erfunden").translate(lines) == lines


@pytest.mark.parametrize(
    "text",
    [
        "50% off, 100%sure",
        "a < b > c",
        "it &apos;s 10:30 or 10-15",
        "[laughs] $5",
        "I`m, it`s `a' or `b'",
    ],
)
def test_ordinary_text_holds_no_value(text):
    assert not values.find(text)


@pytest.mark.parametrize(
    "parts",
    [
        ["A dog runs.", "Does it?", '"It does!"', "Él corre."],
        ["I go to Rome.", "My room is 305.", "Is it?", "do you have one.", "yes"],
        ["Mr. J. Smith of the U.S. Army came on 3. Mai, e.g. by 2.5 km. of road."],
        ['"Why?" asked Ms. Lee im 19. Jahrhundert.'],
        ["He lives on Oak Dr.", "Two dogs play."],
        ["a dog runs .", "two men talk ."],
        ['"Close the door.', 'Sit down."'],
        [
            "See https://a.org/b?c=D.E now. 😀",
            "<b>Then {a. B} go.</b>",
            "<li>One</li>",
            "<li>Two</li>",
        ],
        [""],
    ],
)
def test_a_line_is_cut_into_its_sentences(parts):
    assert sentences.split(" ".join(parts)) == parts
