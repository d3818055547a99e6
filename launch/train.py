"""Runs a job in a workdir. The same command again resumes it.

A flagfile gives the task and its settings, and later flags override it. Each task has a bundled
one of its own name with the recommended settings, and TASK_demo, which runs on a bundled sample.

slotmix train --flagfile=slots_demo --workdir=runs/demo
slotmix train --flagfile=slots --train=utterances.txt --workdir=runs/slots
slotmix train --flagfile=glove --train=text.txt --workdir=runs/glove
slotmix train --flagfile=tagger --train=train.conll --test=test.conll --workdir=runs/tagger
slotmix train --flagfile=active --train=pool.conll --test=test.conll --workdir=runs/active
slotmix train --flagfile=translate --train=train.tsv --dev=dev.tsv --workdir=runs/ende
"""

from slotmix_launch import cli, memory


def main(argv: list[str]) -> None:
    cli.dispatch("train", argv)


if __name__ == "__main__":
    memory.use_huge_pages("train.py")
    cli.run(main)
