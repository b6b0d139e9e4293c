"""Find the sub-stories in different languages that report the same event.

Two units are linked if each is the other's nearest neighbor in its language, and their score exceeds the
scores of the next neighbors by a margin. Cosines vary too much between language pairs for a plain threshold.
"""

from contextlib import ExitStack
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from storyfold.clustering.stories.engine import HORIZON_DAYS, compute_mean_days, compute_time_factors
from storyfold.clustering.stories.grouping import Link
from storyfold.clustering.stories.neighbors import NeighborSearch, PostingIndex
from storyfold.clustering.stories.rows import CsrRows, sort_unique
from storyfold.clustering.stories.vectors import Vectors
from storyfold.kernels.link_features import KIND_SHIFT, NUMBER, STEM
from storyfold.kernels.sparse_rows import TimeDecay
from storyfold.parallel import open_worker_pool

TIME_DECAY = TimeDecay(floor=0.0, half_life=7.0, horizon=HORIZON_DAYS)
CANDIDATE_COUNT, SCAN_BUDGET, SEARCHED_FEATURES = 10, 300, 80
_MIN_PARALLEL_UNITS = 500

_UNDATED_FACTOR = 0.7
# Numbers survive translation, and differ between events with the same names. A score is multiplied by 1 plus
# this weight times the cosine of the units' numbers, whose squared norms are smoothed by a few entries.
_NUMBER_WEIGHT, _NUMBER_SMOOTHING = 1.2, 0.015
_BACKGROUND_COUNT, _MIN_BACKGROUND = 8, 0.02
"""The background is the mean score of this many next neighbors, each counting at least the minimum."""
# A link needs a score of `offset + ratio * background`. Without dates, another event with the same
# people is harder to rule out.
_DATED_OFFSET, _DATED_RATIO = 0.05, 2.8
_UNDATED_OFFSET, _UNDATED_RATIO = 0.022, 3.8
_SMALL_SAMPLE_OFFSET = 0.6
"""Divided by the squared number of units. A few articles give no idf, so unrelated ones score high."""
# Where most mutual nearest neighbors are clear links, the two languages cover the same events, and the other
# mutual nearest neighbors are likely to be links too, as are those among the units that remain.
_SHARED_COVERAGE_BONUS, _PRIOR_PAIR_COUNT = 1.3, 2

# Enough links are a parallel corpus, from which translations of stems are learned for a second scoring.
_MIN_TRAINING_LINKS, _MAX_TRAINING_LINKS, _STEMS_PER_UNIT = 20, 2000, 40
_MIN_COOCCURRENCES, _MIN_DICE, _DICTIONARY_WEIGHT = 3, 0.3, 3.0


class _Units(NamedTuple):
    """The vectors of units, and their entries of two kinds."""

    rows: CsrRows
    stems: CsrRows
    numbers: CsrRows
    days: np.ndarray

    @classmethod
    def build(cls, units: Vectors) -> Self:
        rows, kinds = units.rows, units.rows.indices >> KIND_SHIFT
        numbers = rows.filter_entries(kinds == NUMBER)
        numbers = numbers.scale_rows((numbers.sum_per_row(numbers.data**2) + _NUMBER_SMOOTHING) ** -0.5)
        return cls(rows, rows.filter_entries(kinds == STEM), numbers, units.days)


def build_units(articles: Vectors, labels: np.ndarray) -> Vectors:
    """Sum the link vectors of the articles that share a label. Labels are consecutive from 0."""
    return Vectors(articles.rows.sum_by_label(labels).normalize(), compute_mean_days(articles.days, labels))


def find_links(units: Vectors, languages: np.ndarray, is_query: np.ndarray | None = None) -> list[Link]:
    """Return the mutual nearest neighbors for each pair of languages. A link needs a margin of 1.

    With `is_query`, only those units search for neighbors. The others are background.
    """
    rows, days = units
    features = _Units.build(units)
    is_query = np.ones(len(days), bool) if is_query is None else is_query
    members = [np.flatnonzero(languages == language) for language in sorted(set(languages.tolist()))]
    queries = [ids[is_query[ids]] for ids in members]
    searched = [language for language, ids in enumerate(queries) if len(ids)]

    def prepare_language(language: int) -> tuple[PostingIndex, NeighborSearch]:
        ids = members[language]
        pruned = Vectors(rows.take_rows(ids).keep_largest(SEARCHED_FEATURES), days[ids])
        own_queries = pruned.take_rows(np.flatnonzero(is_query[ids]))
        return PostingIndex.build(ids, pruned), NeighborSearch(
            own_queries, TIME_DECAY, CANDIDATE_COUNT, SCAN_BUDGET
        )

    def link_languages(pair: tuple[int, int]) -> list[Link]:
        (first_index, first_search), (second_index, second_search) = prepared[pair[0]], prepared[pair[1]]
        forward, backward = first_search.search(second_index), second_search.search(first_index)
        first = np.concatenate([queries[pair[0]][forward.queries], backward.ids])
        second = np.concatenate([forward.ids, queries[pair[1]][backward.queries]])
        first, second = np.divmod(sort_unique(first * len(days) + second), len(days))
        offset = _SMALL_SAMPLE_OFFSET / (len(first_index.ids) + len(second_index.ids)) ** 2
        return _link_candidates(features, first, second, offset)

    with ExitStack() as stack:
        run: Any = stack.enter_context(open_worker_pool()).map if len(days) >= _MIN_PARALLEL_UNITS else map
        prepared = dict(zip(searched, run(prepare_language, searched), strict=True))
        return [link for links in run(link_languages, combinations(searched, 2)) for link in links]


