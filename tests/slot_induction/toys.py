"""A corpus with planted slots, and random values for the mathematics."""

import numpy as np

from slot_induction import Values
from slotmix.sentence import Sentence

CITIES = "boston,denver,dallas,atlanta,seattle,miami,chicago,houston,phoenix,detroit"
CITIES = [*CITIES.split(","), "new york", "los angeles", "san francisco", "salt lake city"]
SLOTS = {
    "origin": CITIES,
    "destination": CITIES,
    "day": ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"],
    "airline": ["delta", "united", "lufthansa", "qantas", "iberia", "emirates", "air canada"],
    "meal": ["pasta", "sushi", "curry", "salad", "tacos", "ramen", "fried rice", "apple pie"],
}
TEMPLATES = [
    "fly from {origin} to {destination} on {day}",
    "flights from {origin} to {destination}",
    "fly to {destination} from {origin} with {airline}",
    "flights on {day} from {origin} serving {meal}",
    "fly with {airline} to {destination} please",
    "flights with {airline} on {day} please",
    "fly serving {meal} on {day} for {name}",
    "flights to {destination} serving {meal} please",
    "flights for {name} from {origin}",
    "fly on {day} with {airline} for {name} please",
]


def flights(count, seed):
    """Labelled utterances. No passenger's name comes twice, nor under another seed."""
    rng, sentences = np.random.default_rng(seed), []
    for _ in range(count):
        tokens, tags = [], []
        for part in TEMPLATES[rng.integers(len(TEMPLATES))].split():
            if (label := part.strip("{}")) == part:
                tokens, tags = [*tokens, part], [*tags, "O"]
                continue
            if label == "name":
                words = ["".join(rng.choice(list("abcdefghijklmnop"), 7)) for _ in range(2)]
            else:
                words = str(rng.choice(SLOTS[label])).split()
            tokens += words
            tags += [f"B-{label}"] + [f"I-{label}"] * (len(words) - 1)
        sentences.append(Sentence.from_tokens(tokens, tags))
    return sentences


def values(rng, shape=(12,), slots=3, width=4, cells=5, inputs=6):
    """Random `Values`, whose first three cells are observed and whose others are sampled."""
    observed = np.broadcast_to(np.arange(cells) < 3, (*shape, cells))
    arrays = {
        "inputs": rng.normal(size=(*shape, inputs)),
        "vectors": rng.normal(size=(*shape, width)),
        "shares": rng.uniform(0.1, 1, shape),
        "contexts": rng.normal(size=(*shape, cells, width)),
        "observed": observed,
        "sampled": ~observed,
        "targets": rng.uniform(0, 2, (*shape, cells)) * observed,
        "weights": rng.uniform(0.1, 1, (*shape, cells)),
        "evidence": rng.normal(size=(*shape, slots)),
    }
    return Values(mask=np.ones(shape, bool), **{k: np.float32(v) for k, v in arrays.items()})


def policy(rng, count=12, slots=3):
    return np.float32(rng.dirichlet(np.ones(slots), count))


def cosine(a, b):
    return float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-12))
