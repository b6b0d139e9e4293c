"""The daemon's side of crawling: it sends due sources to one long-lived worker, and records the results."""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from storyfold.config.load import Config
from storyfold.errors import StoryfoldError, format_error
from storyfold.ingest.results import CrawlResult
from storyfold.jobs.crawl import get_due_sources
from storyfold.scheduler.registry import CRAWL_SLICE_SECONDS
from storyfold.scheduler.runner import JobRunner
from storyfold.scheduler.worker_registry import IDLE_TIMEOUT_SECONDS
from storyfold.scheduler.workers import JobResult, Worker
from storyfold.store.crawl.health import Crawl
from storyfold.store.engine import Store
from storyfold.store.thumbnail_queue import has_pending_thumbnails

MAX_CONCURRENT_CRAWLS = 100
MAX_RESIDENT_MEGABYTES = 400
"""A larger worker is retired as soon as it has no crawl."""
SKIP_DELAY_SECONDS = 5
"""The delay before a source is submitted again after it was skipped, as when another process has its host."""
FAILURE_DELAY_SECONDS = 30
"""The same after an error that the source's stored health does not record, such as a dead worker."""
THUMBNAILS = "thumbnail downloads"
"""Sent in place of a source name, which cannot contain a space."""
THUMBNAIL_INTERVAL_SECONDS = 60

type CrawlReply = tuple[str, Crawl | JobResult | None]


def serve_crawl_requests(connection: Connection, config: Config, database_url: str) -> None:
    """Run in the worker: start a crawl for each source name received, and reply when it finishes."""
    from storyfold.jobs.crawl import CrawlService
    from storyfold.jobs.thumbnails import download_thumbnails

    time_limit = min(CRAWL_SLICE_SECONDS, config.settings.time_limits.crawl.total_seconds() / 2)
    send_mutex = threading.Lock()

    def send_reply(name: str, future: Future[Any]) -> None:
        try:
            outcome = None if future.cancelled() else future.result()
            reply: CrawlReply = name, outcome if isinstance(outcome, Crawl) else None
        except Exception as error:
            reply = name, JobResult(f"{name}: {format_error(error)}", failed=True)
        with send_mutex, suppress(ConnectionError):
            connection.send(reply)

    def receive_requests() -> None:
        with suppress(EOFError, ConnectionError):
            while name := connection.recv():
                future = (
                    service.submit_task(download_thumbnails)
                    if name == THUMBNAILS
                    else service.submit(name, time_limit)
                )
                future.add_done_callback(partial(send_reply, name))

    try:
        with Store(database_url) as store:
            service = CrawlService(config, store)
            threading.Thread(target=receive_requests, daemon=True).start()
            service.run()
    except StoryfoldError as error:
        raise SystemExit(f"error: crawl: {error}") from None


class CrawlDispatcher:
    """`on_reply` is called from another thread when a crawl finishes. The methods are not thread-safe."""

    def __init__(self, runner: JobRunner, on_reply: Callable[[], None]) -> None:
        self._runner, self._on_reply = runner, on_reply
        self._worker: Worker | None = None
        self._replies: queue.SimpleQueue[CrawlReply | None] = queue.SimpleQueue()
        self._start_times: dict[str, float] = {}
        self._not_before: dict[str, float] = {}
        self._last_submit_time = self._next_thumbnail_check = 0.0
        self._has_timed_out = False

    def submit_due_sources(self, config: Config) -> None:
        self._terminate_if_expired(config)
        if self._worker and self._worker.is_terminated:
            return
        now = time.monotonic()
        self._not_before = {name: until for name, until in self._not_before.items() if until > now}
        excluded = self._start_times.keys() | self._not_before.keys()
        due = get_due_sources(config, self._runner.store, datetime.now(UTC))
        if config.news and now >= self._next_thumbnail_check:
            self._next_thumbnail_check = now + THUMBNAIL_INTERVAL_SECONDS
            with self._runner.store.read() as db:
                due += [THUMBNAILS] * has_pending_thumbnails(db, config.news, datetime.now(UTC))
        for name in [name for name in due if name not in excluded][
            : MAX_CONCURRENT_CRAWLS - len(self._start_times)
        ]:
            self._worker = self._worker or self._start_worker(config)
            self._start_times[name] = self._last_submit_time = now
            with suppress(ConnectionError):  # the receiving thread reports the dead worker
                self._worker.connection.send(name)

    def _terminate_if_expired(self, config: Config) -> None:
        if not self._worker or self._worker.is_terminated:
            return
        now, timeout = time.monotonic(), self._worker.config.settings.time_limits.crawl.total_seconds()
        self._has_timed_out = any(now - started > timeout for started in self._start_times.values())
        is_retired = not self._start_times and (
            now - self._last_submit_time > IDLE_TIMEOUT_SECONDS
            or self._worker.is_oversized(MAX_RESIDENT_MEGABYTES)
        )
        if self._has_timed_out or is_retired or self._worker.config is not config:
            self._worker.terminate()

    def _start_worker(self, config: Config) -> Worker:
        worker = Worker(config, self._runner.store.url, serve_crawl_requests)
        threading.Thread(target=self._receive_replies, args=[worker.connection], daemon=True).start()
        return worker

    def _receive_replies(self, connection: Connection) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._replies.put(connection.recv())
                self._on_reply()
        self._replies.put(None)
        self._on_reply()

    def record_finished_crawls(self, *, block: bool = False) -> None:
        """Record the crawls that finished since the last call as one run of the crawl job."""
        if not (worker := self._worker):
            return
        crawls, results = [], []
        while self._worker and (block or not self._replies.empty()):
            if (reply := self._replies.get()) is None:
                results += self._remove_worker(worker)
                break
            name, outcome = reply
            del self._start_times[name]
            if isinstance(outcome, Crawl):
                crawls.append(outcome)
            else:
                self._not_before[name] = time.monotonic() + (
                    FAILURE_DELAY_SECONDS if outcome else SKIP_DELAY_SECONDS
                )
                results += [outcome] if outcome and not worker.is_terminated else []
        if crawls:
            self._runner.record_result(
                worker.config, None, min(crawl.started for crawl in crawls), _summarize_crawls(crawls)
            )
        for result in {result.message.partition(": ")[2]: result for result in results}.values():
            self._runner.record_result(worker.config, None, datetime.now(UTC), result)

    def _remove_worker(self, worker: Worker) -> list[JobResult]:
        result = worker.collect_exit_status()
        unfinished, self._start_times, self._worker = self._start_times, {}, None
        if self._has_timed_out:
            result = JobResult(
                f"terminated at its time limit of {worker.config.settings.time_limits.crawl}", True
            )
            self._has_timed_out = False
        if result.interrupted:
            return []
        self._not_before |= dict.fromkeys(unfinished, time.monotonic() + FAILURE_DELAY_SECONDS)
        return [result]

    def close(self) -> None:
        if self._worker:
            self._worker.terminate()
            self.record_finished_crawls(block=True)


def _summarize_crawls(crawls: list[Crawl]) -> JobResult:
    result = CrawlResult(crawls)
    try:
        result.raise_for_failure()
    except StoryfoldError as error:
        return JobResult(str(error), failed=True)
    return JobResult(str(result))
