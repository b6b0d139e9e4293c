"""Read workbooks (xlsx, xlsb, xls, ods) and Parquet files."""

import logging
import zipfile
from collections.abc import Iterator
from itertools import count, islice
from typing import IO, Any

from storyfold.formats.article_files.columns import ColumnMapper, Row, UnreadableFileError
from storyfold.formats.article_files.table_rows import NoHeaderError, read_table
from storyfold.formats.tables import import_pyarrow
from storyfold.messages import format_suggestion

log = logging.getLogger(__name__)

MAX_WORKBOOK_BYTES = 2**31
"""The limit on a workbook's decompressed size. A worksheet is read into memory whole."""
_PARQUET_BATCH_ROWS = 1000


def read_workbook(file: IO[bytes], mapper: ColumnMapper, sheet_name: str | None) -> Iterator[Row]:
    """Yield the rows of `sheet_name`, or else of each visible worksheet that has a header."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_workbook_size(file)
        workbook = CalamineWorkbook.from_filelike(file)
        sheets = {
            sheet.name: sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        }
        if sheet_name is not None and sheet_name not in sheets:
            hint = format_suggestion(sheet_name, sheets) or f"; its sheets are {', '.join(sheets)}"
            raise UnreadableFileError(f" has no sheet {sheet_name!r}{hint}")
        visible = [name for name, sheet in sheets.items() if sheet.visible == SheetVisibleEnum.Visible]
        errors, has_rows = {}, False
        for name in [sheet_name] if sheet_name else visible:
            cell_lists = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            records = ((f"sheet {name}, row {number}", cells) for number, cells in enumerate(cell_lists, 1))
            try:
                yield from read_table(records, mapper)
                has_rows |= bool(cell_lists)
            except NoHeaderError as error:
                errors[name] = error
    except (CalamineError, zipfile.BadZipFile) as error:
        message = (
            f" is not a readable workbook ({error}); save it as CSV or, if it is a ZIP archive, extract it"
        )
        raise UnreadableFileError(message) from None
    if errors and not has_rows:
        raise next(iter(errors.values()))
    if errors:
        log.info("Skipped the sheets without a `title` or `text` column: %s", ", ".join(errors))


def _check_workbook_size(file: IO[bytes]) -> None:
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise UnreadableFileError(
                    f" is over {MAX_WORKBOOK_BYTES >> 30} GB decompressed; save it as CSV"
                )
    file.seek(0)


def read_parquet(file: IO[bytes], mapper: ColumnMapper) -> Iterator[Row]:
    pa = import_pyarrow()

    def convert_column(column: Any) -> list[Any]:
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if column.type == pa.uuid():
            return [value and str(value) for value in column.to_pylist()]
        if pa.types.is_decimal(column.type):  # as databases export their integers
            column = column.cast(pa.string() if column.type.scale else pa.int64())
        elif pa.types.is_timestamp(column.type):  # datetime has no nanoseconds
            column = column.cast(pa.timestamp("us", column.type.tz), safe=False)
        elif column.type in (pa.binary(), pa.large_binary(), pa.binary_view()):
            column = column.cast(pa.large_string())
        return column.to_pylist()

    row_count = 0
    try:
        table = pa.parquet.ParquetFile(file)
        schema = table.schema_arrow
        ranges = _get_range_indexes(schema.pandas_metadata or {})
        names = (*schema.names, *ranges)
        if not mapper.score_header(names):
            raise NoHeaderError(names)
        indices = set(mapper.get_mapping(names).values())
        mapper.check_overrides()
        # Other string columns are read too, so that the mapper can notice an unmapped text.
        columns = [each.name for i, each in enumerate(schema) if i in indices or "string" in str(each.type)]
        header = (*columns, *ranges)
        for batch in table.iter_batches(_PARQUET_BATCH_ROWS, columns=columns):
            index_values = (islice(each, len(batch)) for each in ranges.values())
            for values in zip(*(convert_column(batch[name]) for name in columns), *index_values, strict=True):
                row_count += 1
                yield f"row {row_count}", mapper.select_fields(header, values)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise UnreadableFileError(f" cannot be read as Parquet after row {row_count}: {error}") from None


def _get_range_indexes(pandas_metadata: dict[str, Any]) -> dict[str, Iterator[int]]:
    """Return the values of a named index of consecutive numbers, which pandas stores only as metadata."""
    indexes = (index for index in pandas_metadata.get("index_columns", ()) if isinstance(index, dict))
    return {str(index["name"]): count(index["start"], index["step"]) for index in indexes if index["name"]}
