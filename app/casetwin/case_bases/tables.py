from sqlalchemy import BigInteger, Column, ColumnElement, Double, Index, Integer, Table, Text, and_, or_, text

from casetwin.storage.database import Json, Serial, metadata

RETAINED = text("prediction_id IS NOT NULL")
REFERENCED = text("origin IS NOT NULL")

case_bases = Table(
    "case_bases",
    metadata,
    Column("id", Serial, primary_key=True),
    # Null until the first revision is published.
    Column("name", Text, unique=True),
    Column("revision", Integer, nullable=False),
    Column("schema", Json, nullable=False),
    Column("notes", Json, nullable=False),
    Column("cases", BigInteger, nullable=False),
    # The last position that was published. Rows past it belong to a draft.
    Column("positions", BigInteger, nullable=False),
    Column("created", Double, nullable=False),
    sqlite_autoincrement=True,
)
cases = Table(
    "cases",
    metadata,
    Column("row", Serial, primary_key=True),
    # No foreign key: a case base is deleted at once, and its rows after it in short commits.
    Column("case_base_id", BigInteger, nullable=False),
    Column("case_id", Text, nullable=False),
    # The order of cases. A correction keeps the position of the row that it replaces.
    Column("position", BigInteger, nullable=False),
    # The row belongs to the revisions from `added` up to, and not with, `removed`.
    Column("added", Integer, nullable=False),
    Column("removed", Integer),
    # A JSON object by column name; null once the case is erased.
    Column("cells", Text),
    Column("source", Text, nullable=False),
    Column("prediction_id", Text),
    Column("chance", Double),
    Column("confidence", Double),
    Column("answer", Json),
    # The prediction's model and reference, by which erasure finds the case once the prediction is gone.
    Column("origin", Text),
    Index(None, "case_base_id", "position"),
    Index(None, "prediction_id", sqlite_where=RETAINED, postgresql_where=RETAINED),
    Index(None, "origin", sqlite_where=REFERENCED, postgresql_where=REFERENCED),
    sqlite_autoincrement=True,
)
drafts = Table(
    "drafts",
    metadata,
    Column("case_base_id", BigInteger, primary_key=True, autoincrement=False),
    Column("writer", Text, nullable=False),
    Column("renewed", Double, nullable=False),
)


def held(case_base_id: int, revision: int) -> ColumnElement[bool]:
    """The rows of one revision, without those that were erased."""
    return and_(
        cases.c.case_base_id == case_base_id,
        cases.c.added <= revision,
        or_(cases.c.removed.is_(None), cases.c.removed > revision),
        cases.c.cells.is_not(None),
    )


def origin_of(model: str, reference: str | None) -> str | None:
    return reference and f"{model}/{reference}"
