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
from sklearn.preprocessing import FunctionTransformer

from casetwin.black_boxes.columns import Input
from casetwin.black_boxes.uploaded import spellings
from casetwin.files.schema import quoted
from casetwin.files.values import EXACT, typed
from casetwin.problems import Invalid
from casetwin_models.table import Array

WRAPPED = ("best_estimator_", "regressor_", "_preprocessor", "estimator_", "estimator")
NO_COLUMNS = np.arange(0)


def known_categories(estimator: Any, parts: list[Any], names: list[str], width: int) -> dict[int, list[Any]]:
    """The categories that the model's encoders learned, by the position of the column that they take."""
    known = _by_name(parts, names)
    _follow(estimator, np.arange(width), known)
    # What an imputer fills in is not a value of the column, but shows that some were missing.
    imputers = [part for part in parts if isinstance(part, SimpleImputer) and part.strategy == "constant"]
    fills = {"missing_value" if part.fill_value is None else part.fill_value for part in imputers}
    for at, values in known.items():
        if 0 < len(own := [one for one in values if one not in fills]) < len(values):
            known[at] = [*own, np.nan]
    return known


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


def _follow(step: Any, columns: Array, known: dict[int, list[Any]]) -> Array:
    """Note the encoders that `columns` reach unchanged, and give the columns that leave the step so.

    Both are positions in the model's own input, with -1 for any other column.
    """
    if len(columns) != getattr(step, "n_features_in_", len(columns)) or not len(columns):
        return NO_COLUMNS
    if step in (None, "passthrough") or (isinstance(step, FunctionTransformer) and step.func is None):
        return columns
    if isinstance(step, SimpleImputer) and hasattr(step, "statistics_"):
        added = len(step.indicator_.features_) if step.add_indicator else 0
        return np.append(columns[step.statistics_ == step.statistics_], np.full(added, -1))
    if isinstance(step, Pipeline):
        for _, inner in step.steps:
            columns = _follow(inner, columns, known)
        return columns
    if isinstance(step, ColumnTransformer) and hasattr(step, "transformers_"):
        out = np.full(max(place.stop for place in step.output_indices_.values()), -1)
        for name, inner, _ in step.transformers_:
            passed = _follow(inner, columns[step._transformer_to_input_indices[name]], known)
            if len(passed) == len(out[step.output_indices_[name]]):
                out[step.output_indices_[name]] = passed
        return out
    for at, values in zip(columns.tolist(), getattr(step, "categories_", ()), strict=False):
        if at >= 0:
            known[at] = values.tolist()
    for inner in [*(getattr(step, name, None) for name in WRAPPED), *_members(step)[:10]]:
        if inner is not None:
            _follow(inner, columns, known)
    return NO_COLUMNS


def _members(estimator: Any) -> list[Any]:
    return [
        *getattr(estimator, "calibrated_classifiers_", ()),
        *getattr(estimator, "named_estimators_", {}).values(),
        *(member for _, member in getattr(estimator, "transformer_list", ())),
    ]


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
    if one.type == "datetime" and known is None:
        raise Invalid(
            f"The black box computes with the dates in {quoted(one.name)}, and its file does not say in "
            "which unit. Turn them into numbers, both for it and in the cases."
        )
    if known is None and one.type == "number":
        return one.values
    present = [value for value in known or () if value is not None and value == value]
    is_text = any(isinstance(value, str) for value in present)
    is_long = any(isinstance(value, int) and abs(value) >= EXACT for value in present)
    if one.type == "datetime" and not is_text:
        return pd.to_datetime(one.values, unit="s")
    if one.type != "category" and (is_long or (is_text and not _keeps_spellings(one, present))):
        raise spellings.lost(one, "texts" if is_text else "long codes")
    texts, find = one.texts(), spellings.Spellings(present).find
    read: dict[str | None, Any] = {}
    for text in set(texts):
        if text is None:
            read[text] = _missing(one, known or [])
        else:
            read[text] = found if (found := find(one, text)) is not None else text if is_text else typed(text)
    values = [read[text] for text in texts]
    return pd.Series(values, dtype=object if is_text or is_long or None in values else None)


def _missing(one: Input, known: list[Any]) -> Any:
    """A missing value as the encoder met it. A case base reads a blank text as one, too."""
    absent = [value for value in known if value is None or value != value]
    blanks = [value for value in known if isinstance(value, str) and not value.strip()]
    if len(blanks) + bool(absent) > 1:
        raise spellings.inseparable(one, "blank texts and missing values")
    return next(iter(absent + blanks), np.nan)


def _keeps_spellings(one: Input, known: list[Any]) -> bool:
    """Whether numbers or dates lead back to the texts that the encoder learned, each to its own."""
    texts = {text for value in known if (text := str(value).strip())}
    if one.type == "datetime":
        return all(map(spellings.is_plain_date, texts))
    return len({value for value in map(typed, texts) if not isinstance(value, str)}) == len(texts)
