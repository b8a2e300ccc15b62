"""From a table's raw values to points, between which distance is dissimilarity."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from casetwin_models.cases import Cases
from casetwin_models.compiled import Stored, row_kernel
from casetwin_models.ranges import LARGEST, Doubt, keeps_growing, novelty, usual_range
from casetwin_models.table import Array, Table
from casetwin_models.validation import sample

_COMMON = 16  # values of a category that get an axis each
_SHARED = 8  # axes on which all rarer values get a random corner each
UNSEEN, _NEVER_MISSING = -1, -2


class Encoded(NamedTuple):
    """Points, each with the `Doubt` about its values, the feature concerned, and how grave it is (1 up)."""

    points: Array
    doubts: Array
    doubted: Array
    excess: Array


@dataclass
class Encoder(Stored):
    """Gives each feature some axes, and keeps the weighted axes that matter.

    A number has two: its value, with long tails drawn in, and whether it is missing. A category's
    codes never depend on the target, which would leak a held-out case's solution into its own point.

    scales : (numbers, 8) centre, spread, mean and deviation after asinh, usual low and high, the
        most that is told apart (for counters and dates), and whether it was ever missing.
    vocabulary : each category's values, the commonest first.
    layouts : (categories, 3) first row in `vectors`, number of axes, and whether new values are usual.
    positions : each number's, then each category's position among the features.
    axes, weights, owners : (dimensions,) the axes kept, their weights and their features' positions.
    """

    scales: Array
    vocabulary: list[list[str | None]]
    layouts: Array
    vectors: Array
    positions: Array
    axes: Array
    weights: Array
    owners: Array
    _codes: list[dict[str | None, int]] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self._codes = [
            {None: _NEVER_MISSING} | {value: code for code, value in enumerate(values)}
            for values in self.vocabulary
        ]

    @classmethod
    def fit(cls, cases: Cases, units: Array | None = None) -> "Encoder":
        """An encoder with every axis that varies, all of the same weight.

        units : (cases,) what is held out together; by default each case alone.
        """
        table = cases.table
        numbers = [at for at, feature in enumerate(table.features) if feature.type != "category"]
        categories = [at for at, feature in enumerate(table.features) if feature.type == "category"]
        scales = np.zeros((len(numbers), 8))
        varies: list[bool] = []
        for row, at, values in zip(scales, numbers, table.numbers.T, strict=True):
            row[:] = _scale(values, table.features[at].type == "datetime" or keeps_growing(values, cases))
            known = values[~np.isnan(values)]
            varies += [len(known) > 0 and np.ptp(known) > 0, 0 < len(known) < len(values)]

        vocabulary, layouts, vectors = [], [], [np.zeros((0, _COMMON + _SHARED), np.float32)]
        for values in table.categories.T:
            counts = Counter(values.tolist()).most_common()
            block, width = _vectors(len(counts))
            open_ended = novelty(values, units) > 0.01
            vocabulary.append([value for value, _ in counts])
            layouts.append((sum(map(len, vectors)), width, open_ended))
            vectors.append(block)
            varies += [len(counts) > 1] * width
        positions = np.array(numbers + categories, np.int64)
        owners = np.repeat(positions, [2] * len(numbers) + [width for _, width, _ in layouts])
        axes = np.flatnonzero(varies) if any(varies) else np.zeros(1, np.int64)
        layout = np.array(layouts, np.int64).reshape(-1, 3)
        weights = np.ones(len(axes))
        return cls(
            scales, vocabulary, layout, np.concatenate(vectors), positions, axes, weights, owners[axes]
        )

    def weighted(self, kept: Array, weights: Array) -> "Encoder":
        """The encoder with only some of its axes, and with these weights on them."""
        return replace(self, axes=self.axes[kept], weights=weights, owners=self.owners[kept])

    def codes(self, table: Table) -> Array:
        """(rows, categories) each value's position in the vocabulary; `UNSEEN` for a new one."""
        if not self._codes:
            return np.empty((len(table), 0), np.int64)
        rows = table.categories.tolist()
        codes = [
            known.get(value, UNSEEN) for row in rows for known, value in zip(self._codes, row, strict=True)
        ]
        return np.array(codes, np.int64).reshape(len(rows), len(self._codes))

    def encode(self, table: Table) -> Encoded:
        numbers = np.array(table.numbers, np.float64, order="C")
        rows = len(numbers)
        points = np.empty((rows, len(self.axes)), np.float32)
        encoded = Encoded(points, np.zeros(rows, np.int64), np.empty(rows, np.int64), np.empty(rows))
        plain = np.empty(2 * len(self.scales) + self.vectors.shape[1] * len(self.layouts))
        tables = (self.scales, self.layouts, self.vectors, self.positions, self.axes, self.weights)
        _encode(numbers, self.codes(table), *tables, plain, *encoded)
        return encoded


