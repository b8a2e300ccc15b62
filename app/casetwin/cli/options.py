"""Groups of options that several commands take, and how they become the API's fields."""

import json
import sys
import warnings
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

from typer import Argument, Option

from casetwin.cli import screen
from casetwin.cli.failures import Misuse
from casetwin.problems import Invalid

PICKLES = (".joblib", ".pkl", ".pickle")
NOT_SETTINGS = {"name", "case_base", "model", "table", "target", "trained_on", "wait", "promote", "progress"}
"""The other arguments of the client's calls that train."""

TableFile: TypeAlias = Annotated[
    Path, Argument(exists=True, dir_okay=False, help="CSV, TSV, xlsx, Parquet, JSON or JSON Lines.")
]
Names: TypeAlias = list[str] | None


def _option(help: str, metavar: str | None = None) -> Any:
    return Option(help=help, metavar=metavar)


def stated(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value not in (None, [], {})}


def pairs(texts: Names) -> dict[str, str]:
    """Values stay text: the service knows each column's type, and so keeps the zeros of a code."""
    found: dict[str, str] = {}
    for text in texts or []:
        name, sign, value = text.partition("=")
        if not sign or name in found:
            raise Misuse(f"{name!r} is given twice." if sign else f"Write {text!r} as NAME=VALUE.")
        found[name] = value
    return found


