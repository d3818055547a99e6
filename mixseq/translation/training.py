"""From pairs of text to a translator and its scores."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from mixseq.translation import attention, learning, optimizers, samplers, scores, starting
from mixseq.translation.data import checking
from mixseq.translation.data.batches import Batch, Corpus, Stream
from mixseq.translation.data.pairs import Checked, PairLike, running_text
from mixseq.translation.learning import State
from mixseq.translation.model.transformer import Transformer
from mixseq.translation.result import Result
from mixseq.translation.settings import Training
from mixseq.translation.text import sentences
from mixseq.translation.translator import Translator
from slotmix import patterns
from slotmix.errors import InputError, note
from slotmix.nn.layers import Params, product_type
from slotmix.run import Run
from slotmix.runtime import devices, loop, trees
from slotmix.sentence import Pair, Sentence
from slotmix.settings import pick

STAGE = "translate"
_SAMPLES, _MOST_SCANNED = 12, 10_000


def train(
    pairs: Iterable[PairLike],
    dev: Iterable[PairLike] = (),
    test: Iterable[PairLike] = (),
    settings: Training = Training(),
    *,
    init: Translator | None = None,
    run: Run | None = None,
) -> Result:
    """Trains a new Transformer or fine-tunes one on pairs, with mixSeq as `settings` asks.

    Args:
      pairs: each is (source, target) or (source, target, document). A pair that is blank on a
        side, or longer than `max_length`, is skipped and counted.
      dev: picks the best checkpoint, and stops the run once that levels off.
      test: is scored once, at the end.
      settings: of the whole run.
      init: a translator to go on from. Its sizes and its vocabulary stay.
      run: for checkpoints, a progress bar and a time limit. By default there are none.
    """
    run = run or Run()
    used = list(given := Checked(pairs))
    dev_given, test_given = (Checked(held_out, sides=given.sides) for held_out in (dev, test))
    dev_pairs, test_pairs = list(dev_given), list(test_given)
    if not used:
        raise InputError("there are no training pairs with text on both sides")
    if settings.mix == "context" and all(pair.document is None for pair in used):
        raise samplers.nothing_to_join(settings, has_documents=False)
    begun = run.restore("vocabulary") or run.restore(STAGE)
    if begun and "run_on" not in begun[1]:
        note("an earlier slotmix began this run, so it goes on with --run_on=0 --join_until=1")
        settings = settings.replace(run_on=0.0, join_until=1.0)
    if settings.check_pairs and not begun:
        checking.check(used, dev=dev_pairs, test=test_pairs)
    start = starting.translator(used, settings, init, run)
    if start.vocabulary.pretrained or not settings.separate:
        settings = settings.replace(separate=False, run_on=1.0)
    corpus = Corpus.encode(used, start.vocabulary, settings.max_length)
    stream = Stream(corpus, settings)
    start = dataclasses.replace(
        start,
        longest=max(stream.limit, start.longest),
        single_sentences=sentences.mostly_single([pair.source for pair in used]),
        ratio=len(corpus.targets.tokens) / len(corpus.sources.tokens),
        reads_context=settings.mix == "context" and settings.joins and settings.run_on < 1,
        search=settings,
    )
    if not begun:
        run.save("vocabulary", start.vocabulary.stored(), run_on=settings.run_on)

    model = start.model.clone(dtype=_dtype(settings))
    tuning = starting.Tuning.of(start, settings)
    reviewed: dict[int, list[str]] = {}

    def translate_dev(params: Params, step: int) -> list[str]:
        if step not in reviewed:
            reviewed[step] = tuning.finished(params).translate([pair.source for pair in dev_pairs])
        return reviewed[step]

    def score_dev(params: Params, step: int) -> dict[str, float]:
        references = [pair.target for pair in dev_pairs]
        found = scores.evaluate(references, translate_dev(params, step), scoring=settings)
        return {f"dev_{name}": found[name] for name in ("bleu", "chrf")}

    state = _fit(model, tuning, stream, score_dev if dev_pairs else None, settings, run)
    if run.cut_short and not state.stale_reviews:  # Dev was still rising, so newer is better.
        state = state._replace(best=state.averaged, best_step=state.step)
    translator = tuning.finished(state.best)

    history = run.history[STAGE]
    summary = {
        "task": "translate",
        "finished": not run.cut_short,
        "pairs": len(corpus.continued),
        "skipped_empty": given.skipped,
        "skipped_long": len(used) - len(corpus.continued),
        "pieces": len(start.vocabulary),
        "parameters": sum(leaf.size for leaf in jax.tree.leaves(translator.params)),
        "steps": int(state.step),
        "best_step": int(state.best_step),
        "target_tokens": stream.spent(int(state.step)),
        "train_seconds": history[-1]["seconds"],
        "padding": round(stream.padding, 4),
        "device": jax.devices()[0].device_kind,
        "precision": jnp.dtype(model.dtype).name,
    }
    translations = {}
    for name, held_out, reader in (("dev", dev_pairs, dev_given), ("test", test_pairs, test_given)):
        if held_out:
            known = reviewed.get(int(state.best_step)) if name == "dev" else None
            translations[name] = known or translator.translate([pair.source for pair in held_out])
            found = _evaluate(translator, held_out, translations[name], used, settings)
            found["skipped_empty"] = reader.skipped
            summary |= {f"{name}_{key}": value for key, value in found.items()}
    outputs = translations.get("test") or translations.get("dev", [])
    summary |= _examples(translator, test_pairs or dev_pairs or used, outputs)
    return Result(translator, summary | {"settings": settings.as_dict()}, history, translations)


def _fit(
    model: Transformer,
    tuning: starting.Tuning,
    stream: Stream,
    score_dev: Callable[[Params, int], dict[str, float]] | None,
    settings: Training,
    run: Run,
) -> State:
    schedule = pick(optimizers.SCHEDULES, settings.schedule)
    optimizer = pick(optimizers.OPTIMIZERS, settings.optimizer)
    if optimizer is optimizers.muon and model.dtype == jnp.bfloat16:
        optimizer = optimizers.rounded_muon
    warmup = max(min(settings.warmup, stream.usual_steps // 5), 1)

    def batches(start: int) -> Iterator[tuple[Batch, np.float32]]:
        for step, plan in itertools.islice(enumerate(stream.plans()), start, None):
            share = schedule(step + 1, warmup, stream.spent(step) / settings.max_tokens)
            yield plan.batch(), np.float32(settings.learning_rate * share)

    def review(state: State, step: int) -> tuple[State, dict[str, Any]]:
        row = score_dev(state.averaged, step) if score_dev else {}
        state = _keep_best(state, np.float32(row.get(f"dev_{settings.choose_by}", 0)))
        stop = 0 < settings.patience <= state.stale_reviews
        return state, {**row, "target_tokens": stream.spent(step), "stop": stop}

    floats = "dropout", "label_smoothing", "weight_decay", "average"
    hyper = learning.Hyperparameters(
        **{name: np.float32(getattr(settings, name)) for name in floats},
        seed=np.uint32(settings.seed),
        frozen=tuning.frozen,
        scales=tuning.scales,
    )
    positions = (512 if jax.default_backend() == "cpu" else 8192) * devices.mesh().size
    slices = settings.accumulate or math.ceil(settings.batch_tokens / positions)
    options = {"optimizer": optimizer, "slices": slices, "trained": tuning.start.vocabulary.trained}
    return loop.fit(
        loop.bind(learning.update, hyper, model=model, **options),
        learning.initial_state(tuning.params, optimizer),
        batches,
        steps=stream.most_steps,
        run=run,
        stage=STAGE,
        log_every=min(math.ceil(stream.usual_steps / 50), 100),
        review=review,
        review_every=math.ceil(1.01 * stream.usual_steps / settings.reviews),
    )


def _keep_best(state: State, score: np.float32) -> State:
    """Keeps the averaged weights unless earlier ones scored more."""
    if score < state.best_bleu:
        return state._replace(stale_reviews=np.int32(int(state.stale_reviews) + 1))
    best, step = trees.to_host((state.averaged, state.step))
    return state._replace(best=best, best_bleu=score, best_step=step, stale_reviews=np.int32(0))


def _evaluate(
    translator: Translator,
    pairs: Sequence[Pair],
    translations: Sequence[str],
    training: Sequence[Pair],
    settings: Training,
) -> dict[str, Any]:
    sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
    found = scores.evaluate(references, translations, scoring=settings)
    copied = scores.evaluate(references, sources, scoring=settings)
    seen = {tuple(pair.source.split()) for pair in training}
    lengths = [len(Sentence.from_text(source)) for source in sources]
    found |= {
        "copy_bleu": copied["bleu"],
        "copy_chrf": copied["chrf"],
        "sources_in_train": sum(tuple(source.split()) in seen for source in sources),
        "bleu_by_length": scores.bleu_by_length(lengths, references, translations, settings),
    }
    if translator.reads_context and any(pair.document is not None for pair in pairs):
        lines, places = running_text((pair.source, pair.document) for pair in pairs)
        outputs = translator.translate(lines, context=True)
        outputs = [outputs[place] for place in places]
        found["bleu_with_context"] = scores.bleu(references, outputs, settings)
    return found


def _examples(
    translator: Translator, pairs: Sequence[Pair], outputs: Sequence[str]
) -> dict[str, Any]:
    """For the report, which is passed on, so of pairs with no email, phone or card number."""
    known = {pair.source: output for pair, output in zip(pairs, outputs)}
    pairs = pairs[:: math.ceil(len(pairs) / _MOST_SCANNED)]
    pairs = [p for p in pairs if not (patterns.private(p.source) or patterns.private(p.target))]
    shown = pairs[:: math.ceil(len(pairs) / _SAMPLES) or 1]
    sources = [pair.source for pair in shown]
    known = known or dict(zip(sources, translator.translate(sources)))
    samples = [
        {"source": pair.source, "reference": pair.target, "translation": known[pair.source]}
        for pair in shown
    ]
    measured = not translator.vocabulary.pretrained and attention.measure(translator, pairs)
    return {"samples": samples, "attention": measured or {}}


def _dtype(settings: Training) -> Any:
    """By default bfloat16, where the device multiplies it."""
    device = jax.devices()[0]
    major = str(getattr(device, "compute_capability", "")).split(".")[0]
    native = device.platform == "tpu" or (major.isdigit() and int(major) >= 8)
    return jnp.dtype(settings.precision or ("bfloat16" if native else product_type()))
