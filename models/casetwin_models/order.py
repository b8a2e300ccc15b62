"""Noticing time order or groups that nobody declared."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from casetwin_models.cases import Cases
from casetwin_models.encoding import Encoder
from casetwin_models.table import Array

_MOST_TRIED = 3_000
_RUN = 50  # rows tried together: picking single rows from a large file would break its groups up
_WORSE = 1.1  # how much harder blocks must be before shuffling counts as flattery


def inspect_order(cases: Cases, count: int) -> tuple[Array | None, str]:
    """Each case's block, one of `count`, if those must be held out instead of shuffled rows; and why."""
    # Cases from review were added one by one, and say nothing of the file's order.
    rows = np.arange(len(cases)) if cases.chance is None else np.flatnonzero(np.isnan(cases.chance))
    solutions, classes = cases.solutions[rows], cases.labels is not None
    blocks = np.arange(len(cases)) * count // len(cases)
    harmless = "Cases were shuffled: adjacent rows are alike, but holding out blocks is no harder."
    if len(rows) > 1 and _sorted_by_target(solutions, classes):
        harmless = "Cases were shuffled: they are sorted by their target, which is no order in time."
        if not classes:
            return None, harmless
        for label in np.unique(cases.solutions):  # the rows of one class may still come in groups
            own = cases.solutions == label
            blocks[own] = (np.arange(own.sum()) * count // own.sum() + label) % count
    if len(np.unique(blocks[rows])) < 3 or not _neighbours_alike(solutions, classes):
        return None, "Cases were shuffled, because adjacent rows are no more alike than any others."
    rows = rows[np.arange(len(rows)) // _RUN % -(-len(rows) // _MOST_TRIED) == 0]
    tried = cases.take(rows)
    points = Encoder.fit(tried).encode(tried.table).points
    blocked = _error(points, tried.solutions, classes, blocks[rows])
    shuffled = _error(points, tried.solutions, classes, np.random.default_rng(0).permutation(blocks[rows]))
    noise = np.std(blocked - shuffled) / np.sqrt(len(rows))
    if blocked.mean() <= max(_WORSE * shuffled.mean(), shuffled.mean() + 2 * noise):
        return None, harmless
    return blocks, (
        "Contiguous blocks were held out, because the rows seem ordered or grouped: adjacent rows are "
        f"alike, and shuffling hid {1 - shuffled.mean() / blocked.mean():.0%} of a trial model's error. "
        "Declare a time or group column to say which."
    )


def _sorted_by_target(solutions: Array, classes: bool) -> bool:
    """Whether nine rows in ten lie in one sorted run, which allows for cases added later."""
    steps = np.diff(solutions)
    if classes:
        starts = np.r_[0, np.flatnonzero(steps) + 1]
        longest = np.zeros(solutions.max() + 1, int)
        np.maximum.at(longest, solutions[starts], np.diff(np.r_[starts, len(solutions)]))
        return bool(longest.sum() >= 0.9 * len(solutions))
    runs = (np.diff(np.r_[-1, np.flatnonzero(turns), len(steps)]).max() for turns in (steps < 0, steps > 0))
    return bool(max(runs) >= 0.9 * len(solutions))


def _neighbours_alike(solutions: Array, classes: bool) -> bool:
    """Whether solutions a few rows apart are correlated beyond chance. Series may be interleaved."""
    _, codes, counts = np.unique(solutions, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(counts) - counts / 2)[codes]
    ranks = (ranks - ranks.mean()) / (ranks.std() or 1.0)
    chance = float(((counts / len(codes)) ** 2).sum())
    for lag in range(1, min(25, len(codes) // 4)):
        if classes:
            alike = ((codes[lag:] == codes[:-lag]).mean() - chance) / max(1 - chance, 1e-9)
        else:
            alike = (ranks[lag:] * ranks[:-lag]).mean()
        if alike > max(0.05, (3 if lag == 1 else 4) / np.sqrt(len(codes))):
            return True
    return False


def _error(points: Array, solutions: Array, classes: bool, folds: Array) -> Array:
    """A small forest's error on each case while its fold is held out."""
    forest = ExtraTreesClassifier if classes else ExtraTreesRegressor
    errors = np.zeros(len(folds))
    for fold in np.unique(folds):
        test = folds == fold
        model = forest(8, min_samples_leaf=2, max_features=0.5, random_state=0)
        answers = model.fit(points[~test], solutions[~test]).predict(points[test])
        errors[test] = answers != solutions[test] if classes else abs(answers - solutions[test])
    return errors
