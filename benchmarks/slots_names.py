"""Prints the induced slots of some corpora, each beside the gold slot that it matches, if any.

python benchmarks/slots_names.py $SLOTMIX_DATA support kvret
"""

import collections
import sys

from slots_quality import raw, read

import slot_induction
from slot_induction import scores


def labels(sentences):
    return {(n, s.extent(x)): x.label for n, s in enumerate(sentences) for x in s.spans or ()}


def main(data, *corpora):
    for corpus in corpora:
        gold = read(data, corpus)
        settings = slot_induction.SlotSettings(encoder=slot_induction.ENCODER)
        result = slot_induction.induce(map(raw, gold), settings)
        true, found = labels(gold), labels(result.tagged)
        sizes = collections.Counter(true.values())
        hits = collections.Counter((slot, true.get(place)) for place, slot in found.items())
        for slot in result.slots:
            f1, match = max(
                (2 * hits[slot.name, g] / (slot.frequency + sizes[g]), g) for g in sizes
            )
            matched = f"{match} {100 * f1:.0f}" if f1 >= scores.HIT_F1 else "-"
            values = ", ".join(value for value, _ in slot.values[:5])
            print(corpus, slot.name, matched, f"{values:.60}", sep=" | ")


if __name__ == "__main__":
    main(*sys.argv[1:])
