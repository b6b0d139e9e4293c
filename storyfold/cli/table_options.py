"""The options with which a command writes a table in place of its text output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from storyfold.cli.file_options import Command, expand_parameter
from storyfold.cli.options import OutputOption
from storyfold.cli.output import validate_table_output_path, write_table
from storyfold.formats.tables import TableFormat, get_table_format


@dataclass(frozen=True)
class TableOutput:
    path: Path | None
    format: TableFormat
    is_json_flag_only: bool
    """Whether `--json` was given without `-o`."""

    def write_records(self, columns: Sequence[str], records: Iterable[dict[str, Any]]) -> None:
        write_table(columns, records, self.path, self.format)


def build_table_output(
    output: OutputOption = None,
    table_format: Annotated[
        TableFormat | None,
        typer.Option("--format", help="The output format.", show_default="by the suffix of -o"),
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
) -> TableOutput | None:
    """Validate the options. Return None if none is given, which asks for plain text."""
    validate_table_output_path(output)
    if json and table_format:
        raise typer.BadParameter("--json and --format exclude each other")
    if json:
        return TableOutput(output, TableFormat.JSONL, is_json_flag_only=not output)
    table_format = table_format or get_table_format(output) or (TableFormat.JSONL if output else None)
    return TableOutput(output, table_format, is_json_flag_only=False) if table_format else None


def add_table_options(command: Command) -> Command:
    """Replace the `table` parameter of a command with the options of `build_table_output`."""
    return expand_parameter(command, "table", build_table_output)
