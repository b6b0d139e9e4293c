"""An initialization for k-means that is more accurate than k-means++.

It over-clusters and then merges in stages. After each stage it shrinks the directions of within-cluster
variance, such as length, period or country, so that the next stage uses those that separate clusters.
"""

from dataclasses import dataclass

import numpy as np

from storyfold.clustering.kmeans.fit import KMeansSolver
from storyfold.clustering.topics.geometry import (
    compute_centroids,
    find_majority_labels,
    find_nearest_centroids,
    normalize_rows,
    renumber_labels,
    split_blocks,
)
from storyfold.clustering.topics.ward import compute_ward_merges, cut_tree

_OVERCLUSTERING_FACTOR, _MAX_INITIAL_CLUSTERS = 4, 2000
_STAGE_FACTORS = (2, 1.4, 1, 1, 1)  # the clusters after each stage, as a multiple of n_clusters
_ITERATIONS_PER_STAGE = 20
_SHRINKAGE, _MIN_VARIANCE = 0.5, 1e-6
_RESTART_COUNT, _MAX_RESTARTED_CLUSTERS, _MAX_RESTARTED_ROWS = 6, 4, 5000
_NEW_CLUSTER_MAX_COSINE = 0.5
_HYSTERESIS = 0.1


@dataclass(frozen=True)
class Initialization:
    whitening: np.ndarray
    centroids: np.ndarray
    """In the space of `normalize_rows(X @ whitening)`."""

    def predict_labels(self, X: np.ndarray) -> np.ndarray:
        return renumber_labels(find_nearest_centroids(normalize_rows(X @ self.whitening), self.centroids))


def initialize_centroids(X: np.ndarray, n_clusters: int, seed: int, device: str) -> Initialization:
    """Return `n_clusters` centroids, or fewer if `X` has fewer distinct rows."""
    initial_count = max(n_clusters, min(_OVERCLUSTERING_FACTOR * n_clusters + 6, _MAX_INITIAL_CLUSTERS))
    labels = run_kmeans(X, initial_count, seed, device)
    return _merge_in_stages(X, X, labels, [int(factor * n_clusters) for factor in _STAGE_FACTORS], device)


def select_initialization(X: np.ndarray, n_clusters: int, seed: int, device: str) -> Initialization:
    """Call `initialize_centroids`, and for very few clusters return the best of several runs.

    Two similar topics can be divided in several ways, such as by period or by country. The determinant of the
    within-cluster covariance (Friedman and Rubin, 1967) ranks them better than inertia does.
    """
    if not 1 < n_clusters <= _MAX_RESTARTED_CLUSTERS:
        return initialize_centroids(X, n_clusters, seed, device)
    X = X[:_MAX_RESTARTED_ROWS]

    def compute_log_determinant(start: Initialization) -> float:
        return np.log(_decompose_covariance(X, start.predict_labels(X))[0] + _MIN_VARIANCE).sum()

    seeds = range(seed * _RESTART_COUNT, (seed + 1) * _RESTART_COUNT)
    return min(
        (initialize_centroids(X, n_clusters, each, device) for each in seeds), key=compute_log_determinant
    )


