"""A case base, as it stood when it was looked up."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, select

from casetwin.case_bases.shapes import CaseBaseDocument
from casetwin.case_bases.tables import case_bases
from casetwin.files.schema import Schema, quoted
from casetwin.problems import NotFound


@dataclass(frozen=True)
class CaseBase:
    id: int
    name: str
    revision: int
    schema: Schema
    cases: int
    positions: int
    notes: list[str]
    created: float

    @staticmethod
    def of(row: Row[Any]) -> "CaseBase":
        schema = Schema.model_validate(row.schema)
        return CaseBase(
            row.id, row.name, row.revision, schema, row.cases, row.positions, row.notes, row.created
        )

    def document(self) -> CaseBaseDocument:
        schema = self.schema
        described = {"task": schema.task, "target": schema.target.name, "columns": schema.columns}
        return CaseBaseDocument.model_validate(vars(self) | described)

    def at(self, revision: int | None) -> int:
        """The revision that was asked for, or the latest."""
        if revision is not None and revision > self.revision:
            raise NotFound(f"{quoted(self.name)} has no revision {revision}. Its latest is {self.revision}.")
        return revision or self.revision


def find(db: Connection, name: str) -> CaseBase:
    row = db.execute(select(case_bases).where(case_bases.c.name == name)).first()
    if row is None:
        raise NotFound(f"There is no case base {quoted(name)}. GET /v1/case-bases lists them.")
    return CaseBase.of(row)


def by_id(db: Connection, case_base_id: int) -> CaseBase:
    row = db.execute(select(case_bases).where(case_bases.c.id == case_base_id)).first()
    if row is None:
        raise NotFound("The case base was deleted. GET /v1/case-bases lists those that remain.")
    return CaseBase.of(row)
