"""How a request describes a black box. It is stored and shown as it is, so it names secrets only."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from casetwin.outbound import SecretName, Url
from casetwin.web.shapes import NO_NUL, Body, Document, Moment, Name, Solution, Words
from casetwin_models.cases import Label

Algorithm: TypeAlias = Literal["gradient_boosting", "mlp", "random_forest", "linear"]
ColumnName: TypeAlias = Annotated[str, Field(pattern=NO_NUL, min_length=1, max_length=1000)]


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError("a value is repeated; give each once")
    return values


def _storable(value: Label) -> Label:
    if type(value) is int and abs(value) >= 2**63:
        raise ValueError("this number is too large; give it as text")
    return value


Value: TypeAlias = Annotated[Solution, AfterValidator(_storable)]


class Split(Body):
    """The black box learned the cases that have one of these values in this column."""

    column: ColumnName
    values: list[Value] = Field(min_length=1, max_length=1000)


def _trained_on(value: Any) -> Any:
    if isinstance(value, dict | Split):
        return Split.model_validate(value)
    if value not in ("none", "all"):
        raise ValueError('give "none", "all" or {"column": NAME, "values": [...]}')
    return value


class _Spec(Body):
    def columns(self) -> set[str]:
        """The columns of the case base that it claims, which are then not features."""
        return set()

    def recorded(self, solution: Label, probabilities: Mapping[Any, float] | None) -> dict[str, Any]:
        """The cells with which a case made from a prediction counts as evidence of its errors."""
        return {}


class Builtin(_Spec):
    """A model that casetwin trains on the cases."""

    kind: Literal["builtin"] = "builtin"
    algorithm: Algorithm = "gradient_boosting"

    @property
    def version(self) -> None:
        return None


class Outside(_Spec):
    trained_on: Annotated[Literal["none", "all"] | Split, BeforeValidator(_trained_on)]
    """Which of these cases it has learned. Its answers to those say nothing of its errors."""
    version: Words | None = None
    """Your label for it. A request whose `black_box_version` differs is refused."""

    def columns(self) -> set[str]:
        return {self.trained_on.column} if isinstance(self.trained_on, Split) else set()


class Supplied(Outside):
    """A model that runs elsewhere. The case base holds its past answers, and each request brings one."""

    kind: Literal["supplied"]
    solution_column: ColumnName
    probability_columns: dict[ColumnName, ColumnName] | None = Field(None, min_length=2)
    """For each label, the column that holds its probability."""

    @model_validator(mode="after")
    def _columns_have_one_use(self) -> Self:
        uses = 1 + len(self.probability_columns or {}) + isinstance(self.trained_on, Split)
        if len(self.columns()) < uses:
            raise ValueError("a column is named twice; give each use a column of its own")
        return self

    def columns(self) -> set[str]:
        return super().columns() | {self.solution_column, *(self.probability_columns or {}).values()}

    def recorded(self, solution: Label, probabilities: Mapping[Any, float] | None) -> dict[str, Any]:
        from casetwin.files.queries import Labels

        cells: dict[str, Any] = {self.solution_column: solution}
        if self.probability_columns and probabilities:
            labels, columns = Labels(tuple(self.probability_columns)), [*self.probability_columns.values()]
            cells |= dict.fromkeys(columns, 0.0)
            for label, probability in probabilities.items():
                if (position := labels.position(label)) is not None:
                    cells[columns[position]] = probability
        return cells


class Asked(Outside):
    inputs: Annotated[list[ColumnName], AfterValidator(_distinct)] | None = Field(None, min_length=1)
    """The features that it takes, in its order. By default, those that it names, or else all."""
    labels: Annotated[list[Value], AfterValidator(_distinct)] | None = Field(None, min_length=2)
    """The labels of its classes 0, 1, 2..., if it answers with such numbers or with bare probabilities."""
    outputs: list[Words] | None = Field(None, min_length=1, max_length=2)
    """The outputs that hold its solutions, its probabilities, or one each. By default, all that it gives."""


class Uploaded(Asked):
    """An ONNX or skops file from `POST /v1/black-boxes`."""

    kind: Literal["uploaded"]
    file: Name
    """The name that it was uploaded under."""


class Remote(Asked):
    """A model server on an allowed host."""

    kind: Literal["remote"]
    protocol: Literal["oip", "mlflow"]
    """`oip` is the Open Inference Protocol of KServe, MLServer and Triton."""
    url: Url
    """The whole address: `.../v2/models/NAME/infer`, or `.../invocations`."""
    secret: SecretName | None = None
    """NAME, to send the environment variable CASETWIN_SECRET_NAME as a bearer token."""
    tensor: Words | None = None
    """The name of the one input tensor, if it takes a matrix of numbers instead of named columns."""
    datatypes: dict[ColumnName, Literal["FP64", "FP32", "INT64", "INT32", "BOOL", "BYTES"]] | None = None
    """By column or tensor, where it needs another type than the case base has."""
    batch_rows: int = Field(1000, ge=1, le=10_000)
    """The most rows in one call."""
    timeout_seconds: float = Field(10, gt=0, le=300)
    """For one call, with its retries."""

    @model_validator(mode="after")
    def _only_oip_has_tensors(self) -> Self:
        if self.tensor and self.protocol != "oip":
            raise ValueError("`tensor` does not apply to mlflow, which is sent named columns. Remove it")
        return self


KINDS: dict[str, type[_Spec]] = {
    "builtin": Builtin,
    "supplied": Supplied,
    "uploaded": Uploaded,
    "remote": Remote,
}


def _of_its_kind(value: Any) -> Any:
    """Choosing the class here keeps the other classes' complaints out of the error."""
    if isinstance(value, _Spec):
        return value
    kind = value.get("kind", "builtin") if isinstance(value, dict) else None
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"give an object whose `kind` is one of {', '.join(KINDS)}")
    for option in sorted(value.keys() - KINDS[kind].model_fields.keys()):
        if takers := [name for name, spec in KINDS.items() if option in spec.model_fields]:
            raise ValueError(
                f"`{option}` does not apply to a {kind} black box. "
                f"Remove it, or set `kind` to {' or '.join(takers)}"
            )
    return KINDS[kind].model_validate(value)


BlackBoxSpec: TypeAlias = Annotated[Builtin | Supplied | Uploaded | Remote, BeforeValidator(_of_its_kind)]


class Description(Document):
    """What a model file says of itself."""

    format: Literal["onnx", "skops"]
    task: Literal["regression", "classification"] | None
    """Null if the file does not tell."""
    inputs: list[str] | None
    """The columns that it takes by name; null if it takes one matrix."""
    width: int | None
    """How many columns it takes, if it tells."""
    classes: list[Solution] | None


class UploadDocument(Description):
    name: str
    bytes: int
    sha256: str
    created: Moment
