"""The Open Inference Protocol over HTTP, with Triton's binary tensors."""

import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal, Self

import numpy as np
from fastapi import Request
from pydantic import ConfigDict, Field, TypeAdapter

from casetwin.predictions.shapes import PATIENT
from casetwin.problems import Invalid
from casetwin.protocols.rows import RESULTS, Row, from_columns, input_names
from casetwin.web.direct import parse
from casetwin.web.shapes import Body, Document

DTYPES = {
    "BOOL": "?", "FP16": "<f2", "FP32": "<f4", "FP64": "<f8",
    **{f"INT{bits}": f"<i{bits // 8}" for bits in (8, 16, 32, 64)},
    **{f"UINT{bits}": f"<u{bits // 8}" for bits in (8, 16, 32, 64)},
}  # fmt: skip
EXAMPLE: Any = {"inputs": [{"name": "x", "shape": [1, 10], "datatype": "FP64", "data": [*PATIENT.values()]}]}


class Input(Body):
    name: str
    shape: list[Annotated[int, Field(ge=0)]] = Field(min_length=1, max_length=2)
    datatype: str
    parameters: dict[str, Any] | None = None
    data: list[Any] = Field(default_factory=list)

    def values(self) -> list[Any]:
        nested = self.data and all(isinstance(row, list) for row in self.data)
        values = [value for row in self.data for value in row] if nested else self.data
        if len(values) != math.prod(self.shape):
            raise Invalid(f"Input {self.name[:100]!r} has {len(values)} values, which do not fill its shape.")
        return values


class Wanted(Body):
    name: Literal["solution", "confidence", "decision", "id", "predict"]
    """`predict` is MLServer's name for the solution."""
    parameters: dict[str, Any] | None = None


class Inference(Body):
    """One tensor with the features in order, or one input for each feature."""

    model_config = ConfigDict(json_schema_extra={"examples": [EXAMPLE]})

    id: str | None = None
    parameters: dict[str, Any] | None = None
    """`"mode": "shadow"` is honoured. The rest, such as content types, are the client's own."""
    inputs: list[Input] = Field(min_length=1)
    outputs: list[Wanted] | None = None

    @classmethod
    async def read(cls, request: Request) -> Self:
        body, length = await request.body(), request.headers.get("inference-header-content-length", "")
        start = int(length) if length.isdecimal() and len(length) < 12 else len(body)
        inference: Self = parse(INFERENCE, body[:start])  # type: ignore[assignment]
        for tensor in inference.inputs:
            if isinstance(size := (tensor.parameters or {}).get("binary_data_size"), int):
                tensor.data = _unpack(tensor, body[start : (start := start + size)])
        return inference

    def rows(self, names: list[str]) -> list[Row]:
        first = self.inputs[0]
        if len(self.inputs) > 1 or (first.name in names and first.shape[1:] in ([], [1])):
            return from_columns({tensor.name: tensor.values() for tensor in self.inputs})
        values, width = first.values(), max(first.shape[-1], 1)
        return [values[start : start + width] for start in range(0, len(values), width)]


INFERENCE = TypeAdapter(Inference)


def _unpack(tensor: Input, data: bytes) -> list[Any]:
    with suppress(KeyError, ValueError, struct.error):
        if tensor.datatype == "BYTES":
            return list(_texts(data))
        return list(np.frombuffer(data, DTYPES[tensor.datatype]).tolist())
    raise Invalid(f"The binary data of input {tensor.name[:100]!r} does not fit its datatype.")


def _texts(data: bytes) -> Iterator[str]:
    end = 0
    while end < len(data):
        start = end + 4
        end = start + struct.unpack_from("<I", data, end)[0]
        yield data[start:end].decode()


class Tensor(Document):
    name: str
    datatype: str
    shape: list[int]


class Output(Tensor):
    parameters: dict[str, str]
    data: list[Any]


class Inferred(Document):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str]
    outputs: list[Output]


class ModelMetadata(Document):
    name: str
    versions: list[str]
    platform: str = "casetwin"
    inputs: list[Tensor]
    outputs: list[Tensor]


def _datatype(result: str, labels: list[Any] | None) -> str:
    if result in ("decision", "id"):
        return "BYTES"
    kind = type(labels[0]) if labels and result != "confidence" else float
    return {float: "FP64", int: "INT64", bool: "BOOL", str: "BYTES"}[kind]


def inferred(inference: Inference, answers: list[dict[str, Any]], labels: list[Any] | None) -> dict[str, Any]:
    outputs = []
    for name in [wanted.name for wanted in inference.outputs or ()] or RESULTS:
        result = "solution" if name == "predict" else name
        datatype = _datatype(result, labels)
        tensor = {"name": name, "datatype": datatype, "shape": [len(answers), 1]}
        # The content types let MLServer's codecs decode the response into a frame.
        parameters = {"content_type": "str" if datatype == "BYTES" else "np"}
        outputs.append(tensor | {"parameters": parameters, "data": [answer[result] for answer in answers]})
    return {
        "model_name": answers[0]["model"],
        "model_version": str(answers[0]["version"]),
        "id": inference.id or answers[0]["id"],
        "parameters": {"content_type": "pd"},
        "outputs": outputs,
    }


def metadata(version: Any) -> ModelMetadata:
    labels = version.facts["labels"]
    datatypes = {name: "FP64" if kind == "number" else "BYTES" for name, kind in version.facts["features"]}
    datatypes[version.recipe["black_box"].get("solution_column")] = _datatype("solution", labels)
    return ModelMetadata(
        name=version.name,
        versions=[str(version.number)],
        inputs=[
            Tensor(name=name, datatype=datatypes.get(name, "FP64"), shape=[-1, 1])
            for name in input_names(version)
        ],
        outputs=[Tensor(name=name, datatype=_datatype(name, labels), shape=[-1, 1]) for name in RESULTS],
    )
