"""Scores predictions against gold data, and prints the scores as JSON.

slotmix evaluate --task=slots --gold=gold.conll --predicted=runs/slots/tagged.conll
slotmix evaluate --task=tagger --gold=test.conll --predicted=a.conll --against=b.conll
slotmix evaluate --task=tagger --gold=test.conll --predicted=runs/mixup --against=runs/plain
slotmix evaluate --task=active --gold=test.conll --predicted=a.conll
slotmix evaluate --task=translate --gold=test.de --predicted=test.out
"""

from slotmix_launch import cli


def main(argv: list[str]) -> None:
    cli.dispatch("evaluate", argv)


if __name__ == "__main__":
    cli.run(main)
