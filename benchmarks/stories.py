"""Stories: accuracy, streaming, speed and growth."""

import random
import resource
import shutil
import string
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import batched, chain, islice
from pathlib import Path
from statistics import mean, median
from unittest.mock import patch

import orjson
from xopen import xopen

from benchmarks import invented
from benchmarks.harness import STORYFOLD, Bench, Usage, measure_command
from storyfold.clustering.bcubed import compute_bcubed
from storyfold.clustering.stories import approximate
from storyfold.clustering.stories.cluster import cluster_articles
from storyfold.formats.article_files import read_articles
from storyfold.jobs.stories import update_stories
from storyfold.models import Article
from storyfold.parallel import configure_garbage_collector
from storyfold.store import articles, stories
from storyfold.store.engine import Store

SETS = ("gva", "allsides", "gnews", "ground", "events", "baomoi_vi")
DATED_SETS = ("gva", "ground", "events", "baomoi_vi")
NOW = datetime(2026, 6, 1, tzinfo=UTC)

PEER = """
import gzip, json, sys
import fastcluster, numpy as np
from scipy.cluster.hierarchy import fcluster
from sklearn.feature_extraction.text import TfidfVectorizer

rows = [json.loads(line) for line in gzip.open(sys.argv[1])]
texts = [f"{row['title']} {row['text']}" for row in rows]
X = TfidfVectorizer(max_features=100_000, stop_words="english", dtype=np.float32).fit_transform(texts)
blocks = ((start, (X[start : start + 1000] @ X[start:].T).toarray()) for start in range(0, len(rows), 1000))
pairs = np.concatenate([1 - row[i + 1 :] for _, block in blocks for i, row in enumerate(block)]).clip(0)
labels = fcluster(fastcluster.linkage(pairs, "average", preserve_input=False), 0.75, "distance")
for row, label in zip(rows, labels):
    print(json.dumps({"id": row["id"], "cluster": int(label)}))
"""


def measure_accuracy(bench: Bench) -> None:
    scores = []
    for name in SETS:
        path = bench.data / "stories" / f"{name}.jsonl.gz"
        labels = [article.label for article in read_articles(path)]
        runs = _run_storyfold(path), _run_storyfold(path, "--recipe", "classic"), _run_peer(path)
        scores.append([compute_bcubed(labels, _parse_labels(run)).f1 for run in runs])
        _print_scores(bench, f"BCubed F1, {name}", scores[-1])
    _print_scores(bench, "Mean BCubed F1", [mean(column) for column in zip(*scores, strict=True)], "0.92")
    bench.add_note(
        "Each method has one threshold for all sets, chosen on these sets. The second peer is "
        "TfidfVectorizer with English stop words and fastcluster's average linkage."
    )


def measure_streaming(bench: Bench) -> None:
    for name in DATED_SETS:
        labelled = sorted(
            read_articles(bench.data / "stories" / f"{name}.jsonl.gz"),
            key=lambda article: article.published or NOW,
        )
        labels = [article.label for article in labelled]
        clusters, stable_fractions = stream_articles(labelled, rounds=30)
        batch_f1 = compute_bcubed(labels, cluster_articles(labelled).tolist()).f1
        streaming_f1 = compute_bcubed(labels, clusters).f1
        bench.add_row(
            f"F1 in 30 rounds, {name}", f"{streaming_f1:.3f}", f"one batch {batch_f1:.3f}", "within 0.01"
        )
        bench.add_row(
            f"Ids kept, {name}",
            f"{mean(stable_fractions):.1%}, worst round {min(stable_fractions):.1%}",
            target="95%",
        )


def measure_speed(bench: Bench) -> None:
    path = _get_corpus_path(bench)
    ours, peer = run_storyfold_twice(path), _run_peer(path)
    bench.add_row(
        f"`stories` on {len(_parse_labels(ours)):,} articles of us_politics",
        f"{_format_usage(ours)}; {peer.seconds / ours.seconds:.1f}× as fast",
        f"TfidfVectorizer + fastcluster {_format_usage(peer)}",
        "10×",
    )


