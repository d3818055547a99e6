"""Slot induction from end to end: find values, sort them into slots, rank and name the slots."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from slot_induction import corpus as corpus_lib
from slot_induction import glove, model, ranking, report, structure, text, training
from slot_induction.corpus import CONTACTS, Corpus
from slot_induction.features import contexts, evidence, outside, spectral
from slot_induction.features.batches import Dataset
from slot_induction.model import Parameters, SlotModel
from slot_induction.ranking import Slot
from slot_induction.result import Induction, count_values
from slot_induction.schema import naming
from slot_induction.schema.seeds import Marks, Seeds
from slot_induction.settings import SlotSettings
from slot_induction.text import Choices, Phrase
from slot_induction.values import candidates, quality
from slot_induction.values.candidates import Candidates
from slotmix import conversations, storage, value_types
from slotmix.errors import InputError, note
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.settings import pick


class Learned(NamedTuple):
    """A trained model; each value's slot, flat and by turn; and the slots in use, for a ranker."""

    parameters: Parameters
    chosen: np.ndarray
    choices: list[Choices]
    found: ranking.Found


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
      utterances: strings, lists of tokens, or sentences, whose `meta` may name a `dialogue` and a
        `speaker`. Spans that they have are not read, unless `settings.seed_from_spans`.
      settings: the defaults need no download. `SlotSettings(encoder=ENCODER)` is much better.
      seeds: a few values for each slot that is already known, by its name.
      vectors: a file of word vectors in GloVe's or word2vec's text format.
      run: a folder to resume from and a time limit, if wanted.
    """
    run, rng = run or Run(), np.random.default_rng(settings.seed)
    sentences = as_sentences(utterances)
    corpus_lib.check_lengths(sentences)
    if settings.seed_from_spans and not any(sentence.spans for sentence in sentences):
        raise InputError("--seed_from_spans: the utterances have no marked spans")
    known = Seeds.of(seeds or {}, sentences if settings.seed_from_spans else ())
    speaker = conversations.choose_speaker(sentences, settings.speaker)
    if speaker and not settings.speaker:
        note(f"learning from the turns of `{speaker}`; --speaker=all takes everyone's")
    turns = conversations.turns(sentences, speaker)
    drawn = corpus_lib.sample(turns, settings.max_utterances, rng)
    sample = drawn + known.rare(drawn)
    phrases = [text.phrase(turn.units.words) for turn in sample]
    vocabulary = corpus_lib.vocabulary_of(sample)
    table = outside.read_table(vectors, vocabulary, [turn.units.words for turn in sample])
    reader = outside.Reader.of(settings)
    corpus = corpus_lib.read(sample, vocabulary, reader, settings.cache_gb, run.progress)

    found = candidates.find(corpus, known.find(phrases), settings, rng)
    places = [(phrases[n], start, end) for n, start, end in text.located(corpus.ids, found.values)]
    said, marks = [words[start:end] for words, start, end in places], known.marks(places)
    learned = _learn(corpus, found, said, marks, table, settings, run, rng)

    owners = marks.owners(learned.chosen, learned.chosen.max() + 1)
    slot_of_name = dict(zip(*(numbers.tolist() for numbers in owners)))
    seeded = {slot: known.names[name] for name, slot in slot_of_name.items()}
    fits = naming.fits(corpus, found.values, said, text.number(learned.chosen))
    roles = naming.roles(corpus, found.values, learned.chosen)
    names, leading, scores = _ranked(learned, seeded, fits, roles, settings)

    pinned = known.pinned(phrases, slot_of_name)
    reading = speaker, settings.prior_weight, settings.every_word
    tagger = SlotModel(vocabulary, learned.parameters, names, reader, pinned, *reading)
    tagged = tagger.tag(sentences, turns, dict(zip(sample, learned.choices)))
    tagger, tagged = _typed(tagger, tagged)
    slots = _slots(leading, scores, learned.found, tagged)
    summary = {
        "task": "slots",
        "finished": not run.cut_short,
        "utterances": len(sentences),
        "speaker": speaker or conversations.EVERYONE,
        "learned_from": len(drawn),
        "prior": corpus.has_prior,
        "slots": len(slots),
        "dropped_slots": len(scores) - len(slots),
        "values": sum(slot.frequency for slot in slots),
    }
    if lost := [name for name in known.names if name not in names.values()]:
        summary["seeds_without_slot"] = ", ".join(lost)
    layout = report.places(learned.found, leading, list(dict.fromkeys(said)))
    return Induction(tagger, slots, tagged, summary, settings.as_dict(), run.history, layout)


def _typed(model: SlotModel, tagged: list[Sentence]) -> tuple[SlotModel, list[Sentence]]:
    """Gives the slots their types, the user's or else inferred, and the spans normal forms."""
    given = {slot.name: kind for slot in model.schema if (kind := value_types.named(slot.type))}
    model = dataclasses.replace(model, types=value_types.infer(tagged) | given)
    return model, [value_types.normalised(sentence, model.types) for sentence in tagged]


