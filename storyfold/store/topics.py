"""Storage of topic runs, their models, and the topic of each article."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import batched
from statistics import mode
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, bindparam, delete, func, or_, select, update

from storyfold.errors import InputError
from storyfold.store.schema.articles import articles, texts, topics_backlog
from storyfold.store.schema.stories import story_articles
from storyfold.store.schema.topics import topic_articles, topic_models, topic_runs, topics
from storyfold.store.sql import MAX_PARAMETERS, Db, execute_in, sanitize_text, select_in, upsert
from storyfold.text import fold_text

MAX_RUN_COUNT = 100
"""The number of runs that are kept for each collection."""
MAX_NAME_LENGTH = 100


class Assignment(NamedTuple):
    topic_id: int
    subtopic_id: int | None


@dataclass(frozen=True, kw_only=True)
class TopicRow:
    name: str
    terms: list[str]
    size: int
    typical: list[int]
    x: float
    y: float
    parent: int | None
    """For a subtopic, the index of an earlier row."""


@dataclass(frozen=True, kw_only=True)
class RunRow:
    collection: str
    method: str
    device: str | None
    options: dict[str, Any]
    articles: int
    topics: int
    scores: dict[str, float] | None
    points: list[tuple[float, float, int]]
    provenance: dict[str, Any]


class LastFit(NamedTuple):
    """A collection's current run, and the state of its model."""

    finished: datetime
    options: dict[str, Any]
    provenance: dict[str, Any] | None
    article_count: int
    assigned_count: int
    """The number of articles assigned since the fit."""
    topic_ids: list[int]

    def has_doubled(self, pending_count: int) -> bool:
        return self.assigned_count + pending_count >= self.article_count


# These run for every new article, so they are built once.
_STORY_MEMBERS = (
    select(story_articles.c.story_id, articles.c.collection, topic_articles)
    .join_from(story_articles, articles, articles.c.id == story_articles.c.article_id)
    .join(topic_articles)
    .where(story_articles.c.story_id.in_(bindparam("ids", expanding=True)))
)
_ASSIGNMENTS = (
    select(articles.c.id, *topic_articles.c["topic_id", "subtopic_id"])
    .outerjoin_from(articles, topic_articles)
    .where(articles.c.id.in_(bindparam("ids", expanding=True)))
)
_CHANGE_SIZE = update(topics).where(topics.c.id == bindparam("topic"))
_CHANGE_SIZE = _CHANGE_SIZE.values(size=topics.c.size + bindparam("change"))
_ADD_ASSIGNED = update(topic_models).where(topic_models.c.collection == bindparam("name"))
_ADD_ASSIGNED = _ADD_ASSIGNED.values(assigned=topic_models.c.assigned + bindparam("count"))
_LAST_FIT = (
    select(
        *topic_runs.c["finished", "options", "provenance", "articles"],
        *topic_models.c["assigned", "topic_ids"],
    )
    .join_from(topic_runs, topic_models, topic_models.c.collection == topic_runs.c.collection)
    .where(topic_runs.c.collection == bindparam("name"))
    .order_by(topic_runs.c.id.desc())
    .limit(1)
)
# A subquery, because for a join SQLite scans the index of all articles.
_PENDING_COLLECTIONS = (
    select(
        select(articles.c.collection)
        .where(articles.c.id == topics_backlog.c.article_id)
        .scalar_subquery()
        .label("name")
    )
    .select_from(topics_backlog)
    .subquery()
)
_PENDING_COUNTS = select(_PENDING_COLLECTIONS.c.name, func.count()).group_by(_PENDING_COLLECTIONS.c.name)


def is_in_topic(topic_id: int) -> ColumnElement[bool]:
    """Return the condition on `topic_articles` for a topic of either level."""
    return or_(topic_articles.c.topic_id == topic_id, topic_articles.c.subtopic_id == topic_id)


@cache
def _select_documents(text_length: int) -> Select:
    text = func.substr(texts.c.text, 1, text_length)
    query = select(
        *articles.c["id", "title"], text, *articles.c["label", "published", "wiki"], story_articles.c.story_id
    )
    query = query.join_from(articles, texts).outerjoin(story_articles)
    return query.where(articles.c.id.in_(bindparam("ids", expanding=True))).order_by(articles.c.id)


def get_document_rows(db: Db, numbers: Sequence[int], text_length: int) -> Sequence[Sequence[Any]]:
    """Return the number, title, text prefix, label, date, wiki flag and story of each existing article."""
    return db.execute(_select_documents(text_length), {"ids": numbers}).all()


