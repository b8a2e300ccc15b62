"""Keyword arguments that pass to the service as they are. Its /docs page describes each."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

Solution: TypeAlias = bool | int | float | str
TrainedOn: TypeAlias = Literal["none", "all"] | Mapping[str, Any]
"""Or `{"column": NAME, "values": [...]}`, which marks the cases that the black box has learned."""


class ReadOptions(TypedDict, total=False):
    columns: str
    header_row: int
    sheet: str
    encoding: str
    separator: str
    decimal: Literal[".", ","]
    date_order: Literal["day_first", "month_first"]
    missing: Sequence[str]


class ColumnRoles(TypedDict, total=False):
    id_column: str
    time_column: str
    group_column: str
    confidence_column: str
    ignore: Sequence[str]
    keep: Sequence[str]
    categorical: Sequence[str]
    numeric: Sequence[str]
    datetime: Sequence[str]
    private: Sequence[str]


class RegisterOptions(ReadOptions, ColumnRoles, total=False):
    task: Literal["regression", "classification"]


class LoopSettings(TypedDict, total=False):
    audit_rate: float
    review_expiry: float | None
    outcome_delay: float


class TwinSettings(LoopSettings, total=False):
    features: Sequence[str] | None
    twin: Mapping[str, Any]
    method: str
    tolerance: Mapping[str, float] | None
    level: float
    policy: Mapping[str, Any]


class TrainSettings(TwinSettings, total=False):
    black_box: Mapping[str, Any]


class BuildOptions(RegisterOptions, TrainSettings, total=False):
    pass


class QueryOptions(TypedDict, total=False):
    cases: int
    version: int
    mode: Literal["live", "shadow"]
