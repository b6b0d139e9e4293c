"""Sums, dot products and neighbor search for CSR rows whose indices are 32-bit hashes."""

from typing import NamedTuple

import numpy as np

from storyfold.jit import jit_helper, jit_kernel

POSTING_LEVELS = 255
"""A posting is 64 bits: 32 of feature, 24 of row, and 8 of a value from 0 to 1 in this many steps."""


class Csr(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


class Accumulator(NamedTuple):
    """A sparse accumulator: a sum for each key, and the list of the keys that were added to."""

    totals: np.ndarray
    is_listed: np.ndarray
    keys: np.ndarray

    @classmethod
    def allocate(cls, key_count: int) -> Accumulator:
        return cls(np.zeros(key_count), np.zeros(key_count, np.uint8), np.zeros(key_count + 1, np.int32))


class TimeDecay(NamedTuple):
    """Similarity is multiplied by a factor that falls from 1 towards `floor`, and is 0 past `horizon`."""

    floor: float
    half_life: float
    horizon: float


@jit_helper
def accumulate(sums: Accumulator, key_count: int, key: int, amount: float) -> int:
    """Add `amount` to the total of `key`, and return the new number of listed keys."""
    sums.keys[key_count] = key
    key_count += 1 - sums.is_listed[key]
    sums.is_listed[key] = 1
    sums.totals[key] += amount
    return key_count


@jit_helper
def pop_total(sums: Accumulator, key: int) -> float:
    total = sums.totals[key]
    sums.totals[key] = sums.is_listed[key] = 0
    return total


@jit_helper
def compute_time_factor(decay: TimeDecay, gap_days: float) -> float:
    """Return the factor for a gap in days, or 1 if the gap is NaN."""
    if np.isnan(gap_days):
        return 1.0
    if abs(gap_days) > decay.horizon:
        return 0.0
    return decay.floor + (1 - decay.floor) * np.exp2(-abs(gap_days) / decay.half_life)


def allocate_table(max_entry_count: int) -> np.ndarray:
    """Return an empty hash table for `find_slot`, for rows of at most `max_entry_count` entries."""
    return np.full(4 << int(max_entry_count).bit_length(), -1, np.int32)


@jit_helper
def find_slot(table: np.ndarray, mask: int, indices: np.ndarray, row_start: int, feature: np.uint32) -> int:
    """Return the slot of `table` that holds the feature's offset in `indices`, or else a free slot.

    Offsets below `row_start` count as free, so the table needs no clearing while rows come in order.
    """
    slot = int(feature) & mask
    while table[slot] >= row_start and indices[table[slot]] != feature:
        slot = (slot + 1) & mask
    return slot


@jit_helper
def _get_mask(entry_count: int) -> int:
    """Short rows use only the start of the table, which stays in the cache."""
    size = 4
    while size < 4 * entry_count:
        size *= 2
    return size - 1


@jit_kernel
def sum_rows(rows: Csr, members: np.ndarray, offsets: np.ndarray, table: np.ndarray, output: Csr) -> None:
    """Write the sum of the rows `members[offsets[i]:offsets[i + 1]]` as row `i` of `output`."""
    entry_count = 0
    for group in range(len(offsets) - 1):
        row_start, input_count = entry_count, 0
        for row in members[offsets[group] : offsets[group + 1]]:
            input_count += rows.indptr[row + 1] - rows.indptr[row]
        mask = _get_mask(input_count)
        for row in members[offsets[group] : offsets[group + 1]]:
            for entry in range(rows.indptr[row], rows.indptr[row + 1]):
                feature = rows.indices[entry]
                slot = find_slot(table, mask, output.indices, row_start, feature)
                if table[slot] < row_start:
                    table[slot], output.indices[entry_count] = entry_count, feature
                    output.data[entry_count] = 0
                    entry_count += 1
                output.data[table[slot]] += rows.data[entry]
        output.indptr[group + 1] = entry_count


@jit_kernel
def dot_rows(
    left: Csr, right: Csr, left_rows: np.ndarray, right_rows: np.ndarray, table: np.ndarray, dots: np.ndarray
) -> None:
    """Write the dot product of each pair of rows. `left_rows` must be sorted."""
    hashed_row, row_start, mask = -1, 0, 0
    for pair in range(len(dots)):
        if left_rows[pair] != hashed_row:
            hashed_row = left_rows[pair]
            row_start, row_end = left.indptr[hashed_row], left.indptr[hashed_row + 1]
            mask = min(_get_mask(4 * (row_end - row_start)), len(table) - 1)
            for entry in range(row_start, row_end):
                table[find_slot(table, mask, left.indices, row_start, left.indices[entry])] = entry
        total = 0.0
        for entry in range(right.indptr[right_rows[pair]], right.indptr[right_rows[pair] + 1]):
            match = table[find_slot(table, mask, left.indices, row_start, right.indices[entry])]
            if match >= row_start:
                total += left.data[match] * right.data[entry]
        dots[pair] = total


@jit_helper
def _count_at_least(values: np.ndarray, bound: int) -> int:
    count, bound32 = np.int32(0), np.int32(bound)
    for index in range(len(values)):
        count = np.int32(count + np.int32(values[index] >= bound32))
    return int(count)


@jit_kernel
def select_largest(indptr: np.ndarray, keys: np.ndarray, count: int, entries: np.ndarray) -> None:
    """Write the offsets of each row's `count` largest non-negative int32 keys. Earlier ones win a tie.

    The cutoff is found by bisection, whose counting loop is vectorized. `entries` needs one spare element.
    """
    entry_count = 0
    for row in range(len(indptr) - 1):
        row_keys, cutoff, step = keys[indptr[row] : indptr[row + 1]], 0, 1 << 30
        selected_count = len(row_keys)
        while step and selected_count > count:
            candidate_count = _count_at_least(row_keys, cutoff + step)
            if candidate_count >= count:
                cutoff, selected_count = cutoff + step, candidate_count
            step >>= 1
        tie_count = count - _count_at_least(row_keys, cutoff + 1)
        for index in range(len(row_keys)):
            entries[entry_count] = indptr[row] + index
            tie_count -= row_keys[index] == cutoff
            entry_count += (row_keys[index] > cutoff) | (row_keys[index] == cutoff) & (tie_count >= 0)


@jit_kernel
def add_to_buckets(buckets: np.ndarray, features: np.ndarray, amount: int) -> None:
    """`np.add.at` for hashed features, without the GIL. The length of `buckets` is a power of 2."""
    for feature in features:
        buckets[feature & (len(buckets) - 1)] += amount


class Queries(NamedTuple):
    rows: Csr
    days: np.ndarray
    offsets: np.ndarray
    """For each entry, the offset in the postings around which to scan."""
    scan_budgets: np.ndarray
    """For each unit row, the postings to read in each direction, shared by the entries' squared values."""


@jit_kernel
def search_postings(
    postings: np.ndarray,
    days: np.ndarray,
    decay: TimeDecay,
    queries: Queries,
    start: int,
    stop: int,
    sums: Accumulator,
    neighbors: Csr,
) -> None:
    """Fill the rows of `neighbors`, which start as zeros, with each query's best rows and their scores."""
    for query in range(start, stop):
        key_count = 0
        for entry in range(queries.rows.indptr[query], queries.rows.indptr[query + 1]):
            feature, value = queries.rows.indices[entry], queries.rows.data[entry]
            offset, radius = queries.offsets[entry], 1 + int(queries.scan_budgets[query] * value * value)
            first, end = offset, offset
            while first > max(offset - radius, 0) and (postings[first - 1] >> 32) & 0xFFFFFFFF == feature:
                first -= 1
            while (
                end < min(offset + radius + 1, len(postings))
                and (postings[end] >> 32) & 0xFFFFFFFF == feature
            ):
                end += 1
            for posting in postings[first:end]:
                key_count = accumulate(sums, key_count, (posting >> 8) & 0xFFFFFF, value * (posting & 0xFF))
        first, last = neighbors.indptr[query], neighbors.indptr[query + 1] - 1
        for row in sums.keys[:key_count]:
            score = pop_total(sums, row) / POSTING_LEVELS
            if score > neighbors.data[last]:
                score *= compute_time_factor(decay, queries.days[query] - days[row])
            if score > neighbors.data[last]:
                rank = last
                while rank > first and neighbors.data[rank - 1] < score:
                    neighbors.indices[rank] = neighbors.indices[rank - 1]
                    neighbors.data[rank] = neighbors.data[rank - 1]
                    rank -= 1
                neighbors.indices[rank], neighbors.data[rank] = row, score
