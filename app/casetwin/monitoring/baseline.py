"""What a version keeps of its cases, to tell later which features have drifted."""

from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.special import chdtrc, xlogy

from casetwin.files.schema import Schema
from casetwin.monitoring.bins import MISSING, MOST, Bins
from casetwin.monitoring.shapes import Drift
from casetwin_models.cases import Cases
from casetwin_models.table import Array
from casetwin_models.twin import Twin

CELLS = 45_000
FEWEST_ROWS, MOST_ROWS = 300, 1500
FEWEST_COMPARED = 30
LEAST_DISTANCE = 0.1
RISK = 0.001
"""How often a set of queries that are like the cases may have a feature named as drifted."""

ZERO = ord("A")


def rows_for(features: int) -> int:
    """How many rows a sample may have. Wide rows cost more to read."""
    return max(FEWEST_ROWS, min(MOST_ROWS, CELLS // features))


class Baseline(BaseModel):
    """A random sample of the held-out cases, with each value reduced to its bin."""

    bins: dict[str, Bins]
    cases: list[str]
    """For each feature, a character for each case: its bin."""
    answers: list[int] | None
    """The position of the black box's label for each case."""

    def placed(self) -> Array:
        """(cases, features) bins."""
        return np.frombuffer("".join(self.cases).encode(), np.uint8).reshape(len(self.cases), -1).T - ZERO


def describe(twin: Twin, cases: Cases, schema: Schema) -> dict[str, Any]:
    held_out = twin.held_out_
    chosen = np.random.default_rng(0).permutation(len(held_out))[: rows_for(len(twin.features))]
    columns = cases.table.take(held_out.rows[chosen]).columns()
    bins = {name: Bins.of(schema.column(name).type, values) for name, values in columns.items()}
    return Baseline(
        bins=bins,
        cases=[(bins[name].place(columns[name]) + ZERO).astype(np.uint8).tobytes().decode() for name in bins],
        answers=None if twin.labels is None else held_out.solutions[chosen].astype(int).tolist(),
    ).model_dump()


def spread(placed: Array) -> Array:
    """(features, bins) counts of (rows, features) bins."""
    features = placed.shape[1]
    return np.bincount((placed + np.arange(features) * MOST).ravel(), minlength=features * MOST).reshape(
        -1, MOST
    )


def compare(cases: Array, queries: Array) -> tuple[Array, Array] | None:
    """From two spreads, each feature's distance and whether it has drifted: by much, and beyond chance."""
    counts = np.stack([cases, queries])
    sizes = counts[:, :1].sum(axis=2, keepdims=True)
    if sizes.min() < FEWEST_COMPARED:
        return None
    distance = np.abs(cases / sizes[0] - queries / sizes[1]).sum(axis=1) / 2
    # The G-test. Pearson's would take one query in a rare bin for proof.
    pooled = counts.sum(axis=0)
    expected = np.maximum(pooled, 1) * sizes / sizes.sum()
    statistic = 2 * xlogy(counts, counts / expected).sum(axis=(0, 2))
    chance = chdtrc(np.maximum((pooled > 0).sum(axis=1) - 1, 1), np.maximum(statistic, 0))
    return distance, (distance >= LEAST_DISTANCE) & (chance < RISK / len(cases))


def drift(names: list[str], cases: Array, queries: Array) -> list[Drift]:
    if (compared := compare(cases, queries)) is None:
        return []
    found = [
        Drift(
            feature=name,
            distance=distance,
            drifted=drifted,
            missing_share=now[MISSING] / now.sum(),
            missing_share_in_cases=then[MISSING] / then.sum(),
        )
        for name, distance, drifted, then, now in zip(names, *compared, cases, queries, strict=True)
    ]
    return sorted(found, key=lambda feature: -feature.distance)
