"""A second similarity: cases are alike when randomised trees put them in the same leaves."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored, kernel
from casetwin_models.table import Array

LEAF_CASES = 16  # a leaf of one class can hold thousands; a few of them say the same


@dataclass
class Forest(Stored):
    """Extra trees in flat arrays. Each leaf lists its cases, whether or not the tree learned from them.

    roots : (trees,) each tree's first node.
    nodes : (nodes, 2) a split's axis and right child (the left one is the next node), or for a
        leaf, -1 less its number of cases and where they start in `members`.
    """

    roots: Array
    nodes: Array
    thresholds: Array
    members: Array

    @classmethod
    def grow(cls, points: Array, targets: Array, rows: Array, bags: Array, least: int) -> "Forest":
        """A tree for each (cases,) mask in `bags`. Integer targets are classes; `rows` name the cases.

        A node is split from `least` cases up. A limit on leaf size would end a branch at any lopsided draw.
        """
        from sklearn import config_context
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        classes = targets.dtype.kind == "i"
        kind: Callable[..., ExtraTreeRegressor] = ExtraTreeClassifier if classes else ExtraTreeRegressor
        if not classes:
            targets = (targets - targets.mean()) / (targets.std() or 1.0)
        random = np.random.RandomState(0)
        roots, nodes, thresholds, members, first_node, first_member = [], [], [], [], 0, 0
        for number, bag in enumerate(bags):
            share = 1.0 if number % 2 else 0.33  # sharp trees and diverse ones each suit some data
            model = kind(min_samples_split=least, max_features=share, random_state=random)
            with config_context(skip_parameter_validation=True):
                tree = model.fit(points[bag], targets[bag].astype(float), check_input=False).tree_
            shuffled = random.permutation(len(rows))
            leaves = tree.apply(points)[shuffled]
            order = np.argsort(leaves, kind="stable")
            sizes = np.bincount(leaves, minlength=tree.node_count)
            place = np.arange(len(rows)) - (np.cumsum(sizes) - sizes)[leaves[order]]
            sizes = np.minimum(sizes, LEAF_CASES)
            split = np.c_[tree.feature, tree.children_right + first_node]
            listing = np.c_[-1 - sizes, np.cumsum(sizes) - sizes + first_member]
            roots.append(first_node)
            nodes.append(np.array(np.where(tree.feature[:, None] < 0, listing, split), np.int32))
            thresholds.append(tree.threshold.astype(np.float32))
            members.append(rows[shuffled[order[place < LEAF_CASES]]].astype(np.int32))
            first_node, first_member = first_node + tree.node_count, first_member + int(sizes.sum())
        return cls(np.array(roots, np.int32), *map(np.concatenate, (nodes, thresholds, members)))

    def leaves(self, points: Array) -> Array:
        """(rows, trees, 2) where the cases that share each point's leaf start and end in `members`."""
        spans = np.empty((len(points), len(self.roots), 2), np.int32)
        _descend(
            self.roots, self.nodes, self.thresholds, points, spans, np.empty((2, len(self.roots)), np.uint32)
        )
        return spans


@kernel
def _descend(
    roots: Array, nodes: Array, thresholds: Array, points: Array, spans: Array, pending: Array
) -> None:
    # All trees step down together and without branches, so that their waits for memory overlap.
    # Unsigned positions spare numba its check for negative ones.
    for row in range(len(points)):
        point, count = points[row], len(roots)
        for tree in range(count):
            pending[0, tree], pending[1, tree] = roots[tree], tree
        while count:
            kept = np.uint64(0)
            for at in range(count):
                node, owner = pending[0, at], pending[1, at]
                axis, right = nodes[node, 0], nodes[node, 1]
                spans[row, owner, 0], spans[row, owner, 1] = right, right - 1 - axis  # stands once at a leaf
                beyond = point[np.uint32(max(axis, 0))] > thresholds[node]
                pending[0, kept], pending[1, kept] = node + 1 + beyond * (right - node - 1), owner
                kept += np.uint64(axis >= 0)
            count = int(np.int64(kept))
