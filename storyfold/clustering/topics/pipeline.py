"""The whole pipeline: from a corpus to named topics, their subtopics and a map."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from storyfold.clustering.metrics import compute_agreement
from storyfold.clustering.topics import layout, names
from storyfold.clustering.topics.corpus import EmbeddedCorpus
from storyfold.clustering.topics.documents import Corpus, Document
from storyfold.clustering.topics.geometry import (
    compute_centroids,
    normalize_rows,
    rank_within_groups,
    split_blocks,
    split_by_label,
)
from storyfold.clustering.topics.hierarchy import find_subtopics
from storyfold.clustering.topics.methods import (
    Clustering,
    PreviousTopics,
    check_article_limit,
    cluster_sample,
    fit_sample_lsa,
    get_previous_labels,
    open_topic_workers,
    preload_kernels,
)
from storyfold.clustering.topics.model import Model
from storyfold.clustering.topics.options import Hardware, Recipe, TopicOptions
from storyfold.clustering.topics.sample import Sample, draw_sample
from storyfold.messages import format_count

TYPICAL_COUNT = 10


@dataclass(frozen=True)
class Topic:
    name: str
    terms: list[str]
    weights: list[float]
    size: int
    typical: list[Document]
    x: float
    y: float
    parent: int | None = None
    """For a subtopic, the index of its topic."""


@dataclass(frozen=True)
class TopicResult:
    """The topics of one collection. `ids`, the labels and `vectors` are in the order of the corpus."""

    model: Model
    recipe: Recipe
    topics: list[Topic]
    """By descending size."""
    _describe_subtopics: Callable[[], list[Topic]]
    ids: list[Any]
    labels: list[int]
    """Indices into `topics`, or -1 for noise."""
    subtopic_labels: list[int]
    """Indices into `subtopics`, or -1."""
    story_count: int
    sample_size: int
    points: list[tuple[float, float, int]]
    scores: dict[str, float] | None
    device: str | None
    is_warm_start: bool
    corpus: EmbeddedCorpus

    @cached_property
    def subtopics(self) -> list[Topic]:
        """Named on first use, because the command prints them only on request."""
        return self._describe_subtopics()

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.corpus.vectors[self.corpus.corpus_indices.argsort()]

    def format_summary(self) -> str:
        noise = f", {self.labels.count(-1):,} left as noise" if -1 in self.labels else ""
        return f"{format_count(len(self.topics), 'topic')} in {format_count(len(self.ids), 'article')}{noise}"


def find_topics(
    corpus: Corpus,
    options: TopicOptions,
    hardware: Hardware,
    previous: PreviousTopics | None = None,
    reserved_names: Collection[str] = (),
    low_memory: bool = False,
) -> TopicResult:
    """Cluster one collection. No topic gets one of `reserved_names`. See `draw_sample` for `low_memory`."""
    with open_topic_workers(hardware) as pool, preload_kernels(hardware):
        corpus = partial(_read_within_limit, corpus, options)
        sample = draw_sample(corpus, options, pool, low_memory=low_memory)
        clustering = cluster_sample(
            sample, fit_sample_lsa(sample, options), options, hardware, pool, previous
        )
        embedded, previous_subtopics = clustering.corpus, None
        if clustering.is_warm_start:
            previous_subtopics = get_previous_labels(embedded.documents, embedded.stories, previous, level=1)
        story_subtopics, centroids, parents = find_subtopics(
            embedded.story_vectors,
            clustering.story_labels,
            previous_subtopics,
            options.seed,
            hardware.local_device,
        )
        model = replace(clustering.model, subtopic_centroids=centroids, subtopic_parents=parents)
        return _build_result(sample, replace(clustering, model=model), story_subtopics, reserved_names)


def _read_within_limit(corpus: Corpus, options: TopicOptions) -> Iterator[Document]:
    """Raise as soon as the method's limit is exceeded, without reading the rest."""
    for count, document in enumerate(corpus(), 1):
        check_article_limit(count, options.method)
        yield document


