"""Remove the stored pages that were deleted from a wiki. A dump shows that only by omitting them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import batched

from storyfold.store import articles, wiki
from storyfold.store.engine import Store
from storyfold.store.wiki import ChunkRecord, StoredPage
from storyfold.wikipedia.parts import Part

log = logging.getLogger(__name__)

MAX_MISSING_SHARE = 0.1
"""A dump without a checksum list that omits a larger share of the stored pages is treated as partial."""
MAX_MISSING_SHARE_IF_NAMED_WHOLE = 0.5

_WHOLE_DUMP_NAME = re.compile(
    r"-(?:\d{8}|latest)-pages-(?:articles|meta-current|meta-history)(?:-multistream)?\.xml(?:\.\w+)?$"
)
_DATE_IN_NAME = re.compile(r"wik[a-z]+-(\d{4}-?\d\d-?\d\d)\b[^/]*$")


def remove_deleted_pages(store: Store, part_keys: Mapping[Part, bytes], *, is_whole: bool) -> dict[str, int]:
    """Compare the store with fully loaded parts, and return the number of pages removed from each wiki.

    `is_whole` states that the parts hold every page. Otherwise their names and their coverage decide.
    """
    with store.read() as db:
        records = {part: wiki.get_chunk_records(db, key) for part, key in part_keys.items()}
    if not all(chunks and chunks[0].start == 0 for chunks in records.values()):
        return {}  # some pages were loaded without being recorded
    parts_by_source: defaultdict[str, dict[Part, list[ChunkRecord]]] = defaultdict(dict)
    for part, chunks in records.items():
        parts_by_source[chunks[0].source][part] = chunks
    return {source: _prune_wiki(store, source, parts, is_whole) for source, parts in parts_by_source.items()}


def _prune_wiki(store: Store, source: str, parts: dict[Part, list[ChunkRecord]], is_whole: bool) -> int:
    chunks = [chunk for part_chunks in parts.values() for chunk in part_chunks]
    times = [*(chunk.newest_edit for chunk in chunks), *(_parse_date_in_name(part.name) for part in parts)]
    dump_time = max(filter(None, times), default=None)
    is_named_whole = any(_WHOLE_DUMP_NAME.search(part.name) for part in parts)
    with store.read() as db:
        stored_count = articles.count_articles(db, source=source)
        previous_time = wiki.get_whole_dump_time(db, source)
        max_share = (
            1 if is_whole else MAX_MISSING_SHARE_IF_NAMED_WHOLE if is_named_whole else MAX_MISSING_SHARE
        )
        max_missing_count = max(1, int(max_share * stored_count))
        min_missing_count = stored_count - sum(chunk.page_count for chunk in chunks)
        if min_missing_count > max_missing_count:
            if is_named_whole:
                log.warning("The dump lacks most pages of %s; --whole removes them from the store.", source)
            return 0
        if previous_time and dump_time and dump_time < previous_time:
            return 0
        missing = wiki.find_unrecorded_pages(db, source, chunks) if min_missing_count else []
    if len(missing) > max_missing_count:
        return 0
    if not (is_whole or is_named_whole):  # a part or a head of a dump covers only its range of page ids
        missing = _select_in_id_ranges(missing, parts.values())
    # A page that was edited after the dump was made may also have been created after it.
    numbers = [page.number for page in missing if not (page.edited and dump_time and page.edited > dump_time)]
    for batch in batched(numbers, articles.PAGE_SIZE):
        from storyfold.store.deletion import delete_articles  # it imports the code of every other job

        with store.write() as db:
            delete_articles(db, batch)
    if is_whole or is_named_whole:
        with store.write() as db:
            wiki.finish_whole_dump(db, source, dump_time)
    return len(numbers)


def _select_in_id_ranges(pages: list[StoredPage], parts: Iterable[Sequence[ChunkRecord]]) -> list[StoredPage]:
    id_lists = (
        [id for each in chunks for id in (each.min_id, each.max_id) if id is not None] for chunks in parts
    )
    ranges = [range(min(ids), max(ids)) for ids in id_lists if ids]
    return [page for page in pages if isinstance(page.id, int) and any(page.id in ids for ids in ranges)]


def _parse_date_in_name(name: str) -> datetime | None:
    if match := _DATE_IN_NAME.search(name):
        with suppress(ValueError):
            return datetime.fromisoformat(match[1]).replace(tzinfo=UTC)
    return None
