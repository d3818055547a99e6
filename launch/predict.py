"""Tags or translates new text with a trained model, which knows its own task.

slotmix predict --model=runs/slots --input=new.txt --output=new.conll
slotmix predict --model=runs/ende --input=test.en --output=test.out
"""

from collections.abc import Sequence

from slotmix import corpora, storage
from slotmix.errors import InputError
from slotmix_launch import cli
from slotmix_launch.flags import parsing


def main(argv: list[str]) -> None:
    cli.dispatch("predict", argv, task_of=_model_task)


def _model_task(argv: Sequence[str]) -> str:
    if not (model := parsing.peek(argv, "model")):
        raise InputError("--model is required: the workdir of a `train` command")
    return storage.model_task(corpora.locate(model))


if __name__ == "__main__":
    cli.run(main)
