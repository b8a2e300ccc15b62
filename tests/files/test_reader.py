import datetime as dt
import io
import json
import zipfile

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from casetwin.files import limits
from casetwin.problems import Invalid, TooLarge

NAMES = ["rooms", "area", "zip", "town", "built", "price"]
TOWNS = ["Köln", "None", "NA", "New York, NY"]
ROWS = [
    [
        i % 4 or None,
        990.25 + i * 1.5 - 2000 * (i % 3 == 1),
        f"0{1000 + i % 3}",
        TOWNS[i % 4],
        f"2020-01-{i + 1:02}",
        9000 * i,
    ]
    for i in range(24)
]
FRAME = pd.DataFrame(ROWS, columns=NAMES)
CLEAN = FRAME.to_csv(index=False)


def respelt(column, spell, **csv):
    return FRAME.assign(**{column: FRAME[column].map(spell)}).to_csv(index=False, **csv)


def dated(pattern):
    return respelt("built", lambda day: dt.date.fromisoformat(day).strftime(pattern))


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def workbook(**sheets):
    def write(file):
        with xlsxwriter.Workbook(file, {"default_date_format": "dd/mm/yy"}) as book:
            for name, cells in sheets.items():
                sheet = book.add_worksheet(name)
                for corner, row in cells.items():
                    sheet.write_row(corner, row)

    return written(write)


def sheet(rows, top=1):
    return {f"B{top + at}": row for at, row in enumerate(rows)}


DATED_ROWS = [[*row[:4], dt.datetime.fromisoformat(row[4]), row[5]] for row in ROWS]
GERMAN = FRAME.assign(
    area=FRAME["area"].map(lambda n: str(n).replace(".", ",")),
    price=FRAME["price"].map(lambda n: f"{n:,}".replace(",", ".")),
)
SAME = {
    "clean": CLEAN,
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "pipes": FRAME.to_csv(index=False, sep="|"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": respelt("area", "{:,}".format),
    "thousands only": respelt("price", "{:,}".format),
    "german thousands": respelt("price", lambda n: f"{n:,}".replace(",", "."), sep=";", decimal=","),
    "spaced thousands": respelt("price", lambda n: f"{n:,}".replace(",", "\xa0")),
    "currency": respelt("price", "${:,}".format),
    "units": respelt("area", "{} m²".format),
    "brackets": respelt("area", lambda n: f"({-n})" if n < 0 else n),
    "brackets around a unit": respelt("area", lambda n: f"({-n} €)" if n < 0 else f"{n} €"),
    "a minus before a unit": respelt("area", lambda n: f"{-n}- €" if n < 0 else f"{n} €"),
    "signs before a currency": respelt("area", lambda n: f"\N{MINUS SIGN}${-n}" if n < 0 else f"+${n}"),
    "currency code": respelt("area", "CHF {:.2f}".format),
    "currency with letters": respelt("area", "R$ {}".format),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Price\nExported,2020-02-01,,,,\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padding": FRAME.to_csv(index=False, sep=";").replace(";", " ; "),
    "padded quotes": FRAME.to_csv(index=False, sep=";", quoting=1).replace(";", " ; "),
    "capitals": FRAME.rename(columns=str.upper).to_csv(index=False),
    "joined files": FRAME[:9].to_csv(index=False) + FRAME[9:].to_csv(index=False),
    "total": CLEAN + ",,,Total,,2484000\n",
    "german total": CLEAN + "Gesamtergebnis,,,,,2484000\n",
    "total with no name": CLEAN + ",,,,,2484000\n",
    "total above a footnote": CLEAN + ",,,All towns,,2484000\n,,,Exported on Monday,,\n",
    **{
        f"mark {mark}": FRAME.to_csv(index=False, na_rep=mark)
        for mark in ("NA", "n/a", "?", "NULL", "-", "NaN", "#DIV/0!")
    },
    **{
        p: dated(p)
        for p in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d-%b-%Y",
            "%B %d, %Y",
            "%m/%d/%Y 12:00 AM",
        )
    },
    "json": FRAME.to_json(orient="records", indent=1),
    "json by column": FRAME.to_json(),
    "json split": FRAME.to_json(orient="split"),
    "json wrapped": json.dumps({"count": 24, "data": FRAME.to_dict("records")}),
    "german texts in json": GERMAN.to_json(orient="records"),
    "german texts in xlsx": workbook(one=sheet([NAMES, *GERMAN.astype(object).fillna("").values.tolist()])),
    "json lines": FRAME.to_json(orient="records", lines=True),
    "parquet": written(
        FRAME.astype({"built": "datetime64[ns]", "town": "category", "area": "float32"}).to_parquet
    ),
    "xlsx": workbook(about={"A1": ["Read me"]}, cases={"A1": ["Sales"]} | sheet([NAMES, *DATED_ROWS], 3)),
}


