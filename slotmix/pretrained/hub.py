"""A checkpoint in the hub's layout: config.json, a tokeniser and weights."""

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import huggingface_hub
import jax
import numpy as np
from huggingface_hub import errors as hub_errors

from slotmix.errors import InputError
from slotmix.nn.layers import Params, product_type
from slotmix.pretrained import weights
from slotmix.storage import PathLike

TOKENIZER_FILES = ("tokenizer.json", "vocab.txt", "spm.model")  # In order of preference.
TOKENIZER_SETTINGS = ("tokenizer_config.json", "added_tokens.json")

_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
_LEAVES = {"kernel": "weight", "scale": "weight", "embedding": "weight", "bias": "bias"}
_CAUSES = {
    hub_errors.RevisionNotFoundError: "the hub has no such revision; give a branch, tag or commit",
    hub_errors.GatedRepoError: "it is gated; accept its terms on the hub, and set HF_TOKEN",
    hub_errors.RepositoryNotFoundError: "the hub has no such model; if it is private, set HF_TOKEN",
    hub_errors.HFValidationError: "a name on the hub has the form OWNER/MODEL[@REVISION]",
}


@dataclasses.dataclass(frozen=True)
class Config:
    """A model's sizes. Stored models hold a digest of them, so add a field only in a subclass."""

    vocabulary: int
    width: int
    depth: int
    heads: int
    inner_width: int
    positions: int
    epsilon: float
    first_position: int = 0
    types: int = 0

    def of_layer(self, number: int) -> "Config":
        """What `Layer` takes at that depth, from 1. Layers with equal ones are compiled once."""
        return self


class Checkpoint:
    """A model's files, by hub name or folder. Each is fetched when first needed, and only once.

    Attributes:
      name: what finds the model again from any directory. A hub name may end in `@REVISION`.
      architecture: the module that reads its `model_type`.
    """

    def __init__(self, name: PathLike, modules: Mapping[str, ModuleType]) -> None:
        folder = Path(name).expanduser()
        self._folder = folder.resolve() if folder.is_dir() else None
        self.name = os.fspath(self._folder or name)
        self.config = self.read_json("config.json")
        if (kind := str(self.config.get("model_type"))) not in modules:
            raise InputError(f"{name}: is a model of type {kind}; give one of {', '.join(modules)}")
        self.architecture = modules[kind]

    def __hash__(self) -> int:
        return hash((self.name, self.cache_key))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkpoint) and hash(self) == hash(other)

    def path(self, *files: str, beside: Sequence[str] = ()) -> Path:
        """The first of `files` that the model has. Any of `beside` are downloaded along with it.

        What is on this machine comes first, so that a model once fetched never needs the network.
        """
        path = next(filter(None, map(self.local, files)), None)
        if not path and not self._folder:
            for file in beside:
                self._download(file)
            path = next(filter(None, map(self._download, files)), None)
        if not path:
            raise InputError(f"{self.name}: a model needs a {' or '.join(files)}, and it has none")
        return path

    def local(self, file: str) -> Path | None:
        """The file, if it is in the folder or has been downloaded."""
        if self._folder:
            return self._folder / file if (self._folder / file).is_file() else None
        cached = self._ask_hub(huggingface_hub.try_to_load_from_cache, file)
        return Path(cached) if isinstance(cached, str) else None

    def read_json(self, file: str) -> dict[str, Any]:
        path = self.path(file)
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path}: damaged ({error}); fetch it again") from error

    def setting(self, key: str, default: Any = None) -> Any:
        """A value of config.json."""
        value = default if self.config.get(key) is None else self.config[key]
        if value is None:
            raise InputError(f"{self.name}: its config.json has no {key}")
        return value

    def require(self, **known: Any) -> None:
        """Refuses a variant of the architecture that would load, and give wrong numbers."""
        for key, value in known.items():
            if self.setting(key, value) != value:
                raise InputError(f"{self.name}: has {key}={self.config[key]}; only {value} is read")

    def tensor(self, name: str, shape: Sequence[int]) -> np.ndarray:
        """A weight as it lies in the file, by its name without a prefix such as `bert.`."""
        if name not in self.weights or self.weights[name].shape != tuple(shape):
            raise InputError(f"{self.name}: has no weight {name} of shape {tuple(shape)}")
        return self.weights[name]

    def params(self, module: Any, names: Mapping[str, str], transposed: bool = False) -> Params:
        """The weights of a `module(states, places)`, whose parts go by `names` in the file.

        If `transposed`, the file has each kernel as `[in, out]`.
        """

        def load(path: Any, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
            part, kind = (entry.key for entry in path)
            name = f"{names[part]}.{_LEAVES[kind]}"
            stored = (
                self.tensor(name, leaf.shape[::-1]).T
                if transposed
                else self.tensor(name, leaf.shape)
            )
            return stored.astype(np.float32, copy=False)

        return jax.tree.map_with_path(load, _shapes(module))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells models apart wherever they lie, by their settings and a corner of each weight."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode())
        for name, weight in sorted(self.weights.items()):
            if name.endswith((".weight", ".bias")) and not name.endswith(".attn.bias"):
                digest.update(weight[:1].tobytes())
        return digest.hexdigest()[:16]

    @functools.cached_property
    def cache_key(self) -> str:
        """All that the model's output depends on. In a folder, the tokeniser may be replaced."""
        digest = hashlib.sha256(product_type().name.encode())
        for path in (
            filter(None, map(self.local, TOKENIZER_FILES + TOKENIZER_SETTINGS))
            if self._folder
            else ()
        ):
            digest.update(path.read_bytes())
        return self.fingerprint + digest.hexdigest()[:16]

    @functools.cached_property
    def weights(self) -> dict[str, np.ndarray]:
        paths = [self.path(*weights.FILES)]
        if paths[0].suffix == ".json":
            shards = set(self.read_json(paths[0].name)["weight_map"].values())
            paths = [self.path(shard) for shard in sorted(shards)]
        return {self._plain(k): array for path in paths for k, array in weights.read(path).items()}

    def _download(self, file: str) -> Path | None:
        path = self._ask_hub(huggingface_hub.hf_hub_download, file)
        return path and Path(path)

    def _ask_hub(self, function: Callable[..., Any], file: str) -> Any:
        """None if the model has no such file."""
        repository, _, revision = self.name.partition("@")
        try:
            return function(repository, file, revision=revision or None)
        except Exception as error:  # The hub's client lets through those of its HTTP library.
            cause = next((text for kind, text in _CAUSES.items() if isinstance(error, kind)), None)
            response = getattr(error.__cause__ or error, "response", None)
            status = getattr(response, "status_code", None)
            # A mirror may say 403 where the hub says 404.
            if not cause and status in (403, 404) and file != "config.json":
                return None
            other = (
                f"{status or type(error).__name__}; check the name, any revision and the connection"
            )
            raise InputError(
                f"{self.name}: not a folder, and its {file} could not be downloaded from the "
                f"Hugging Face hub: {cause or other}"
            ) from error

    def _plain(self, key: str) -> str:
        *path, leaf = key.split(".")
        path = path[1:] if path and path[0] in self.architecture.PREFIXES else path
        return ".".join([*path, _OLD_NAMES.get(leaf, leaf)])


@functools.cache
def _shapes(module: Any) -> Params:
    key, places = jax.ShapeDtypeStruct((2,), np.uint32), np.zeros((1, 1), np.int32)
    states = np.zeros((1, 1, module.config.width), np.float32)
    return jax.eval_shape(module.init, key, states, places)["params"]
