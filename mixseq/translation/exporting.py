"""Writes a translator as a folder for CTranslate2 or transformers. Neither need be installed."""

import json
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from mixseq.translation.data.vocabulary import renumbered
from mixseq.translation.model import positions
from mixseq.translation.model.search import BANNED, IMPOSSIBLE
from mixseq.translation.pretrained import architectures
from mixseq.translation.ragged import BLANK, END
from mixseq.translation.translator import Translator
from slotmix import storage
from slotmix.errors import InputError
from slotmix.nn.layers import Params

Variables = Iterator[tuple[str, Any]]

_ABOUT = "export.json"
# These follow ctranslate2/specs. Later versions of CTranslate2 read earlier revisions.
_BINARY_VERSION, _SPEC_REVISION = 6, 7
_TYPES = "float32", "int8", "int16", "int32"
_ACTIVATIONS = "relu", "gelu_new", "swish", "gelu"
_POSITIONS = 2048


def export(translator: Translator, folder: storage.PathLike, format: str) -> dict[str, Any]:
    """`format` is `ctranslate2` or `transformers`.

    Returns what export.json holds: the pieces that each source and target must start with.
    """
    if format not in _FORMATS:
        raise InputError(f"--format={format}: must be one of {', '.join(_FORMATS)}")
    vocabulary = translator.vocabulary
    source, target = map(vocabulary.spell, vocabulary.leads)
    about: dict[str, Any] = {"format": format, "prompt": vocabulary.decode(vocabulary.leads[0])}
    about |= {"source_prefix": source, "target_prefix": target}
    files = {_ABOUT: _json(about)} | _FORMATS[format](translator)
    held = {path.name for path in Path(folder).expanduser().glob("[!.]*")}
    earlier = Path(folder, _ABOUT).expanduser()  # Other tools use that name too.
    is_ours = earlier.is_file() and b'"target_prefix"' in earlier.read_bytes()
    if held and not (is_ours and held <= {Path(name).parts[0] for name in files}):
        raise InputError(f"{folder}: holds other files; give a new or empty folder")
    for name, contents in files.items():
        with storage.replacing(Path(folder, name)) as scratch:
            scratch.write_bytes(contents)
    return about


def _transformers(translator: Translator) -> dict[str, bytes]:
    vocabulary, search = translator.vocabulary, translator.search
    if not vocabulary.pretrained:
        raise InputError(
            "transformers reads only a model from --pretrained; use --format=ctranslate2"
        )
    config, ids = vocabulary.tokenizer.config, vocabulary.order.tolist()
    params = renumbered(translator.params, np.argsort(ids))
    weights = architectures.named(config["model_type"], translator.model, params)
    generation = {
        "pad_token_id": ids[0],
        "eos_token_id": ids[END],
        "decoder_start_token_id": ids[translator.design.start],
        "forced_bos_token_id": next((ids[token] for token in vocabulary.leads[1]), None),
        "suppress_tokens": [ids[token] for token in BANNED],
        "num_beams": search.beam,
        "length_penalty": search.length_penalty,
        "max_length": 512,
    }
    config = config | {key: "float32" for key in ("dtype", "torch_dtype") if key in config}
    weights = {name: np.ascontiguousarray(weight) for name, weight in weights.items()}
    return dict(vocabulary.tokenizer.files) | {
        "config.json": _json(config),
        "generation_config.json": _json(generation),
        "model.safetensors": safetensors.numpy.save(weights, {"format": "pt"}),
    }


def _ctranslate2(translator: Translator) -> dict[str, bytes]:
    vocabulary, design = translator.vocabulary, translator.design
    pieces = vocabulary.spell(range(len(vocabulary)))
    config = {
        "add_source_bos": False,
        "add_source_eos": not vocabulary.pretrained,  # The tokenisers of transformers add it.
        "bos_token": pieces[design.start],
        "decoder_start_token": pieces[design.start],
        "eos_token": pieces[END],
        "unk_token": pieces[BLANK],
        "layer_norm_epsilon": design.epsilon,
    }
    files = {
        "config.json": _json(config),
        "source_vocabulary.json": _json(pieces),
        "target_vocabulary.json": _json(pieces[: vocabulary.outputs]),
        "model.bin": _binary(dict(_variables(translator))),
    }
    if not vocabulary.pretrained:
        return files | {"sentencepiece.model": vocabulary.serialized}
    # The folder's own config.json is not one that transformers can read.
    return files | {
        f"tokenizer/{n}": contents for n, contents in vocabulary.tokenizer.files.items()
    }


