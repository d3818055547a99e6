"""ONNX Runtime on an exported model, of the hub or in a folder, in batches of like length."""

import functools
import os
from collections.abc import Callable, Sequence

import numpy as np
import onnxruntime
import tokenizers
from huggingface_hub import hf_hub_download
from shared import read_conll, steady

BATCHES = 8, 32  # Sentences. The faster counts.


def encoding(name: str, path: str, file: str) -> dict[str, float]:
    encode, sentences = _encoder(name, file), read_conll(path)[0]
    seconds = min(steady(functools.partial(encode, size=size), sentences) for size in BATCHES)
    return {"rate": encode(sentences, BATCHES[0]) / seconds}


def messages(name: str, path: str, file: str) -> dict[str, float]:
    encode, sentences = _encoder(name, file), read_conll(path)[0]
    return {"rate": len(sentences) / steady(functools.partial(encode, size=1), sentences)}


def quantize(folder: str) -> None:
    from onnxruntime import quantization

    quantization.quantize_dynamic(
        f"{folder}/onnx/model.onnx", f"{folder}/onnx/model_quantized.onnx"
    )


def _encoder(name: str, file: str) -> Callable[..., int]:
    """A function that encodes sentences, and returns how many pieces they had."""
    find = os.path.join if os.path.isdir(name) else hf_hub_download
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(find(name, f"onnx/{file}.onnx"), options)
    tokenizer = tokenizers.Tokenizer.from_file(find(name, "tokenizer.json"))
    tokenizer.no_padding(), tokenizer.no_truncation()

    def encode(sentences: Sequence[list[str]], size: int) -> int:
        rows = tokenizer.encode_batch(sentences, is_pretokenized=True)
        rows = sorted((row.ids for row in rows), key=len)
        for first in range(0, len(rows), size):
            batch = rows[first : first + size]
            ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
            mask = np.minimum(ids, 1)
            session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
        return sum(map(len, rows))

    return encode
