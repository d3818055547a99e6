"""DistilBERT (Sanh et al. 2019): BERT's layers under other names, with no token types."""

import functools

from slotmix.pretrained import bert
from slotmix.pretrained.hub import Checkpoint, Config

PREFIXES = ("distilbert",)
_LAYER_NAMES = {
    "query": "attention.q_lin",
    "key": "attention.k_lin",
    "value": "attention.v_lin",
    "attended": "attention.out_lin",
    "attention_norm": "sa_layer_norm",
    "expand": "ffn.lin1",
    "contract": "ffn.lin2",
    "output_norm": "output_layer_norm",
}

Embeddings, Layer, word_table = bert.Embeddings, bert.Layer, bert.word_table
load_layer = functools.partial(bert.load_layer, stack="transformer.layer", names=_LAYER_NAMES)


def read_config(checkpoint: Checkpoint) -> Config:
    checkpoint.require(activation="gelu")
    given = checkpoint.setting
    return Config(
        vocabulary=given("vocab_size"),
        width=given("dim"),
        depth=given("n_layers"),
        heads=given("n_heads"),
        inner_width=given("hidden_dim"),
        positions=given("max_position_embeddings"),
        epsilon=1e-12,
    )
