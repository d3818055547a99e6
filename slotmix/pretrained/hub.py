"""A checkpoint in the hub's layout: config.json, tokenizer.json and model.safetensors."""

import dataclasses
import functools
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import huggingface_hub
import jax
import ml_dtypes
import numpy as np
import safetensors

from slotmix.errors import InputError
from slotmix.nn.layers import Params
from slotmix.storage import PathLike

_OLD_NAMES = {"gamma": "weight", "beta": "bias"}
_LEAVES = {"kernel": "weight", "scale": "weight", "embedding": "weight", "bias": "bias"}
_FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}


@dataclasses.dataclass(frozen=True)
class Config:
    vocabulary: int
    width: int
    depth: int
    heads: int
    inner_width: int
    positions: int
    epsilon: float
    first_position: int = 0
    types: int = 0


class Checkpoint:
    """A model's files, by hub name or folder. Each is fetched when first needed, and only once.

    Attributes:
      name: what finds the model again from any directory.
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

    def read_json(self, file: str) -> dict[str, Any]:
        path = self._path(file)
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
        if name not in self._weights or self._weights[name].shape != tuple(shape):
            raise InputError(f"{self.name}: has no weight {name} of shape {tuple(shape)}")
        return self._weights[name]

    def params(self, module: Any, names: Mapping[str, str]) -> Params:
        """The weights of a `module(states, places)`, whose parts go by `names` in the file."""

        def load(path: Any, leaf: jax.ShapeDtypeStruct) -> np.ndarray:
            part, kind = (entry.key for entry in path)
            stored = self.tensor(f"{names[part]}.{_LEAVES[kind]}", leaf.shape)
            return stored.astype(np.float32, copy=False)

        return jax.tree.map_with_path(load, _shapes(module))

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells models apart wherever they lie, by their settings and a corner of each weight."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode())
        for name, weight in sorted(self._weights.items()):
            if name.endswith((".weight", ".bias")) and not name.endswith(".attn.bias"):
                digest.update(weight[:1].tobytes())
        return digest.hexdigest()[:16]

    @functools.cached_property
    def cache_key(self) -> str:
        """All that the model's output depends on. In a folder, the tokeniser may be replaced."""
        if not self._folder:
            return self.fingerprint
        tokenizer = hashlib.sha256(self._path("tokenizer.json").read_bytes())
        return self.fingerprint + tokenizer.hexdigest()[:16]

    @functools.cached_property
    def _weights(self) -> dict[str, np.ndarray]:
        """Views of the mapped file. The library checks it, but would copy a whole table to read."""
        path = self._path("model.safetensors")
        try:
            keys = safetensors.safe_open(os.fspath(path), "numpy").keys()
        except safetensors.SafetensorError as error:
            raise InputError(f"{path}: damaged ({error}); fetch it again") from error
        file = np.memmap(path, mode="r")
        start = 8 + int.from_bytes(file[:8].tobytes(), "little")
        header = json.loads(file[8:start].tobytes())
        return {
            self._plain(key): np.ndarray(at["shape"], dtype, file, start + at["data_offsets"][0])
            for key in keys
            if (dtype := _FLOATS.get((at := header[key])["dtype"]))
        }

    def _path(self, file: str) -> Path:
        if self._folder:
            if not (self._folder / file).is_file():
                raise InputError(f"{self.name}: a model's folder needs a {file}")
            return self._folder / file
        try:
            # The cache is asked first, so that a model once fetched never needs the network.
            cached = huggingface_hub.try_to_load_from_cache(self.name, file)
            found = isinstance(cached, str)
            return Path(str(cached) if found else huggingface_hub.hf_hub_download(self.name, file))
        except Exception as error:  # The hub's client lets through those of its HTTP library.
            raise InputError(
                f"{self.name}: not a folder, and its {file} could not be downloaded from the "
                f"Hugging Face hub ({type(error).__name__}); check the name and the connection, or "
                "give a folder with config.json, tokenizer.json and model.safetensors"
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
