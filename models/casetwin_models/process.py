"""A Gaussian process over the cases: an opinion in which every case has a say, by its similarity.

Similarity has two terms, each with its own scale for every axis: a smooth one (Matérn 3/2 on Euclidean
distance), and a rough one (exponential on city-block distance) that follows steps and near-duplicates.
"""

from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored, kernel
from casetwin_models.memory import Queries
from casetwin_models.table import Array
from casetwin_models.validation import Validation

_BLOCK = 64


@dataclass
class Similarity(Stored):
    """How alike two cases' solutions are expected to be.

    scales : (2, dimensions) float32, and sizes : (2,) of the smooth and the rough term.
    noise, doubt : the variance of a trusted solution, and how much more an untrusted one has.
    """

    scales: Array
    sizes: Array
    noise: float
    doubt: float

    def noises(self, trust: Array) -> Array:
        return np.asarray(self.noise / np.maximum(trust, 1e-3) + self.doubt * (1 - trust) ** 2)

    def worth(self, trust: Array) -> Array:
        """A case's weight among others: 1 if fully trusted, and less as its noise outgrows their spread."""
        return np.asarray(trust / (1 + self.doubt * (1 - trust) ** 2 / (self.noise + 0.02)))

    def among(self, points: Array) -> Array:
        """(points, points) their similarities."""
        blocks = in_blocks(points)
        matrix = np.empty((len(points), len(blocks) * _BLOCK))
        self.weigh(points, blocks, np.empty((0, matrix.shape[1])), matrix)
        return matrix[:, : len(points)]

    def weigh(self, points: Array, blocks: Array, says: Array, matrix: Array | None = None) -> Array:
        """(rows, outputs) the sum of the anchors' (outputs, anchors) `says`, each by its similarity."""
        sums = np.empty((len(points), len(says)))
        matrix = np.empty((1, says.shape[1])) if matrix is None else matrix
        _weigh(points, blocks, self.scales, self.sizes, says, matrix, sums)
        return sums


def in_blocks(points: Array) -> Array:
    """(blocks, dimensions, 64) the points, padded with zeros and laid out for SIMD."""
    padded = np.pad(points, ((0, -len(points) % _BLOCK), (0, 0)))
    return padded.reshape(-1, _BLOCK, points.shape[1]).transpose(0, 2, 1).copy()


@dataclass
class Targets(Stored):
    """Solutions as the process sees them: standardised indicators of labels, or numbers with less skew.

    origin : a number is first replaced by the logarithm of its distance above this, if given.
    """

    n_labels: int | None
    origin: float | None
    mean: Array
    deviation: float

    @classmethod
    def fit(cls, solutions: Array, n_labels: int | None) -> "Targets":
        origin = None
        if n_labels is None and np.ptp(solutions):
            origins = solutions.min() - solutions.std() * np.array([0.03, 0.1, 0.3, 1, 3, 100])
            logs = np.log(solutions - origins[:, None])
            logs -= logs.mean(axis=1, keepdims=True)
            origin = float(origins[np.argmin(abs((logs**3).mean(axis=1)) / logs.std(axis=1) ** 3)])
        plain = cls(n_labels, origin, np.zeros(1), 1.0).of(solutions)
        return cls(n_labels, origin, plain.mean(axis=0), float(np.sqrt(plain.var(axis=0).mean())) or 1.0)

    def of(self, solutions: Array) -> Array:
        """(cases, outputs). Two labels take one output."""
        if self.n_labels is not None:
            plain = solutions[:, None] == np.arange(int(self.n_labels == 2), self.n_labels)
        else:
            plain = (solutions if self.origin is None else np.log(solutions - self.origin))[:, None]
        return np.asarray((plain - self.mean) / self.deviation)

    def back(self, outputs: Array) -> Array:
        """(rows, outputs) values, or scores of labels from about 0 to 1."""
        plain = outputs * self.deviation + self.mean
        return np.asarray(plain if self.origin is None else np.exp(plain) + self.origin)


