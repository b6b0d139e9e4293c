"""Storing and reading articles."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from itertools import batched
from typing import Any

import orjson
from sqlalchemy import ColumnElement, Row, Select, bindparam, func, select, update

from storyfold.errors import InputError
from storyfold.messages import format_suggestion
from storyfold.models import Article, StoredArticle, compute_article_key, compute_digest, compute_sort_time
from storyfold.store import backlog, revisions
from storyfold.store.rows import ARTICLE_ROWS, METADATA_COLUMNS, build_stored_article, get_public_id
from storyfold.store.schema.articles import articles, texts
from storyfold.store.sql import Db, encode_text, execute_in, sanitize_text, select_in, upsert
from storyfold.text import normalize_nfc

PAGE_SIZE = 1000
_TERM_BATCH_SIZE = 50
_TASK_INPUT_COLUMNS = ("digest", "collection", "published", "published_day", "image", "source")
"""A change to one of these columns increments the revision and enqueues the article for every task."""
_STORED_ROWS = select(articles, texts.c.categories).join(texts)
_LAST_NUMBER = select(func.max(articles.c.id))
_NUMBERS_AFTER = select(articles.c.key, articles.c.id).where(articles.c.id > bindparam("after"))


class SaveOutcome(Enum):
    NEW = "new"
    UPDATED = "updated"
    UNCHANGED = "unchanged"
    CONFLICT = "conflict"
    """A different article has this key, and `replace` is false."""


@dataclass(frozen=True, slots=True)
class SaveResult:
    number: int
    outcome: SaveOutcome


def save_articles(
    db: Db,
    batch: Sequence[Article],
    *,
    replace: bool = True,
    keep_revisions: bool = True,
    now: datetime | None = None,
) -> list[SaveResult]:
    """Insert or update each article by its key, and update the backlogs. Return the results in order.

    With `keep_revisions`, a news article's replaced title and text are copied to `article_revisions`.
    """
    now = now or datetime.now(UTC)
    rows = [_build_row(article) for article in batch]
    # A key may occur more than once in a batch. Its nth occurrence is written in the nth pass.
    passes: defaultdict[int, list[int]] = defaultdict(list)
    occurrences: Counter[bytes] = Counter()
    for index, row in enumerate(rows):
        passes[occurrences[row["key"]]].append(index)
        occurrences[row["key"]] += 1
    results: dict[int, SaveResult] = {}
    for indices in passes.values():
        saved = _save_distinct(db, [rows[index] for index in indices], replace, keep_revisions, now)
        results.update(zip(indices, saved, strict=True))
    return [results[index] for index in range(len(rows))]


def _build_row(article: Article) -> dict[str, Any]:
    (title, title_bytes), (text, text_bytes) = encode_text(article.title), encode_text(article.text)
    given_id = sanitize_text(article.id) if isinstance(article.id, str) else article.id
    row = {name: getattr(article, name) for name in (*METADATA_COLUMNS, "source", "collection", "wiki")}
    return {
        name: sanitize_text(value) if isinstance(value, str) else value for name, value in row.items()
    } | {
        "key": article.key,
        "url_key": compute_article_key(article.url) if article.url and not article.wiki else None,
        "given_id": None if given_id is None else orjson.dumps(given_id).decode(),
        "title": title,
        "text": text,
        "categories": [sanitize_text(category) for category in article.categories] or None,
        "digest": compute_digest(title_bytes, text_bytes),
    }


def _save_distinct(
    db: Db, rows: list[dict[str, Any]], replace: bool, keep_revisions: bool, now: datetime
) -> list[SaveResult]:
    stored = {
        old.key: old for old in select_in(db, _STORED_ROWS, articles.c.key, [row["key"] for row in rows])
    }
    outcomes = [_classify_row(row, stored.get(row["key"]), replace) for row in rows]
    new = [row for row, outcome in zip(rows, outcomes, strict=True) if outcome is SaveOutcome.NEW]
    changed = [row for row, outcome in zip(rows, outcomes, strict=True) if outcome is SaveOutcome.UPDATED]
    _insert_rows(db, new, now)
    if keep_revisions:
        edited = [old.id for row in changed if (old := stored[row["key"]]).digest != row["digest"]]
        revisions.archive_current_versions(db, edited, now)
    _update_rows(db, changed, stored)
    numbers = {key: old.id for key, old in stored.items()} | {row["key"]: row["article_id"] for row in new}
    return [SaveResult(numbers[row["key"]], outcome) for row, outcome in zip(rows, outcomes, strict=True)]


def _classify_row(row: dict[str, Any], old: Row | None, replace: bool) -> SaveOutcome:
    """Without `replace`, `row` may only fill null columns. Its other columns are reset to `old`."""
    if old is None:
        return SaveOutcome.NEW
    compared = (*METADATA_COLUMNS, "digest", "categories")
    differing = {name for name in compared if row[name] != getattr(old, name)}
    if replace:
        return SaveOutcome.UPDATED if differing else SaveOutcome.UNCHANGED
    # An omitted field is no conflict. Neither are the language and the date precision, which may be inferred.
    supplied = {name for name in differing - {"lang", "published_day"} if row[name] is not None}
    if any(getattr(old, name) is not None for name in supplied):
        return SaveOutcome.CONFLICT
    if not supplied:
        return SaveOutcome.UNCHANGED
    supplied |= {"published_day"} if "published" in supplied else set()
    row.update(
        {name: getattr(old, name) for name in (*compared, "url_key", "collection") if name not in supplied}
    )
    if "url" in supplied and not row["wiki"]:
        row["url_key"] = compute_article_key(row["url"])
    return SaveOutcome.UPDATED


def _insert_rows(db: Db, rows: list[dict[str, Any]], now: datetime) -> None:
    if not rows:
        return
    for row in rows:
        row.update(
            fetched=now, dated=compute_sort_time(row["published"], row["published_day"], now), revision=1
        )
    last = db.scalar(_LAST_NUMBER) or 0
    db.execute(articles.insert(), rows)
    numbers = dict(db.execute(_NUMBERS_AFTER, {"after": last}).all())
    for row in rows:
        row["article_id"] = numbers[row["key"]]
    db.execute(texts.insert(), rows)
    backlog.enqueue_new(db, after=last)


def _update_rows(db: Db, rows: list[dict[str, Any]], stored: dict[bytes, Row]) -> None:
    if not rows:
        return
    revised = []
    for row in rows:
        old = stored[row["key"]]
        dated = compute_sort_time(row["published"], row["published_day"], old.fetched)
        # If two sources list one URL, the article keeps the source that stored it first.
        row.update(article_id=old.id, source=old.source, dated=dated)
        row["revision"] = old.revision + any(row[name] != getattr(old, name) for name in _TASK_INPUT_COLUMNS)
        if row["revision"] != old.revision:
            revised.append(old.id)
    backlog.enqueue_updated(db, revised)
    columns = (*METADATA_COLUMNS, "url_key", "collection", "wiki", "title", "dated", "digest", "revision")
    statement = update(articles).where(articles.c.id == bindparam("article_id"))
    db.execute(statement, [{name: row[name] for name in (*columns, "article_id")} for row in rows])
    upsert(db, texts, [{name: row[name] for name in ("article_id", "text", "categories")} for row in rows])


def set_removed_time(db: Db, numbers: Iterable[int], removed: datetime | None) -> None:
    """Mark articles as removed by their outlet. None clears the mark."""
    execute_in(db, update(articles).values(removed=removed), articles.c.id, numbers)


def get_numbers_by_url(db: Db, urls: Iterable[str]) -> dict[str, list[int]]:
    """Return the numbers of the news articles that have each URL, with or without an id, oldest first."""
    urls_by_key = {compute_article_key(url): url for url in urls}
    numbers = defaultdict(list)
    query = select(articles.c.id, articles.c.url_key)
    for number, key in sorted(select_in(db, query, articles.c.url_key, urls_by_key)):
        numbers[urls_by_key[key]].append(number)
    return dict(numbers)


def get_articles(db: Db, numbers: Iterable[int]) -> dict[int, StoredArticle]:
    return {row.id: build_stored_article(row) for row in select_in(db, ARTICLE_ROWS, articles.c.id, numbers)}


def get_numbers_by_key(db: Db, keys: Iterable[bytes]) -> dict[bytes, int]:
    return {
        row.key: row.id for row in select_in(db, select(articles.c.key, articles.c.id), articles.c.key, keys)
    }


def get_public_ids(db: Db, numbers: Iterable[int]) -> dict[int, str | int]:
    """Return the `id` that `export` writes for each article."""
    query = select(articles.c.id, articles.c.key, articles.c.given_id)
    return {row.id: get_public_id(row) for row in select_in(db, query, articles.c.id, numbers)}


def _apply_filters(query: Select, source: str | None, collection: str | None) -> Select:
    values: dict[ColumnElement[str], str | None] = {
        articles.c.source: source,
        articles.c.collection: collection,
    }
    return query.where(
        *(column == sanitize_text(value) for column, value in values.items() if value is not None)
    )


def get_article_numbers(db: Db, *, source: str | None = None, collection: str | None = None) -> list[int]:
    """Return article numbers in insertion order."""
    return sorted(db.scalars(_apply_filters(select(articles.c.id), source, collection)))


def iter_article_pages(
    db: Db, *, source: str | None = None, collection: str | None = None
) -> Iterator[list[StoredArticle]]:
    """Yield lists of up to `PAGE_SIZE` articles in insertion order."""
    numbers = get_article_numbers(db, source=source, collection=collection)
    for start in range(0, len(numbers), PAGE_SIZE):
        page = get_articles(db, numbers[start : start + PAGE_SIZE])
        yield [page[number] for number in sorted(page)]


def count_articles(db: Db, *, source: str | None = None, collection: str | None = None) -> int:
    return db.scalar(_apply_filters(select(func.count()).select_from(articles), source, collection)) or 0


def require_articles(db: Db, source: str | None = None) -> None:
    """Raise InputError if the store, or `source`, has no article."""
    if db.scalar(_apply_filters(select(articles.c.id), source, None).limit(1)) is not None:
        return
    if source_names := list(count_by_source(db)):
        raise InputError(
            f"no stored article is from the source {source}{format_suggestion(source or '', source_names)}"
        )
    raise InputError("the store is empty; `storyfold crawl`, `import` or `wikipedia` fills it")


def count_by_collection(db: Db, *, source: str | None = None) -> dict[str, int]:
    query = select(articles.c.collection, func.count()).group_by(articles.c.collection)
    return dict(sorted(db.execute(_apply_filters(query, source, None)).all()))


def count_by_source(db: Db) -> dict[str, int]:
    return dict(sorted(db.execute(select(articles.c.source, func.count()).group_by(articles.c.source))))


def find_absent_terms(db: Db, numbers: Iterable[int], terms: set[str]) -> set[str]:
    """Return the terms that none of the articles contains. It stops reading once all are found."""
    for batch in batched(numbers, _TERM_BATCH_SIZE):
        parts = (f"{article.title} {article.text}" for article in get_articles(db, batch).values())
        text = " ".join(normalize_nfc(" ".join(parts)).casefold().split())
        if not (terms := {term for term in terms if term.casefold() not in text}):
            break
    return terms
