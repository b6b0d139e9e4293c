"""Copy detection against an exact count of shared shingles, and the cost of the daemon's report."""

import re
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import combinations, islice
from pathlib import Path
from statistics import median

from benchmarks.harness import Bench
from storyfold.config.load import Config
from storyfold.formats.article_files import read_articles
from storyfold.jobs.attribution import analyze_articles
from storyfold.jobs.report import write_digests, write_report
from storyfold.jobs.stories import update_stories
from storyfold.models import Article
from storyfold.store import articles
from storyfold.store.engine import Store

SHINGLE_WORDS = 5
TRICKLE_COUNT = 30


def load_corpus(bench: Bench, name: str, limit: int | None = None) -> list[Article]:
    return list(islice(read_articles(next((bench.data / "corpora").glob(f"{name}.*"))), limit))


def measure_cpu_time(function: Callable[[], object]) -> float:
    start = time.process_time()
    function()
    return time.process_time() - start


def build_shingles(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return set(zip(*(words[offset:] for offset in range(SHINGLE_WORDS)), strict=False))


def measure_copies(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory, Store(Path(directory, "a.db")) as store:
        with store.write() as db:
            results = articles.save_articles(db, load_corpus(bench, "albanian"))
            stored = articles.get_articles(db, (result.number for result in results))
        with store.read() as db:
            originals = analyze_articles(db, list(stored.values())).original_numbers
            seconds = measure_cpu_time(lambda: analyze_articles(db, list(stored.values())))
    shingles = {number: build_shingles(article.text) for number, article in stored.items()}
    postings = defaultdict(list)
    for number in sorted(shingles):
        for shingle in shingles[number]:
            postings[shingle].append(number)
    shared_counts = Counter(pair for numbers in postings.values() for pair in combinations(numbers, 2))
    verbatim = [
        (first, second)
        for (first, second), count in shared_counts.items()
        if stored[first].source != stored[second].source
        and count >= 0.8 * max(len(shingles[first]), len(shingles[second]))
    ]
    found_count = sum(originals.get(a, a) == originals.get(b, b) for a, b in verbatim)
    bench.add_row(
        "Pairs of outlets' texts that are 80% verbatim, marked",
        f"{found_count} of {len(verbatim)}",
        "",
        "all",
    )
    correct_count = sum(
        len(shingles[copy] & shingles[original]) >= 0.5 * min(len(shingles[copy]), len(shingles[original]))
        for copy, original in originals.items()
    )
    bench.add_row("Copies that share half of the shorter text", f"{correct_count} of {len(originals)}")
    bench.add_row("CPU time for copies and credits", f"{1000 * seconds / len(stored):.2f} ms per article")


def measure_incremental_report(bench: Bench) -> None:
    albanian = sorted(load_corpus(bench, "albanian"), key=lambda article: article.published)
    archive = [*albanian[:-TRICKLE_COUNT], *load_corpus(bench, "us_politics", bench.scale_size(4000))]
    bench.add_note(
        f"{len(archive):,} real articles in two languages, then {TRICKLE_COUNT} more, one at a time"
    )
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory, Store(Path(directory, "a.db")) as store:

        def add_articles(batch: list[Article]) -> None:
            with store.write() as db:
                articles.save_articles(db, batch)
            update_stories(store)

        def measure_report(incremental: bool) -> float:
            output = Path(directory, "report")
            return 1000 * measure_cpu_time(
                lambda: write_report(store, output, Config(), incremental=incremental)
            )

        add_articles(archive)
        write_digests(store, Config(), datetime.now(UTC))
        measure_report(incremental=False)
        bench.add_row(
            "CPU time to render every list page again", f"{measure_report(incremental=False):.0f} ms"
        )
        idle_times = [measure_report(incremental=True) for _ in range(5)]
        bench.add_row("An incremental report with no change", f"{median(idle_times):.0f} ms")
        times = []
        for article in albanian[-TRICKLE_COUNT:]:
            add_articles([article])
            times.append(measure_report(incremental=True))
        bench.add_row("An incremental report after one article, median", f"{median(times):.0f} ms")


CASES = {"copies": measure_copies, "incremental": measure_incremental_report}
