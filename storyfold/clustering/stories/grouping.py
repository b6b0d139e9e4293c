"""Combine single-language clusters, cross-language links and editors' pins into stories.

Articles are in leaf order, cluster after cluster, and `joins` is as `Dendrogram.flatten` returns it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import ne
from typing import NamedTuple

import numpy as np

from storyfold.clustering.stories.rows import CsrRows

# Similar articles of several outlets report one event, but a few from a single outlet are usually successive
# events, which their links to another language can tell apart. Such a cluster is cut into sub-stories.
_MAX_DIVISIBLE_SIZE = 8
_UNIT_FACTOR, _MAX_UNIT_SCORE = 8.0, 0.8
"""The score at which it is cut, as a multiple of the threshold, and at most: copies stay together."""


class Link(NamedTuple):
    """Two units in different languages."""

    first: int
    second: int
    margin: float
    """The score divided by the score that a link requires."""


def cut_clusters(joins: np.ndarray) -> np.ndarray:
    """Return the cluster of each article."""
    return np.cumsum(joins == 0) - 1


def cut_units(joins: np.ndarray, sources: Sequence[str], threshold: float) -> np.ndarray:
    """Return the unit of each article: its whole cluster, or its sub-story in a small one of one outlet."""
    clusters = cut_clusters(joins)
    changes_source = np.array([False, *map(ne, sources[1:], sources[:-1], strict=True)]) & (joins > 0)
    is_divisible = (np.bincount(clusters) <= _MAX_DIVISIBLE_SIZE) & (
        np.bincount(clusters, changes_source) == 0
    )
    is_cut = is_divisible[clusters] & (joins < min(_UNIT_FACTOR * threshold, _MAX_UNIT_SCORE))
    return np.cumsum((joins == 0) | is_cut) - 1


def apply_links(
    joins: np.ndarray, units: np.ndarray, unit_languages: Sequence[object], links: Iterable[Link]
) -> np.ndarray:
    """Return a story label for each article. Links apply by descending margin, one unit for each language.

    The unlinked units of a cluster stay together.
    """
    components: dict[int, dict[object, int]] = {}
    for link in sorted(links, key=lambda link: (-link.margin, link)):
        first, second = (components.get(unit, {unit_languages[unit]: unit}) for unit in link[:2])
        if first.keys().isdisjoint(second):
            merged = first | second
            components |= dict.fromkeys(merged.values(), merged)
    roots = np.full(len(joins), -1)
    roots[list(components)] = [min(component.values()) for component in components.values()]
    return np.where(roots[units] >= 0, roots[units], len(joins) + cut_clusters(joins))


def apply_pins(labels: np.ndarray, pins: dict[int, int], rows: CsrRows) -> np.ndarray:
    """Return labels in which each pinned story is labelled by its negated id.

    `pins` maps rows to story ids. An article without a pin that shares a label with pinned articles follows
    those that are most similar to it, or else the most numerous.
    """
    pinned_rows: defaultdict[int, list[int]] = defaultdict(list)
    for row in pins:
        pinned_rows[labels[row]].append(row)
    result = labels.copy()
    for label, pinned in pinned_rows.items():
        story_ids = [story_id for story_id, _ in Counter(map(pins.get, pinned)).most_common()]
        pin_labels = np.array([story_ids.index(pins[row]) for row in pinned])
        centroids = rows.take_rows(np.array(pinned)).sum_by_label(pin_labels).normalize()
        members = np.flatnonzero(labels == label)
        candidates = np.arange(len(story_ids)).repeat(len(members))
        scores = centroids.dot_pairs(candidates, rows, np.tile(members, len(story_ids)))
        result[members] = -np.array(story_ids)[scores.reshape(len(story_ids), -1).argmax(axis=0)]
    result[list(pins)] = [-story_id for story_id in pins.values()]
    return result
