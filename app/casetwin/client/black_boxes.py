"""Uploaded black boxes. A scikit-learn model is turned into skops here, so no pickle is ever sent."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any

from casetwin.client.connection import Connection, at
from casetwin.client.errors import BadInput
from casetwin.client.results import BlackBox
from casetwin.client.values import as_file


def as_skops(estimator: Any) -> bytes:
    import skops.io
    from sklearn.base import BaseEstimator

    if not isinstance(estimator, BaseEstimator):
        raise BadInput(
            f"A {type(estimator).__name__} is not a scikit-learn model. Give a fitted estimator or pipeline, "
            "or the path of an ONNX file."
        )
    try:
        file: bytes = skops.io.dumps(estimator)
    except Exception as error:  # each kind of object fails in its own way
        raise BadInput(f"skops cannot save this model: {error}. Export it as ONNX instead.") from error
    return file


@dataclass(frozen=True)
class BlackBoxes:
    _api: Connection

    def upload(self, name: str, model: Any) -> BlackBox:
        """`model` is a fitted scikit-learn model, or the path or bytes of an ONNX or skops file."""
        if isinstance(model, str | PathLike):
            with as_file(model) as file:
                return self._api.upload(BlackBox, at("black-boxes"), file, {"name": name})
        content = model if isinstance(model, bytes) else as_skops(model)
        return self._api.upload(BlackBox, at("black-boxes"), io.BytesIO(content), {"name": name})

    def list(self) -> Iterator[BlackBox]:
        return self._api.pages(BlackBox, at("black-boxes"))

    def get(self, name: str) -> BlackBox:
        return self._api.get(BlackBox, at("black-boxes", name))

    def delete(self, name: str) -> None:
        self._api.call("DELETE", at("black-boxes", name))
