"""Mixed sentences beside their parents, as JSON values for a result and its report."""

from typing import Any

import numpy as np

from mixseq.tagging.generation import Generated, Generator
from slotmix import batching

_SHOWN = 12


def describe(generator: Generator, generated: Generated | None, seed: int) -> dict[str, Any]:
    """How many sentences were mixed for each pass, and a few of them."""
    if generated is None:
        mixed = generator.draw(np.random.default_rng(seed), min(generator.count, _SHOWN))
        generated, count = Generated(mixed, [], []), generator.count if len(mixed.lengths) else 0
    else:
        mixed, count = generated.mixed, len(generated.sentences)

    shown = []
    for index, places in enumerate(batching.split(np.arange(len(mixed.first)), mixed.lengths)):
        if index == _SHOWN:
            break
        parents = [generator.real[parent] for parent in mixed.parents[index]]
        firsts = [generator.words[word] for word in mixed.first[places]]
        blended = mixed.first[places] != mixed.second[places]
        seconds = [generator.words[word] for word in mixed.second[places]]
        shown.append(
            {
                "parents": [{"tokens": parent.tokens, "tags": parent.tags} for parent in parents],
                "tokens": generated.sentences[index].tokens if generated.sentences else firsts,
                "blends": [
                    [a, b] if both else None for a, b, both in zip(firsts, seconds, blended)
                ],
                "tags": generator.heavier_tags(mixed.take(np.array([index]))).tolist(),
                "weight": round(float(mixed.weight[places].min()), 2),
                "perplexity": generated.perplexities[index] if generated.perplexities else None,
            }
        )
    about = {"mixed_sentences": count, "mixed_examples": shown}
    if generated.limit is not None:
        about |= {
            "perplexity_limit": round(generated.limit, 1),
            "turned_down": generated.turned_down,
        }
    return about
