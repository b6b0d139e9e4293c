import json
import signal
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path

import httpx
import psutil
import pytest

from storyfold.config.load import Config
from storyfold.scheduler.registry import crawl_all_sources
from storyfold.scheduler.workers import JobRequest, Worker
from storyfold.store import articles
from storyfold.store.engine import Store
from storyfold.store.export import iter_articles_with_clusters
from storyfold.store.job_records import get_job_records
from tests.crawler.sites import Site
from tests.support import STORYFOLD, get_free_port, run_failing_command, run_storyfold, wait_until

BRIDGE = [
    "The harbour bridge opened to traffic on Monday, after three years of building and two of delay.",
    "Engineers expect twelve thousand cars a day to cross it, which should empty the ferry queues.",
]
MUSEUM = [
    "Curators will shut every gallery this winter while a leaking roof above their paintings gets mended."
]


def write_config(sites, *, every="2s", delay=0, schedule=None, **settings):
    sources = {name: {"url": site.url, "feeds": [site.feed]} for name, site in sites.items()}
    settings["schedule"] = {"stories": "1s", "report": "2s"} | (schedule or {})
    defaults = {"every": every, "delay": delay, "language": "en"}
    Path("sources.yaml").write_text(
        json.dumps({"settings": settings, "defaults": defaults, "sources": sources})
    )


@contextmanager
def start_daemon(*options, log="log"):
    with (
        Path(log).open("a") as file,
        psutil.Popen([*STORYFOLD, "run", *map(str, options)], stderr=file) as process,
    ):
        try:
            yield process
        finally:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
    assert "Traceback" not in read_log(log), read_log(log)


def read_log(log="log"):
    return Path(log).read_text()


def get_story_by_title(store):
    with store.read() as db:
        return {article.title: story for article, story, _ in iter_articles_with_clusters(db) if story}


def load_job_records(store):
    with store.read() as db:
        return get_job_records(db)


def get_stale_job_names(store, duration):
    return {
        name for name, job in load_job_records(store).items() if job.is_stale(datetime.now(UTC) + duration)
    }


def try_get(url):
    with suppress(httpx.TransportError):
        return httpx.get(url, trust_env=False)


def have_exited(processes):
    def has_exited(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(has_exited, processes))


def test_daemon_crawls_clusters_serves_and_reloads_config(sqlite_store):
    port = get_free_port()
    with Site() as first, Site() as second:
        first.publish_article("Harbour bridge opens", BRIDGE)
        second.publish_article("Harbour bridge opened", BRIDGE[:1])
        write_config({"first": first})
        with start_daemon("--port", port) as process:
            wait_until(lambda: get_story_by_title(sqlite_store))
            assert "another daemon is running on storyfold.db" in run_failing_command("run")

            Path("sources.yaml").write_text("sources: {first: {ulr: x}}")
            wait_until(lambda: "key ulr is not a known key" in read_log())
            first.publish_article("Museum closes", MUSEUM)
            wait_until(lambda: len(get_story_by_title(sqlite_store)) == 2)

            write_config({"first": first, "second": second})
            stories = wait_until(lambda: len(current := get_story_by_title(sqlite_store)) == 3 and current)
            assert stories["Harbour bridge opens"] == stories["Harbour bridge opened"]
            assert "Harbour bridge" in wait_until(lambda: try_get(f"http://127.0.0.1:{port}/")).text
            assert try_get(f"http://127.0.0.1:{port}/healthz").status_code == 200
            page = Path("storyfold-report/index.html")
            wait_until(lambda: page.exists() and "Harbour bridge" in page.read_text())

            children = process.children(recursive=True)
            process.terminate()
            assert process.wait(60) == 0
            assert children and have_exited(children)
        assert first.count("/news/1") == 1


def test_a_restart_repeats_nothing_and_a_killed_daemon_leaves_no_child(sqlite_store):
    with Site() as site:
        site.publish_article("Only article")
        write_config({"site": site}, every="1h", schedule={"digests": "1h", "topics": "0 6 29 2 *"})
        with start_daemon("--port", 0) as process:
            wait_until(
                lambda: (
                    get_story_by_title(sqlite_store) and "digests: " in read_log() and "crawl: " in read_log()
                )
            )
            before = wait_until(
                lambda: (current := load_job_records(sqlite_store))["digests"].runs and current
            )
            children = process.children(recursive=True)
            process.kill()
            wait_until(lambda: have_exited(children))
        with start_daemon("--no-serve"):
            wait_until(
                lambda: (
                    load_job_records(sqlite_store)["stories"].last_turn
                    > before["stories"].last_turn + timedelta(seconds=4)
                )
            )
        after = load_job_records(sqlite_store)
        assert (after["digests"].runs, after["topics"].runs, site.count("/feed.xml")) == (1, 0, 1)


