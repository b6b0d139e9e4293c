"""Every command and API call on a small and a large input, on both databases, first and later."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import STORYFOLD, Bench, measure_command
from benchmarks.invented import serve_outlets, write_articles, write_dump
from tests.postgres import Postgres

SMALL, LARGE = 200, 50_000
"""Articles: a first crawl, and ten times a busy day."""

_ROWS = "import numpy as np, scipy.sparse as sp; rng = np.random.default_rng(0); n = {n}"
_SPARSE = "sp.random_array((n, 10**6), density=6e-5, rng=rng).tocsr()"
_RECORDS = "import json; records = list(map(json.loads, open({articles!r})))"
API_CALLS = {
    "import storyfold": "pass",
    "parse_date": "storyfold.parse_date('5 март 2025, 14:30', lang='mk')",
    "extract_article": "storyfold.extract_article('<p>Some words here.</p>' * ({n} // 10), 'http://a.example/')",
    "wikitext_to_text": "storyfold.wikitext_to_text('[[A|b]] c{{{{d}}}}<ref>e</ref>\\n' * {n})",
    "cluster_stories": f"{_RECORDS}; storyfold.cluster_stories(records)",
    "TopicModel": f"{_RECORDS}; storyfold.TopicModel(random_state=0).fit([row['text'] for row in records])",
    "KMeans": f"{_ROWS}; storyfold.KMeans(20, random_state=0).fit(rng.random((n, 100), np.float32))",
    "StoryClustering": f"{_ROWS}; storyfold.StoryClustering().fit({_SPARSE})",
}


def _build_commands(articles: Path, dump: Path) -> dict[str, list[object]]:
    """Return the commands in an order in which each has input."""
    lines = {
        "import": ["import", articles],
        "stories": ["stories"],
        "topics": ["topics"],
        "search, indexing": ["search", "bababa"],
        "search": ["search", "bababa"],
        "coverage": ["coverage", "bababa", "--by", "week"],
        "outlets": ["outlets"],
        "blind-spots": ["blind-spots"],
        "edits": ["edits"],
        "digest": ["digest", "-o", "digest.html"],
        "report": ["report"],
        "export": ["export", "-o", "out.jsonl"],
        "stories FILE": ["stories", articles, "-o", "out.jsonl"],
        "topics FILE": ["topics", articles, "-o", "out.jsonl"],
        "topics --assign FILE": ["topics", "--assign", articles, "-o", "out.jsonl"],
        "evaluate": ["evaluate", articles],
        "wikipedia": ["wikipedia", dump],
        "crawl": ["crawl"],
        "scrapy crawl, unchanged": None,
        "sources list": ["sources", "list"],
        "sources check": ["sources", "check", "outlet0"],
        "run --once": ["run", "--once"],
        "doctor": ["doctor"],
    }
    scrapy = [sys.executable, "-m", "scrapy", "crawl", "outlet0"]
    return {name: [*STORYFOLD, *line] if line else scrapy for name, line in lines.items()}


@contextmanager
def _use_fresh_caches(bench: Bench) -> Iterator[dict[str, str]]:
    """Yield an environment whose caches hold only what `storyfold compile` puts there, as after `make`."""
    with TemporaryDirectory(dir=bench.scratch) as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}
        usage = measure_command([*STORYFOLD, "compile"], env=environment)
        bench.add_row("`storyfold compile`", f"{usage.seconds:.1f} s")
        yield environment


def _get_articles_file(bench: Bench, count: int) -> Path:
    return bench.get_cached_file(f"invented-{count}.jsonl", lambda path: write_articles(path, count))


def _time_commands(bench: Bench, count: int, database: str, environment: dict[str, str]) -> dict[str, float]:
    articles = _get_articles_file(bench, count)
    dump = bench.get_cached_file(f"enwiki-invented-{count}.xml", lambda path: write_dump(path, count))
    environment = environment | {"STORYFOLD_DATABASE": database}
    with TemporaryDirectory(dir=bench.scratch) as directory, serve_outlets(10, feed_length=500) as publisher:
        publisher.publish_up_to(max(SMALL, count // 10))
        measure_command([*STORYFOLD, "init"], cwd=directory)
        publisher.write_config(Path(directory), delay=0)
        commands = _build_commands(articles, dump).items()
        return {
            name: measure_command(command, cwd=directory, env=environment).seconds
            for name, command in commands
        }


def measure_commands(bench: Bench) -> None:
    large = bench.scale_size(LARGE)
    with _use_fresh_caches(bench) as environment, Postgres(settings="") as server:
        on_sqlite = [_time_commands(bench, n, "storyfold.db", environment) for n in (SMALL, SMALL, large)]
        on_postgres = [_time_commands(bench, n, server.new_database(), environment) for n in (SMALL, large)]
    bench.add_note(
        f"Seconds. SQLite: first run / {SMALL} / {large:,} articles; then PostgreSQL: {SMALL} / {large:,}"
    )
    for name in on_sqlite[0]:
        cells = (" / ".join(f"{times[name]:.1f}" for times in runs) for runs in (on_sqlite, on_postgres))
        bench.add_row(f"`{name}`", "; ".join(cells))


def measure_api_calls(bench: Bench) -> None:
    large = bench.scale_size(LARGE)
    bench.add_note(
        f"Seconds for a whole program: first run / {SMALL} / {large:,} rows, lines or tenths of paragraphs"
    )
    with _use_fresh_caches(bench) as environment:
        for name, call in API_CALLS.items():
            calls = (
                call.format(n=n, articles=str(_get_articles_file(bench, n))) for n in (SMALL, SMALL, large)
            )
            programs = ([sys.executable, "-c", f"import storyfold; {each}"] for each in calls)
            bench.add_row(
                f"`{name}`",
                " / ".join(f"{measure_command(each, env=environment).seconds:.2f}" for each in programs),
            )


CASES = {"commands": measure_commands, "api": measure_api_calls}
