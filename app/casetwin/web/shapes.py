"""Pieces that many requests and responses are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

from fastapi import Depends, Path, Query
from pydantic import BaseModel, ConfigDict, Field, StrictBool, StrictInt, StrictStr
from sqlalchemy import ColumnElement, Connection, Row, Select

from casetwin.limits import PAGE_ITEMS, WORDS_CHARACTERS
from casetwin.problems import Invalid

T = TypeVar("T")

NO_NUL = r"^[^\x00]*$"
"""Postgres cannot store NUL in text, so neither database is given one."""

Name: TypeAlias = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]*$", max_length=100)]
Words: TypeAlias = Annotated[str, Field(pattern=NO_NUL, min_length=1, max_length=WORDS_CHARACTERS)]
Count: TypeAlias = Annotated[int, Field(ge=1, lt=2**31)]
Solution: TypeAlias = StrictBool | StrictInt | Annotated[float, Field(strict=True)] | StrictStr
Moment: TypeAlias = datetime
"""Pydantic makes one from the seconds that the tables hold."""

# In a path, with examples that the demo answers.
ModelName: TypeAlias = Annotated[Name, Path(openapi_examples={"demo": {"value": "diabetes"}})]
VersionNumber: TypeAlias = Annotated[Count, Path(openapi_examples={"first": {"value": 1}})]


class Body(BaseModel):
    """A request body."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Document(BaseModel):
    """A response body, which `model_validate` can fill from a database row."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


class Page(Document, Generic[T]):
    items: list[T]
    next: str | None
    """Pass as `cursor` for the next page; null on the last."""


@dataclass(frozen=True)
class Paging:
    cursor: Annotated[str | None, Query(description="The `next` of the page before.", max_length=200)] = None
    limit: Annotated[int, Query(ge=1, le=PAGE_ITEMS, description="The most items on a page.")] = 100

    def rows(
        self, db: Connection, query: Select[Any], by: ColumnElement[Any], *, descending: bool = False
    ) -> tuple[list[Row[Any]], str | None]:
        """One page of `query`, in the order of a unique integer or text column, and the next cursor."""
        if self.cursor is not None:
            after: str | int = self.cursor
            if by.type.python_type is int:
                if not (self.cursor.isascii() and self.cursor.isdigit() and len(self.cursor) < 19):
                    raise Invalid("`cursor` is not from this list. Pass the `next` of the page before.")
                after = int(self.cursor)
            query = query.where(by < after if descending else by > after)
        query = query.add_columns(by.label("cursor")).order_by(by.desc() if descending else by)
        rows = list(db.execute(query.limit(self.limit + 1)))
        return rows[: self.limit], str(rows[self.limit - 1].cursor) if len(rows) > self.limit else None

    def page(
        self,
        db: Connection,
        query: Select[Any],
        by: ColumnElement[Any],
        show: Callable[[Row[Any]], T],
        *,
        descending: bool = False,
    ) -> Page[T]:
        rows, following = self.rows(db, query, by, descending=descending)
        return Page(items=[show(row) for row in rows], next=following)


Paged: TypeAlias = Annotated[Paging, Depends()]
