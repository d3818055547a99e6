"""What the two sides of a race do alike. It must import in every environment."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

TUNING_BATCH, TUNING_WARM_UP = 16, 2  # Sentences in a step, and steps that are not timed.


def read_conll(path: str) -> tuple[list[list[str]], list[list[str]]]:
    """The words and the tags of each sentence."""
    blocks = Path(path).read_text("utf-8").strip().split("\n\n")
    words, tags = zip(*(zip(*map(str.split, block.split("\n"))) for block in blocks))
    return list(map(list, words)), list(map(list, tags))


def steady(work: Callable[[Sequence[Any]], object], items: Sequence[Any]) -> float:
    """The seconds that `work` takes on the items, the second time: the first meets every shape."""
    work(items)
    start = time.perf_counter()
    work(items)
    return time.perf_counter() - start


def rate_of_steps(marks: Sequence[tuple[int, float]], warm_up: int) -> float:
    """Units a second, from the units of each step and the time at which it ended."""
    units, times = zip(*marks)
    return sum(units[warm_up:]) / (times[-1] - times[warm_up - 1])


def learn_pieces(*paths: str) -> Any:
    """Learns 8,000 joint pieces, and keeps them in pieces.model."""
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        input=list(paths),
        model_prefix="pieces",
        model_type="bpe",
        vocab_size=8000,
        hard_vocab_limit=False,
    )
    return sentencepiece.SentencePieceProcessor("pieces.model")
