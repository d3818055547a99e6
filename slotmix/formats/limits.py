"""The most that a reader takes, so that a wrong or hostile file is refused at once."""

LINE_CHARACTERS = 128_000_000  # A JSON export, or text8, is a single line.
TEXT_CHARACTERS = 5_000_000  # Of one record, whose tokens take about 100 bytes each.
NESTING = 100  # Of JSON, YAML and XML.
VECTOR_WIDTH = 65_536

# A gzip or zip file may unpack to FREE_BYTES, and beyond that to EXPANSION times its own size.
# Text packs about 4 to 1 and JSON 20 to 1; a decompression bomb packs 1,000 to 1.
FREE_BYTES = 32_000_000
EXPANSION = 100
