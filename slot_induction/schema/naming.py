"""Names for slots, from the prior's list. None is taken from the user's text."""

import itertools
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy import special

from slot_induction import text
from slot_induction.corpus import Corpus
from slot_induction.text import Phrase, Runs
from slotmix.prior import names as names_lib
from slotmix.sentence import Sentence

MIN_FIT = 0.1  # Under which a name would be a guess, and the slot is only numbered.
RUNNER_UP = 0.7  # Of the fit of a name that is taken, from which the next name is used.
SAID_NEARBY = 15  # How many times likelier order_id is if every value has "order" near it.
CAUTION = 0.8  # The weight of a wrong word in a name, against that of a missing one.
TWO_ROLES = 0.15  # Of the rarer slot's utterances, from which filling both means two roles.
_VOTERS = 2000  # Values of a slot that are asked.
_NAME_OF_KIND = {"card": "card_number", "id": "reference_number"}


def of_kind(kind: str) -> str:
    """The name for the values of a kind of `slotmix.patterns`."""
    return _NAME_OF_KIND.get(kind, kind)


def fits(corpus: Corpus, values: Runs, said: Sequence[Phrase], slots: np.ndarray) -> np.ndarray:
    """`[slots, names]`: the words that each name is expected to share with the slot's true name.

    So votes that are split between pickup_time and start_time go to `time`.
    """
    offered = names_lib.shipped().names
    held = names_lib.words_of(offered)
    sizes = held.sum(1)
    shared = held @ held.T / ((1 - CAUTION) * sizes[:, None] + CAUTION * sizes)
    votes = (
        _by_prior(corpus, values, slots)
        if corpus.has_prior
        else _by_lexicon(corpus, values, said, slots)
    )
    words, first = np.unique([name.split("_")[0] for name in offered], return_inverse=True)
    favoured = votes * (1 + SAID_NEARBY * _nearby(corpus, values, slots, words.tolist())[:, first])
    favoured *= votes.sum(1, keepdims=True) / (favoured.sum(1, keepdims=True) + 1e-9)
    return favoured @ shared


def names(
    fitted: Mapping[int, np.ndarray],
    given: Mapping[int, str],
    roles: Collection[tuple[int, int]],
    reserved: Collection[str] = (),
) -> dict[int, str]:
    """A name for each slot, best slot first, unless it is `given` one.

    Slots that fit one name best share it, and so are merged, unless they are a pair of `roles`.
    A `reserved` name is the user's, and is not offered.
    """
    offered, named = names_lib.shipped().names, dict[int, str]()
    for rank, (slot, fit) in enumerate(fitted.items(), 1):
        order = np.argsort(-fit, kind="stable")
        close = order[fit[order] >= max(MIN_FIT, RUNNER_UP * fit.max())]
        fitting = [offered[number] for number in close] or [f"slot_{rank}"]
        numbered = (f"{fitting[0]}_{n}" for n in itertools.count(2))
        taken = {name for k, name in {**given, **named}.items() if (k, slot) in roles}
        taken.update(reserved)
        free = (name for name in itertools.chain(fitting, numbered) if name not in taken)
        named[slot] = given.get(slot) or next(free)
    return named


def roles(corpus: Corpus, values: Runs, slots: np.ndarray) -> set[tuple[int, int]]:
    """The pairs of slots that must not share a name, since utterances often fill both.

    Names from the lexicon are too rough to merge by, so with no prior that is every pair.
    """
    shape = len(corpus.questions), slots.max() + 1
    filled = text.tally(text.sentence_numbers(corpus.ids)[values.starts], slots, shape).sign()
    both, each = (filled.T @ filled).toarray(), filled.sum(0)
    apart = (both >= TWO_ROLES * np.minimum.outer(each, each)) | (not corpus.has_prior)
    return {(one, other) for one, other in np.argwhere(apart).tolist()}


def _by_prior(corpus: Corpus, values: Runs, slots: np.ndarray) -> np.ndarray:
    """The mean over each slot's values of P(name | value in its context)."""
    vectors, offered = values.mean(corpus.names), names_lib.shipped().vectors
    members = (vectors[slots == slot][:_VOTERS] for slot in range(slots.max() + 1))
    return np.array([special.softmax(own @ offered.T, axis=1).mean(0) for own in members])


def _by_lexicon(
    corpus: Corpus, values: Runs, said: Sequence[Phrase], slots: np.ndarray
) -> np.ndarray:
    """The same, from a value's form or from the names that it had in the prior's own text."""
    known = names_lib.shipped()

    def candidates(value: Phrase, kind: str) -> list[int]:
        if of_kind(kind) in known.names:
            return [known.names.index(of_kind(kind))]
        return known.lexicon.get(Sentence.from_tokens(value).text, [])

    pairs = list(zip(said, corpus.kinds[values.starts].tolist()))
    each = list(map({pair: candidates(*pair) for pair in set(pairs)}.__getitem__, pairs))
    lengths = np.array(list(map(len, each)))
    rows, columns = np.repeat(slots, lengths), np.fromiter(itertools.chain(*each), int)
    shares = np.repeat(1 / np.maximum(lengths, 1) / text.group_size(slots), lengths)
    return text.tally(rows, columns, (slots.max() + 1, len(known.names)), shares).toarray()


def _nearby(corpus: Corpus, values: Runs, slots: np.ndarray, words: list[str]) -> np.ndarray:
    """`[slots, words]`: the share of a slot's values that have the word, or its plural, near."""
    numbers = {word.removesuffix("s"): number for number, word in enumerate(words)}
    of_id = np.array([numbers.get(w.removesuffix("s"), -1) for w in corpus.vocabulary.words])
    near = of_id[text.neighbours(corpus.ids, range(-4, 5), values.starts)]
    rows, cells = np.nonzero(near >= 0)
    shares = 1 / text.group_size(slots)[rows]
    return text.tally(
        slots[rows], near[rows, cells], (slots.max() + 1, len(words)), shares
    ).toarray()
