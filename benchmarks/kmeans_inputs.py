"""Matrices for the k-means benchmark: from the us_politics corpus, or from generated text without it."""

import gzip
import json
import os
from functools import cache
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize

from benchmarks.harness import Bench

ARTICLE_COUNT, PARAGRAPH_COUNT, MIN_ROW_COUNT = 16_000, 200_000, 2000
MAX_TERM_COUNT, MIN_PARAGRAPH_WORD_COUNT = 100_000, 12


def get_corpus_name() -> str:
    return "us_politics" if os.environ.get("STORYFOLD_DATA") else "generated"


def load_sparse_articles(bench: Bench, count: int = 0) -> Any:
    """Return the tf-idf of whole articles."""
    count = count or max(bench.scale_size(ARTICLE_COUNT), MIN_ROW_COUNT)
    return _load_tfidf(bench, f"articles-{count}", lambda: _read_texts(bench)[:count])


def load_sparse_paragraphs(bench: Bench) -> Any:
    """Return the tf-idf of distinct paragraphs."""
    count = max(bench.scale_size(PARAGRAPH_COUNT), MIN_ROW_COUNT)

    def read_paragraphs() -> list[str]:
        lines = dict.fromkeys(line for text in _read_texts(bench) for line in text.splitlines())
        return list(islice((line for line in lines if len(line.split()) >= MIN_PARAGRAPH_WORD_COUNT), count))

    return _load_tfidf(bench, f"paragraphs-{count}", read_paragraphs)


def load_dense_paragraphs(bench: Bench, n_features: int = 100, step: int = 1) -> np.ndarray:
    """Return the LSA vectors of every `step`-th paragraph."""
    X = load_sparse_paragraphs(bench)[::step]
    name = f"kmeans-{get_corpus_name()}-lsa-{X.shape[0]}x{n_features}.npy"
    return np.load(bench.get_cached_file(name, lambda path: np.save(path, compute_lsa(X, n_features))))


def compute_lsa(X: Any, n_features: int = 100) -> np.ndarray:
    svd = TruncatedSVD(n_features, n_iter=5 if n_features <= 100 else 1, random_state=0)
    return np.ascontiguousarray(normalize(svd.fit_transform(X)))


def combine_neighbors(X: Any, count: int) -> Any:
    """Return `count` distinct unit rows, each the sum of a row of `X` and one that follows it closely."""
    row_count = X.shape[0]
    blocks = [
        normalize(X + X[np.roll(np.arange(row_count), -1 - start // row_count)], copy=False)[: count - start]
        for start in range(0, count, row_count)
    ]
    return sparse.vstack(blocks, format="csr") if sparse.issparse(X) else np.vstack(blocks)


def _load_tfidf(bench: Bench, name: str, read_texts: Any) -> Any:
    def build(path: Any) -> None:
        vectorizer = TfidfVectorizer(max_features=MAX_TERM_COUNT, sublinear_tf=True, dtype=np.float32)
        sparse.save_npz(path, vectorizer.fit_transform(read_texts()), compressed=False)

    return sparse.load_npz(bench.get_cached_file(f"kmeans-{get_corpus_name()}-{name}.npz", build))


@cache
def _read_texts(bench: Bench) -> list[str]:
    if get_corpus_name() == "generated":
        return _generate_texts(max(bench.scale_size(ARTICLE_COUNT), MIN_ROW_COUNT))
    with gzip.open(bench.data / "corpora/us_politics.jsonl.gz") as lines:
        return [f"{record['title']}\n{record['text']}" for record in map(json.loads, lines)]


def _generate_texts(count: int, topic_count: int = 300, shape: tuple[int, int] = (20, 40)) -> list[str]:
    """Return texts of `shape` paragraphs and words. Words follow Zipf's law, and a third are topical."""
    rng = np.random.default_rng(0)
    words = np.array([f"w{index}" for index in range(MAX_TERM_COUNT)], object)
    topic_offsets = rng.integers(MAX_TERM_COUNT, size=topic_count)
    texts = []
    for _ in range(count):
        ranks = (MAX_TERM_COUNT ** rng.random(shape)).astype(int)
        offsets = rng.choice(rng.choice(topic_offsets, 3), shape, p=[0.6, 0.3, 0.1]) * (
            rng.random(shape) < 1 / 3
        )
        texts.append("\n".join(map(" ".join, words[(ranks + offsets) % MAX_TERM_COUNT])))
    return texts
