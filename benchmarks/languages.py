"""Stories across languages: the accuracy of links, in a file and in a stream, and their cost."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from statistics import mean

from benchmarks.harness import Bench
from benchmarks.stories import NOW, run_storyfold_twice, stream_articles, write_articles
from storyfold.clustering.stories.cluster import cluster_articles
from storyfold.formats.article_files import read_articles
from storyfold.models import Article

SETS = ("balkans", "lanka", "wikinews", "urjc")


def compute_pair_f1(articles: Sequence[Article], stories: Sequence[int]) -> float:
    """Return F1 over the pairs of articles in different languages, except pairs of two unlabelled ones."""

    def count_pairs(items: Iterable[tuple[Hashable, Article]]) -> int:
        keys = [(key, article.lang) for key, article in items]
        all_pairs = sum(count**2 for count in Counter(key for key, _ in keys).values())
        return (all_pairs - sum(count**2 for count in Counter(keys).values())) // 2

    assigned = list(zip(stories, articles, strict=True))
    predicted = count_pairs(assigned) - count_pairs(item for item in assigned if not item[1].label)
    true = count_pairs((article.label, article) for article in articles if article.label)
    correct = count_pairs(((story, article.label), article) for story, article in assigned if article.label)
    return 2 * correct / (predicted + true)


def measure_accuracy(bench: Bench) -> None:
    scores = []
    for name in SETS:
        articles = sorted(_read_set(bench, name), key=lambda article: article.published or NOW)
        results = cluster_articles(articles).tolist(), stream_articles(articles, rounds=30)[0]
        scores.append([compute_pair_f1(articles, stories) for stories in results])
        _print_scores(bench, f"Pair F1, {name}", scores[-1], "0.97" if name == "balkans" else "")
    _print_scores(bench, "Mean pair F1", [mean(column) for column in zip(*scores, strict=True)], "0.88")


def measure_cost(bench: Bench) -> None:
    for name in "balkans", "lanka":
        articles = _read_set(bench, name)
        runs = []
        for suffix, rows in ("mixed", articles), ("single", [replace(a, lang="en") for a in articles]):
            write_articles(path := bench.scratch / f"languages-{name}-{suffix}.jsonl", rows)
            runs.append(run_storyfold_twice(path).seconds)
        bench.add_row(
            f"`stories` on the {len(articles):,} articles of {name}",
            f"{runs[0]:.2f} s: {runs[0] / runs[1] - 1:+.0%}",
            f"declared as one language {runs[1]:.2f} s",
            "+50%",
        )


def _read_set(bench: Bench, name: str) -> list[Article]:
    return list(read_articles(bench.data / "languages" / f"{name}.jsonl.gz"))


def _print_scores(bench: Bench, name: str, scores: Sequence[float], target: str) -> None:
    bench.add_row(name, f"file {scores[0]:.3f}; store, in 30 rounds, {scores[1]:.3f}", target=target)


CASES = {"accuracy": measure_accuracy, "cost": measure_cost}
