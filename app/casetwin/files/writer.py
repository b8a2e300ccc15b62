"""CSV whose cells a spreadsheet never runs as formulas, and which the reader takes back unchanged."""

import polars as pl

from casetwin.files.values import NUMBER

FORMULA = r"^('*[-=+@\t\r])"
GUARDED = r"^'('*[-=+@])"
"""What the reader strips: one apostrophe before the start of a formula."""


def write_csv(frame: pl.DataFrame, *, header: bool = True) -> bytes:
    """A frame as UTF-8. For a long table, write chunk by chunk with a header on the first."""
    columns = [values.alias(str(at)) for at, values in enumerate(frame)]
    texts = (pl.String, pl.Categorical, pl.Enum)
    body = pl.DataFrame([_guard(values) if values.dtype in texts else values for values in columns])
    parts = [_guard(pl.Series("names", frame.columns)).to_frame().transpose(), body] if header else [body]
    return "".join(part.write_csv(include_header=False) for part in parts).encode()


def _guard(values: pl.Series) -> pl.Series:
    text = values.cast(pl.String)
    is_number = text.str.contains(f"^{NUMBER}$").fill_null(True)
    return text.zip_with(is_number, text.str.replace(FORMULA, "'$1"))
