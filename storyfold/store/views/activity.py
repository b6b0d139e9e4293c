"""The articles that stories gained in a period."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, distinct, func, select

from storyfold.models import MAX_CLOCK_SKEW
from storyfold.store.schema.articles import articles
from storyfold.store.schema.attribution import story_summaries
from storyfold.store.schema.stories import stories, story_articles
from storyfold.store.sql import Db, select_in

_TRENDING_SAMPLE_SIZE = 3000


class ArticleRange(NamedTuple):
    """The articles of some collections that are dated from `start` until before `end`."""

    collections: Sequence[str]
    start: datetime
    end: datetime
    conditions: Sequence[ColumnElement[bool]] = ()
    """Further conditions on `articles`, from `filters.build_conditions`."""


class StoryGrowth(NamedTuple):
    """The articles of one story in one collection and period."""

    story_id: int
    collection: str
    article_count: int
    outlet_count: int
    has_dates: bool
    recurring: bool


def _select_in_range(article_range: ArticleRange, *columns: ColumnElement) -> Select:
    collections, start, end, conditions = article_range
    query = select(*columns).select_from(articles.join(story_articles))
    in_period = articles.c.dated >= start, articles.c.dated < end
    return query.where(articles.c.collection.in_(collections), *in_period, *conditions)


def get_story_growth(db: Db, article_range: ArticleRange) -> list[StoryGrowth]:
    story_id, collection = story_articles.c.story_id, articles.c.collection
    recurring = select(story_summaries.c.recurring).where(story_summaries.c.story_id == story_id)
    counts = (
        func.count(),
        func.count(distinct(articles.c.source)),
        func.count().filter(articles.c.published < article_range.end),
    )
    query = _select_in_range(article_range, story_id, collection, *counts, recurring.scalar_subquery())
    rows = db.execute(query.group_by(story_id, collection))
    return [StoryGrowth._make((*row[:4], bool(row[4]), bool(row[5]))) for row in rows]


def get_clustered_numbers(db: Db, article_range: ArticleRange) -> set[int]:
    return set(db.scalars(_select_in_range(article_range, articles.c.id)))


def count_clustered_articles(db: Db, article_range: ArticleRange) -> int:
    return db.scalar(_select_in_range(article_range, func.count())) or 0


def count_outlets(db: Db, article_range: ArticleRange) -> int:
    return db.scalar(_select_in_range(article_range, func.count(distinct(articles.c.source)))) or 0


def count_earlier_articles(
    db: Db, story_ids: Iterable[int], article_range: ArticleRange
) -> dict[tuple[int, str], int]:
    """Return the count of matching articles dated before the range, by story id and collection."""
    start, story_id = article_range.start, story_articles.c.story_id
    older_ids = select_in(db, select(stories.c.id).where(stories.c.started < start), stories.c.id, story_ids)
    query = select(story_id, articles.c.collection, func.count()).join_from(story_articles, articles)
    query = query.where(articles.c.dated < start, *article_range.conditions)
    rows = select_in(db, query.group_by(story_id, articles.c.collection), story_id, [r.id for r in older_ids])
    return {(row[0], row[1]): row[2] for row in rows}


def get_last_date_before(db: Db, collections: Iterable[str], end: datetime) -> datetime | None:
    query = select(func.max(articles.c.dated)).where(articles.c.dated < end)
    dates = (db.scalar(query.where(articles.c.collection == name)) for name in collections)
    return max(filter(None, dates), default=None)


def get_last_publication_date(db: Db, collection: str, until: datetime) -> datetime | None:
    """Return the date of the newest article up to `until`, ignoring undated ones among the newest."""
    newest = select(articles.c.dated, articles.c.published).filter_by(collection=collection)
    newest = newest.where(articles.c.dated <= until).order_by(articles.c.dated.desc())
    sample = newest.limit(_TRENDING_SAMPLE_SIZE).subquery()
    return db.scalar(select(sample.c.dated).where(sample.c.published <= until).limit(1))


def get_trending_stories(
    db: Db, collection: str, since: datetime, until: datetime, limit: int
) -> list[tuple[int, int, int]]:
    """Return the stories with more articles after `since` than in an equal period before it.

    Each is (id, articles after `since`, increase). Recurring items and undated articles are left out.
    """
    in_periods = articles.c.dated > since - (until - since), articles.c.dated <= until
    # A subquery, since PostgreSQL would join the sample by scanning all of `story_articles`.
    own_story = select(story_articles.c.story_id).where(story_articles.c.article_id == articles.c.id)
    query = select(own_story.scalar_subquery().label("story_id"), articles.c.dated)
    query = query.where(articles.c.collection == collection)
    query = query.where(*in_periods, articles.c.published <= until + MAX_CLOCK_SKEW)
    if until - since < timedelta(days=1):  # a date without a time may lie outside such a window
        query = query.where(articles.c.published_day.is_(None))
    sample = query.order_by(articles.c.dated.desc()).limit(_TRENDING_SAMPLE_SIZE).subquery()
    story_id, recent_count = sample.c.story_id, func.count().filter(sample.c.dated > since)
    increase = 2 * recent_count - func.count()
    recurring = select(story_summaries.c.recurring).where(story_summaries.c.story_id == story_id)
    trending = (
        select(story_id, recent_count, increase)
        .where(story_id.is_not(None))
        .group_by(story_id)
        .having(recent_count > 1, increase > 0, recurring.scalar_subquery().is_not(True))
        .order_by(increase.desc(), story_id.desc())
    )
    return list(db.execute(trending.limit(limit)))
