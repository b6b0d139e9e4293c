"""Write stories and their members, and look up stories and sub-stories."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, func, select, update

from storyfold.store import story_index
from storyfold.store.articles import find_absent_terms
from storyfold.store.attribution import remove_attributions
from storyfold.store.corrections import apply_editor_headlines
from storyfold.store.rows import get_public_id
from storyfold.store.schema.articles import articles
from storyfold.store.schema.stories import stories, story_aliases, story_articles, story_parts
from storyfold.store.sql import Db, execute_in, select_in, upsert
from storyfold.store.story_clusters import get_existing_numbers
from storyfold.store.story_summary import PLACEHOLDER_COLUMNS, update_summaries
from storyfold.store.topics import align_with_stories

SUBSTORY_SCORE = 0.2
"""Twice the default threshold."""

_member = story_articles.c
_LEAF_ORDER = _member.cluster_id, _member.position
_STORY_IDS = select(_member.article_id, _member.story_id)
_MAX_STORY_ID = select(func.coalesce(func.max(stories.c.id), 0))
_NEW_STORY_IDS = select(stories.c.central_article, stories.c.id).where(stories.c.id > bindparam("after"))
_PART_KEYS = select(story_parts.c.story_id, story_parts.c.collection)
_DELETE_PART = delete(story_parts).filter_by(story_id=bindparam("id"), collection=bindparam("name"))


class StoryMember(NamedTuple):
    """A row of `story_articles`, with the article's collection in place of its story."""

    article_id: int
    collection: str
    cluster_id: int
    position: int
    joined: float
    centrality: float


@dataclass(frozen=True, slots=True)
class Story:
    id: int | None
    """None for a new story."""
    members: list[StoryMember]
    """In leaf order, cluster after cluster."""
    terms: Mapping[str, list[str]]
    """By collection."""
    merged_ids: Sequence[int] = ()
    """The stories that are merged into this one."""
    unchanged_ids: frozenset[int] = frozenset()
    """The members whose stored rows are up to date."""
    appended_ids: Sequence[int] = ()
    """The new members, if the others and their centralities are unchanged."""


def save_stories(db: Db, changed: Sequence[Story]) -> list[int]:
    """Write the stories without the articles that were deleted meanwhile. Return the ids of those left."""
    story_ids = save_memberships(db, changed)
    summarize_stories(db, story_ids)
    return list(story_ids)


def save_memberships(db: Db, changed: Sequence[Story], without: Iterable[int] = ()) -> dict[int, Story]:
    """The first step of `save_stories`. Return the written stories by id."""
    numbers = [member.article_id for story in changed for member in story.members]
    present = get_existing_numbers(db, numbers).difference(without)
    if len(present) < len(numbers):
        changed = [_keep_members(story, present) for story in changed]
        emptied = [id for story in changed if not story.members for id in (story.id, *story.merged_ids) if id]
        execute_in(db, delete(stories), stories.c.id, emptied)
        changed = [story for story in changed if story.members]

    parts = [_build_part_rows(story) for story in changed]
    story_ids = _save_story_rows(db, changed, parts)
    part_rows = [row | {"story_id": id} for id, rows in zip(story_ids, parts, strict=True) for row in rows]
    stored_keys = select_in(db, _PART_KEYS, story_parts.c.story_id, (s.id for s in changed if s.id))
    if obsolete := set(map(tuple, stored_keys)) - {(row["story_id"], row["collection"]) for row in part_rows}:
        db.execute(_DELETE_PART, [{"id": id, "name": name} for id, name in obsolete])
    upsert(db, story_parts, part_rows)

    written = dict(zip(story_ids, changed, strict=True))
    member_rows = [
        {
            "article_id": member.article_id,
            "story_id": story_id,
            "cluster_id": member.cluster_id,
            "position": member.position,
            "joined": member.joined,
            "centrality": member.centrality,
        }
        for story_id, story in written.items()
        for member in story.members
        if member.article_id not in story.unchanged_ids
    ]
    upsert(db, story_articles, member_rows)
    if successors := {old_id: id for id, story in written.items() for old_id in story.merged_ids}:
        _redirect_stories(db, successors)
        apply_editor_headlines(db, successors.values())
    return written


def summarize_stories(db: Db, written: Mapping[int, Story]) -> None:
    """The second step of `save_stories`: update all that follows from the members."""
    appended = {id: story.appended_ids for id, story in written.items() if story.appended_ids}
    update_summaries(db, written.keys() - appended.keys(), appended)
    align_with_stories(db, (id for id, s in written.items() if len(s.members) > 1 and not s.appended_ids))


def remove_articles(db: Db, numbers: Sequence[int]) -> None:
    """Update or delete the stories of articles that this transaction is about to delete."""
    story_ids = set(get_story_ids(db, numbers).values())
    columns = (_member.get(name, articles.c.collection) for name in StoryMember._fields)
    query = select(_member.story_id, *columns).join_from(story_articles, articles).order_by(*_LEAF_ORDER)
    members, terms = defaultdict(list), defaultdict[int, dict[str, list[str]]](dict)
    for story_id, *member in select_in(db, query, _member.story_id, story_ids):
        members[story_id].append(StoryMember(*member))
    deleted = set(numbers)
    for part in select_in(db, select(story_parts), story_parts.c.story_id, story_ids):
        remaining = [each.article_id for each in members[part.story_id] if each.article_id not in deleted]
        orphaned = find_absent_terms(db, remaining, set(part.terms))
        terms[part.story_id][part.collection] = [term for term in part.terms if term not in orphaned]
    execute_in(db, delete(story_articles), _member.article_id, numbers)
    story_index.remove_vectors(db, numbers)
    changed = [Story(id, members[id], terms[id]) for id in story_ids]
    summarize_stories(db, save_memberships(db, changed, without=numbers))
    remove_attributions(db, numbers)


