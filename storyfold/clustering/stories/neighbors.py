"""Approximate nearest-neighbor search among sparse rows, at a bounded cost for each query."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from storyfold.clustering.stories.rows import CsrRows, build_indptr, run_in_chunks
from storyfold.clustering.stories.vectors import Vectors
from storyfold.kernels.sparse_rows import (
    POSTING_LEVELS,
    Accumulator,
    Csr,
    Queries,
    TimeDecay,
    search_postings,
)

MAX_ROWS = 2**24
_ROW_MASK = (MAX_ROWS - 1) << 8
_QUERIES_PER_TASK = 4000


class Neighbors(NamedTuple):
    """Pairs of a query and a neighbor, with a lower bound on their similarity."""

    queries: np.ndarray
    ids: np.ndarray
    scores: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence[Neighbors]) -> Neighbors:
        empty = Neighbors(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32))
        return cls._make(np.concatenate(arrays) for arrays in zip(empty, *parts, strict=True))

    def select(self, selection: np.ndarray) -> Neighbors:
        return Neighbors(*(array[selection] for array in self))

    def keep_best(self, count: int) -> Neighbors:
        """Return the `count` best neighbors of each query, sorted by query and by descending score."""
        ranked = self.select(np.lexsort((-self.scores, self.queries)))
        ranks = np.arange(len(ranked.queries)) - np.searchsorted(ranked.queries, ranked.queries)
        return ranked.select(ranks < count)


@dataclass(frozen=True, slots=True)
class PostingIndex:
    """An immutable inverted index of unit rows. Rows are sorted by date, and postings by feature and row."""

    ids: np.ndarray
    days: np.ndarray
    postings: np.ndarray

    @classmethod
    def build(cls, ids: np.ndarray, vectors: Vectors) -> Self:
        rows, order = vectors.rows, np.argsort(vectors.days, kind="stable")
        if len(rows) > MAX_ROWS:
            raise ValueError(f"{len(rows):,} rows exceed MAX_ROWS ({MAX_ROWS:,})")
        postings = _pack_postings(rows, np.argsort(order))
        postings |= (rows.data * POSTING_LEVELS + 0.5).clip(1, POSTING_LEVELS).astype(np.int64)
        postings.sort()
        return cls(ids[order].astype(np.int64), vectors.days[order], postings)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        ids, days = (
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.days for part in parts]),
        )
        order = np.argsort(days, kind="stable")
        new_rows, starts = np.argsort(order) << 8, build_indptr(np.array([len(part.ids) for part in parts]))
        postings, end = np.empty(sum(len(part.postings) for part in parts), np.int64), 0
        for part, start in zip(parts, starts, strict=False):
            end += len(part.postings)
            rows = new_rows[start:][(part.postings & _ROW_MASK) >> 8]
            np.bitwise_or(part.postings & ~_ROW_MASK, rows, out=postings[end - len(rows) : end])
        postings.sort()
        return cls(ids[order], days[order], postings)

    @classmethod
    def from_bytes(cls, row_count: int, packed: bytes) -> Self:
        ids, days, postings = np.split(np.frombuffer(packed, "<i8").copy(), [row_count, 2 * row_count])
        return cls(ids, days.view("<f8"), postings)

    def to_bytes(self) -> bytes:
        return self.ids.tobytes() + self.days.tobytes() + self.postings.tobytes()


class NeighborSearch:
    """Unit query rows, prepared for searching any number of indexes.

    Each feature's postings are scanned outwards from the query's date. A query reads about twice its
    `scan_budget` of postings, most of them for its largest features, so rare features are read completely.
    """

    def __init__(
        self,
        queries: Vectors,
        decay: TimeDecay,
        neighbor_count: np.ndarray | int,
        scan_budget: np.ndarray | int,
    ) -> None:
        self._queries, self._decay = queries, decay
        self.has_undated_queries = bool(np.isnan(queries.days).any())
        self._indptr = build_indptr(np.zeros(len(queries.days), np.int64) + neighbor_count)
        self._scan_budgets = np.zeros(len(queries.days)) + scan_budget
        # Binary searches are several times as fast in sorted order.
        entries = queries.rows.indices.astype(np.int64) << 32 | np.arange(len(queries.rows.indices))
        entries.sort()
        self._entry_order = entries & 0xFFFFFFFF

    def search(self, index: PostingIndex, nearest_rows: np.ndarray | None = None) -> Neighbors:
        """Return each query's best rows. `nearest_rows` is where scans start; by default, at its date."""
        rows, days = self._queries
        if nearest_rows is None:
            nearest_rows = np.searchsorted(index.days, days)
        offsets = np.empty(len(rows.indices), np.int64)
        keys = _pack_postings(rows, nearest_rows)[self._entry_order]
        offsets[self._entry_order] = np.searchsorted(index.postings, keys)
        queries, size = Queries(rows.arrays, days, offsets, self._scan_budgets), self._indptr[-1]
        best = Csr(self._indptr, np.zeros(size, np.uint32), np.zeros(size, np.float32))

        def search_range(start: int, stop: int) -> None:
            sums = Accumulator.allocate(len(index.ids))
            search_postings(index.postings, index.days, self._decay, queries, start, stop, sums, best)

        run_in_chunks(search_range, len(rows), _QUERIES_PER_TASK)
        found = best.data.nonzero()[0]
        query_rows = np.asarray(self._indptr[1:].searchsorted(found, side="right"))
        return Neighbors(query_rows, index.ids[best.indices[found]], best.data[found])


def _pack_postings(rows: CsrRows, row_numbers: np.ndarray) -> np.ndarray:
    return rows.indices.astype(np.int64) << 32 | rows.repeat_per_entry(row_numbers << 8)
