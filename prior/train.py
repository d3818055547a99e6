"""Trains the prior that ships as slotmix/prior/prior.safetensors. The same command resumes.

python prior/train.py --data=$SLOTMIX_DATA
"""

import argparse
import collections
import itertools
import random
from collections.abc import Iterator
from pathlib import Path

import examples
import jax
import learning
import numpy as np
import optax
import tqdm
from examples import Example

from slotmix import pretrained, prior, storage
from slotmix.conversations import Turn
from slotmix.prior import inputs, names, network
from slotmix.prior.inputs import Inputs
from slotmix.prior.model import Prior
from slotmix.run import Run
from slotmix.runtime import batching, loop, trees

LAYERS = (2, 4, 6)  # Layers 4, 9 and 12 take twice as long to compute, and scored no better.
ROWS, MENTIONS, DOMAINS = 32, 384, 10  # In a batch.


def sources(data: Path, rng: random.Random) -> list[tuple[float, list[list[Example]]]]:
    """Each source's share of the batches, and its examples by domain. The first gives the names."""
    sgd, crosswoz = (
        examples.annotated(data / f"annotated/{n}.jsonl.gz") for n in ("sgd", "crosswoz")
    )
    return [
        (0.72, examples.varied(examples.written(), 3, rng)),
        (0.16, examples.sampled(sgd, 14_000, rng)),
        (0.09, examples.sampled(examples.snips(data / "slots/snips/original/train"), 6_000, rng)),
        (0.03, examples.sampled(crosswoz, 1_200, rng)),
    ]


def name_of_slot(domains: list[list[Example]]) -> dict[str, str]:
    """The name to learn for a slot: its own if two domains have it, or else its last word if so.

    A name from a single domain would be given to whatever looks like that domain.
    """
    schemas = ({slot for example in domain for _, _, slot in example.spans} for domain in domains)
    counts = collections.Counter(itertools.chain.from_iterable(schemas))
    named = {slot: slot if counts[slot] > 1 else slot.split("_")[-1] for slot in counts}
    return {slot: name for slot, name in named.items() if counts[name] > 1}


class Corpus:
    """Every example, read by the encoder once, with its units' targets."""

    def __init__(self, sources: list[tuple[float, list[list[Example]]]], read: Inputs) -> None:
        domains = [domain for _, source in sources for domain in source]
        every = [example for domain in domains for example in domain]
        slots = sorted({slot for example in every for _, _, slot in example.spans})
        named = name_of_slot(sources[0][1])
        self.names = sorted(set(named.values()))
        self.name_numbers = np.array(
            [self.names.index(named[s]) if s in named else -1 for s in slots]
        )
        self.written = len(sources[0][1])
        self.shares = np.array([share / len(source) for share, source in sources for _ in source])
        self.members = batching.split(np.arange(len(every)), list(map(len, domains)))
        self.domains = np.repeat(np.arange(len(domains)), list(map(len, domains)))
        self.read, self.starts = read, batching.starts_of(read.lengths)
        self.places = np.where(read.asked, -1, prior.OUTSIDE)
        self.slots = np.full(len(read.asked), -1)
        numbers = {name: number for number, name in enumerate(slots)}
        for example, start in zip(every, self.starts):
            start += len(example.turn.question.words)
            for first, end, name in example.spans:
                self.places[start + first : start + end] = network.places(end - first)
                self.slots[start + first : start + end] = numbers[name]

    def batch(self, rng: np.random.Generator) -> learning.Batch:
        """Several examples of each of a few domains, so that there are pairs to compare."""
        lengths, chosen = self.read.lengths, []
        for domain in rng.choice(len(self.shares), DOMAINS, p=self.shares):
            drawn = rng.permutation(self.members[domain])
            drawn = drawn[lengths[drawn] <= network.ROW]
            chosen += list(drawn[np.cumsum(lengths[drawn]) <= ROWS * network.ROW // DOMAINS])
        order = np.array(sorted(set(chosen), key=lambda example: -lengths[example]))
        rows = next(batching.batches(batching.fill_rows(order, lengths[order], network.ROW), ROWS))
        index = rows.indices(self.starts)
        places = np.where(rows.real, self.places[index], -1)
        opens = (places == prior.ONLY) | (places == prior.FIRST)
        inside = (places >= 0) & (places != prior.OUTSIDE)
        mentions = np.where(inside, np.cumsum(opens).reshape(opens.shape) - 1, -1)
        slots, domains = (
            np.append(column[opens], [-1] * MENTIONS)[:MENTIONS]
            for column in (self.slots[index], self.domains[rows.segments])
        )
        named = np.where((slots >= 0) & (domains < self.written), self.name_numbers[slots], -1)
        features = self.read.features[index]
        return learning.Batch(features, rows.segments, places, mentions, slots, named, domains)


def encode(encoder: pretrained.Encoder, turns: list[Turn]) -> Inputs:
    firsts = tqdm.trange(0, len(turns), 2000, desc="encoding")
    parts = [inputs.read(encoder, LAYERS, turns[first : first + 2000]) for first in firsts]
    return Inputs(*map(np.concatenate, zip(*parts)))


def fit(corpus: Corpus, steps: int, run: Run) -> tuple[dict, np.ndarray]:
    """Returns the network's weights, and the vector of each name."""
    held, key = names.words_of(corpus.names), jax.random.PRNGKey(0)
    parts = held / np.sqrt(held.sum(1, keepdims=True))  # So departure_city learns from city.

    def batches(first: int) -> Iterator[learning.Batch]:
        return (corpus.batch(np.random.default_rng(step)) for step in range(first, steps))

    params = {
        "network": network.Network().init(key, *next(batches(0))[:2])["params"],
        "own": np.zeros((len(parts), prior.NAME_WIDTH), np.float32),
        "words": 0.1 * jax.random.normal(key, (parts.shape[1], prior.NAME_WIDTH)),
    }
    schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 20, steps)
    optimiser = optax.chain(optax.clip_by_global_norm(1), optax.adamw(schedule, weight_decay=0.1))
    state = learning.State(params, optimiser.init(params), key)
    step = loop.bind(learning.step, parts, optimiser=optimiser)
    params = loop.fit(step, state, batches, steps=steps, run=run, stage="prior").params
    return params["network"], np.asarray(learning.name_vectors(params, parts))


def lexicon(domains: list[examples.Domain], names: list[str]) -> dict[str, list[int]]:
    found = collections.defaultdict(list)
    for domain in domains:
        for name in set(domain.values) & set(names):
            for value in {value.casefold() for value in domain.values[name]}:
                found[value].append(names.index(name))
    return {value: sorted(found[value]) for value in sorted(found) if len(value) <= 20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="Holds annotated/ and slots/.")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--workdir", default="runs/prior", help="For checkpoints.")
    parser.add_argument("--output", default=names.SHIPPED)
    given = parser.parse_args()

    drawn, encoder = sources(given.data, random.Random(0)), pretrained.load_encoder(prior.ENCODER)
    turns = [example.turn for _, source in drawn for domain in source for example in domain]
    corpus = Corpus(drawn, encode(encoder, turns))
    params, vectors = fit(corpus, given.steps, Run(given.workdir, progress=True))

    weights = {path: np.asarray(w, np.float16) for path, w in trees.flatten(params).items()}
    arrays, about = Prior(weights, encoder.identity, LAYERS).stored()
    arrays["names"] = vectors.astype(np.float16)
    about |= {"names": corpus.names, "lexicon": lexicon(examples.written(), corpus.names)}
    storage.write_arrays(given.output, arrays, about)


if __name__ == "__main__":
    main()
