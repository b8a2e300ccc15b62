"""Choosing a Gaussian process's similarity by marginal likelihood."""

import numpy as np

from casetwin_models.compiled import kernel
from casetwin_models.process import Similarity
from casetwin_models.table import Array

_PART, _PARTS, _STEPS = 500, 2, 25
# Logarithms of the two sizes, the noise, the doubt and the two overall scales: start, lowest and highest.
_SHARED = np.array([[0, -1, -2, 0, -0.5, -0.5], [-6, -6, -7, -4, -4, -4], [4, 4, 1, 4, 3, 4]])
_FIRMNESS = 2.0  # how firmly each axis keeps the scale that it came with


def likeliest(points: Array, outputs: Array, trust: Array, free: Array) -> Similarity:
    """The similarity that best explains the outputs. Only `free` axes change their relative scale.

    The cost is cubic in the cases, so the likelihood is summed over a few small, random parts.
    """
    from scipy.optimize import minimize

    count, dimensions = points.shape
    parts = np.array_split(np.random.default_rng(0).permutation(count), -(-count // _PART))[:_PARTS]
    start = np.r_[_SHARED[0], np.zeros(2 * dimensions)]
    firmness = np.r_[np.full(6, 0.5), np.full(2 * dimensions, _FIRMNESS)]

    def unpack(logs: Array) -> Similarity:
        both, rough = logs[6:].reshape(2, -1)
        scales = np.exp([logs[4] + both, logs[5] + both + rough - np.log(dimensions) / 2])
        return Similarity(scales.astype(np.float32), np.exp(logs[:2]), *np.exp(logs[2:4]).tolist())

    def loss(logs: Array) -> tuple[float, Array]:
        gradient = firmness * (logs - start)
        value = gradient @ (logs - start) / 2
        for part in parts:
            surprise, sizes, smooth, rough = _surprise(unpack(logs), points[part], outputs[part], trust[part])
            value += surprise
            gradient += np.r_[sizes, smooth.sum(), rough.sum(), (smooth + rough) * free, rough * free]
        return value, gradient

    bounds = [*_SHARED[1:].T, *[(-3, 3)] * (2 * dimensions)]
    options = {"maxfun": _STEPS, "maxiter": _STEPS, "ftol": 1e-4}
    return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x)


def _surprise(
    similarity: Similarity, points: Array, outputs: Array, trust: Array
) -> tuple[float, Array, Array, Array]:
    """The negative log likelihood of an output, and its slopes in the log sizes, noises and scales."""
    from scipy.linalg import lapack

    count, width = outputs.shape
    straight, along = (np.ascontiguousarray((points * scales).T) for scales in similarity.scales)
    distances, streets = np.zeros((2, count, count), np.float32)
    fill_distances(straight, along, distances, streets)
    smooth, rough = similarity.sizes.astype(np.float32)
    faded, roughly = smooth * np.exp(-distances), rough * np.exp(-streets)
    smoothly = faded * (1 + distances)
    matrix = np.add(smoothly, roughly, dtype=float)
    matrix[np.diag_indices(count)] += similarity.noises(trust) + 2e-5 * similarity.sizes.sum()
    factor = lapack.dpotrf(matrix.T, lower=1, overwrite_a=1)[0]
    volume = np.log(factor.diagonal()).sum()
    half = lapack.dtrtri(factor, lower=1, overwrite_c=1)[0]
    inverse = half.T @ half
    says = inverse @ outputs
    pull = (inverse.astype(np.float32) - (says / width).astype(np.float32) @ says.T.astype(np.float32)) / 2
    sizes = [(pull * smoothly).sum(), (pull * roughly).sum()]
    doubts = similarity.doubt * (1 - trust) ** 2
    sizes += [pull.diagonal() @ (similarity.noises(trust) - doubts), pull.diagonal() @ doubts]
    slopes = np.zeros((2, len(straight)))
    add_slopes(straight, along, pull * faded, pull * roughly, slopes)
    return float((says * outputs).sum() / width / 2 + volume), np.array(sizes), slopes[0], slopes[1]


@kernel
def fill_distances(straight: Array, along: Array, distances: Array, streets: Array) -> None:
    for row in range(len(distances)):
        for axis in range(len(straight)):
            x, y = straight[axis, row], along[axis, row]
            for other in range(len(distances)):
                gap = straight[axis, other] - x
                distances[row, other] += gap * gap
                streets[row, other] += abs(along[axis, other] - y)
        for other in range(len(distances)):
            distances[row, other] = np.sqrt(distances[row, other])


@kernel
def add_slopes(straight: Array, along: Array, smooth: Array, rough: Array, slopes: Array) -> None:
    for row in range(len(smooth)):
        for axis in range(len(straight)):
            x, y = straight[axis, row], along[axis, row]
            first = second = np.float32(0)
            for other in range(len(smooth)):
                gap = straight[axis, other] - x
                first += smooth[row, other] * gap * gap
                second += rough[row, other] * abs(along[axis, other] - y)
            slopes[0, axis] -= first
            slopes[1, axis] -= second
