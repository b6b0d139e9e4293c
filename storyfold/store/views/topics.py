"""Read queries for topic pages and the API."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from sqlalchemy import Date, func, select

from storyfold.models import NEWS_PREFIX
from storyfold.store.schema.articles import articles, texts
from storyfold.store.schema.stories import stories, story_articles
from storyfold.store.schema.topics import topic_articles, topic_runs, topics
from storyfold.store.sql import MAX_PARAMETERS, Db, select_in

_EXCERPT_LENGTH = 160


@dataclass(frozen=True, slots=True)
class Topic:
    """A topic, or a subtopic if `parent` is a topic's id."""

    id: int
    collection: str
    name: str
    terms: list[str]
    size: int
    typical: list[int]
    x: float
    y: float
    parent: int | None = None


@dataclass(frozen=True, slots=True)
class Run:
    collection: str
    finished: datetime
    method: str
    device: str | None
    scores: dict[str, float] | None
    points: list[list[float]] | None
    options: dict[str, Any]
    provenance: dict[str, Any] | None


class TopicMember(NamedTuple):
    """An article in a topic's listing. `title` is the start of the text if the article has no title."""

    title: str
    url: str | None
    source: str
    published: datetime | None
    published_day: date | None
    story: int | None
    headline: str | None
    story_size: int | None


@dataclass(frozen=True, slots=True)
class Listing:
    """Article numbers in the order of a topic's pages, and its count of dated articles by UTC day."""

    numbers: list[int] = field(default_factory=list)
    day_counts: dict[date, int] = field(default_factory=lambda: defaultdict(int))


_MEMBER_TABLES = (
    topic_articles.join(articles)
    .outerjoin(story_articles)
    .outerjoin(stories, stories.c.id == story_articles.c.story_id)
)
_NEWS_ORDER = func.coalesce(stories.c.updated, articles.c.dated).desc(), stories.c.id, articles.c.dated
_DAY = func.date(articles.c.dated, type_=Date)
_EXCERPT = select(func.substr(texts.c.text, 1, _EXCERPT_LENGTH)).where(texts.c.article_id == articles.c.id)
_MEMBERS = select(
    topic_articles.c.article_id,
    func.coalesce(func.nullif(articles.c.title, ""), _EXCERPT.scalar_subquery()),
    *articles.c["url", "source", "published", "published_day"],
    *stories.c["id", "headline", "size"],
).select_from(_MEMBER_TABLES)
_IS_NONEMPTY = topics.c.size > 0  # deletion can empty a topic, or a whole collection
_TOPICS = select(*topics.c["id", "collection", "name", "terms", "size", "typical", "x", "y", "parent_id"])
_TOPICS = _TOPICS.where(_IS_NONEMPTY)


def get_largest_topics(
    db: Db,
    collection: str | None = None,
    *,
    limit: int | None = None,
    offset: int = 0,
    subtopics: bool = False,
) -> list[Topic]:
    """Return topics by descending size: the top level, or both levels if `subtopics` is true."""
    query = _TOPICS if collection is None else _TOPICS.where(topics.c.collection == collection)
    if not subtopics:
        query = query.where(topics.c.parent_id.is_(None))
    query = query.order_by(topics.c.size.desc(), topics.c.id).limit(limit).offset(offset)
    return [Topic(*row) for row in db.execute(query).all()]


def get_subtopics(db: Db, topic_id: int) -> list[Topic]:
    query = _TOPICS.where(topics.c.parent_id == topic_id).order_by(topics.c.size.desc(), topics.c.id)
    return [Topic(*row) for row in db.execute(query).all()]


def get_topics_by_id(db: Db, ids: Iterable[int]) -> dict[int, Topic]:
    """Return the topics of either level that still exist, in the order of `ids`."""
    ids = list(ids)
    found = {row.id: Topic(*row) for row in select_in(db, _TOPICS, topics.c.id, ids)}
    return {id: found[id] for id in ids if id in found}


def get_topic_names(db: Db) -> dict[int, str]:
    return dict(db.execute(select(topics.c.id, topics.c.name)).all())


def get_topic_collections(db: Db) -> list[str]:
    """Return the collections that have topics, largest first."""
    query = select(topics.c.collection).where(_IS_NONEMPTY, topics.c.parent_id.is_(None))
    query = query.group_by(topics.c.collection).order_by(func.sum(topics.c.size).desc(), topics.c.collection)
    return list(db.scalars(query))


