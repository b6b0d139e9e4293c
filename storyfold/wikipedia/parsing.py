"""Turn a part into batches of articles, in this process or in a forked one."""

import os
import signal
import sys
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from multiprocessing import get_context
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING

from storyfold import parallel
from storyfold.errors import InputError

if TYPE_CHECKING:
    from storyfold.wikipedia.dump.articles import Batch
    from storyfold.wikipedia.dump.site import SiteInfo

MAX_PARSER_THREADS = 8
"""More threads would only hold memory while they wait for the store."""


def parse_part(
    file: BufferedReader,
    name: str,
    overrides: SiteInfo,
    position: int,
    workers: parallel.WorkerPool | None = None,
) -> Generator[Batch | str]:
    """Yield the batches after `position` and then, if the file is corrupt, an error message."""
    from storyfold.wikipedia.dump.articles import parse_chunk
    from storyfold.wikipedia.reader import PartReader

    reader = PartReader(file, name, overrides, position)
    with ExitStack() as resources:
        if workers is None:
            count = min(max(parallel.get_cpu_count() - 1, 1), MAX_PARSER_THREADS)  # one core stores
            workers = parallel.WorkerPool(resources.enter_context(ThreadPoolExecutor(count)), count)
        yield from workers.map(parse_chunk, resources.enter_context(reader.prefetch_chunks()))
    if reader.error_message:
        yield reader.error_message


class ParserProcess:
    """Runs `parse_part` on regular files in another process, so that parsing and storing have a GIL each."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def parse_part(self, path: Path, name: str, overrides: SiteInfo, position: int) -> Generator[Batch | str]:
        """After a generator is closed early, the process must not be used again."""
        try:
            self._connection.send((path, name, overrides, position))
            while (item := self._connection.recv()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item
        except EOFError, ConnectionError:
            raise InputError(f"the process that parses {name} was killed; the same command resumes") from None


@contextmanager
def start_parser_process() -> Iterator[ParserProcess | None]:
    """Fork the process, or yield None where that gains nothing. The caller must have no other thread.

    Call this before importing the store, so that the two processes import their libraries in parallel.
    """
    if sys.platform != "linux" or parallel.get_cpu_count() == 1:
        yield None
        return
    context = get_context("fork")
    connection, child_connection = context.Pipe()
    process = context.Process(target=_serve_requests, args=(child_connection, connection), daemon=True)
    process.start()
    child_connection.close()
    try:
        yield ParserProcess(connection)
    finally:
        process.kill()
        process.join()
        connection.close()


def _serve_requests(connection: Connection, parent_connection: Connection) -> None:
    parent_connection.close()  # so that the death of the parent closes the socket
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin after NumPy's import
    import storyfold.wikipedia.reader
    import storyfold.wikipedia.wikitext  # noqa: F401

    with suppress(EOFError, ConnectionError):
        while True:
            path, *arguments = connection.recv()
            try:
                with path.open("rb") as file:
                    for item in parse_part(file, *arguments):
                        connection.send(item)
                connection.send(None)
            except Exception as error:
                connection.send(error)
