import csv
import io
import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from servers import ok, refused, until

HEADER = "ref,rooms,area,zip,town,built,sold,price"


def houses(count=30, start=0):
    towns = ["None", "NA", "Cork", ""]
    rows = (
        f"h/{i},{i % 4 or ''},{50 + i * 1.5},0{1000 + i % 3},{towns[i % 4]},"
        f"2020-01-{i % 28 + 1:02},{i % 2 == 0},{i * 7}"
        for i in range(start, start + count)
    )
    return "\n".join([HEADER, *rows])


def register(api, name, text=None, **fields):
    text = houses() if text is None else text
    return api.post(
        "/v1/case-bases", files={"file": text.encode()}, data={"name": name, "target": "price", **fields}
    )


def cases_of(api, name, **query):
    return ok(api.get(f"/v1/case-bases/{name}/cases", params={"limit": 1000, **query}))["items"]


def test_a_registered_table_says_what_was_inferred(api, name):
    base = ok(register(api, name), 201)
    assert (base["name"], base["revision"], base["task"], base["cases"]) == (name, 1, "regression", 30)
    assert [(c["name"], c["type"], c["role"], c["missing"]) for c in base["columns"]] == [
        ("ref", "category", "ignored", 0),
        ("rooms", "number", "feature", 8),
        ("area", "number", "feature", 0),
        ("zip", "category", "feature", 0),
        ("town", "category", "feature", 7),
        ("built", "datetime", "feature", 0),
        ("sold", "category", "feature", 0),
        ("price", "number", "target", 0),
    ]
    assert all(words in " ".join(base["notes"]) for words in ("regression", "identify rows: `ref`"))
    assert ok(api.get(f"/v1/case-bases/{name}")) == base
    assert base in ok(api.get("/v1/case-bases?limit=1000"))["items"]


def test_cases_keep_their_order_and_json_types_across_pages(api, name):
    ok(register(api, name))
    first = ok(api.get(f"/v1/case-bases/{name}/cases?limit=20"))
    rest = ok(api.get(f"/v1/case-bases/{name}/cases?cursor={first['next']}"))
    assert [case["id"] for case in first["items"] + rest["items"]] == [str(i) for i in range(1, 31)]
    assert rest["next"] is None
    values = ["h/1", 1, 51.5, "01001", "NA", "2020-01-02", False, 7]
    assert repr(list(first["items"][1]["cells"].values())) == repr(values)


@pytest.mark.parametrize(
    ("text", "fields", "words"),
    [
        (houses(), {"target": "prise"}, ["`prise`", "Did you mean `price`"]),
        ("", {}, ["empty"]),
        (HEADER, {}, ["no rows"]),
        (houses(19), {}, ["at least 20", "Add 1"]),
        (houses().replace("57.5", "large"), {}, ["Line 7", "`area`", "`large`", "`missing`"]),
        (houses().replace("57.5", "1e99"), {}, ["Line 7", "`area`", "`1e99`"]),
        (houses(), {"colour": "red"}, ["`colour`", "not a field"]),
        (houses(), {"sheet": "one"}, ["`sheet` does not apply"]),
        (houses(), {"id_column": "zip"}, ["`01000`", "lines 2, 5", "group_column"]),
        (houses(), {"id_column": "price"}, ["both the roles"]),
        (houses(), {"confidence_column": "area"}, ["between 0 and 1"]),
        (houses(), {"time_column": "town"}, ["Line 4", "`town`", "date"]),
        (houses(), {"target": "town", "task": "regression"}, ["`town`", "number"]),
        (houses(), {"ignore": ["rooms", "area", "zip", "town", "built", "sold"]}, ["no feature"]),
    ],
    ids=range(14),
)
def test_bad_input_is_named_and_stores_nothing(api, name, text, fields, words):
    refused(register(api, name, text, **fields), 422, *words)
    refused(api.get(f"/v1/case-bases/{name}"), 404, name)


def test_a_name_is_given_once_even_to_uploads_at_the_same_time(api, name):
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: register(api, name, houses(2000)), range(4)))
    assert sorted(reply.status_code for reply in replies) == [201, 409, 409, 409]
    refused(register(api, name), 409, name, "another name")


def test_a_preview_needs_no_target_and_follows_forced_types(api):
    def preview(**fields):
        return ok(api.post("/v1/case-bases/preview", files={"file": houses().encode()}, data=fields))

    plain = preview(target="", sheet="", ignore=[""])
    assert (plain["task"], plain["cases"], len(plain["rows"])) == (None, 30, 10)
    forced = preview(
        target="PRICE", numeric="zip", categorical=["rooms", "built"], keep="ref", private="area"
    )
    columns = {column["name"]: column for column in forced["columns"]}
    assert [columns[name]["type"] for name in ("zip", "rooms", "built")] == ["number", "category", "category"]
    assert (columns["ref"]["role"], columns["area"]["private"], forced["rows"][1]["zip"]) == (
        "feature",
        True,
        1001,
    )


