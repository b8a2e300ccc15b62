"""What a user can say about a file, where the file itself does not tell."""

import csv
from typing import Annotated, Any, TypeAlias

from pydantic import Field, field_validator, model_validator

from casetwin.files import limits
from casetwin.files.schema import DateOrder, DecimalMark
from casetwin.problems import Invalid
from casetwin.web.shapes import NO_NUL, Body, Words

Names: TypeAlias = Annotated[list[Words], Field(max_length=limits.COLUMNS, examples=[[]])]
# An empty example keeps the OpenAPI page from sending a placeholder in every optional field.
Optional: TypeAlias = Annotated[Words | None, Field(examples=[""])]


class ReadOptions(Body):
    columns: str | None = Field(None, pattern=NO_NUL, max_length=100_000, examples=[""])
    """Comma-separated names, for a file with no header. With `header_row`, they replace that header."""
    header_row: int | None = Field(None, ge=1, le=1000, examples=[""])
    """The line that holds the column names. What is above it is left out."""
    sheet: Optional = None
    """The sheet of an xlsx file."""
    encoding: Optional = None
    """Such as `utf-8` or `shift_jis`. UTF-8, UTF-16 and Windows-1252 need not be named."""
    separator: str | None = Field(None, pattern=r'^(tab|space|[^\x00\r\n"])$', examples=[""])
    """One character, `tab` or `space`."""
    decimal: DecimalMark | None = None
    """The decimal mark. The other of the two then separates thousands."""
    date_order: DateOrder | None = None
    """How to read a date such as 01/02/2024."""
    missing: Names = Field(default_factory=list)
    """Repeatable: a text that means a missing value in every column, such as `unknown` or `-999`."""

    @model_validator(mode="before")
    @classmethod
    def _blank_is_absent(cls, fields: Any) -> Any:
        """A browser sends every field of a form, filled in or not."""
        if not isinstance(fields, dict):
            return fields
        return {
            name: [item for item in value if item != ""] if isinstance(value, list) else value
            for name, value in fields.items()
            if value != "" or name not in cls.model_fields
        }

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, UnicodeError):
            raise ValueError("not a known encoding; try utf-8, utf-16 or cp1252") from None
        return encoding

    @property
    def names(self) -> list[str] | None:
        if self.columns is None:
            return None
        return [name.strip() for name in next(csv.reader([" ".join(self.columns.splitlines())]), [])]

    def alone(self) -> "ReadOptions":
        """Without the rest of the form that they came in."""
        return ReadOptions.model_construct(**self.model_dump(include=set(ReadOptions.model_fields)))

    def refuse(self, kind: str, *options: str) -> None:
        for option in options:
            if getattr(self, option) is not None:
                raise Invalid(f"`{option}` does not apply to {kind}. Remove it.")
