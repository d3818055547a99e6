"""Slot induction from end to end: find values, sort them into slots, and rank the slots."""

import functools
from collections.abc import Iterable, Mapping

import numpy as np

from slot_induction import glove, ranking, report, text, training
from slot_induction.features import contexts, evidence, outside, spectral
from slot_induction.features.batches import Dataset
from slot_induction.model import Parameters, SlotModel, choices_by_sentence
from slot_induction.result import Induction, Slot, count_values
from slot_induction.schema import naming
from slot_induction.schema.seeds import Seeds
from slot_induction.settings import SlotSettings
from slot_induction.values import candidates, quality, valueness
from slot_induction.values.candidates import Candidates, Sample
from slotmix import storage
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.settings import pick


def induce(
    utterances: Iterable[Utterance],
    settings: SlotSettings = SlotSettings(),
    *,
    seeds: Mapping[str, Iterable[str]] | None = None,
    vectors: storage.PathLike | None = None,
    run: Run | None = None,
) -> Induction:
    """Finds ranked slots and their values, and tags the utterances with them.

    Args:
      utterances: strings, lists of tokens, or sentences. Spans that they have are not read, unless
        `settings.seed_from_spans`.
      settings: the defaults need no download.
      seeds: a few values for each slot that is already known, by its name.
      vectors: a file of word vectors in GloVe's or word2vec's text format.
      run: a folder to resume from and a time limit, if wanted.
    """
    run, rng = run or Run(), np.random.default_rng(settings.seed)
    sentences = as_sentences(utterances)
    if settings.seed_from_spans and not any(sentence.spans for sentence in sentences):
        raise InputError("--seed_from_spans: the utterances have no marked spans")
    known = Seeds.of(seeds or {}, sentences if settings.seed_from_spans else ())
    sample = candidates.sample(sentences, settings.max_utterances, rng)
    table = outside.read_table(vectors, sample.vocabulary, sample.words)
    encoder = outside.EncoderLayer.of(settings)

    found = candidates.find(sample, known, rng)
    parameters, chosen, judged = _learn(sample, found, table, encoder, settings, run, rng)

    used = np.unique(chosen).tolist()
    owners = found.marks.owners(chosen, len(parameters.slots))
    given = {int(slot): known.names[name] for name, slot in zip(*owners)}
    scores = np.asarray(pick(ranking.RANKERS, settings.ranker)(judged))
    order = np.argsort(-scores, kind="stable").tolist()
    kept = [i for i in order if used[i] in given or judged.quality[i] >= settings.min_quality]

    choices = choices_by_sentence(sample.ids, found.values, chosen)
    names = naming.names(sample.phrases, choices, [used[i] for i in kept], given)
    pinned = known.pinned(sample.phrases, {int(name): int(slot) for name, slot in zip(*owners)})
    model = SlotModel(sample.vocabulary, parameters, names, encoder, pinned)
    tagged = model.predict(sentences, known=dict(zip(sample.words, choices)))
    leading = dict(zip(kept, names.values()))
    slots = _slots(leading, scores, judged, tagged)
    summary = {
        "task": "slots",
        "finished": not run.cut_short,
        "utterances": len(sentences),
        "learned_from": len(sample.words),
        "slots": len(slots),
        "dropped_slots": len(used) - len(slots),
        "values": sum(slot.frequency for slot in slots),
    }
    if lost := [name for name in known.names if name not in given.values()]:
        summary["seeds_without_slot"] = ", ".join(lost)
    places = report.places(judged, leading, found.spellings)
    return Induction(model, slots, tagged, summary, settings.as_dict(), run.history, places)


def _learn(
    sample: Sample,
    found: Candidates,
    table: np.ndarray,
    encoder: outside.EncoderLayer | None,
    settings: SlotSettings,
    run: Run,
    rng: np.random.Generator,
) -> tuple[Parameters, np.ndarray, ranking.Found]:
    """Returns a trained model, the slot of each value, and what a ranker needs of those in use."""
    ids, vocabulary, values, kinds = sample.ids, sample.vocabulary, found.values, found.kinds
    beyond = outside.vectors(
        sample.words, ids, values, encoder, table, settings.cache_gb, run.progress
    )
    projection = outside.Projection.of(beyond)
    by_glove = functools.partial(glove.factorise, seed=settings.seed, run=run)
    factorise = by_glove if settings.word_vectors == "glove" else spectral.ppmi_vectors
    embeddings = contexts.embed(ids, vocabulary, values, factorise, settings.width)
    described = contexts.describe(embeddings, ids, vocabulary, values, projection(beyond))

    cues, around = evidence.cues(ids, values, kinds), contexts.of_values(ids, vocabulary, values)
    data = Dataset(described, around, kinds, cues.sentences, rng)
    start = training.start(described.brief, found.marks, settings.clusters, rng)
    selector, slots, chosen = training.train(data, cues, start, found.marks, settings, run)

    used, among_used = np.unique(chosen, return_inverse=True)
    side = valueness.carrier_side(ids, vocabulary)
    judged = ranking.Found(
        slots=slots[used],
        vectors=spectral.centroids(described.vectors, kinds, len(found.spellings)),
        counts=text.tally(among_used, kinds, (len(used), len(found.spellings))),
        quality=quality.of_slots(ids, values, among_used, found.valueness, side, cues),
    )
    parameters = Parameters(
        found.grammar, found.seed_keys, embeddings, table, projection, selector, slots
    )
    return parameters, chosen, judged


def _slots(
    names: Mapping[int, str], scores: np.ndarray, judged: ranking.Found, tagged: list[Sentence]
) -> list[Slot]:
    counted, coherence = count_values(tagged), ranking.coherence(judged)
    return [
        Slot(
            name=name,
            score=round(float(scores[i]), 4),
            frequency=sum(count for _, count in counted[name]),
            coherence=round(float(coherence[i]), 4),
            quality=round(float(judged.quality[i]), 4),
            values=counted[name],
        )
        for i, name in names.items()
        if name in counted  # Pinned seeds may have taken its every value.
    ]
