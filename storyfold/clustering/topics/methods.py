"""Clustering of a sample into top-level topics with any of the methods."""

import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from storyfold.clustering.kmeans.fit import KMeansSolver
from storyfold.clustering.topics import sections
from storyfold.clustering.topics.cluster_count import (
    get_candidate_counts,
    get_news_cluster_count,
    select_cluster_count,
)
from storyfold.clustering.topics.corpus import EmbeddedCorpus, average_stories, embed_corpus
from storyfold.clustering.topics.documents import Document
from storyfold.clustering.topics.geometry import (
    compute_centroids,
    find_majority_labels,
    normalize_rows,
    renumber_labels,
)
from storyfold.clustering.topics.hierarchy import merge_similar_clusters, split_topics
from storyfold.clustering.topics.lsa import Lsa, fit_lsa
from storyfold.clustering.topics.model import Embedder, Model
from storyfold.clustering.topics.options import Hardware, Method, Recipe, TopicOptions
from storyfold.clustering.topics.partition import (
    keep_previous_labels,
    select_initialization,
    warm_start_centroids,
)
from storyfold.clustering.topics.sample import Sample
from storyfold.clustering.topics.ward import compute_ward_merges, cut_tree
from storyfold.errors import InputError
from storyfold.kernels.opencl.programs import preload_program
from storyfold.parallel import WorkerPool, open_worker_pool

MAX_PAIRWISE_ARTICLES = 20_000
"""The limit for the methods whose time is quadratic in the number of articles."""

_EXTRA_DIMENSIONS = 8
_MAX_DIMENSIONS, _DENSITY_DIMENSIONS = 100, 50
_FINAL_ITERATIONS = 100

type PreviousTopics = Mapping[Any, tuple[int, int | None]]
"""The topic and subtopic of each document id in the previous run, from which `kmeans` warm-starts."""


@dataclass(frozen=True)
class Clustering:
    """Topics are numbered by descending size, and none is empty. A label of -1 is noise."""

    model: Model
    corpus: EmbeddedCorpus
    story_labels: np.ndarray
    device: str | None
    is_warm_start: bool = False

    @property
    def labels(self) -> np.ndarray:
        return self.story_labels[self.corpus.stories]


@contextmanager
def open_topic_workers(hardware: Hardware) -> Iterator[WorkerPool]:
    """Limit BLAS to one thread, because its idle threads spin and take cores from the pool and OpenCL."""
    with threadpool_limits(1, "blas"), open_worker_pool(hardware.scheduler) as pool:
        yield pool


@contextmanager
def preload_kernels(hardware: Hardware) -> Iterator[None]:
    """Build the OpenCL program in the background. An explicitly requested device is validated first."""
    if hardware.local_device != Hardware.device:
        with KMeansSolver(np.ones((1, 1), np.float32), device=hardware.local_device):
            pass
    with ThreadPoolExecutor(1) as background:
        background.submit(preload_program, hardware.local_device)
        yield


def check_article_limit(article_count: int, method: Method) -> None:
    if method not in (Method.KMEANS, Method.SKLEARN_KMEANS) and article_count > MAX_PAIRWISE_ARTICLES:
        raise InputError(
            f"{method} compares every pair of articles and takes at most {MAX_PAIRWISE_ARTICLES:,}; "
            "kmeans takes any number"
        )


def fit_sample_lsa(sample: Sample, options: TopicOptions) -> Lsa:
    """Fit enough dimensions for the largest number of clusters that `options` can lead to."""
    if options.k and options.k > sample.corpus_size:
        raise InputError(f"cannot make {options.k:,} topics of {sample.corpus_size:,} articles: lower -k")
    if options.k:
        n_clusters = options.k
    elif _is_merged(sample, options):
        n_clusters = get_news_cluster_count(sample.corpus_size, sample.story_count)
    else:
        n_clusters = get_candidate_counts(sample.corpus_size)[-1]
    n_dimensions = _get_dimension_count(sample, options, n_clusters)
    return fit_lsa(sample.X, sample.training_mask, n_dimensions, options.seed, sample.training_groups)