def allocate_story_id(db: Db) -> int:
    """Insert an empty story, which the caller must fill in the same transaction."""
    row = PLACEHOLDER_COLUMNS | {"collection": "", "terms": [], "central_article": 0}
    return db.execute(stories.insert().returning(stories.c.id), row).scalar_one()


def remove_aliases(db: Db, story_ids: Iterable[int]) -> None:
    """Free the ids of merged stories, so that this transaction can restore those stories."""
    execute_in(db, delete(story_aliases), story_aliases.c.id, story_ids)


def resolve_story_id(db: Db, story_id: int) -> int | None:
    """Return the story's current id, or None if there is no such story."""
    if not 0 <= story_id < 2**63:
        return None
    live_id = db.scalar(select(stories.c.id).where(stories.c.id == story_id))
    return live_id or db.scalar(select(story_aliases.c.story_id).where(story_aliases.c.id == story_id))


def get_substories(db: Db, story_id: int, score: float = SUBSTORY_SCORE) -> list[list[int]]:
    """Return the sub-stories at `score`, largest first, as article numbers by descending centrality.

    The result is empty unless at least two sub-stories have more than one article.
    """
    query = select(*_member["article_id", "centrality", "joined", "cluster_id"]).filter_by(story_id=story_id)
    substories: list[list[tuple[float, int]]] = []
    previous_cluster_id = None
    for number, centrality, joined, cluster_id in db.execute(query.order_by(*_LEAF_ORDER)):
        if joined < score or cluster_id != previous_cluster_id:
            substories.append([])
        substories[-1].append((-centrality, number))
        previous_cluster_id = cluster_id
    if sum(len(substory) > 1 for substory in substories) < 2:
        return []
    substories.sort(key=len, reverse=True)
    return [[number for _, number in sorted(substory)] for substory in substories]


def get_story_ids(db: Db, numbers: Iterable[int]) -> dict[int, int]:
    """Return the story of each of these articles that has one."""
    return dict(list(select_in(db, _STORY_IDS, _member.article_id, numbers)))


def get_member_numbers(db: Db, story_id: int) -> list[int]:
    return list(db.scalars(select(_member.article_id).filter_by(story_id=story_id)))


def count_stories(db: Db) -> int:
    return db.execute(select(func.count()).select_from(stories)).scalar_one()


def iter_assignments(db: Db) -> Iterator[tuple[str | int, int]]:
    """Yield the public id and the story of each article that has one, in order of storage."""
    query = select(articles.c.key, articles.c.given_id, _member.story_id).join(story_articles)
    for row in db.execute(query.order_by(articles.c.id), execution_options={"yield_per": 10_000}):
        yield get_public_id(row), row.story_id


def _keep_members(story: Story, numbers: set[int]) -> Story:
    """Drop the other members. Leaves that become adjacent are joined by the lowest score between them."""
    members, lowest_score = [], inf
    for member in story.members:
        lowest_score = min(lowest_score, member.joined)
        if member.article_id in numbers:
            members.append(member._replace(joined=lowest_score))
            lowest_score = inf
    if len(members) == len(story.members):
        return story
    return replace(story, members=members, unchanged_ids=frozenset(), appended_ids=())


def _build_part_rows(story: Story) -> list[dict[str, Any]]:
    """Return the rows of `story_parts`, largest first. `update_summaries` fills in the rest."""
    parts = defaultdict(list)
    for member in story.members:
        parts[member.collection].append(member.article_id)
    return [
        {
            "collection": collection,
            "size": len(numbers),
            "terms": story.terms.get(collection, []),
            "central_article": numbers[0],
            "headline": "",
            "rank": 0.0,
        }
        for collection, numbers in sorted(parts.items(), key=lambda part: (-len(part[1]), min(part[1])))
    ]


def _save_story_rows(db: Db, changed: Sequence[Story], parts: list[list[dict[str, Any]]]) -> list[int]:
    """Return the id of each story."""
    columns = "collection", "terms", "central_article"
    rows = [PLACEHOLDER_COLUMNS | {name: largest[name] for name in columns} for largest, *_ in parts]
    story_rows = list(zip(changed, rows, strict=True))
    upsert(db, stories, [row | {"id": story.id} for story, row in story_rows if story.id])
    new_ids = {}
    if new_rows := [row for story, row in story_rows if not story.id]:
        max_id = db.scalar(_MAX_STORY_ID)
        db.execute(stories.insert(), new_rows)
        new_ids = dict(db.execute(_NEW_STORY_IDS, {"after": max_id}).all())
    return [story.id or new_ids[row["central_article"]] for story, row in story_rows]


def _redirect_stories(db: Db, successors: dict[int, int]) -> None:
    redirect = update(story_aliases).where(story_aliases.c.story_id == bindparam("old_id"))
    db.execute(redirect, [{"old_id": old_id, "story_id": id} for old_id, id in successors.items()])
    upsert(db, story_aliases, [{"id": old_id, "story_id": id} for old_id, id in successors.items()])
    execute_in(db, delete(stories), stories.c.id, successors)
