"""BLEU, chrF and chrF++, from sacrebleu."""

import functools
import itertools
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from mixseq.translation.settings import Scoring
from slotmix import comparison, tokenizing
from slotmix.errors import InputError

References = Sequence[str | Sequence[str]]

_HAN = regex.compile(r"\p{Han}")
_OTHER_UNSPACED = regex.compile(rf"(?!\p{{Han}}){tokenizing.UNSPACED}")


def evaluate(
    references: References,
    translations: Sequence[str],
    against: Sequence[str] | None = None,
    scoring: Scoring = Scoring(),
) -> dict[str, Any]:
    """Corpus BLEU, chrF and chrF++ with their signatures.

    Each of `references` is a text, or a list of all the right translations of that sentence.

    `against` is a second system. It adds that system's scores, the differences, and their p-values
    by a paired bootstrap of 1,000 resamples (Koehn 2004).

    Texts are compared in NFC, which is what a model writes. If that changes any, the signatures end
    in `|norm:nfc`.
    """
    for name, system in (("predicted", translations), ("against", against)):
        if system is not None and len(system) != len(references):
            counts = f"gold has {len(references)} sentences but {name} has {len(system)}"
            raise InputError(f"{counts}; they must be aligned")
    listed = [[own] if isinstance(own, str) else own for own in references]
    if not all(listed) or not any(text.strip() for own in listed for text in own):
        raise InputError("there are no gold sentences to score against")
    texts = itertools.chain(*listed, translations, against or ())
    mark = "" if all(unicodedata.is_normalized("NFC", text) for text in texts) else "|norm:nfc"
    (gold, metrics), translations = _prepared(references, scoring), _composed(translations)
    result: dict[str, Any] = {"sentences": len(references)}
    for name, metric in metrics.items():
        result[name] = metric.corpus_score(translations, gold).score
        result[f"{name}_signature"] = f"{metric.get_signature()}{mark}"
    if against is not None:
        systems: Any = [("against", _composed(against)), ("predicted", translations)]
        signatures, table = PairedTest(systems, metrics, gold, "bs", 1000)()
        result["against"] = other = {}
        for name, column in zip(metrics, signatures):
            theirs, ours = (vars(row) for row in table[column])
            # sacrebleu calls two identical systems significantly different.
            tied = ours["score"] == theirs["score"]
            other[name] = theirs["score"]
            other[f"{name}_difference"] = ours["score"] - theirs["score"]
            other[f"{name}_p_value"] = 1.0 if tied else float(ours["p_value"])
            other[f"{name}_signature"] = f"{signatures[column]}{mark}"
    return result


def compare(
    references: References,
    ours: Sequence[Sequence[str]],
    theirs: Sequence[Sequence[str]],
    scoring: Scoring = Scoring(),
) -> dict[str, Any]:
    """How far our runs lead theirs, by `comparison.lead`; or for one run each, as in `evaluate`."""
    if len(ours) == len(theirs) == 1:
        return evaluate(references, ours[0], theirs[0], scoring)["against"]
    (gold, metrics), result = _prepared(references, scoring), dict[str, Any]()
    for name, metric in metrics.items():  # By the two methods that sacrebleu's own tests use.
        counts = [metric._extract_corpus_statistics(_composed(r), gold) for r in (*ours, *theirs)]
        score = functools.partial(_score_of_counts, metric)
        lead = comparison.lead(counts[: len(ours)], counts[len(ours) :], score)
        result |= {f"{name}_{key}": value for key, value in lead.items()}
    return result


def bleu(references: Sequence[str], translations: Sequence[str], scoring: Scoring) -> float:
    metric = _bleu(references, scoring)
    return metric.corpus_score(_composed(translations), [_composed(references)]).score


def bleu_by_length(
    lengths: Sequence[int], references: Sequence[str], translations: Sequence[str], scoring: Scoring
) -> list[dict[str, Any]]:
    """BLEU in up to four bands of source length, each with about a quarter of the sentences."""
    scoring = scoring.replace(tokenize=_tokenizer(references, scoring))
    sizes, bands = np.array(lengths), []
    edges = np.unique(np.quantile(sizes, [0.25, 0.5, 0.75, 1], method="lower"))
    for above, longest in itertools.pairwise([-1, *edges.tolist()]):
        chosen = np.flatnonzero((sizes > above) & (sizes <= longest)).tolist()
        score = bleu([references[i] for i in chosen], [translations[i] for i in chosen], scoring)
        band = {"shortest": int(sizes[chosen].min()), "longest": longest}
        bands.append(band | {"sentences": len(chosen), "bleu": score})
    return bands


def _score_of_counts(metric: Any, total: np.ndarray) -> float:
    return metric._compute_score_from_stats(total.tolist()).score


def _prepared(references: References, scoring: Scoring) -> tuple[Any, dict[str, Any]]:
    """A list for each translator, with None where one has no translation; and the metrics."""
    listed = (_composed([own] if isinstance(own, str) else own) for own in references)
    gold = list(itertools.zip_longest(*listed))
    chrf = functools.partial(CHRF, lowercase=scoring.lowercase)
    return gold, {"bleu": _bleu(gold[0], scoring), "chrf": chrf(), "chrf++": chrf(word_order=2)}


def _composed(texts: Iterable[str]) -> list[str]:
    return [unicodedata.normalize("NFC", text) for text in texts]


def _bleu(references: Sequence[str], scoring: Scoring) -> BLEU:
    return BLEU(lowercase=scoring.lowercase, tokenize=_tokenizer(references, scoring), force=True)


def _tokenizer(references: Sequence[str], scoring: Scoring) -> str:
    """13a splits at spaces, so it would score nearly any Chinese or Japanese text as 0."""
    if scoring.tokenize:
        return scoring.tokenize
    text = "".join(references[:1000])
    if len(_OTHER_UNSPACED.findall(text)) > len(text) / 10:
        return "char"
    return "zh" if len(_HAN.findall(text)) > len(text) / 5 else "13a"
