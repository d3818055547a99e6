"""The most that a reader takes, so that a wrong or hostile file is refused at once."""

LINE_CHARACTERS = 10_000_000
