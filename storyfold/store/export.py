"""The rows of an export: each article with its story, topic and attribution."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched
from typing import Any

from sqlalchemy import Row, bindparam, select, update

from storyfold.models import Article, StoredArticle, compute_sort_time
from storyfold.store import articles
from storyfold.store.attribution import get_attributions
from storyfold.store.rows import get_public_id
from storyfold.store.schema.articles import articles as article_table
from storyfold.store.schema.articles import texts
from storyfold.store.schema.crawl import pages
from storyfold.store.schema.stories import stories, story_articles
from storyfold.store.schema.topics import topic_articles, topics
from storyfold.store.sql import Db, select_in

EXPORT_COLUMNS = (
    *("id", "url", "source", "title", "text", "published", "image", "lang", "label", "collection"),
    *("story", "topic", "contributor", "categories", "published_day", "author", "section", "fetched"),
    *("removed", "story_headline", "topic_name", "subtopic", "subtopic_name", "first", "copy_of", "credit"),
)

_topic, _subtopic = topics.alias("topic_row"), topics.alias("subtopic_row")
_CLUSTER_ROWS = (
    select(
        article_table.c.id.label("number"),
        story_articles.c.story_id.label("story"),
        topic_articles.c.topic_id.label("topic"),
    )
    .select_from(article_table)
    .outerjoin(story_articles, story_articles.c.article_id == article_table.c.id)
    .outerjoin(topic_articles, topic_articles.c.article_id == article_table.c.id)
)
_COLUMNS = dict(article_table.c.items()) | {
    "text": texts.c.text,
    "categories": texts.c.categories,
    "story": story_articles.c.story_id,
    "story_headline": stories.c.headline,
    "topic": topic_articles.c.topic_id,
    "topic_name": _topic.c.name,
    "subtopic": topic_articles.c.subtopic_id,
    "subtopic_name": _subtopic.c.name,
}
_QUERY_COLUMNS = [name for name in EXPORT_COLUMNS if name in _COLUMNS]
_EXPORT_ROWS = (
    _CLUSTER_ROWS.with_only_columns(
        *(_COLUMNS[name].label(name) for name in _QUERY_COLUMNS), *article_table.c["key", "given_id", "wiki"]
    )
    .join(texts, texts.c.article_id == article_table.c.id)
    .outerjoin(stories, stories.c.id == story_articles.c.story_id)
    .outerjoin(_topic, _topic.c.id == topic_articles.c.topic_id)
    .outerjoin(_subtopic, _subtopic.c.id == topic_articles.c.subtopic_id)
)


def iter_export_rows(db: Db, numbers: Iterable[int]) -> Iterator[dict[str, Any]]:
    """Yield a row for each article that exists, in the order of `numbers`.

    The keys are `EXPORT_COLUMNS`, without `contributor` and `categories` for news. Times are UTC datetimes.
    """
    for page in batched(numbers, articles.PAGE_SIZE):
        stored = {row[0]: row for row in select_in(db, _EXPORT_ROWS, article_table.c.id, page)}
        attributions = get_attributions(db, page)
        for number in filter(stored.__contains__, page):
            values, attribution = stored[number], attributions[number]
            row = dict(zip(_QUERY_COLUMNS, values, strict=False))
            row.update(
                id=get_public_id(values),
                first=attribution.first,
                copy_of=attribution.copy_of_id,
                credit=attribution.credit,
            )
            if values.wiki:
                row["categories"] = tuple(row["categories"] or ())
            else:
                del row["contributor"], row["categories"]
            yield row


def iter_articles_with_clusters(
    db: Db, source: str | None = None
) -> Iterator[tuple[StoredArticle, int | None, int | None]]:
    """Yield each article with the ids of its story and its topic."""
    for page in articles.iter_article_pages(db, source=source):
        clusters = _get_clusters(db, [article.number for article in page])
        yield from (
            (article, clusters[article.number].story, clusters[article.number].topic) for article in page
        )


def _get_clusters(db: Db, numbers: Sequence[int]) -> dict[int, Row]:
    return {row.number: row for row in select_in(db, _CLUSTER_ROWS, article_table.c.id, numbers)}


def restore_fetch_times(db: Db, new_articles: Iterable[tuple[Article, datetime, datetime | None]]) -> None:
    """Replace the import time of just stored articles with the (fetched, removed) times from their file."""
    rows = [
        {
            "article_key": article.key,
            "fetched": fetched,
            "dated": compute_sort_time(article.published, article.published_day, fetched),
            "removed": removed,
        }
        for article, fetched, removed in new_articles
    ]
    if rows:
        db.execute(update(article_table).where(article_table.c.key == bindparam("article_key")), rows)


def has_crawled_pages(db: Db) -> bool:
    return db.scalar(select(pages.c.key).limit(1)) is not None
