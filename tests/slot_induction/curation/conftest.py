import pytest

from slot_induction import Induction, Slot, SlotModel, result
from slot_induction.text import Vocabulary
from slotmix import value_types
from slotmix.formats import read_sentences

TRIPS = """\
nlu:
- intent: travel
  examples: |
    - fly from [Boston](from) to [New York](to)
    - from [NYC](from) to [Paris](to) [tonight](when)
    - go to [new york](to) at [noon](when)
    - a train to [nyc](to) [instead](when)
- intent: dine
  examples: |
    - a [cheap](price) place in the [centre](area)
    - [find](verb) something [inexpensive](price) in the [Center](area)
    - a [good](price) one in the [north](area) [tonight](when)
    - thanks
"""


@pytest.fixture
def marked(tmp_path):
    """Reads sentences from Rasa's notation."""

    def read(text):
        (tmp_path / "marked.yml").write_text(text, encoding="utf-8")
        return read_sentences(tmp_path / "marked.yml")

    return read


@pytest.fixture
def induction_of(monkeypatch):
    """An induction that found just the spans of these sentences. Its model has no arrays."""
    monkeypatch.setattr(SlotModel, "save", lambda self, folder: None)

    def build(tagged):
        counted = result.count_values(tagged)
        slots = [Slot(k, 1.0, sum(n for _, n in v), 1.0, 1.0, v) for k, v in counted.items()]
        vocabulary = Vocabulary.of(sentence.words for sentence in tagged)
        names, types = dict(enumerate(counted)), value_types.infer(tagged)
        model = SlotModel(vocabulary, None, names, None, types=types)
        return Induction(model, slots, tagged, {}, {}, {}, [])

    return build


@pytest.fixture
def trips(marked, induction_of):
    return induction_of(marked(TRIPS))


@pytest.fixture
def awkward():
    """Texts that YAML, a spreadsheet, a page or Rasa could take for something else."""
    return [
        *("no", "null", "drop", "1e3", "007", "7:30", "=1+1", "@home", "-x", "# tag", "a: b"),
        *("${HOME}", r"C:\users", "it's", '"so"', "a, b", "<script>alert(1)</script>"),
        *("台北", "😀", "می\u200cروم", "*x", "{x"),
    ]
