"""Writes augmented data for other trainers.

slotmix augment --task=tagger --input=train.conll --output=more.conll
slotmix augment --task=translate --input=train.tsv --output=mixed.tsv --mix=random
"""

from slotmix_launch import cli


def main(argv: list[str]) -> None:
    cli.dispatch("augment", argv)


if __name__ == "__main__":
    cli.run(main)
