"""Compares the real pretrained models with transformers. It needs the network, so CI leaves it out.

    python benchmarks/tagging_parity.py --peer=PYTHON_WITH_TORCH_AND_TRANSFORMERS [ENCODER ...]

Fails if a word's vector at any layer differs by 1e-3 of its largest entry, or a log perplexity by
1e-3.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ENCODERS = [
    "sentence-transformers/all-MiniLM-L6-v2",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "FacebookAI/roberta-base",
    "FacebookAI/xlm-roberta-base",
    "distilbert/distilbert-base-uncased",
    "answerdotai/ModernBERT-base",
]
LANGUAGE_MODEL = "openai-community/gpt2"
TEXTS = [
    "Book a table for two in Lisbon tonight .",
    "Unbelievably , Zoë's naïve 3.5 % guess WON !",
    "我 想 吃 泰 式 料 理",
    "Hello",
    " ".join(["We would love some Greek food , nothing expensive ."] * 7),
]


def theirs(folder, encoders):
    """Runs in the peer's Python, a sentence at a time."""
    import torch
    import transformers

    torch.set_grad_enabled(False)
    for number, name in enumerate(encoders):
        tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        model, vectors = transformers.AutoModel.from_pretrained(name), []
        for words in map(str.split, TEXTS):
            inputs = tokenizer(
                " " + " ".join(words), return_tensors="pt", return_offsets_mapping=True
            )
            ends = inputs.pop("offset_mapping")[0, 1:-1, 1].numpy()
            states = torch.cat(model(**inputs, output_hidden_states=True).hidden_states).numpy()
            owners = np.r_[-1, np.searchsorted(np.cumsum([len(w) + 1 for w in words]), ends), -1]
            vectors += [states[:, owners == word].mean(1) for word in range(len(words))]
        np.save(folder / f"{number}.npy", np.stack(vectors, 1))
    tokenizer = transformers.AutoTokenizer.from_pretrained(LANGUAGE_MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(LANGUAGE_MODEL)
    rows = [torch.tensor([[tokenizer.bos_token_id, *tokenizer.encode(text)]]) for text in TEXTS]
    np.save(folder / "gpt2.npy", [model(ids, labels=ids).loss.item() for ids in rows])


def differences(folder, encoders):
    """Yields each model's name, its greatest difference, and the limit."""
    import jax

    from slotmix import pretrained

    os.environ["SLOTMIX_PRECISION"] = "float32"
    jax.config.update("jax_default_matmul_precision", "highest")
    for number, name in enumerate(encoders):
        expected = np.load(folder / f"{number}.npy")
        found = pretrained.load_encoder(name).encode(
            [t.split() for t in TEXTS], range(len(expected))
        )
        yield name, (np.abs(found - expected).max(-1) / np.abs(expected).max(-1)).max(), 1e-3
    found = pretrained.load_language_model(LANGUAGE_MODEL).log_perplexities(TEXTS)
    yield LANGUAGE_MODEL, np.abs(found - np.load(folder / "gpt2.npy")).max(), 1e-3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", default=sys.executable)
    parser.add_argument("--as_peer", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("encoders", nargs="*", default=ENCODERS)
    options = parser.parse_args()
    if options.as_peer:
        return theirs(options.as_peer, options.encoders)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [options.peer, __file__, f"--as_peer={folder}", *options.encoders], check=True
        )
        rows = list(differences(Path(folder), options.encoders))
    for name, difference, _ in rows:
        print(f"| {name} | {difference:.0e} |")
    return not all(difference < limit for _, difference, limit in rows)


if __name__ == "__main__":
    sys.exit(main())
