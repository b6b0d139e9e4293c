"""`search`."""

import logging
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from storyfold.cli.filter_options import add_filter_options, load_filter_config
from storyfold.cli.options import ConfigOption, DatabaseOption, open_store
from storyfold.cli.table_options import TableOutput, add_table_options
from storyfold.logs import strip_control_characters
from storyfold.messages import format_count

if TYPE_CHECKING:
    from storyfold.store.filters import ArticleFilter, ArticleSelection

log = logging.getLogger(__name__)
app = typer.Typer()

_DEFAULT_LIMIT = 20


class QueryCommand(TyperCommand):
    """A command whose arguments may start with a hyphen, so that `-obama` is not read as `-o bama`."""

    def parse_args(self, context: Any, args: list[str]) -> list[str]:
        options = [each for each in self.get_params(context) if each.param_type_name == "option"]
        names = {name for option in options for name in option.opts}
        names_with_value = {
            name for option in options if not getattr(option, "is_flag", False) for name in option.opts
        }
        escaped = [
            f" {argument}"
            if argument.startswith("-")
            and not argument.startswith("--")
            and argument not in names
            and previous not in names_with_value
            else argument
            for previous, argument in zip(["", *args], args, strict=False)
        ]
        return super().parse_args(context, escaped)


@app.command("search", cls=QueryCommand)
@add_filter_options("query")
@add_table_options
def search_articles(
    article_filter: ArticleFilter,
    query: Annotated[
        list[str] | None,
        typer.Argument(help='Words, "a phrase", prefix*, AND, OR, NOT or -word, (brackets), title:word.'),
    ] = None,
    limit: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="The number of results.", show_default="20; with -o, all"),
    ] = None,
    newest: Annotated[bool, typer.Option("--newest", help="Newest first, not title matches first.")] = False,
    table: TableOutput | None = None,
    config: ConfigOption = None,
    database: DatabaseOption = None,
) -> None:
    """Search the stored articles. A word also matches its inflected forms and other scripts."""
    from storyfold.jobs.search import make_searchable
    from storyfold.store.export import EXPORT_COLUMNS, iter_export_rows
    from storyfold.store.filters import ArticleSelection
    from storyfold.store.search.ranking import SearchResults

    article_filter = replace(article_filter, query=" ".join(query or ()))
    if article_filter.is_empty:
        raise typer.BadParameter("give a query or a filter option")
    is_download = table and not table.is_json_flag_only
    loaded_config = load_filter_config(config)
    with open_store(database) as store:
        make_searchable(store)
        with store.read() as db:
            selection = ArticleSelection(db, article_filter, loaded_config)
            results = SearchResults(selection, "newest" if newest else "best")
            numbers = results.find_numbers(limit or (None if is_download else _DEFAULT_LIMIT))
            if table:
                table.write_records(EXPORT_COLUMNS, iter_export_rows(db, numbers))
            else:
                _print_results(selection, numbers)
            match_count = results.count()
    if not match_count:
        log.info("No article matches.")
    elif match_count > len(numbers):
        log.info(
            "%s of %s; --limit or -o gives more.",
            f"{len(numbers):,}",
            format_count(match_count, "match", "matches"),
        )
    else:
        log.info("%s.", format_count(match_count, "match", "matches"))


def _print_results(selection: ArticleSelection, numbers: list[int]) -> None:
    from storyfold.report.snippets import Highlighter
    from storyfold.store.articles import get_articles

    highlighter = Highlighter(selection.expression)

    def highlight_matches(text: str, is_title: bool = False) -> str:
        parts = highlighter.split_matches(strip_control_characters(text), is_title)
        return "".join(
            typer.style(part, bold=True) if is_match and sys.stdout.isatty() else part
            for part, is_match in parts
        )

    articles = get_articles(selection.db, numbers)
    for article in map(articles.__getitem__, numbers):
        time = article.published_day or (
            article.published and f"{article.published.astimezone(selection.zone):%Y-%m-%d %H:%M}"
        )
        metadata = f"{time or 'undated'}  {article.source}  {article.url or f'id {article.id}'}"
        lines = (
            highlight_matches(article.title, True),
            strip_control_characters(metadata),
            highlight_matches(highlighter.build_snippet(article.text)),
        )
        print("\n  ".join(filter(None, lines)), end="\n\n")
