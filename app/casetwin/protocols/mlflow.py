"""The shapes of MLflow's /invocations."""

import csv
import io
from typing import Any, Literal, Self

from fastapi import Request
from pydantic import ConfigDict, Field, TypeAdapter, model_validator

from casetwin.predictions.shapes import PATIENT, Options
from casetwin.problems import Invalid
from casetwin.protocols.rows import Row, from_columns
from casetwin.web.direct import parse
from casetwin.web.shapes import Body, Document, Solution


class Split(Body):
    columns: list[str | int] | None = None
    data: list[list[Any]]
    index: list[Any] | None = None

    def rows(self) -> list[Row]:
        if not self.columns or self.columns == list(range(len(self.columns))):
            return [*self.data]  # A frame made from a bare array.
        if any(len(row) != len(self.columns) for row in self.data):
            raise Invalid("A row and the columns differ in length. Give each row one value for every column.")
        return [dict(zip(map(str, self.columns), row, strict=True)) for row in self.data]


class Invocation(Body):
    """One of the four forms of input. CSV with a header is taken too, as `text/csv`."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"dataframe_records": [PATIENT]}]})  # type: ignore[list-item]

    dataframe_split: Split | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Row] | None = None
    inputs: list[Row] | dict[str, Any] | None = None
    params: Options | None = Field(None, description="`version` and `mode`, as for /predict.")

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if (self.dataframe_split, self.dataframe_records, self.instances, self.inputs).count(None) != 3:
            raise ValueError("give one of `dataframe_split`, `dataframe_records`, `instances` and `inputs`")
        return self

    @classmethod
    async def read(cls, request: Request) -> "Invocation":
        body = await request.body()
        if not request.headers.get("content-type", "").startswith("text/csv"):
            return parse(INVOCATION, body)
        try:
            columns, *rows = filter(None, csv.reader(io.StringIO(body.decode("utf-8-sig"), newline="")))
        except (ValueError, csv.Error):
            raise Invalid("The body is not CSV in UTF-8 with a header. Send such, or JSON.") from None
        return cls(dataframe_split=Split(columns=[*columns], data=rows))

    def rows(self) -> list[Row]:
        if self.dataframe_split:
            return self.dataframe_split.rows()
        if isinstance(self.inputs, dict):
            return from_columns({name: v if isinstance(v, list) else [v] for name, v in self.inputs.items()})
        return [*(self.dataframe_records or self.instances or self.inputs or ())]


INVOCATION = TypeAdapter(Invocation)


class Result(Document):
    solution: Solution
    confidence: float
    decision: Literal["accept", "review"]
    id: str


class Invoked(Document):
    predictions: list[Result]
