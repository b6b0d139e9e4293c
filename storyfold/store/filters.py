"""The filter with which commands, pages, the HTTP API and the Python API select articles."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, FromClause, Select, func, select

from storyfold.config.names import normalize_language_tag
from storyfold.errors import InputError
from storyfold.messages import format_suggestion
from storyfold.models import NEWS_PREFIX, UNKNOWN_LANGUAGE
from storyfold.store.schema.articles import articles
from storyfold.store.schema.stories import story_articles
from storyfold.store.schema.topics import topic_articles, topics
from storyfold.store.search.documents import NO_DOCUMENTS, build_tag_phrase
from storyfold.store.search.expansion import expand_query
from storyfold.store.search.indexes import get_number_column
from storyfold.store.search.overlay import get_index_reader
from storyfold.store.search.query import And, Expression, Or, combine, parse_query
from storyfold.store.sql import Db, sanitize_text
from storyfold.store.topics import is_in_topic
from storyfold.store.views.stories import resolve_story_ids

if TYPE_CHECKING:
    from storyfold.config.load import Config

MAX_ID = 2**63 - 1


class UnknownIdError(InputError):
    """A filter names a story or topic that the store does not have."""


@dataclass(frozen=True, kw_only=True)
class ArticleFilter:
    """Conditions that an article must all meet. Within a tuple, any one value is enough.

    Attributes
    ----------
    query : str
        A full-text query. Empty means no condition on the text.
    since, until : datetime.date, optional
        The first and the last day, both included, in `settings.timezone`.
    sources, groups, languages, collections : tuple of str
        Source names, group names from `sources.yaml`, language codes and collection names.
    story, topic : int, optional
        A story id, which may be that of a merged story, and a topic or subtopic id.
    """

    query: str = ""
    since: date | None = None
    until: date | None = None
    sources: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    collections: tuple[str, ...] = ()
    story: int | None = None
    topic: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "query", sanitize_text(self.query).strip())
        if self.since and self.until and self.since > self.until:
            raise InputError(f"since ({self.since}) is after until ({self.until})")

    @property
    def is_empty(self) -> bool:
        """Whether every article matches."""
        return all(getattr(self, field.name) == field.default for field in fields(self))


def parse_day(text: str) -> date:
    """Parse an ISO 8601 date. Raise ValueError with a message for the user."""
    try:
        return date.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(f"{text[:40]!r} is not a day in the form YYYY-MM-DD") from None


def get_zone(config: Config | None) -> tzinfo:
    return config.settings.zone if config else UTC


def get_day_start(day: date, zone: tzinfo, day_offset: int = 0) -> datetime:
    """Return the UTC time at which `day + day_offset` starts in `zone`, clamped to the range of datetime."""
    try:
        return datetime.combine(day + timedelta(day_offset), time(), zone).astimezone(UTC)
    except OverflowError:
        return (datetime.min if day.year == 1 else datetime.max).replace(tzinfo=UTC)  # noqa: DTZ901


def get_source_groups(config: Config | None) -> dict[str, list[str]]:
    """Return the source names of each group, with the groups in alphabetical order."""
    groups: dict[str, list[str]] = {}
    for name, source in (config.sources if config else {}).items():
        for group in dict.fromkeys(source.groups):
            groups.setdefault(group, []).append(name)
    return dict(sorted(groups.items()))


def _get_distinct_values(db: Db, column: ColumnElement[str]) -> list[str]:
    """Skip through the column's index from value to value. DISTINCT would read every entry."""
    value = select(func.min(column).label("name")).cte("value", recursive=True)
    following = select(func.min(column)).where(column > value.c.name).scalar_subquery()
    value = value.union_all(select(following).where(value.c.name.is_not(None)))
    return sorted(db.scalars(select(value.c.name).where(value.c.name.is_not(None))))


def get_source_names(db: Db, config: Config | None) -> list[str]:
    """Return the sources that have articles or are configured, in alphabetical order."""
    return sorted({*_get_distinct_values(db, articles.c.source), *(config.sources if config else ())})


