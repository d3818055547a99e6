"""The prior's training examples: public corpora, and model-written text with its values varied."""

import collections
import gzip
import itertools
import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase, digits
from typing import NamedTuple

from slotmix import conversations, formats, units
from slotmix.conversations import Turn
from slotmix.sentence import Sentence

TEXT = Path(__file__).with_name("text")
_MARK = re.compile(r"\[([^\[\]]+)\]\((\w+)\)")
_ID = re.compile(r"_id$|_reference$|^(account|tracking|policy|invoice|serial|case|claim)_number$")
_PUNCTUATION = re.compile(r"[,.?!，。？！、¿¡]+(?=\s|$)|[，。？！、¿¡]")

Parts = list[tuple[str, str | None]]  # A text in pieces, each with its slot if it is a value.


class Marked(NamedTuple):
    parts: Parts
    question: str | None = None


class Domain(NamedTuple):
    """Utterances whose slots are one schema's, and further values of those slots."""

    language: str
    utterances: list[Marked]
    values: dict[str, list[str]]


class Example(NamedTuple):
    """A turn, with the first unit, the end and the slot of each value."""

    turn: Turn
    spans: tuple[tuple[int, int, str], ...]


def written() -> list[Domain]:
    """The model-written domains; README.md in this folder gives their format."""
    domains = []
    for path in sorted(TEXT.glob("*.txt")):
        for line in filter(None, map(str.strip, path.read_text("utf-8").splitlines())):
            if line.startswith("## "):
                domains.append(Domain(line.rpartition("| ")[2], [], collections.defaultdict(list)))
            elif listed := re.fullmatch(r"@(\w+) = (.*)", line):
                domains[-1].values[listed[1]] += filter(None, listed[2].split(" | "))
            else:
                question, _, said = line.rpartition(" >> ")
                cut = [*_MARK.split(said), None]
                parts = [p for i in range(0, len(cut) - 2, 3) for p in _two(*cut[i : i + 3])]
                domains[-1].utterances.append(Marked([*parts, (cut[-2], None)], question or None))
                for text, slot in parts[1::2]:
                    domains[-1].values[slot].append(text)
    return domains


def _two(before: str, value: str, slot: str) -> Parts:
    return [(before, None), (value, slot)]


def annotated(path: Path) -> list[Domain]:
    """The user's turns of a corpus of dialogues, a domain for each service."""
    services, before = collections.defaultdict(list), {}
    with gzip.open(path) as lines:
        for turn in map(json.loads, lines):
            if "spans" in turn:
                parts, done = [], 0
                for span in sorted(turn["spans"], key=lambda span: span["start"]):
                    text, start, end = turn["text"], span["start"], span["end"]
                    parts += _two(text[done:start], text[start:end], span["label"])
                    done = end
                asked = before["text"] if before.get("dialogue") == turn["dialogue"] else None
                marked = Marked([*parts, (turn["text"][done:], None)], asked)
                services[turn.get("service")].append(marked)
            before = turn
    return [Domain("", utterances, {}) for utterances in services.values()]


def snips(folder: Path) -> list[Domain]:
    intents = collections.defaultdict(list)
    for sentence in formats.read_sentences(folder, formats.Reading(keep_conflicts=True)):
        intents[sentence.meta["intent"]].append(Marked(sentence.pieces()))
    return [Domain("", utterances, {}) for utterances in intents.values()]


def sampled(domains: list[Domain], total: int, rng: random.Random) -> list[list[Example]]:
    """As many examples of each domain. Half of the turns with no value, which repeat, are cut."""
    found = []
    for domain in domains:
        pool = [u for u in domain.utterances if len(u.parts) > 1 or rng.random() < 0.5]
        chosen = rng.sample(pool, min(len(pool), total // len(domains)))
        found.append(list(dict.fromkeys(_example(_typed(marked, rng)) for marked in chosen)))
    return found


def varied(domains: list[Domain], times: int, rng: random.Random) -> list[list[Example]]:
    """Each utterance as it was written, and `times` more with other values and habits of typing."""
    elsewhere = collections.defaultdict(list)
    for domain in domains:
        for slot, values in domain.values.items():
            elsewhere[domain.language, slot] += values

    def exchanged(marked: Marked, domain: Domain) -> Marked:
        def other(slot: str) -> str:
            if _ID.search(slot) and rng.random() < 0.6:
                return _any_id(rng)
            own = rng.random() < 0.75
            return rng.choice(domain.values[slot] if own else elsewhere[domain.language, slot])

        parts = [(other(slot) if slot else text, slot) for text, slot in marked.parts]
        return Marked(parts, marked.question if rng.random() < 0.8 else None)

    def variants(domain: Domain) -> Iterator[Marked]:
        yield from domain.utterances
        for marked in domain.utterances * times:
            parts, question = exchanged(marked, domain)
            if rng.random() < 0.1:  # People say several things in one turn.
                more = exchanged(rng.choice(domain.utterances), domain).parts
                parts = [*parts, (" " if parts[-1][0][-1:] in tuple(".?!") else ", ", None), *more]
            yield _typed(Marked(parts, question), rng)

    return [list(dict.fromkeys(map(_example, variants(domain)))) for domain in domains]


def _any_id(rng: random.Random) -> str:
    """So that what an id is for has to be read from its context, and not from its form."""
    shape = rng.choice(["", "", "", "#", "A", "AA", "AAA-", "A0A"]) + "0" * rng.randint(5, 11)
    shape += rng.choice(["", "", "", "-0", "-AA", "A"])
    return "".join(rng.choice({"0": digits, "A": ascii_uppercase}.get(c, c)) for c in shape)


def _typed(marked: Marked, rng: random.Random) -> Marked:
    """Two in five in lower case, and most of those without punctuation, as speech is written."""
    parts, habit = marked.parts, rng.random()
    if habit < 0.4:
        parts = [(text.lower(), slot) for text, slot in parts]
    if habit < 0.25:
        parts = [(text if slot else _PUNCTUATION.sub("", text), slot) for text, slot in parts]
    return marked._replace(parts=parts)


def _example(marked: Marked) -> Example:
    """A value that ends inside a unit takes all of it."""
    sentence = Sentence.from_text("".join(text for text, _ in marked.parts))
    said = units.of(sentence)
    places = [
        (sentence.offsets[a][0], sentence.offsets[b - 1][1])
        for a, b in itertools.pairwise(said.edges)
    ]
    edges = itertools.accumulate((len(text) for text, _ in marked.parts), initial=0)
    spans: list[tuple[int, int, str]] = []
    for (start, end), (_, slot) in zip(itertools.pairwise(edges), marked.parts):
        inside = [unit for unit, (a, b) in enumerate(places) if a < end and start < b]
        if slot and inside and not (spans and inside[0] < spans[-1][1]):
            spans.append((inside[0], inside[-1] + 1, slot))
    asked = Sentence.from_text(marked.question) if marked.question else None
    return Example(conversations.answer(said, asked), tuple(spans))