def cluster_sample(
    sample: Sample,
    lsa: Lsa,
    options: TopicOptions,
    hardware: Hardware,
    pool: WorkerPool,
    previous: PreviousTopics | None = None,
) -> Clustering:
    check_article_limit(sample.corpus_size, options.method)
    if options.k and options.k > sample.story_count:  # only splitting stories can give k topics
        sample = replace(sample, has_stories=False, stories=np.arange(len(sample.documents)))
    if options.method is Method.KMEANS:
        # A previous run on fewer than half of the documents is a worse start than none.
        is_usable = previous and 2 * len(previous) > sample.corpus_size
        return _cluster_with_kmeans(sample, lsa, options, hardware, pool, previous if is_usable else None)
    if options.method.takes_k:
        if options.k or not _is_merged(sample, options):
            n_clusters = _get_cluster_count(sample, lsa, options, hardware)
        else:
            n_clusters = _cluster_with_kmeans(sample, lsa, options, hardware, pool, None).model.topic_count
        n_dimensions = _get_dimension_count(sample, options, n_clusters)
    else:
        n_clusters = 0
        n_dimensions = min(_get_max_dimension_count(sample, options), _DENSITY_DIMENSIONS)
    truncation = lsa.truncate(n_dimensions)
    identity = np.eye(len(truncation.origin), dtype=np.float32)
    embedder, corpus = embed_corpus(sample, truncation, identity, options.seed, pool)
    labels = renumber_labels(_run_other_method(corpus, n_clusters, options))
    centroids = compute_centroids(corpus.story_vectors, labels)
    return _build_clustering(embedder, corpus, labels, centroids, np.arange(len(centroids)), None)


def get_previous_labels(
    documents: list[Document], stories: np.ndarray, previous: PreviousTopics | None, level: int = 0
) -> np.ndarray:
    """Return each story's previous topic (`level` 0) or subtopic (`level` 1), or -1."""
    story_labels = np.full(stories.max() + 1, -1)
    if previous:
        labels = np.array([previous.get(document.id, (None, None))[level] or -1 for document in documents])
        if (is_known := labels >= 0).any():
            majority = find_majority_labels(labels[is_known], stories[is_known])
            story_labels[: len(majority)] = majority
    return story_labels


def _split_provisional_stories(sample: Sample, previous: PreviousTopics) -> Sample:
    """Stories that are not stored differ from run to run, and must not pull articles out of their topics."""
    keys = [
        (story, previous.get(document.id) if document.story is None else None)
        for story, document in zip(sample.stories.tolist(), sample.documents, strict=True)
    ]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    return replace(sample, stories=np.array([numbers[key] for key in keys]))


def _is_merged(sample: Sample, options: TopicOptions) -> bool:
    """Whether the topics are unions of similar k-means clusters."""
    return sample.recipe is Recipe.NEWS and options.method.takes_k and not options.k


