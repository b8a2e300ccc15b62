"""Approximate neighbours from faiss's HNSW graph, for case bases too large to search exactly."""

from importlib import import_module

import numpy as np

from casetwin_models.results import MAX_CASES
from casetwin_models.table import Array

# Its type stubs describe the C++ signatures, not the Python ones that are called here.
faiss = import_module("faiss")

_LINKS, _BUILD_BREADTH = 16, 64
_BREADTHS = (32, 48, 64, 80, 96, 128, 192, 256, 512)
_TRIALS, _RECALL = 300, 0.96


class Graph:
    def __init__(self, stored: bytes) -> None:
        self._index = faiss.deserialize_index(np.frombuffer(stored, np.uint8))
        self._breadth = self._index.hnsw.efSearch

    @staticmethod
    def build(points: Array) -> bytes:
        """A graph that searches just broadly enough to recall the neighbours of the cases added last."""
        index = faiss.IndexHNSWSQ(points.shape[1], faiss.ScalarQuantizer.QT_fp16, _LINKS)
        index.hnsw.efConstruction = _BUILD_BREADTH
        index.train(points)
        first, last = np.split(points, [len(points) - min(_TRIALS, len(points) // 10)])
        index.add(first)
        # Distances are compared instead of cases, because duplicates tie. The slack covers float16.
        farthest = faiss.knn(last, first, MAX_CASES)[0][:, -1:] * 1.002 + 1e-5
        for breadth in _BREADTHS:
            index.hnsw.efSearch = breadth
            if (index.search(last, MAX_CASES)[0] <= farthest).mean() >= _RECALL:
                break
        index.add(last)
        return bytes(faiss.serialize_index(index))

    def stored(self) -> bytes:
        return bytes(faiss.serialize_index(self._index))

    def find(self, points: Array, k: int, allowed: Array | None) -> tuple[Array, Array]:
        """As `search.find`, among the cases whose bit is set in `allowed`. A row may come back short."""
        settings = faiss.SearchParametersHNSW(efSearch=max(self._breadth, k))
        if allowed is not None:
            settings.sel = selector = faiss.IDSelectorBitmap(allowed)  # noqa: F841 (keeps it alive)
        squares, cases = self._index.search(points, k, params=settings)
        return cases, np.sqrt(squares)
