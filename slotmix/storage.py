"""Files that are whole or absent: JSON, arrays and saved models. Nothing is pickled."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from slotmix.errors import InputError

PathLike = str | os.PathLike[str]
Arrays = dict[str, np.ndarray]

FORMAT_VERSION = 1
MODEL_FILE = "model.safetensors"


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path that takes the place of `path` only once it is fully written."""
    path = Path(path)
    if path.exists() and not path.is_file():  # Such as /dev/stdout, which cannot be replaced.
        scratch = path
    else:
        path = path.resolve()
        scratch = path.with_name(f".partial.{path.name}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        if scratch != path:
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from error
    finally:
        if scratch != path and scratch.exists():
            scratch.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: PathLike, value: Any) -> None:
    write_text(path, json.dumps(value, ensure_ascii=False, indent=2) + "\n")


def write_arrays(path: PathLike, arrays: Mapping[str, Any], about: Mapping[str, Any]) -> None:
    """Writes named arrays and JSON values as one file, so that the two cannot disagree."""
    # safetensors scrambles arrays that are not contiguous.
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    stamp = {"format_version": FORMAT_VERSION, **about}
    # JSON goes in a tensor because a safetensors header is limited to 100 MB.
    tensors["about.json"] = np.frombuffer(json.dumps(stamp).encode(), np.uint8)
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.numpy.save(tensors))


def read_arrays(path: PathLike, *, only_about: bool = False) -> tuple[Arrays, dict[str, Any]]:
    """The inverse of `write_arrays`."""
    try:
        with safetensors.safe_open(os.fspath(path), "numpy") as file:
            about = json.loads(file.get_tensor("about.json").tobytes())
            names = [] if only_about else set(file.keys()) - {"about.json"}
            arrays = {name: file.get_tensor(name) for name in sorted(names)}
    except (OSError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{path}: damaged or not from slotmix ({error}); restore a copy"
        ) from error
    if about["format_version"] > FORMAT_VERSION:
        raise InputError(f"{path}: written by a newer slotmix; upgrade to open it")
    return arrays, about


def save_model(folder: PathLike, task: str, arrays: Mapping[str, Any], **about: Any) -> None:
    """Writes a folder's model: its arrays, and JSON values such as settings and vocabulary."""
    write_arrays(Path(folder, MODEL_FILE), arrays, {"task": task, **about})


def load_model(folder: PathLike, task: str) -> tuple[Arrays, dict[str, Any]]:
    """The inverse of `save_model`."""
    arrays, about = read_arrays(_model_file(folder))
    if about["task"] != task:
        raise InputError(f"{folder}: holds a model of --task={about['task']}, not --task={task}")
    return arrays, about


def model_task(folder: PathLike) -> str:
    """The task whose model a folder holds."""
    return read_arrays(_model_file(folder), only_about=True)[1]["task"]


def _model_file(folder: PathLike) -> Path:
    path = Path(folder, MODEL_FILE)
    if not path.is_file():
        raise InputError(f"{folder}: no {MODEL_FILE} there; give the workdir of a finished `train`")
    return path
