"""Stated limits on a table, set above real use."""

from casetwin.limits import MB

ROWS = 5_000_000
LINES = 2 * ROWS
"""With empty lines, and those inside quoted cells."""
COLUMNS = 2_000
CELLS = 50_000_000
"""For a table that is read whole. One that is streamed may have more."""
CELL_CHARACTERS = 32_767
NAME_CHARACTERS = 200
LINE_CHARACTERS = 4 * MB
JSON_BYTES = 64 * MB
"""For one JSON document, which is parsed whole. JSON Lines are streamed."""
UNPACKED_BYTES = 1024 * MB
READER_BYTES = 4096 * MB
READER_SECONDS = 600
"""Memory and CPU time of the process that unpacks an xlsx or Parquet file."""
READ_AT_ONCE = 4
UPLOADS_IN_HAND = 16
"""In one server process, with those that wait for their turn."""
MAGNITUDE = 1e30
"""Models compute in float32, which ends near 3e38; this leaves room for scaling."""
LABELS = 1_000
