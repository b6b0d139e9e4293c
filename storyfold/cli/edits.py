"""`edits`."""

import logging
from collections.abc import Iterable
from datetime import tzinfo
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from storyfold.cli.filter_options import add_filter_options, load_filter_config
from storyfold.cli.options import ConfigOption, DatabaseOption, open_store
from storyfold.cli.table_options import TableOutput, add_table_options
from storyfold.logs import strip_control_characters
from storyfold.messages import format_count

if TYPE_CHECKING:
    from storyfold.report.pages.edits_records import Edit
    from storyfold.store.filters import ArticleFilter

log = logging.getLogger(__name__)
app = typer.Typer()

_DEFAULT_LIMIT = 50


@app.command("edits")
@add_filter_options()
@add_table_options
def list_edits(
    article_filter: ArticleFilter,
    kind: Annotated[
        Literal["headline", "text", "removal"] | None, typer.Option(help="Only edits of this kind.")
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(
            min=1, max=2**31, metavar="N", help="Only the newest N.", show_default="50; as a table, all"
        ),
    ] = None,
    table: TableOutput | None = None,
    config: ConfigOption = None,
    database: DatabaseOption = None,
) -> None:
    """List by source the headlines and passages that outlets changed, and the articles that they removed."""
    from storyfold.jobs.search import ensure_indexed
    from storyfold.report.pages.edits_records import EDIT_COLUMNS, iter_edits, sort_by_source
    from storyfold.store.filters import ArticleSelection
    from storyfold.store.views.edits import list_edit_events

    limit = limit or (None if table else _DEFAULT_LIMIT)
    loaded_config = load_filter_config(config)
    with open_store(database) as store:
        ensure_indexed(store, article_filter)
        with store.read() as db:
            selection = ArticleSelection(db, article_filter, loaded_config)
            events = list_edit_events(selection, kind, limit and limit + 1)
            loaded = iter_edits(db, sort_by_source(events[:limit]))
            if table:
                table.write_records(EDIT_COLUMNS, (edit.to_record() for edit in loaded))
            else:
                _print_edits(loaded, selection.zone)
    if limit and len(events) > limit:
        log.info("These are the newest %s; --limit or -o gives more.", f"{limit:,}")
    else:
        log.info("%s.", format_count(len(events), "edit or removal", "edits and removals"))


def _print_edits(loaded: Iterable[Edit], zone: tzinfo) -> None:
    for source, group in groupby(loaded, lambda edit: edit.article.source):
        print(strip_control_characters(source), end="\n\n")
        for edit in group:
            article, detected = edit.article, edit.detected.astimezone(zone)
            lines = [
                f"{detected:%Y-%m-%d %H:%M}  {edit.kind}  {article.url or f'id {article.id}'}",
                edit.title
                if edit.previous_title is None
                else f"[-{edit.previous_title}-] {{+{edit.title}+}}",
                *edit.changes,
            ]
            if edit.omitted_passages:
                lines.append(f"and {format_count(edit.omitted_passages, 'more passage')}")
            print("  " + "\n    ".join(map(strip_control_characters, lines)), end="\n\n")
