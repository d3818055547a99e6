"""Reads numbers, amounts, dates and times as people write them, and never guesses."""
