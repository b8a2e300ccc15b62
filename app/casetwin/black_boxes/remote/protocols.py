"""The requests and replies of the Open Inference Protocol and of MLflow's scoring server."""

from typing import Any

import numpy as np
import orjson

from casetwin.black_boxes.columns import Input, Outputs
from casetwin.black_boxes.shapes import Remote
from casetwin.files.queries import Labels
from casetwin.files.values import whole

DTYPES = {"FP64": np.float64, "FP32": np.float32, "INT64": np.int64, "INT32": np.int32, "BOOL": np.bool_}
NAN = orjson.Fragment("NaN")


def request(spec: Remote, inputs: list[Input], datatypes: dict[str, str]) -> dict[str, Any]:
    """A server's pandas reads null as NaN beside texts, but alone as None, which an imputer passes over.

    So that an answer does not depend on the other rows, a missing text is made to arrive as NaN.
    """
    if spec.tensor:
        datatypes = {one.name: datatypes[spec.tensor] for one in inputs}
    columns = {one.name: _cells(one, datatypes[one.name]) for one in inputs}
    rows = list(zip(*columns.values(), strict=True))
    if spec.protocol == "mlflow":
        data = [list(map(_for_mlflow, row)) for row in rows]
        return {"dataframe_split": {"columns": list(columns), "data": data}}
    if spec.tensor:
        flat = [cell for row in rows for cell in row]
        body: dict[str, Any] = {
            "inputs": [_tensor(spec.tensor, datatypes[inputs[0].name], flat, len(inputs))]
        }
    else:
        tensors = [_tensor(name, datatypes[name], cells, 1) for name, cells in columns.items()]
        body = {"inputs": tensors, "parameters": {"content_type": "pd"}}
    return body | ({"outputs": [{"name": name} for name in spec.outputs]} if spec.outputs else {})


def _cells(one: Input, datatype: str) -> list[Any]:
    """NaN goes out as null."""
    return one.texts() if datatype == "BYTES" else list(one.numbers(DTYPES[datatype]).tolist())


def _for_mlflow(cell: Any) -> Any:
    """MLflow takes 3 for a column of doubles, but not always 3.0 for one of integers."""
    return whole(cell) if type(cell) is float else NAN if cell is None else cell


def _tensor(name: str, datatype: str, data: list[Any], width: int) -> dict[str, Any]:
    if data.count(None) == len(data):  # MLServer refuses a bare NaN, but reads null among numbers as one
        datatype = "FP64"
    # The content types are MLServer's way to decode. Other servers pass over them.
    hint = {"parameters": {"content_type": "str"}} if datatype == "BYTES" else {}
    return {"name": name, "datatype": datatype, "shape": [len(data) // width, width], "data": data, **hint}


def outputs(spec: Remote, reply: Any) -> Outputs:
    """Raises a built-in error if the reply is not of the protocol."""
    if spec.protocol == "oip":
        found = {
            str(out["name"]): np.array(out["data"], object).reshape(out["shape"]) for out in reply["outputs"]
        }
    else:
        found = _predictions(reply["predictions"] if isinstance(reply, dict) else reply)
    if spec.labels and len(found) == len(spec.labels):
        columns = dict(zip(map(Labels(spec.labels).position, found), found.values(), strict=True))
        if columns.keys() == set(range(len(found))):  # a column of probabilities for each label
            return {"probabilities": np.column_stack([columns[at] for at in range(len(found))])}
    if any(isinstance(cell, dict | list) for out in found.values() for cell in out.flat) and not spec.outputs:
        raise ValueError("nested")
    return {name: found[name] for name in spec.outputs or found}


def _predictions(predictions: Any) -> Outputs:
    if isinstance(predictions, list) and predictions and isinstance(predictions[0], dict):
        predictions = {name: [record[name] for record in predictions] for name in predictions[0]}
    if not isinstance(predictions, dict):
        predictions = {"predictions": predictions}
    return {name: np.array(values, object) for name, values in predictions.items()}
