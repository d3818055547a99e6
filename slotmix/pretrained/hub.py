"""A checkpoint in the hub's layout: config.json, tokenizer.json and model.safetensors."""

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import ml_dtypes  # noqa: F401  Teaches NumPy the bfloat16 of some checkpoints.
import numpy as np
import safetensors

from slotmix.errors import InputError
from slotmix.storage import PathLike

_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


class Checkpoint:
    """A model's files, by hub name or folder. Each is fetched when first needed, and only once.

    Attributes:
      name: what finds the model again from any directory.
    """

    def __init__(self, name: PathLike, model_types: Sequence[str]) -> None:
        folder = Path(name).expanduser()
        self._folder = folder.resolve() if folder.is_dir() else None
        self.name = os.fspath(self._folder or name)
        self.config = self.read_json("config.json")
        if (model_type := self.config.get("model_type")) not in model_types:
            raise InputError(
                f"{name}: is a model of type {model_type}; give one of {', '.join(model_types)}"
            )

    def __hash__(self) -> int:
        return hash((self.name, self.fingerprint))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checkpoint) and hash(self) == hash(other)

    def read_json(self, file: str) -> dict[str, Any]:
        path = self._path(file)
        try:
            return json.loads(path.read_bytes())
        except ValueError as error:
            raise InputError(f"{path}: damaged ({error}); fetch it again") from error

    def tensor(self, name: str, shape: Sequence[int]) -> np.ndarray:
        """A float32 weight, by its name without the model's prefix, such as `bert.`."""
        key = self._keys.get(name)
        if key is None or tuple(self._weights.get_slice(key).get_shape()) != tuple(shape):
            raise InputError(f"{self.name}: has no weight {name} of shape {tuple(shape)}")
        return self._weights.get_tensor(key).astype(np.float32, copy=False)

    @functools.cached_property
    def fingerprint(self) -> str:
        """Tells models apart wherever they lie, by their settings and a corner of each weight."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode())
        for name, key in sorted(self._keys.items()):
            if name.endswith((".weight", ".bias")) and not name.endswith(".attn.bias"):
                digest.update(self._weights.get_slice(key)[:1].tobytes())
        return digest.hexdigest()[:16]

    @functools.cached_property
    def _weights(self) -> Any:
        path = self._path("model.safetensors")
        try:
            return safetensors.safe_open(os.fspath(path), "numpy")
        except safetensors.SafetensorError as error:
            raise InputError(f"{path}: damaged ({error}); fetch it again") from error

    @functools.cached_property
    def _keys(self) -> dict[str, str]:
        def plain(key: str) -> str:
            *path, leaf = key.split(".")
            path = path[1:] if path[:1] in (["bert"], ["roberta"], ["transformer"]) else path
            return ".".join([*path, _OLD_NAMES.get(leaf, leaf)])

        return {plain(key): key for key in list(self._weights.keys())}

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