def _link_candidates(units: _Units, first: np.ndarray, second: np.ndarray, offset: float) -> list[Link]:
    rows, stems, numbers, days = units
    gap_days = days[first] - days[second]
    is_undated = np.isnan(gap_days)
    factors = np.where(is_undated, _UNDATED_FACTOR, compute_time_factors(TIME_DECAY, gap_days))
    factors *= 1 + _NUMBER_WEIGHT * numbers.dot_pairs(first, numbers, second)
    scores = rows.dot_pairs(first, rows, second) * factors
    margins = _compute_margins(first, second, scores, is_undated, offset)
    if len(linked := np.flatnonzero(margins >= 1)) >= _MIN_TRAINING_LINKS:
        linked = linked[np.argsort(-margins[linked], kind="stable")][:_MAX_TRAINING_LINKS]
        translated = _translate(stems, *_learn_dictionary(stems, first[linked], second[linked]))
        scores += _DICTIONARY_WEIGHT * translated.dot_pairs(first, stems, second) * factors
        margins = _compute_margins(first, second, scores, is_undated, offset)
    mutual = margins > 0
    return list(
        map(Link, first[mutual].tolist(), second[mutual].tolist(), margins[mutual].tolist(), strict=True)
    )


def _compute_margins(
    first: np.ndarray, second: np.ndarray, scores: np.ndarray, is_undated: np.ndarray, offset: float
) -> np.ndarray:
    """Return the margin of each candidate pair, or 0 unless it is the best that both of its units have."""
    is_mutual, background = np.ones(len(scores), bool), np.zeros(len(scores))
    for units in first, second:
        ranks = _rank_within_groups(units, scores)
        is_next = (ranks > 0) & (ranks <= _BACKGROUND_COUNT)
        excess = np.bincount(units, np.maximum(scores - _MIN_BACKGROUND, 0) * is_next) / _BACKGROUND_COUNT
        background += (_MIN_BACKGROUND + excess[units]) / 2
        is_mutual &= ranks == 0
    required = np.where(
        is_undated, _UNDATED_OFFSET + _UNDATED_RATIO * background, _DATED_OFFSET + _DATED_RATIO * background
    )
    ratios = scores / (required + offset)
    margins = is_mutual * ratios
    shared_fraction = np.count_nonzero(margins >= 1) / (np.count_nonzero(margins) + _PRIOR_PAIR_COUNT)
    remaining = np.flatnonzero(~np.isin(first, first[is_mutual]) & ~np.isin(second, second[is_mutual]))
    remaining = remaining[_is_mutual_best(first[remaining], second[remaining], scores[remaining])]
    margins[remaining] = ratios[remaining] * shared_fraction**0.5
    return margins * (1 + _SHARED_COVERAGE_BONUS * shared_fraction)


def _is_mutual_best(first: np.ndarray, second: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return (_rank_within_groups(first, scores) == 0) & (_rank_within_groups(second, scores) == 0)


def _rank_within_groups(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    order, ranks = np.lexsort((-scores, groups)), np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _learn_dictionary(stems: CsrRows, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return sorted stems and their translations: mutually best Dice coefficients over the linked units."""
    (sources, source_stems, source_counts), (targets, target_stems, target_counts) = (
        _index_frequent_stems(stems.take_rows(units)) for units in (first, second)
    )
    partners = targets.take_rows(sources.repeat_per_entry(np.arange(len(sources))))
    pairs = partners.repeat_per_entry(sources.indices * len(target_stems)) + partners.indices
    pairs.sort()
    skipped = _MIN_COOCCURRENCES - 1  # most pairs are rarer, and are dropped before they are counted
    pairs, counts = np.unique(pairs[skipped:][pairs[skipped:] == pairs[:-skipped]], return_counts=True)
    source, target = np.divmod(pairs, max(len(target_stems), 1))
    dice = 2 * (counts + skipped) / (source_counts[source] + target_counts[target])
    source, target, dice = (array[dice >= _MIN_DICE] for array in (source, target, dice))
    is_best = _is_mutual_best(source, target, dice)
    is_best &= source_stems[source] != target_stems[target]  # equal stems are in the score already
    return source_stems[source[is_best]], target_stems[target[is_best]]


def _index_frequent_stems(rows: CsrRows) -> tuple[CsrRows, np.ndarray, np.ndarray]:
    """Return the rows with their frequent stems numbered from 0, those stems, and their frequencies."""
    rows = rows.keep_largest(_STEMS_PER_UNIT)
    stems, numbers, counts = np.unique(rows.indices, return_inverse=True, return_counts=True)
    is_frequent = counts >= _MIN_COOCCURRENCES
    numbered = CsrRows(rows.indptr, (np.cumsum(is_frequent, dtype=np.int32) - 1)[numbers], rows.data)
    return numbered.filter_entries(is_frequent[numbers]), stems[is_frequent], counts[is_frequent]


def _translate(stems: CsrRows, sources: np.ndarray, targets: np.ndarray) -> CsrRows:
    known = stems.filter_entries(np.isin(stems.indices, sources))
    return CsrRows(known.indptr, targets[np.searchsorted(sources, known.indices)], known.data)
