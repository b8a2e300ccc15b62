"""Nearest neighbours from a k-d tree whose leaves are scanned by SIMD.

Where the tree cannot prune, it costs no more than brute force. Every case has a key (its solution,
or the unit that it is held out with), and a search takes only keys inside or outside a range.
"""

from typing import NamedTuple

import numpy as np

from casetwin_models.compiled import kernel
from casetwin_models.table import Array

LEAF = 64
_ONE = np.uint64(1)  # unsigned positions spare the check for negative ones
EXACT = 1 << 40
"""A budget of leaves that never runs out."""


class Tree(NamedTuple):
    """Node i has children 2i and 2i + 1; the root is 1, and the last half of the nodes are leaves.

    blocks : (leaves, dimensions, LEAF) coordinates; infinite in unused or hidden places.
    cases : (leaves, LEAF) the case in each place, or -1.
    boxes : (nodes, 2, dimensions) the lowest and highest coordinates under each node.
    """

    blocks: Array
    cases: Array
    boxes: Array


class Keys(NamedTuple):
    """Each place's key, and for each node its lowest and highest key and a bit for each label under it."""

    values: Array
    ranges: Array
    bits: Array


def arrange(points: Array, rows: Array) -> Array:
    """(leaves, LEAF) the rows, split again and again along their widest axis."""
    leaves = -(-len(rows) // LEAF)
    under = _upward(np.ones(leaves, np.int64), np.add)
    cases = np.full((leaves, LEAF), -1, np.int32)
    pending = [(1, rows)]
    while pending:
        node, rows = pending.pop()
        if node >= leaves:
            cases[node - leaves, : len(rows)] = np.sort(rows)
            continue
        axis = points[rows[:: 1 + len(rows) // 256]].var(axis=0).argmax()
        cut = under[2 * node] * LEAF
        rows = rows[np.argpartition(points[rows, axis], cut)]
        pending += [(2 * node, rows[:cut]), (2 * node + 1, rows[cut:])]
    return cases


def plant(points: Array, cases: Array) -> Tree:
    blocks = np.empty((len(cases), points.shape[1], LEAF), np.float32)
    for axis in range(points.shape[1]):
        blocks[:, axis] = np.where(cases < 0, np.nan, points[cases, axis])
    low, high = (_upward(pick.reduce(blocks, axis=2), pick) for pick in (np.fmin, np.fmax))
    blocks.transpose(0, 2, 1)[cases < 0] = np.inf
    return Tree(blocks, cases, np.stack([low, high], axis=1))


def hide(tree: Tree, cases: Array) -> None:
    tree.blocks.transpose(0, 2, 1)[np.isin(tree.cases, cases)] = np.inf


def keyed(tree: Tree, keys: Array, labels: bool = False) -> Keys:
    """Attach one key a case. With `labels`, a search for one label skips the nodes that lack it."""
    places = np.where(tree.cases < 0, tree.cases[:, :1], tree.cases)
    values = keys[places].astype(float)
    ranges = [_upward(pick.reduce(values, axis=1), pick) for pick in (np.minimum, np.maximum)]
    bits = 1 << (keys[places].astype(np.int64) % 63) if labels else np.full((len(values), 1), -1)
    return Keys(values, np.stack(ranges, axis=1), _upward(np.bitwise_or.reduce(bits, axis=1), np.bitwise_or))


def _upward(leaves: Array, combine: np.ufunc) -> Array:
    """A figure for every node, from those of the leaves."""
    nodes = np.concatenate([np.zeros_like(leaves), leaves])
    end = len(leaves)
    while end > 1:
        start = (end + 1) // 2
        nodes[start:end] = combine(nodes[2 * start : 2 * end : 2], nodes[2 * start + 1 : 2 * end : 2])
        end = start
    return nodes


def find(
    tree: Tree, keys: Keys, points: Array, ranges: Array, inside: bool, k: int, budget: int
) -> tuple[Array, Array]:
    """The k nearest cases to each point and their distances, padded with -1 and infinity.

    ranges : (rows, 2) the keys to take, if `inside`, or else to leave out. A row of NaN is not searched.
    budget : once k cases are found, stop after this many leaves.
    """
    cases, distances = np.empty((len(points), k), np.int64), np.empty((len(points), k), np.float32)
    scratch = np.empty(LEAF, np.float32), np.empty(LEAF, np.int64), np.empty(LEAF, np.float32)
    _find(*tree, *keys, points, ranges, inside, budget, cases, distances, *scratch)
    return cases, distances


@kernel
def _lowest_bit(bits: int) -> np.uint64:
    """The position of the lowest set bit. The compiler knows this loop, and makes one instruction of it."""
    place, below = np.uint64(0), ~bits & (bits - 1)
    while below:
        below &= below - 1
        place += _ONE
    return place


@kernel
def _find(
    blocks: Array, places: Array, boxes: Array, keys: Array, key_ranges: Array, key_bits: Array,
    points: Array, ranges: Array, inside: bool, budget: int, cases: Array, distances: Array,
    squares: Array, stack: Array, gaps: Array,
) -> None:  # fmt: skip
    leaves, dimensions, last, zero = len(blocks), blocks.shape[1], cases.shape[1] - 1, np.float32(0)
    for row in range(len(points)):
        cases[row], distances[row] = -1, np.inf
        low, high = ranges[row, 0], ranges[row, 1]
        bits = 1 << (int(low) % 63) if inside and low == high and 0 <= low < 1e9 else -1
        depth, visits, worst, found = int(low == low), 0, np.float32(np.inf), 0
        stack[0], gaps[0] = 1, zero
        while depth and (visits < budget or found <= last):
            depth -= 1
            node = stack[depth]
            least, most = key_ranges[node, 0], key_ranges[node, 1]
            if inside:
                barren = most < low or least > high or not key_bits[node] & bits
            else:
                barren = least >= low and most <= high
            if barren or gaps[depth] >= worst:
                continue
            if node < leaves:
                left = right = zero
                for axis in range(dimensions):
                    x = points[row, axis]
                    gap = max(boxes[2 * node, 0, axis] - x, x - boxes[2 * node, 1, axis], zero)
                    left += gap * gap
                    gap = max(boxes[2 * node + 1, 0, axis] - x, x - boxes[2 * node + 1, 1, axis], zero)
                    right += gap * gap
                nearer = int(right < left)
                stack[depth], gaps[depth] = 2 * node + 1 - nearer, max(left, right)
                stack[depth + 1], gaps[depth + 1] = 2 * node + nearer, min(left, right)
                depth += 2
                continue

            leaf = node - leaves
            visits += 1
            block = blocks[leaf]
            for place in range(LEAF):
                squares[place] = zero
            for axis in range(0, dimensions - 2, 3):  # three at once, for fewer passes over the sums
                x, y, z = points[row, axis], points[row, axis + 1], points[row, axis + 2]
                xs, ys, zs = block[axis], block[axis + 1], block[axis + 2]
                for place in range(LEAF):
                    squares[place] += (xs[place] - x) ** 2 + (ys[place] - y) ** 2 + (zs[place] - z) ** 2
            for axis in range(dimensions - dimensions % 3, dimensions):
                x = points[row, axis]
                for place in range(LEAF):
                    squares[place] += (block[axis, place] - x) ** 2
            # A bit for each place that is near enough: SIMD finds them, with no branch to guess wrong.
            near = 0
            for place in range(LEAF):
                near |= int(squares[place] < worst) << place
            while near:
                spot = _lowest_bit(near)
                near &= near - 1
                square = squares[spot]
                if square < worst and (low <= keys[leaf, spot] <= high) == inside:
                    at = np.uint64(min(found, last))
                    while at and distances[row, at - _ONE] > square:
                        cases[row, at], distances[row, at] = cases[row, at - _ONE], distances[row, at - _ONE]
                        at -= _ONE
                    cases[row, at], distances[row, at] = places[leaf, spot], square
                    worst = distances[row, last]
                    found += 1
        for rank in range(last + 1):
            distances[row, rank] = np.sqrt(distances[row, rank])
