"""A model knows few words in capitals, so it is shown each word in the case that it knows best."""

import regex

from mixseq.translation.data.vocabulary import Vocabulary
from mixseq.translation.text import values
from slotmix.patterns import Match

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*(?:['’]\p{L}+)?")


def usual(text: str, kept: list[Match], vocabulary: Vocabulary) -> str:
    """Recases a sentence that is all in capitals or all in small letters, but for `kept` values.

    The best known form of a word has the fewest pieces, or of whole pieces is the most frequent.
    """
    plain = values.masked(text, kept)
    shouted = plain.isupper()
    # Among letters that have no case, as in Chinese or Arabic, USB is a name and no shout.
    if not (shouted or plain.islower()) or regex.search(r"(?![ªº])\p{Lo}", plain):
        return text

    def rarity(form: str) -> tuple[int, int]:
        [tokens] = vocabulary.encode([form])
        return len(tokens), vocabulary.order[tokens[0]] if shouted and len(tokens) == 1 else 0

    for number, word in enumerate(_WORD.finditer(plain)):
        forms = [word[0].lower(), word[0].capitalize(), word[0]]
        if shouted and number == 0 and rarity(forms[1])[0] <= min(map(rarity, forms))[0]:
            forms = forms[1:2]
        best = min(
            (form for form in forms if len(form) == len(word[0])), key=rarity, default=word[0]
        )
        text = text[: word.start()] + best + text[word.end() :]
    return text
