from collections import Counter
from itertools import pairwise
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array, random_array
from sklearn import metrics

from storyfold.clustering.metrics import compute_agreement
from storyfold.clustering.topics import lsa, terms
from storyfold.clustering.topics.analyzer import Analyzer
from storyfold.clustering.topics.boilerplate import find_boilerplate
from storyfold.clustering.topics.documents import Document
from storyfold.clustering.topics.geometry import normalize_rows
from storyfold.clustering.topics.identity import match_topics
from storyfold.clustering.topics.partition import select_initialization
from storyfold.clustering.topics.ward import compute_ward_merges, cut_tree
from storyfold.errors import ConfigError
from storyfold.kernels.sparse_product import multiply_sparse
from storyfold.kernels.topic_terms import HASH_BITS, LEAD_WORDS, OPENING_WORDS

texts = st.lists(st.sampled_from(["ab", "cd", "ef", "да", "ѓ", "42"]), max_size=300).map(" ".join)


def count_documents(*pairs, analyzer=None):
    return terms.count_terms(analyzer or Analyzer(), [Document(0, title, text) for title, text in pairs])


def count_views(title, text):
    title, text = title.split(), text.split()
    opening = text[:OPENING_WORDS]
    views = title + text, title + text[:LEAD_WORDS], opening + list(pairwise(opening))
    return [Counter(view) for view in views]


@given(st.lists(st.tuples(texts, texts), min_size=1, max_size=4))
def test_rows_are_the_tf_idf_of_three_views(pairs):
    views = [count_views(*pair) for pair in pairs]
    frequencies = Counter((view, term) for row in views for view in range(3) for term in row[view])
    expected = np.zeros((len(pairs), len(frequencies)))
    for number, row in enumerate(views):
        for view, counts in enumerate(row):
            idf = {term: log((len(pairs) + 1) / (frequencies[view, term] + 1)) + 0.5 for term in counts}
            weights = {term: (1 + log(min(count, 255))) * idf[term] for term, count in counts.items()}
            for term, weight in weights.items():
                expected[number, list(frequencies).index((view, term))] = weight / np.linalg.norm(
                    [*weights.values()]
                )
    batch = count_documents(*pairs)
    rows = (
        terms.build_vocabulary(terms.count_document_frequencies([batch]), 1000, 1)
        .compute_tfidf(batch)
        .toarray()
    )
    assert rows.shape == expected.shape
    assert rows @ rows.T == pytest.approx(expected @ expected.T, abs=1e-4)


def test_the_vocabulary_keeps_the_commonest_terms_and_downweights_proper_nouns():
    batch = count_documents(("river Vardar", ""), ("River Vardar", ""), ("rare", ""))
    vocabulary = terms.build_vocabulary(terms.count_document_frequencies([batch]), 4, 0.4)
    weights = dict(zip(vocabulary.terms, vocabulary.idf, strict=True))
    river, vardar, rare = Analyzer().analyze_texts(["river vardar rare"]).hashes >> np.uint64(32) & HASH_BITS
    assert rare not in weights
    assert weights[vardar] == pytest.approx(0.4 * weights[river])


def test_boilerplate_is_the_whole_words_that_many_long_articles_start_a_line_with():
    def count_prefixes(headers, body="x " * 400):
        return Counter(
            document.text
            for document in find_boilerplate([Document(0, "", f"{header}\n{body}") for header in headers])
        )

    headers = [f"Headline {number}\n \n Story highlights A{number}" for number in range(6)]
    bodies = {"x " * 60: 6}
    assert count_prefixes(headers) == {"Story highlights ": 6} | bodies
    assert not count_prefixes(headers[:5])
    assert not count_prefixes(headers[:1] * 9)
    assert not count_prefixes(headers, body="a stub")


def test_stems_and_stop_words():
    words = Analyzer(("de", "por ejemplo"), "spanish").analyze_texts(
        ["Canción de canciones", "De", "por ejemplo"]
    )
    assert words.offsets.tolist() == [0, 2, 2, 4]
    assert words.hashes[0] == words.hashes[1]
    assert words.is_capitalized[:2].tolist() == [True, False]
    with pytest.raises(ConfigError, match=r"no stemmer for 'klingon'.*spanish"):
        Analyzer(stem="klingon")


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 40))
def test_sparse_products_match_scipy(height, width, columns):
    rng = np.random.default_rng(height)
    rows = random_array((height, width), density=0.3, dtype=np.float32, format="csr", rng=rng)
    right, left = rng.random((width, columns)), rng.random((height, columns))
    assert multiply_sparse(rows, right) == pytest.approx(rows @ right, abs=1e-4)
    assert multiply_sparse(rows, left, transposed=True) == pytest.approx(rows.T @ left, abs=1e-4)


@pytest.mark.parametrize("height", [200, 6000])
def test_lsa_finds_the_leading_singular_values(height):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(height, 80)) * 0.85 ** np.arange(80) @ rng.normal(size=(80, 80))
    found = lsa.fit_lsa(csr_array(dense, dtype=np.float32), np.ones(height, bool), 10, seed=0)
    assert np.linalg.norm(found.coordinates, axis=0) == pytest.approx(np.linalg.svdvals(dense)[:11], rel=1e-3)


def test_lsa_invents_no_dimension_beyond_the_rank():
    rows = csr_array(np.tile(np.random.default_rng(0).random((3, 50), np.float32), (20, 1)))
    assert lsa.fit_lsa(rows, np.ones(60, bool), 10, seed=0).components.shape == (50, 3)


@given(st.integers(2, 60), st.integers(1, 60))
def test_ward_matches_scipy_and_weights_stand_for_copies(count, groups):
    rng = np.random.default_rng(count)
    points, copies, groups = rng.normal(size=(count, 3)), rng.integers(1, 4, count), min(groups, count)
    expected = fcluster(linkage(points.repeat(copies, axis=0), "ward"), groups, "maxclust")
    assert (
        metrics.adjusted_rand_score(
            expected, cut_tree(compute_ward_merges(points, copies), groups).repeat(copies)
        )
        == 1
    )


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1, max_size=40))
def test_scores_match_scikit_learn(pairs):
    labels, clusters = zip(*pairs, strict=True)
    actual = compute_agreement(labels, clusters)
    expected = metrics.homogeneity_completeness_v_measure(labels, clusters)
    assert (actual["homogeneity"], actual["completeness"], actual["v_measure"]) == pytest.approx(
        expected, abs=1e-9
    )
    assert actual["ari"] == pytest.approx(metrics.adjusted_rand_score(labels, clusters))


def test_the_larger_part_of_a_split_keeps_the_id_and_an_unrelated_topic_gets_none():
    previous = dict(enumerate([(7,)] * 10 + [(8,)] * 10 + [(9,)]))
    current = dict(enumerate([(0,)] * 3 + [(1,)] * 7 + [(2,)] * 6 + [(3,)] * 5))
    assert match_topics(previous, current) == {1: 7, 2: 8}
    assert match_topics(previous, current, renamed={9}) == {1: 7, 2: 8, 3: 9}


def test_two_clusters_are_found_across_a_stronger_continuous_direction():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    X = rng.normal(size=(400, 12)) * [1.3, 0.3, *[0.5] * 10]
    X[:, 1] += 2 * labels - 1
    X = normalize_rows(X).astype(np.float32)
    for seed in range(4):
        found = select_initialization(X, 2, seed, "auto").predict_labels(X)
        assert abs((found == labels).mean() - 0.5) > 0.48
