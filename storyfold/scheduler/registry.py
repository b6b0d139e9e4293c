"""The daemon's jobs. Each function runs in a worker and imports there, so that the daemon stays small."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

from storyfold.config.load import Config
from storyfold.messages import format_count
from storyfold.scheduler.triggers import Timing
from storyfold.scheduler.worker_registry import WorkerGroup
from storyfold.scheduler.workers import JobFunction
from storyfold.store import backlog
from storyfold.store.backlog import Task
from storyfold.store.engine import Store
from storyfold.store.job_records import JobRecord
from storyfold.store.sql import Db
from storyfold.store.thumbnail_queue import has_pending_thumbnails
from storyfold.store.topics import has_collection_to_fit

CRAWL = "crawl"
CRAWL_SLICE_SECONDS = 60.0
MAX_REPORT_AGE = timedelta(minutes=30)
"""A static report shows relative times, so it is rewritten this often even if nothing has changed."""

STREAMING_WORKERS = WorkerGroup("streaming", max_blocking_seconds=3, max_resident_megabytes=350)
"""For the jobs that new articles trigger, which take milliseconds."""
BATCH_WORKERS = WorkerGroup("batch", max_blocking_seconds=60)
"""For periodic jobs, which may take seconds."""

type JobRecords = dict[str, JobRecord]
type WorkPredicate = Callable[[Db, JobRecords, datetime], bool]


@dataclass(frozen=True)
class JobSpec:
    name: str
    function: JobFunction
    timing: Timing
    timeout: timedelta
    has_work: WorkPredicate | None = None
    """Evaluated in the daemon, so that no worker is started for nothing."""
    min_interval: timedelta | None = None
    """If set, the job runs as soon as it has work and this long has passed, ahead of `timing`."""
    worker_group: WorkerGroup | Callable[[Db], WorkerGroup] | None = None
    """None gives each run its own worker."""
    starts_reactor: bool = False
    """A Twisted reactor cannot be restarted, so such a job cannot share its worker."""
    runs_in_every_round: bool = True
    """Whether `run --once` runs it before it is due."""
    arguments: tuple[object, ...] = ()

    def get_worker_group(self, db: Db) -> WorkerGroup | None:
        return self.worker_group(db) if callable(self.worker_group) else self.worker_group


def build_stages(config: Config, *, once: bool = False) -> list[list[JobSpec]]:
    """Return every job but the crawl, in the order of one round. The jobs of a stage may run concurrently."""
    settings = config.settings
    schedule, limits = settings.schedule, settings.time_limits
    wikis = [
        JobSpec(f"wiki {name}", _load_wiki, wiki.every, limits.wikipedia, arguments=(name,))
        for name, wiki in config.wikis.items()
    ]
    retention = JobSpec(
        "retention", _apply_retention, timedelta(hours=1), limits.stories, worker_group=BATCH_WORKERS
    )
    stories = JobSpec(
        "stories",
        _update_stories,
        schedule.stories or timedelta(seconds=20),
        limits.stories,
        partial(_has_backlog, Task.STORIES),
        min_interval=None if schedule.stories else timedelta(seconds=0.25),
        worker_group=STREAMING_WORKERS,
    )
    search = JobSpec(
        "search",
        _index_articles,
        timedelta(seconds=20),
        limits.wikipedia,
        partial(_has_backlog, Task.SEARCH),
        min_interval=timedelta(seconds=3),
        worker_group=STREAMING_WORKERS,
    )
    topics = JobSpec(
        "topics",
        _refit_topics,
        schedule.topics,
        limits.topics,
        _are_topics_outdated,
        worker_group=BATCH_WORKERS,
        runs_in_every_round=False,
    )
    assign = JobSpec(
        "assign",
        _assign_topics,
        timedelta(minutes=1),
        limits.topics,
        partial(_has_backlog, Task.TOPICS),
        min_interval=timedelta(seconds=10),
        worker_group=lambda db: BATCH_WORKERS if has_collection_to_fit(db) else STREAMING_WORKERS,
    )
    digests = JobSpec("digests", _write_digests, schedule.digests, limits.report, worker_group=BATCH_WORKERS)
    is_report_outdated = None if once else partial(_is_report_outdated, settings.report_dir)
    report = JobSpec(
        "report",
        _write_report,
        schedule.report,
        limits.report,
        is_report_outdated,
        worker_group=BATCH_WORKERS,
        arguments=(once,),
    )
    alerts = JobSpec(
        "alerts",
        _send_alerts,
        timedelta(seconds=10),
        limits.report,
        worker_group=WorkerGroup("alerts"),
        arguments=(once,),
    )
    # The daemon downloads thumbnails in its crawl worker instead.
    thumbnails = JobSpec(
        "thumbnails",
        _fetch_thumbnails,
        schedule.report,
        limits.crawl,
        partial(_has_missing_thumbnails, config),
        starts_reactor=True,
    )
    return [
        wikis,
        [retention] * bool(settings.retention),
        [stories, search],
        [topics],
        [assign],
        [digests],
        [thumbnails] * once,
        [report, *[alerts] * bool(config.watches)],
    ]


def crawl_all_sources(config: Config, store: Store) -> object:
    from storyfold.jobs.crawl import crawl_sources

    seconds = config.settings.time_limits.crawl.total_seconds()
    return crawl_sources(config, store, time_limit=max(seconds / 2, seconds - CRAWL_SLICE_SECONDS))


def serve_pages(config: Config, store: Store) -> None:
    from storyfold.report.server.app import run_server

    logging.getLogger("storyfold").setLevel(logging.INFO)  # the server logs its address
    run_server(store, config, host=config.settings.host, port=config.settings.port)


def _load_wiki(config: Config, store: Store, name: str) -> object:
    from storyfold.jobs.wikipedia import refresh_wiki

    return refresh_wiki(config, store, name)


def _apply_retention(config: Config, store: Store) -> object:
    from storyfold.jobs.retention import delete_expired_articles

    assert config.settings.retention
    count = delete_expired_articles(store, datetime.now(UTC) - config.settings.retention)
    return f"{format_count(count, 'article')} deleted"


def _update_stories(config: Config, store: Store) -> object:
    from storyfold.clustering.stories.recipes import build_method
    from storyfold.jobs.stories import update_stories

    return update_stories(store, build_method(threshold=config.settings.story_threshold))


def _index_articles(config: Config, store: Store) -> object:
    from storyfold.jobs.search import index_articles

    return f"{format_count(index_articles(store), 'article')} indexed"


def _refit_topics(config: Config, store: Store) -> object:
    from storyfold.jobs.topics import refresh_topics

    return refresh_topics(store, refit=True)


def _assign_topics(config: Config, store: Store) -> object:
    from storyfold.jobs.topics import refresh_topics

    return refresh_topics(store, refit=False)


def _write_digests(config: Config, store: Store) -> object:
    from storyfold.jobs.report import write_digests

    return write_digests(store, config, datetime.now(UTC))


def _write_report(config: Config, store: Store, is_full: bool) -> object:
    from storyfold.jobs.report import write_report

    return write_report(store, config.settings.report_dir, config, incremental=not is_full)


def _send_alerts(config: Config, store: Store, retry_now: bool) -> object:
    from storyfold.jobs.alerts import send_alerts

    count = send_alerts(store, config, datetime.now(UTC), retry_now=retry_now)
    return f"{format_count(count, 'message')} sent" if count else None


def _fetch_thumbnails(config: Config, store: Store) -> object:
    from storyfold.jobs.thumbnails import fetch_thumbnails

    return fetch_thumbnails(store, config)


def _has_missing_thumbnails(config: Config, db: Db, records: JobRecords, now: datetime) -> bool:
    return has_pending_thumbnails(db, config.news, now)


def _has_backlog(task: Task, db: Db, records: JobRecords, now: datetime) -> bool:
    return not backlog.is_empty(db, task)


def _has_run_since(records: JobRecords, name: str, other_names: set[str]) -> bool:
    """Return whether one of `other_names` finished after the last successful run of `name` started."""
    last_success = records[name].last_success if name in records else None
    finish_times = (
        record.last_attempt + timedelta(seconds=record.seconds or 0)
        for record in records.values()
        if record.name in other_names and record.last_attempt
    )
    return last_success is None or any(finished > last_success for finished in finish_times)


def _are_topics_outdated(db: Db, records: JobRecords, now: datetime) -> bool:
    return _has_run_since(records, "topics", {"assign", "retention"}) or not backlog.is_empty(db, Task.TOPICS)


def _is_report_outdated(directory: Path, db: Db, records: JobRecords, now: datetime) -> bool:
    written = records["report"].last_success if "report" in records else None
    has_changed = _has_run_since(records, "report", records.keys() - {"report", "alerts"})
    is_missing = not (directory / "index.html").exists()
    return has_changed or is_missing or written is None or now - written > MAX_REPORT_AGE
