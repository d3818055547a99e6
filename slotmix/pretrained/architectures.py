"""The table of architectures. A new one is a module here, and a row for each `model_type` it reads.

Each module has `read_config` and `PREFIXES`, which its weights' names may start with. The class in
its row is what callers get, and says what more it needs of the module.
"""

import functools
import threading
from typing import Any, TypeVar

from slotmix.pretrained import bert, deberta, distilbert, gpt2, modernbert
from slotmix.pretrained.encoder import Encoder
from slotmix.pretrained.hub import Checkpoint
from slotmix.storage import PathLike

Model = TypeVar("Model")

ARCHITECTURES = {
    "bert": (bert, Encoder),
    "roberta": (bert, Encoder),
    "xlm-roberta": (bert, Encoder),
    "camembert": (bert, Encoder),
    "distilbert": (distilbert, Encoder),
    "deberta-v2": (deberta, Encoder),
    "modernbert": (modernbert, Encoder),
    "gpt2": (gpt2, gpt2.LanguageModel),
}
# The latest model of each class is kept, so that the rounds of a job load it once.
_LATEST: dict[type, Any] = {c: functools.lru_cache(maxsize=1)(c) for _, c in ARCHITECTURES.values()}
_LOADING = threading.Lock()  # Or threads that start together would each load their own.


def load(kind: type[Model], name: PathLike) -> Model:
    """A model of that class, by hub name or folder. One that was fetched once works offline."""
    modules = {key: module for key, (module, made) in ARCHITECTURES.items() if made is kind}
    with _LOADING:
        return _LATEST[kind](Checkpoint(name, modules))


load_encoder = functools.partial(load, Encoder)
load_language_model = functools.partial(load, gpt2.LanguageModel)