def _get_dimension_count(sample: Sample, options: TopicOptions, n_clusters: int) -> int:
    """Further dimensions describe variation within a cluster or, in a small corpus, single documents."""
    count = 2 * n_clusters + (sections.EXTRA_DIMENSIONS if _is_merged(sample, options) else _EXTRA_DIMENSIONS)
    return min(count, max(n_clusters + 1, sample.corpus_size // 8), _MAX_DIMENSIONS)


def _get_max_dimension_count(sample: Sample, options: TopicOptions) -> int:
    return _get_dimension_count(sample, options, get_candidate_counts(sample.corpus_size)[-1])


def _get_cluster_count(sample: Sample, lsa: Lsa, options: TopicOptions, hardware: Hardware) -> int:
    if options.k:
        return options.k
    if _is_merged(sample, options):
        return get_news_cluster_count(sample.corpus_size, sample.story_count)
    vectors = lsa.truncate(_get_max_dimension_count(sample, options)).vectors
    return select_cluster_count(vectors, sample.corpus_size, options.seed, hardware.local_device)


def _cluster_with_kmeans(
    sample: Sample,
    lsa: Lsa,
    options: TopicOptions,
    hardware: Hardware,
    pool: WorkerPool,
    previous: PreviousTopics | None,
) -> Clustering:
    seed, device, is_merged = options.seed, hardware.local_device, _is_merged(sample, options)
    if previous:
        sample = _split_provisional_stories(sample, previous)
    previous_labels = get_previous_labels(sample.documents, sample.stories, previous)
    previous_count = len({topic for topic, _ in previous.values()}) if previous else 0
    if previous and not options.k and not is_merged:
        n_clusters = previous_count
    else:
        n_clusters = _get_cluster_count(sample, lsa, options, hardware)
    truncation = lsa.truncate(_get_dimension_count(sample, options, n_clusters))
    X = average_stories(truncation.vectors, sample.stories)
    initial_topics = None
    if previous_labels.max() < 0 and is_merged:
        start, initial_topics = sections.initialize_sections(
            X, np.bincount(sample.stories), n_clusters, seed, device
        )
    elif previous_labels.max() < 0:
        start = select_initialization(X, n_clusters, seed, device)
    else:
        clusters = (
            split_topics(X, previous_labels, n_clusters, seed, device) if is_merged else previous_labels
        )
        start = warm_start_centroids(X, clusters, options.k, seed, device)

    embedder, corpus = embed_corpus(sample, truncation, start.whitening, seed, pool)
    with KMeansSolver(corpus.story_vectors, device=hardware.device, scheduler=hardware.scheduler) as solver:
        result = solver.fit(len(start.centroids), init=start.centroids, max_iter=_FINAL_ITERATIONS)
    previous_labels = get_previous_labels(corpus.documents, corpus.stories, previous)
    labels = result.labels
    if previous:
        labels = keep_previous_labels(corpus.story_vectors, result.centroids, labels, previous_labels)
    used_clusters, labels = np.unique(labels, return_inverse=True)
    centroids, topics = result.centroids[used_clusters], np.arange(len(used_clusters))
    if previous_labels.min() >= 0 and options.k in (None, len(np.unique(previous_labels))):
        # No story is new, so no story moves.
        previous_labels = renumber_labels(previous_labels)
        labels = split_topics(corpus.story_vectors, previous_labels, n_clusters * is_merged, seed, device)
        centroids = compute_centroids(corpus.story_vectors, labels)
        topics = find_majority_labels(previous_labels, labels)
    elif is_merged:
        unwhitened = X if sample.is_complete else corpus.story_vectors @ np.linalg.inv(start.whitening)
        if initial_topics is not None:
            previous_labels = initial_topics[used_clusters][labels]
        topics = merge_similar_clusters(
            normalize_rows(unwhitened), np.bincount(corpus.stories), labels, previous_labels
        )
    clustering = _build_clustering(embedder, corpus, labels, centroids, topics, result.device_description)
    return replace(clustering, is_warm_start=bool(previous))


def _run_other_method(corpus: EmbeddedCorpus, n_clusters: int, options: TopicOptions) -> np.ndarray:
    """Return the label of each story."""
    X = corpus.story_vectors
    if options.method is Method.HIERARCHICAL:
        distinct, inverse, counts = np.unique(X, axis=0, return_inverse=True, return_counts=True)
        return cut_tree(compute_ward_merges(distinct, counts), n_clusters)[inverse]
    if options.method is Method.SKLEARN_KMEANS:
        from sklearn.cluster import KMeans

        with warnings.catch_warnings(action="ignore"):  # the caller reports too few distinct rows
            return KMeans(n_clusters, random_state=options.seed).fit_predict(X)
    from storyfold.clustering.topics.density import cluster_by_density

    # Density is that of articles: as one point, even the largest story would be noise.
    labels = find_majority_labels(cluster_by_density(corpus.vectors, options), corpus.stories)
    if labels.max() < 0:
        raise InputError(f"{options.method} found only noise in these {len(corpus.vectors):,} articles")
    return labels


def _build_clustering(
    embedder: Embedder,
    corpus: EmbeddedCorpus,
    cluster_labels: np.ndarray,
    centroids: np.ndarray,
    cluster_topics: np.ndarray,
    device: str | None,
) -> Clustering:
    """Renumber the topics by descending number of articles."""
    labels = np.append(cluster_topics, -1)[cluster_labels]  # index -1 keeps noise at -1
    sizes = np.bincount(labels[corpus.stories] + 1)[1:]
    ranks = np.append(np.argsort(-sizes, kind="stable").argsort(), -1)
    return Clustering(Model(embedder, centroids, ranks[cluster_topics]), corpus, ranks[labels], device)
