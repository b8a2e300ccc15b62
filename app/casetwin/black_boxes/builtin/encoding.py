"""From the typed table to the numbers that an estimator takes, and from its output back to the target."""

from dataclasses import dataclass
from itertools import repeat

import numpy as np

from casetwin.black_boxes.shapes import Algorithm
from casetwin_models.table import Array, Table
from casetwin_models.validation import sample

TREES = ("gradient_boosting", "random_forest")
FEW = 32
"""A feature with up to this many categories can have a column for each."""
MOST_INDICATORS = 600
MOST_SIGNALS = 8
SMOOTHING = 10
FARTHEST = 1e9
"""In spreads from the centre. Nothing overflows, and the order of any real values survives."""
DAY = 86_400
CYCLES = np.array([DAY, 7 * DAY, 365.2425 * DAY])


@dataclass
class Encoder:
    """Its fields are its stored form.

    centre, scale : (numbers,) applied in float64, so that a large offset costs no precision.
    squash : whether long tails are pulled in, which a network needs.
    flagged : the numbers that have a column saying whether they are missing. None if NaN passes through.
    dates : the numbers whose time of day, week and year are added.
    categories, codes : for each category feature, its values, and (values + 1, columns) what stands for
        each. The last row is for any other value.
    """

    centre: Array
    scale: Array
    squash: bool
    flagged: Array | None
    dates: Array
    categories: list[list[str | None]]
    codes: list[Array]

    def __post_init__(self) -> None:
        self._positions = [{value: at for at, value in enumerate(values)} for values in self.categories]
        self._low, self._high = self.centre - FARTHEST * self.scale, self.centre + FARTHEST * self.scale

    def __call__(self, table: Table) -> Array:
        parts = self.numbers(table.numbers)
        for values, positions, codes in zip(table.categories.T, self._positions, self.codes, strict=False):
            parts.append(codes.take(list(map(positions.get, values, repeat(-1))), axis=0))
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def numbers(self, raw: Array) -> list[Array]:
        values = np.minimum(np.maximum(raw, self._low), self._high, order="C")
        values -= self.centre
        values /= self.scale
        if self.squash:
            np.arcsinh(values, out=values)
        parts = [values]
        if len(self.dates):
            angles = (raw[:, self.dates, None] % CYCLES * (2 * np.pi / CYCLES)).reshape(len(raw), -1)
            parts += [np.sin(angles), np.cos(angles) - 1]
        if self.flagged is not None:
            for part in parts:
                part[np.isnan(part)] = 0
            if len(self.flagged):
                parts.append(np.isnan(raw[:, self.flagged]))
        return parts


def width(algorithm: Algorithm, table: Table, classes: int) -> int:
    """About how many columns the table is encoded into."""
    signals = min(classes, MOST_SIGNALS) if classes > 2 else 1
    indicators = _indicators(algorithm, table, signals)
    sizes = [len(set(values)) for values in table.categories[sample(np.arange(len(table)), 2000)].T]
    encoded = sum(size if size <= indicators else indicators + signals for size in sizes)
    return int(table.numbers.shape[1]) + encoded