def _build_result(
    sample: Sample, clustering: Clustering, story_subtopics: np.ndarray, reserved_names: Collection[str]
) -> TopicResult:
    model, corpus = clustering.model, clustering.corpus
    labels, subtopic_labels = clustering.labels, story_subtopics[corpus.stories]
    finder = names.TermFinder(
        corpus.documents,
        len(sample.documents),
        corpus.stories,
        labels,
        subtopic_labels,
        sample.analyzer.stop_hashes,
    )
    centroids = compute_centroids(corpus.story_vectors, clustering.story_labels)
    positions = layout.compute_topic_positions(centroids)

    def describe_level(
        terms: list[names.WeightedTerms],
        members: list[np.ndarray],
        parents: list[int] | None,
        used_names: Collection[str],
    ) -> list[Topic]:
        return [
            Topic(
                name,
                list(terms[index]),
                list(terms[index].values()),
                len(members[index]),
                _select_typical(corpus, members[index]),
                x=float(positions[parents[index] if parents else index, 0]),
                y=float(positions[parents[index] if parents else index, 1]),
                parent=parents[index] if parents else None,
            )
            for index, name in enumerate(names.build_unique_names(terms, used_names))
        ]

    topics = describe_level(
        finder.find_topic_terms(), _rank_members(corpus, labels, centroids), None, reserved_names
    )
    used_names = [*reserved_names, *(topic.name for topic in topics)]

    def describe_subtopics() -> list[Topic]:
        members = _rank_members(corpus, subtopic_labels, model.subtopic_centroids)
        return describe_level(
            finder.find_subtopic_terms(), members, model.subtopic_parents.tolist(), used_names
        )

    corpus_order = corpus.corpus_indices.argsort()
    return TopicResult(
        model=model,
        recipe=sample.recipe,
        topics=topics,
        _describe_subtopics=describe_subtopics,
        ids=[corpus.documents[row].id for row in corpus_order.tolist()],
        labels=labels[corpus_order].tolist(),
        subtopic_labels=subtopic_labels[corpus_order].tolist(),
        story_count=len(corpus.story_vectors),
        sample_size=len(sample.documents),
        points=layout.sample_map_points(corpus.vectors, labels, centroids, positions),
        scores=_score_labels(corpus.documents, labels),
        device=clustering.device,
        is_warm_start=clustering.is_warm_start,
        corpus=corpus,
    )


def _rank_members(corpus: EmbeddedCorpus, labels: np.ndarray, centroids: np.ndarray) -> list[np.ndarray]:
    """Return the rows of each cluster by descending similarity to its centroid."""
    if not len(centroids):
        return []
    directions = normalize_rows(centroids)
    blocks = zip(split_blocks(corpus.vectors), split_blocks(labels), strict=True)
    similarities = [np.einsum("ij,ij->i", vectors, directions[block]) for vectors, block in blocks]
    return split_by_label(labels, -np.concatenate(similarities))


def _select_typical(corpus: EmbeddedCorpus, members: np.ndarray) -> list[Document]:
    """Prefer one document of each story. Documents with the same title count once."""
    candidates = members[: 30 * TYPICAL_COUNT]
    candidates = candidates[np.argsort(rank_within_groups(corpus.stories[candidates]), kind="stable")]
    distinct: dict[object, Document] = {}
    for row in candidates.tolist():
        document = corpus.documents[row]
        distinct.setdefault(document.title or document.text or row, document)
        if len(distinct) == TYPICAL_COUNT:
            break
    return list(distinct.values())


def _score_labels(documents: list[Document], labels: np.ndarray) -> dict[str, float] | None:
    rows = [row for row, document in enumerate(documents) if document.label]
    labels_true = [documents[row].label for row in rows]
    return compute_agreement(labels_true, labels[rows].tolist()) if len(set(labels_true)) > 1 else None
