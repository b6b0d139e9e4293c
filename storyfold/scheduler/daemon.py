"""`storyfold run`. The store decides what is due, so a restart or a second daemon needs no other state."""

import logging
import math
import queue
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain

from apscheduler.executors.pool import ThreadPoolExecutor as JobExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from storyfold.config.load import Config
from storyfold.errors import StoreError, StoryfoldError, format_error
from storyfold.scheduler.config_watcher import ConfigWatcher
from storyfold.scheduler.crawl_dispatcher import CrawlDispatcher
from storyfold.scheduler.registry import CRAWL, JobSpec, build_stages, serve_pages
from storyfold.scheduler.runner import JobRunner, should_run
from storyfold.scheduler.triggers import create_trigger
from storyfold.scheduler.worker_registry import WorkerGroup, WorkerRegistry
from storyfold.scheduler.workers import JobRequest
from storyfold.store import job_records
from storyfold.store.engine import Store

log = logging.getLogger(__name__)

TICK_SECONDS = 1
RESTART_DELAY_SECONDS = 30
"""The delay before a dead server is restarted, and between log lines for one repeated error."""
_MAX_JOB_THREADS = 1000
"""Threads are created on demand, so in effect each job has its own."""


@contextmanager
def _open_runner(store: Store, stop_event: threading.Event, *, once: bool = False) -> Iterator[JobRunner]:
    """Take the daemon lease of a SQLite store, and stop the workers on SIGTERM and SIGINT."""
    runner = JobRunner(store, once=once)

    def stop_workers() -> None:
        stop_event.set()
        runner.workers.terminate()

    for signal_number in (signal.SIGTERM, signal.SIGINT):
        # In a thread, since the signal may arrive while the main thread holds a mutex.
        signal.signal(signal_number, lambda *_: threading.Thread(target=stop_workers).start())
    with nullcontext(True) if store.is_shared else store.lease("daemon", wait=False) as acquired:
        if not acquired:
            raise StoreError(
                f"another daemon is running on {store}; only PostgreSQL can be shared by several"
            )
        try:
            yield runner
        finally:
            stop_workers()
            runner.workers.close_idle_workers(timeout=0)


def run_once(config: Config, store: Store) -> list[str]:
    """Run every job once, and return the names of those that failed. A failure stops no other job."""
    stop_event = threading.Event()
    with _open_runner(store, stop_event, once=True) as runner, ThreadPoolExecutor() as executor:
        runner.register_watches(config)
        failed = [] if not config.news or runner.run_crawl(config) else [CRAWL]
        for stage in build_stages(config, once=True):
            if stop_event.is_set():
                break
            futures = {}
            for index, job in enumerate(stage):
                # Successive stages share workers, which saves their start-up.
                group = (
                    None if job.starts_reactor else WorkerGroup(str(index), max_resident_megabytes=math.inf)
                )
                futures[job.name] = executor.submit(
                    runner.run_job_if_due, config, replace(job, worker_group=group)
                )
            failed += [name for name, future in futures.items() if not future.result()]
        return failed


def run_daemon(watcher: ConfigWatcher, store: Store, *, serve: bool) -> None:
    stop_event = threading.Event()
    with _open_runner(store, stop_event) as runner:
        log.info("Running on %s with %d sources", store, len(watcher.config.sources))
        Daemon(watcher, runner, stop_event, serve=serve).run()
    log.info("Stopped")