def count_pending_by_collection(db: Db) -> dict[str, int]:
    return dict(db.execute(_PENDING_COUNTS).all())


def has_collection_to_fit(db: Db) -> bool:
    """Return whether a collection with pending articles has no model, or has doubled since its fit."""
    counts = count_pending_by_collection(db)
    return any(
        not (fit := get_last_fit(db, name)) or fit.has_doubled(count) for name, count in counts.items()
    )


def get_last_fit(db: Db, collection: str) -> LastFit | None:
    row = db.execute(_LAST_FIT, {"name": collection}).first()
    return LastFit(*row) if row else None


def get_model_bytes(db: Db, collection: str) -> bytes:
    return db.execute(select(topic_models.c.arrays).filter_by(collection=collection)).scalar_one()


def get_assignments(db: Db, collection: str) -> dict[int, Assignment]:
    """Return the assignment of each article that is in one of the collection's topics."""
    topic_ids = select(topics.c.id).where(topics.c.collection == collection)
    rows = db.execute(select(topic_articles).where(topic_articles.c.topic_id.in_(topic_ids)))
    intern = cache(Assignment)
    return {number: intern(topic_id, subtopic_id) for number, topic_id, subtopic_id in rows}


def get_editor_names(db: Db, collection: str) -> dict[int, str]:
    query = select(topics.c.id, topics.c.name).filter_by(collection=collection)
    return dict(db.execute(query.where(topics.c.generated_name.is_not(None))).all())


def get_reserved_names(db: Db, collection: str) -> list[str]:
    """Return the names that a new run on `collection` must not generate."""
    is_reserved = or_(topics.c.collection != collection, topics.c.generated_name.is_not(None))
    return list(db.scalars(select(topics.c.name).where(is_reserved)))


def rename_topic(db: Db, topic_id: int, name: str) -> str:
    """Set an editor's name, or restore the generated one if `name` is blank. Return the resulting name."""
    rows = db.execute(select(*topics.c["id", "collection", "name", "generated_name"])).all()
    if not (topic := next((row for row in rows if row.id == topic_id), None)):
        raise InputError(f"there is no topic {topic_id}; `storyfold topics --list` shows the ids")
    name, generated_name = " ".join(sanitize_text(name).split()), topic.generated_name or topic.name
    if len(name) > MAX_NAME_LENGTH:
        raise InputError(f"a topic's name has at most {MAX_NAME_LENGTH} characters, not {len(name):,}")
    new_name = name or generated_name
    for row in rows:
        if (
            row.collection == topic.collection
            and row is not topic
            and fold_text(row.name) == fold_text(new_name)
        ):
            raise InputError(f"topic {row.id} already has the name {row.name!r}")
    values = {"name": new_name, "generated_name": generated_name if name else None}
    db.execute(update(topics).filter_by(id=topic_id).values(values))
    return new_name


def replace_topics(
    db: Db, collection: str, rows: Sequence[TopicRow], inherited_ids: Mapping[int, int]
) -> list[int]:
    """Replace a collection's topics and return their ids. Row `i` keeps `inherited_ids[i]`, if that exists.

    The caller must then save the assignments that changed.
    """
    editor_names = get_editor_names(db, collection)
    db.execute(delete(topics).filter_by(collection=collection))
    ids: list[int] = []
    for index, row in enumerate(rows):
        values: dict[str, Any] = asdict(row) | {"collection": collection, "generated_name": None}
        del values["parent"]
        values["parent_id"] = None if row.parent is None else ids[row.parent]
        if index in inherited_ids:
            values["id"] = inherited_ids[index]
        if editor_name := editor_names.get(inherited_ids.get(index, -1)):
            values |= {"name": editor_name, "generated_name": row.name}
        ids.append(db.execute(topics.insert().returning(topics.c.id), values).scalar_one())
    return ids


def save_run(db: Db, run: RunRow, topic_ids: list[int], model_bytes: bytes) -> None:
    """Save a run and its model. Earlier runs are kept without their models and map points."""
    in_collection = topic_runs.c.collection == run.collection
    db.execute(update(topic_runs).where(in_collection, topic_runs.c.points.is_not(None)).values(points=None))
    device = run.device and sanitize_text(run.device)
    db.execute(topic_runs.insert(), vars(run) | {"finished": datetime.now(UTC), "device": device})
    kept = select(topic_runs.c.id).where(in_collection).order_by(topic_runs.c.id.desc()).limit(MAX_RUN_COUNT)
    db.execute(delete(topic_runs).where(in_collection, topic_runs.c.id.not_in(kept)))
    model = {"collection": run.collection, "topic_ids": topic_ids, "assigned": 0, "arrays": model_bytes}
    upsert(db, topic_models, [model])


