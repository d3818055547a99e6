"""The report: scores, learning curves, the next batch, and mixed sentences beside their parents."""

import collections
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mixseq.tagging import evaluation
from mixseq.tagging.data import discriminator
from mixseq.tagging.data.generation import Generated, Generator
from mixseq.tagging.data.vocabulary import Vocabulary
from mixseq.tagging.model.tags import labels_of
from mixseq.tagging.settings import TaggerSettings
from slotmix import patterns, pretrained
from slotmix.errors import InputError
from slotmix.formats import offsets
from slotmix.reports import report
from slotmix.run import Row
from slotmix.sentence import Sentence

_SHOWN_MIXES, _SHOWN_SENTENCES, _SHOWN_LOSSES = 12, 20, len(report.COLOURS)
_SHOWN_MISTAKES = 40


def render(
    summary: Mapping[str, Any],
    history: Mapping[str, Sequence[Row]],
    labelled: Sequence[Sentence],
    batch: Sequence[Sentence],
    scored: evaluation.Scored,
) -> str:
    curves = {
        caption: [{**p, "f1": p[name]} for p in summary.get("curve", ()) if p.get(name) is not None]
        for caption, name in {"held out": "f1", "estimated": "estimated_f1"}.items()
    }
    charts = []
    if curves := {caption: points for caption, points in curves.items() if len(points) > 1}:
        charts = [
            report.curves(curves, x, "f1", f"F1 by {x} labelled") for x in ("sentences", "words")
        ]
    stages = ((name, rows) for name, rows in history.items() if "_fold_" not in name)
    if losses := [(name, rows) for name, rows in stages if rows and "loss" in rows[0]]:
        charts.append(report.curves(dict(losses[-_SHOWN_LOSSES:]), "step", "loss", "Training loss"))
    examples = [_example(example) for example in summary.get("mixed_examples", ())]
    # Self-training may bring in types that no label has yet.
    mistakes = list(itertools.islice(_mistakes(scored), _SHOWN_MISTAKES))
    shown = [
        *batch,
        *scored.gold,
        *(parent for example in examples for parent in example["parents"]),
    ]
    return report.render(
        "mixseq.tagging",
        "tagging.html",
        summary=summary,
        scores=summary[summary["scored_on"]] if summary.get("scored_on") else None,
        charts=charts,
        counts=collections.Counter(span.label for s in labelled for span in s.spans or ()),
        batch=batch[:_SHOWN_SENTENCES],
        labels=sorted({*summary["labels"], *labels_of(shown)}),
        examples=examples,
        mistakes=mistakes,
    )


def _mistakes(scored: evaluation.Scored) -> Iterator[dict[str, Any]]:
    """Sentences with errors. First come those with the surest wrong span: often the label errs."""

    def sureness(pair: tuple[Sentence, Sentence]) -> float:
        gold, found = map(offsets.marks_of, pair)
        wrong = (span for span, mark in zip(pair[1].spans or (), found) if mark not in gold)
        return max((span.score or 0 for span in wrong), default=0)

    for gold, found in sorted(zip(scored.gold, scored.predicted), key=sureness, reverse=True):
        kinds = [kind for kind, *_ in evaluation.errors(gold, found)]
        if kinds and gold.spans is not None and not _is_private(gold.text):
            yield {"gold": gold, "found": found, "kinds": list(dict.fromkeys(kinds))}


def _example(example: Mapping[str, Any]) -> dict[str, Any]:
    """A blend that was not put into words is shown as its two words, and its stand-in."""
    shown = [
        "+".join(blend) if blend and blend[0] != blend[1] and not example["in_words"] else token
        for token, blend in zip(example["tokens"], example["blends"])
    ]
    return {
        **example,
        "stand_ins": [word for word, own in zip(example.get("read_as", ()), shown) if word != own],
        "parents": [Sentence.from_tokens(**parent) for parent in example["parents"]],
        "mixed": Sentence.from_tokens(shown, example["tags"]),
    }


def mixes(generator: Generator, generated: Generated | None, seed: int) -> dict[str, Any]:
    """For a summary: how many sentences were mixed for each pass, and a few of them."""
    rng, count = np.random.default_rng(seed), generator.count
    mixed = generated.mixed if generated else generator.draw(rng, min(count, _SHOWN_MIXES))

    def example(index: int) -> dict[str, Any]:
        one, words = mixed.take(np.array([index])), generator.words
        parents = [generator.real[parent] for parent in one.parents[0]]
        firsts = [words[word] for word in one.first]
        return {
            "parents": [{"tokens": parent.tokens, "tags": parent.tags} for parent in parents],
            "tokens": generated.sentences[index].tokens if generated else firsts,
            "blends": [None if a == b else [words[a], words[b]] for a, b in zip(*one[:2])],
            "tags": generator.heavier_tags(one).tolist(),
            "weight": round(float(one.weight.min()), 2),
            "in_words": bool(generated),
        }

    shown = map(example, range(min(len(mixed.lengths), _SHOWN_MIXES)))
    count = len(mixed.lengths) if generated or not len(mixed.lengths) else count
    about = {"mixed_sentences": count, "mixed_examples": list(filter(_is_public, shown))}
    if generated and (limit := generated.limit) is not None:
        about |= {"perplexity_limit": round(limit, 1), "turned_down": generated.turned_down}
    return about


def perplexities(
    about: Mapping[str, Any], text: Sequence[Sentence], settings: TaggerSettings
) -> dict[str, Any]:
    """The examples of `mixes`, each with its perplexity and its parents', if a model is named.

    A blend of states is `read_as` the nearest word of `text`, as the discriminator would read it.
    """
    name = settings.perplexity_model or settings.discriminator
    if not name or not (examples := about.get("mixed_examples")):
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
        {**example, "read_as": trio[0], "perplexity": row[0], "parent_perplexities": row[1:]}
        for example, trio, row in zip(examples, trios, found.round(1).reshape(-1, 3).tolist())
    )
    return {"mixed_examples": list(filter(_is_public, scored))}


def _is_public(example: Mapping[str, Any]) -> bool:
    parents = (parent["tokens"] for parent in example["parents"])
    texts = map(" ".join, [example["tokens"], example.get("read_as", ()), *parents])
    return not any(map(_is_private, texts))


def _is_private(text: str) -> bool:
    """Whether it has an email, a phone or a card, even one that was cut into tokens."""
    return bool(patterns.private(text) or patterns.private(re.sub(r" ?([@._-]) ?", r"\1", text)))
