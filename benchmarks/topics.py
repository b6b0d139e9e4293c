"""Topics beside scikit-learn: agreement with known labels, and the time of the whole command."""

import csv
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import mean, median

import orjson
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

from benchmarks import topics_peer as peer
from benchmarks.harness import STORYFOLD, Bench, Usage, measure_command
from storyfold.clustering.topics.documents import Document
from storyfold.clustering.topics.options import Hardware, Method, TopicOptions
from storyfold.clustering.topics.pipeline import find_topics
from storyfold.formats.article_files import read_articles
from storyfold.jobs.stories import update_stories
from storyfold.jobs.topics import refresh_topics
from storyfold.models import Article
from storyfold.store.articles import save_articles
from storyfold.store.engine import Store
from tests.support import start_loopback_cluster

SEED_COUNT, NEWS_SEED_COUNT = 3, 5
SENTENCE_COUNT = 24


@cache
def load_wiki(bench: Bench, name: str) -> list[Article]:
    """Load a dump with `storyfold wikipedia`, and attach the data set's labels."""
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        measure_command(
            [*STORYFOLD, "wikipedia", bench.data / f"wiki/{name}-multistream.xml.bz2"], cwd=directory
        )
        measure_command([*STORYFOLD, "export", "-o", "pages.jsonl"], cwd=directory)
        pages = {str(page.id): page for page in read_articles(Path(directory, "pages.jsonl"))}
    with (bench.data / f"wiki/{name}-labels.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            pages[row["id"]].label = row["infobox"]
    return list(pages.values())


def compute_ari(articles: list[Article], clusters: Iterable[int]) -> float:
    return adjusted_rand_score([article.label for article in articles], clusters)


def cluster_articles(articles: list[Article], options: TopicOptions) -> list[int]:
    unlabelled = [replace(Document.from_article(article, 0), label=None) for article in articles]
    return find_topics(unlabelled.__iter__, options, Hardware()).labels


def vectorize_articles(articles: list[Article]) -> object:
    return peer.vectorize_texts([f"{article.title}\n{article.text}" for article in articles])


def compare_with_peers(bench: Bench, title: str, runs: list[list[Article]], target: str) -> None:
    """Each run has its own seed, and the number of its labels as k."""
    ours, plain, lsa = [], [], []
    for seed, articles in enumerate(runs):
        k = len({article.label for article in articles})
        if not seed or articles is not runs[seed - 1]:
            rows = vectorize_articles(articles)
        ours.append(compute_ari(articles, cluster_articles(articles, TopicOptions(k=k, seed=seed))))
        plain.append(compute_ari(articles, peer.run_kmeans(rows, k, seed)))
        lsa.append(compute_ari(articles, peer.run_lsa_kmeans(rows, k, seed)))
    peers = f"tf-idf + k-means {mean(plain):.3f}; LSA + k-means++ {mean(lsa):.3f}"
    bench.add_row(title, f"{mean(ours):.3f} ({min(ours):.3f} to {max(ours):.3f})", peers, target)


def measure_accuracy(bench: Bench) -> None:
    seeds = bench.scale_size(SEED_COUNT)
    sets = {
        "enwiki-topics": (load_wiki(bench, "enwiki-topics"), ".78"),
        "frwiki-topics": (load_wiki(bench, "frwiki-topics"), ".86"),
        "Spanish news": (list(read_articles(bench.data / "corpora/spanish.jsonl.gz")), ""),
    }
    for name, (articles, target) in sets.items():
        compare_with_peers(
            bench, f"ARI on {name}, k given, mean of {seeds} seeds", [articles] * seeds, target
        )
        clusters = cluster_articles(articles, TopicOptions())
        bench.add_row(
            f"ARI on {name}, k chosen", f"{compute_ari(articles, clusters):.3f} (k = {len(set(clusters))})"
        )


def measure_news(bench: Bench) -> None:
    politics = list(read_articles(bench.data / "corpora/us_politics.jsonl.gz"))
    counts = Counter(article.label for article in politics if article.label not in ("politics", "world"))
    labels = {label for label, _ in counts.most_common(15)}
    candidates = [article for article in politics if article.label in labels]
    spanish = list(read_articles(bench.data / "corpora/spanish.jsonl.gz"))
    seeds = range(bench.scale_size(NEWS_SEED_COUNT))
    sets = {
        "Spanish news, 7 sections": ([spanish for _ in seeds], ".48"),
        "4,000 of us_politics, 15 labels": (
            [random.Random(seed).sample(candidates, 4000) for seed in seeds],
            ".55",
        ),
    }
    for name, (runs, target) in sets.items():
        scores, topic_counts, peer_scores = [], [], []
        for seed, articles in enumerate(runs):
            labels_true = [article.label for article in articles]
            clusters = cluster_articles(articles, TopicOptions(seed=seed))
            scores.append(adjusted_mutual_info_score(labels_true, clusters))
            topic_counts.append(len(set(clusters)))
            peer_clusters = peer.run_lsa_kmeans(vectorize_articles(articles), len(set(labels_true)), seed)
            peer_scores.append(adjusted_mutual_info_score(labels_true, peer_clusters))
        bench.add_row(
            f"AMI on {name}, no k, mean of {len(runs)} seeds",
            f"{mean(scores):.3f} ({min(scores):.3f} to {max(scores):.3f}; seed 0 {scores[0]:.3f}),"
            f" {min(topic_counts)} to {max(topic_counts)} topics",
            f"LSA + k-means++, given k: {mean(peer_scores):.3f}",
            target,
        )


def measure_assignment(bench: Bench) -> None:
    articles = list(islice(read_articles(bench.data / "corpora/us_politics.jsonl.gz"), 2200))
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory, Store(Path(directory, "a.db")) as store:
        cpu_seconds = []
        for batch in [articles[:2000], *([article] for article in articles[2000:])]:
            with store.write() as db:
                save_articles(db, batch)
            update_stories(store)
            start = time.process_time()
            refresh_topics(store, refit=False)
            cpu_seconds.append(time.process_time() - start)
    bench.add_row(
        "CPU time to assign one new article in a running process", f"{1000 * median(cpu_seconds):.1f} ms"
    )


def measure_subsets(bench: Bench) -> None:
    articles, rng = load_wiki(bench, "enwiki-topics"), random.Random(0)
    labels = sorted({str(article.label) for article in articles})
    for name, size, draws, target in (
        ("pairs", 2, bench.scale_size(50), ".95"),
        ("fours", 4, bench.scale_size(30), ".90"),
    ):
        chosen = [rng.sample(labels, size) for _ in range(draws)]
        runs = [[article for article in articles if article.label in some] for some in chosen]
        compare_with_peers(bench, f"Mean ARI over {draws} random {name} of English topics", runs, target)


def measure_density(bench: Bench) -> None:
    articles = load_wiki(bench, "enwiki-topics")
    plain = f"DBSCAN on tf-idf {compute_ari(articles, peer.run_dbscan(vectorize_articles(articles))):.3f}"
    for method in (Method.DBSCAN, Method.HDBSCAN, Method.MEANSHIFT):
        clusters = cluster_articles(articles, TopicOptions(method=method))
        found = (
            f"{compute_ari(articles, clusters):.3f} ({max(clusters) + 1} groups, {clusters.count(-1)} noise)"
        )
        bench.add_row(f"ARI of {method} on enwiki-topics, no k", found, plain, ".55")


def measure_speed(bench: Bench) -> None:
    news, output = bench.data / "corpora/us_politics.jsonl.gz", bench.scratch / "topics.jsonl"
    ours, peer_command = (
        [*STORYFOLD, "topics", "-o", output],
        [sys.executable, "-m", "benchmarks.topics_peer"],
    )
    slow = measure_fastest(2, [*peer_command, news, 42, output])
    add_speed_row(bench, "us_politics, k=42", measure_fastest(4, [*ours, news, "-k", 42]), slow, "5×")
    add_speed_row(
        bench, "us_politics, k chosen (the peer's is 42)", measure_fastest(3, [*ours, news]), slow, "5×"
    )
    with tempfile.TemporaryDirectory() as empty:
        uncached = os.environ | {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty}
        first = measure_command([*ours, news, "-k", 42], env=uncached)
    add_speed_row(bench, "us_politics, k=42, first run with all compiling", first, slow)
    small = bench.data / "corpora/spanish.jsonl.gz"
    fast, slow = (
        measure_fastest(3, [*ours, small, "-k", 7]),
        measure_fastest(2, [*peer_command, small, 7, output]),
    )
    add_speed_row(bench, "1,099 Spanish articles, k=7", fast, slow)


def add_speed_row(bench: Bench, title: str, ours: Usage, peer_usage: Usage, target: str = "") -> None:
    bench.add_row(
        f"`storyfold topics`, whole command: {title}",
        f"{ours.seconds:.2f} s, {ours.megabytes:,.0f} MB: {peer_usage.seconds / ours.seconds:.1f}×",
        f"Tf-idf + TruncatedSVD + KMeans: {peer_usage.seconds:.2f} s, {peer_usage.megabytes:,.0f} MB",
        target,
    )


def measure_fastest(runs: int, command: list[object]) -> Usage:
    return min((measure_command(command) for _ in range(runs)), key=lambda usage: usage.seconds)


def measure_dask(bench: Bench) -> None:
    command = [*STORYFOLD, "topics", bench.data / "corpora/us_politics.jsonl.gz", "-k", 42, "-o", "-"]
    local = measure_fastest(2, command)
    with start_loopback_cluster() as cluster:
        distributed = measure_fastest(2, [*command, "--scheduler", cluster.scheduler_address])
    bench.add_row(
        "`storyfold topics` on us_politics, k=42, with two Dask workers on the same cores",
        f"{distributed.seconds:.2f} s, {'same' if distributed.output == local.output else 'other'} topics",
        f"one process: {local.seconds:.2f} s",
        "the same topics",
    )


def write_synthetic_articles(bench: Bench, count: int, path: Path) -> None:
    real = [*load_wiki(bench, "enwiki-topics"), *read_articles(bench.data / "corpora/us_politics.jsonl.gz")]
    sentences = [re.split(r"(?<=[.!?])\s+", article.text) for article in real]
    sentences_by_label = defaultdict(list)
    for article, own in zip(real, sentences, strict=True):
        sentences_by_label[article.label].append(own)
    rng = random.Random(0)
    with path.open("wb") as file:
        for number in range(count):
            base = real[index := rng.randrange(len(real))]
            parts = [sentences[index], *rng.choices(sentences_by_label[base.label], k=3)]
            body = [
                sentence for part in parts for sentence in rng.choices(part, k=SENTENCE_COUNT // len(parts))
            ]
            text = " ".join([sentences[index][0], *body])
            row = {"id": number, "title": f"{base.title} {number}", "text": text, "lang": "en"}
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def get_synthetic_file(bench: Bench) -> tuple[int, Path]:
    count = bench.scale_size(1_000_000)
    return count, bench.get_cached_file(
        f"topics-{count}.jsonl", lambda path: write_synthetic_articles(bench, count, path)
    )


def add_scale_row(bench: Bench, title: str, usage: Usage) -> None:
    bench.add_row(title, f"{usage.seconds:.0f} s, {usage.megabytes:,.0f} MB", "", "under 15 minutes and 8 GB")


def measure_million(bench: Bench) -> None:
    count, source = get_synthetic_file(bench)
    usage = measure_command([*STORYFOLD, "topics", source, "-k", 518, "-o", bench.scratch / "topics.jsonl"])
    add_scale_row(bench, f"{count:,} articles in a file ({source.stat().st_size / 1e9:.1f} GB), k=518", usage)
    bench.add_note(
        f"Each article is the first sentence of one of enwiki-topics or us_politics and {SENTENCE_COUNT} "
        "random sentences of it and three others with its label, so the words are those of 21,000 articles."
    )


def measure_million_stored(bench: Bench) -> None:
    count, source = get_synthetic_file(bench)
    with tempfile.TemporaryDirectory(dir=bench.scratch) as directory:
        measure_command([*STORYFOLD, "import", source], cwd=directory)
        usage = measure_command([*STORYFOLD, "topics", "-k", 518], cwd=directory)
    add_scale_row(bench, f"The same {count:,} articles in SQLite, k=518, results stored", usage)


CASES = {
    "accuracy": measure_accuracy,
    "news": measure_news,
    "assignment": measure_assignment,
    "subsets": measure_subsets,
    "density": measure_density,
    "command": measure_speed,
    "dask": measure_dask,
    "million": measure_million,
    "million-stored": measure_million_stored,
}
