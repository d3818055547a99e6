"""Fits slotmix/prior/descriptions.safetensors to the shipped prior, in about a minute.

python prior/describe.py
"""

import collections
import random
from pathlib import Path

import examples
import numpy as np
import yaml

from slot_induction.features import spectral
from slot_induction.features.outside import Reader
from slot_induction.settings import SlotSettings
from slotmix import prior, storage
from slotmix.prior import descriptions, names
from slotmix.runtime import batching

RIDGE = 0.4  # From 0.15 to 1.5, F1 moves by under half a point.
ENOUGH = 20  # Mentions, from which a slot has full weight.


def mentions(reader: Reader, every: list[examples.Example]) -> dict[str, list[np.ndarray]]:
    """The prior's unit vector for each mention, by slot."""
    turns, found = [example.turn for example in every], collections.defaultdict(list)
    vectors = prior.split(reader.read(turns, cache_gb=2, progress=True).astype(np.float32))[1]
    for example, rows in zip(every, batching.split(vectors, [len(t.units.words) for t in turns])):
        for start, end, slot in example.spans:
            found[slot].append(spectral.unit(rows[start:end].mean(0)))
    return found


def main() -> None:
    reader, rng = Reader.of(SlotSettings(encoder=prior.ENCODER)), random.Random(0)
    assert reader
    encoder, domains = reader.loaded, examples.written()
    about = yaml.safe_load(Path(__file__).with_name("descriptions.yml").read_text("utf-8"))
    every = [e for domain in examples.sampled(domains, 10**6, rng) for e in domain if e.spans]
    found = mentions(reader, every)

    slots = [(slot, about.get(slot, "")) for slot in found]
    viewed = descriptions.views(encoder, [*slots, *descriptions.NAME_PARTS.items()])
    centres = viewed.sum(0) / viewed.any(2).sum(0)[:, None]
    queries, of_parts = np.split(descriptions.queries(viewed, centres), [len(slots)])
    targets = np.array([np.mean(vectors, axis=0) for vectors in found.values()])
    weighted = queries.T * np.minimum([len(own) / ENOUGH for own in found.values()], 1)
    gram = weighted @ queries + RIDGE * np.eye(len(weighted))

    values = sorted({v.lower() for d in domains for own in d.values.values() for v in own})
    fitted = descriptions.Map(
        centres=centres,
        value_centre=descriptions.meanings(encoder, rng.sample(values, 1000)).mean(0),
        to_slots=np.linalg.solve(gram, weighted @ (targets - targets.mean(0))),
        of_names=queries[list(map(list(found).index, names.shipped().names))],
        of_parts=of_parts,
    )
    halves = {field: array.astype(np.float16) for field, array in fitted._asdict().items()}
    storage.write_arrays(descriptions.SHIPPED, halves, {})


if __name__ == "__main__":
    main()
