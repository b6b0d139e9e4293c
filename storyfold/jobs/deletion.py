"""Selects and deletes articles for `storyfold delete`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import batched, chain

from storyfold.config.load import Config
from storyfold.errors import InputError
from storyfold.jobs.search import ensure_indexed
from storyfold.store.crawl.queue import exclude_articles
from storyfold.store.deletion import delete_articles, get_numbers_by_public_id
from storyfold.store.digests import remove_articles_from_digests
from storyfold.store.engine import Store
from storyfold.store.filters import ArticleFilter, iter_article_numbers
from storyfold.store.topic_terms import remove_orphaned_terms
from storyfold.store.views.articles import ArticleCard, get_article_cards
from storyfold.store.views.topics import get_topic_pairs

PREVIEW_ARTICLE_COUNT = 10
_BATCH_SIZE = 500


@dataclass(frozen=True)
class DeletionPreview:
    numbers: list[int]
    counts_by_source: Counter[str]
    examples: list[ArticleCard]


def preview_deletion(
    store: Store, config: Config | None, article_filter: ArticleFilter, public_ids: Sequence[str]
) -> DeletionPreview:
    """Select the articles that match `article_filter` and, if any are given, have one of `public_ids`."""
    ensure_indexed(store, article_filter)
    with store.read() as db:
        numbers = list(iter_article_numbers(db, article_filter, config))
        if public_ids:
            matching, selected = set(numbers), set()
            for public_id, candidates in get_numbers_by_public_id(db, public_ids).items():
                if not (matches := matching.intersection(candidates)):
                    raise InputError(f"no article has the id {public_id!r} and matches the other options")
                if len(matches) > 1:
                    raise InputError(f"several sources use the id {public_id!r}: add --source")
                selected |= matches
            numbers = sorted(selected)
        counts = Counter(
            card.source
            for batch in batched(numbers, 10_000)
            for card in get_article_cards(db, batch, 0).values()
        )
        return DeletionPreview(
            numbers, counts, list(get_article_cards(db, numbers[:PREVIEW_ARTICLE_COUNT]).values())
        )


def delete_permanently(store: Store, config: Config | None, numbers: Sequence[int]) -> None:
    """Delete the articles, remove them from past digests, and exclude their pages from crawls."""
    from storyfold.jobs.report import write_digests

    delete_in_batches(store, numbers, is_permanent=True)
    write_digests(store, config or Config(), datetime.now(UTC))


def delete_in_batches(store: Store, numbers: Sequence[int], *, is_permanent: bool) -> None:
    topic_ids: set[int] = set()
    # A running stories or digests job has read the rows that this changes.
    with store.lease("stories"), store.lease("digests"):
        for batch in batched(numbers, _BATCH_SIZE):
            with store.write() as db:
                if is_permanent:
                    exclude_articles(db, batch)
                    remove_articles_from_digests(db, batch)
                    topic_ids.update(filter(None, chain.from_iterable(get_topic_pairs(db, batch).values())))
                delete_articles(db, batch)
        for topic_id in sorted(topic_ids):
            with store.write() as db:
                remove_orphaned_terms(db, topic_id)
