"""What the parts of papers.py share: data, black boxes, noise and tables."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from casetwin_models.cases import Answers, Cases
from casetwin_models.table import Array, Feature, Table


def read(folder: Path, name: str, classes: bool = False) -> Cases:
    frame = pl.read_csv(folder / f"{name}.csv", infer_schema_length=None)
    *columns, target = frame.get_columns()
    features = tuple(Feature(one.name, "number" if one.dtype.is_numeric() else "category") for one in columns)
    numbers = [one.cast(float).to_numpy() for one in columns if one.dtype.is_numeric()]
    texts = [one.cast(str).to_list() for one in columns if not one.dtype.is_numeric()]
    blocks = np.array(numbers, float), np.array(texts, object)
    table = Table(features, *(block.reshape(-1, len(frame)).T for block in blocks))
    if not classes:
        return Cases(table, target.cast(float).to_numpy())
    labels, solutions = np.unique(target.to_numpy(), return_inverse=True)
    return Cases(table, solutions, tuple(labels.tolist()))


def answer(model: BaseEstimator, cases: Cases, table: Table) -> Answers:
    """Fit a model on the cases, with categories one-hot encoded, and have it answer the table."""
    numbers = table.numbers.shape[1]
    encoder = make_column_transformer(
        (SimpleImputer(), list(range(numbers))),
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            list(range(numbers, len(table.features))),
        ),
    )
    learned, asked = (np.c_[one.numbers, one.categories] for one in (cases.table, table))
    fitted = make_pipeline(encoder, clone(model)).fit(learned, cases.solutions)
    return Answers(fitted.predict(asked))


def add_noise(truths: Array, mean: float, deviation: float, seed: int) -> tuple[Array, Array]:
    """ConfCBR's noise: solutions, and their confidences. One of confidence 0.9 is off by a tenth."""
    rng = np.random.default_rng(seed)
    confidence = rng.normal(mean, deviation, len(truths)).clip(0, 1)
    return truths * (1 + rng.choice([-1, 1], len(truths)) * (1 - confidence)), confidence


def print_table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