def _scale(values: Array, growing: bool) -> tuple[float, ...]:
    known = values[~np.isnan(values)]
    if not len(known):
        return 0, 1, 0, 1, -np.inf, np.inf, np.inf, True
    known = np.clip(known, -LARGEST, LARGEST)
    low, high = usual_range(known)
    some = sample(known, 50_000)
    # Means of the middle values are as robust as medians, and give no single case's value away.
    quarter = len(some) // 4
    centre = float(np.sort(some)[quarter : len(some) - quarter].mean())
    away = np.abs(some - centre)
    spread = 2 * float(np.median(away[away > 0])) if away.any() else float(known.std()) or 1.0
    spread = max(spread, 0.05 * float(np.quantile(away, 0.95)))
    drawn = np.arcsinh((some - centre) / spread)
    most = known.max() + 1e-3 * spread if growing else np.inf
    missing = len(known) < len(values)
    return centre, spread, drawn.mean(), drawn.std() or 1, low, np.inf if growing else high, most, missing


def _vectors(values: int) -> tuple[Array, int]:
    """Each value's place on its category's axes, and how many axes those are. A new value lies at 0."""
    vectors = np.zeros((values, _COMMON + _SHARED), np.float32)
    if values <= 2:
        vectors[:, 0] = [0.7, -0.7][:values]
        return vectors, 1
    np.fill_diagonal(vectors[:_COMMON], 1)
    if values <= _COMMON:
        return vectors, values
    vectors[_COMMON:, _COMMON:] = np.random.default_rng(0).normal(
        0, _SHARED**-0.5, (values - _COMMON, _SHARED)
    )
    return vectors, _COMMON + _SHARED


@row_kernel
def _encode(
    numbers: Array, codes: Array, scales: Array, layouts: Array, vectors: Array, positions: Array,
    axes: Array, weights: Array, plain: Array, points: Array, doubts: Array, doubted: Array, excess: Array,
) -> None:  # fmt: skip
    for row in range(len(points)):
        doubt, feature, worst = Doubt.NONE.value, -1, 0.0
        for at in range(len(scales)):
            value, low, high = numbers[row, at], scales[at, 4], scales[at, 5]
            if math.isnan(value):
                plain[2 * at], plain[2 * at + 1] = 0.0, 1.0
                if not scales[at, 7] and worst < 1:
                    doubt, feature, worst = Doubt.NEVER_MISSING.value, at, 1.0
                continue
            value = min(max(value, -LARGEST), LARGEST)
            away = min(max((min(value, scales[at, 6]) - scales[at, 0]) / scales[at, 1], -1e12), 1e12)
            drawn = math.copysign(math.log(abs(away) + math.sqrt(away * away + 1)), away)
            plain[2 * at], plain[2 * at + 1] = (drawn - scales[at, 2]) / scales[at, 3], 0.0
            if value < low or value > high:
                reach = abs((low if value < low else high) - scales[at, 0]) / scales[at, 1]
                grave = min(max(abs(away) / max(reach, 1.0), 1.0), 1e3)
                if grave > worst:
                    doubt, feature, worst = Doubt.OUT_OF_RANGE.value, at, grave
        axis = 2 * len(scales)
        for at in range(len(layouts)):
            code = codes[row, at]
            for step in range(layouts[at, 1]):
                plain[axis + step] = vectors[layouts[at, 0] + code, step] if code >= 0 else 0.0
            axis += layouts[at, 1]
            if worst < 1 and (code == _NEVER_MISSING or (code == UNSEEN and not layouts[at, 2])):
                doubt = Doubt.NEW_CATEGORY.value if code == UNSEEN else Doubt.NEVER_MISSING.value
                feature, worst = len(scales) + at, 1.0
        for at in range(len(axes)):
            points[row, at] = plain[axes[at]] * weights[at]
        doubts[row], excess[row] = doubt, max(worst, 1.0)
        doubted[row] = positions[feature] if doubt else -1
