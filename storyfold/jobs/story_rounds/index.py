"""The document frequencies and inverted indexes that rounds use, cached in the process between rounds.

A round writes only what it adds: a delta of the frequencies and a small segment. Segments of similar size are
merged, as in a log-structured merge tree, so their number and the amortized cost are logarithmic.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from weakref import WeakKeyDictionary

import numpy as np

from storyfold.clustering.stories.engine import HORIZON_DAYS
from storyfold.clustering.stories.frequencies import DocumentFrequencies
from storyfold.clustering.stories.neighbors import Neighbors, NeighborSearch, PostingIndex
from storyfold.clustering.stories.rows import CsrRows
from storyfold.clustering.stories.vectors import Vectors
from storyfold.store import story_index
from storyfold.store.engine import Store
from storyfold.store.sql import Db
from storyfold.store.story_index import LINK_SUFFIX, PERIOD_DAYS, FrequencyDelta, SegmentHeader

_MAX_DELTA_BYTES, _MAX_CACHED_FREQUENCIES = 1 << 20, 24
_MERGE_RATIO, _MAX_MERGED_SIZE = 4, 20_000
"""A new segment absorbs the previous one while that is less than this ratio larger, up to this size."""
_MAX_CACHED_ARTICLES = 400_000
_UNDATED_SEARCH_SIZE, _UNDATED_SEARCH_SEGMENTS = 100_000, 500
"""An undated article is also compared with this many of the articles that were indexed last."""
_MAX_SEPARATE_SEARCHES, _ROWS_PER_SEARCH, _COMBINED_SIZE = 2000, 10, 200_000
"""Segments are copied into one, up to this size, if the product of queries and segments exceeds this number
plus one for this many rows. The copy doubles the index's memory, so only a bulk round makes it."""


@dataclass(slots=True)
class _CachedFrequencies:
    revision: int
    frequencies: DocumentFrequencies
    delta_bytes: int


