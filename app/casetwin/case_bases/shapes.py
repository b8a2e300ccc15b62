from typing import Any, Literal, TypeAlias

from fastapi import UploadFile
from pydantic import Field

from casetwin import limits
from casetwin.files.options import Names, Optional, ReadOptions
from casetwin.files.schema import Column, Task
from casetwin.web.shapes import Body, Document, Moment, Name, Words

Source: TypeAlias = Literal["upload", "api", "outcome", "verdict"]


class PreviewForm(ReadOptions):
    target: Optional = None
    """The column that holds each case's solution."""
    task: Task | None = None
    """Inferred from the target when absent."""
    id_column: Optional = None
    """What identifies a case. Without it, a case's id is its position, from 1."""
    time_column: Optional = None
    """The dates or numbers that order the cases."""
    group_column: Optional = None
    """What cases belong together, such as those of one patient."""
    confidence_column: Optional = None
    """How far each case's own solution is trusted, 0 to 1."""
    ignore: Names = Field(default_factory=list)
    """Repeatable: a column that is stored but is not a feature."""
    keep: Names = Field(default_factory=list)
    """Repeatable: a feature, though it looks like a row identifier or is empty."""
    categorical: Names = Field(default_factory=list)
    """Repeatable: a column of categories, though they look like numbers or dates."""
    numeric: Names = Field(default_factory=list)
    """Repeatable: a column of numbers."""
    datetime: Names = Field(default_factory=list)
    """Repeatable: a column of dates."""
    private: Names = Field(default_factory=list)
    """Repeatable: a feature whose values only admins see."""


class RegisterForm(PreviewForm):
    name: Name = Field(examples=["sales"])
    target: Words = Field(examples=["price"])
    """The column that holds each case's solution."""


class PreviewUpload(PreviewForm):
    file: UploadFile
    """CSV, TSV, xlsx, Parquet, JSON or JSON Lines."""


class RegisterUpload(RegisterForm):
    file: UploadFile
    """CSV, TSV, xlsx, Parquet, JSON or JSON Lines."""


class CasesUpload(ReadOptions):
    file: UploadFile
    """A file with the case base's features and target."""


class NewCases(Body):
    cases: list[dict[str, Any]] = Field(
        min_length=1,
        max_length=limits.BATCH_ITEMS,
        examples=[[{"age": 59, "bmi": 32.1, "bp": 101, "progression": 151}]],
    )
    """Each has values by column name. The target is required; a column left out is missing."""


class Correction(Body):
    cells: dict[str, Any] = Field(min_length=1, examples=[{"progression": 150}])
    """The values to change, by column name. The others stay."""


class CaseBaseDocument(Document):
    name: str
    revision: int
    task: Task
    target: str
    cases: int
    columns: list[Column]
    notes: list[str]
    """What was inferred or left out when the case base was registered."""
    created: Moment


class Preview(Document):
    task: Task | None
    """Null until a target is chosen."""
    cases: int
    columns: list[Column]
    notes: list[str]
    rows: list[dict[str, Any]]
    """The first few cases, as they would be stored."""


class CaseDocument(Document):
    id: str
    cells: dict[str, Any]
    """The values by column name, the target's among them."""
    revision: int
    """The revision that added or last corrected it."""
    source: Source
    prediction_id: str | None
    """The prediction that it came from, through an outcome or a verdict."""
    chance: float | None
    """That prediction's chance of being reviewed."""
    confidence: float | None
    """How sure the reviewer was."""
    answer: Any
    """What the black box had said."""


class Change(Document):
    revision: int
    cases: int
    """How many cases this revision has."""
    added: int = 0
    notes: list[str] = Field(default_factory=list)
