"""Slot induction from end to end: find values, sort them into slots, rank and name the slots."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from slot_induction import corpus as corpus_lib
from slot_induction import glove, model, ranking, report, structure, text, training
from slot_induction.corpus import Corpus
from slot_induction.features import contexts, evidence, outside, spectral
from slot_induction.features.batches import Dataset
from slot_induction.model import Parameters, SlotModel
from slot_induction.ranking import Slot
from slot_induction.result import Induction, count_values
from slot_induction.schema import known, naming
from slot_induction.schema import seeds as seeds_lib
from slot_induction.schema.guide import Guide, Mentions
from slot_induction.schema.marks import Marks
from slot_induction.settings import SlotSettings
from slot_induction.text import Choices, Phrase
from slot_induction.values import candidates, quality
from slot_induction.values.candidates import Candidates
from slotmix import conversations, storage, value_types
from slotmix.conversations import Turn
from slotmix.errors import InputError, note
from slotmix.run import Run
from slotmix.sentence import Sentence, Utterance, as_sentences
from slotmix.settings import pick


class Learned(NamedTuple):
    """A trained model; each value's slot, flat and by turn; the slots in use; and those known."""

    parameters: Parameters
    chosen: np.ndarray
    choices: list[Choices]
    found: ranking.Found
    marks: Marks


def induce(
    utterances: Iterable[Utterance],
    settings: SlotSettings = SlotSettings(),
    *,
    schema: known.Given | None = None,
    seeds: known.Given | None = None,
    init: storage.PathLike | None = None,
    vectors: storage.PathLike | None = None,
    run: Run | None = None,
) -> Induction:
    """Finds ranked slots and their values, and tags the utterances with them.

    Args:
      utterances: strings, lists of tokens, or sentences, whose `meta` may name a `dialogue` and a
        `speaker`. Spans that they have are not read, unless `settings.seed_from_spans`.
      settings: the defaults need no download. `SlotSettings(encoder=ENCODER)` is much better.
      schema: the slots to tag, as a YAML or JSON Schema file or a mapping of the same shape.
      seeds: a few values for some slots, by name. Other slots are found and tagged beside them.
      init: the folder of an earlier result or curation, whose names and edits are to be kept.
      vectors: a file of word vectors in GloVe's or word2vec's text format.
      run: a folder to resume from and a time limit, if wanted.
    """
    run, rng = run or Run(), np.random.default_rng(settings.seed)
    sentences = as_sentences(utterances)
    corpus_lib.check_lengths(sentences)
    if settings.seed_from_spans and not any(sentence.spans for sentence in sentences):
        raise InputError("--seed_from_spans: the utterances have no marked spans")
    guide = Guide.of(schema, seeds, sentences if settings.seed_from_spans else (), init)
    settings, earlier = guide.completed(settings), guide.earlier
    speaker = conversations.choose_speaker(sentences, settings.speaker)
    if speaker and not settings.speaker:
        note(f"learning from the turns of `{speaker}`; --speaker=all takes everyone's")
    turns = conversations.turns(sentences, speaker)
    sample = corpus_lib.sample(turns, settings.max_utterances, rng)
    if earlier:
        old = corpus_lib.sample(list(earlier.by_turn), settings.max_utterances, rng)
        sample = list(dict.fromkeys(sample + old))
    phrases = [text.phrase(turn.units.words) for turn in sample]
    vocabulary = corpus_lib.vocabulary_of(sample)
    table = outside.read_table(vectors, vocabulary, [turn.units.words for turn in sample])
    reader, seeded = outside.Reader.of(settings), seeds_lib.find(guide.seeds.names_of, phrases)
    guide = guide.read_by(reader, seeded)
    corpus = corpus_lib.read(sample, vocabulary, reader, settings.cache_gb, run.progress)

    favoured = seeds_lib.find(earlier.steady if earlier else (), phrases)
    found = candidates.find(corpus, seeded, favoured, settings, rng)
    mentions = Mentions.of(corpus, found.values, sample)
    marking = functools.partial(guide.marks, mentions, reader)
    learned = _learn(corpus, found, mentions.said, marking, table, settings, run, rng)
    names, leading, scores = _ranked(learned, mentions, guide, settings)

    reading = speaker, settings.prior_weight, settings.every_word
    whole = SlotModel(
        vocabulary, learned.parameters, names, reader, guide.pinned(phrases), *reading
    )
    tagger, tagged, every = _guided(whole, guide, sentences, turns, zip(sample, learned.choices))
    others = {row: name for row, name in leading.items() if name not in tagger.labels}
    leading = {row: name for row, name in leading.items() if row not in others}
    slots = _slots(leading, scores, learned.found, tagged, guide.names)
    suggested = _slots(others, scores, learned.found, every)
    summary = {
        "task": "slots",
        "finished": not run.cut_short,
        "utterances": len(sentences),
        "speaker": speaker or conversations.EVERYONE,
        "learned_from": len(sample),
        "prior": corpus.has_prior,
        "slots": len(slots),
        "dropped_slots": len(scores) - len(slots),
        "values": sum(slot.frequency for slot in slots),
    }
    spoken, filled = list(itertools.compress(tagged, turns)), [slot.name for slot in slots]
    news = earlier.news(spoken, [slot.name for slot in slots + suggested]) if earlier else {}
    empty = [slot.name for slot in guide.slots if slot.name not in filled]
    lists = {
        "empty_slots" if guide.only else "seeds_without_slot": empty,
        "suggested_slots": [slot.name for slot in suggested],
        "new_slots": news.get("slots"),
    }
    summary |= {key: ", ".join(listed) for key, listed in lists.items() if listed}
    layout = report.places(learned.found, leading, list(dict.fromkeys(mentions.said)))
    told = settings.as_dict(), run.history, layout, earlier.edits if earlier else ""
    return Induction(tagger, slots, tagged, summary, *told, suggested, news)


