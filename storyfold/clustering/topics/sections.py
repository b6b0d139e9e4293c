"""The sections of news when their number is not given: the consensus of several clusterings."""

import numpy as np

from storyfold.clustering.topics.cluster_count import compute_margin, select_margin_index
from storyfold.clustering.topics.geometry import (
    compute_centroids,
    find_majority_labels,
    normalize_rows,
    renumber_labels,
)
from storyfold.clustering.topics.hierarchy import merge_similar_clusters, split_topics
from storyfold.clustering.topics.partition import (
    Initialization,
    compute_whitening,
    initialize_centroids,
    run_kmeans,
)

EXTRA_DIMENSIONS = 14

_MAX_ROWS = 3000
_CLUSTER_COUNT_FACTORS = (0.5, 0.65, 0.8, 1, 1.15, 1.3, 1.6)
_OVERCLUSTERING_FACTOR = 3
_MIN_AGREEMENT, _MIN_SECTION_SHARE = 0.5, 0.015


def initialize_sections(
    X: np.ndarray, article_counts: np.ndarray, n_clusters: int, seed: int, device: str
) -> tuple[Initialization, np.ndarray]:
    """Return about `n_clusters` centroids and the section of each. The rows must be in random order."""
    X, article_counts = X[:_MAX_ROWS], article_counts[:_MAX_ROWS]
    runs = []
    for index, factor in enumerate(_CLUSTER_COUNT_FACTORS):
        count = min(max(1, round(factor * n_clusters)), len(X))
        leading = normalize_rows(X[:, : 2 * count + EXTRA_DIMENSIONS])
        start = initialize_centroids(leading, count, seed * len(_CLUSTER_COUNT_FACTORS) + index, device)
        labels = start.predict_labels(leading)
        runs.append(merge_similar_clusters(leading, article_counts, labels, np.full(len(X), -1))[labels])
    sections = _coarsen_sections(X, _find_consensus(runs, n_clusters, seed, device))
    labels = split_topics(X, sections, n_clusters, seed, device)
    whitening = compute_whitening(X, labels)
    centroids = compute_centroids(normalize_rows(X @ whitening), labels)
    return Initialization(whitening, centroids), find_majority_labels(sections, labels)


def _find_consensus(runs: list[np.ndarray], n_clusters: int, seed: int, device: str) -> np.ndarray:
    """Apply average linkage to the share of `runs` in which two rows have the same label."""
    indicators = np.hstack([np.eye(labels.max() + 1, dtype=np.float32)[labels] for labels in runs])
    labels = run_kmeans(indicators, _OVERCLUSTERING_FACTOR * n_clusters, seed, device, "k-means++")
    while labels.any():
        means = compute_centroids(indicators, labels)
        agreements = means @ means.T / len(runs)
        agreements[np.bincount(labels) < _MIN_SECTION_SHARE * len(labels)] += 1
        agreement, merged = _merge_best_pair(labels, agreements)
        if agreement < _MIN_AGREEMENT:
            break
        labels = merged
    return labels


def _coarsen_sections(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Merge further if that clearly raises the margin, as it does where a few sections are well separated."""
    candidates = [labels]
    while labels.max() > 1:
        directions = normalize_rows(compute_centroids(X, labels))
        cosine, labels = _merge_best_pair(labels, directions @ directions.T)
        if cosine < 0:
            break
        candidates.insert(0, labels)
    return candidates[select_margin_index([compute_margin(X, labels) for labels in candidates])]


def _merge_best_pair(labels: np.ndarray, similarities: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the highest similarity of two clusters, and the labels after they merge."""
    np.fill_diagonal(similarities, -np.inf)
    kept, absorbed = np.unravel_index(similarities.argmax(), similarities.shape)
    return similarities[kept, absorbed], renumber_labels(np.where(labels == absorbed, kept, labels))
