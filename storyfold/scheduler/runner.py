"""One run of a job: its lease, its worker, and the stored and logged result."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from storyfold.config.load import Config
from storyfold.scheduler.registry import CRAWL, JobRecords, JobSpec, crawl_all_sources
from storyfold.scheduler.triggers import NEVER, compute_next_run_time, is_due
from storyfold.scheduler.worker_registry import WorkerRegistry
from storyfold.scheduler.workers import JobRequest, JobResult
from storyfold.store import alerts, job_records
from storyfold.store.engine import Store
from storyfold.store.sql import Db

log = logging.getLogger(__name__)

MAX_LATENESS = timedelta(minutes=5)
"""How long after its scheduled time a job may succeed before it counts as stale."""


def should_run(config: Config, job: JobSpec, db: Db, records: JobRecords, now: datetime) -> bool:
    """Return whether the job is due by its schedule, or triggered by new articles."""
    record = records.get(job.name)
    if not record or is_due(job.timing, config.settings.zone, record, now):
        return True
    if record.last_error or not (job.min_interval and job.has_work and record.last_turn):
        return False
    return now - record.last_turn >= job.min_interval and job.has_work(db, records, now)


class JobRunner:
    """`job=None` stands for the crawl, which is scheduled for each source and leases each host itself."""

    def __init__(self, store: Store, *, once: bool = False) -> None:
        self.store = store
        self.workers = WorkerRegistry(store.url)
        self._once = once

    def register_watches(self, config: Config) -> None:
        """Call this before crawling: a new watch reports only the articles that are stored afterwards."""
        with self.store.write() as db:
            alerts.synchronize_watches(db, {name: watch.query for name, watch in config.watches.items()})

    def run_crawl(self, config: Config) -> bool:
        """Crawl every source once, and return whether it succeeded."""
        started = datetime.now(UTC)
        result = self.workers.run(
            None, config, JobRequest(crawl_all_sources), config.settings.time_limits.crawl
        )
        return self.record_result(config, None, started, result)

    def run_job_if_due(self, config: Config, job: JobSpec) -> bool:
        """Return False if the job ran and failed."""
        with self.store.lease(f"turn of {job.name}", wait=False) as acquired:
            if not acquired:
                return True  # another daemon is running it
            with self.store.write() as db:
                now, records = datetime.now(UTC), job_records.get_job_records(db)
                if not (
                    (self._once and job.runs_in_every_round) or should_run(config, job, db, records, now)
                ):
                    return True
                record = records.get(job.name)
                # A cron job without a record has missed no run: its schedule starts now.
                is_unstarted = record is None and isinstance(job.timing, str) and not self._once
                if is_unstarted or (job.has_work and not job.has_work(db, records, now)):
                    job_records.record_skipped_run(
                        db, job.name, now, self._compute_deadline(config, job, now)
                    )
                    return True
                if not (record and record.last_error):  # a long run is not stale, but a repeated failure is
                    job_records.set_success_deadline(db, job.name, now + job.timeout + MAX_LATENESS)
                worker_group = job.get_worker_group(db)
            result = self.workers.run(
                worker_group, config, JobRequest(job.function, job.arguments), job.timeout
            )
            return self.record_result(config, job, now, result)

    def record_result(
        self, config: Config, job: JobSpec | None, started: datetime, result: JobResult
    ) -> bool:
        name, now = job.name if job else CRAWL, datetime.now(UTC)
        if result.interrupted:
            log.info("%s: interrupted; it resumes at the next start", name)
            return False
        seconds = (now - started).total_seconds()
        if result.message:
            level = logging.ERROR if result.failed else logging.INFO
            log.log(level, "%s: %s (%.1f s)", name, result.message, seconds)
        deadline = self._compute_deadline(config, job, now, failed=result.failed)
        with self.store.write() as db:
            job_records.record_run(
                db, name, started, seconds, result.message if result.failed else None, deadline
            )
        return not result.failed

    def extend_deadlines(self, config: Config, jobs: Sequence[JobSpec], records: JobRecords) -> None:
        """Postpone the deadline of each job whose schedule a configuration change has made less frequent."""
        for job in [*jobs, *[None] * bool(config.news)]:
            record = records.get(job.name if job else CRAWL)
            if not record or record.last_error or not (record.last_turn and record.stale_after):
                continue
            if (deadline := self._compute_deadline(config, job, record.last_turn)) > record.stale_after:
                with self.store.write() as db:
                    job_records.set_success_deadline(db, record.name, deadline)

    def _compute_deadline(
        self, config: Config, job: JobSpec | None, last_run: datetime, *, failed: bool = False
    ) -> datetime:
        """Return the time after which the job is stale unless it has succeeded again."""
        if self._once and not failed:  # an external scheduler decides when the next round runs
            return last_run + NEVER
        if job:
            return compute_next_run_time(job.timing, config.settings.zone, last_run) + MAX_LATENESS
        shortest_interval = min(source.every for source in config.news.values())
        return last_run + 2 * shortest_interval + config.settings.time_limits.crawl
