"""Exact agglomerative clustering over an inverted index, without a pairwise matrix.

Every linkage is a function of the summed similarity of all pairs between two clusters. That sum is additive,
so a cluster's sums are those of its two children, down to the leaves, which query the index.
"""

from typing import Any, NamedTuple

import numpy as np

from storyfold.jit import jit_helper, jit_inline, jit_kernel
from storyfold.kernels.sparse_rows import Accumulator, TimeDecay, accumulate, compute_time_factor, pop_total
from storyfold.kernels.tokenizer import mix_hash


class InvertedIndex(NamedTuple):
    """Sparse rows sorted by date, the undated last, and the same entries by column."""

    indptr: np.ndarray
    posting_offsets: np.ndarray
    column_ends: np.ndarray
    """For each entry of each row, its offset in `rows` and `values`, and the end of its column."""
    rows: np.ndarray
    """The columns' postings, each column sorted by row and enclosed by -1."""
    values: np.ndarray
    days: np.ndarray
    dated_count: int
    window_starts: np.ndarray
    window_ends: np.ndarray
    """For each row, the range of dated rows within the horizon. Undated rows are compared with all."""
    decay: TimeDecay


class LinkageParameters(NamedTuple):
    """How the summed similarity of two clusters becomes their score."""

    divide_by_norm: bool = False
    """Divide by the norms of the clusters' summed vectors instead of by their sizes."""
    size_exponent: float = 0.0
    """Multiply by the ratio of the larger size to the smaller, to this power."""
    size_offset: float = 0.0
    """Added to both sizes in that ratio."""
    max_size_factor: float = 1.0
    duplicate_cosine: float = np.inf
    """In that ratio and in the prior, rows that merge at this cosine or more count as one."""
    prior_scale: float = 1.0
    prior_exponent: float = 0.0
    """Multiply by each cluster's prior: `prior_scale` times its `_compute_growth` to this power."""


class Clusters(NamedTuple):
    """A slot for each row, then one for each merge, and a sentinel whose score stays 0."""

    parents: np.ndarray
    """A union-find forest. An active cluster is its own parent."""
    sizes: np.ndarray
    distinct_counts: np.ndarray
    """The sizes, with near-duplicates counted once."""
    squared_norms: np.ndarray
    """Of the summed vector."""
    scales: np.ndarray
    size_terms: np.ndarray
    neighbors: np.ndarray
    scores: np.ndarray
    totals: np.ndarray
    """The nearest neighbor at the last search, with the pair's score and summed similarity."""


class SumCache(NamedTuple):
    """Clusters' summed similarities to other clusters. Each record starts with its cluster and length."""

    keys: np.ndarray
    totals: np.ndarray
    offsets: np.ndarray
    """The offset of each cluster's record, or 0."""
    entries_per_row: int
    shared_entries: int
    """A cluster may cache `entries_per_row` sums a row. One that can merge may use `shared_entries`."""

    @classmethod
    def allocate(cls, sizes: np.ndarray, entries_per_row: int, shared_entries: int) -> SumCache:
        """Allocate twice the limit, for gaps. Pages that are never written use no memory."""
        limit = min(shared_entries + (entries_per_row + 1) * int(sizes.sum()), len(sizes) ** 2)
        capacity, offsets = 2 * limit + 3 * len(sizes), np.zeros(2 * len(sizes), np.int64)
        return cls(np.empty(capacity, np.int32), np.empty(capacity), offsets, entries_per_row, shared_entries)


@jit_kernel
def hash_rows(indptr: np.ndarray, indices: np.ndarray, value_bits: np.ndarray, hashes: np.ndarray) -> None:
    """Mix each row's entries into `hashes`. Empty rows are not duplicates, so each gets its own hash."""
    for row in range(len(hashes)):
        total = np.uint64(0)
        for entry in range(indptr[row], indptr[row + 1]):
            total += mix_hash(np.uint64(indices[entry]) << np.uint64(32) | np.uint64(value_bits[entry]))
        hashes[row] = mix_hash(total) ^ hashes[row] if indptr[row + 1] > indptr[row] else np.uint64(row)