def measure_growth(bench: Bench) -> None:
    path = _get_corpus_path(bench)
    original = run_storyfold_twice(path)
    count = 10 * len(_parse_labels(original))
    tenfold = _run_storyfold(
        bench.get_cached_file(
            f"stories-{count}.jsonl.gz",
            lambda output_path: write_articles(output_path, _generate_tenfold(path)),
        )
    )
    bench.add_row(
        f"`stories` on {count:,} dated articles",
        f"{_format_usage(tenfold)}; {tenfold.seconds / original.seconds:.1f}× the time of a tenth",
        target="at most 15×, under 2 GB",
    )
    bench.add_note(
        "Ten copies of us_politics over the same dates, so each day has ten times the news. Each copy "
        "shifts capital letters along the alphabet, which changes every name; undated articles get a date."
    )


def measure_round_in_archive(bench: Bench) -> None:
    total, recent = bench.scale_size(1_000_000), bench.scale_size(20_000)
    configure_garbage_collector()  # as the command and the daemon's workers do
    news = _generate_news(bench, recent + 3 * 200)
    store_path = bench.get_cached_file(
        f"stories-{total}.db",
        lambda output_path: _build_store(bench, output_path, total - recent, news[:recent]),
    )
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        times = []
        with Store(shutil.copyfile(store_path, Path(directory, "copy.db"))) as store:
            for batch in batched(news[recent:], 200):
                with store.write() as db:
                    articles.save_articles(db, batch, now=NOW)
                start = time.perf_counter()
                update_stories(store)
                times.append(time.perf_counter() - start)
    bench.add_row(
        f"A round of 200 new articles, {recent:,} open, {total:,} stored",
        ", ".join(f"{seconds:.2f} s" for seconds in times),
        target="under 2 s",
    )
    bench.add_note(
        "Three rounds in one process on SQLite; the first also loads the kernels. New and open articles are "
        "whole ones of us_politics, redated to one week. The archive is its paragraphs, each at four "
        "outlets, spread over the twenty years before, and was clustered by the same job."
    )


