import json
import struct

import pytest

import making
from making import predict
from servers import ok, refused

HOUSE = {"area": 120.5, "age": 30, "district": "north"}
COLUMNS = [
    {"name": "district", "shape": [2], "datatype": "BYTES", "data": ["north", "south"]},
    {"name": "area", "shape": [2, 1], "datatype": "FP64", "data": [[120.5], [80]]},
    {"name": "age", "shape": [2], "datatype": "INT64", "data": [30, 5]},
]


def outputs(reply):
    return {output["name"]: output["data"] for output in ok(reply)["outputs"]}


def test_inference_gives_what_predict_gives_and_is_recorded(api, houses):
    expected = predict(api, houses, HOUSE)
    matrix = [{"name": "x", "shape": [1, 3], "datatype": "BYTES", "data": [*HOUSE.values()]}]
    for path, inputs in ((f"{houses}/infer", COLUMNS), (f"{houses}/versions/1/infer", matrix)):
        given = outputs(api.post(f"/v2/models/{path}", json={"inputs": inputs}))
        assert all(given[name][0] == expected[name] for name in ("solution", "confidence", "decision"))
        assert ok(api.get(f"/v1/predictions/{given['id'][0]}"))["features"] == HOUSE


def test_binary_tensors_are_read(api, houses):
    blocks = [b"\5\0\0\0north\5\0\0\0south", struct.pack("<2d", 120.5, 80), struct.pack("<2q", 30, 5)]
    inputs = [
        {name: column[name] for name in ("name", "shape", "datatype")}
        | {"parameters": {"binary_data_size": len(block)}}
        for column, block in zip(COLUMNS, blocks, strict=True)
    ]
    head = json.dumps({"inputs": inputs, "outputs": [{"name": "predict"}]}).encode()
    path, headers = f"/v2/models/{houses}/infer", {"Inference-Header-Content-Length": str(len(head))}
    given = outputs(api.post(path, content=head + b"".join(blocks), headers=headers))
    assert given == {"predict": outputs(api.post(path, json={"inputs": COLUMNS}))["solution"]}
    refused(api.post(path, content=head + b"".join(blocks)[:-3], headers=headers), 422, "age")


def test_metadata_and_health_follow_the_protocol(api, loans):
    described = ok(api.get(f"/v2/models/{loans}"))
    assert [(i["name"], i["datatype"]) for i in described["inputs"]] == [
        ("income", "FP64"),
        ("debt", "FP64"),
        ("job", "BYTES"),
    ]
    assert described["outputs"][0] == {"name": "solution", "datatype": "BYTES", "shape": [-1, 1]}
    for path in ("/health/ready", f"/models/{loans}/ready", f"/models/{loans}/versions/1/ready"):
        assert ok(api.get(f"/v2{path}"))["ready"]
    missing = api.get("/v2/models/nothing/ready")
    assert missing.status_code == 404 and "nothing" in missing.json()["error"]


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"dataframe_split": {"columns": [*HOUSE], "data": [[*HOUSE.values()]], "index": [7]}}},
        {"json": {"dataframe_records": [HOUSE], "params": {"mode": "shadow"}}},
        {"json": {"instances": [[*HOUSE.values()]]}},
        {"json": {"inputs": {name: [value] for name, value in HOUSE.items()}}},
        {"content": making.as_csv([HOUSE]), "headers": {"Content-Type": "text/csv"}},
    ],
)
def test_every_mlflow_form_gives_the_same_record(api, houses, request_):
    [given] = ok(api.post(f"/v1/models/{houses}/invocations", **request_))["predictions"]
    expected = predict(api, houses, HOUSE)
    assert given == {name: expected[name] for name in ("solution", "confidence", "decision")} | {
        "id": given["id"]
    }


def test_nan_in_a_frame_is_missing_and_bad_rows_are_named(api, houses):
    path = f"/v1/models/{houses}/invocations"
    [given] = ok(api.post(path, content='{"instances": [[120.5, NaN, "north"]]}'))["predictions"]
    assert given["confidence"] == predict(api, houses, HOUSE | {"age": None})["confidence"]
    refused(api.post(path, json={"instances": [[1, 2]]}), 422, "area, age, district")
    refused(api.post(path, json={"instances": [[1, 2, "a"], [1, "b", "a"]]}), 422, "Row 1", "age")
    refused(api.post(path, json={"inputs": [HOUSE], "params": {"colour": 1}}), 422, "colour")
    assert "one of" in api.post(path, json={}).json()["message"]