def warm_start_centroids(
    X: np.ndarray, previous_labels: np.ndarray, n_clusters: int | None, seed: int, device: str
) -> Initialization:
    """Initialize from `previous_labels`, which are -1 for new rows.

    News has many partitions of similar quality, and each cold start finds another. If `n_clusters` is None,
    the result has the previous clusters and one more for each new subject.
    """
    is_known = previous_labels >= 0
    known_labels = renumber_labels(previous_labels[is_known])
    min_count = n_clusters or int(known_labels.max()) + 1
    proposal = initialize_centroids(X, min_count + min_count // 4 + 1, seed, device)
    whitened = normalize_rows(X @ proposal.whitening)
    previous_centroids = compute_centroids(whitened[is_known], known_labels)
    centroids = _add_novel_centroids(previous_centroids, proposal.centroids, min_count)
    labels = find_nearest_centroids(whitened, centroids)
    labels[is_known] = np.where(labels[is_known] < len(previous_centroids), known_labels, labels[is_known])
    labels = renumber_labels(labels)
    whitened = normalize_rows(X @ compute_whitening(X, labels))
    return _merge_in_stages(X, whitened, labels, [n_clusters or len(centroids)], device)


def keep_previous_labels(
    X: np.ndarray, centroids: np.ndarray, labels: np.ndarray, previous_labels: np.ndarray
) -> np.ndarray:
    """Return `labels`, but move a row out of its previous group only if another centroid is clearly nearer.

    A cluster belongs to the group that most of its rows were in. `previous_labels` is -1 for a new row.
    """
    groups = np.full(len(centroids), -1)
    groups[: labels.max() + 1] = find_majority_labels(previous_labels, labels)
    moved = np.flatnonzero((previous_labels >= 0) & (groups[labels] != previous_labels))
    labels, half_squared_norms = labels.copy(), np.square(centroids).sum(1) / 2
    for rows in split_blocks(moved):
        bonuses = _HYSTERESIS * (groups == previous_labels[rows, None])
        labels[rows] = (X[rows] @ centroids.T - half_squared_norms + bonuses).argmax(1)
    return labels


def run_kmeans(X: np.ndarray, n_clusters: int, seed: int, device: str, init: str = "random") -> np.ndarray:
    """Return the labels after a few iterations."""
    if n_clusters >= len(X):
        return np.arange(len(X))
    with KMeansSolver(X, device=device) as solver:
        result = solver.fit(n_clusters, init=init, max_iter=_ITERATIONS_PER_STAGE, seed=seed)
    return renumber_labels(result.labels)


def refine_labels(X: np.ndarray, centroids: np.ndarray, device: str) -> np.ndarray:
    """Return the labels after a few iterations from `centroids`."""
    with KMeansSolver(X, device=device) as solver:
        result = solver.fit(len(centroids), init=centroids, max_iter=_ITERATIONS_PER_STAGE)
    return renumber_labels(result.labels)


def _add_novel_centroids(centroids: np.ndarray, candidates: np.ndarray, min_count: int) -> np.ndarray:
    """Greedily add the least similar candidate while it is novel or there are fewer than `min_count`."""
    directions = normalize_rows(candidates)
    similarities = (directions @ normalize_rows(centroids).T).max(1)
    added: list[int] = []
    while similarities.min() < (
        np.inf if len(centroids) + len(added) < min_count else _NEW_CLUSTER_MAX_COSINE
    ):
        added.append(int(similarities.argmin()))
        similarities = np.maximum(similarities, directions @ directions[added[-1]])
        similarities[added[-1]] = np.inf
    return np.vstack([centroids, candidates[added]])


def _merge_in_stages(
    X: np.ndarray, whitened: np.ndarray, labels: np.ndarray, cluster_counts: list[int], device: str
) -> Initialization:
    for n_clusters in cluster_counts:
        if labels.max() >= n_clusters:
            merges = compute_ward_merges(compute_centroids(whitened, labels), np.bincount(labels))
            labels = cut_tree(merges, n_clusters)[labels]
        labels = refine_labels(whitened, compute_centroids(whitened, labels), device)
        whitening = compute_whitening(X, labels)
        whitened = normalize_rows(X @ whitening)
    return Initialization(whitening, compute_centroids(whitened, labels))


def compute_whitening(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the matrix that whitens the within-cluster covariance, shrunk towards the identity."""
    variances, directions = _decompose_covariance(X, labels)
    ridge = _SHRINKAGE * variances.mean() + _MIN_VARIANCE
    return (directions * np.sqrt(ridge / (variances + ridge))).astype(np.float32)


def _decompose_covariance(X: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues and eigenvectors of the within-cluster covariance."""
    residuals = X - compute_centroids(X, labels)[labels]
    return np.linalg.eigh((residuals.T @ residuals).astype(np.float64) / len(X))