def json_object(source: str, what: str) -> dict[str, Any]:
    """JSON itself, a file that holds it, or `-` for standard input."""
    try:
        content = source if source.lstrip().startswith("{") else None
        value = json.loads(content or (sys.stdin.read() if source == "-" else Path(source).read_bytes()))
    except ValueError as error:
        raise Misuse(f"{what} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise Misuse(f"{what} must be a JSON object.")
    return value


def model_in(file: Path) -> Any:
    """What to upload. Only the name makes a file a pickle, so one in disguise is never run."""
    if file.suffix.lower() not in PICKLES:
        return file
    import joblib
    from sklearn.exceptions import InconsistentVersionWarning

    screen.warn(f"Loading {file} on this machine, which runs any code in it, to convert it to skops.", "dim")
    try:
        with warnings.catch_warnings(action="error", category=InconsistentVersionWarning):
            model = joblib.load(file)
    except InconsistentVersionWarning as mismatch:
        raise Invalid(
            f"{file} is from scikit-learn {mismatch.original_sklearn_version}, and may answer otherwise "
            f"under {mismatch.current_sklearn_version}. Fit it again, or export it as ONNX where it was made."
        ) from None
    except Exception as error:  # a pickle can raise anything
        raise Invalid(f"{file} cannot be loaded: {error!r}. Install what it needs, or use ONNX.") from None
    if not hasattr(model, "predict"):
        raise Invalid(f"{file} holds a {type(model).__name__}, and no model. Save the fitted model itself.")
    return model


@dataclass
class Reading:
    sheet: Annotated[str | None, _option("The sheet of an xlsx file.", "NAME")] = None
    columns: Annotated[str | None, _option("Names for a file with no header.", "A,B,...")] = None
    header_row: Annotated[int | None, _option("The line that holds the names.", "N")] = None
    separator: Annotated[str | None, _option("One character, `tab` or `space`.", "TEXT")] = None
    decimal: Annotated[Literal[".", ","] | None, _option("The decimal mark.")] = None
    encoding: Annotated[str | None, _option("Such as shift_jis.", "NAME")] = None
    date_order: Annotated[
        Literal["day_first", "month_first"] | None, _option("day_first or month_first.", "ORDER")
    ] = None
    missing: Annotated[Names, _option("A text that means a missing value. Repeatable.", "TEXT")] = None

    def fields(self) -> Any:
        return stated(**asdict(self))


@dataclass
class Roles:
    task: Annotated[
        Literal["regression", "classification"] | None,
        _option("regression or classification. Inferred when absent.", "TASK"),
    ] = None
    id_column: Annotated[str | None, _option("What identifies a case.", "COLUMN")] = None
    time_column: Annotated[str | None, _option("What orders the cases.", "COLUMN")] = None
    group_column: Annotated[str | None, _option("What cases belong together.", "COLUMN")] = None
    confidence_column: Annotated[str | None, _option("How far a case is trusted.", "COLUMN")] = None
    ignore: Annotated[Names, _option("Not a feature. Repeatable.", "COLUMN")] = None
    keep: Annotated[Names, _option("A feature, though like an id. Repeatable.", "COLUMN")] = None
    categorical: Annotated[Names, _option("Read as categories. Repeatable.", "COLUMN")] = None
    numeric: Annotated[Names, _option("Read as numbers. Repeatable.", "COLUMN")] = None
    datetime: Annotated[Names, _option("Read as dates. Repeatable.", "COLUMN")] = None
    private: Annotated[Names, _option("Shown only to admins. Repeatable.", "COLUMN")] = None

    def fields(self) -> Any:
        return stated(**asdict(self))


@dataclass
class Rule:
    min_confidence: Annotated[float | None, _option("Accept from this confidence up.", "0..1")] = None
    max_error_rate: Annotated[float | None, _option("Or: the most error to accept.", "0..1")] = None
    review_budget: Annotated[float | None, _option("Or: the share to review.", "0..1")] = None
    label: Annotated[Names, _option("A label's own least confidence. Repeatable.", "LABEL=0..1")] = None

    def fields(self) -> Any:
        try:
            by_label = {label: {"min_confidence": float(least)} for label, least in pairs(self.label).items()}
        except ValueError:
            raise Misuse("--label takes a label and a number, such as benign=0.97.") from None
        return stated(**asdict(self) | {"label": None, "by_label": by_label})


@dataclass
class Recipe:
    algorithm: Annotated[
        Literal["gradient_boosting", "mlp", "random_forest", "linear"] | None,
        _option("A builtin black box: gradient_boosting (the default), mlp, random_forest, linear.", "NAME"),
    ] = None
    black_box: Annotated[
        str | None, _option("Your own model: a file, or under `models train` an upload.", "MODEL")
    ] = None
    solution_column: Annotated[
        str | None, _option("The past answers of a model that runs elsewhere.", "COLUMN")
    ] = None
    trained_on: Annotated[
        str | None, _option("The cases that your model has learned: none, all or COLUMN=A,B.", "WHICH")
    ] = None
    tolerance: Annotated[
        str | None, _option("How far off a number is still right: 25000, or 10%.", "SIZE")
    ] = None
    feature: Annotated[Names, _option("Use only these features. Repeatable.", "COLUMN")] = None
    method: Annotated[str | None, _option("A paper's method, in place of calibrated.", "NAME")] = None
    reasoner: Annotated[str | None, _option("What gives the second opinion.", "NAME")] = None
    settings: Annotated[
        str | None, _option("Any other field of POST /v1/models, as JSON or a file of it.", "JSON")
    ] = None

    def fields(self, rule: Rule) -> Any:
        """Options fill in `--settings`, and win where both speak."""
        fields = json_object(self.settings, "--settings") if self.settings else {}
        if reserved := fields.keys() & NOT_SETTINGS:
            raise Misuse(f"`{min(reserved)}` does not belong in --settings. Remove it.")
        for name, part in {"black_box": self._black_box(), "twin": stated(reasoner=self.reasoner)}.items():
            if part:
                fields[name] = fields[name] | part if isinstance(fields.get(name), dict) else part
        named = stated(features=self.feature, method=self.method, policy=rule.fields())
        return fields | named | stated(tolerance=self._tolerance())

    def _black_box(self) -> dict[str, Any]:
        if len(stated(a=self.algorithm, b=self.black_box, c=self.solution_column)) > 1:
            raise Misuse("Give only one of --algorithm, --black-box and --solution-column.")
        kind = "uploaded" if self.black_box else "supplied" if self.solution_column else None
        if kind and not self.trained_on:
            raise Misuse(
                "Say which of these cases the black box has learned: --trained-on none, all or COLUMN=A,B. "
                "Its answers to those would make its confidence too high."
            )
        learned: Any = self.trained_on
        if learned and "=" in learned:
            column, _, values = learned.partition("=")
            learned = {"column": column, "values": values.split(",")}
        chosen = {
            "algorithm": self.algorithm,
            "file": self.black_box,
            "solution_column": self.solution_column,
        }
        return stated(kind=kind, trained_on=learned, **chosen)

    def _tolerance(self) -> dict[str, float] | None:
        if self.tolerance is None:
            return None
        try:
            size = float(self.tolerance.removesuffix("%"))
        except ValueError:
            raise Misuse("--tolerance takes a number such as 25000, or a share such as 10%.") from None
        return {"relative": size / 100} if self.tolerance.endswith("%") else {"absolute": size}
