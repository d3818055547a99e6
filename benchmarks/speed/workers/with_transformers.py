"""transformers on PyTorch, with batches of like length and fused AdamW."""

import random
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from shared import TUNING_BATCH, TUNING_WARM_UP, rate_of_steps, read_conll, steady

BATCH = 32  # Sentences, without gradients.


@torch.inference_mode()
def encoding(name: str, path: str, dtype: str) -> dict[str, float]:
    tokenizer, sentences = transformers.AutoTokenizer.from_pretrained(name), read_conll(path)[0]
    model = transformers.AutoModel.from_pretrained(name, add_pooling_layer=False, dtype=dtype)

    def encode(rows: Sequence[list[str]]) -> list[torch.Tensor]:
        ids = tokenizer(rows, is_split_into_words=True).input_ids
        return [model(**_padded(ids, batch)).last_hidden_state for batch in _batches(ids, BATCH)]

    pieces = sum(map(len, tokenizer(sentences, is_split_into_words=True).input_ids))
    return {"rate": pieces / steady(encode, sentences)}


@torch.inference_mode()
def perplexity(name: str, path: str, dtype: str) -> dict[str, float]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype)
    texts = list(map(" ".join, read_conll(path)[0]))

    def score(rows: Sequence[str]) -> None:
        following = tokenizer(rows).input_ids
        ids = [[tokenizer.bos_token_id, *row[:-1]] for row in following]
        for batch in _batches(ids, BATCH // 2):
            logits = model(**_padded(ids, batch), use_cache=False).logits.flatten(0, 1)
            targets = _padded(following, batch)["input_ids"].flatten()
            torch.nn.functional.cross_entropy(logits, targets, reduction="none")

    return {"rate": sum(map(len, tokenizer(texts).input_ids)) / steady(score, texts)}


class _Positional(torch.nn.Module):
    """BERT's inputs, in the order in which the exporter gives them."""

    NAMES = ["input_ids", "attention_mask", "token_type_ids"]

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_pretrained(name, attn_implementation="eager")

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return self.model(**dict(zip(self.NAMES, inputs))).last_hidden_state


def to_onnx(name: str, folder: str) -> None:
    """Writes an encoder as the hub's ONNX models have it."""
    tokenizer, names = transformers.AutoTokenizer.from_pretrained(name), _Positional.NAMES
    inputs = tuple(map(tokenizer(["a b", "a"], padding=True, return_tensors="pt").get, names))
    tokenizer.save_pretrained(folder), Path(folder, "onnx").mkdir()
    options = {"input_names": names, "dynamic_axes": dict.fromkeys(names, [0, 1]), "dynamo": False}
    torch.onnx.export(_Positional(name).eval(), inputs, f"{folder}/onnx/model.onnx", **options)


def tuning(name: str, path: str, dtype: str) -> dict[str, float]:
    """One pass that does the work of ours, whose embeddings are frozen and which has no dropout."""
    return fine_tune(name, path, 1, dtype, lean=True)


def fine_tune(
    name: str, path: str, epochs: int, dtype: str, lean: bool = False
) -> dict[str, float]:
    """Trains a tagger and saves it. The weights are float32, and the products `dtype`."""
    torch.manual_seed(0)
    tokenizer, (words, tags) = transformers.AutoTokenizer.from_pretrained(name), read_conll(path)
    names = sorted({tag for row in tags for tag in row})
    dropouts = {"hidden_dropout_prob": 0.0, "attention_probs_dropout_prob": 0.0} if lean else {}
    model = transformers.AutoModelForTokenClassification.from_pretrained(
        name, id2label=dict(enumerate(names)), **dropouts
    ).train()
    model.base_model.embeddings.requires_grad_(not lean)
    encoded = tokenizer(words, is_split_into_words=True)
    ids, labels = encoded.input_ids, [[-100] * len(row) for row in encoded.input_ids]
    for row, own in enumerate(tags):
        for word, tag in enumerate(own):
            labels[row][encoded.word_to_tokens(row, word).start] = names.index(tag)

    # Batches are cut afresh each epoch, since sentences of one length may come in any order.
    rng, plan = random.Random(0), []
    while len(plan) <= TUNING_WARM_UP or epochs > 0:
        batches, epochs = _batches(ids, TUNING_BATCH, rng), epochs - 1
        plan += rng.sample(batches, len(batches))
    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, len(plan) // 10, len(plan))
    marks = []
    for batch in plan:
        targets = _padded(labels, batch, -100)["input_ids"]
        with torch.autocast("cpu", enabled=dtype == "bfloat16"):
            loss = model(**_padded(ids, batch), labels=targets).loss
        loss.backward()
        optimizer.step(), schedule.step(), optimizer.zero_grad()
        marks.append((sum(len(ids[row]) for row in batch), time.perf_counter()))
    if not lean:
        model.save_pretrained("model"), tokenizer.save_pretrained("model")
    return {"rate": rate_of_steps(marks, TUNING_WARM_UP)}


@torch.inference_mode()
def tag(path: str, output: str) -> None:
    """Tags a file with the model that `fine_tune` saved."""
    tokenizer, words = transformers.AutoTokenizer.from_pretrained("model"), read_conll(path)[0]
    model = transformers.AutoModelForTokenClassification.from_pretrained("model")
    encoded, best = tokenizer(words, is_split_into_words=True), {}
    for batch in _batches(encoded.input_ids, BATCH):
        best |= zip(batch, model(**_padded(encoded.input_ids, batch)).logits.argmax(-1).tolist())
    with Path(output).open("w", encoding="utf-8") as file:
        for row, own in enumerate(words):
            for number, word in enumerate(own):
                label = best[row][encoded.word_to_tokens(row, number).start]
                print(word, model.config.id2label[label], sep="\t", file=file)
            print(file=file)


def _batches(ids: Sequence[list[int]], size: int, rng: Any = random) -> list[list[int]]:
    order = sorted(range(len(ids)), key=lambda row: (len(ids[row]), rng.random()))
    return [order[first : first + size] for first in range(0, len(order), size)]


def _padded(ids: Sequence[list[int]], batch: list[int], pad: int = 0) -> dict[str, torch.Tensor]:
    rows = [torch.tensor(ids[row]) for row in batch]
    stack = torch.nn.utils.rnn.pad_sequence
    mask = stack(list(map(torch.ones_like, rows)), batch_first=True)
    return {"input_ids": stack(rows, batch_first=True, padding_value=pad), "attention_mask": mask}
