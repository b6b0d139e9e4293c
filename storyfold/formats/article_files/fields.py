"""Validate a row's values and build an article from them."""

import logging
import math
import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from storyfold.config.names import normalize_language_tag
from storyfold.formats.article_files.dates import FileDate, FileDateParser
from storyfold.formats.article_files.options import ReadOptions
from storyfold.formats.tables import LIST_SEPARATOR
from storyfold.models import UNKNOWN_LANGUAGE, Article
from storyfold.urls import get_hostname, strip_www

log = logging.getLogger(__name__)

DEFAULT_SOURCE = "imported"
MAX_NAME_CHARACTERS = 300
_MAX_REPORTED_LANGUAGES = 10
_ROUNDED_NUMBER = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_PLACEHOLDER = re.compile(r"[-–—?./#\s]*|#?n[/.]?a\.?|n/d|nan|nat|none|null|unknown|\\N", re.IGNORECASE)
_URL_SYNTAX = re.compile(r"://\S|^\S*(?:\w[.:]\S*\w|/\w)\S*$")


@dataclass(slots=True, kw_only=True)
class ArchivedArticle(Article):
    """An article whose file states when it was fetched, as an export or a WARC file does."""

    fetched: datetime
    removed: datetime | None = None


class ArticleBuilder:
    def __init__(self, options: ReadOptions, date_parser: FileDateParser) -> None:
        self._options, self._date_parser = options, date_parser
        self._unknown_languages: set[str] = set()

    def build_article(self, row: dict[str, Any]) -> Article:
        """Raise ValueError, naming the field, if `row` is not a valid article."""
        if row.get("title") is None and row.get("text") is None:
            raise ValueError(
                "the article has neither `title` nor `text`; --column text=NAME names its column"
            )
        is_export = "collection" in row
        source = _get_name(row, "source") if is_export or not _is_placeholder(row.get("source")) else None
        is_wiki = bool(source) and row.get("collection") == source
        url, lang = _get_url(row, "url"), self._get_language(row)
        published, published_day = self._get_published(row, lang)
        fields: dict[str, Any] = {
            "id": _parse_id(row.get("id") if is_export else _clean_typed_id(row.get("id"))),
            "url": url,
            "source": source
            or self._options.source
            or strip_www(get_hostname(url or ""))[:253]
            or DEFAULT_SOURCE,
            "title": _get_text(row, "title"),
            "text": _get_text(row, "text"),
            "published": published,
            "published_day": published_day,
            "image": _get_url(row, "image"),
            "lang": lang,
            "label": _get_name(row, "label"),
            "author": _get_optional_text(row, "author"),
            "section": _get_optional_text(row, "section"),
            "wiki": is_wiki,
            "contributor": _get_name(row, "contributor") if is_wiki else None,
            "categories": _parse_categories(row.get("categories")) if is_wiki else (),
        }
        if fetched := self._get_date(row, "fetched", lang):
            removed = self._get_date(row, "removed", lang)
            return ArchivedArticle(
                **fields, fetched=fetched.value, removed=removed.value if removed else None
            )
        return Article(**fields)

    def _get_date(self, row: dict[str, Any], field: str, lang: str | None) -> FileDate | None:
        text = _get_optional_text(row, field)
        return self._date_parser.parse(field, text, lang) if text else None

    def _get_published(self, row: dict[str, Any], lang: str | None) -> tuple[datetime | None, date | None]:
        published = self._get_date(row, "published", lang)
        if time_text := _get_optional_text(row, "time"):
            if published is None and "published" not in row:
                published = self._get_date(row, "time", lang)
            elif published and published.day:
                published = self._date_parser.parse("time", f"{published.day} {time_text}", lang)
        if "published_day" not in row:
            return published or (None, None)
        day = self._get_date(row, "published_day", lang)
        return (published or day or (None,))[0], day.day if day else None

    def _get_language(self, row: dict[str, Any]) -> str | None:
        tag = _get_optional_text(row, "lang")
        code = normalize_language_tag(tag)
        is_new = tag not in (None, UNKNOWN_LANGUAGE) and tag not in self._unknown_languages
        if tag and not code and is_new and len(self._unknown_languages) < _MAX_REPORTED_LANGUAGES:
            self._unknown_languages.add(tag)
            log.warning("`lang` is %r, which is no known language, so it is treated as missing", tag[:60])
        return code or self._options.language


def _is_placeholder(value: object) -> bool:
    return isinstance(value, str) and bool(_PLACEHOLDER.fullmatch(value.strip()))


def _get_text(row: dict[str, Any], field: str) -> str:
    if (value := row.get(field)) is None:
        return ""
    text = value if isinstance(value, str) else _format_value(value, field)
    if "\0" in text:  # the store cannot hold NUL
        text = text.replace("\0", "")
    return re.sub(r"\r\n?", "\n", text) if "\r" in text else text


def _format_value(value: object, field: str) -> str:
    """Convert a typed value of JSON, a worksheet or Parquet to the text that a CSV file would have."""
    match value:
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer():
            return str(int(value))
        case {"name": str(name)} if field in ("source", "author", "section"):
            return name
        case list() if field == "text" and all(isinstance(part, str) for part in value):
            return "\n".join(value)
        case list() if field in ("author", "section") and not any(isinstance(part, list) for part in value):
            return ", ".join(_format_value(part, field) for part in value if part)
        case list() | dict():
            raise ValueError(f"`{field}` must be text")
    return str(value)


def _get_optional_text(row: dict[str, Any], field: str) -> str | None:
    if row.get(field) is None:
        return None
    text = _get_text(row, field).strip()
    return None if _PLACEHOLDER.fullmatch(text) else text


def _get_name(row: dict[str, Any], field: str) -> str | None:
    if len(name := _get_text(row, field).strip()) > MAX_NAME_CHARACTERS:
        raise ValueError(f"`{field}` is longer than {MAX_NAME_CHARACTERS} characters")
    return name or None


def _get_url(row: dict[str, Any], field: str) -> str | None:
    """A note such as `print only` is no URL. As one, it would give all its rows the same identity."""
    text = _get_optional_text(row, field)
    return text if text and _URL_SYNTAX.search(text[:200]) else None


def _clean_typed_id(value: object) -> object:
    if isinstance(value, str) and value.endswith(".0") and value[:-2].isdecimal():
        return value[:-2]  # as pandas writes a column with a missing value
    return None if _is_placeholder(value) else value


def _parse_id(value: object) -> str | int | None:
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)  # worksheets have only floats, and so has a pandas column with a missing value
    is_long_float = isinstance(value, float) and 2**53 <= abs(value) < 2**64
    if is_long_float or (isinstance(value, str) and _ROUNDED_NUMBER.fullmatch(value)):
        raise ValueError(
            f"`id` is {value}, a long number that a spreadsheet rounded; format the column as text"
        )
    if value is None or isinstance(value, str):
        return (value or "").replace("\0", "") or None
    if type(value) is int and -(2**63) <= value < 2**64:
        return value
    raise ValueError("`id` must be text, or a whole number of at most 64 bits")


def _parse_categories(value: object) -> tuple[str, ...]:
    names = value if isinstance(value, list) else str(value or "").split(LIST_SEPARATOR)
    return tuple(str(name) for name in names if name)
