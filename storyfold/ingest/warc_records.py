"""Read the HTML pages of a WARC file."""

import lzma
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from io import BufferedReader
from types import SimpleNamespace
from typing import Any

from fastwarc.warc import ArchiveIterator, WarcRecord

from storyfold.extract.html.document import MAX_BYTES, remove_large_styles
from storyfold.extract.html.pagination import split_page_number
from storyfold.formats.listings import may_be_article
from storyfold.urls import normalize_page_url

NOT_ARTICLE = "not articles"
_NOT_HTML = "not HTML"
_ERROR_STATUS = "errors or redirects"
_INCOMPLETE = "truncated or oversized"
_MAX_GAP_BYTES = 128
"""Covers a record's version line and separators, and white space in its header."""
_ARTICLE_END = re.compile(rb"</(?:article|main|body|html)>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Capture:
    """An archived response with status 200."""

    url: str
    time: datetime
    body: bytes
    content_type: str | None


def read_captures(
    file: BufferedReader, skip_counts: Counter[str], on_problem: Callable[[str], None]
) -> Iterator[Capture]:
    """Yield the pages that may be articles, and count the other responses by reason in `skip_counts`."""
    record_count = record_end = read_count = 0

    def read_bytes(size: int) -> bytes:
        nonlocal read_count
        # `read` would discard the bytes that it had decompressed before a corrupt or missing one.
        read_count += len(data := file.read1(size))
        return data

    def check_gap(position: int) -> None:
        """FastWARC skips silently to the next header, for example if the line endings were converted."""
        if position - record_end > _MAX_GAP_BYTES:
            on_problem(f" is corrupt after record {record_count}: the next bytes are no WARC header")

    stream: Any = SimpleNamespace(read=read_bytes, tell=lambda: 0)
    try:
        for record in ArchiveIterator(stream, parse_http=False, quirks_mode=True):
            check_gap(record.stream_pos)
            record_count += 1
            header_length = sum(
                len(f"{name}: {value}\r\n".encode(errors="replace")) for name, value in record.headers
            )
            record_end = record.stream_pos + header_length + record.content_length
            if (record.headers.get("WARC-Type") or "").lower() not in ("response", "resource"):
                continue
            # The stored bytes are read first, to distinguish a truncated file from an undecodable body.
            expected_length = record.content_length
            if expected_length > 2 * MAX_BYTES:
                skip_counts[_INCOMPLETE] += 1
                continue
            record.freeze()
            if record.content_length < expected_length:
                raise EOFError
            try:
                result = _read_capture(record)
            except (OSError, ValueError) as error:
                on_problem(f", record {record_count}: the response cannot be decoded ({error})")
                continue
            if isinstance(result, Capture):
                yield result
            else:
                skip_counts[result] += 1
        check_gap(read_count)
    except EOFError:
        on_problem(f" is truncated at record {record_count}")
    except (OSError, ValueError, zlib.error, lzma.LZMAError) as error:
        on_problem(f" is corrupt after record {record_count}: {error}")


def _read_capture(record: WarcRecord) -> Capture | str:
    """Return the record's page, or the reason to skip it."""
    # WARC 1.0's grammar puts the URI in angle brackets, and wget follows it.
    url = normalize_page_url((record.headers.get("WARC-Target-URI") or "").strip("<>"))
    if record.is_http:
        record.parse_http(auto_decode="all", quirks_mode=True)
        if record.http_headers.status_code != 200:
            return _ERROR_STATUS
    content_type = (record.http_headers if record.is_http else record.headers).get("Content-Type")
    if not url or (content_type and "html" not in content_type.lower()):
        return _NOT_HTML
    if not (may_be_article(url) or may_be_article(split_page_number(url)[0])):
        return NOT_ARTICLE
    body = record.reader.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES or ("WARC-Truncated" in record.headers and not _ARTICLE_END.search(body)):
        return _INCOMPLETE
    body = remove_large_styles(body)  # before it is buffered and sent to a worker
    return Capture(url, record.record_date or datetime.now(UTC), body, content_type)
