"""Slot induction from end to end: find values, sort them into slots, and rank the slots."""

import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import sparse

from slot_induction import (
    evidence,
    features,
    glove,
    naming,
    outside,
    quality,
    ranking,
    report,
    result,
    segmenter,
    spectral,
    text,
    training,
    valueness,
)
from slot_induction.grammar import Grammar
from slot_induction.model import Parameters, SlotModel, spans_by_sentence
from slot_induction.seeds import Seeds
from slot_induction.settings import GloveSettings, SlotSettings
from slot_induction.text import Phrase, Runs, Vocabulary, phrase
from slot_induction.values import Dataset
from slotmix import storage
from slotmix.errors import InputError
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.settings import pick

MIN_UTTERANCES, MAX_TOKENS = 30, 10_000
_GRAMMAR_CLASSES = 32


def induce(
    utterances: Iterable[Utterance],
    settings: SlotSettings = SlotSettings(),
    *,
    seeds: Mapping[str, Iterable[str]] | None = None,
    vectors: storage.PathLike | None = None,
    run: Run | None = None,
) -> result.Induction:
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
    known = Seeds.of(seeds or {}, sentences if settings.seed_from_spans else ())
    sample = _sample(sentences, settings.max_utterances, rng)
    phrases, words = list(sample), list(sample.values())
    seeded = known.find(phrases)
    if (seeds or settings.seed_from_spans) and not len(seeded.starts):
        raise InputError("no seed value occurs in the utterances; give values as they are written")
    vocabulary = Vocabulary.of(words)
    ids = vocabulary.encode(words)
    table = outside.read_table(vectors, vocabulary, {word for row in words for word in row})
    encoder = None
    if settings.encoder:
        encoder = outside.EncoderLayer(settings.encoder, settings.encoder_layer)
        encoder = encoder._replace(name=encoder.load().name)

    seed_keys = np.unique(seeded.keys(ids))
    grammar, values, scores = _find_values(ids, vocabulary, seeded, seed_keys, settings.width, rng)
    flat = [word for row in phrases for word in ("", *row)]
    spellings = [tuple(flat[start:end]) for start, end in np.transpose(values).tolist()]
    numbers: dict[Phrase, int] = {}
    kinds = np.array([numbers.setdefault(spelling, len(numbers)) for spelling in spellings])

    beyond = outside.vectors(words, ids, values, encoder, table, settings.cache_gb, run.progress)
    projection = outside.Projection.of(beyond)
    embeddings = features.embed(ids, vocabulary, values, _factoriser(settings, run))
    described = features.describe(embeddings, ids, vocabulary, values, projection(beyond))
    cues, marks = evidence.cues(ids, values, kinds), known.marks(spellings)
    data = Dataset(
        described, features.contexts(ids, vocabulary, values), kinds, cues.sentences, rng
    )
    start = training.start(described.brief, marks, settings.clusters, rng)
    trained = training.train(data, cues, start, marks, settings, run)

    used, chosen = np.unique(trained.chosen, return_inverse=True)
    found = ranking.Found(
        slots=trained.slots[used],
        vectors=spectral.centroids(described.vectors, kinds, len(numbers)),
        counts=text.tally(chosen, kinds, (len(used), len(numbers))),
        quality=quality.of_slots(ids, values, chosen, scores, cues),
    )
    ranks, coherence = pick(ranking.RANKERS, settings.ranker)(found), ranking.coherence(found)
    kept = np.argsort(-np.asarray(ranks), kind="stable")
    kept = kept[(used[kept] < len(known.names)) | (found.quality[kept] >= settings.min_quality)]

    spans = spans_by_sentence(ids, values, trained.chosen)
    names = naming.names(phrases, spans, used[kept].tolist(), known.names)
    parameters = Parameters(grammar, seed_keys, embeddings, table, projection, *trained[:2])
    model = SlotModel(vocabulary, parameters, names, encoder)
    tagged = model.predict(sentences, known=dict(zip(words, spans)))

    counted, slots = result.count_values(tagged), []
    for index, name in zip(kept, names.values()):
        score, coherent, real = (
            round(float(a[index]), 4) for a in (ranks, coherence, found.quality)
        )
        frequency = sum(count for _, count in counted[name])
        slots.append(result.Slot(name, score, frequency, coherent, real, counted[name]))
    summary = {
        "task": "slots",
        "finished": not run.cut_short,
        "utterances": len(sentences),
        "learned_from": len(sample),
        "slots": len(slots),
        "dropped_slots": len(used) - len(slots),
        "values": sum(slot.frequency for slot in slots),
    }
    places = report.places(found, dict(zip(kept, names.values())), list(numbers))
    return result.Induction(model, slots, tagged, summary, settings.as_dict(), run.history, places)


def _sample(
    sentences: Sequence[Sentence], most: int, rng: np.random.Generator
) -> dict[Phrase, Phrase]:
    """The words of at most `most` distinct utterances, by their caseless form."""
    distinct: dict[Phrase, Phrase] = {}
    for sentence in sentences:
        if len(sentence) > MAX_TOKENS:
            raise InputError(
                f"{sentence.origin or 'an utterance'}: {len(sentence):,} tokens, past the limit of "
                f"{MAX_TOKENS:,}; give one utterance a line"
            )
    for index in rng.permutation(len(sentences)):
        if len(distinct) < most and (words := tuple(sentences[index].words)):
            distinct.setdefault(phrase(words), words)
    if len(distinct) < MIN_UTTERANCES:
        raise InputError(
            f"too little text: {len(distinct)} distinct utterances, where slots need at least "
            f"{MIN_UTTERANCES} and are good from about 1,000"
        )
    return distinct


def _find_values(
    ids: np.ndarray,
    vocabulary: Vocabulary,
    seeded: Runs,
    seed_keys: np.ndarray,
    width: int,
    rng: np.random.Generator,
) -> tuple[Grammar, Runs, np.ndarray]:
    """The grammar, the values that it finds, and the valueness of each position."""
    values, scores = valueness.first_values(ids, vocabulary, seeded, rng)
    _check_enough(values)
    embeddings = features.embed(ids, vocabulary, values, functools.partial(_ppmi_vectors, width))
    described = features.describe(embeddings, ids, vocabulary, values)
    classes = spectral.kmeans(described.brief, _GRAMMAR_CLASSES, rng)
    grammar = segmenter.learn(ids, vocabulary, values, classes, seed_keys)
    values = segmenter.segment(grammar, vocabulary, ids, seed_keys)[0]
    _check_enough(values)
    return grammar, values, scores


def _check_enough(values: Runs) -> None:
    if len(values.starts) < 10:
        raise InputError(
            "too little text: hardly any words vary within otherwise similar utterances; give more "
            "of them, about 1,000 for good slots"
        )


def _ppmi_vectors(width: int, counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    return spectral.factorise(spectral.ppmi(counts), width)


def _factoriser(settings: SlotSettings, run: Run) -> features.Factoriser:
    def glove_vectors(counts: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        own = GloveSettings(width=settings.width, epochs=50, seed=settings.seed)
        vectors = glove.train(counts, own, run)[0][:, :-1]
        return vectors[: counts.shape[0]], vectors[counts.shape[0] :]

    if settings.word_vectors == "glove":
        return glove_vectors
    return functools.partial(_ppmi_vectors, settings.width)