@jit_helper
def _accumulate_similarities(index: InvertedIndex, row: int, min_row: int, sums: Accumulator) -> int:
    """Add the row's similarity to itself and to each row from `min_row` on. Return the number of keys."""
    first, end = max(min_row, index.window_starts[row]), index.window_ends[row]
    rows, values, key_count = index.rows, index.values, 0
    entries = range(index.indptr[row], index.indptr[row + 1])
    # This loop has no branch, so the CPU prefetches all the row's columns at once.
    for entry in entries:
        offset = index.posting_offsets[entry]
        key_count = accumulate(sums, key_count, rows[offset], values[offset] * values[offset])
    for entry in entries:
        offset = index.posting_offsets[entry]
        value, before, after, last = values[offset], offset - 1, offset + 1, index.column_ends[entry] - 1
        while rows[before] >= first:
            key_count = accumulate(sums, key_count, rows[before], value * values[before])
            before -= 1
        while 0 <= rows[after] < end:
            key_count = accumulate(sums, key_count, rows[after], value * values[after])
            after += 1
        while end <= index.dated_count < len(index.days) and rows[last] >= index.dated_count:
            key_count = accumulate(sums, key_count, rows[last], value * values[last])
            last -= 1
    if row < index.dated_count:
        for other in sums.keys[:key_count]:
            sums.totals[other] *= compute_time_factor(index.decay, index.days[row] - index.days[other])
    return key_count


@jit_helper
def compute_linkage_terms(
    linkage: LinkageParameters, size: Any, distinct_count: Any, squared_norm: Any
) -> tuple[Any, Any]:
    """Return a cluster's scale and size term. From Python, the arguments may be arrays."""
    scale = (squared_norm + 1e-30) ** -0.5 if linkage.divide_by_norm else 1 / size
    prior = linkage.prior_scale * _compute_growth(distinct_count) ** linkage.prior_exponent
    return scale * prior, (distinct_count + linkage.size_offset) ** linkage.size_exponent


@jit_helper
def _compute_growth(size: Any) -> Any:
    """Return `1/size` up to a size of 3, and a value proportional to `size` from 4 to 30."""
    return np.minimum(np.maximum(size, 4.0), 30.0) / 4 / np.minimum(size, 3.0)


@jit_helper
def _select_neighbor(
    clusters: Clusters, linkage: LinkageParameters, cluster: int, sums: Accumulator, key_count: int
) -> None:
    """Set the cluster's nearest neighbor from `sums`, and clear `sums`."""
    size_term, scale, best_score = clusters.size_terms[cluster], clusters.scales[cluster], 0.0
    for key_index in range(key_count):
        other = sums.keys[key_index]
        total, other_term = pop_total(sums, other), clusters.size_terms[other]
        size_factor = min(max(size_term, other_term) / min(size_term, other_term), linkage.max_size_factor)
        score = total * scale * clusters.scales[other] * size_factor
        if score > best_score and other != cluster:
            clusters.neighbors[cluster], clusters.totals[cluster], best_score = other, total, score
    clusters.scores[cluster] = best_score


@jit_kernel
def find_nearest_neighbors(
    index: InvertedIndex,
    clusters: Clusters,
    linkage: LinkageParameters,
    start: int,
    stop: int,
    sums: Accumulator,
) -> None:
    """For each row from `start` to `stop`, find the nearest neighbor among the later rows."""
    for row in range(start, stop):
        _select_neighbor(clusters, linkage, row, sums, _accumulate_similarities(index, row, row + 1, sums))


@jit_helper
def _find_root(parents: np.ndarray, cluster: int) -> int:
    while parents[cluster] != cluster:
        parents[cluster] = parents[parents[cluster]]
        cluster = parents[cluster]
    return cluster