def test_slower_schedule_is_not_stale_and_new_report_directory_is_written(sqlite_store):
    with Site() as site:
        site.publish_article("Only article")
        write_config({"site": site}, every="1h")
        with start_daemon("--no-serve"):
            wait_until(
                lambda: "crawl: " in read_log() and "digests: " in read_log() and "report: " in read_log()
            )
            wait_until(lambda: {"crawl", "digests"} <= get_stale_job_names(sqlite_store, timedelta(days=1)))
            write_config({"site": site}, every="2d", schedule={"digests": "2d"}, report_dir="elsewhere")
            wait_until(
                lambda: not {"crawl", "digests"} & get_stale_job_names(sqlite_store, timedelta(days=1))
            )
            assert {"crawl", "digests"} <= get_stale_job_names(sqlite_store, timedelta(days=5))
            wait_until(Path("elsewhere/index.html").exists)


def test_hung_job_is_terminated_and_blocks_no_other(sqlite_store):
    with Site() as site, sqlite_store.lease("stories"):
        site.publish_article("First")
        write_config({"site": site}, time_limits={"stories": "3s"})
        with start_daemon("--no-serve"):
            wait_until(lambda: "error: stories: terminated at its time limit" in read_log())
            site.publish_article("Second")
            wait_until(lambda: site.count("/news/2"))


def test_worker_that_ignores_sigterm_is_killed(sqlite_store, monkeypatch):
    monkeypatch.setattr("storyfold.scheduler.workers.GRACE_SECONDS", 0.2)
    worker = Worker(Config(), sqlite_store.url)
    (process := psutil.Process(worker.pid)).send_signal(signal.SIGSTOP)
    result = worker.run(JobRequest(crawl_all_sources), timedelta(seconds=0.2))
    assert result.failed and "time limit" in result.message
    assert have_exited([process])


def test_workers_are_reused_triggered_by_new_articles_and_replaced_if_killed(sqlite_store):
    def publish_and_wait(title):
        site.publish_article(title)
        wait_until(lambda: title in get_story_by_title(sqlite_store))
        wait_until(lambda: load_job_records(sqlite_store)["stories"].runs >= len(site.items))

    def get_processes_with(library):
        processes = set()
        for child in process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                processes |= {child for region in child.memory_maps() if library in region.path}
        return processes

    with Site() as site:
        write_config({"site": site}, every="1s", schedule={"stories": None, "report": "1h"})
        with start_daemon("--no-serve") as process:
            publish_and_wait("First")
            [crawl_worker] = get_processes_with("cryptography")
            numba_workers = get_processes_with("llvmlite")
            publish_and_wait("Second")
            assert get_processes_with("cryptography") == {crawl_worker}
            assert numba_workers & get_processes_with("llvmlite")
            for worker in get_processes_with("llvmlite"):
                with suppress(psutil.NoSuchProcess):
                    worker.kill()
            crawl_worker.kill()
            publish_and_wait("Third")
        assert [site.count(f"/news/{number}") for number in (1, 2, 3)] == [1, 1, 1]


def test_run_once_continues_after_a_failure_and_reports_it(database):
    with Site() as site:
        site.publish_article("Harbour bridge opens")
        write_config({"site": site}, every="1h")
        run_storyfold("run", "--once", "--database", database)
    with Store(database) as store:
        assert (
            get_stale_job_names(store, timedelta(days=7)) == set()
        )  # cron, not the schedule, times the next round
    assert "Harbour bridge opens" in Path("storyfold-report/index.html").read_text()
    Path("storyfold-report/index.html").unlink()
    assert run_failing_command("run", "--once", "--database", database).endswith("crawl failed")
    with Store(database) as store:
        assert get_stale_job_names(store, timedelta(days=7)) == {"crawl"}
    assert "Harbour bridge opens" in Path("storyfold-report/index.html").read_text()


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
def test_daemons_share_a_database_and_take_over_from_a_dead_one(database):
    with ExitStack() as stack, Store(database) as store:
        sites = {name: stack.enter_context(Site()) for name in ("a", "b", "c")}
        write_config(sites, delay=0.4)

        def publish_articles(numbers):
            for name, site in sites.items():
                for number in numbers:
                    site.publish_article(f"{name} {number}")

        publish_articles(range(6))
        first = stack.enter_context(start_daemon("--no-serve", "--database", database, log="first"))
        wait_until(lambda: sites["a"].requests)
        stack.enter_context(start_daemon("--no-serve", "--database", database, "-o", "other", log="second"))
        wait_until(lambda: len(get_story_by_title(store)) == 18 and "Running" in read_log("second"))
        first.kill()
        publish_articles(range(6, 8))
        wait_until(lambda: len(get_story_by_title(store)) == 24)

        with store.read() as db:
            assert articles.count_articles(db) == 24
        for site in sites.values():
            assert [site.count(f"/news/{number + 1}") for number in range(8)] == [1] * 8
            assert min(b.time - a.time for a, b in pairwise(site.requests)) > 0.2
