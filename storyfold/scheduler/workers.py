"""Worker processes. A worker keeps its imports and caches between jobs, and can be killed if a job hangs.

`ProcessPoolExecutor` is not used, because it exposes neither a worker's process group nor its exit status.
"""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from multiprocessing.connection import Connection, wait

import psutil

from storyfold.config.load import Config
from storyfold.errors import StoryfoldError, format_error
from storyfold.logs import log_to_stderr
from storyfold.parallel import configure_garbage_collector
from storyfold.store.engine import Store

GRACE_SECONDS: float = 8
"""The time between SIGTERM and SIGKILL."""
MIN_LIFETIME_SECONDS = 60
"""A younger worker is not retired for its memory, which bounds the CPU time spent on restarts."""
_MALLOC_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2", "MALLOC_MMAP_THRESHOLD_": str(2**20)}
"""By default, glibc has a heap for each thread, and keeps freed arrays of up to 32 MiB in it."""

type JobFunction = Callable[..., object]
"""Called in the worker as `function(config, store, *arguments)`. It returns the text to log, or None."""
type WorkerMain = Callable[[Connection, Config, str], None]


@dataclass(frozen=True)
class JobRequest:
    function: JobFunction
    arguments: tuple[object, ...] = ()


@dataclass(frozen=True)
class JobResult:
    message: str
    failed: bool = False
    interrupted: bool = False
    """The daemon terminated the worker, so the run counts as neither a success nor a failure."""


def serve_job_requests(connection: Connection, config: Config, database_url: str) -> None:
    store = None
    while True:
        request: JobRequest = connection.recv()
        try:
            store = store or Store(database_url)
            result = JobResult(str(request.function(config, store, *request.arguments) or ""))
        except (StoryfoldError, OSError) as error:
            result = JobResult(format_error(error), failed=True)
        connection.send(result)


def _run_worker(main: WorkerMain, connection: Connection, config: Config, database_url: str) -> None:
    os.setsid()  # Ctrl-C reaches only the daemon, and the worker's children can be killed as a group
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_garbage_collector()
    log_to_stderr(timestamps=True, level=logging.WARNING)
    with suppress(EOFError, ConnectionError):  # the daemon was killed
        main(connection, config, database_url)


def _exit_with_parent() -> None:
    """Every job is safe to kill at any time. SIGTERM comes first so that a crawl can store its result."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


class Worker:
    """A spawned process. `config` and `database_url` are sent on a pipe, since they may contain secrets."""

    def __init__(self, config: Config, database_url: str, main: WorkerMain = serve_job_requests) -> None:
        self.config = config
        self.connection, worker_connection = multiprocessing.Pipe()
        self._start_time = time.monotonic()
        self.is_terminated = False
        self._kill_timer = threading.Timer(GRACE_SECONDS, self._kill)
        self._mutex = threading.Lock()
        self._process = multiprocessing.get_context("spawn").Process(
            target=_run_worker, args=(main, worker_connection, config, database_url)
        )
        for name, value in _MALLOC_ENVIRONMENT.items():
            os.environ.setdefault(name, value)
        with worker_connection:
            self._process.start()
        self.pid = int(self._process.pid or 0)

    @property
    def is_alive(self) -> bool:
        return not self.is_terminated and not wait([self._process.sentinel], 0)

    def is_oversized(self, max_resident_megabytes: float) -> bool:
        """Return whether the worker should be retired to release its memory."""
        if time.monotonic() - self._start_time < MIN_LIFETIME_SECONDS:
            return False
        try:
            return bool(psutil.Process(self.pid).memory_info().rss > max_resident_megabytes * 2**20)
        except psutil.NoSuchProcess:
            return False

    def run(self, request: JobRequest, timeout: timedelta | None) -> JobResult:
        """Run one job. The worker is closed if it exceeds `timeout` or dies."""
        try:
            self.connection.send(request)
            if not self.connection.poll(timeout.total_seconds() if timeout else None):
                self.close()
                return JobResult(f"terminated at its time limit of {timeout}", failed=True)
            result: JobResult = self.connection.recv()
        except EOFError, ConnectionError:
            return self.collect_exit_status()
        return JobResult(result.message, result.failed, interrupted=result.failed and self.is_terminated)

    def collect_exit_status(self) -> JobResult:
        """Close a worker whose connection was lost, and describe how it ended."""
        was_terminated = self.is_terminated
        wait([self._process.sentinel], GRACE_SECONDS)
        self.close()
        status = self._process.exitcode or 0
        cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        return JobResult(f"its worker {cause}", failed=True, interrupted=was_terminated)

    def terminate(self) -> None:
        """Send SIGTERM now, and SIGKILL after `GRACE_SECONDS`. It does not block."""
        with self._mutex:
            if not self.is_terminated:
                self.is_terminated = True
                self._process.terminate()
                self._kill_timer.start()

    def close(self) -> None:
        self.terminate()
        self.connection.close()  # a worker whose job has replaced the SIGTERM handler exits on EOF
        self._process.join()
        self._kill_timer.cancel()
        self._kill()

    def _kill(self) -> None:
        self._process.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)