def _variables(translator: Translator) -> Variables:
    """By the names of CTranslate2's TransformerSpec."""
    params, shape, design = translator.params, translator.shape, translator.design
    matrix, given = translator.model.output_layer(params)
    bias = np.zeros(len(matrix), np.float32) if given is None else np.array(given)
    bias[list(BANNED)] = IMPOSSIBLE
    yield from _dense("decoder/projection", {"kernel": matrix, "bias": bias})
    yield "encoder/embeddings_0/weight", params["embedding"]
    yield "decoder/embeddings/weight", matrix if design.tied else params["embedding"]
    if design.scaled_outputs:
        yield "decoder/scale_outputs", np.float32(shape.width**-0.5)
    for stack, depth in [("encoder", shape.layers), ("decoder", design.decoder_layers)]:
        yield f"{stack}/num_heads", np.int16(shape.heads)
        yield f"{stack}/pre_norm", np.int8(design.pre_norm)
        yield f"{stack}/activation", np.int8(_ACTIVATIONS.index(design.activation))
        yield f"{stack}/scale_embeddings", np.int8(design.scaled_inputs)
        if design.pre_norm:
            yield from _norm(stack, params[f"{stack}_norm"])
        if design.positions != "buckets":
            table = positions.sinusoids(_POSITIONS, shape.width, design.positions == "fairseq")
            yield f"{stack}/position_encodings/encodings", table
        for number in range(depth or shape.layers):
            at = f"{stack}/layer_{number}"
            yield from _layer(at, params[f"{stack}_{number}"], shape.heads)
            if design.positions == "buckets":
                yield f"{at}/self_attention/relative_attention_bias", params[f"{stack}_distances"]
                yield (
                    f"{at}/self_attention/relative_attention_max_distance",
                    np.int32(design.farthest),
                )


def _layer(at: str, layer: Params, heads: int) -> Variables:
    fused = {"own": ["query key value", "out"], "cross": ["query", "key value", "out"]}
    for ours, theirs in [("own", "self_attention"), ("cross", "attention")]:
        if ours in layer:
            yield from _norm(f"{at}/{theirs}", layer[f"{ours}_norm"])
            depth = len(layer[ours]["query"]["kernel"]) / heads  # Not always the width's share.
            yield f"{at}/{theirs}/queries_scale", np.float32(depth**-0.5)
            for i, parts in enumerate(fused[ours]):
                yield from _dense(f"{at}/{theirs}/linear_{i}", *map(layer[ours].get, parts.split()))
    yield from _norm(f"{at}/ffn", layer["feed_norm"])
    for ours, theirs in [("expand", "0"), ("linear", "0_noact"), ("contract", "1")]:
        if ours in layer:
            yield from _dense(f"{at}/ffn/linear_{theirs}", layer[ours])


def _dense(at: str, *parts: Params) -> Variables:
    for leaf in parts[0]:
        stacked = np.concatenate([part[leaf] for part in parts]) if parts[1:] else parts[0][leaf]
        yield f"{at}/{leaf.replace('kernel', 'weight')}", stacked


def _norm(at: str, norm: Params) -> Variables:
    for leaf, weight in norm.items():
        yield f"{at}/layer_norm/{'gamma' if leaf == 'scale' else 'beta'}", weight


def _binary(variables: Mapping[str, Any]) -> bytes:
    """A header, the variables, and then aliases for those that repeat a table of tokens."""

    def text(name: str) -> bytes:
        return struct.pack("<H", len(name) + 1) + name.encode() + b"\0"

    stored, aliases, first = [], [], dict[int, str]()
    for name, value in variables.items():
        if value.ndim and (original := first.setdefault(id(value), name)) != name:
            aliases.append(text(name) + text(original))
            continue
        layout = value.ndim, *value.shape, _TYPES.index(value.dtype.name), value.nbytes
        stored.append(text(name) + struct.pack(f"<B{value.ndim}IBI", *layout) + value.tobytes())
    header = struct.pack("<I", _BINARY_VERSION) + text("TransformerSpec")
    header += struct.pack("<II", _SPEC_REVISION, len(stored))
    return b"".join([header, *stored, struct.pack("<I", len(aliases)), *aliases])


def _json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=2).encode() + b"\n"


_FORMATS = {"ctranslate2": _ctranslate2, "transformers": _transformers}
