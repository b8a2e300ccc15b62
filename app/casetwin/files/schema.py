"""What a case base's columns are, and how their values are spelt."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Literal, TypeAlias

from pydantic import BaseModel, ConfigDict

from casetwin.problems import Invalid
from casetwin_models.table import FeatureType

Task: TypeAlias = Literal["regression", "classification"]
Role: TypeAlias = Literal["feature", "target", "id", "time", "group", "confidence", "ignored"]
Spelling: TypeAlias = Literal["text", "integer", "decimal", "boolean"]
DateOrder: TypeAlias = Literal["day_first", "month_first"]
DecimalMark: TypeAlias = Literal[".", ","]

NAMES_SHOWN = 12


class Column(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    name: str
    type: FeatureType
    role: Role = "feature"
    """`feature` for a column that is used to compare cases."""
    missing: int = 0
    """How many cases have no value."""
    private: bool = False
    """Whether only admins see its values."""
    spelling: Spelling = "text"
    """How its values are written in JSON."""
    marks: tuple[str, ...] = ()
    """Texts that stood for a missing value in its file, and still do."""
    unit: str | None = None
    """A currency or percent sign that its numbers carry in files."""
    date_order: DateOrder | None = None
    """How a date such as 01/02/2024 is read."""


class Schema(BaseModel):
    model_config = ConfigDict(frozen=True)

    task: Task
    columns: list[Column]

    @property
    def target(self) -> Column:
        return next(column for column in self.columns if column.role == "target")

    @property
    def features(self) -> list[Column]:
        return [column for column in self.columns if column.role == "feature"]

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def with_role(self, role: Role) -> Column | None:
        return with_role(self.columns, role)

    def column(self, name: str) -> Column:
        for column in self.columns:
            if column.name == name:
                return column
        raise Invalid(f"The case base has no column {quoted(name)}. {suggest(name, self.names)}")


def with_role(columns: Iterable[Column], role: Role) -> Column | None:
    return next((column for column in columns if column.role == role), None)


def quoted(value: object) -> str:
    """A user's name or value, short enough for a message."""
    text = str(value)
    return f"`{text[:80]}…`" if len(text) > 80 else f"`{text}`"


def listed(values: Iterable[object]) -> str:
    values = list(values)
    rest = f" and {len(values) - NAMES_SHOWN:,} more" if len(values) > NAMES_SHOWN else ""
    return ", ".join(map(quoted, values[:NAMES_SHOWN])) + rest


def suggest(name: str, names: Iterable[str]) -> str:
    """A sentence with the names that are close to `name` or, if none is, with those to choose from."""
    folded = {known.casefold(): known for known in names}
    if close := get_close_matches(name[:200].casefold(), folded):
        return f"Did you mean {' or '.join(quoted(folded[match]) for match in close)}?"
    return f"Choose from {listed(folded.values())}."
