import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casetwin.client import BadInput
from casetwin.client.predictions import as_reference
from casetwin.client.values import SLICE_ROWS, categories, dumps, rows


@pytest.mark.parametrize(
    ("value", "sent"),
    [
        *(
            (missing, None)
            for missing in (np.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT", "s"))
        ),
        (np.int8(3), 3),
        (np.float64(0.1), 0.1),
        (np.bool_(True), True),
        (np.str_("NA"), "NA"),
        (Decimal("1.5"), 1.5),
        (date(2024, 2, 29), "2024-02-29"),
        (datetime(2024, 2, 29, 12, tzinfo=UTC), "2024-02-29T12:00:00+00:00"),
        (pd.Timestamp("2024-02-29 12:00+01:00"), "2024-02-29T12:00:00+01:00"),
        (np.datetime64("2024-02-29T12:00:00", "ns"), "2024-02-29T12:00:00"),
        (timedelta(minutes=2), 120.0),
        (np.timedelta64(2 * 10**9, "ns"), 2.0),
        (pd.Timedelta(minutes=2), 120.0),
        (pd.Index(["a"]), ["a"]),
        ({np.True_: np.float32(0.5), np.int64(2): 1}, {"true": 0.5, "2": 1}),
    ],
    ids=repr,
)
def test_a_value_is_sent_as_what_it_means(value, sent):
    assert dumps(value) == json.dumps(sent, separators=(",", ":")).encode()


@pytest.mark.parametrize(
    "value", [np.inf, np.float32("-inf"), Decimal("Infinity"), object(), b"bytes"], ids=type
)
def test_a_value_that_json_would_change_is_refused_with_its_place(value):
    with pytest.raises(BadInput, match="Row 1, column 'x'"):
        list(rows([{"x": 1}, {"x": value}]))


ROW = st.fixed_dictionaries(
    {
        "number": st.none() | st.floats(allow_nan=False, allow_infinity=False),
        "count": st.none() | st.integers(-(2**50), 2**50),
        "text": st.none() | st.text(max_size=5),
        "flag": st.none() | st.booleans(),
    }
)


@given(st.lists(ROW, min_size=1, max_size=8))
def test_every_kind_of_table_gives_the_same_rows(records):
    columns = {name: [record[name] for record in records] for name in records[0]}
    for table in (records, iter(records), columns, pd.DataFrame(records), pl.DataFrame(columns)):
        assert list(rows(table)) == records


def test_a_long_frame_gives_every_row_once():
    numbers = list(range(2 * SLICE_ROWS + 1))
    assert [row["n"] for row in rows(pd.DataFrame({"n": numbers}, index=numbers[::-1]))] == numbers


def test_a_whole_number_beside_a_float_column_keeps_every_digit():
    assert list(rows(pd.DataFrame({"id": [2**60 + 1], "x": [0.5]}))) == [{"id": 2**60 + 1, "x": 0.5}]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "more than one column"),
        ({"a": [1], "b": [1, 2]}, "equal length"),
        ({"a": 1, "b": "text"}, "single row in a list"),
        (np.zeros((2, 2)), "by column name"),
        ("file.csv", "not a table"),
        (pl.LazyFrame({"a": [1]}), "not a table"),
    ],
)
def test_what_is_not_a_table_is_refused(table, words):
    with pytest.raises(BadInput, match=words):
        list(rows(table))


def test_a_frame_declares_its_categories():
    assert categories(pd.DataFrame({"a": pd.Categorical([1]), "b": [1], "c": ["x"]})) == ["a"]
    kinds = {"a": pl.Categorical, "b": pl.Enum(["1"]), "c": pl.String}
    assert categories(pl.DataFrame({name: ["1"] for name in kinds}, schema=kinds)) == ["a", "b"]


def test_a_reference_is_the_same_in_a_column_with_gaps():
    assert list(map(as_reference, [7, 7.0, np.int64(7), "007", np.nan])) == ["7", "7", "7", "007", None]


@pytest.mark.parametrize(
    ("program", "also"),
    [
        (
            "from casetwin.client.values import rows; list(rows([{'a': 1.5}]))",
            [],
        ),
        ("from casetwin.cli import app; app(['--help'], standalone_mode=False)", ["httpx2", "pydantic"]),
    ],
    ids=["client", "help"],
)
def test_nothing_heavy_is_imported(program, also):
    heavy = {"fastapi", "starlette", "sqlalchemy", "numba", "numpy", "pandas", "polars", "sklearn", *also}
    script = f"{program}; import sys; print(*sys.modules, file=sys.stderr)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stderr
    assert "casetwin" in loaded.split()
    assert not (heavy | {"casetwin_models", "casetwin.settings"}) & set(loaded.split())
