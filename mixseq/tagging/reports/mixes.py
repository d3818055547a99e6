"""Mixed sentences beside their parents, as JSON values for a result and its report."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mixseq.tagging.data import discriminator
from mixseq.tagging.data.generation import Generated, Generator
from mixseq.tagging.data.vocabulary import Vocabulary
from mixseq.tagging.settings import TaggerSettings
from slotmix import patterns, pretrained
from slotmix.errors import InputError
from slotmix.runtime import batching
from slotmix.sentence import Sentence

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
                "in_words": bool(generated.sentences),
            }
        )
    about = {"mixed_sentences": count, "mixed_examples": list(filter(_is_public, shown))}
    if generated.limit is not None:
        about |= {
            "perplexity_limit": round(generated.limit, 1),
            "turned_down": generated.turned_down,
        }
    return about


def perplexities(
    about: Mapping[str, Any], text: Sequence[Sentence], settings: TaggerSettings
) -> dict[str, Any]:
    """The examples of `describe`, each with its perplexity and its parents', if a model is named.

    A blend of states is `read_as` the nearest word of `text`, as the discriminator would read it.
    """
    name, examples = (
        settings.perplexity_model or settings.discriminator,
        about.get("mixed_examples"),
    )
    if not name or not examples:
        return {}
    try:
        model = pretrained.load_language_model(name)
    except InputError as error:  # A finished run is not lost for want of an ornament.
        return {"perplexity_problem": str(error)}
    embed = pretrained.load_encoder(settings.encoder).embed_words
    vocabulary = Vocabulary((sentence.words for sentence in text), embed)

    def read(example: Mapping[str, Any]) -> list[str]:
        if example["in_words"]:
            return example["tokens"]
        pairs = [blend or [word, word] for word, blend in zip(example["tokens"], example["blends"])]
        first, second = zip(*pairs)
        return vocabulary.nearest(first, second, np.full(len(pairs), example["weight"]))

    trios = [[read(each), *(parent["tokens"] for parent in each["parents"])] for each in examples]
    found = discriminator.perplexities(model, [words for trio in trios for words in trio])
    scored = (
        {**example, "read_as": trio[0], "perplexity": own, "parent_perplexities": parents}
        for example, trio, (own, *parents) in zip(
            examples, trios, found.round(1).reshape(-1, 3).tolist()
        )
    )
    return {"mixed_examples": list(filter(_is_public, scored))}


def _is_public(example: Mapping[str, Any]) -> bool:
    """Whether it has no email, phone or card, even one that was cut into tokens."""
    parents = (parent["tokens"] for parent in example["parents"])
    texts = map(" ".join, [example["tokens"], example.get("read_as", ()), *parents])
    return not any(
        patterns.private(text) or patterns.private(re.sub(r" ?([@._-]) ?", r"\1", text))
        for text in texts
    )