def test_each_change_is_a_revision_and_the_old_ones_stay(api, name):
    ok(register(api, name, id_column="ref"))
    url, original = f"/v1/case-bases/{name}/cases", cases_of(api, name)
    added = ok(
        api.post(url, json={"cases": [{"ref": "new", "price": "5", "rooms": 3.0}, {"price": 6.5}]}), 201
    )
    assert (added["revision"], added["cases"], added["added"]) == (2, 32, 2)
    assert ok(api.patch(f"{url}/h/0", json={"cells": {"rooms": 9}}))["revision"] == 3
    assert ok(api.delete(f"{url}/h/3"))["cases"] == 31
    now = cases_of(api, name)
    assert now[0]["cells"] == original[0]["cells"] | {"rooms": 9}
    assert [case["id"] for case in now[:4]] == ["h/0", "h/1", "h/2", "h/4"]
    assert (now[-2]["source"], now[-2]["cells"]["price"], now[-1]["cells"]["ref"]) == (
        "api",
        5,
        now[-1]["id"],
    )
    assert cases_of(api, name, revision=1) == original
    assert ok(api.get(f"{url}/h/3?revision=3")) == original[3]
    refused(api.get(f"{url}/h/3"), 404, "no case")
    refused(api.get(f"{url}?revision=5"), 404, "latest is 4")
    for column in ok(api.get(f"/v1/case-bases/{name}"))["columns"]:
        assert column["missing"] == sum(case["cells"][column["name"]] is None for case in now)


def test_one_bad_case_refuses_the_whole_change(api, name):
    ok(register(api, name, id_column="ref"))
    url = f"/v1/case-bases/{name}/cases"
    for bad, status, words in [
        ({"price": 1, "areq": 2}, 422, ["cases[1]", "Did you mean `area`"]),
        ({"price": 1, "area": "big"}, 422, ["cases[1]", "`area`", "number"]),
        ({"area": 2}, 422, ["cases[1]", "`price`", "missing"]),
        ({"price": 1, "ref": "h/4"}, 409, ["`h/4`"]),
    ]:
        refused(api.post(url, json={"cases": [{"price": 1}, bad]}), status, *words)
    refused(api.patch(f"{url}/h/1", json={"cells": {"ref": "other"}}), 422, "keeps its id")
    refused(api.patch(f"{url}/h/1", json={"cells": {"price": None}}), 422, "missing")
    assert ok(api.get(f"/v1/case-bases/{name}"))["revision"] == 1


def test_a_file_adds_the_cases_that_it_would_have_registered(api, name):
    ok(register(api, name, id_column="ref"))
    ok(register(api, f"{name}-whole", houses(33), id_column="ref"))

    def add(text):
        return api.post(f"/v1/case-bases/{name}/files", files={"file": text.encode()})

    more = houses(3, 30)
    refused(add(more.replace("95.0", "big")), 422, "Line 2", "`area`")
    refused(add(more.replace("area", "aera")), 422, "`area`", "`aera`")
    refused(add(houses(3, 29)), 409, "`h/29`")
    reordered = "\n".join(
        ";".join(line.split(",")[::-1]) for line in more.replace(HEADER, HEADER.upper()).split("\n")
    )
    assert ok(add(reordered.replace(".", ",")), 201)["added"] == 3
    assert [c["cells"] for c in cases_of(api, name)] == [c["cells"] for c in cases_of(api, f"{name}-whole")]


def test_a_file_that_spells_categories_otherwise_is_told_so(api, name):
    rows = "".join(f"0{n % 20},{n % 3},{['yes', 'no'][n % 2]}\n" for n in range(40))
    ok(register(api, name, f"zip,Größe,sold\n{rows}", target="sold"))

    def notes(rows):
        more = {"file": f"zip,Gro\u0308ße,sold\n{rows}".encode()}
        return ok(api.post(f"/v1/case-bases/{name}/files", files=more), 201)["notes"]

    assert notes("011,1,yes\n099,2,no") == []
    zips, labels = notes("11,1,true\n098,2,no")
    assert zips.startswith("`zip` has `11`, where earlier cases have `011`.")
    assert labels.startswith("`sold` has `true`, where earlier cases have `no`, `yes`.")


