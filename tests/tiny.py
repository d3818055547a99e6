"""Tiny random checkpoints in the hub's layout, and plain NumPy models that read the same files."""

import json
import math
import string

import numpy as np
import safetensors.numpy

WIDTH, HEADS, INNER, DEPTH, POSITIONS = 32, 4, 48, 3, 40
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[unused1]"]
WORDS = "the to from in a of and fly meet visit today Oslo Paris Rome Anna Boris NATO".split()  # noqa: SIM905
CHARACTERS = string.ascii_letters + string.digits + string.punctuation
VOCABULARY = [*SPECIAL, *dict.fromkeys([*WORDS, *CHARACTERS]), *(f"##{c}" for c in CHARACTERS)]
BYTES = ["<|endoftext|>", "Ġ", *CHARACTERS]


def write_bert(folder, model_type="bert", prefix="", old_names=False, seed=0):
    shapes = {
        "embeddings.word_embeddings": (len(VOCABULARY), WIDTH),
        "embeddings.position_embeddings": (POSITIONS, WIDTH),
        "embeddings.token_type_embeddings": (2, WIDTH),
        "embeddings.LayerNorm": (WIDTH,),
    }
    for layer in range(DEPTH):
        square = "self.query", "self.key", "self.value", "output.dense"
        own = {f"attention.{name}": (WIDTH, WIDTH) for name in square}
        own |= {"intermediate.dense": (INNER, WIDTH), "output.dense": (WIDTH, INNER)}
        own |= {"attention.output.LayerNorm": (WIDTH,), "output.LayerNorm": (WIDTH,)}
        shapes |= {f"encoder.layer.{layer}.{name}": shape for name, shape in own.items()}
    weights = _random(shapes, seed, bias_axis=0)

    def stored(name):
        if old_names:
            name = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        return prefix + name

    config = {
        "model_type": model_type,
        "vocab_size": len(VOCABULARY),
        "hidden_size": WIDTH,
        "num_hidden_layers": DEPTH,
        "num_attention_heads": HEADS,
        "intermediate_size": INNER,
        "max_position_embeddings": POSITIONS,
        "pad_token_id": 1,
    }
    model = {
        "type": "WordPiece",
        "unk_token": "[UNK]",
        "continuing_subword_prefix": "##",
        "max_input_chars_per_word": 100,
        "vocab": {piece: index for index, piece in enumerate(VOCABULARY)},
    }
    normalizer = {"type": "BertNormalizer", "clean_text": True, "handle_chinese_chars": True}
    normalizer |= {"strip_accents": None, "lowercase": False}
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    added = [{"id": i, "content": c, "special": True, **flags} for i, c in enumerate(SPECIAL)]
    tokenizer = {"model": model, "normalizer": normalizer, "added_tokens": added}
    tokenizer |= {"pre_tokenizer": {"type": "BertPreTokenizer"}}
    _write(folder, config, tokenizer, {stored(name): value for name, value in weights.items()})
    return weights


def bert(weights, ids, first_position=0):
    """The states of each layer for one sentence, in float64."""

    def dense(x, name):
        return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    x = weights["embeddings.word_embeddings.weight"][ids].astype(np.float64)
    x += weights["embeddings.position_embeddings.weight"][first_position + np.arange(len(ids))]
    x += weights["embeddings.token_type_embeddings.weight"][0]
    states = [_norm(x, weights, "embeddings.LayerNorm", 1e-12)]
    for layer in range(DEPTH):
        x, at = states[-1], f"encoder.layer.{layer}"
        q, k, v = (dense(x, f"{at}.attention.self.{name}") for name in ("query", "key", "value"))
        x = x + dense(_attention(q, k, v, causal=False), f"{at}.attention.output.dense")
        x = _norm(x, weights, f"{at}.attention.output.LayerNorm", 1e-12)
        h = dense(x, f"{at}.intermediate.dense")
        h = h * (1 + np.vectorize(math.erf)(h / math.sqrt(2))) / 2
        x = x + dense(h, f"{at}.output.dense")
        states.append(_norm(x, weights, f"{at}.output.LayerNorm", 1e-12))
    return states


def write_gpt2(folder, prefix=""):
    shapes = {"wte": (len(BYTES), WIDTH), "wpe": (POSITIONS, WIDTH), "ln_f": (WIDTH,)}
    for layer in range(2):
        own = {"ln_1": (WIDTH,), "attn.c_attn": (WIDTH, 3 * WIDTH), "attn.c_proj": (WIDTH, WIDTH)}
        own |= {"ln_2": (WIDTH,), "mlp.c_fc": (WIDTH, 4 * WIDTH), "mlp.c_proj": (4 * WIDTH, WIDTH)}
        shapes |= {f"h.{layer}.{name}": shape for name, shape in own.items()}
    weights = _random(shapes, 0, bias_axis=-1)
    config = {"model_type": "gpt2", "vocab_size": len(BYTES), "n_embd": WIDTH, "n_layer": 2}
    config |= {"n_head": HEADS, "n_positions": POSITIONS}
    others = [c for c in map(chr, [*range(161, 173), *range(174, 324)]) if c not in BYTES]
    vocabulary = {piece: index for index, piece in enumerate(BYTES + others)}
    split = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    tokenizer = {
        "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
        "pre_tokenizer": split,
    }
    _write(folder, config, tokenizer, {prefix + name: value for name, value in weights.items()})
    return weights


def gpt2_log_perplexity(weights, text):
    def dense(x, name):
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    ids = [0, *(BYTES.index(character) for character in text.replace(" ", "Ġ"))]
    x = weights["wte.weight"][ids].astype(np.float64) + weights["wpe.weight"][: len(ids)]
    for at in ("h.0", "h.1"):
        q, k, v = np.split(dense(_norm(x, weights, f"{at}.ln_1", 1e-5), f"{at}.attn.c_attn"), 3, 1)
        x = x + dense(_attention(q, k, v, causal=True), f"{at}.attn.c_proj")
        h = dense(_norm(x, weights, f"{at}.ln_2", 1e-5), f"{at}.mlp.c_fc")
        h = h * (1 + np.tanh(math.sqrt(2 / math.pi) * (h + 0.044715 * h**3))) / 2
        x = x + dense(h, f"{at}.mlp.c_proj")
    odds = np.exp(_norm(x, weights, "ln_f", 1e-5) @ weights["wte.weight"].T)
    return -np.mean([np.log(row[next_id] / row.sum()) for row, next_id in zip(odds, ids[1:])])


def _attention(q, k, v, causal):
    heads = []
    for q_head, k_head, v_head in zip(*(np.split(x, HEADS, 1) for x in (q, k, v))):
        odds = np.exp(q_head @ k_head.T / math.sqrt(WIDTH / HEADS))
        odds = np.tril(odds) if causal else odds
        heads.append(odds / odds.sum(1, keepdims=True) @ v_head)
    return np.concatenate(heads, 1)


def _norm(x, weights, name, epsilon):
    x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + epsilon)
    return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def _random(shapes, seed, bias_axis):
    rng, weights = np.random.default_rng(seed), {}
    for name, shape in shapes.items():
        scale = 0.5 if "word_" in name else 0.15
        weights[f"{name}.weight"] = (len(shape) == 1) + scale * rng.normal(size=shape)
        weights[f"{name}.bias"] = 0.1 * rng.normal(size=shape[bias_axis])
    return {name: value.astype(np.float32) for name, value in weights.items()}


def _write(folder, config, tokenizer, weights):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps({"version": "1.0", **tokenizer}))
    safetensors.numpy.save_file(weights, folder / "model.safetensors")
