"""A model from a skops file: asked, refitted or converted. Only the child process imports this."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.neighbors._base import NeighborsBase
from sklearn.preprocessing import Binarizer, KBinsDiscretizer
from sklearn.tree._tree import Tree
from sklearn.utils.validation import check_is_fitted

from casetwin.black_boxes.columns import Input, Outputs
from casetwin.black_boxes.runtime import open_session
from casetwin.black_boxes.uploaded import frames
from casetwin.black_boxes.uploaded.skops_checks import open_estimator, parts
from casetwin.problems import Invalid
from casetwin_models.table import Array

JUMPING = (Tree, TreePredictor, NeighborsBase, KBinsDiscretizer, Binarizer)
"""ONNX rounds otherwise. At a split or a tie, which the cases may never touch, that is another answer."""


class SkopsModel:
    def __init__(self, file: bytes) -> None:
        parallel_config("sequential")  # whatever `n_jobs` the model was saved with
        self.estimator = estimator = open_estimator(file)
        if not isinstance(estimator, BaseEstimator) or not (
            is_classifier(estimator) or is_regressor(estimator)
        ):
            raise Invalid("The file holds no scikit-learn classifier or regressor. Save the model itself.")
        try:
            check_is_fitted(estimator)
        except NotFittedError:
            raise Invalid("The model in this file has not been fitted. Fit it, and save it again.") from None
        self.classes = np.asarray(estimator.classes_).tolist() if is_classifier(estimator) else None
        self.names = [str(name) for name in getattr(estimator, "feature_names_in_", ())]
        self.width = int(getattr(estimator, "n_features_in_", 0))
        self.parts = [part for part, _ in parts(estimator)]
        self.known = frames.known_categories(estimator, self.parts, self.names, self.width)
        self.dropped = frames.dropped(estimator) if self.names else set()

    def describe(self) -> dict[str, Any]:
        if any(not isinstance(label, str | int | float) for label in self.classes or ()):
            raise Invalid("The model predicts several targets. Upload one that predicts one.")
        return {
            "task": "regression" if self.classes is None else "classification",
            "inputs": [name for at, name in enumerate(self.names) if at not in self.dropped] or None,
            "width": self.width - len(self.dropped) or None,
            "classes": self.classes,
        }

    def ask(self, inputs: list[Input]) -> Outputs:
        return self._outputs(self.estimator, inputs)

    def refit(self, inputs: list[Input], target: Array, asked: list[Input]) -> Outputs:
        """What a copy answers that has learned only `inputs`. A class is given as its position."""
        for part in self.parts:
            if isinstance(part, FrozenEstimator) or str(getattr(part, "cv", None)) == "prefit":
                raise Invalid(
                    "Part of this model is frozen, so a copy would still know every case. Mark the cases "
                    'that it has learned with `trained_on` {"column": NAME, "values": [...]}.'
                )
        frames.pin_columns(self.parts, self.names)
        copy = clone(self.estimator)
        unseeded = [name for name, value in copy.get_params().items() if value is None]
        copy.set_params(**{name: 0 for name in unseeded if name.split("__")[-1] == "random_state"})
        copy.fit(self._frame(inputs), target if self.classes is None else self.estimator.classes_[target])
        return self._outputs(copy, asked)

    def conversions(self, inputs: list[Input]) -> list[bytes]:
        """The model as ONNX, in float64 and in float32, as far as it converts. They may answer otherwise."""
        if any(isinstance(part, JUMPING) for part in self.parts):
            return []
        return list(self._convert(self._frame(inputs)))

    def _convert(self, frame: Any) -> Iterator[bytes]:
        from skl2onnx import convert_sklearn
        from skl2onnx.common import data_types as types

        for number in (types.DoubleTensorType, types.FloatTensorType):
            declared = [("rows", number([None, frame.shape[1]]))]
            if self.names and (
                self.known or self.dropped or any(hasattr(p, "transformers_") for p in self.parts)
            ):
                kinds = {"O": types.StringTensorType, "i": types.Int64TensorType}
                declared = [
                    (name, kinds.get(frame[name].dtype.kind, number)([None, 1]))
                    for at, name in enumerate(self.names)
                    if at not in self.dropped
                ]
            with suppress(Exception):  # many estimators have no converter, and each fails in its own way
                file = convert_sklearn(self.estimator, "uploaded", declared).SerializeToString()
                open_session(file)
                yield file

    def _frame(self, inputs: list[Input]) -> Any:
        given, rows = iter(inputs), len(inputs[0].values)
        columns = {
            at: np.zeros(rows) if at in self.dropped else frames.column(next(given), self.known.get(at))
            for at in range(len(inputs) + len(self.dropped))
        }
        frame = pd.DataFrame(columns)
        return frame.set_axis(self.names, axis=1) if self.names else frame.to_numpy()

    def _outputs(self, estimator: Any, inputs: list[Input]) -> Outputs:
        frame = self._frame(inputs)
        outputs = {"predict": np.asarray(estimator.predict(frame))}
        if self.classes is not None and hasattr(estimator, "predict_proba"):
            # A copy may have met only some of the classes.
            met = [self.classes.index(label) for label in estimator.classes_.tolist()]
            outputs["predict_proba"] = np.zeros((len(frame), len(self.classes)))
            outputs["predict_proba"][:, met] = estimator.predict_proba(frame)
        return outputs