def _learn(
    corpus: Corpus,
    found: Candidates,
    said: Sequence[Phrase],
    marks: Marks,
    table: np.ndarray,
    settings: SlotSettings,
    run: Run,
    rng: np.random.Generator,
) -> Learned:
    """Trains the selector and the slots on the values that were found, whose words are `said`."""
    values, numbers = found.values, {value: n for n, value in enumerate(dict.fromkeys(said))}
    spellings = np.array([numbers[value] for value in said])
    around = contexts.surroundings(corpus, values, settings.every_word)
    beyond = corpus.outside_vectors(values, table)
    projection = outside.Projection.of(beyond)
    by_glove = functools.partial(glove.factorise, seed=settings.seed, run=run)
    factorise = by_glove if settings.word_vectors == "glove" else spectral.ppmi_vectors
    embeddings = contexts.embed(corpus, values, around, factorise, settings.width)
    described = contexts.describe(embeddings, corpus, values, around, projection(beyond))
    cues = evidence.cues(corpus.ids, values, spellings, around)
    cells = contexts.of_values(corpus.vocabulary, around)
    data = Dataset(described, cells, spellings, cues.sentences, rng)

    directions = spectral.unit(values.mean(corpus.slots))
    if corpus.has_prior:
        clusters = structure.link(directions, settings.clusters, rng)
    else:
        clusters = spectral.kmeans(described.brief, settings.clusters, rng)
    start = marks.adopt(clusters, settings.clusters)
    selector, slots, _ = training.train(data, cues, start, marks, directions, settings, run)
    chosen, scores = model.choose(selector, data.inputs, corpus, values)
    chosen = marks.housed(chosen, len(slots) + len(CONTACTS))

    used, among_used = np.unique(chosen, return_inverse=True)
    centres = spectral.centroids(data.vectors, chosen, max(chosen.max() + 1, len(slots)))
    judged = ranking.Found(
        slots=np.vstack([slots, centres[len(slots) :]])[used],
        vectors=spectral.centroids(data.vectors, spellings, len(numbers)),
        counts=text.tally(among_used, spellings, (len(used), len(numbers))),
        quality=np.where(
            used < len(slots),
            quality.of_slots(corpus, found, spellings, among_used, scores, cues),
            1,
        ),
    )
    learned = found.grammar, found.seed_keys, embeddings, table, projection, selector, slots
    choices = model.choices_by_turn(corpus, values, chosen, scores)
    return Learned(Parameters(*learned), chosen, choices, judged)


def _ranked(
    learned: Learned,
    seeded: Mapping[int, str],
    fits: np.ndarray,
    roles: set[tuple[int, int]],
    settings: SlotSettings,
) -> tuple[dict[int, str], dict[int, str], np.ndarray]:
    """Names the slots to keep, best first.

    Returns those names by slot; each name's best row of `learned.found`; and every row's score.
    """
    contacts = enumerate(map(naming.of_kind, CONTACTS), len(learned.parameters.slots))
    given = dict(contacts) | dict(seeded)
    used = np.unique(learned.chosen).tolist()
    scores = np.asarray(pick(ranking.RANKERS, settings.ranker)(learned.found))
    wanted = np.isin(used, list(given)) | (learned.found.quality >= settings.min_quality)
    rows = [row for row in np.argsort(-scores, kind="stable").tolist() if wanted[row]]
    names = naming.names({used[row]: fits[row] for row in rows}, given, roles)
    ordered = list(names.values())
    leading = {rows[ordered.index(name)]: name for name in ordered}
    return names | given, leading, scores  # New text may have a kind of contact that this lacks.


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
