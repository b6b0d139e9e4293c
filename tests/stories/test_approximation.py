from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from storyfold.clustering.stories import approximate
from storyfold.clustering.stories.cluster import cluster_articles
from storyfold.clustering.stories.engine import TIME_DECAY, compute_time_factors
from storyfold.clustering.stories.neighbors import NeighborSearch, PostingIndex
from storyfold.clustering.stories.recipes import build_method
from storyfold.clustering.stories.rows import CsrRows, build_indptr
from storyfold.clustering.stories.vectors import Vectors
from tests.stories.news import make_article

FEATURES = np.sort(np.random.default_rng(0).integers(2**32, size=30, dtype=np.uint32))
seeds = st.integers(0, 10**6)


def generate_matrix(rng, row_count):
    matrix = rng.random((row_count, len(FEATURES)), np.float32) * (
        rng.random((row_count, len(FEATURES))) < 0.2
    )
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-9)


def to_rows(matrix):
    csr = sparse.csr_array(matrix)
    return CsrRows(csr.indptr.astype(np.int64), FEATURES[csr.indices], csr.data)


def to_matrix(rows):
    arrays = rows.data, np.searchsorted(FEATURES, rows.indices), rows.indptr
    return sparse.csr_array(arrays, shape=(len(rows), len(FEATURES))).toarray()


@given(seeds)
def test_sparse_row_operations_match_dense_ones(seed):
    rng = np.random.default_rng(seed)
    matrix, labels, (first, second) = (
        generate_matrix(rng, 12),
        rng.integers(5, size=12),
        rng.integers(12, size=(2, 20)),
    )
    rows, indicators = to_rows(matrix), np.arange(labels.max() + 1)[:, None] == labels
    assert to_matrix(rows.sum_by_label(labels)) == pytest.approx(indicators @ matrix, abs=1e-5)
    assert rows.dot_pairs(first, rows, second) == pytest.approx((matrix @ matrix.T)[first, second], abs=1e-5)
    assert np.sort(to_matrix(rows.keep_largest(3)))[:, -3:] == pytest.approx(
        np.sort(matrix)[:, -3:], abs=1e-4
    )


@given(st.lists(st.lists(st.sampled_from([0.0, 1e-30, 0.5, 1.0, 1.0000001, 3e38]))), st.integers(1, 6))
def test_keep_largest_breaks_ties_by_position(values, count):
    data = np.array([value for row in values for value in row], np.float32)
    indptr = build_indptr(np.array([len(row) for row in values], np.int64))
    expected = [
        start + offset
        for start, row in zip(indptr.tolist(), values, strict=False)
        for offset in sorted(np.argsort(np.negative(row), kind="stable")[:count].tolist())
    ]
    rows = CsrRows(indptr, np.arange(len(data), dtype=np.uint32), data)
    assert rows.keep_largest(count).indices.tolist() == expected


@given(seeds)
def test_a_search_of_merged_segments_with_a_full_budget_finds_the_best_scores(seed):
    rng = np.random.default_rng(seed)
    matrix, days = generate_matrix(rng, 20), np.where(rng.random(20) < 0.8, rng.uniform(0, 60, 20), np.nan)
    vectors = Vectors(to_rows(matrix), days)
    segments = [
        PostingIndex.build(rows + 100, vectors.take_rows(rows)) for rows in np.split(np.arange(20), [7])
    ]
    index = PostingIndex.from_bytes(20, PostingIndex.merge(segments).to_bytes())
    queries, ids, scores = NeighborSearch(vectors, TIME_DECAY, 3, 10**12).search(index)
    expected = matrix @ matrix.T * compute_time_factors(TIME_DECAY, days[:, None] - days)
    assert scores == pytest.approx(expected[queries, ids - 100], abs=0.015)
    assert np.bincount(queries, scores, 20) == pytest.approx(np.sort(expected)[:, -3:].sum(axis=1), abs=0.03)


@pytest.mark.parametrize("linkage", ["story", "average", "centroid"])
@pytest.mark.parametrize("dated", [True, False])
def test_approximate_passes_find_the_exact_stories(monkeypatch, linkage, dated):
    sizes = [400, 60, 20, *[3] * 30, *[1] * 30]
    news = [
        make_article(f"event{event}", n, hours=event) for event, size in enumerate(sizes) for n in range(size)
    ]
    news += [replace(news[0], text=f"{news[0].text} w{number}") for number in range(300)]
    news += [replace(news[0], title="", text="")] * 2
    news = news if dated else [replace(article, published=None) for article in news]
    expected = cluster_articles(news, build_method(linkage=linkage))
    monkeypatch.setattr(approximate, "_is_exact_affordable", lambda *_: False)
    assert cluster_articles(news, build_method(linkage=linkage)).tolist() == expected.tolist()


def test_approximate_passes_handle_articles_without_neighbors(monkeypatch):
    monkeypatch.setattr(approximate, "_is_exact_affordable", lambda *_: False)
    assert cluster_articles(
        [make_article("", 0, title=title, text="") for title in ("one", "two")]
    ).tolist() == [0, 1]
