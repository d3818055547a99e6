"""Scores predictions against gold data, and prints the scores as JSON.

slotmix evaluate --task=slots --gold=gold.conll --predicted=runs/slots/tagged.conll
"""

from slotmix_launch import cli


def main(argv: list[str]) -> None:
    cli.dispatch("evaluate", argv)


if __name__ == "__main__":
    cli.run(main)
