"""Approximate neighbours from faiss's HNSW graph, for case bases too large to search exactly."""

import faiss
import numpy as np

from casetwin_models.table import Array

_LINKS, _BUILD_BREADTH, _BREADTH = 16, 48, 48


class Graph:
    def __init__(self, stored: bytes) -> None:
        self._index = faiss.deserialize_index(np.frombuffer(stored, np.uint8))

    @staticmethod
    def build(points: Array) -> bytes:
        index = faiss.IndexHNSWSQ(points.shape[1], faiss.ScalarQuantizer.QT_fp16, _LINKS)
        index.hnsw.efConstruction = _BUILD_BREADTH
        index.train(points)
        index.add(points)
        return bytes(faiss.serialize_index(index))

    def stored(self) -> bytes:
        return bytes(faiss.serialize_index(self._index))

    def find(self, points: Array, k: int, allowed: Array | None) -> tuple[Array, Array]:
        """As `search.find`, among the cases whose bit is set in `allowed`. A row may come back short."""
        settings = faiss.SearchParametersHNSW(efSearch=max(_BREADTH, 2 * k))
        if allowed is not None:
            settings.sel = selector = faiss.IDSelectorBitmap(allowed)  # noqa: F841 (keeps it alive)
        squares, cases = self._index.search(points, k, params=settings)
        return cases, np.sqrt(squares)
