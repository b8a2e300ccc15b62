"""JSON and JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from casetwin.files import limits
from casetwin.files.cells import BREATH, Cells, breathe, check_names, check_size, chunked, text_frame
from casetwin.files.delimited import read_lines
from casetwin.files.options import ReadOptions
from casetwin.files.schema import quoted
from casetwin.problems import Invalid, TooLarge

SHAPE = 'Send a list of objects such as [{"age": 41}], or one object on each line.'


def read_json(path: Path, encoding: str, options: ReadOptions) -> Iterator[Cells]:
    options.refuse("a JSON file", "columns", "header_row", "sheet", "separator")
    first = list(islice(filter(str.strip, read_lines(path, encoding)), 2))
    if (
        len(first) == 2
        and all(line.strip().startswith("{") for line in first)
        and first[0].strip().endswith("}")
    ):
        return _read(partial(_lines, path, encoding), "line")
    if path.stat().st_size > limits.JSON_BYTES:
        raise TooLarge(
            f"A JSON document may have {limits.JSON_BYTES >> 20} MB. Send JSON Lines, CSV or Parquet."
        )
    records = _records(_parse("".join(read_lines(path, encoding)), 1))
    return _read(lambda: enumerate(records, 1), "item")


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if len(line) > limits.LINE_CHARACTERS:
            raise TooLarge(f"Line {number} has over {limits.LINE_CHARACTERS:,} characters. Shorten it.")
        if line.strip():
            yield number, _parse(line.rstrip(), number)


def _parse(text: str, line: int) -> Any:
    # Each takes a byte in the file and some sixty once parsed.
    if len(text) > limits.ROWS and text.count("{") + text.count("[") > limits.ROWS:
        raise TooLarge(f"The JSON has over {limits.ROWS:,} objects and lists. Send it in parts.")
    try:
        # Python writes a missing number as NaN, though JSON has no such word.
        return json.loads(text, parse_constant=lambda word: None if word == "NaN" else float(word))
    except json.JSONDecodeError as error:
        raise Invalid(f"Line {line + error.lineno - 1} is not valid JSON: {error.msg}. Correct it.") from None
    except (RecursionError, ValueError):
        raise Invalid(
            f"The JSON from line {line} is nested too deeply, or has an endless number. {SHAPE}"
        ) from None


def _records(document: Any) -> list[Any]:
    """The rows of a list, of an object around a list, or of the shapes that pandas writes."""
    if isinstance(document, list):
        return document
    if not isinstance(document, dict):
        raise Invalid(f"The JSON is not a table. {SHAPE}")
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) == 1:
        return lists[0]
    try:
        if isinstance(document.get("columns"), list) and "data" in document:
            return [dict(zip(map(str, document["columns"]), row, strict=True)) for row in document["data"]]
        if values and all(isinstance(value, dict) for value in values):
            values = [
                [column[key] for key in values[0]] for column in values if len(column) == len(values[0])
            ]
        if values and all(isinstance(value, list) for value in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    except (KeyError, TypeError, ValueError):
        raise Invalid(f"The columns of the JSON differ in length. {SHAPE}") from None
    return [document]


def _read(records: Callable[[], Iterable[tuple[int, Any]]], unit: str) -> Iterator[Cells]:
    """In two passes, since any record may bring a new column."""
    is_text: dict[str, bool] = {}
    for count, (number, record) in enumerate(records(), 1):
        if not isinstance(record, dict):
            raise Invalid(f"{unit.capitalize()} {number} of the JSON is not an object. {SHAPE}")
        for name, value in record.items():
            if isinstance(value, dict | list):
                raise Invalid(
                    f"{unit.capitalize()} {number}: {quoted(name)} holds a nested value. Flatten it."
                )
            is_text[name] = is_text.get(name, True) and (value is None or isinstance(value, str))
        check_size(count, len(is_text))
        if count % BREATH == 0:
            breathe()
    if not is_text:
        return
    names = [name.strip() for name in is_text]
    check_names(names)
    texts = frozenset(name.strip() for name, text in is_text.items() if text)
    rows = (
        (number, ["" if value is None else str(value) for value in map(record.get, is_text)])
        for number, record in records()
    )
    for chunk in chunked(rows, len(names)):
        frame = text_frame(names, [cells for _, cells in chunk])
        yield Cells(frame, pl.Series([number for number, _ in chunk]), unit, texts=texts)
