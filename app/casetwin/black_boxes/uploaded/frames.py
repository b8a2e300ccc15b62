"""Giving a scikit-learn model its columns as it saw them in training.

A case base may call a column of 1, 2 and 3 numbers or categories. An encoder that learned "1" does not
know 1, and would often answer in silence, so its own categories decide how a column is passed.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from casetwin.black_boxes.columns import Input
from casetwin.files.dates import read_date, write_date
from casetwin.files.queries import Labels
from casetwin.files.schema import quoted
from casetwin.files.values import typed
from casetwin.problems import Invalid
from casetwin_models.table import Array

WRAPPED = ("best_estimator_", "regressor_", "_preprocessor", "estimator_", "estimator")


def known_categories(estimator: Any, parts: list[Any], names: list[str], width: int) -> dict[int, list[Any]]:
    """The categories that the model's encoders learned, by the position of the column that they take."""
    known = _by_name(parts, names) | (_by_position(estimator, np.arange(width)) if width else {})
    # What an imputer fills in is not a value of the column.
    imputers = [part for part in parts if isinstance(part, SimpleImputer) and part.strategy == "constant"]
    fills = {"missing_value" if part.fill_value is None else part.fill_value for part in imputers}
    return {at: [one for one in values if one not in fills] or values for at, values in known.items()}


def _by_name(parts: list[Any], names: list[str]) -> dict[int, list[Any]]:
    """Behind other steps only texts count, since those steps may have changed a column's numbers."""
    known = {}
    for part in parts:
        taken, categories = getattr(part, "feature_names_in_", ()), getattr(part, "categories_", ())
        for name, values in zip(taken, categories, strict=False):
            own = name if name in names else name.rpartition("__")[2]
            if own in names and any(isinstance(value, str) for value in values):
                known[names.index(own)] = values.tolist()
    return known


def _by_position(estimator: Any, columns: Array) -> dict[int, list[Any]]:
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if not isinstance(step, SimpleImputer | str | None))
        return _by_position(next(steps, None), columns)
    found: dict[int, list[Any]] = {}
    if isinstance(estimator, ColumnTransformer):
        for name, step, _ in getattr(estimator, "transformers_", ()):
            found |= _by_position(step, columns[estimator._transformer_to_input_indices[name]])
    elif len(categories := getattr(estimator, "categories_", ())) == len(columns):
        found = {int(at): values.tolist() for at, values in zip(columns, categories, strict=True)}
    elif estimator is not None and not isinstance(estimator, str):
        members = [*getattr(estimator, "calibrated_classifiers_", ()), *_members(estimator)]
        for inner in [*(getattr(estimator, name, None) for name in WRAPPED), *members[:10]]:
            found |= _by_position(inner, columns)
    return found


def _members(estimator: Any) -> list[Any]:
    members = getattr(estimator, "named_estimators_", {})
    return list(members.values())


def dropped(estimator: Any) -> set[int]:
    """The positions of columns, such as an id, that the model was given and never reads."""
    while isinstance(estimator, Pipeline):
        estimator = estimator.steps[0][1]
    if not isinstance(estimator, ColumnTransformer):
        return set()
    taken = estimator._transformer_to_input_indices
    read = {at for name, step, _ in estimator.transformers_ if step != "drop" for at in taken[name]}
    return set(range(estimator.n_features_in_)) - read


def pin_columns(parts: list[Any], names: list[str]) -> None:
    """Name the columns that the model's parts chose by their pandas type, which a copy will not be given.

    A search or an ensemble is copied from an unfitted part, which takes the choice of its fitted twin.
    """
    splitters = [part for part in parts if isinstance(part, ColumnTransformer)]
    chosen = {
        _selection(name, selector): columns
        for part in splitters
        if set(getattr(part, "feature_names_in_", [None])) <= set(names)
        for (name, _, selector), columns in zip(part.transformers, part._columns, strict=True)
        if callable(selector)
    }
    for part in splitters:
        part.transformers = [
            (name, step, chosen.get(_selection(name, selector), selector))
            for name, step, selector in part.transformers
        ]
    boosters = [part for part in parts if str(getattr(part, "categorical_features", "")) == "from_dtype"]
    if fitted := [part for part in boosters if getattr(part, "is_categorical_", None) is not None]:
        mask = fitted[0].is_categorical_
        categorical = getattr(fitted[0], "feature_names_in_", np.arange(len(mask)))[mask].tolist()
        for part in boosters:
            part.categorical_features = categorical


def _selection(name: str, selector: Any) -> str:
    return repr((name, getattr(selector, "__dict__", None)))


def column(one: Input, known: list[Any] | None) -> Any:
    if one.type == "datetime" and not any(isinstance(value, str) for value in known or ()):
        return pd.to_datetime(one.values, unit="s")
    if known is None and one.type == "number":
        return one.values
    texts = one.texts()
    present = [value for value in known or () if value is not None and value == value]
    find, is_text = Labels(present).position, any(isinstance(value, str) for value in present)
    if is_text and one.type != "category":
        _require_spellings(one, present)
    read: dict[str | None, Any] = {None: _missing(known or [])}
    for text in {text for text in texts if text is not None}:
        position = find(text)
        read[text] = present[position] if position is not None else text if is_text else typed(text)
    values = [read[text] for text in texts]
    return pd.Series(values, dtype=object if is_text or None in values else None)


def _missing(known: list[Any]) -> Any:
    """A missing value as the encoder met it. A case base reads a blank text as one, too."""
    blanks = [value for value in known if isinstance(value, str) and not value.strip()]
    return next(iter([value for value in known if value is None or value != value] + blanks), np.nan)


def _require_spellings(one: Input, known: list[Any]) -> None:
    """Numbers and dates must lead back to the texts that the encoder learned, each to its own."""
    texts = [text for value in known if (text := str(value).strip())]
    kept: set[object]
    if one.type == "number":
        kept = {value for value in map(typed, texts) if not isinstance(value, str)}
    else:
        kept = {text for text in texts if (moment := read_date(text, None)) and write_date(moment) == text}
    if len(kept) < len(set(texts)):
        raise Invalid(
            f"The black box learned {quoted(one.name)} as texts, whose spelling is lost in a column of "
            f"{one.type}s. Register the cases with it in `categorical`."
        )
