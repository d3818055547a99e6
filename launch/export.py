"""Writes a translator as a folder that CTranslate2 or transformers loads.

slotmix export --model=runs/ende --format=ctranslate2 --output=ende_ct2
slotmix export --model=runs/t5 --format=transformers --output=ende_t5
"""

import dataclasses
from typing import Any

from mixseq import translation
from slotmix import corpora
from slotmix.settings import REQUIRED, Settings, setting
from slotmix_launch import cli


@dataclasses.dataclass(frozen=True, kw_only=True)
class Export(Settings):
    model: str = setting(REQUIRED, "The workdir of `train --task=translate`.", reads=True)
    format: str = setting(
        REQUIRED,
        "transformers takes only a model that was trained with --pretrained.",
        choices=("ctranslate2", "transformers"),
    )
    output: str = setting(REQUIRED, "A new or empty folder.", writes=True)


def export(job: Export) -> dict[str, Any]:
    translator = translation.Translator.load(corpora.locate(job.model))
    return translation.export(translator, job.output, job.format) | {"output": job.output}


def main(argv: list[str]) -> None:
    cli.call(export, argv, "export")


if __name__ == "__main__":
    cli.run(main)
