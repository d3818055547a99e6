"""The discriminator: a language model that turns down mixed sentences which read badly."""

from collections.abc import Sequence

import numpy as np

from mixseq.tagging.settings import MixupSettings
from slotmix import pretrained
from slotmix.sentence import Sentence

_REAL_SAMPLE = 100


class Discriminator:
    """Holds a limit on perplexity: a fixed one, or a quantile of real sentences' perplexities.

    A quantile carries over to another domain, language or model, where a fixed limit would pass
    every sentence or none.
    """

    def __init__(
        self, name: str, real: Sequence[Sentence], settings: MixupSettings, rng: np.random.Generator
    ) -> None:
        self._model = pretrained.load_language_model(name)
        if settings.max_perplexity is not None:
            self.limit = settings.max_perplexity
        else:
            sample = [real[index] for index in rng.permutation(len(real))[:_REAL_SAMPLE]]
            self.limit = float(np.quantile(self.perplexities(sample), settings.perplexity_quantile))

    def perplexities(self, sentences: Sequence[Sentence]) -> np.ndarray:
        return perplexities(self._model, [sentence.words for sentence in sentences])


def perplexities(model: "pretrained.LanguageModel", sentences: Sequence[list[str]]) -> np.ndarray:
    """Real and mixed sentences are spaced by one rule, so that only their words differ."""
    return np.exp(model.log_perplexities([Sentence.from_tokens(words).text for words in sentences]))
