"""Agglomerative clustering in near-linear time, for inputs on which the exact engine would be quadratic.

Each pass finds a few neighbors for each cluster, scores those pairs exactly, merges over that sparse graph
and sums the merged vectors. A missing edge counts as 0, so a pass underestimates scores. Passes therefore
start at a high threshold, where merges are certain, and the exact engine finishes once it is affordable.
"""

from typing import NamedTuple

import numpy as np

from storyfold.clustering.stories.dendrogram import Dendrogram
from storyfold.clustering.stories.engine import (
    HORIZON_DAYS,
    LINKAGES,
    TIME_DECAY,
    Nodes,
    compute_time_factors,
    group_duplicates,
    merge_nodes,
    sum_nodes,
)
from storyfold.clustering.stories.neighbors import NeighborSearch, PostingIndex
from storyfold.clustering.stories.rows import CsrRows, build_indptr, sort_unique
from storyfold.clustering.stories.vectors import Vectors

DUPLICATE_COSINE = 0.7
# Near-duplicates count once: copies of a wire item are no large story. The prior is lowest for a cluster of
# 3 or 4 articles, which is usually a whole event, whereas a large story has several aspects that must merge.
_NEWS_LINKAGES = LINKAGES | {
    "story": LINKAGES["story"]._replace(
        size_exponent=0.25,
        size_offset=1.0,
        duplicate_cosine=DUPLICATE_COSINE,
        prior_scale=1.04,
        prior_exponent=0.2,
    )
}

_EXACT_PRODUCTS, _EXACT_PRODUCTS_PER_ROW = 20_000_000, 5000
"""The exact engine runs if it needs at most this many products of two entries, plus this many a row."""
_SAMPLE_SIZE = 1000
_MAX_PASSES, _EARLY_THRESHOLD_FACTOR = 10, 2.5
_MIN_EARLY_FRACTION, _MIN_FINAL_FRACTION = 0.15, 0.1
"""Passes at the higher threshold, and then at the final one, repeat while they merge these fractions."""
_NEIGHBOR_COUNT, _MAX_NEIGHBOR_COUNT, _SCAN_BUDGET = 16, 500, 300


class Leaves(NamedTuple):
    """Groups of rows that start as one cluster."""

    labels: np.ndarray
    distinct_counts: np.ndarray
    """For each label, its number of rows with near-duplicates counted once."""


def agglomerate_approximately(
    vectors: Vectors, threshold: float, linkage: str, initial: Leaves | None = None
) -> Dendrogram:
    """Cluster as `agglomerate` does, but with `_NEWS_LINKAGES`, and exactly if that is affordable."""
    parameters = _NEWS_LINKAGES[linkage]
    if initial is None:
        leaves, nodes = group_duplicates(vectors)
    else:
        ones = np.ones(len(vectors.days))
        leaves, nodes = sum_nodes(Nodes(*vectors, ones, ones), *initial)
    dendrogram = Dendrogram(leaves, np.zeros((0, 2), np.int64), np.zeros(0))
    node_ids, is_early = np.arange(len(nodes.sizes)), True
    for pass_number in range(1, _MAX_PASSES + 1):
        node_count = len(nodes.sizes)
        if is_exact := _is_exact_affordable(nodes, len(leaves)):
            children, scores, distinct_counts = merge_nodes(nodes, threshold, parameters)
        else:
            graph, squared_norms = _build_neighbor_graph(nodes), nodes.rows.sum_per_row(nodes.rows.data**2)
            children, scores, distinct_counts = merge_nodes(graph, threshold, parameters, squared_norms)
            early_count = int(np.argmax(np.append(scores, 0) < _EARLY_THRESHOLD_FACTOR * threshold))
            is_early &= early_count >= _MIN_EARLY_FRACTION * node_count and pass_number < _MAX_PASSES
            if is_early:
                children, scores = children[:early_count], scores[:early_count]
        first_id = dendrogram.leaf_count + len(dendrogram.scores)
        node_ids = np.concatenate([node_ids, first_id + np.arange(len(scores))])
        all_children = np.concatenate([dendrogram.children, node_ids[children]])
        dendrogram = Dendrogram(leaves, all_children, np.concatenate([dendrogram.scores, scores]))
        if is_exact or len(scores) < _MIN_FINAL_FRACTION * node_count:
            break
        roots = Dendrogram(np.arange(node_count), children, scores).find_roots()
        labels, nodes = sum_nodes(nodes, roots, distinct_counts)
        root_ids, node_ids = node_ids[roots], np.empty(len(nodes.sizes), np.int64)
        node_ids[labels] = root_ids
    return dendrogram


