"""`kill -9` at random moments. After each, the same command must give the result of an uninterrupted run."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import STORYFOLD, Bench, measure_command
from benchmarks.invented import serve_outlets, write_articles, write_dump
from storyfold.store.engine import Store
from storyfold.store.export import iter_articles_with_clusters

KILLS = 100
# Start-up is most of a migration's time, so the kill is timed from the line printed after the imports.
MIGRATE = [
    sys.executable,
    "-c",
    "import storyfold.store.engine as e; print(flush=True); e.Store()",
]


def _read_store_contents(directory: Path) -> object:
    """The articles, how they are grouped, and the report's files."""
    with closing(sqlite3.connect(directory / "storyfold.db")) as db:
        integrity_errors = [*db.execute("PRAGMA integrity_check"), *db.execute("PRAGMA foreign_key_check")]
        schema = sorted(db.execute("SELECT type, name FROM sqlite_schema"))
    articles, groups = [], defaultdict(list)
    with Store(directory / "storyfold.db") as store, store.read() as db:
        for article, story, topic in iter_articles_with_clusters(db):
            articles.append((article.source, str(article.id), article.title, article.text))
            groups["story", story].append(article.title)
            groups["topic", topic].append(article.title)
    files = sorted(path.relative_to(directory) for path in directory.glob("storyfold-report/**/*"))
    return integrity_errors, schema, sorted(articles), sorted(map(sorted, groups.values())), files


def _copy_directory(initial_directory: Path) -> Path:
    shutil.rmtree(directory := initial_directory.with_name("trial"), ignore_errors=True)
    return shutil.copytree(initial_directory, directory)


def _run_and_kill(command: list[object], directory: Path, after: float) -> bool:
    streams = {
        "stdout": subprocess.PIPE if command is MIGRATE else subprocess.DEVNULL,
        "stderr": subprocess.DEVNULL,
    }
    with subprocess.Popen(
        list(map(str, command)), cwd=directory, start_new_session=True, **streams
    ) as process:
        if process.stdout:
            process.stdout.readline()
        try:
            process.wait(after)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
    return process.returncode == -signal.SIGKILL


def _run_trials(bench: Bench, name: str, command: list[object], initial_directory: Path, kills: int) -> int:
    measure_command(command, cwd=_copy_directory(initial_directory))  # compiles what it needs
    seconds = measure_command(command, cwd=(directory := _copy_directory(initial_directory))).seconds
    expected, rng, kill_count, mismatch_count = _read_store_contents(directory), random.Random(name), 0, 0
    while kill_count < kills:
        delay = rng.uniform(0, 0.2) if command is MIGRATE else rng.uniform(0.25, 1) * seconds
        if _run_and_kill(command, directory := _copy_directory(initial_directory), delay):
            measure_command(command, cwd=directory)
            kill_count, mismatch_count = (
                kill_count + 1,
                mismatch_count + (_read_store_contents(directory) != expected),
            )
    bench.add_row(
        f"Killed during {name}: final states that differ", f"{mismatch_count} of {kill_count}", target="0"
    )
    return mismatch_count


def measure_kill_recovery(bench: Bench) -> None:
    with TemporaryDirectory(dir=bench.scratch) as scratch, serve_outlets(5) as publisher:
        (initial_directory := Path(scratch, "initial_directory")).mkdir()
        publisher.publish_up_to(500)
        publisher.write_config(initial_directory, delay=0)
        write_dump(dump := Path(scratch, "enwiki.xml"), 6000)
        write_articles(articles := Path(scratch, "articles.jsonl"), 12_000)
        commands = {
            "migration": MIGRATE,
            "crawl": [*STORYFOLD, "crawl"],
            "wikipedia": [*STORYFOLD, "wikipedia", dump],
            "import": [*STORYFOLD, "import", articles],
            "stories": [*STORYFOLD, "stories"],
            "topics": [*STORYFOLD, "topics", "-k", 20],
            "report": [*STORYFOLD, "report"],
        }
        mismatch_count = 0
        for name, command in commands.items():
            mismatch_count += _run_trials(
                bench, name, command, initial_directory, -(-bench.scale_size(KILLS) // len(commands))
            )
            if name in ("import", "stories", "topics"):  # the next commands work on what these give
                measure_command(command, cwd=initial_directory)
    if mismatch_count:
        sys.exit(f"{mismatch_count} kills lost or doubled something")


CASES = {"kills": measure_kill_recovery}