def _guided(
    whole: SlotModel,
    guide: Guide,
    sentences: Sequence[Sentence],
    turns: Sequence[Turn | None],
    chosen: Iterable[tuple[Turn, Choices]],
) -> tuple[SlotModel, list[Sentence], list[Sentence]]:
    """The model under the user's schema and with types, its tags, and those of every slot found."""
    choices = whole.choices(turns, dict(chosen))
    tagger, tagged = whole, (every := whole.tag(sentences, turns, choices))
    if wanted := set(guide.names):
        names = {k: name for k, name in whole.names.items() if name in wanted or not guide.only}
        schema = guide.schema(every)
        tagger = dataclasses.replace(whole, names=names, schema=schema, only_known=guide.only)
        tagged = tagger.tag(sentences, turns, choices)
    given = {slot.name: kind for slot in tagger.schema if (kind := value_types.named(slot.type))}
    inherited = guide.earlier.curated.types if guide.earlier else {}
    tagger = dataclasses.replace(tagger, types=value_types.infer(tagged) | inherited | given)
    return tagger, [value_types.normalised(sentence, tagger.types) for sentence in tagged], every


def _learn(
    corpus: Corpus,
    found: Candidates,
    said: Sequence[Phrase],
    marking: Callable[[np.ndarray, np.ndarray], Marks],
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
    marks = marking(clusters, data.inputs)
    start = marks.start(clusters)
    selector, slots, _ = training.train(data, cues, start, marks, directions, settings, run)
    chosen, scores = model.choose(selector, data.inputs, corpus, values)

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
    return Learned(Parameters(*learned), chosen, choices, judged, marks)


def _ranked(
    learned: Learned, mentions: Mentions, guide: Guide, settings: SlotSettings
) -> tuple[dict[int, str], dict[int, str], np.ndarray]:
    """Names the slots to keep, best first.

    Returns those names by slot; each name's best row of `learned.found`; and every row's score.
    """
    (corpus, values, _, said), chosen = mentions, learned.chosen
    given = guide.given(chosen, learned.marks, len(learned.parameters.slots))
    used, passed_over = np.unique(chosen).tolist(), guide.passed_over(mentions, chosen)
    scores = np.asarray(pick(ranking.RANKERS, settings.ranker)(learned.found))
    good = (learned.found.quality >= settings.min_quality) & ~np.isin(used, passed_over)
    wanted = np.isin(used, list(given)) | good
    rows = [row for row in np.argsort(-scores, kind="stable").tolist() if wanted[row]]
    fits = naming.fits(corpus, values, said, text.number(chosen))
    roles = naming.roles(corpus, values, chosen)
    names = naming.names({used[row]: fits[row] for row in rows}, given, roles, guide.names)
    ordered = list(names.values())
    leading = {rows[ordered.index(name)]: name for name in ordered}
    return names | given, leading, scores  # New text may have a kind of contact that this lacks.


def _slots(
    names: Mapping[int, str],
    scores: np.ndarray,
    judged: ranking.Found,
    tagged: list[Sentence],
    known: Iterable[str] = (),
) -> list[Slot]:
    """A `known` slot whose values only pins and rules gave has no row, and comes last."""
    counted, coherence = count_values(tagged), ranking.coherence(judged)
    figures = {name: (scores[i], coherence[i], judged.quality[i]) for i, name in names.items()}
    figures |= {name: (scores.min(), 1, 1) for name in known if name not in figures}
    rounded = {name: np.round(np.array(own, float), 4).tolist() for name, own in figures.items()}
    return [
        Slot(name, score, sum(count for _, count in counted[name]), coherent, good, counted[name])
        for name, (score, coherent, good) in rounded.items()
        if name in counted  # Pins and rules may have taken its every value.
    ]
