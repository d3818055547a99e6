"""Files of weights as views of the mapped file, so that only what is used is ever read."""

import collections
import json
import os
import pickle
import struct
import zipfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import safetensors

from slotmix.errors import InputError

# In order of preference. An index lists the shards of a large model.
FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_FLOATS = {"F64": np.float64, "F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
_STORAGES = {"Double": "F64", "Float": "F32", "Half": "F16", "BFloat16": "BF16"}
_BYTES = {"Double": 8, "Long": 8, "Float": 4, "Int": 4, "Half": 2, "BFloat16": 2, "Short": 2}


def read(path: Path) -> dict[str, np.ndarray]:
    """The floating-point arrays of a file, by name."""
    try:
        return _read_pytorch(path) if path.suffix == ".bin" else _read_safetensors(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: damaged ({error}); fetch it again") from error
    except (zipfile.BadZipFile, pickle.PickleError, EOFError, LookupError, ValueError) as error:
        raise InputError(
            f"{path}: damaged, or not plain weights ({error}); "
            "save the model again with transformers' save_pretrained"
        ) from error


def _read_safetensors(path: Path) -> dict[str, np.ndarray]:
    """The library checks the file, but would copy a whole table to read one row."""
    keys = safetensors.safe_open(os.fspath(path), "numpy").keys()
    file = np.memmap(path, mode="r")
    start = 8 + int.from_bytes(file[:8].tobytes(), "little")
    header = json.loads(file[8:start].tobytes())
    return {
        key: np.ndarray(at["shape"], dtype, file, start + at["data_offsets"][0])
        for key in keys
        if (dtype := _FLOATS.get((at := header[key])["dtype"]))
    }


def _read_pytorch(path: Path) -> dict[str, np.ndarray]:
    file = np.memmap(path, mode="r")
    found, starts = _zipped(path, file) if file[:2].tobytes() == b"PK" else _unzipped(path)

    def array(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> np.ndarray:
        dtype = np.dtype(_FLOATS[_STORAGES[storage[1]]])
        steps = [stride * dtype.itemsize for stride in strides]
        return np.ndarray(shape, dtype, file, starts[storage[2]] + offset * dtype.itemsize, steps)

    tensors = {key: value for key, value in found.items() if isinstance(value, _Tensor)}
    return {key: array(*t.layout) for key, t in tensors.items() if t.layout[0][1] in _STORAGES}


def _zipped(path: Path, file: np.ndarray) -> tuple[Any, dict[str, int]]:
    """The pickle and where each storage starts, in the uncompressed zip of PyTorch 1.6 on."""
    with zipfile.ZipFile(path) as archive:
        root, starts = archive.namelist()[0].partition("/")[0], {}
        for member in archive.infolist():
            if member.compress_type != zipfile.ZIP_STORED:
                raise ValueError("it is compressed")
            # A member follows 30 bytes of header, which end in the lengths of two more fields.
            key, header = member.filename.removeprefix(f"{root}/data/"), member.header_offset
            starts[key] = header + 30 + sum(struct.unpack_from("<HH", file.data, header + 26))
        return _Unpickler(archive.open(f"{root}/data.pkl")).load(), starts


def _unzipped(path: Path) -> tuple[Any, dict[str, int]]:
    """Before 1.6: three pickles of header, the pickle, one of keys, and each key's storage."""
    with path.open("rb") as file:
        readers = [_Unpickler(file) for _ in range(5)]
        *_, found, keys = (reader.load() for reader in readers)
        starts = {}
        for key in keys:
            count, starts[key] = int.from_bytes(file.read(8), "little"), file.tell()
            file.seek(count * _BYTES.get(readers[3].kinds[key], 1), os.SEEK_CUR)
    return found, starts


class _Tensor:
    def __init__(self, *layout: Any) -> None:
        self.layout = layout


class _Unpickler(pickle.Unpickler):
    """Builds a dict of tensors' layouts, and refuses anything else: no code in the file is run."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.kinds: dict[str, str] = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch" and name.endswith("Storage"):
            return name.removesuffix("Storage")
        known = {"OrderedDict": collections.OrderedDict, "_rebuild_tensor_v2": _Tensor}
        if name not in known:
            raise pickle.UnpicklingError(f"it holds a {module}.{name}")
        return known[name]

    def persistent_load(self, storage: Any) -> Any:
        self.kinds[storage[2]] = storage[1]
        return storage