class Daemon:
    """APScheduler runs each job on its schedule. The main loop dispatches crawls, and runs a job ahead of its
    trigger if new articles are waiting or the store shows a missed or failed run.
    """

    def __init__(
        self, watcher: ConfigWatcher, runner: JobRunner, stop_event: threading.Event, *, serve: bool
    ) -> None:
        self._watcher, self._runner, self._stop_event, self._serve = watcher, runner, stop_event, serve
        self._config: Config | None = None
        self._jobs: list[JobSpec] = []
        self._running_names: set[str] = set()
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._crawls = CrawlDispatcher(runner, lambda: self._wakeups.put(None))
        self._server: tuple[WorkerRegistry, threading.Event, threading.Thread] | None = None
        self._error_log_times: dict[str, float] = {}
        self._scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": JobExecutor(_MAX_JOB_THREADS)},
            job_defaults={"max_instances": 1, "coalesce": True, "misfire_grace_time": None},
        )
        # A trigger that fires while its job is still running is skipped, which needs no warning.
        logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)

    def run(self) -> None:
        self._scheduler.start()
        try:
            next_tick = 0.0
            while not self._stop_event.is_set():
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK_SECONDS
                    self._call_logging_errors(self._tick)
                self._call_logging_errors(self._crawls.record_finished_crawls)
                self._call_logging_errors(self._start_pending_jobs)
                with suppress(queue.Empty):
                    self._wakeups.get(timeout=max(0, next_tick - time.monotonic()))
                while not self._wakeups.empty():
                    self._wakeups.get()
        finally:
            self._scheduler.pause()
            self._runner.workers.terminate()
            self._call_logging_errors(self._crawls.close)
            self._stop_server()
            self._scheduler.shutdown()

    def _tick(self) -> None:
        self._watcher.reload_if_changed()
        if (config := self._watcher.config) is not self._config:
            self._apply_config(config)
        self._runner.workers.close_idle_workers()
        self._crawls.submit_due_sources(config)

    def _apply_config(self, config: Config) -> None:
        self._runner.register_watches(config)
        self._config, self._jobs = config, list(chain.from_iterable(build_stages(config)))
        self._scheduler.remove_all_jobs()
        for job in self._jobs:
            trigger = create_trigger(job.timing, config.settings.zone)
            self._scheduler.add_job(self._run_job, trigger, args=[config, job], id=job.name)
        if self._serve:
            self._stop_server()
            workers, stop_event = WorkerRegistry(self._runner.store.url), threading.Event()
            thread = threading.Thread(target=_supervise_server, args=[config, workers, stop_event])
            thread.start()
            self._server = workers, stop_event, thread

    def _stop_server(self) -> None:
        if self._server:
            workers, stop_event, thread = self._server
            stop_event.set()
            workers.terminate()
            thread.join()

    def _start_pending_jobs(self) -> None:
        config, store = self._watcher.config, self._runner.store
        idle_jobs = [job for job in self._jobs if job.name not in self._running_names]
        with store.read() as db:
            records, now = job_records.get_job_records(db), datetime.now(UTC)
            pending = [job for job in idle_jobs if should_run(config, job, db, records, now)]
        for job in pending:
            if self._scheduler.get_job(job.name):  # APScheduler drops a job whose cron line never fires
                self._scheduler.modify_job(job.name, next_run_time=now)
        names = {job.name for job in self._jobs} | ({CRAWL} if config.news else set())
        if records.keys() - names:
            with store.write() as db:
                job_records.delete_other_jobs(db, names)
        self._runner.extend_deadlines(config, self._jobs, records)

    def _run_job(self, config: Config, job: JobSpec) -> None:
        self._running_names.add(job.name)
        try:
            self._call_logging_errors(lambda: self._runner.run_job_if_due(config, job))
        finally:
            self._running_names.discard(job.name)

    def _call_logging_errors(self, function: Callable[[], object]) -> None:
        """A full disk or a database restart fails this call only."""
        try:
            function()
        except (StoryfoldError, OSError) as error:
            message, now = format_error(error), time.monotonic()
            self._error_log_times = {
                text: logged
                for text, logged in self._error_log_times.copy().items()
                if logged > now - RESTART_DELAY_SECONDS
            }
            if self._error_log_times.setdefault(message, now) == now:
                log.error("%s", message)


def _supervise_server(config: Config, workers: WorkerRegistry, stop_event: threading.Event) -> None:
    while not stop_event.is_set():
        result = workers.run(None, config, JobRequest(serve_pages), timeout=None)
        if result.failed and not result.interrupted:
            log.error("server: %s; restarting in %d s", result.message, RESTART_DELAY_SECONDS)
            stop_event.wait(RESTART_DELAY_SECONDS)
