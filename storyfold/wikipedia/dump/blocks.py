"""Read a dump as blocks of decompressed UTF-8."""

import codecs
import json
import lzma
import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from http.client import HTTPException
from io import BufferedReader
from itertools import chain, pairwise

from storyfold.parallel import get_cpu_count

BLOCK_BYTES = 2**22
_BITS_BETWEEN_STREAMS = 256  # an end mark and a header take 112, and a stream with any data over 290

Block = tuple[bytes, int]
"""Decompressed bytes, and the compressed offset of their end, which is 0 for an unseekable file."""


class CorruptDumpError(Exception):
    """The rest of the file cannot be read. The message is a predicate whose subject is the file's name."""


def read_blocks(file: BufferedReader) -> Generator[Block]:
    """Yield every readable block. Then, if the file is corrupt or truncated, raise `CorruptDumpError`."""
    try:
        magic = file.peek(6)
        if magic.startswith((b"7z\xbc\xaf", b"PK\x03\x04")):
            raise CorruptDumpError("is a 7z or ZIP archive; extract it first")
        with closing(
            _read_bzip2_blocks(file)
            if magic.startswith(b"BZh") and file.seekable()
            else _read_stream_blocks(file)
        ) as blocks:
            yield from _transcode_to_utf8(blocks)
    except EOFError:
        raise CorruptDumpError("is truncated") from None
    except (OSError, RuntimeError, ValueError, zlib.error, lzma.LZMAError, HTTPException) as error:
        is_truncated = "End of file" in str(error)  # indexed_bzip2 has no class for it
        raise CorruptDumpError("is truncated" if is_truncated else f"is corrupt ({error})") from error


def _read_bzip2_blocks(file: BufferedReader) -> Generator[Block]:
    import indexed_bzip2

    # With one thread it returns a block's bytes before it has checked their CRC.
    with indexed_bzip2.open(file.name, parallelization=max(get_cpu_count(), 2)) as decompressed:
        buffer = memoryview(bytearray(BLOCK_BYTES))
        while True:
            start = decompressed.raw.tell()
            try:
                size = decompressed.raw.readinto(buffer)
            except RuntimeError, ValueError:
                yield bytes(buffer[: decompressed.raw.tell() - start]), decompressed.tell_compressed() // 8
                raise
            if not size:
                break
            yield bytes(buffer[:size]), decompressed.tell_compressed() // 8
        _check_no_stream_skipped(decompressed.available_block_offsets(), decompressed.tell_compressed(), file)


def _check_no_stream_skipped(offsets: dict[int, int], end: int, file: BufferedReader) -> None:
    """indexed_bzip2 skips a stream with a corrupt header, or treats it as the end of the file.

    `offsets` maps the bit offset of each block and stream end to its decompressed position.
    """
    for (bit, position), (next_bit, next_position) in pairwise([(0, 0), *sorted(offsets.items())]):
        if position == next_position and next_bit - bit > _BITS_BETWEEN_STREAMS:
            raise ValueError(f"the bzip2 stream at byte {bit // 8:,} cannot be read")
    file.seek(-(-end // 8))
    if file.read(1024).strip(b"\0"):
        raise ValueError(f"what follows byte {end // 8:,} is not bzip2")


def _read_stream_blocks(file: BufferedReader) -> Generator[Block]:
    from xopen import xopen

    pieces: list[bytes] = []

    def flush_block() -> Block:
        data = b"".join(pieces)
        pieces.clear()
        return data, file.tell() if file.seekable() else 0

    with xopen(file, "rb", threads=0) as decompressed:
        remaining_bytes = BLOCK_BYTES
        try:
            # One long read would lose its partial result at a corrupt byte.
            while piece := decompressed.read1(remaining_bytes):  # type: ignore[attr-defined]
                pieces.append(piece)
                if not (remaining_bytes := remaining_bytes - len(piece)):
                    remaining_bytes = BLOCK_BYTES
                    yield flush_block()
        except Exception:
            yield flush_block()
            raise
        yield flush_block()


def _transcode_to_utf8(blocks: Iterator[Block]) -> Iterator[Block]:
    first = next(blocks, (b"", 0))
    encoding = json.detect_encoding(first[0])
    decode = codecs.getincrementaldecoder(encoding)("surrogateescape").decode
    for data, position in chain([first], blocks):
        yield data if encoding == "utf-8" else decode(data).encode(errors="surrogateescape"), position
