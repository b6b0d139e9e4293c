"""Pages, search, analysis and the static report on 500,000 articles. No other tool does this, so no peer."""

import json
import multiprocessing
import random
import shutil
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import batched, islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import httpx
import numpy as np

from benchmarks.harness import STORYFOLD, Bench, measure_command
from storyfold.config.load import Config
from storyfold.formats.article_files import read_articles
from storyfold.jobs.report import write_digests
from storyfold.jobs.search import index_articles
from storyfold.jobs.stories import update_stories
from storyfold.jobs.topics import refresh_topics
from storyfold.models import Article
from storyfold.store import articles
from storyfold.store.crawl import health, originals
from storyfold.store.engine import Store
from tests.postgres import Postgres
from tests.support import get_free_port

ARTICLE_COUNT = 500_000
ARTICLES_PER_DAY = 5000
CORPORA = {"en": "us_politics", "es": "spanish", "ru": "wikinews_ru"}
OUTLETS_PER_LANGUAGE = 24
GROUP_COUNT = 4
THEME_COUNT = 24
COPY_PROBABILITY = 0.2
REQUEST_COUNT = 60
SLOW_REQUEST_COUNT = 6
WRITES_PER_SECOND = 200
INDEXED_ARTICLE_COUNT = 16_000


class ArticleGenerator:
    """Articles of 200 real words: half at their real frequencies, the rest from their story and theme."""

    def __init__(self, data_directory: Path, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.seed = seed
        self.running_words, self.rare_words = {}, {}
        for language, name in CORPORA.items():
            corpus = islice(read_articles(next((data_directory / "corpora").glob(f"{name}.*"))), 1000)
            words = [word for article in corpus for word in article.text.split() if word.isalpha()]
            self.running_words[language] = np.array(words, dtype=object)
            self.rare_words[language] = np.array(list(dict.fromkeys(words))[2000:], dtype=object)

    def generate_articles(self, start: datetime, interval: timedelta) -> Iterator[Article]:
        """Yield articles without end. Most stories have one article, and a few have hundreds."""
        number = 0
        while True:
            language = list(CORPORA)[self.rng.integers(len(CORPORA))]
            story_words = self._sample(self.rare_words[language], 15)
            theme_words = self.rare_words[language][self.rng.integers(THEME_COUNT) :: THEME_COUNT][:150]
            for index in range(min(self.rng.zipf(2.0), 600)):
                number += 1
                if index == 0 or self.rng.random() >= COPY_PROBABILITY:
                    pools = ((self.running_words[language], 100), (story_words, 50), (theme_words, 50))
                    words = self.rng.permutation(
                        np.concatenate([self._sample(*pool) for pool in pools])
                    ).tolist()
                outlet = f"{language}-{self.rng.integers(OUTLETS_PER_LANGUAGE)}"
                yield Article(
                    url=f"https://{outlet}.example/{self.seed}/{number}",
                    source=outlet,
                    title=" ".join([*story_words[:5], *words[:4]]).capitalize(),
                    text="\n".join(" ".join(part).capitalize() + "." for part in batched(words, 40)),
                    published=start + number * interval,
                    lang=language,
                )

    def _sample(self, words: np.ndarray, count: int) -> np.ndarray:
        return words[self.rng.integers(len(words), size=count)]


def save_generated_articles(bench: Bench, store: Store, article_count: int) -> None:
    now, interval = datetime.now(UTC), timedelta(days=1) / ARTICLES_PER_DAY
    generated = ArticleGenerator(bench.data, 0).generate_articles(now - article_count * interval, interval)
    for batch in batched(islice(generated, article_count), 5000):
        with store.write() as db:
            articles.save_articles(db, batch)
    with store.write() as db:
        for name in articles.count_by_source(db):
            boilerplate = [f"Paragraph {n} that {name} repeats under every article." for n in range(5)]
            health.save_health(db, health.SourceHealth(name, name.upper(), last_success=now))
            originals.save_learning(db, originals.LearningState(name, boilerplate=boilerplate))


def build_store(bench: Bench, path: Path, article_count: int) -> None:
    with Store(path) as store:
        save_generated_articles(bench, store, article_count)
        update_stories(store)
        refresh_topics(store, refit=True)
        index_articles(store)
        for week in range(article_count // ARTICLES_PER_DAY // 7, -1, -1):
            write_digests(store, Config(), datetime.now(UTC) - timedelta(weeks=week))


@contextmanager
def copy_benchmark_store(bench: Bench) -> Iterator[Path]:
    article_count = bench.scale_size(ARTICLE_COUNT)
    cached_path = bench.get_cached_file(
        f"web-{article_count}.db", lambda path: build_store(bench, path, article_count)
    )
    bench.add_note(
        f"{article_count:,} generated articles of 200 words, {ARTICLES_PER_DAY:,} a day from"
        f" {OUTLETS_PER_LANGUAGE * len(CORPORA)} outlets in three languages, clustered and indexed"
    )
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        yield shutil.copyfile(cached_path, Path(directory, "storyfold.db"))


def write_continuously(
    database: Path | str, data_directory: Path, started: multiprocessing.synchronize.Event
) -> None:
    """Store articles as a fast crawl does, ten per transaction."""
    interval = timedelta(seconds=1 / WRITES_PER_SECOND)
    with Store(database) as store:
        for batch in batched(
            ArticleGenerator(data_directory, 1).generate_articles(datetime.now(UTC), interval), 10
        ):
            with store.write() as db:
                articles.save_articles(db, batch)
            started.set()
            time.sleep(10 / WRITES_PER_SECOND)


def write_config(path: Path) -> None:
    """Write the time zone and the groups. `serve` crawls none of these sources."""
    sources = {
        f"{language}-{index}": {
            "url": f"https://{language}-{index}.example",
            "groups": [f"g{index % GROUP_COUNT}"],
        }
        for language in CORPORA
        for index in range(OUTLETS_PER_LANGUAGE)
    }
    path.write_text(json.dumps({"settings": {"timezone": "Europe/Skopje"}, "sources": sources}))


@contextmanager
def serve_during_writes(bench: Bench, database: Path | str) -> Iterator[httpx.Client]:
    port = get_free_port()
    spawn = multiprocessing.get_context("spawn")
    started = spawn.Event()
    writer = spawn.Process(target=write_continuously, args=(database, bench.data, started), daemon=True)
    write_config(config_path := bench.scratch / "web-sources.yaml")
    command = [*STORYFOLD, "serve", "--port", str(port), "--database", database, "--config", config_path]
    with subprocess.Popen(command, cwd=bench.scratch, stderr=subprocess.PIPE, text=True) as server:
        try:
            writer.start()
            assert "Serving" in server.stderr.readline() and started.wait(120)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
                yield client
            assert writer.is_alive()
        finally:
            writer.terminate()
            server.terminate()


class RequestKind(NamedTuple):
    draw_url: Callable[[], str]
    target_ms: int | None = 100


def build_request_kinds(bench: Bench, client: httpx.Client, article_count: int) -> dict[str, RequestKind]:
    rng, generator = random.Random(0), ArticleGenerator(bench.data, 0)
    commonest_word = Counter(map(str.lower, generator.running_words["en"])).most_common(1)[0][0]

    def fetch_items(name: str, **parameters: int) -> list[dict]:
        return client.get(f"/api/{name}", params={"limit": 500, **parameters}).json()["items"]

    def draw_words(pools: dict[str, np.ndarray], count: int = 1) -> str:
        return " ".join(rng.choices(pools[rng.choice(list(CORPORA))], k=count)).lower()

    def draw_rare_word() -> str:
        return draw_words(generator.rare_words)

    def draw_common_words(count: int = 1) -> str:
        return draw_words(generator.running_words, count)

    def draw_prefix() -> str:
        return word[:5] + "*" if len(word := draw_rare_word()) >= 5 else draw_prefix()

    def draw_outlet() -> str:
        return f"{rng.choice(list(CORPORA))}-{rng.randrange(OUTLETS_PER_LANGUAGE)}"

    def draw_collection_path(name: str) -> str:
        return f"/collections/news-{rng.choice(list(CORPORA))}/{name}.html"

    def build_url(path: str, query: str, **parameters: object) -> str:
        return f"/{path}?{urlencode({'q': query, **parameters})}"

    top_stories = fetch_items("stories")
    largest_stories = sorted(top_stories, key=lambda story: -story["size"])[:10]
    any_stories = top_stories + fetch_items("stories", offset=article_count // 20)
    topics, digests = fetch_items("topics"), fetch_items("digests")
    last_month = datetime.now(UTC).date() - timedelta(days=30)
    functions = {
        "Front page": lambda: "/",
        "Front page of a language": lambda: draw_collection_path("index"),
        "Later front pages": lambda: f"/more/{rng.randint(2, 20)}.html",
        "Story": lambda: f"/stories/{rng.choice(any_stories)['id']}.html",
        f"Largest stories, up to {largest_stories[0]['size']} articles": lambda: (
            f"/stories/{rng.choice(largest_stories)['id']}.html"
        ),
        "Topics with their map": lambda: draw_collection_path("topics"),
        "Topic": lambda: f"/topics/{rng.choice(topics)['id']}.html",
        "Sources": lambda: "/sources/index.html",
        "Digest archive": lambda: "/digests/index.html",
        "Digest": lambda: "/digests/{kind}/{first_day}.html".format(**rng.choice(digests)),
        "Search: a rare word": lambda: build_url("search", draw_rare_word()),
        "Search: a word of running text": lambda: build_url("search", draw_common_words()),
        "Search: three words": lambda: build_url("search", draw_common_words(3)),
        "Search: a phrase": lambda: build_url("search", f'"{draw_common_words(2)}"'),
        "Search: a prefix": lambda: build_url("search", draw_prefix()),
        "Search: Boolean, in a group and a period": lambda: build_url(
            "search",
            f"({draw_rare_word()} OR {draw_rare_word()}) NOT {draw_common_words()}",
            group="g0",
            since=last_month,
        ),
        **{
            f"Coverage by {by}: a rare word": lambda by=by: build_url("coverage", draw_rare_word(), by=by)
            for by in ("source", "group", "language", "day", "month")
        },
        "Atom: stories": lambda: "/stories.atom",
        "Atom: a search": lambda: build_url("search.atom", draw_common_words()),
        "API: stories": lambda: f"/api/stories?offset={rng.randrange(5000)}",
        "API: a source's articles": lambda: f"/api/articles?source={draw_outlet()}",
        "/healthz": lambda: "/healthz",
        "/metrics": lambda: "/metrics",
    }
    return {name: RequestKind(function) for name, function in functions.items()} | {
        "Outlet: the last 30 days": RequestKind(lambda: f"/outlets/{draw_outlet()}/index.html", 200),
        "Outlet: all time": RequestKind(lambda: f"/outlets/{draw_outlet()}/index.html?since=", 200),
        "Search: the commonest word": RequestKind(lambda: build_url("search", commonest_word), 1000),
        "Search: the commonest word in a period": RequestKind(
            lambda: build_url("search", commonest_word, since=last_month), 1000
        ),
        "Coverage by source: the commonest word": RequestKind(
            lambda: build_url("coverage", commonest_word, by="source"), 1000
        ),
        "Coverage by day: the commonest word": RequestKind(
            lambda: build_url("coverage", commonest_word, by="day"), 1000
        ),
        "All outlets and the matrix: the last 30 days": RequestKind(lambda: "/outlets/index.html", None),
        "Blind spots: the last 3 days": RequestKind(lambda: "/blind-spots/index.html", None),
    }


def measure_requests(bench: Bench, database: Path | str, database_name: str) -> None:
    durations = defaultdict(list)
    with serve_during_writes(bench, database) as client:
        kinds = build_request_kinds(bench, client, bench.scale_size(ARTICLE_COUNT))
        for round_index in range(REQUEST_COUNT):
            for name, (draw_url, target_ms) in kinds.items():
                if target_ms in (100, 200) or round_index % (REQUEST_COUNT // SLOW_REQUEST_COUNT) == 0:
                    url, start = draw_url(), time.perf_counter()
                    client.get(url).raise_for_status()
                    durations[name].append(time.perf_counter() - start)
    bench.add_note(
        f"{database_name}, over HTTP, with no page cache, while another process stores about"
        f" {WRITES_PER_SECOND} articles a second and the server indexes them"
    )
    for name, seconds in durations.items():
        median, p95 = 1000 * np.percentile(seconds, (50, 95))
        target = f"p95 under {kinds[name].target_ms} ms" if kinds[name].target_ms else ""
        bench.add_row(name, f"p95 {p95:.0f} ms, median {median:.0f} ms", target=target)


def benchmark_pages(bench: Bench) -> None:
    with copy_benchmark_store(bench) as database:
        measure_requests(bench, database, "SQLite")


def benchmark_postgres(bench: Bench) -> None:
    with copy_benchmark_store(bench) as origin, Postgres(settings="") as server:
        usage = measure_command([*STORYFOLD, "copy", database := server.new_database()], cwd=origin.parent)
        bench.add_row("`storyfold copy` into PostgreSQL, indexing included", f"{usage.seconds:.0f} s")
        measure_requests(bench, database, "PostgreSQL with its default settings")
        usage = measure_command([*STORYFOLD, "report", "--database", database], cwd=origin.parent)
        bench.add_row("`storyfold report` from PostgreSQL", f"{usage.seconds:.1f} s", target="under 10 s")


def benchmark_report(bench: Bench) -> None:
    with copy_benchmark_store(bench) as database:
        for name in ("`storyfold report`, into an empty directory", "`storyfold report` again"):
            usage = measure_command([*STORYFOLD, "report"], cwd=database.parent)
            file_count = sum(path.is_file() for path in (database.parent / "storyfold-report").rglob("*"))
            bench.add_row(name, f"{usage.seconds:.1f} s, {file_count:,} files", target="under 10 s")


def benchmark_indexing(bench: Bench) -> None:
    """Index real articles in bulk, and then one at a time, as the daemon's worker does."""
    for language, name in (("en", "us_politics"), ("sr", "alo_sr"), ("ru", "wikinews_ru")):
        corpus = islice(
            read_articles(next((bench.data / "corpora").glob(f"{name}.*"))),
            bench.scale_size(INDEXED_ARTICLE_COUNT),
        )
        batch = [replace(article, id=index, lang=language) for index, article in enumerate(corpus)]
        with (
            tempfile.TemporaryDirectory(dir=bench.scratch) as directory,
            Store(Path(directory, "a.db")) as store,
        ):
            cpu_seconds = []
            for part in (batch[100:], *batched(batch[:100], 1)):
                with store.write() as db:
                    articles.save_articles(db, part)
                start = time.process_time()
                index_articles(store)
                cpu_seconds.append(time.process_time() - start)
        bench.add_row(f"Indexing {len(batch) - 100:,} articles of `{name}`", f"{cpu_seconds[0]:.2f} CPU s")
        bench.add_row(
            "Indexing one more", f"{1000 * np.median(cpu_seconds[1:]):.1f} CPU ms", target="a few ms"
        )


CASES = {
    "pages": benchmark_pages,
    "report": benchmark_report,
    "postgres": benchmark_postgres,
    "indexing": benchmark_indexing,
}