def test_an_id_that_is_spelt_otherwise_is_noted_since_it_doubles_its_case(api, name):
    ok(register(api, name, id_column="ref"))
    added = api.post(
        f"/v1/case-bases/{name}/files", files={"file": houses(2, 29).replace("h/", "H/").encode()}
    )
    [note] = ok(added, 201)["notes"]
    assert note.startswith("`ref` has `H/29`, where earlier cases have `h/29`.")


def test_only_a_feature_is_said_to_be_free_to_miss(api, name):
    ok(register(api, name))
    for column, remedy in (("area", "Correct it, or leave it missing."), ("price", "Correct it.")):
        refused(api.patch(f"/v1/case-bases/{name}/cases/1", json={"cells": {column: "big"}}), 422, remedy)


def test_the_index_that_pandas_writes_into_parquet_is_no_feature_and_stops_no_file(api, name):
    frame = pd.DataFrame({"area": range(50, 80), "price": range(30)})
    joined = {"file": frame.set_axis([1, 0, 2] * 10).to_parquet()}
    made = ok(api.post("/v1/case-bases/preview", data={"target": "price"}, files=joined))
    assert [column["role"] for column in made["columns"]] == ["feature", "target", "ignored"]
    ok(register(api, name, frame.to_csv(index=False)))
    assert ok(api.post(f"/v1/case-bases/{name}/files", files=joined), 201)["added"] == 30


def test_an_export_runs_no_formula_and_registers_as_the_same_cases(api, name):
    ok(register(api, name, houses().replace("town", "=town")))
    towns = ["=1+1", "@SUM(A1)", "-x", "'=quoted", "+44 1", 'a,"b"\nc', "-5"]
    new = [
        {"ref": f"n{i}", "=town": town, "price": -1.5, "built": "2021-03-04T05:06:07.5+01:00"}
        for i, town in enumerate(towns)
    ]
    ok(api.post(f"/v1/case-bases/{name}/cases", json={"cases": new}))
    exported = api.get(f"/v1/case-bases/{name}/export").text
    starts = {
        cell for row in csv.reader(io.StringIO(exported)) for cell in row if cell.startswith(tuple("=+-@"))
    }
    assert starts == {"-5", "-1.5"}
    ok(register(api, f"{name}-again", exported))
    assert [c["cells"] for c in cases_of(api, f"{name}-again")] == [c["cells"] for c in cases_of(api, name)]


def test_writers_at_the_same_time_each_get_a_whole_revision(api, name):
    ok(register(api, name))

    def add(writer):
        return ok(api.post(f"/v1/case-bases/{name}/cases", json={"cases": [{"price": writer}] * 150}))[
            "revision"
        ]

    with ThreadPoolExecutor(5) as pool:
        revisions = list(pool.map(add, range(5)))
    assert sorted(revisions) == [2, 3, 4, 5, 6]
    stored = cases_of(api, name)
    assert [case["id"] for case in stored] == [str(i) for i in range(1, 781)]
    assert all(case["revision"] == revisions[case["cells"]["price"]] for case in stored[30:])


def test_a_deleted_case_base_frees_its_name(api, name):
    ok(register(api, name))
    ok(api.delete(f"/v1/case-bases/{name}"), 204)
    refused(api.get(f"/v1/case-bases/{name}/cases"), 404, name)
    assert ok(register(api, name, houses(21)))["cases"] == len(cases_of(api, name)) == 21


def test_a_case_base_stays_while_a_version_refers_to_it(api, name):
    ok(register(api, name))
    ok(
        api.post(
            "/v1/models",
            json={"name": name, "case_base": name, "black_box": {"kind": "builtin", "algorithm": "linear"}},
        )
    )
    refused(api.delete(f"/v1/case-bases/{name}"), 409, f"Versions of `{name}`")
    until(lambda: ok(api.get(f"/v1/models/{name}/versions/1"))["status"] in ("ready", "failed"))
    assert len(cases_of(api, name)) == 30


def test_only_admins_see_cases(server, name):
    ok(register(server.api, name))
    for path in ("", "/cases", "/cases/1", "/export"):
        refused(server.client_with("review").get(f"/v1/case-bases/{name}{path}"), 403)


def test_the_examples_in_the_manual_run(server, tmp_path, name):
    page = (Path(__file__).parents[2] / "docs/case-bases.md").read_text()
    script = "\n".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).replace("sales", name)
    env = os.environ | {"CASETWIN_URL": server.url, "CASETWIN_KEY": server.key, "no_proxy": "127.0.0.1"}
    run = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert (tmp_path / "exported.csv").read_text().endswith("h31,140,town 1,480000\nh32,88.5,town 2,315000\n")