@pytest.mark.parametrize("form", SAME)
def test_every_usual_form_of_a_table_gives_the_same_cases(read, form):
    intake = read(SAME[form])
    assert repr(intake.rows) == repr(ROWS)
    assert [column.name.lower() for column in intake.columns] == NAMES
    assert [column.role for column in intake.columns] == ["feature"] * 5 + ["target"]


HEADLESS = FRAME.to_csv(index=False, header=False)
DOUBTS = {
    "no header": (HEADLESS, "no header: line 1.*`columns`", {"columns": ",".join(NAMES)}, ROWS[1]),
    "number": ("a;price\n1.234;1\n2.500;2", "Line 2: `1.234`.*`decimal`", {"decimal": ","}, [2500, 2]),
    "date": (
        {"day": [f"0{i % 9 + 1}/0{i // 9 + 1}/2024" for i in range(20)]},
        "Line 3: `02/01/2024`.*`date_order`",
        {"date_order": "month_first"},
        [1.5, "2024-02-01"],
    ),
    "wide title": (
        "Sales,by town\na,price\nx,1\ny,2",
        "line 2 is the header.*`header_row`",
        {"header_row": 2},
        ["y", 2],
    ),
    "stray word": (
        {"n": [7, "unknown", *range(20)]},
        "Line 3.*`unknown`.*`missing`",
        {"missing": ["unknown"]},
        [1.5, None],
    ),
    "frequent word": (
        {"n": ["low"] * 30 + [i / 7 for i in range(20)]},
        "Line 2.*`low`.*`categorical`",
        {"categorical": ["n"]},
        [1.5, "low"],
    ),
    "encoding": (
        "a,price\n、,1\n日本,2".encode("shift_jis"),
        "`encoding`",
        {"encoding": "shift_jis"},
        ["日本", 2],
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_is_refused_with_the_option_that_settles_it(read, doubt):
    content, message, option, second = DOUBTS[doubt]
    with pytest.raises(Invalid, match=message):
        read(content)
    assert read(content, **option).rows[1] == second


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('a,price\n"two\nlines",1\n\nx,2\ny\nz,3', {}, "Line 6: it has 1 cells where the table has 2"),
        (CLEAN + "1,2,5,01000,Cork,2020-01-01,\n", {}, "Line 26: it has 7 cells"),
        ('price,a\n1,x\n2,"y\n3,z\n', {}, "Line 3 opens a quote"),
        ("a,a,price\n1,2,3", {}, "2 columns are called `a`"),
        (HEADLESS, {"columns": "a,price"}, "2 names and the file has 6"),
        ("yes,red\nno,red\nyes,blue\n", {}, "no header"),
        ('[{"price": 1, "a": {"b": 2}}]', {}, "Item 1: `a` holds a nested value"),
        ('{"price": 1}\n{"price": 2}\n{"price": }', {}, "Line 3 is not valid JSON"),
        ('[{"price": 1, "a": "\\ud800"}]', {}, "surrogate"),
        ('[{"price": 1, "\\ud800": 1}]', {}, "surrogate"),
        ("[" * 100_000, {}, "nested too deeply"),
        (written(pl.DataFrame({"price": [[1]]}).write_parquet), {}, "`price` holds nested"),
        (SAME["parquet"][:-30], {}, "damaged"),
        (SAME["parquet"], {"separator": ";"}, "`separator` does not apply"),
        (SAME["xlsx"], {"sheet": "case"}, "Did you mean `cases`"),
        (SAME["xlsx"][:900], {}, "not an xlsx"),
        (workbook(one=sheet([["a", "price"], *([i, i] for i in range(20)), ["x", 1]], 4)), {}, "Row 25: `a`"),
        (b"\x1f\x8b\x08", {}, "gzip"),
    ],
    ids=range(18),
)
def test_a_broken_file_is_refused_with_the_place(read, content, options, message):
    with pytest.raises(Invalid, match=message):
        read(content, **options)


@pytest.mark.parametrize(
    ("content", "note"),
    [
        ({"town": ["Köln", "Ko\u0308ln"]}, "how accents are encoded"),
        ({"town": ["New York", "New\xa0York"]}, "in spacing"),
        ({"born": ["01-MAR-55", "02-MAR-71"]}, "from 1969 to 2068"),
        ({"rate": [0.12, *(f"{n}%" for n in range(20))]}, "0.5 is 0.5%"),
        ({"fee": [f"{'$€'[n % 2]}{n}.50" for n in range(20)] * 2}, "looks like amounts or dates"),
        ({"seen": [f"2024-03-{n + 1:02} 10:00 CET" for n in range(20)] * 2}, "looks like amounts or dates"),
        ("a\tprice\n1.234\t1\n2.500\t2", "`.` was taken for the decimal mark"),
        ({"town": ["Cork", "Cork Total", "Bonn", "Total"], "n": [1, None, 2, 3]}, "like totals: line 3."),
    ],
)
def test_a_reading_that_may_not_be_what_was_meant_is_noted(read, content, note):
    assert note in " ".join(read(content).notes)
    assert note not in " ".join(read(CLEAN).notes)