def measure_dense_files(bench: Bench) -> None:
    count = bench.scale_size(50_000)
    inputs = {
        "that share many words": _generate_invented(count, 1000),
        "that share many words, undated": (
            replace(a, published=None) for a in _generate_invented(count, 1000)
        ),
        "that are near-duplicates of 5 texts": _generate_near_duplicates(count),
    }
    for index, (name, rows) in enumerate(inputs.items()):
        path = bench.get_cached_file(
            f"stories-dense{index}-{count}.jsonl", partial(write_articles, rows=rows)
        )
        run = _run_storyfold(path)
        labels = [n % 5 if index == 2 else n // invented.ARTICLES_PER_EVENT for n in range(count)]
        f1 = compute_bcubed(labels, _parse_labels(run)).f1
        bench.add_row(
            f"`stories` on {count:,} articles {name}", f"{_format_usage(run)}; F1 {f1:.3f}", target="6 s"
        )


def measure_approximation(bench: Bench) -> None:
    """The labelled sets are small enough for the exact engine, so the approximate one is forced here."""
    scores = []
    for name in SETS:
        labelled = list(read_articles(bench.data / "stories" / f"{name}.jsonl.gz"))
        labels, exact = [article.label for article in labelled], cluster_articles(labelled).tolist()
        with patch.object(approximate, "_is_exact_affordable", return_value=False):
            forced = cluster_articles(labelled).tolist()
        scores.append((compute_bcubed(labels, forced).f1, compute_bcubed(labels, exact).f1))
    forced_f1, exact_f1 = map(mean, zip(*scores, strict=True))
    bench.add_row(
        "Mean F1 with approximate passes only", f"{forced_f1:.4f}", f"exact {exact_f1:.4f}", "within 0.003"
    )


def measure_window(bench: Bench) -> None:
    daily_count, day_count = bench.scale_size(5000), 18
    total = daily_count * day_count
    path = bench.get_cached_file(
        f"stories-window-{total}.jsonl",
        lambda path: write_articles(path, _generate_invented(total + 400, daily_count)),
    )
    news = read_articles(path)
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory, Store(Path(directory, "s.db")) as store:

        def add_articles(count: int) -> None:
            with store.write() as db:
                articles.save_articles(db, list(islice(news, count)), now=NOW)

        def run_command(count: int) -> float:
            add_articles(count)
            return measure_command([*STORYFOLD, "stories", "--database", store.url]).cpu_seconds

        run_command(10)
        empty_seconds = min(run_command(1) for _ in range(3))
        daily_seconds = [run_command(daily_count) for _ in range(day_count)]
        full_seconds = min(run_command(1) for _ in range(3))
        configure_garbage_collector()
        call_seconds = []
        for _ in range(300):
            add_articles(1)
            start = time.process_time()
            update_stories(store)
            call_seconds.append(time.process_time() - start)
    first, last = sum(daily_seconds[:6]), sum(daily_seconds[-6:])
    bench.add_row(
        f"CPU of `stories`, {daily_count:,} a day for {day_count} days: the last 6 days against the first 6",
        f"{last / first:.2f}×: {last:.1f} s against {first:.1f} s",
        target="1.5×",
    )
    bench.add_row(
        f"CPU of `stories` for one new article, {total:,} open against 10",
        f"{full_seconds / empty_seconds:.2f}×: {full_seconds:.2f} s against {empty_seconds:.2f} s",
        target="1.5×",
    )
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    bench.add_row(
        f"CPU of a long-lived process for one new article, {total:,} open",
        f"mean {1000 * mean(call_seconds[1:]):.1f} ms, median {1000 * median(call_seconds):.1f} ms; "
        f"{megabytes:,.0f} MB",
        target="10 ms",
    )


def _generate_invented(count: int, daily_count: int) -> Iterator[Article]:
    for number in range(count):
        title, paragraphs = invented.generate_article(number)
        published = NOW - timedelta(days=(count - number) / daily_count)
        text = "\n".join(paragraphs)
        yield Article(
            id=number, source=f"outlet{number % 20}", title=title, text=text, published=published, lang="en"
        )


def _generate_near_duplicates(count: int) -> Iterator[Article]:
    """Yield undated copies of five texts, each copy with ten words replaced."""
    rng, originals = random.Random(0), [invented.generate_article(5 * event) for event in range(5)]
    for number in range(count):
        title, paragraphs = originals[number % 5]
        words = " ".join(paragraphs).split()
        for position in rng.sample(range(len(words)), 10):
            words[position] = "".join(rng.choices(string.ascii_lowercase, k=6))
        yield Article(id=number, title=title, text=" ".join(words), lang="en")


def _run_storyfold(path: Path, *options: str) -> Usage:
    return measure_command([*STORYFOLD, "stories", path, *options])


def run_storyfold_twice(path: Path) -> Usage:
    """The better of two runs, as the first may compile."""
    return min((_run_storyfold(path) for _ in range(2)), key=lambda run: run.seconds)


def _run_peer(path: Path) -> Usage:
    return measure_command([sys.executable, "-c", PEER, path])


def _parse_labels(run: Usage) -> list[int]:
    return [orjson.loads(line)["cluster"] for line in run.output.splitlines()]


def _format_usage(run: Usage) -> str:
    return f"{run.seconds:.1f} s, {run.megabytes:,.0f} MB"


def _print_scores(bench: Bench, name: str, scores: Sequence[float], target: str = "") -> None:
    bench.add_row(name, f"{scores[0]:.3f}", f"classic {scores[1]:.3f}; stop words {scores[2]:.3f}", target)


def stream_articles(labelled: list[Article], rounds: int) -> tuple[list[int], list[float]]:
    """Each article's story in the end, and for each round the share of earlier articles that kept theirs."""
    numbers: list[int] = []
    stable_fractions, before = [], {}
    with tempfile.TemporaryDirectory() as directory, Store(Path(directory, "stories.db")) as store:
        for batch in batched(labelled, -(-len(labelled) // rounds)):
            with store.write() as db:
                numbers += [saved.number for saved in articles.save_articles(db, batch)]
            update_stories(store)
            with store.read() as db:
                after = stories.get_story_ids(db, numbers)
            if before:
                stable_fractions.append(mean(after[number] == story for number, story in before.items()))
            before = after
    return [before[number] for number in numbers], stable_fractions


def _get_politics_path(bench: Bench) -> Path:
    return bench.data / "corpora" / "us_politics.jsonl.gz"


def _get_corpus_path(bench: Bench) -> Path:
    if bench.scale >= 1:
        return _get_politics_path(bench)
    count = bench.scale_size(16_000)
    batch = next(batched(read_articles(_get_politics_path(bench)), count))
    return bench.get_cached_file(
        f"stories-first-{count}.jsonl.gz", lambda output_path: write_articles(output_path, iter(batch))
    )


def write_articles(path: Path, rows: Iterable[Article]) -> None:
    with xopen(path, "wb", compresslevel=1) as file:
        for article in rows:
            row = {
                name: getattr(article, name)
                for name in ("id", "source", "title", "text", "published", "lang")
            }
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def _shift_capitals(article: Article, shift: int) -> Article:
    capitals = string.ascii_uppercase.encode()
    table = bytes.maketrans(capitals, capitals[shift:] + capitals[:shift])
    title, text = (part.encode().translate(table).decode() for part in (article.title, article.text))
    return replace(article, id=f"{article.id}-{shift}", title=title, text=text)


def _generate_tenfold(path: Path) -> Iterator[Article]:
    originals, rng = list(read_articles(path)), random.Random(0)
    dates = [article.published for article in originals if article.published]
    for shift in range(10):
        for article in originals:
            yield replace(_shift_capitals(article, shift), published=article.published or rng.choice(dates))


def _generate_news(bench: Bench, count: int) -> list[Article]:
    """Articles in random order of subject, through the week before `NOW`."""
    originals = list(read_articles(_get_politics_path(bench)))
    news = [_shift_capitals(originals[i % len(originals)], i // len(originals)) for i in range(count)]
    random.Random(0).shuffle(news)
    return [
        replace(article, published=NOW - timedelta(days=7) * (1 - i / count))
        for i, article in enumerate(news)
    ]


def _generate_archive(bench: Bench, count: int) -> Iterator[Article]:
    paragraphs = [
        paragraph
        for article in read_articles(_get_politics_path(bench))
        for paragraph in article.text.split("\n")
        if len(paragraph) > 100
    ]
    for i in range(count):
        text, outlet = divmod(i, 4)
        published = NOW - timedelta(days=37 + 20 * 365 * (1 - i / count))
        yield Article(
            id=i,
            source=f"outlet{outlet}",
            text=paragraphs[text % len(paragraphs)],
            published=published,
            lang="en",
        )


def _build_store(bench: Bench, path: Path, archived: int, recent: list[Article]) -> None:
    with Store(path) as store:
        for batch in batched(chain(_generate_archive(bench, archived), recent), 10_000):
            with store.write() as db:
                articles.save_articles(db, batch, now=NOW)
        update_stories(store)


CASES = {
    "accuracy": measure_accuracy,
    "streaming": measure_streaming,
    "speed": measure_speed,
    "growth": measure_growth,
    "dense": measure_dense_files,
    "approximation": measure_approximation,
    "window": measure_window,
    "round": measure_round_in_archive,
}
