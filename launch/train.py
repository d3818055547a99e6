"""Runs a job in a workdir. The same command again resumes it.

slotmix train --flagfile=slots --train=utterances.txt --workdir=runs/slots
"""

from slotmix_launch import cli


def main(argv: list[str]) -> None:
    cli.dispatch("train", argv)


if __name__ == "__main__":
    cli.run(main)
