"""The vectors of a whole corpus, in the space that was fitted on its sample."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from storyfold.clustering.topics.documents import MAX_TITLE_LENGTH, Document, compute_sort_key
from storyfold.clustering.topics.geometry import compute_centroids, normalize_rows
from storyfold.clustering.topics.lsa import Truncation
from storyfold.clustering.topics.model import Embedder
from storyfold.clustering.topics.sample import Sample
from storyfold.clustering.topics.stories import number_by_first_appearance
from storyfold.parallel import WorkerPool


@dataclass(frozen=True)
class EmbeddedCorpus:
    """Every document of the corpus, in the order of `compute_sort_key`, so those of the sample are first."""

    documents: list[Document]
    """Outside the sample, a document with a title has no text."""
    corpus_indices: np.ndarray
    vectors: np.ndarray
    stories: np.ndarray
    story_vectors: np.ndarray


def embed_corpus(
    sample: Sample, truncation: Truncation, whitening: np.ndarray, seed: int, pool: WorkerPool
) -> tuple[Embedder, EmbeddedCorpus]:
    """The corpus is read again unless the sample is complete."""
    embedder = Embedder(
        sample.analyzer, sample.vocabulary, truncation.projection, truncation.origin, whitening
    )
    if sample.is_complete:
        documents, indices, stories = sample.documents, sample.corpus_indices, sample.stories
        vectors = normalize_rows(truncation.vectors @ whitening)
    else:
        documents, indices, stories, vectors = _read_and_embed(sample, embedder, seed, pool)
    return embedder, EmbeddedCorpus(documents, indices, vectors, stories, average_stories(vectors, stories))


def average_stories(vectors: np.ndarray, stories: np.ndarray) -> np.ndarray:
    """Return the unit vector of each story. `stories` must be numbered by first appearance."""
    return vectors if stories[-1] == len(stories) - 1 else normalize_rows(compute_centroids(vectors, stories))


def _read_and_embed(
    sample: Sample, embedder: Embedder, seed: int, pool: WorkerPool
) -> tuple[list[Document], np.ndarray, np.ndarray, np.ndarray]:
    """Outside the sample, a document without a stored story is a story of its own."""
    sample_rows = {compute_sort_key(document, seed): row for row, document in enumerate(sample.documents)}
    documents, keys, stories = list[Document](), array("Q"), array("q")

    def read_documents() -> Iterator[Document]:
        for index, document in enumerate(sample.corpus()):
            keys.append(key := compute_sort_key(document, seed))
            if (row := sample_rows.get(key)) is None:
                text = "" if document.title else document.text[:MAX_TITLE_LENGTH]
                provisional_story = len(sample.documents) + index
            else:
                text, provisional_story = sample.documents[row].text, sample.stories[row]
            stories.append(-1 - provisional_story if document.story is None else document.story)
            documents.append(Document(document.id, document.title, text, document.label))
            yield document

    vectors = embedder.embed_documents(read_documents(), pool)
    indices = np.argsort(keys, kind="stable")
    numbers = number_by_first_appearance(np.take(stories, indices) if sample.has_stories else indices)
    for column in vectors.T:  # in place, because this is the largest array
        column[:] = column[indices]
    return [documents[index] for index in indices], indices, numbers, vectors