@jit_kernel
def merge_clusters(
    index: InvertedIndex,
    clusters: Clusters,
    linkage: LinkageParameters,
    threshold: float,
    cache: SumCache,
    row_sums: Accumulator,
    sums: Accumulator,
    heap: np.ndarray,
    stack: np.ndarray,
    children: np.ndarray,
    merge_scores: np.ndarray,
) -> int:
    """Merge the best pair until no score reaches `threshold`, and return the number of merges.

    Of any two clusters, one has searched for its neighbor since the other was created, so the top of the heap
    bounds the best score. If its neighbor is still active, it is the best pair, even with inversions.
    Otherwise it searches again. `heap` has two nodes for each slot of `clusters`, filled with the sentinel.
    """
    row_count, merge_count, cache_end, compaction_limit = len(index.days), 0, 1, 0
    parents, sizes, norms, scores = clusters.parents, clusters.sizes, clusters.squared_norms, clusters.scores
    distinct_counts = clusters.distinct_counts
    for row in range(row_count):
        _update_heap(heap, scores, row)
    while scores[heap[1]] >= threshold:
        cluster = heap[1]
        neighbor = clusters.neighbors[cluster]
        if parents[neighbor] == neighbor:
            merged = parents[cluster] = parents[neighbor] = row_count + merge_count
            children[merge_count, 0], children[merge_count, 1] = cluster, neighbor
            merge_scores[merge_count] = scores[cluster]
            sizes[merged] = sizes[cluster] + sizes[neighbor]
            norms[merged] = max(0.0, norms[cluster] + norms[neighbor] + 2 * clusters.totals[cluster])
            distinct_counts[merged] = distinct_counts[cluster] + distinct_counts[neighbor]
            cosine = clusters.totals[cluster] / np.sqrt(norms[cluster] * norms[neighbor] + 1e-30)
            if distinct_counts[merged] == 2 and cosine >= linkage.duplicate_cosine:
                distinct_counts[merged] = 1
            clusters.scales[merged], clusters.size_terms[merged] = compute_linkage_terms(
                linkage, sizes[merged], distinct_counts[merged], norms[merged]
            )
            scores[cluster] = 0
            _update_heap(heap, scores, cluster)
            scores[neighbor] = 0
            _update_heap(heap, scores, neighbor)
            cluster, merge_count = merged, merge_count + 1

        key_count = _sum_by_cluster(index, parents, children, cache, stack, cluster, row_sums, sums)
        if cache_end > compaction_limit:
            cache_end = _compact_cache(cache, cache_end)
            compaction_limit = 2 * cache_end
        has_capacity = cache_end + key_count < len(cache.keys)
        record_end = _write_record(cache, cache_end, cluster, sums, key_count) if has_capacity else cache_end
        _select_neighbor(clusters, linkage, cluster, sums, key_count)
        if key_count <= cache.entries_per_row * sizes[cluster] or (
            scores[cluster] >= threshold and record_end < cache.shared_entries
        ):
            cache_end = record_end
        else:
            cache.offsets[cluster] = 0
        _update_heap(heap, scores, cluster)
    return merge_count


@jit_helper
def _update_heap(heap: np.ndarray, scores: np.ndarray, cluster: int) -> None:
    """Propagate a changed score. The heap is a tournament tree: a node is the better of its children."""
    node = len(scores) + cluster
    heap[node] = cluster
    while node > 1:
        winner, sibling = heap[node], heap[node ^ 1]
        node >>= 1
        if scores[winner] == scores[sibling]:
            heap[node] = max(winner, sibling)
        else:
            heap[node] = winner if scores[winner] > scores[sibling] else sibling


@jit_inline
def _sum_by_cluster(
    index: InvertedIndex,
    parents: np.ndarray,
    children: np.ndarray,
    cache: SumCache,
    stack: np.ndarray,
    cluster: int,
    row_sums: Accumulator,
    sums: Accumulator,
) -> int:
    """Add the cluster's summed similarity to each active cluster, consuming its descendants' records."""
    row_count, key_count, stack_size, stack[0] = len(index.days), 0, 1, cluster
    while stack_size:
        stack_size -= 1
        node = stack[stack_size]
        start, cache.offsets[node] = cache.offsets[node], 0
        if start:
            for offset in range(start + 1, start + 1 + int(cache.totals[start])):
                root = _find_root(parents, cache.keys[offset])
                key_count = accumulate(sums, key_count, root, cache.totals[offset])
        elif node < row_count:
            for key_index in range(_accumulate_similarities(index, node, 0, row_sums)):
                row = row_sums.keys[key_index]
                key_count = accumulate(sums, key_count, _find_root(parents, row), pop_total(row_sums, row))
        else:
            stack[stack_size] = children[node - row_count, 0]
            stack[stack_size + 1] = children[node - row_count, 1]
            stack_size += 2
    return key_count


@jit_helper
def _write_record(cache: SumCache, start: int, cluster: int, sums: Accumulator, key_count: int) -> int:
    cache.offsets[cluster], cache.keys[start], cache.totals[start] = start, cluster, key_count
    for key_index in range(key_count):
        other = cache.keys[start + 1 + key_index] = sums.keys[key_index]
        cache.totals[start + 1 + key_index] = sums.totals[other]
    return start + 1 + key_count


@jit_helper
def _compact_cache(cache: SumCache, end: int) -> int:
    """Remove the consumed records, and return the new end of the cache."""
    source = target = 1
    while source < end:
        cluster, length = cache.keys[source], 1 + int(cache.totals[source])
        if cache.offsets[cluster] == source:
            cache.offsets[cluster] = target
            for offset in range(source, source + length):
                cache.keys[target], cache.totals[target] = cache.keys[offset], cache.totals[offset]
                target += 1
        source += length
    return target
