"""`coverage`, `outlets` and `blind-spots`."""

import logging
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from storyfold.cli.filter_options import add_filter_options, load_filter_config
from storyfold.cli.options import ConfigOption, DatabaseOption, open_store
from storyfold.cli.output import print_table
from storyfold.cli.search import QueryCommand
from storyfold.cli.table_options import TableOutput, add_table_options
from storyfold.messages import format_count

if TYPE_CHECKING:
    from collections import Counter

    from storyfold.store.analysis.coverage import Coverage
    from storyfold.store.filters import ArticleFilter
    from storyfold.store.sql import Db

log = logging.getLogger(__name__)
app = typer.Typer()

_PRINTED_NAME_COUNT = 2
_PRINTED_BLIND_SPOT_COUNT = 20


class _Percent(float):
    """A share that `print_table` aligns as a number and shows as a percentage."""

    def __str__(self) -> str:
        return f"{self:.1%}" if self >= 0.001 or not self else f"{self:.3%}"


def _format_share(share: float | None) -> _Percent | None:
    return None if share is None else _Percent(share)


@app.command("coverage", cls=QueryCommand)
@add_filter_options("query")
@add_table_options
def count_coverage(
    queries: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[QUERY]...", help="Each argument is one query: quote a query of several words."
        ),
    ] = None,
    by: Annotated[
        Literal["source", "group", "language", "day", "week", "month"],
        typer.Option(help="What each row stands for."),
    ] = "source",
    *,
    article_filter: ArticleFilter,
    table: TableOutput | None = None,
    config: ConfigOption = None,
    database: DatabaseOption = None,
) -> None:
    """Count the articles and stories that match each query, and their share of all articles."""
    from storyfold.jobs.search import make_searchable
    from storyfold.store.analysis.coverage import compute_coverage

    loaded_config = load_filter_config(config)
    with open_store(database) as store:
        if queries:
            make_searchable(store)
        with store.read() as db:
            _warn_if_unclustered(db)
            result = compute_coverage(db, queries or [], by, article_filter, loaded_config)
    if table:
        table.write_records(result.columns, result.iter_records())
    else:
        _print_coverage(result)


def _print_coverage(result: Coverage) -> None:
    """Print several queries side by side."""
    if len(result.queries) == 1:
        records = (record | {"share": _Percent(record["share"])} for record in result.iter_records())
        print_table(result.columns, (list(record.values()) for record in records))
        return
    header = [
        result.by,
        "total",
        *(name for query in result.queries for name in (f"{query}: articles", "stories", "share")),
    ]
    rows = (
        [
            result.format_key(row.key),
            row.total,
            *(value for each in row.counts for value in (each.articles, each.stories, _Percent(each.share))),
        ]
        for row in result.rows
    )
    print_table(header, rows)


@app.command("outlets")
@add_filter_options()
@add_table_options
def compare_outlets(
    article_filter: ArticleFilter,
    matrix: Annotated[
        bool, typer.Option("--matrix", help="List who copies whom: a row for each pair.")
    ] = False,
    table: TableOutput | None = None,
    config: ConfigOption = None,
    database: DatabaseOption = None,
) -> None:
    """Compare outlets: volume, original articles, first reports, delay, copying and ignored stories."""
    from storyfold.jobs.search import ensure_indexed
    from storyfold.store.analysis.outlets import (
        COPY_COLUMNS,
        OUTLET_COLUMNS,
        compute_outlets,
        iter_copy_records,
    )

    loaded_config = load_filter_config(config)
    with open_store(database) as store:
        ensure_indexed(store, article_filter)
        with store.read() as db:
            _warn_if_unclustered(db)
            results = compute_outlets(db, article_filter, loaded_config)
    if matrix:
        _write_records(COPY_COLUMNS, iter_copy_records(results), table)
    elif table:
        table.write_records(OUTLET_COLUMNS, (outlet.to_record() for outlet in results))
    else:
        header = (
            "source",
            "articles",
            "original",
            "first",
            "of stories",
            "delay (min)",
            "ignored",
            "copies from",
            "copied by",
        )
        rows = (
            (
                *(
                    each.source,
                    each.articles,
                    _format_share(each.original_share),
                    each.first,
                    each.shared_stories,
                ),
                *(each.to_record()["median_delay_minutes"], len(each.ignored_stories)),
                *map(_format_top_names, (each.copies_from, each.copied_by)),
            )
            for each in results
        )
        print_table(header, rows)


def _format_top_names(counts: Counter[str]) -> str:
    names = [f"{name} ({count})" for name, count in counts.most_common(_PRINTED_NAME_COUNT)]
    return ", ".join(names + ["…"] * (len(counts) > _PRINTED_NAME_COUNT))


@app.command("blind-spots")
@add_filter_options("story")
@add_table_options
def list_blind_spots(
    by: Annotated[
        Literal["language", "group"], typer.Option(help="Compare languages, or groups of sources.")
    ] = "language",
    *,
    article_filter: ArticleFilter,
    min_outlets: Annotated[
        int, typer.Option(min=1, metavar="N", help="The fewest outlets in a listed story.")
    ] = 3,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The number of stories.", show_default="20; with -o, all"),
    ] = None,
    table: TableOutput | None = None,
    config: ConfigOption = None,
    database: DatabaseOption = None,
) -> None:
    """List large stories that one language, or one group of sources, did not cover.

    With --by language, --language selects whose blind spots are listed. So does --group with --by group.
    """
    from storyfold.jobs.search import ensure_indexed
    from storyfold.store.analysis.blind_spots import (
        BLIND_SPOT_COLUMNS,
        find_blind_spots,
        iter_blind_spot_records,
    )

    limit = limit or (None if table else _PRINTED_BLIND_SPOT_COUNT)
    loaded_config = load_filter_config(config)
    with open_store(database) as store:
        ensure_indexed(store, article_filter)
        with store.read() as db:
            _warn_if_unclustered(db)
            found = find_blind_spots(
                db, by, article_filter, loaded_config, min_outlets=min_outlets, limit=limit and limit + 1
            )
            _write_records(BLIND_SPOT_COLUMNS, iter_blind_spot_records(db, found[:limit]), table)
    if limit and len(found) > limit:
        log.info("These are the %d with the most outlets; --limit or -o gives more.", limit)


def _write_records(
    columns: Sequence[str], records: Iterable[dict[str, Any]], table: TableOutput | None
) -> None:
    if table:
        table.write_records(columns, records)
    else:
        print_table(
            columns,
            (
                [", ".join(value) if isinstance(value, list) else value for value in record.values()]
                for record in records
            ),
        )


def _warn_if_unclustered(db: Db) -> None:
    from storyfold.store.backlog import Task, count_pending

    if pending_count := count_pending(db, Task.STORIES):
        log.warning(
            "No story yet for %s: run `storyfold stories` to count them.",
            format_count(pending_count, "article"),
        )