@dataclass
class Process(Stored):
    """anchors : positions of the cases that have a say: all, or a sample of a large case base."""

    similarity: Similarity
    targets: Targets
    anchors: Array
    blocks: Array
    says: Array

    @classmethod
    def fit(
        cls, similarity: Similarity, targets: Targets, anchors: Array, points: Array, solutions: Array,
        trust: Array, validation: Validation,
    ) -> "Process":  # fmt: skip
        """The arrays cover all cases. A solution that is trusted less is taken as noisier."""
        from scipy.linalg import cho_solve, cholesky, lapack

        outputs, blocks = targets.of(solutions[anchors]), in_blocks(points[anchors])
        matrix = similarity.among(points[anchors])
        noise = similarity.noises(trust[anchors]) + 1e-6 * similarity.sizes.sum()
        matrix[np.diag_indices(len(anchors))] += noise

        def solve(kept: Array) -> tuple[Array, Array]:
            part = matrix if kept.all() else matrix[np.ix_(kept, kept)]
            factor = cholesky(part.T, lower=True, check_finite=False)
            says = np.zeros((outputs.shape[1], len(blocks) * _BLOCK))
            says[:, np.flatnonzero(kept)] = cho_solve((factor, True), outputs[kept], check_finite=False).T
            return says, factor

        says, factor = solve(np.ones(len(anchors), bool))
        process = cls(similarity, targets, anchors, blocks, says)
        if validation.kind == "shuffled":  # leaving one case out has a closed form
            inverse = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
            precision = np.einsum("ij,ij->j", inverse, inverse)
            process._left_out = outputs - says.T[: len(anchors)] / precision[:, None]
        else:
            folds, forward = validation.folds[anchors], validation.kind == "time"
            # The first period is never tested, but as neighbours its cases need an opinion too.
            process._by_fold = {
                fold: solve(folds < fold if forward and fold else folds != fold)[0]
                for fold in np.unique(validation.folds).tolist()
            }
        return process

    def __post_init__(self) -> None:
        self._left_out = np.empty((0, 0))
        self._by_fold: dict[int, Array] = {}

    def opinions(self, queries: Queries) -> Array:
        """(rows, outputs) as `Targets.back`."""
        points, rows, validation = queries.points, queries.rows, queries.validation
        if rows is None or validation is None:
            return self.targets.back(self.similarity.weigh(points, self.blocks, self.says))
        outputs = np.empty((len(rows), len(self.says)))
        for fold, says in self._by_fold.items():
            own = validation.folds[rows] == fold
            outputs[own] = self.similarity.weigh(points[own], self.blocks, says)
        if not self._by_fold:
            own = np.isin(rows, self.anchors)
            outputs[own] = self._left_out[np.searchsorted(self.anchors, rows[own])]
            outputs[~own] = self.similarity.weigh(points[~own], self.blocks, self.says)
        return self.targets.back(outputs)


@kernel
def _fade(x: float) -> float:
    """exp(-x) to eight digits, in a form that SIMD can take."""
    u = min(x, 32.0) * (-1 / 256)
    y = 1 + u * (1 + u * (1 / 2 + u * (1 / 6 + u * (1 / 24 + u * (1 / 120 + u * (1 / 720))))))
    for _ in range(8):
        y *= y
    return y


@kernel
def _weigh(
    points: Array, blocks: Array, scales: Array, sizes: Array, says: Array, matrix: Array, sums: Array
) -> None:
    squares, streets = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    smooth, rough = sizes[0], sizes[1]
    for row in range(len(points)):
        similar = matrix[row % len(matrix)]
        for block in range(len(blocks)):
            for place in range(_BLOCK):
                squares[place] = streets[place] = 0
            for axis in range(points.shape[1]):
                x, straight, along = points[row, axis], scales[0, axis] * scales[0, axis], scales[1, axis]
                for place in range(_BLOCK):
                    gap = blocks[block, axis, place] - x
                    squares[place] += straight * gap * gap
                    streets[place] += along * abs(gap)
            part = similar[block * _BLOCK :]
            for place in range(_BLOCK):
                distance = min(float(np.sqrt(squares[place])), 32.0)
                part[place] = smooth * (1 + distance) * _fade(distance) + rough * _fade(float(streets[place]))
        for output in range(len(says)):
            total = 0.0
            for anchor in range(says.shape[1]):
                total += similar[anchor] * says[output, anchor]
            sums[row, output] = total
