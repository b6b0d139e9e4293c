"""Cluster a collection's new articles together with the stored clusters that they are similar to.

A reopened cluster is clustered again from its members, so the order of arrival matters little, and a merge
that no longer holds is undone.
"""

from collections.abc import Container, Mapping, Sequence
from math import floor, log

import numpy as np

from storyfold.clustering.stories.approximate import Leaves, agglomerate_approximately, find_duplicates
from storyfold.clustering.stories.engine import TIME_DECAY
from storyfold.clustering.stories.neighbors import NeighborSearch
from storyfold.clustering.stories.recipes import Method
from storyfold.jobs.story_rounds.clusters import Cluster, get_index_days, get_vectors, split_members
from storyfold.jobs.story_rounds.index import StoryIndex
from storyfold.store.story_clusters import Member

INDEXED_FEATURES = 40
_NEIGHBOR_COUNT, _SCAN_BUDGET = 10, 500
_MIN_THRESHOLD_FRACTION, _MIN_BEST_FRACTION = 0.4, 0.3
"""A neighbor's cluster is reopened if its score reaches these fractions of the threshold and of the best."""
_BACKGROUND_RATIO, _MAX_THRESHOLD_FRACTION = 1.3, 0.8
"""Below this fraction of the threshold, it must also exceed the last neighbor's score by this ratio. In a
large window, every article has weak neighbors from its beat."""
LARGE_SIZE, _SUMMARY_LEAF_COUNT = 100, 30
"""A larger cluster is reopened as this many summed sub-stories, except at each growth step."""
_GROWTH_STEP = 1.2


def crosses_growth_step(size: int, added_count: int) -> bool:
    """Work that is linear in `size` has a constant amortized cost if it is done only when this is true."""
    return floor(log(size + 1, _GROWTH_STEP)) != floor(log(size + added_count + 1, _GROWTH_STEP))


def find_similar_articles(index: StoryIndex, new: Sequence[Member], threshold: float) -> set[int]:
    """Return the stored articles whose clusters the new articles of one collection may join."""
    search = NeighborSearch(get_vectors(new), TIME_DECAY, _NEIGHBOR_COUNT, _SCAN_BUDGET)
    queries, numbers, scores = index.search(new[0].collection, search, get_index_days(new)).keep_best(
        _NEIGHBOR_COUNT
    )
    best_scores = scores[np.searchsorted(queries, queries)]
    minimum_scores = np.maximum(_MIN_THRESHOLD_FRACTION * threshold, _MIN_BEST_FRACTION * best_scores)
    last_scores = scores[np.searchsorted(queries, queries, side="right") - 1]
    last_scores *= np.bincount(queries)[queries] == _NEIGHBOR_COUNT
    backgrounds = np.minimum(_BACKGROUND_RATIO * last_scores, _MAX_THRESHOLD_FRACTION * threshold)
    return set(numbers[scores >= np.maximum(minimum_scores, backgrounds)].tolist())


def recluster(
    new: Sequence[Member],
    reopened: Mapping[int, Cluster],
    changed_numbers: Container[int],
    method: Method,
) -> list[Cluster]:
    """Return the clusters of `new` and of the unchanged members of `reopened`, with their leaves updated."""
    members: list[Member] = []
    starts_leaf: list[bool] = []
    for cluster in reopened.values():
        unchanged = [member for member in cluster if member.article_id not in changed_numbers]
        members += unchanged
        is_summarized = len(cluster) == len(unchanged) > LARGE_SIZE and not crosses_growth_step(
            len(cluster), 1
        )
        starts_leaf += _find_leaf_starts(cluster) if is_summarized else [True] * len(unchanged)
    members += new
    starts_leaf += [True] * len(new)
    if not members:
        return []
    vectors, leaves = get_vectors(members), None
    if not all(starts_leaf):
        labels = np.cumsum(starts_leaf) - 1
        leaves = Leaves(labels, np.bincount(labels, starts_leaf | ~find_duplicates(vectors.rows.normalize())))
    dendrogram = agglomerate_approximately(vectors, method.threshold, method.linkage, leaves)
    order, joins = dendrogram.flatten()
    for row, joined in zip(order.tolist(), joins.tolist(), strict=True):
        if starts_leaf[row]:
            members[row].joined = joined
    clusters = split_members([members[row] for row in order.tolist()], np.cumsum(joins == 0))
    return [_number_leaves(cluster, reopened) for cluster in clusters]


def _number_leaves(cluster: Cluster, reopened: Mapping[int, Cluster]) -> Cluster:
    """Return the stored cluster, unchanged, if it has the same members."""
    stored = reopened.get(cluster[0].cluster_id, [])
    if len(stored) == len(cluster) and set(stored) == set(cluster):
        for member in stored:
            member.cluster_id, member.position, member.joined = member.stored_leaf
        return stored
    cluster_id = min(member.article_id for member in cluster)
    for position, member in enumerate(cluster):
        member.cluster_id, member.position = cluster_id, position
    return cluster


def _find_leaf_starts(cluster: Cluster) -> list[bool]:
    """Cut the cluster's dendrogram at its lowest scores, and mark the first member of each piece."""
    cuts = set(
        np.argsort([member.joined for member in cluster], kind="stable")[:_SUMMARY_LEAF_COUNT].tolist()
    )
    return [position in cuts or position == 0 for position in range(len(cluster))]
