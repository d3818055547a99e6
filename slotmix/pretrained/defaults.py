"""The encoder that is used when none is named. Importing this does not import JAX."""

from collections.abc import Sequence

ENGLISH, MULTILINGUAL = "FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base"

# 15% to 30% of English text. "in", "is", "was" and "we" are left out, as Dutch has them as often.
_ENGLISH_WORDS = frozenset(
    "the to of and for from with that this what it you my are have can please".split()  # noqa: SIM905
)
_SAMPLE = 5000


def sample_words(sentences: Sequence[Sequence[str]]) -> list[str]:
    """The words with a letter in them, from a few thousand evenly spaced sentences."""
    sample = sentences[:: 1 + len(sentences) // _SAMPLE]
    return [word for words in sample for word in words if any(map(str.isalpha, word))]


def encoder_for(sentences: Sequence[Sequence[str]]) -> str:
    """`ENGLISH` if 99% of the letters are ASCII, and 4% of the words are English's commonest."""
    words = [word.lower() for word in sample_words(sentences)]
    letters = "".join(filter(str.isalpha, "".join(words)))
    is_ascii = len(letters.encode("ascii", "ignore")) >= 0.99 * len(letters)
    is_english = is_ascii and sum(word in _ENGLISH_WORDS for word in words) >= 0.04 * len(words)
    return ENGLISH if is_english else MULTILINGUAL
