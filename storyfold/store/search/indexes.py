"""The full-text index of each database. Both receive folded tokens, so they return the same results."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from itertools import batched, chain, count, pairwise
from typing import Any, ClassVar
from zlib import crc32

import orjson
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    FromClause,
    cast,
    column,
    func,
    literal,
    literal_column,
    select,
    table,
)
from sqlalchemy.types import NullType

from storyfold.store.schema.search import search_keys
from storyfold.store.search.documents import ALL_DOCUMENTS, NUMBER_MASK, TITLE_MARKER, Document
from storyfold.store.search.query import And, Expression, Not, Or, Phrase
from storyfold.store.sql import MAX_PARAMETERS, Db, is_sqlite

_MAX_CHARACTER = "\U0010ffff"


def _get_tokens(phrase: Phrase) -> list[str]:
    return [TITLE_MARKER * phrase.in_title + word for word in phrase.words]


def get_number_column(matches: FromClause) -> ColumnElement[int]:
    """Return the article number for each row of a subquery that has a `sort_key` column."""
    return matches.c.sort_key.op("&")(literal_column(str(NUMBER_MASK)))


class SearchIndex(ABC):
    """The `search` table, and `search_terms`, which holds the vocabulary of each collection."""

    _STRING_ROWS: ClassVar[str]
    """A FROM item with a `value` row for each string of the JSON array in its parameter."""
    _PLACEHOLDER: ClassVar[str]

    def __init__(self, db: Db) -> None:
        self._db = db

    @abstractmethod
    def add_documents(self, documents: Sequence[Document]) -> None: ...

    @abstractmethod
    def remove_documents(self, documents: Sequence[Document]) -> None: ...

    @abstractmethod
    def clear_documents(self) -> None: ...

    @abstractmethod
    def select_matches(self, expression: Expression, after: int = 0) -> FromClause:
        """Return a subquery with the `sort_key` of each match. It may omit article numbers up to `after`."""

    @abstractmethod
    def select_keys(self, sort_keys: Iterable[int]) -> FromClause:
        """Return a subquery with these values as its `sort_key` column."""

    def _execute(self, statement: str, *parameters: str | Collection[str]) -> Any:
        statement = statement.format(strings=self._STRING_ROWS, parameter=self._PLACEHOLDER)
        values = (each if isinstance(each, str) else orjson.dumps(list(each)).decode() for each in parameters)
        return self._db.exec_driver_sql(statement, tuple(values))

    def add_terms(self, collection: str, spellings: Collection[str]) -> None:
        statement = (
            "INSERT INTO search_terms SELECT value, {parameter} FROM {strings}"
            " WHERE true ON CONFLICT DO NOTHING"
        )  # SQLite needs a WHERE clause to parse ON CONFLICT
        self._execute(statement, collection, sorted(spellings))

    def keep_existing_prefixes(self, prefixes: list[str]) -> set[str]:
        statement = (
            "SELECT value, (SELECT min(spelling) FROM search_terms WHERE spelling >= value) FROM {strings}"
        )
        rows = self._execute(statement, prefixes)
        return {prefix for prefix, successor in rows if successor and successor.startswith(prefix)}

    def find_terms(self, spellings: list[str]) -> list[tuple[str, str]]:
        """Return a (spelling, collection) pair for each collection that has one of `spellings`."""
        statement = (
            "SELECT spelling, collection FROM search_terms WHERE spelling IN (SELECT value FROM {strings})"
        )
        return self._execute(statement, spellings).all()

    def find_terms_with_prefix(self, prefix: str) -> list[tuple[str, str]]:
        statement = (
            "SELECT spelling, collection FROM search_terms WHERE spelling BETWEEN {parameter} AND {parameter}"
        )
        return self._execute(statement, prefix, prefix + _MAX_CHARACTER).all()


class SqliteIndex(SearchIndex):
    """A contentless FTS5 table. To remove a document, it must be given the same tokens again."""

    _STRING_ROWS = "json_each(?)"
    _PLACEHOLDER = "?"
    _MIN_BULK_SIZE = 200
    _BULK_BUFFER_BYTES = 16 * 2**20

    def add_documents(self, documents: Sequence[Document]) -> None:
        if len(documents) >= self._MIN_BULK_SIZE:  # by default, FTS5 writes a segment for each 1 MiB
            statement = "INSERT INTO search (search, rank) VALUES ('hashsize', ?)"
            self._db.exec_driver_sql(statement, (self._BULK_BUFFER_BYTES,))
        self._write("search (rowid, words)", "(?, ?)", documents)

    def remove_documents(self, documents: Sequence[Document]) -> None:
        self._write("search (search, rowid, words)", "('delete', ?, ?)", documents)

    def clear_documents(self) -> None:
        self._db.exec_driver_sql("INSERT INTO search (search) VALUES ('delete-all')")

    def _write(self, target: str, row: str, documents: Sequence[Document]) -> None:
        # Sorted, because FTS5 starts a new segment whenever the rowid decreases.
        pairs = sorted((each.sort_key, each.tokens) for each in documents)
        # One statement, because `executemany` waits for the GIL after every row.
        for batch in batched(pairs, MAX_PARAMETERS // 2):
            statement = f"INSERT INTO {target} VALUES {', '.join([row] * len(batch))}"
            self._db.exec_driver_sql(statement, tuple(chain.from_iterable(batch)))

    def select_matches(self, expression: Expression, after: int = 0) -> FromClause:
        search = table("search", column("rowid", BigInteger))
        is_match = literal_column("search").op("MATCH")(self._format_expression(expression))
        query = select(search.c.rowid.label("sort_key")).where(is_match)
        if after:
            min_sort_key = select(func.min(search_keys.c.sort_key)).where(search_keys.c.article_id > after)
            query = query.where(search.c.rowid >= min_sort_key.scalar_subquery())
        return query.subquery()

    def select_keys(self, sort_keys: Iterable[int]) -> FromClause:
        rows = func.json_each(orjson.dumps(list(sort_keys)).decode()).table_valued(
            column("value", BigInteger)
        )
        return select(rows.c.value.label("sort_key")).subquery()

    def _format_expression(self, expression: Expression) -> str:
        match expression:
            case Phrase():
                return f'"{" ".join(_get_tokens(expression))}"' + " *" * expression.is_prefix
            case Or(operands):
                return f"({' OR '.join(map(self._format_expression, operands))})"
            case Not():
                return self._format_expression(And((expression,)))
        # FTS5's NOT is a binary operator.
        required = [each for each in expression.operands if not isinstance(each, Not)] or [ALL_DOCUMENTS]
        excluded = tuple(each.operand for each in expression.operands if isinstance(each, Not))
        conjunction = f"({' AND '.join(map(self._format_expression, required))})"
        return f"({conjunction} NOT {self._format_expression(Or(excluded))})" if excluded else conjunction


class PostgresIndex(SearchIndex):
    """A tsvector column. Vectors and queries are written as literals, so that no locale affects them.

    A GIN index stores no positions, so a phrase is rechecked against the vector of every document that has
    its words. Each vector therefore also has a token for each pair of adjacent words. Pairs of short words,
    which form the most frequent phrases, are spelled out and need no recheck. The others are hashed into
    `_PAIR_BUCKET_COUNT` tokens, which bounds the growth of the index.
    """

    _STRING_ROWS = "json_array_elements_text(CAST(%s AS json)) AS strings (value)"
    _PLACEHOLDER = "%s"
    _MAX_WORD_LENGTH = 200  # a lexeme is limited to 2 kB
    _MAX_POSITION = 16_383
    _MAX_SHORT_WORD_LENGTH = 3
    _PAIR_BUCKET_COUNT = 8192

    def add_documents(self, documents: Sequence[Document]) -> None:
        if not documents:
            return
        statement = "INSERT INTO search VALUES (%s, CAST(%s AS tsvector))"
        *rows, last_row = [(each.sort_key, self._format_vector(each.tokens)) for each in documents]
        if rows:
            self._db.exec_driver_sql(statement, rows)
        # Every search scans GIN's pending list, so the last row merges all but a short one into the index.
        self._db.exec_driver_sql("SET LOCAL gin_pending_list_limit = '256kB'")
        self._db.exec_driver_sql(statement, last_row)

    def remove_documents(self, documents: Sequence[Document]) -> None:
        if documents:
            sort_keys = [each.sort_key for each in documents]
            self._db.exec_driver_sql("DELETE FROM search WHERE sort_key = ANY(%s)", (sort_keys,))

    def clear_documents(self) -> None:
        self._db.exec_driver_sql("DELETE FROM search")

    def select_matches(self, expression: Expression, after: int = 0) -> FromClause:
        # The planner ignores the cost of reading out-of-line vectors, and would scan them all for a frequent
        # word. The matches are passed on as an array, whose exact length it can then use to plan joins.
        statement = (
            "SELECT CAST(array_agg(sort_key) AS text) FROM search"
            f" WHERE words @@ CAST(%s AS tsquery) AND sort_key & {NUMBER_MASK} > %s"
        )
        query = self._format_expression(
            expression if _has_required_word(expression) else And((ALL_DOCUMENTS, expression))
        )
        self._db.exec_driver_sql("SET LOCAL enable_seqscan = off")
        array = self._db.exec_driver_sql(statement, (query, after)).scalar()
        self._db.exec_driver_sql("SET LOCAL enable_seqscan TO DEFAULT")
        return self._select_array(array or "{}")

    def select_keys(self, sort_keys: Iterable[int]) -> FromClause:
        return self._select_array(f"{{{','.join(map(str, sort_keys))}}}")

    def _select_array(self, array: str) -> FromClause:
        # NullType leaves the parameter untyped, so that the server parses it once, before planning.
        sort_keys = func.unnest(cast(literal(array, NullType()), ARRAY(BigInteger)), type_=BigInteger)
        return select(sort_keys.label("sort_key")).subquery()

    def _get_pair_tokens(self, words: list[str]) -> set[str]:
        short_length = self._MAX_SHORT_WORD_LENGTH
        return {
            f"¶{first}¶{second}"
            if len(first) <= short_length >= len(second)
            else f"¶{crc32(f'{first} {second}'.encode()) % self._PAIR_BUCKET_COUNT}"
            for first, second in pairwise(words)
        }

    def _format_vector(self, tokens: str) -> str:
        words = tokens.split()
        if max(map(len, words)) > self._MAX_WORD_LENGTH:
            words = [word[: self._MAX_WORD_LENGTH] for word in words]
        positioned_words, remaining_words = words[: self._MAX_POSITION], words[self._MAX_POSITION :]
        lexemes = map("{}:{}".format, positioned_words, count(1))
        # PostgreSQL treats a lexeme without a position as adjacent to none, so these match no phrase.
        return " ".join([*lexemes, *set(remaining_words), *self._get_pair_tokens(positioned_words)])

    def _format_expression(self, expression: Expression) -> str:
        match expression:
            case Not(operand):
                return f"!({self._format_expression(operand)})"
            case And(operands) | Or(operands):
                operator = " & " if isinstance(expression, And) else " | "
                return f"({operator.join(map(self._format_expression, operands))})"
        words = [token[: self._MAX_WORD_LENGTH] for token in _get_tokens(expression)]
        pair_tokens = sorted(self._get_pair_tokens(words[:-1] if expression.is_prefix else words))
        if len(words) == 2 and pair_tokens == [f"¶{words[0]}¶{words[1]}"]:
            return pair_tokens[0]
        return f"({' & '.join([' <-> '.join(words) + ':*' * expression.is_prefix, *pair_tokens])})"


def _has_required_word(expression: Expression) -> bool:
    """Return whether every match contains a phrase of `expression`. If not, GIN would scan all its keys."""
    match expression:
        case And(operands):
            return any(map(_has_required_word, operands))
        case Or(operands):
            return all(map(_has_required_word, operands))
    return isinstance(expression, Phrase)


def get_index(db: Db) -> SearchIndex:
    return SqliteIndex(db) if is_sqlite(db) else PostgresIndex(db)
