"""Writes tests/stored/encoders: tiny random checkpoints, and what transformers makes of them.

Run it with a Python that has torch, transformers and sentencepiece.
"""

import io
import json
import shutil
import string
from pathlib import Path

import numpy as np
import sentencepiece
import torch
import transformers

ROOT = Path(__file__).parents[2] / "stored" / "encoders"
TEXTS = [
    "Fly to Oslo today",
    "Zoë met COVID19 at the café , twice",
    "a",
    "to Rome and to Oslo " * 2,
]
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
CHARACTERS = string.ascii_letters + "19,"
VOCABULARY = [*SPECIAL, "to", "Oslo", "oslo", *CHARACTERS, *(f"##{c}" for c in CHARACTERS)]
SIZES = {
    "hidden_size": 16,
    "num_attention_heads": 2,
    "intermediate_size": 12,
    "num_hidden_layers": 2,
}


def write(folder, file, value):
    (folder / file).write_text(json.dumps(value))


def model_of(kind, **settings):
    """With a head, so that names have a prefix; and large weights, so that each part counts."""
    settings = {"vocab_size": len(VOCABULARY) + 2, "max_position_embeddings": 48} | settings
    model = transformers.AutoModelForTokenClassification.from_config(
        transformers.AutoConfig.for_model(kind, pad_token_id=0, **settings)
    )
    for weight in model.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    return model


def distilbert(folder):
    """Only a vocab.txt, with tokens added as transformers 4 wrote them."""
    model_of("distilbert", dim=16, n_heads=2, hidden_dim=12, n_layers=2).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY) + "\n")
    write(folder, "added_tokens.json", {"covid19": len(VOCABULARY)})


def bert(folder):
    """Shards, added tokens, and a tokenizer_config.json that overrules tokenizer.json."""
    model_of("bert", **SIZES).save_pretrained(folder, max_shard_size="15KB")
    vocabulary = {piece: index for index, piece in enumerate(VOCABULARY)}
    tokenizer = transformers.BertTokenizer(vocabulary, do_lower_case=False)
    tokenizer.add_tokens(["<ent>"], special_tokens=True)
    tokenizer.add_tokens(["COVID19"])
    tokenizer.save_pretrained(folder)
    settings = json.loads((folder / "tokenizer_config.json").read_text())
    write(folder, "tokenizer_config.json", settings | {"do_lower_case": True})


def deberta(folder):
    """pytorch_model.bin and spm.model."""
    v3 = {"relative_attention": True, "share_att_key": True, "position_biased_input": False}
    v3 |= {"norm_rel_ebd": "layer_norm", "pos_att_type": "p2c|c2p", "position_buckets": 8}
    model = model_of("deberta-v2", **SIZES, **v3)
    model.config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    names = dict(zip(["pad", "bos", "eos", "unk"], ["[PAD]", "[CLS]", "[SEP]", "[UNK]"]))
    special = {f"{name}_piece": piece for name, piece in names.items()}
    special |= {f"{name}_id": index for index, name in enumerate(names)}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS), model_writer=(proto := io.BytesIO()), vocab_size=40,
        hard_vocab_limit=False, normalization_rule_name="identity", minloglevel=2, **special,
    )  # fmt: skip
    (folder / "spm.model").write_bytes(proto.getvalue())
    write(folder, "tokenizer_config.json", {"do_lower_case": False, "vocab_type": "spm"})


def modernbert(folder):
    ids = dict.fromkeys(["bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 2)
    model_of(
        "modernbert", **SIZES | {"num_hidden_layers": 4}, **ids, local_attention=6
    ).save_pretrained(folder)
    shutil.copy(ROOT / "bert" / "tokenizer.json", folder)
    write(folder, "tokenizer_config.json", {"tokenizer_class": "PreTrainedTokenizerFast"})


def unzipped():
    """PyTorch's format before 1.6, with tied weights, a view, and storages of each width."""
    table = torch.arange(12.0).reshape(3, 4)
    state = torch.nn.Module().state_dict()
    state.update(table=table, tied=table, view=table.T[1:])
    for kind in "int64", "float16", "bool", "bfloat16", "int32", "float64":
        state[kind] = table[1].to(getattr(torch, kind))
    torch.save(state, ROOT / "unzipped.bin", _use_new_zipfile_serialization=False)


def main():
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    shutil.rmtree(ROOT, ignore_errors=True)
    for make in distilbert, bert, deberta, modernbert:
        make(folder := ROOT / make.__name__)
        ids = transformers.AutoTokenizer.from_pretrained(folder)(
            [t.strip() for t in TEXTS]
        ).input_ids
        model = transformers.AutoModel.from_pretrained(folder)
        each = [model(torch.tensor([row]), output_hidden_states=True).hidden_states for row in ids]
        states = torch.cat([torch.cat(layers) for layers in each], 1).numpy()
        np.savez(folder / "expected.npz", texts=TEXTS, ids=np.concatenate(ids), states=states)
    unzipped()


if __name__ == "__main__":
    main()