def save_assignments(db: Db, assignments: Mapping[int, Assignment | None]) -> None:
    """Set or clear the topic of articles, and update topic sizes. Deleted articles are skipped."""
    size_changes: Counter[int | None] = Counter()
    for batch in batched(assignments, MAX_PARAMETERS):
        rows, unassigned = [], []
        for number, topic_id, subtopic_id in db.execute(_ASSIGNMENTS, {"ids": batch}).all():
            size_changes[topic_id] -= 1
            size_changes[subtopic_id] -= 1
            if assignment := assignments[number]:
                topic_id, subtopic_id = assignment
                size_changes[topic_id] += 1
                size_changes[subtopic_id] += 1
                rows.append({"article_id": number, "topic_id": topic_id, "subtopic_id": subtopic_id})
            else:
                unassigned.append(number)
        upsert(db, topic_articles, rows)
        if unassigned:
            execute_in(db, delete(topic_articles), topic_articles.c.article_id, unassigned)
    if changes := [{"topic": id, "change": change} for id, change in size_changes.items() if id and change]:
        db.execute(_CHANGE_SIZE, changes)


def remove_articles(db: Db, numbers: Iterable[int]) -> None:
    """Take articles out of their topics. Call it before deleting them."""
    deleted = dict.fromkeys(numbers)
    save_assignments(db, deleted)
    for topic_id, typical in db.execute(select(topics.c.id, topics.c.typical)).all():
        if len(remaining := [number for number in typical if number not in deleted]) < len(typical):
            db.execute(update(topics).filter_by(id=topic_id).values(typical=remaining))


def align_with_stories(db: Db, story_ids: Iterable[int]) -> None:
    """Move the assigned articles of each story and language to the topic and subtopic that most are in."""
    members: defaultdict[tuple[int, str], dict[int, Assignment]] = defaultdict(dict)
    for batch in batched(story_ids, MAX_PARAMETERS):
        for story_id, collection, number, *assignment in db.execute(_STORY_MEMBERS, {"ids": batch}).all():
            members[story_id, collection][number] = Assignment(*assignment)
    moved: dict[int, Assignment] = {}
    for assignments in members.values():
        if len(set(assignments.values())) > 1:
            ordered = [assignments[number] for number in sorted(assignments)]  # the earliest wins a tie
            topic_id = mode(assignment.topic_id for assignment in ordered)
            majority = mode(assignment for assignment in ordered if assignment.topic_id == topic_id)
            moved |= {number: majority for number, current in assignments.items() if current != majority}
    save_assignments(db, moved)


def get_split_story_ids(db: Db, collection: str) -> list[int]:
    """Return the stories whose articles in `collection` are in several topics or subtopics."""
    leaf = func.coalesce(topic_articles.c.subtopic_id, topic_articles.c.topic_id)
    topic_ids = select(topics.c.id).where(topics.c.collection == collection)
    query = select(story_articles.c.story_id).join(
        topic_articles, topic_articles.c.article_id == story_articles.c.article_id
    )
    query = query.where(topic_articles.c.topic_id.in_(topic_ids)).group_by(story_articles.c.story_id)
    return list(db.scalars(query.having(func.min(leaf) != func.max(leaf))))


def add_assigned_count(db: Db, collection: str, count: int) -> None:
    db.execute(_ADD_ASSIGNED, {"name": collection, "count": count})


def update_topic_sizes(db: Db, topic_ids: Iterable[int] | None = None) -> None:
    """Recount the articles of the given topics, or of all."""
    ids = list(db.scalars(select(topics.c.id)) if topic_ids is None else topic_ids)
    sizes = dict.fromkeys(ids, 0)
    for column in topic_articles.c["topic_id", "subtopic_id"]:
        sizes |= dict(select_in(db, select(column, func.count()).group_by(column), column, ids))
    if sizes:
        statement = update(topics).where(topics.c.id == bindparam("topic")).values(size=bindparam("count"))
        db.execute(statement, [{"topic": id, "count": size} for id, size in sizes.items()])
