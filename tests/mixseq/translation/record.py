"""Makes tests/stored/translators: tiny random checkpoints, and what transformers gives for them.

It needs torch and transformers, and not slotmix. Hub names after the folder record real models.

    python tests/mixseq/translation/record.py tests/stored/translators
"""

import io
import json
import sys
from pathlib import Path

import safetensors.numpy
import sentencepiece
import tokenizers
import torch
import transformers

SOURCE = "one two three, four five six. " * 5 + "Where?"
TARGET = "eins zwei drei, vier fünf sechs. " * 3 + "Wo?"
T5 = {"d_model": 8, "d_kv": 6, "d_ff": 12, "num_layers": 1, "num_decoder_layers": 2, "num_heads": 2}
BART = {"d_model": 8, "encoder_layers": 1, "decoder_layers": 2, "scale_embedding": True}
for stack in ("encoder", "decoder"):
    BART |= {f"{stack}_ffn_dim": 12, f"{stack}_attention_heads": 2}


def learn(path, text, **ids):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([text, "translate English to German French:"]),
        model_writer=model,
        vocab_size=60,
        hard_vocab_limit=False,
        normalization_rule_name="identity",
        minloglevel=2,
        **ids,
    )
    path.write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [pieces.id_to_piece(i) for i in range(len(pieces))]


def numbered(path, pieces):
    ids = {piece: number for number, piece in enumerate(dict.fromkeys(pieces))}
    path.write_text(json.dumps(ids))
    return ids


def t5(folder):
    pieces = learn(
        folder / "spiece.model", SOURCE + TARGET, pad_id=0, eos_id=1, unk_id=2, bos_id=-1
    )
    tasks = {
        f"translation_en_to_{code}": {"prefix": f"translate English to {name}: "}
        for code, name in [("de", "German"), ("fr", "French")]
    }
    config = transformers.T5Config(vocab_size=len(pieces) + 4, decoder_start_token_id=0, **T5)
    config.task_specific_params = tasks
    return config


def mt5(folder):
    return transformers.MT5Config(vocab_size=t5(folder).vocab_size, tie_word_embeddings=False, **T5)


def byt5(folder):
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "ByT5Tokenizer"}')
    gated = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
    return transformers.T5Config(vocab_size=384, decoder_start_token_id=0, **gated, **T5)


def marian(folder):
    pieces = learn(folder / "source.spm", SOURCE)[3:] + learn(folder / "target.spm", TARGET)[3:]
    ids = numbered(folder / "vocab.json", ["</s>", "<unk>", *pieces, ">>de<<", ">>fr<<", "<pad>"])
    pad = dict.fromkeys(["pad_token_id", "decoder_start_token_id"], ids["<pad>"])
    sizes = {"vocab_size": len(ids), "max_position_embeddings": 512}
    return transformers.MarianConfig(activation_function="swish", **pad, **sizes, **BART)


def m2m_100(folder):
    pieces = learn(folder / "sentencepiece.bpe.model", SOURCE + TARGET)
    ids = numbered(folder / "vocab.json", ["<s>", "<pad>", "</s>", "<unk>", *pieces])
    return transformers.M2M100Config(vocab_size=len(ids) + 108, **BART)


def nllb(folder):
    tokenizer = tokenizers.SentencePieceBPETokenizer()
    controls = ["<s>", "<pad>", "</s>", "<unk>"]
    tokenizer.train_from_iterator(
        [SOURCE, TARGET], 60, special_tokens=controls, show_progress=False
    )
    tokenizer.add_special_tokens(["deu_Latn", "eng_Latn", "<mask>"])
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {
        "tokenizer_class": "NllbTokenizer",
        "additional_special_tokens": ["deu_Latn", "eng_Latn"],
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return transformers.M2M100Config(vocab_size=tokenizer.get_vocab_size() + 2, **BART)


def write(make, folder):
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    model = transformers.AutoModelForSeq2SeqLM.from_config(make(folder))
    if make in (mt5, byt5):
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for name, weight in model.state_dict().items():
        if "embed_positions" not in name:
            weight.normal_(float("norm.weight" in name), 0.4)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink()


def record(name, path, prompt="", languages=()):
    codes = dict(zip(["src_lang", "tgt_lang"], languages))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **codes)
    given = tokenizer(prompt + SOURCE, text_target=TARGET, return_tensors="pt")
    logits = transformers.AutoModelForSeq2SeqLM.from_pretrained(name).eval()(**given).logits
    kept = {"source": given["input_ids"][0], "target": given["labels"][0], "logits": logits[0, ::5]}
    arrays = {key: value.detach().contiguous().numpy() for key, value in kept.items()}
    safetensors.numpy.save_file(arrays, path, {"source": SOURCE, "target": TARGET})


if __name__ == "__main__":
    root, prompt = Path(sys.argv[1]), "translate English to German: "
    for name in sys.argv[2:]:
        record(name, root / f"{Path(name).name}.safetensors", prompt)
    prompts = {t5: prompt, mt5: "", byt5: "", marian: ">>de<< ", m2m_100: "", nllb: ""}
    languages = {m2m_100: ("en", "de"), nllb: ("eng_Latn", "deu_Latn")}
    for make in () if sys.argv[2:] else prompts:
        write(make, folder := root / make.__name__)
        record(folder, root / f"{folder.name}.safetensors", prompts[make], languages.get(make, ()))
