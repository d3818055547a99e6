"""A pretrained translator's own tokeniser, from the files that it came with."""

import functools
import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sentencepiece
import tokenizers

# M2M-100 numbers these after its vocab.json, and the original files do not list them.
_M2M_100_LANGUAGES = """af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr
fy ga gd gl gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml
mn mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr uk
ur uz vi wo xh yi yo zh zu"""
_MODELS = "source.spm", "spiece.model", "sentencepiece.bpe.model"
_BYTE = re.compile("<0x([0-9A-F]{2})>")
_CONTROL = re.compile(
    r"▁?<(pad|unk|/?s|mask|extra_id_\d+|unused_\d+)>|>>\w+<<|__\w+__|[a-z]{3}_[A-Z][a-z]{3}"
)


class Subwords:
    """Text to ids and back, numbered as in the checkpoint. A typed `</s>` is never the token.

    Attributes:
      files: config.json and the tokeniser's files. With none of the latter, pieces are bytes.
      pieces: the name of each row of the embedding.
    """

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files, self.config = files, json.loads(files["config.json"])
        self._cut: list[Callable[[str], list[str]]]
        self._is_bytes = False
        if "tokenizer.json" in files:
            self.ids, self._cut = _from_tokenizers(json.loads(files["tokenizer.json"]))
        elif any(name in files for name in _MODELS):
            self.ids, self._cut = _from_sentencepiece(files)
        else:
            names = ["<pad>", "</s>", "<unk>", *map(chr, range(256))]
            self.ids, self._is_bytes = {name: i for i, name in enumerate(names)}, True
            self._cut = [lambda text: list(map(chr, text.encode()))]
        named = {number: piece for piece, number in self.ids.items()}
        self.pieces = [named.get(i, f"<unused_{i}>") for i in range(self.config["vocab_size"])]

    def __len__(self) -> int:
        return len(self.pieces)

    def encode(self, text: str, target: bool = False) -> list[int]:
        unknown = self.ids["<unk>"]
        pieces = self._cut[-1 if target else 0](text)
        return [unknown if _CONTROL.fullmatch(p) else self.ids.get(p, unknown) for p in pieces]

    def decode(self, ids: Sequence[int]) -> str:
        pieces = (self.pieces[i] for i in ids if not _CONTROL.fullmatch(self.pieces[i]))
        return b"".join(map(self._spelling, pieces)).decode(errors="ignore")

    def id_to_piece(self, ids: Sequence[int]) -> list[str]:
        return [self.pieces[i] for i in ids]

    def _spelling(self, piece: str) -> bytes:
        if byte := _BYTE.fullmatch(piece):
            return bytes.fromhex(byte[1])
        return piece.encode("latin-1") if self._is_bytes else piece.replace("▁", " ").encode()


def _from_tokenizers(spec: dict[str, Any]) -> tuple[dict[str, int], list[Any]]:
    listed = spec["model"]["vocab"]
    ids = dict(listed) if isinstance(listed, dict) else {p: i for i, (p, _) in enumerate(listed)}
    pieces = {number: piece for piece, number in ids.items()}
    ids |= {token["content"]: token["id"] for token in spec.get("added_tokens") or ()}
    bare = {"added_tokens": (), "padding": None, "post_processor": None, "truncation": None}
    tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(spec | bare))
    encode = (tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer).encode_batch
    return ids, [lambda text: [pieces[i] for i in encode([text], add_special_tokens=False)[0].ids]]


def _from_sentencepiece(files: Mapping[str, bytes]) -> tuple[dict[str, int], list[Any]]:
    given = (files[name] for name in (*_MODELS, "target.spm") if name in files)
    models = [sentencepiece.SentencePieceProcessor(model_proto=model) for model in given]
    ids = {models[0].id_to_piece(i): i for i in range(len(models[0]))}
    ids = json.loads(files["vocab.json"]) if "vocab.json" in files else ids
    if "sentencepiece.bpe.model" in files:
        ids |= {f"__{code}__": i for i, code in enumerate(_M2M_100_LANGUAGES.split(), len(ids))}
    return ids, [functools.partial(model.encode, out_type=str) for model in models]
