"""The daemon's workers: sharing, reuse, retirement and shutdown."""

import threading
import time
from dataclasses import dataclass
from datetime import timedelta

from storyfold.config.load import Config
from storyfold.scheduler.workers import JobRequest, JobResult, Worker

IDLE_TIMEOUT_SECONDS = 300


@dataclass(frozen=True)
class WorkerGroup:
    """Jobs that run one at a time in one long-lived worker, so that their libraries are loaded once."""

    name: str
    max_blocking_seconds: float = 0
    """Once a job has held the worker for this long, the others run in additional workers."""
    max_resident_megabytes: float = 200
    """A worker that is larger after a job is retired."""


@dataclass
class _Run:
    group: WorkerGroup | None
    start_time: float


@dataclass
class _IdleWorker:
    worker: Worker
    since: float


class WorkerRegistry:
    def __init__(self, database_url: str) -> None:
        self._database_url = database_url
        self._runs: dict[Worker, _Run] = {}
        self._idle: dict[WorkerGroup, _IdleWorker] = {}
        self._is_terminated = False
        self._condition = threading.Condition()

    def run(
        self, group: WorkerGroup | None, config: Config, request: JobRequest, timeout: timedelta | None
    ) -> JobResult:
        """Run `request` in a worker of `group`, or in a single-use worker if `group` is None."""
        worker = self._acquire(group, config)
        result = worker.run(request, timeout)
        with self._condition:
            del self._runs[worker]
            self._condition.notify_all()
            if group and not result.failed and self._is_reusable(worker, group):
                self._idle[group] = _IdleWorker(worker, time.monotonic())
                return result
        worker.close()
        return result

    def _is_reusable(self, worker: Worker, group: WorkerGroup) -> bool:
        is_surplus = group in self._idle
        return worker.is_alive and not is_surplus and not worker.is_oversized(group.max_resident_megabytes)

    def _acquire(self, group: WorkerGroup | None, config: Config) -> Worker:
        with self._condition:
            while group and (seconds := self._get_wait_seconds(group)) > 0:
                self._condition.wait(seconds)
            idle = self._idle.pop(group, None) if group else None
            is_usable = idle and idle.worker.is_alive and idle.worker.config is config
            worker = idle.worker if idle and is_usable else Worker(config, self._database_url)
            self._runs[worker] = _Run(group, time.monotonic())
            if self._is_terminated:
                worker.terminate()
        if idle and not is_usable:
            idle.worker.close()
        return worker

    def _get_wait_seconds(self, group: WorkerGroup) -> float:
        """Return the longest further wait for a busy worker of `group`, or at most 0 if there is no need."""
        start_times = [run.start_time for run in self._runs.values() if run.group == group]
        if not start_times or group in self._idle:
            return 0
        return max(start_times) + group.max_blocking_seconds - time.monotonic()

    def close_idle_workers(self, timeout: float = IDLE_TIMEOUT_SECONDS) -> None:
        with self._condition:
            now = time.monotonic()
            expired = [group for group, idle in self._idle.items() if now - idle.since >= timeout]
            workers = [self._idle.pop(group).worker for group in expired]
        for worker in workers:
            worker.close()

    def terminate(self) -> None:
        """Terminate the busy workers, and any that starts later."""
        with self._condition:
            self._is_terminated = True
            for worker in self._runs:
                worker.terminate()