class StoryIndex:
    """Call `begin` in the read that plans a round, and `write` in the write that stores it."""

    def __init__(self) -> None:
        self._frequencies: dict[str, _CachedFrequencies] = {}
        self._segments: dict[int, PostingIndex] = {}
        self._recent_segment_ids: list[set[int]] = []

    def begin(self, db: Db) -> None:
        self._db, self._revisions = db, story_index.get_revisions(db)
        self._changes: defaultdict[str, list[tuple[int, np.ndarray]]] = defaultdict(list)
        self._headers: dict[tuple[str, int, int], list[SegmentHeader]] = {}
        self._removed_segment_ids: list[int] = []
        self._added_segments: list[tuple[str, int, int, bytes]] = []
        self._used_segment_ids: set[int] = set()
        self._frequencies = {
            space: cached
            for space, cached in list(self._frequencies.items())[-_MAX_CACHED_FREQUENCIES:]
            if cached.revision == self._revisions.get(space)
        }

    @property
    def collections(self) -> set[str]:
        return {space for space in self._revisions if not space.endswith(LINK_SUFFIX)}

    def get_frequencies(self, space: str) -> DocumentFrequencies:
        cached = self._frequencies.pop(space, None) or self._load_frequencies(space)
        self._frequencies[space] = cached  # the most recently used is last
        return cached.frequencies

    def update_frequencies(self, space: str, added: Iterable[CsrRows], removed: Iterable[CsrRows]) -> None:
        """Count the documents of `added`, and stop counting those of `removed`."""
        frequencies = self.get_frequencies(space)
        for counts in added:
            frequencies.add_documents(len(counts), counts.indices)
            self._changes[space].append((len(counts), counts.indices))
        for counts in removed:
            frequencies.remove_documents(len(counts), counts.indices)
            self._changes[space].append((-len(counts), counts.indices))

    def search(self, space: str, search: NeighborSearch, days: np.ndarray) -> Neighbors:
        """Search the segments within the horizon of `days`, which is the fetch time of an undated query."""
        periods = {
            period
            for day in np.unique(days // 1).tolist()
            for period in range(
                int((day - HORIZON_DAYS) // PERIOD_DAYS), int((day + HORIZON_DAYS) // PERIOD_DAYS) + 1
            )
        }
        headers = set(self._get_headers(space, periods))
        if search.has_undated_queries:
            latest = story_index.get_latest_segment_headers(self._db, space, _UNDATED_SEARCH_SEGMENTS)
            totals = accumulate((header.size for header in latest), initial=0)
            headers |= {
                header for header, total in zip(latest, totals, strict=False) if total < _UNDATED_SEARCH_SIZE
            }
        groups: defaultdict[int, list[int]] = defaultdict(list)
        ordered = sorted(headers, key=lambda header: (header.period, header.id))
        for header, total in zip(ordered, accumulate(header.size for header in ordered), strict=True):
            groups[total // _COMBINED_SIZE].append(header.id)
        results: list[Neighbors] = []
        for ids in groups.values():
            segments = self._get_segments(ids)
            row_count = sum(len(segment.ids) for segment in segments)
            if len(days) * (len(segments) - 1) > _MAX_SEPARATE_SEARCHES + row_count / _ROWS_PER_SEARCH:
                segments = [PostingIndex.merge(segments)]
            results += map(search.search, segments)
        return Neighbors.concatenate(results)

    def add_vectors(self, space: str, numbers: np.ndarray, vectors: Vectors, days: np.ndarray) -> None:
        """Index vectors, once for each space in a round. Postings of earlier versions stay, harmlessly."""
        periods = (days // PERIOD_DAYS).astype(np.int64)
        stacks = defaultdict(list)
        for header in self._get_headers(space, set(periods.tolist())):
            stacks[header.period].append(header)
        for period in sorted(set(periods.tolist())):
            rows, stack = np.flatnonzero(periods == period), stacks[period]
            segment, size, merged_ids = (
                PostingIndex.build(numbers[rows], vectors.take_rows(rows)),
                len(rows),
                [],
            )
            while (
                stack and stack[-1].size < _MERGE_RATIO * size and stack[-1].size + size <= _MAX_MERGED_SIZE
            ):
                size += stack[-1].size
                merged_ids.append(stack.pop().id)
            if merged_ids:
                segment = PostingIndex.merge([*self._get_segments(merged_ids[::-1]), segment])
            self._removed_segment_ids += merged_ids
            self._added_segments.append((space, period, size, segment.to_bytes()))

    def write(self, db: Db) -> None:
        for space, changes in self._changes.items():
            cached = self._frequencies[space]
            cached.revision += 1
            cached.delta_bytes += sum(features.nbytes + 100 for _, features in changes)
            if cached.delta_bytes > _MAX_DELTA_BYTES or space not in self._revisions:
                count, buckets = cached.frequencies.document_count, cached.frequencies.to_bytes()
                story_index.save_checkpoint(db, space, cached.revision, count, buckets)
                cached.delta_bytes = 0
            else:
                added = b"".join(features.tobytes() for count, features in changes if count > 0)
                removed = b"".join(features.tobytes() for count, features in changes if count < 0)
                delta = FrequencyDelta(sum(count for count, _ in changes), added, removed)
                story_index.save_delta(db, space, cached.revision, delta)
        story_index.replace_segments(db, self._removed_segment_ids, self._added_segments)
        self._changes.clear()
        self._added_segments.clear()
        self._evict_segments()

    def _evict_segments(self) -> None:
        """Keep the segments that the last 20 rounds used, most recent first, up to `_MAX_CACHED_ARTICLES`."""
        self._recent_segment_ids = [self._used_segment_ids, *self._recent_segment_ids[:19]]
        recent_ids = dict.fromkeys(id for ids in self._recent_segment_ids for id in ids)
        ids = [id for id in recent_ids if id in self._segments and id not in self._removed_segment_ids]
        totals = accumulate(len(self._segments[id].ids) for id in ids)
        self._segments = {
            id: self._segments[id]
            for id, total in zip(ids, totals, strict=True)
            if total <= _MAX_CACHED_ARTICLES
        }

    def _load_frequencies(self, space: str) -> _CachedFrequencies:
        checkpoint = story_index.get_checkpoint(self._db, space)
        frequencies = DocumentFrequencies.from_bytes(*checkpoint) if checkpoint else DocumentFrequencies()
        deltas = story_index.get_deltas(self._db, space)
        # For read-only arrays, the kernel would be compiled again.
        added = bytearray().join(delta.added for delta in deltas)
        removed = bytearray().join(delta.removed for delta in deltas)
        frequencies.add_documents(sum(delta.articles for delta in deltas), np.frombuffer(added, "<u4"))
        frequencies.remove_documents(0, np.frombuffer(removed, "<u4"))
        return _CachedFrequencies(self._revisions.get(space, 0), frequencies, len(added) + len(removed))

    def _get_headers(self, space: str, periods: set[int]) -> list[SegmentHeader]:
        if not periods:
            return []
        first, last = min(periods), max(periods)
        listed = (key for key in self._headers if key[0] == space and key[1] <= first and last <= key[2])
        if not (key := next(listed, None)):
            key = space, first, last
            self._headers[key] = story_index.get_segment_headers(self._db, *key)
        return [header for header in self._headers[key] if header.period in periods]

    def _get_segments(self, ids: Sequence[int]) -> list[PostingIndex]:
        """Segments are immutable and their ids are never reused, so a cached one needs no validation."""
        stored = story_index.get_segments(self._db, [id for id in ids if id not in self._segments])
        loaded = {id: PostingIndex.from_bytes(*stored.pop(id)) for id in list(stored)}
        if sum(len(segment.ids) for segment in self._segments.values()) < _MAX_CACHED_ARTICLES:
            self._segments |= loaded
        self._used_segment_ids.update(ids)
        return [loaded.get(id) or self._segments[id] for id in ids]


_indexes: WeakKeyDictionary[Store, StoryIndex] = WeakKeyDictionary()


@contextmanager
def open_story_index(store: Store) -> Iterator[StoryIndex]:
    """Yield the store's cached index. After an exception it may have uncommitted changes, and is dropped."""
    index = _indexes.pop(store, None) or StoryIndex()
    yield index
    _indexes[store] = index
