"""The most that a reader takes, so that a wrong or hostile file is refused at once."""

from slotmix.errors import InputError

LINE_CHARACTERS = 128_000_000  # A JSON export, or text8, is a single line.
TEXT_CHARACTERS = 5_000_000  # Of one record, whose tokens take about 100 bytes each.
NESTING = 100  # Of JSON, YAML and XML.
VECTOR_WIDTH = 65_536

# A gzip or zip file may unpack to FREE_BYTES, and beyond that to EXPANSION times its own size.
# Text packs about 4 to 1 and JSON 20 to 1; a decompression bomb packs 1,000 to 1.
FREE_BYTES = 32_000_000
EXPANSION = 100


def check_text(size: int, origin: str) -> None:
    if size > TEXT_CHARACTERS:
        raise InputError(
            f"{origin}: the text is over {TEXT_CHARACTERS:,} characters, the limit for one record; "
            "split it"
        )


def check_nesting(depth: float, origin: str, kind: str) -> None:
    if depth > NESTING:
        raise InputError(f"{origin}: {kind} is nested over {NESTING} deep, the limit")


def check_expansion(size: int, packed: int, origin: str) -> None:
    if size > FREE_BYTES + EXPANSION * packed:
        raise InputError(
            f"{origin}: unpacks to over {EXPANSION} times its size, the limit; if that is meant, "
            "unpack it first"
        )
