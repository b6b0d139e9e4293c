"""Selection of the number of clusters."""

from math import cbrt, sqrt

import numpy as np

from storyfold.clustering.topics.geometry import compute_centroids
from storyfold.clustering.topics.partition import run_kmeans
from storyfold.clustering.topics.ward import compute_ward_merges, cut_tree

_MAX_SELECTED_COUNT = 100
_MAX_SCORED_ROWS = 6000
_OVERCLUSTERING_FACTOR = 3
_MIN_RELATIVE_MARGIN = 0.92
_MIN_NEWS_CLUSTER_COUNT, _NEWS_CLUSTER_FACTOR = 10, 1.05


def get_candidate_counts(n_samples: int) -> range:
    """The lower bound grows because two topics of ten thousand articles are of no use, however distinct."""
    maximum = min(_MAX_SELECTED_COUNT, int(1.2 * sqrt(n_samples)) + 1, n_samples // 2)
    minimum = max(2, min(_MAX_SELECTED_COUNT // 4, int(sqrt(n_samples) / 10)))
    return range(minimum, maximum + 1) or range(1, 2)


def get_news_cluster_count(article_count: int, story_count: int) -> int:
    """Return the number of k-means clusters from which the topics of news are merged."""
    count = max(_MIN_NEWS_CLUSTER_COUNT, round(_NEWS_CLUSTER_FACTOR * cbrt(story_count)))
    return min(count, story_count, get_candidate_counts(article_count)[-1])


def select_cluster_count(X: np.ndarray, n_samples: int, seed: int, device: str) -> int:
    """Return the largest cut of a Ward tree whose margin is within `_MIN_RELATIVE_MARGIN` of the best."""
    counts = get_candidate_counts(n_samples)
    if len(counts) == 1:
        return counts[0]
    X = X[np.random.default_rng(seed).permutation(len(X))[:_MAX_SCORED_ROWS]]
    leaves = run_kmeans(X, _OVERCLUSTERING_FACTOR * counts[-1], seed, device)
    merges = compute_ward_merges(compute_centroids(X, leaves), np.bincount(leaves))
    margins = [compute_margin(X, cut_tree(merges, count)[leaves]) for count in counts]
    return counts[select_margin_index(margins)] if max(margins) > 0 else 1


def select_margin_index(margins: list[float]) -> int:
    """Return the index of the last margin that is within `_MIN_RELATIVE_MARGIN` of the best."""
    threshold = min(max(margins), _MIN_RELATIVE_MARGIN * max(margins))
    return max(index for index, margin in enumerate(margins) if margin >= threshold)


def compute_margin(X: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean of a row's similarity to the rest of its cluster minus that to the nearest other.

    This is the cosine silhouette without its denominator, which rewards splitting off every set of copies.
    """
    if not labels.any():
        return 0
    sizes, rows = np.bincount(labels)[labels], np.arange(len(labels))
    similarities = X @ compute_centroids(X, labels).T
    own_similarities = (similarities[rows, labels] * sizes - X.any(1)) / np.maximum(sizes - 1, 1)
    similarities[rows, labels] = -1
    return float(np.where(sizes > 1, own_similarities - similarities.max(1), 0).mean())
