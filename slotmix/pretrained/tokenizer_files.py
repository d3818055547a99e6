"""A checkpoint's tokeniser, from tokenizer.json, or from BERT's or DeBERTa's own vocabulary."""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import sentencepiece
import tokenizers

from slotmix.errors import InputError
from slotmix.pretrained.hub import TOKENIZER_FILES, TOKENIZER_SETTINGS, Checkpoint

# The classes of transformers that read a bare vocabulary as it is read here.
_CLASSES = {"vocab.txt": ("Bert", "DistilBert"), "spm.model": ("DebertaV2",)}
_NORMALIZER = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


class Tokenizer(NamedTuple):
    """`encode` adds no special tokens, and does not look for them in the text."""

    encode: Callable[[list[str]], list[list[int]]]
    id_of: Callable[[str], int | None]
    piece_of: Callable[[int], str]


def load(checkpoint: Checkpoint) -> Tokenizer:
    path = checkpoint.path(*TOKENIZER_FILES, beside=TOKENIZER_SETTINGS)
    settings, listed = (
        checkpoint.read_json(file) if checkpoint.local(file) else {} for file in TOKENIZER_SETTINGS
    )
    named = settings.get("tokenizer_class") or checkpoint.setting("tokenizer_class", "")
    kind = named.removesuffix("Fast").removesuffix("Tokenizer")
    added = _added_tokens(settings, listed)
    if path.name != "tokenizer.json" and kind and kind not in _CLASSES[path.name]:
        raise _needs_json(checkpoint, f"a {named}")
    if path.name == "spm.model":
        if settings.get("split_by_punct") or not all(token["special"] for token in added):
            raise _needs_json(checkpoint, "added tokens or split_by_punct")
        return _sentencepiece(path, settings.get("do_lower_case", False))
    try:
        text = path.read_bytes().decode("utf-8-sig")
        spec = json.dumps(_word_pieces(text, added)) if path.name == "vocab.txt" else text
        tokenizer: Any = tokenizers.Tokenizer.from_str(spec)
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{path}: damaged ({error}); fetch it again") from error
    is_bert = isinstance(tokenizer.normalizer, tokenizers.normalizers.BertNormalizer)
    if is_bert and kind in ("", *_CLASSES["vocab.txt"]):
        for key, ours in _NORMALIZER.items():
            if key in settings and settings[key] != getattr(tokenizer.normalizer, ours):
                setattr(tokenizer.normalizer, ours, settings[key])
                tokenizer = tokenizer.from_str(tokenizer.to_str())  # Normalises added tokens anew.
    return _ready(checkpoint, tokenizer)


def _ready(checkpoint: Checkpoint, tokenizer: Any) -> Tokenizer:
    if hasattr(tokenizer, "compile"):  # From tokenizers 1.0 on.
        tokenizer.padding = tokenizer.truncation = tokenizer.post_processor = None
        tokenizer = tokenizer.compile()
        batch = functools.partial(tokenizer.encode_batch, encode_special_tokens=True)
        added = tokenizer.added_tokens
    else:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True
        batch, added = tokenizer.encode_batch, tokenizer.get_added_tokens_decoder()
    for number, token in added.items():
        if not token.special and number >= checkpoint.setting("vocab_size"):
            raise InputError(
                f"{checkpoint.name}: has no vector for its added token {token.content}; save "
                "the model again after transformers' resize_token_embeddings"
            )

    def encode(texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in batch(texts, add_special_tokens=False)]

    return Tokenizer(encode, tokenizer.token_to_id, tokenizer.id_to_token)


def _word_pieces(text: str, added: list[dict[str, Any]]) -> dict[str, Any]:
    """What transformers' BertTokenizer makes of a vocab.txt, with its defaults."""
    lines = text.removesuffix("\n").split("\n")
    model = {"type": "WordPiece", "vocab": {line.rstrip("\r"): i for i, line in enumerate(lines)}}
    model |= {"unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    normalizer = dict.fromkeys(["clean_text", "handle_chinese_chars", "lowercase"], True)
    return {
        "version": "1.0",
        "added_tokens": added,
        "model": model | {"max_input_chars_per_word": 100},
        "normalizer": {"type": "BertNormalizer", "strip_accents": None, **normalizer},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
    }


def _added_tokens(settings: dict[str, Any], listed: dict[str, int]) -> list[dict[str, Any]]:
    """As tokenizer.json has them. Before transformers 4.34 they were only in added_tokens.json."""
    special = ["[MASK]", *(settings.get("additional_special_tokens") or ())]
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip"], False) | {"normalized": True}
    tokens = {i: {"content": text, "special": text in special} for text, i in listed.items()}
    tokens |= {int(i): token for i, token in settings.get("added_tokens_decoder", {}).items()}
    return [plain | tokens[i] | {"id": i} for i in sorted(tokens)]


def _sentencepiece(path: Path, lower: bool) -> Tokenizer:
    try:
        model = sentencepiece.SentencePieceProcessor(model_proto=path.read_bytes())
    except RuntimeError as error:
        raise InputError(f"{path}: damaged; fetch it again") from error

    def encode(texts: list[str]) -> list[list[int]]:
        return [model.encode(text.lower() if lower else text) for text in texts]

    return Tokenizer(encode, model.piece_to_id, model.id_to_piece)


def _needs_json(checkpoint: Checkpoint, cause: str) -> InputError:
    return InputError(
        f"{checkpoint.name}: has {cause}, which can be read only from a tokenizer.json; "
        "save the tokeniser with transformers' save_pretrained, or give another model"
    )