def _indicators(algorithm: Algorithm, table: Table, signals: int) -> int:
    """For each category feature. Trees need none if the target has one order to split categories by."""
    if algorithm in TREES and signals == 1:
        return 0
    return min(FEW, MOST_INDICATORS // max(1, int(table.categories.shape[1])))


def fit_encoder(algorithm: Algorithm, table: Table, signals: Array) -> tuple[Encoder, Array]:
    """The encoder, and the matrix to train on. `signals` : (rows, few) what the target looks like."""
    trees = algorithm in TREES
    some = table.numbers[sample(np.arange(len(table)), 50_000)]
    centre, scale = np.array([_spread(values, algorithm != "linear") for values in some.T]).reshape(-1, 2).T
    missing = np.isnan(table.numbers)
    types = [feature.type for feature in table.features if feature.type != "category"]
    dates = np.flatnonzero([kind == "datetime" for kind in types])
    flagged = None if trees else np.flatnonzero(missing.any(axis=0))
    indicators = _indicators(algorithm, table, signals.shape[1])
    fitted = [_fit_category(values, signals, indicators) for values in table.categories.T]
    categories, codes = [one[0] for one in fitted], [one[1] for one in fitted]
    encoder = Encoder(centre.copy(), scale.copy(), algorithm == "mlp", flagged, dates, categories, codes)
    parts = encoder.numbers(table.numbers) + [one[2] for one in fitted]
    matrix = np.concatenate(parts, axis=1, dtype=np.float32 if trees else np.float64)
    matrix[:, np.isnan(matrix).all(axis=0)] = 0
    return encoder, matrix


def _spread(values: Array, robust: bool) -> tuple[float, float]:
    values = values[~np.isnan(values)]
    if not len(values):
        return 0.0, 1.0
    low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
    deviation = float((values - median).std())
    if robust and high - low > deviation / FARTHEST:
        return median, (high - low) / 2.56  # a normal distribution's own deviation
    return median if robust or not deviation else values.mean(), deviation or 1.0


def _fit_category(values: Array, signals: Array, indicators: int) -> tuple[list[str | None], Array, Array]:
    """Indicators for the commonest categories and, if any is left without, each category's mean target."""
    positions = {value: at for at, value in enumerate(dict.fromkeys(values))}
    member = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
    counts = np.bincount(member, minlength=len(positions) + 1)
    commonest = np.argsort(-counts[:-1], kind="stable")[:indicators]
    codes = (np.arange(len(counts))[:, None] == commonest).astype(np.float32)
    if len(positions) <= indicators:
        return list(positions), codes, codes[member]
    codes = np.hstack([codes, _means(member, signals, len(counts))])
    columns = codes[member]
    if len(positions) > FEW:  # a rare category's mean would give away the row's own target
        folds = np.random.default_rng(0).integers(5, size=len(member))
        for held in (folds == fold for fold in range(5)):
            columns[held, len(commonest) :] = _means(member[~held], signals[~held], len(counts))[member[held]]
    return list(positions), codes, columns


def _means(member: Array, signals: Array, size: int) -> Array:
    """Signals have mean 0, to which the mean of a small category is drawn."""
    sums = np.column_stack([np.bincount(member, signal, size) for signal in signals.T])
    return np.asarray(sums / (np.bincount(member, minlength=size)[:, None] + SMOOTHING), np.float32)


def class_signals(classes: Array) -> Array:
    """(rows, few) standardised columns that tell the classes, numbered from 0, apart."""
    count = int(classes.max()) + 1
    if count > MOST_SIGNALS:
        points = np.random.default_rng(0).normal(size=(count, MOST_SIGNALS))
    else:
        points = np.eye(count)[:, int(count == 2) :]
    signals = points[classes]
    return np.asarray((signals - signals.mean(axis=0)) / np.maximum(signals.std(axis=0), 1e-9))


@dataclass
class Scaler:
    """Standardises a numeric target. With `knee` above 0, values past it are first put on a log scale."""

    knee: float
    centre: float
    scale: float

    def restore(self, outputs: Array) -> Array:
        values = outputs * np.float64(self.scale) + self.centre
        return self.knee * np.sinh(np.clip(values, 0, 100)) if self.knee else values


def fit_scaler(algorithm: Algorithm, target: Array) -> tuple[Scaler, Array]:
    """Squared error on a long-tailed target would serve the few largest cases at the cost of the rest."""
    knee = 0.0
    if algorithm != "linear" and target.min() >= 0 and (skew := _skew(target)) > 2:
        small = float(np.quantile(target[target > 0], 0.1))
        if abs(_skew(logged := np.arcsinh(target / small))) < skew / 2:
            knee, target = small, logged
    constant = target.min() == target.max()
    centre, scale = (float(target[0]), 0.0) if constant else (float(target.mean()), float(target.std()))
    return Scaler(knee, centre, scale), (target - centre) / (scale or 1.0)


def _skew(values: Array) -> float:
    return float((((values - values.mean()) / (values.std() or 1.0)) ** 3).mean())
