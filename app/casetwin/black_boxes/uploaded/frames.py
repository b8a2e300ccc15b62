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
from casetwin.files.queries import Labels
from casetwin.files.values import typed
from casetwin_models.table import Array

WRAPPED = ("best_estimator_", "regressor_", "_preprocessor", "estimator_", "estimator")


def known_categories(estimator: Any, columns: Array) -> dict[int, list[Any]]:
    """The categories that the model's encoders learned, by the position of the column that they take."""
    if isinstance(estimator, Pipeline):
        steps = (step for _, step in estimator.steps if not isinstance(step, SimpleImputer | str | None))
        return known_categories(next(steps, None), columns)
    found: dict[int, list[Any]] = {}
    if isinstance(estimator, ColumnTransformer):
        for name, step, _ in getattr(estimator, "transformers_", ()):
            found |= known_categories(step, columns[estimator._transformer_to_input_indices[name]])
    elif len(categories := getattr(estimator, "categories_", ())) == len(columns):
        found = {int(at): values.tolist() for at, values in zip(columns, categories, strict=True)}
    elif estimator is not None and not isinstance(estimator, str):
        members = [*getattr(estimator, "calibrated_classifiers_", ()), *_members(estimator)]
        for inner in [*(getattr(estimator, name, None) for name in WRAPPED), *members[:10]]:
            found |= known_categories(inner, columns)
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


def column(one: Input, known: list[Any] | None) -> Any:
    if one.type == "datetime" and not any(isinstance(value, str) for value in known or ()):
        return pd.to_datetime(one.values, unit="s")
    if known is None and one.type == "number":
        return one.values
    texts = one.texts()
    present = [value for value in known or () if value is not None and value == value]
    find, is_text = Labels(present).position, any(isinstance(value, str) for value in present)
    read: dict[str | None, Any] = {None: None if None in (known or ()) else np.nan}
    for text in {text for text in texts if text is not None}:
        position = find(text)
        read[text] = present[position] if position is not None else text if is_text else typed(text)
    values = [read[text] for text in texts]
    return pd.Series(values, dtype=object if is_text or None in values else None)
