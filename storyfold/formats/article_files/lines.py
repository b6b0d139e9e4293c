"""Decode a byte stream as lines of bounded length."""

import codecs
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from storyfold.formats.article_files.columns import UnreadableFileError

MAX_ROW_CHARACTERS = 64 * 2**20
MAX_DOCUMENT_CHARACTERS = 512 * 2**20
"""The limit for a JSON array, and for skipping one oversized row."""


@dataclass(slots=True)
class Line:
    number: int
    content: str | bytes
    """UTF-8 is decoded only on demand, because JSON is parsed in half the time from bytes."""
    is_partial: bool
    """True if the line is longer than `MAX_ROW_CHARACTERS`, and continues in the next `Line`."""

    @property
    def text(self) -> str:
        if isinstance(self.content, bytes):
            try:
                self.content = self.content.decode()
            except UnicodeError:
                raise _create_encoding_error(self.number, "utf-8") from None
        return self.content

    def remove_byte_order_mark(self) -> None:
        """Call this at the start of a record: files that were concatenated have a mark each."""
        self.content = self.text.lstrip("\ufeff")


def create_row_size_error() -> ValueError:
    return ValueError(f"the row is longer than {MAX_ROW_CHARACTERS:,} characters")


def _create_encoding_error(line_number: int, encoding: str) -> UnreadableFileError:
    hint = "save it as UTF-8, or name its encoding with --encoding"
    return UnreadableFileError(f", line {line_number}: not {encoding.upper()} text; {hint}")


def read_lines(file: io.BufferedReader, encoding: str) -> Iterator[Line]:
    number, line_length = 1, 0
    try:
        for content, is_partial in _split_utf8(file) if encoding == "utf-8" else _split_text(file, encoding):
            line = Line(number, content, is_partial)
            if number == 1 and not line_length:
                if 3 * line.text.count("\0") > len(line.text):  # UTF-16 without a byte order mark
                    raise UnicodeError
                line.remove_byte_order_mark()
            yield line
            number, line_length = (number, line_length + len(content)) if is_partial else (number + 1, 0)
            if line_length > MAX_DOCUMENT_CHARACTERS:
                raise UnreadableFileError(
                    f", line {number}: longer than {MAX_DOCUMENT_CHARACTERS:,} characters"
                )
    except UnicodeError:
        raise _create_encoding_error(number, encoding) from None
    except EOFError:
        raise UnreadableFileError(f" is truncated after line {number - 1}") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        raise UnreadableFileError(f" is corrupt after line {number - 1}: {error}") from None


def _split_utf8(file: io.BufferedReader) -> Iterator[tuple[str | bytes, bool]]:
    """Yield each line or part of a line, and whether it is partial. The limit is applied to bytes."""
    decoder, rest, is_partial = codecs.getincrementaldecoder("utf-8")(), b"", False
    while data := rest + file.readline(MAX_ROW_CHARACTERS - len(rest)):
        is_truncated = len(data) == MAX_ROW_CHARACTERS and not data.endswith(b"\n")
        lines = data.splitlines(keepends=True) if b"\r" in data else [data]
        rest = lines.pop() if is_truncated and len(lines) > 1 else b""
        for line in lines:
            is_continuation, is_partial = is_partial, is_truncated and not line.endswith(b"\r") and not rest
            yield decoder.decode(line, not is_partial) if is_continuation or is_partial else line, is_partial


def _split_text(file: io.BufferedReader, encoding: str) -> Iterator[tuple[str | bytes, bool]]:
    stream = io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")
    try:
        for text in iter(partial(stream.readline, MAX_ROW_CHARACTERS), ""):
            text.encode()  # undecodable bytes fail here, where their line number is known
            yield text, len(text) == MAX_ROW_CHARACTERS and not text.endswith(("\n", "\r"))
    finally:
        with suppress(ValueError):
            stream.detach()  # or the wrapper would close `file`
