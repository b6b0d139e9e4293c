"""Read JSON Lines, a JSON array, or an object around such an array."""

import json
from collections.abc import Iterator
from typing import Any

import orjson

from storyfold.formats.article_files import lines as line_limits
from storyfold.formats.article_files.columns import ColumnMapper, Row, UnreadableFileError
from storyfold.formats.article_files.lines import Line, create_row_size_error


def read_json_lines(lines: Iterator[Line], mapper: ColumnMapper) -> Iterator[Row]:
    for line in lines:
        location = f"line {line.number}"
        if line.is_partial:
            next((rest for rest in lines if not rest.is_partial), None)
            yield location, create_row_size_error()
            continue
        try:
            value = orjson.loads(line.content)
        except orjson.JSONDecodeError:
            line.remove_byte_order_mark()
            if not line.text.strip():
                continue
            value = _parse_irregular_line(line.text)
        if isinstance(value, ValueError):
            yield location, value
        elif items := _find_article_array(value, mapper):
            yield from _read_items(items, mapper, f"{location}, ")
        else:
            yield location, _select_fields(value, mapper)


def _parse_irregular_line(text: str) -> object:
    """Return the value, or the ValueError to report."""
    try:
        return _parse_json(text)
    except RecursionError:
        return ValueError("nested too deeply")
    except ValueError as error:
        cause = str(error).partition(":")[0] if text.endswith(("\n", "\r")) else "the file is truncated"
        return ValueError(f"not JSON ({cause})")


def read_json_document(lines: Iterator[Line], mapper: ColumnMapper) -> Iterator[Row]:
    """Read a file that is one JSON value."""
    texts, length, limit = [], 0, line_limits.MAX_DOCUMENT_CHARACTERS
    for line in lines:
        texts.append(line.text)
        if (length := length + len(line.text)) > limit:
            raise UnreadableFileError(f" is a JSON document of over {limit:,} characters; use JSON Lines")
    document = "".join(texts)
    texts.clear()
    hint = "; JSON Lines has each article on one line" * document[:1000].lstrip().startswith("{")
    try:
        value = _parse_json(document)
    except (ValueError, RecursionError) as error:
        raise UnreadableFileError(f" is not JSON: {error}{hint}") from None
    if (items := value if isinstance(value, list) else _find_article_array(value, mapper)) is None:
        raise UnreadableFileError(f" has no array of articles{hint}")
    return _read_items(items, mapper, "")


def _read_items(items: list[Any], mapper: ColumnMapper, prefix: str) -> Iterator[Row]:
    return ((f"{prefix}item {number}", _select_fields(item, mapper)) for number, item in enumerate(items, 1))


def _find_article_array(value: object, mapper: ColumnMapper) -> list[Any] | None:
    """Return the articles of an API response such as `{"status": "ok", "articles": [...]}`."""
    if not isinstance(value, dict) or "title" in value or "text" in value or mapper.score_header(value):
        return None
    arrays = [
        items
        for items in value.values()
        if isinstance(items, list) and items and isinstance(items[0], dict) and mapper.score_header(items[0])
    ]
    return arrays[0] if len(arrays) == 1 else None


def _select_fields(value: object, mapper: ColumnMapper) -> dict[str, Any] | ValueError:
    if not isinstance(value, dict):
        return ValueError("not a JSON object")
    try:
        return mapper.select_fields(tuple(value), tuple(value.values()))
    except ValueError as error:
        return error


def _parse_json(text: str) -> object:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        # Python's json module writes NaN and lone surrogates, which orjson rejects.
        value = json.loads(text, parse_constant=lambda _: None, strict=False)
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
