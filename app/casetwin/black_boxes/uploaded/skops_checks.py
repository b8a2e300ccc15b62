"""Opening a skops file: a fixed list of types, and a check of the indices that compiled code trusts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import skops.io
from sklearn.ensemble._forest import BaseForest
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.neighbors import BallTree, KDTree
from sklearn.tree._tree import Tree

from casetwin.files.schema import listed
from casetwin.problems import Invalid
from casetwin_models.table import Array

TRUSTED = [
    "builtins.object",
    "functools.partial",
    "numpy.dtype",
    "numpy.number",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils.validation.check_array",
]
"""Beyond what skops trusts by itself."""


def open_estimator(file: bytes) -> Any:
    if unknown := sorted(set(skops.io.get_untrusted_types(data=file)) - set(TRUSTED)):
        raise Invalid(
            f"The file holds {listed(unknown)}, which casetwin does not load. Upload a search's "
            "`best_estimator_`; export any other such model to ONNX, or use a remote or supplied black box."
        )
    estimator = skops.io.loads(file, trusted=TRUSTED)
    for part, width in parts(estimator):
        if not _is_sound(part, width):
            raise Invalid("A tree in this file points outside itself. Save the model again.")
        options = getattr(part, "__dict__", {})
        if isinstance(options.get("input"), str) and options["input"] != "content":
            raise Invalid("A vectorizer in this model would read files. Fit it with input='content'.")
        if options.get("memory") is not None:  # a pipeline's cache folder, on another machine
            part.memory = None
    return estimator


def parts(root: Any) -> Iterator[tuple[Any, int]]:
    """Every object inside, with the number of columns that the estimator around it is given."""
    waiting, seen = [(root, 0, False)], set()
    while waiting:
        part, width, fixed = waiting.pop()
        if (id(part), width) in seen:
            continue
        seen.add((id(part), width))
        yield part, width
        if isinstance(part, dict):
            inside = list(part.values())
        elif isinstance(part, list | tuple | set):
            inside = list(part)
        elif isinstance(part, np.ndarray):
            inside = list(part.flat) if part.dtype == object else []
        else:
            options = {} if isinstance(part, type) else getattr(part, "__dict__", {})
            inside, width = list(options.values()), width if fixed else options.get("n_features_in_", width)
            # These hand their own columns to their trees, unchecked.
            fixed = isinstance(part, BaseForest | BaseGradientBoosting)
        waiting += [(item, width, fixed) for item in inside if not isinstance(item, str | int | float)]


def _is_sound(part: Any, width: int) -> bool:
    if isinstance(part, Tree):
        if not 0 < part.node_count <= part.capacity:
            return False
        left = part.children_left
        return _branches_hold(left != -1, left, part.children_right, part.feature, width)
    if isinstance(part, TreePredictor):
        nodes = part.nodes
        sets = nodes["bitset_idx"][nodes["is_categorical"] != 0]
        return _within(sets, 0, len(part.raw_left_cat_bitsets)) and _branches_hold(
            nodes["is_leaf"] == 0, nodes["left"], nodes["right"], nodes["feature_idx"], width
        )
    if isinstance(part, KDTree | BallTree):
        points, order, nodes, bounds = part.get_arrays()
        ends = np.concatenate([nodes["idx_start"], nodes["idx_end"]])
        return (
            _within(order, 0, len(points))
            and _within(ends, 0, len(order) + 1)
            and _within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, 0, len(nodes))
            and bounds.shape[1:] == (len(nodes), points.shape[1])
        )
    return True


def _branches_hold(branch: Array, left: Array, right: Array, feature: Array, width: int) -> bool:
    """Children come after their parent, so no walk leaves the tree or goes round in it."""
    after, size = np.flatnonzero(branch) + 1, len(branch)
    children = all(_within(side[branch], after, size) for side in (left, right))
    return size > 0 and children and _within(feature[branch], 0, width)


def _within(indices: Array, start: Array | int, stop: int) -> bool:
    return bool(((indices >= start) & (indices < stop)).all())
