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


def read(path: Path) -> dict[str, np.ndarray]:
    """The floating-point arrays of a file, by name."""
    try:
        return _read_pytorch(path) if path.suffix == ".bin" else _read_safetensors(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: damaged ({error}); fetch it again") from error
    except (zipfile.BadZipFile, pickle.UnpicklingError, LookupError, ValueError) as error:
        raise InputError(
            f"{path}: damaged, or not plain weights from PyTorch 1.6 or later ({error}); "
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
    """`torch.save` writes an uncompressed zip: a pickle, and a member for each tensor's bytes."""
    with zipfile.ZipFile(path) as archive:
        file, root = np.memmap(path, mode="r"), archive.namelist()[0].partition("/")[0]

        def tensor(storage: Any, offset: int, shape: Any, strides: Any, *_: Any) -> Any:
            _, kind, key, *_ = storage
            if kind not in _STORAGES:
                return None
            dtype = np.dtype(_FLOATS[_STORAGES[kind]])
            member = archive.getinfo(f"{root}/data/{key}")
            if member.compress_type != zipfile.ZIP_STORED:
                raise ValueError("it is compressed")
            header = member.header_offset
            # A member follows 30 bytes of header, which end in the lengths of two more fields.
            start = header + 30 + sum(struct.unpack_from("<HH", file.data, header + 26))
            steps = [stride * dtype.itemsize for stride in strides]
            return np.ndarray(shape, dtype, file, start + offset * dtype.itemsize, steps)

        class Unpickler(pickle.Unpickler):
            """Builds a dict of arrays, and refuses anything else: no code in the file is run."""

            def find_class(self, module: str, name: str) -> Any:
                if module == "torch" and name.endswith("Storage"):
                    return name.removesuffix("Storage")
                known = {"OrderedDict": collections.OrderedDict, "_rebuild_tensor_v2": tensor}
                if name not in known:
                    raise pickle.UnpicklingError(f"it holds a {module}.{name}")
                return known[name]

            def persistent_load(self, storage: Any) -> Any:
                return storage

        found = Unpickler(archive.open(f"{root}/data.pkl")).load()
    return {key: value for key, value in found.items() if isinstance(value, np.ndarray)}
