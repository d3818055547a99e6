"""CTranslate2 on a Transformer-Tiny of random weights, in the current folder."""

import concurrent.futures
import os
from pathlib import Path

import ctranslate2
import numpy as np
import sentencepiece
from shared import learn_pieces

LAYERS, WIDTH, HIDDEN, HEADS = 4, 128, 256, 4


def make_model(source: str, target: str) -> None:
    pieces, rng = learn_pieces(source, target), np.random.default_rng(0)
    words = [pieces.id_to_piece(number) for number in range(len(pieces))]
    spec = ctranslate2.specs.TransformerSpec.from_config(LAYERS, HEADS)

    def fill(layer: object, outputs: int, inputs: int = WIDTH) -> None:
        layer.weight = rng.standard_normal((outputs, inputs), np.float32) / np.float32(inputs**0.5)

    for table in spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection:
        fill(table, len(words))
    normed = [spec.encoder, spec.decoder]
    for layer in *spec.encoder.layer, *spec.decoder.layer:
        fill(layer.ffn.linear_0, HIDDEN)
        fill(layer.ffn.linear_1, WIDTH, HIDDEN)
        normed.append(layer.ffn)
        for name, widths in ("self_attention", (3, 1)), ("attention", (1, 2, 1)):
            if attention := getattr(layer, name, None):
                normed.append(attention)
                for linear, count in zip(attention.linear, widths):
                    fill(linear, count * WIDTH)
    for part in normed:
        part.layer_norm.gamma, part.layer_norm.beta = np.ones(WIDTH), np.zeros(WIDTH)
    spec.register_source_vocabulary(words)
    spec.register_target_vocabulary(words)
    spec.validate()
    spec.optimize()
    os.mkdir("model")
    spec.save("model")


def translate(source: str, references: str, dtype: str, batch: int = 32) -> dict[str, int]:
    """Text to text, a batch on each core. A batch's outputs have its references' mean length."""
    pieces = sentencepiece.SentencePieceProcessor("pieces.model")
    sources, wanted = (
        pieces.encode(Path(path).read_text().splitlines(), out_type=str)
        for path in (source, references)
    )
    cores = len(os.sched_getaffinity(0))
    translator = ctranslate2.Translator(
        "model", compute_type=dtype, inter_threads=cores, intra_threads=1
    )
    ordered = sorted(zip(sources, map(len, wanted)), key=lambda pair: -len(pair[0]))

    def search(first: int) -> list[list[str]]:
        rows, lengths = zip(*ordered[first : first + batch])
        length = round(np.mean(lengths))
        limits = {"min_decoding_length": length, "max_decoding_length": length}
        return [r.hypotheses[0] for r in translator.translate_batch(rows, beam_size=5, **limits)]

    with concurrent.futures.ThreadPoolExecutor(cores) as pool:
        outputs = [row for rows in pool.map(search, range(0, len(ordered), batch)) for row in rows]
    Path("translated.txt").write_text("\n".join(pieces.decode(outputs)))
    return {"tokens": sum(map(len, outputs))}