@pytest.mark.parametrize(("cells", "noted"), [("A2:A12", True), ("A12:B12", False)])
def test_cells_that_are_merged_across_rows_are_noted(read, cells, noted):
    def write(file):
        with xlsxwriter.Workbook(file) as book:
            table = book.add_worksheet()
            table.write_row("A1", ["ward", "bed", "price"])
            table.write_column("C2", range(11))
            table.merge_range(cells, "north")

    assert ("merged" in " ".join(read(written(write)).notes)) == noted


@pytest.mark.parametrize(
    "column", [[5, 2**53 + 1], [-(2**60) - 1, 2**60 + 1], [f"INV {n}" for n in range(20)]]
)
def test_codes_keep_every_character(read, column):
    assert [row[1] for row in read({"code": column}).rows] == list(map(str, column))


def test_a_late_accent_still_decides_the_encoding(read):
    content = ("price,town\n" + "1,Cork\n" * 20_000 + "2,Köln").encode("cp1252")
    assert read(content).frame["town"][-1] == "Köln"


def test_numbers_beside_texts_with_decimal_commas_keep_their_point(read):
    content = json.dumps([{"a": "1,5", "price": 1.234}, {"a": "2,25", "price": 5.678}])
    assert read(content, task="regression").rows == [[1.5, 1.234], [2.25, 5.678]]


def test_a_workbook_keeps_every_digit(read):
    values = [1.2345678912345e-12, 0.123456789012345, 123456789012345]
    content = workbook(one=sheet([["a", "price"], *([value, 1] for value in values)]))
    assert read(content).frame["a"].to_list() == values


def test_cases_with_no_solution_are_left_out_by_line(read):
    intake = read(CLEAN.replace(",9000\n", ",?\n"))
    assert intake.rows == ROWS[:1] + ROWS[2:]
    assert "Left out for having no `price`: line 3." in intake.notes


@pytest.mark.usefixtures("unconfined")
def test_a_file_past_a_limit_is_refused(read, monkeypatch):
    def refuses(content, message):
        with pytest.raises(TooLarge, match=message):
            read(content)

    refuses(",".join(f"c{i}" for i in range(limits.COLUMNS + 1)), "2,000 columns")
    refuses({"a": ["x" * (limits.CELL_CHARACTERS + 1)]}, "Line 2: `a` has over")
    refuses({"a": ["x" * 200_000]}, "Line 2 has a cell")
    refuses("x" * (limits.LINE_CHARACTERS + 1), "Line 1 has over")
    refuses(workbook(one={"A1": ["price"], "ALL1000000": [1]}), "cells")
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    book = io.BytesIO(SAME["xlsx"])
    with zipfile.ZipFile(book, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 100_000)
    refuses(book.getvalue(), "Unpacked")
    refuses(written(pl.DataFrame({"price": [f"{i:1000}" for i in range(200)]}).write_parquet), "Unpacked")
    refuses(written(pd.DataFrame({"price": ["x" * 1000] * 200}).to_parquet), "Unpacked")
    refuses(workbook(one=sheet([["price"]] + [["x" * 1000]] * 200)), "Unpacked")
    monkeypatch.setattr(limits, "LINES", 100)
    refuses(CLEAN + "\n" * 100, "100 lines")
    monkeypatch.setattr(limits, "ROWS", 23)
    refuses(FRAME.to_json(orient="records"), "23 objects")
    for form in ("clean", "json lines", "parquet", "xlsx"):
        refuses(SAME[form], "23 rows")


@pytest.mark.usefixtures("unconfined")
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["clean", "utf-16", "json", "json split", "json lines", "parquet", "xlsx"]),
    st.floats(0, 1),
    st.integers(0, 40),
    st.binary(max_size=6),
)
def test_a_damaged_file_is_read_or_refused_and_never_crashes(read, form, where, lost, noise):
    content = SAME[form] if isinstance(SAME[form], bytes) else SAME[form].encode()
    at = int(where * len(content))
    try:
        intake = read(content[:at] + noise + content[at + (lost or len(noise)) :])
    except (Invalid, TooLarge) as refusal:
        assert str(refusal).endswith((".", "?"))
    else:
        assert 0 < len(intake.rows) <= len(ROWS) + 1