def get_current_run(db: Db, collection: str) -> Run | None:
    """Return the run that produced a collection's topics."""
    query = select(*topic_runs.c[Run.__slots__]).filter_by(collection=collection)
    row = db.execute(query.order_by(topic_runs.c.id.desc()).limit(1)).first()
    return Run(*row) if row else None


def get_topic_versions(db: Db) -> dict[int, str]:
    """Return a string for each topic that changes with its run, its family's names, or its members."""
    runs = topic_runs.c
    run_ids = dict(db.execute(select(runs.collection, func.max(runs.id)).group_by(runs.collection)).all())
    rows = db.execute(select(*topics.c["id", "collection", "name", "parent_id"]).order_by("id")).all()
    family_names, checksums = defaultdict(list), defaultdict(list)
    for row in rows:
        family_names[row.parent_id or row.id].append(row.name)
    keys = topic_articles.c.topic_id, topic_articles.c.subtopic_id, articles.c.source
    sums = map(
        func.sum,
        (articles.c.id, articles.c.revision, stories.c.id, stories.c.size, func.length(stories.c.headline)),
    )
    query = select(*keys, *sums, func.max(stories.c.editor_headline_time)).select_from(_MEMBER_TABLES)
    for checksum in db.execute(query.group_by(*keys).order_by(*keys)).all():
        checksums[checksum.topic_id].append(tuple(checksum))
        checksums[checksum.subtopic_id].append(tuple(checksum))
    return {
        row.id: repr((run_ids.get(row.collection), family_names[row.parent_id or row.id], checksums[row.id]))
        for row in rows
    }


def _filter_members(topic: Topic) -> Any:
    return (topic_articles.c.topic_id if topic.parent is None else topic_articles.c.subtopic_id) == topic.id


def get_listing(db: Db, topic: Topic, *, is_news: bool, limit: int, offset: int) -> Listing:
    """Return a range of a topic's articles. The day counts are filled only for the first range of news.

    In news, the most recently updated story comes first and its articles are adjacent. A wiki's pages are in
    storage order.
    """
    query = select(topic_articles.c.article_id).where(_filter_members(topic))
    if is_news:
        query = query.select_from(_MEMBER_TABLES).order_by(*_NEWS_ORDER)
    query = query.order_by(topic_articles.c.article_id).limit(limit).offset(offset)
    listing = Listing(list(db.scalars(query)))
    if is_news and not offset:
        days = select(_DAY, func.count()).join_from(topic_articles, articles).group_by(_DAY)
        days = days.where(_filter_members(topic), articles.c.published.is_not(None))
        listing.day_counts.update(dict(db.execute(days).all()))
    return listing


def get_news_listings(db: Db, limit: int) -> dict[int, Listing]:
    """Return the first range of every topic of news. One scan is far faster than a query for each topic."""
    listings: dict[int, Listing] = defaultdict(Listing)
    columns = topic_articles.c
    is_dated = articles.c.published.is_not(None)
    query = select(columns.article_id, columns.topic_id, columns.subtopic_id, _DAY, is_dated)
    query = query.select_from(_MEMBER_TABLES)
    query = query.where(articles.c.collection.startswith(NEWS_PREFIX))
    for rows in db.execute(query.order_by(*_NEWS_ORDER, topic_articles.c.article_id)).partitions(
        MAX_PARAMETERS
    ):
        for number, topic_id, subtopic_id, day, has_date in rows:
            for id in (topic_id,) if subtopic_id is None else (topic_id, subtopic_id):
                listing = listings[id]
                if len(listing.numbers) < limit:
                    listing.numbers.append(number)
                if has_date:
                    listing.day_counts[day] += 1
    return listings


def get_topic_members(db: Db, numbers: list[int]) -> list[TopicMember]:
    rows = select_in(db, _MEMBERS, topic_articles.c.article_id, numbers)
    members = {row[0]: TopicMember(*row[1:]) for row in rows}
    return [members[number] for number in numbers]


def get_topic_pairs(db: Db, numbers: Iterable[int]) -> dict[int, tuple[int, int | None]]:
    """Return the topic and subtopic of each assigned article, by ascending number."""
    rows = select_in(db, select(topic_articles), topic_articles.c.article_id, numbers)
    return dict(sorted((row.article_id, (row.topic_id, row.subtopic_id)) for row in rows))


def get_topic_structure(db: Db) -> list[tuple[int, str]]:
    """Return the id and name of each topic and subtopic that has a page."""
    query = select(topics.c.id, topics.c.name).where(_IS_NONEMPTY).order_by(topics.c.id)
    return [(id, name) for id, name in db.execute(query).all()]
