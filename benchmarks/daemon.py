"""The daemon when idle, and in a soak test."""

import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from benchmarks.harness import STORYFOLD, Bench, measure_command
from benchmarks.invented import serve_outlets
from benchmarks.web import copy_benchmark_store
from storyfold.scheduler.worker_registry import IDLE_TIMEOUT_SECONDS
from storyfold.store import articles, backlog
from storyfold.store.engine import Store
from storyfold.store.export import iter_articles_with_clusters

SOAK_SECONDS = 2400
SOAK_ARTICLES = 200_000
IDLE_SECONDS = 120


@contextmanager
def start_daemon(directory: Path, database: Path, port: int = 0) -> Iterator[psutil.Popen]:
    command = [*STORYFOLD, "run", "--port", str(port), "--database", database]
    with (
        (directory / "log").open("w") as log,
        psutil.Popen(command, cwd=directory, stderr=log, stdout=subprocess.DEVNULL) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()


def _get_process_tree(daemon: psutil.Popen) -> list[psutil.Process]:
    return [daemon, *daemon.children(recursive=True)]


def get_cpu_seconds(daemon: psutil.Popen) -> float:
    """Return the CPU time of the daemon and its workers, including those that have exited."""
    total = 0.0
    for process in _get_process_tree(daemon):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def get_resident_megabytes(daemon: psutil.Popen) -> float:
    """Return the summed resident set sizes, in which shared libraries count once for each process."""
    return _sum_megabytes(daemon, lambda process: process.memory_info().rss)


def get_proportional_megabytes(daemon: psutil.Popen) -> float:
    """Return the summed proportional set sizes, in which shared libraries count once."""
    return _sum_megabytes(daemon, lambda process: process.memory_full_info().pss)


def _sum_megabytes(daemon: psutil.Popen, get_bytes: Callable[[psutil.Process], int]) -> float:
    total = 0.0
    for process in _get_process_tree(daemon):
        with suppress(psutil.NoSuchProcess):
            total += get_bytes(process) / 2**20
    return total


def measure_start_up(bench: Bench) -> None:
    seconds = median(measure_command([*STORYFOLD, "--help"]).seconds for _ in range(9))
    bench.add_row("`storyfold --help`", f"{seconds:.2f} s", target="under 0.3 s")


def measure_idle_daemon(bench: Bench) -> None:
    with copy_benchmark_store(bench) as database, serve_outlets(70) as publisher:
        publisher.publish_up_to(70)
        publisher.write_config(directory := database.parent, delay=0, every="1d")
        measure_command([*STORYFOLD, "run", "--once", "--database", database], cwd=directory)
        with start_daemon(directory, database) as daemon:
            time.sleep(IDLE_TIMEOUT_SECONDS + 10)  # until the workers of the first runs have exited
            before = get_cpu_seconds(daemon)
            time.sleep(IDLE_SECONDS)
            share, megabytes = (
                (get_cpu_seconds(daemon) - before) / IDLE_SECONDS,
                get_resident_megabytes(daemon),
            )
    bench.add_row(
        "Idle daemon and its server, 70 sources",
        f"{megabytes:.0f} MB, {share:.2%} of a core",
        target="200 MB, 1%",
    )


def _get_longest_wait(store: Store) -> float:
    """Return the age in seconds of the oldest stored article that is in no story yet."""
    with store.read() as db:
        oldest = articles.get_articles(
            db, backlog.get_pending_revisions(db, backlog.Task.STORIES, limit=200)
        ).values()
    return max(
        ((datetime.now(UTC) - each.fetched).total_seconds() for each in oldest if each.revision == 1),
        default=0,
    )


def run_soak(bench: Bench) -> None:
    seconds, count = bench.scale_size(SOAK_SECONDS), bench.scale_size(SOAK_ARTICLES)
    with (
        TemporaryDirectory(dir=bench.scratch) as scratch,
        serve_outlets(100, feed_length=300) as publisher,
        Store(Path(scratch, "soak.db")) as store,
    ):
        publisher.publish_up_to(100)
        publisher.write_config(directory := Path(scratch), every="1m")
        resident_memory, proportional_memory, waits = [], [], []
        with start_daemon(directory, directory / "soak.db") as daemon:
            started = time.monotonic()
            while (elapsed := time.monotonic() - started) < seconds + 600:
                publisher.publish_up_to(round(count * min(1, elapsed / seconds)))
                resident_memory.append(get_resident_megabytes(daemon))
                proportional_memory.append(get_proportional_megabytes(daemon))
                waits.append(_get_longest_wait(store))
                with store.read() as db:
                    if articles.count_articles(db) >= count and backlog.is_empty(db, backlog.Task.STORIES):
                        break
                time.sleep(1)
        with store.read() as db:
            stories = {article.url: story for article, story, _ in iter_articles_with_clusters(db)}
            stored = articles.count_articles(db)
        errors = [line for line in (directory / "log").read_text().splitlines() if "error" in line.lower()]
    requests = Counter(
        site.url + request.path
        for site in publisher.sites
        for request in site.requests
        if "/news/" in request.path
    )
    clustered_count, quarter = sum(map(bool, stories.values())), len(waits) // 4
    bench.add_note(
        f"100 mock outlets publish {count:,} invented articles in {seconds} s, polled every minute"
    )
    bench.add_row(
        "Stored / distinct / in a story",
        f"{stored:,} / {len(stories):,} / {clustered_count:,}",
        target=f"{count:,}",
    )
    bench.add_row(
        "Pages fetched twice; errors logged",
        f"{sum(n > 1 for n in requests.values())}; {len(errors)}",
        target="0",
    )
    bench.add_row("Longest wait from stored to story", f"{max(waits):.0f} s", target="under 60 s")
    for name, samples in {"RSS": resident_memory, "PSS": proportional_memory}.items():
        quarters = [samples[start : start + quarter] for start in range(0, 4 * quarter, quarter)]
        for statistic in (median, max):
            bench.add_row(
                f"Summed {name} of the daemon and its workers: {statistic.__name__} MB in each quarter",
                " / ".join(f"{statistic(each):.0f}" for each in quarters),
                target="flat, under 1,000",
            )
    if errors or not stored == len(stories) == clustered_count == count:
        sys.exit("\n".join(["The soak failed.", *errors[:20]]))


CASES = {"start-up": measure_start_up, "idle": measure_idle_daemon, "soak": run_soak}