def find_duplicates(unit_rows: CsrRows) -> np.ndarray:
    """Return whether each row is a near-duplicate of the previous one, as it is in leaf order."""
    previous = np.arange(len(unit_rows) - 1)
    return np.append(False, unit_rows.dot_pairs(previous, unit_rows, previous + 1) >= DUPLICATE_COSINE)


def _build_neighbor_graph(nodes: Nodes) -> Nodes:
    """Return nodes whose dot products are the summed similarities of neighbors, and 0 for other pairs."""
    rows, days, sizes, _ = nodes
    node_count, unit_vectors = len(rows), Vectors(rows.normalize(), days)
    node_numbers = np.arange(node_count)
    neighbor_counts = np.minimum(_NEIGHBOR_COUNT + sizes, _MAX_NEIGHBOR_COUNT).astype(np.int64)
    search = NeighborSearch(unit_vectors, TIME_DECAY, neighbor_counts, _SCAN_BUDGET * sizes**0.75)
    first, second, _ = search.search(PostingIndex.build(node_numbers, unit_vectors), node_numbers)
    del search, unit_vectors

    # Each pair once, with the longer row first.
    ranks = rows.row_lengths * node_count + node_numbers
    pairs = np.where(ranks[first] > ranks[second], first * node_count + second, second * node_count + first)
    first, second = np.divmod(sort_unique(pairs[first != second]), node_count)
    sums = rows.dot_pairs(first, rows, second) * compute_time_factors(TIME_DECAY, days[first] - days[second])

    # In the graph's incidence matrix, with entries of √weight, the dot product of two rows is their weight.
    endpoints = np.concatenate([first, second])
    edges = np.argsort(endpoints) % max(len(sums), 1)
    indptr = build_indptr(np.bincount(endpoints, minlength=node_count))
    incidence = CsrRows(indptr, edges.astype(np.uint32), np.sqrt(sums)[edges])
    return nodes._replace(rows=incidence, days=np.full(node_count, np.nan))


def _is_exact_affordable(nodes: Nodes, row_count: int) -> bool:
    """Estimate from a sample how many pairs of entries share a feature within the time horizon."""
    node_count, limit = len(nodes.sizes), _EXACT_PRODUCTS + _EXACT_PRODUCTS_PER_ROW * row_count
    if node_count * len(nodes.rows.indices) <= limit:
        return True
    sample_size = min(node_count, _SAMPLE_SIZE)
    sample = np.argsort(np.arange(node_count) * 0.6180339887498949 % 1)[:sample_size]
    rows, days = Vectors(nodes.rows, nodes.days).take_rows(sample)
    periods = rows.repeat_per_entry(days // (2 * HORIZON_DAYS))
    is_dated = ~np.isnan(periods)
    dated_features = rows.indices[is_dated]
    pairs_with_undated = _count_equal_pairs(rows.indices) - _count_equal_pairs(dated_features)
    dated_pairs = _count_equal_pairs(periods[is_dated].astype(np.int64) << 32 | dated_features)
    return (pairs_with_undated + dated_pairs) * (node_count / sample_size) ** 2 <= limit


def _count_equal_pairs(keys: np.ndarray) -> int:
    counts = np.unique(keys, return_counts=True)[1]
    return int(counts @ (counts - 1))
