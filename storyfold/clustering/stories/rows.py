"""CSR rows as plain arrays. Importing SciPy would take a tenth of the command's time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from storyfold import parallel
from storyfold.kernels import sparse_rows
from storyfold.kernels.sparse_rows import Csr

_ENTRY = np.dtype([("index", "<u4"), ("value", "<f4")])


@dataclass(frozen=True, slots=True)
class CsrRows:
    """Row `i` has the indices and data from `indptr[i]` to `indptr[i + 1]`."""

    indptr: np.ndarray
    indices: np.ndarray
    """Features: uint32, and distinct within a row."""
    data: np.ndarray

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @classmethod
    def stack(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(
            build_indptr(np.concatenate([np.zeros(0, np.int64), *(part.row_lengths for part in parts)])),
            np.concatenate([np.zeros(0, np.uint32), *(part.indices for part in parts)]),
            np.concatenate([np.zeros(0, np.float32), *(part.data for part in parts)]),
        )

    @classmethod
    def from_bytes(cls, rows: Sequence[bytes]) -> Self:
        entries = np.frombuffer(b"".join(rows), _ENTRY)
        lengths = np.fromiter(map(len, rows), np.int64, len(rows)) // _ENTRY.itemsize
        return cls(build_indptr(lengths), entries["index"].copy(), entries["value"].copy())

    def to_bytes(self) -> list[bytes]:
        entries = np.empty(len(self.indices), _ENTRY)
        entries["index"], entries["value"] = self.indices, self.data
        packed, offsets = entries.tobytes(), (self.indptr * _ENTRY.itemsize).tolist()
        return [packed[offsets[row] : offsets[row + 1]] for row in range(len(self))]

    @property
    def arrays(self) -> Csr:
        """The form that kernels take."""
        return Csr(self.indptr, self.indices, self.data)

    @property
    def row_lengths(self) -> np.ndarray:
        return self.indptr[1:] - self.indptr[:-1]

    def repeat_per_entry(self, per_row: np.ndarray) -> np.ndarray:
        return per_row.repeat(self.row_lengths)

    def sum_per_row(self, per_entry: np.ndarray) -> np.ndarray:
        totals, is_nonempty = np.zeros(len(self), per_entry.dtype), self.row_lengths > 0
        totals[is_nonempty] = np.add.reduceat(per_entry, self.indptr[:-1][is_nonempty])
        return totals

    def take_rows(self, rows: np.ndarray) -> Self:
        lengths = self.row_lengths[rows]
        indptr = build_indptr(lengths)
        entries = (self.indptr[rows] - indptr[:-1]).repeat(lengths)
        entries += np.arange(len(entries))
        return type(self)(indptr, self.indices[entries], self.data[entries])

    def filter_entries(self, mask: np.ndarray) -> Self:
        indptr = build_indptr(self.sum_per_row(mask.astype(np.int32)))
        return type(self)(indptr, self.indices[mask], self.data[mask])

    def keep_largest(self, count: int) -> Self:
        """Return the `count` largest entries of each row, in their order. Data must be positive float32."""
        indptr = build_indptr(np.minimum(self.row_lengths, count))
        entries = np.empty(indptr[-1] + 1, np.int64)
        sparse_rows.select_largest(self.indptr, self.data.view(np.int32), count, entries)
        return type(self)(indptr, self.indices[entries[:-1]], self.data[entries[:-1]])

    def scale_rows(self, factors: np.ndarray) -> Self:
        return replace(self, data=self.data * self.repeat_per_entry(factors.astype(self.data.dtype)))

    def normalize(self) -> Self:
        norms = np.sqrt(self.sum_per_row(self.data**2))
        return self.scale_rows(1 / np.where(norms > 0, norms, 1))

    def sum_by_label(self, labels: np.ndarray) -> Self:
        """Return a row for each label from 0 to the highest: the sum of the rows that have it."""
        offsets = build_indptr(np.bincount(labels))
        table = sparse_rows.allocate_table(int(np.bincount(labels, self.row_lengths).max(initial=0)))
        sums = Csr(np.zeros_like(offsets), np.empty_like(self.indices), np.empty_like(self.data))
        sparse_rows.sum_rows(self.arrays, labels.argsort(kind="stable"), offsets, table, sums)
        return type(self)(sums.indptr, sums.indices[: sums.indptr[-1]], sums.data[: sums.indptr[-1]])

    def dot_pairs(self, rows: np.ndarray, other: Self, other_rows: np.ndarray) -> np.ndarray:
        """Return the dot product of each `rows[i]` with `other_rows[i]`. Pass the longer rows as `self`."""
        order, dots = rows.argsort(kind="stable"), np.empty(len(rows))
        rows, other_rows = rows[order].astype(np.int64), other_rows[order].astype(np.int64)
        max_length = self.row_lengths.max(initial=0)

        def compute_range(start: int, stop: int) -> None:
            table, chunk = sparse_rows.allocate_table(4 * max_length), slice(start, stop)
            sparse_rows.dot_rows(
                self.arrays, other.arrays, rows[chunk], other_rows[chunk], table, dots[chunk]
            )

        run_in_chunks(compute_range, len(rows), 50_000)
        dots[order] = dots.copy()
        return dots


def build_indptr(row_lengths: np.ndarray) -> np.ndarray:
    indptr = np.zeros(len(row_lengths) + 1, np.int64)
    np.add.accumulate(row_lengths, dtype=np.int64, out=indptr[1:])
    return indptr


def sort_unique(keys: np.ndarray) -> np.ndarray:
    """Return the distinct non-negative integers. `np.unique` hashes them, which is several times slower."""
    keys = np.sort(keys)
    return keys[np.diff(keys, prepend=-1) > 0]


def run_in_chunks(function: Callable[[int, int], None], count: int, chunk_size: int) -> None:
    """Call `function(start, stop)` on ranges that cover `count` items, in threads if there are several."""
    if count <= chunk_size:
        function(0, count)
        return
    with parallel.open_worker_pool() as threads:
        starts = range(0, count, chunk_size)
        list(threads.map(lambda start: function(start, min(start + chunk_size, count)), starts))