def get_collection_languages(db: Db) -> dict[str, str]:
    """Return the language code of each collection that has articles."""
    languages = {}
    for name in _get_distinct_values(db, articles.c.collection):
        if name.startswith(NEWS_PREFIX):
            languages[name] = name.removeprefix(NEWS_PREFIX)
        else:
            query = select(articles.c.lang).where(articles.c.collection == name).limit(1)
            languages[name] = db.scalar(query) or UNKNOWN_LANGUAGE
    return languages


def require_known(kind: str, names: Iterable[str], known_names: Collection[str]) -> None:
    for name in names:
        if name not in known_names:
            raise InputError(f"there is no {kind} {name[:100]!r}{format_suggestion(name, known_names)}")


class ArticleSelection:
    """An `ArticleFilter` resolved against one snapshot of the store. It builds the SQL for the filter.

    Raises
    ------
    InputError
        If the query is malformed, or a source, group, language or collection is unknown.
    UnknownIdError
        If the story or the topic does not exist.
    """

    def __init__(self, db: Db, article_filter: ArticleFilter, config: Config | None) -> None:
        self.db, self.article_filter, self.config = db, article_filter, config
        self.zone = get_zone(config)
        self.start = get_day_start(article_filter.since, self.zone) if article_filter.since else None
        self.end = get_day_start(article_filter.until, self.zone, 1) if article_filter.until else None
        self.sources = self._resolve_sources()
        """None stands for every source."""
        self.languages = self._resolve_collections()
        """The language of each selected collection."""
        self.member_queries = list(self._iter_member_queries())
        self.expression = None
        """The query with its words expanded, or None if the filter has no query."""
        self._index = get_index_reader(db)
        self._matches: dict[tuple[Expression, int], FromClause] = {}
        if article_filter.query:
            self.expression = expand_query(self._index, parse_query(article_filter.query), self.languages)

    def _resolve_sources(self) -> list[str] | None:
        names = None
        if self.article_filter.sources:
            names = set(self.article_filter.sources)
            require_known("source", self.article_filter.sources, get_source_names(self.db, self.config))
        if self.article_filter.groups:
            groups = get_source_groups(self.config)
            require_known("group", self.article_filter.groups, groups)
            members = {name for group in self.article_filter.groups for name in groups[group]}
            names = members if names is None else names & members
        return None if names is None else sorted(names)

    def _resolve_collections(self) -> dict[str, str]:
        stored, names = get_collection_languages(self.db), self.article_filter.collections
        codes = [normalize_language_tag(tag) or tag for tag in self.article_filter.languages]
        sources = self.config.sources.values() if self.config else ()
        configured = {source.language for source in sources if source.language}
        require_known("language", codes, {*stored.values(), *configured})
        require_known("collection", names, {*stored, *(NEWS_PREFIX + code for code in configured)})
        return {
            name: language
            for name, language in stored.items()
            if (not codes or language in codes) and (not names or name in names)
        }

    def _iter_member_queries(self) -> Iterator[Select]:
        if (story := self.article_filter.story) is not None:
            if not 0 <= story <= MAX_ID or not (current := resolve_story_ids(self.db, [story]).get(story)):
                raise UnknownIdError(f"there is no story {story}")
            yield (
                select(story_articles.c.article_id)
                .where(story_articles.c.story_id == current)
                .correlate(None)
            )
        if (topic := self.article_filter.topic) is not None:
            if not 0 <= topic <= MAX_ID or not self.db.scalar(
                select(topics.c.id).where(topics.c.id == topic)
            ):
                raise UnknownIdError(f"there is no topic {topic}")
            yield select(topic_articles.c.article_id).where(is_in_topic(topic)).correlate(None)

    @property
    def restricts_collections(self) -> bool:
        return bool(self.article_filter.languages or self.article_filter.collections)

    def _build_date_conditions(self) -> list[ColumnElement[bool]]:
        conditions = [articles.c.dated >= self.start] if self.start else []
        return [*conditions, articles.c.dated < self.end] if self.end else conditions

    def build_metadata_conditions(self, *, with_dates: bool = True) -> list[ColumnElement[bool]]:
        """Return WHERE clauses on `articles` for everything but the query."""
        conditions = self._build_date_conditions() if with_dates else []
        conditions += [articles.c.id.in_(each) for each in self.member_queries]
        if self.sources is not None:
            conditions.append(articles.c.source.in_(self.sources))
        if self.restricts_collections:
            conditions.append(articles.c.collection.in_(self.languages))
        return conditions

    def select_matches(self, expression: Expression, after: int = 0) -> FromClause:
        """Return a subquery with the `sort_key` of the matches in the selected sources and collections."""
        operands = [expression]
        tag_values = {
            "source": self.sources,
            "collection": self.languages if self.restricts_collections else None,
        }
        for kind, values in tag_values.items():
            if values is not None:
                operands.append(
                    combine(Or, [build_tag_phrase(kind, each) for each in values] or [NO_DOCUMENTS])
                )
        if (key := (combine(And, operands), after)) not in self._matches:
            self._matches[key] = self._index.select_matches(*key)
        return self._matches[key]

    def select_sort_keys(self, expression: Expression, *, joins_articles: bool = False) -> Select:
        """Select the `sort_key` of the articles that match `expression` and the rest of the filter."""
        matches = self.select_matches(expression)
        number = get_number_column(matches)
        query = (
            select(matches.c.sort_key)
            .select_from(matches)
            .where(*(number.in_(each) for each in self.member_queries))
        )
        if joins_articles or self.start or self.end:
            query = query.join(articles, articles.c.id == number).where(*self._build_date_conditions())
        return query

    def select_articles(self, *columns: Any) -> Select:
        """Select `columns` from the matching rows of `articles`. Further tables may be joined to it."""
        if self.expression is None:
            query = select(*columns).select_from(articles).where(*self.build_metadata_conditions())
            is_period_only = (self.start or self.end) and self.sources is None and not self.member_queries
            # `dated` is indexed only after `source` or `collection`.
            return query.where(articles.c.collection.in_(self.languages)) if is_period_only else query
        return self.select_sort_keys(self.expression, joins_articles=True).with_only_columns(*columns)

    def select_story_ids(self) -> Select:
        """Select the story id of each matching article that has one."""
        query = self.select_articles(story_articles.c.story_id)
        return query.join(story_articles, story_articles.c.article_id == articles.c.id).correlate(None)

    def build_conditions(self, after: int = 0) -> list[ColumnElement[bool]]:
        """Return WHERE clauses on `articles` for the whole filter, and for numbers above `after`."""
        conditions = self.build_metadata_conditions() + ([articles.c.id > after] if after else [])
        if self.expression is not None:
            numbers = select(get_number_column(self.select_matches(self.expression, after)))
            conditions.append(articles.c.id.in_(numbers))
        return conditions


def build_conditions(
    db: Db, article_filter: ArticleFilter, config: Config | None
) -> list[ColumnElement[bool]]:
    """Return WHERE clauses on the `articles` table. Raise InputError for an unknown name or a bad query."""
    return ArticleSelection(db, article_filter, config).build_conditions()


def iter_article_numbers(
    db: Db,
    article_filter: ArticleFilter,
    config: Config | None,
    *,
    after: int | None = None,
    up_to: int | None = None,
) -> Iterator[int]:
    """Return the numbers of all matching articles, ascending, with `after < number <= up_to`.

    The filter is validated and the rows are read before this returns, so the transaction may end first.
    """
    query = select(articles.c.id).where(
        *ArticleSelection(db, article_filter, config).build_conditions(after or 0)
    )
    return iter(sorted(db.scalars(query if up_to is None else query.where(articles.c.id <= up_to))))
