"""The fitted model, which assigns new documents to topics, and its serialization."""

import io
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from storyfold.clustering.topics.analyzer import Analyzer
from storyfold.clustering.topics.documents import MAX_TEXT_LENGTH, Document, get_length
from storyfold.clustering.topics.geometry import find_nearest_centroids, normalize_rows
from storyfold.clustering.topics.lsa import center_rows
from storyfold.clustering.topics.terms import Vocabulary, count_terms
from storyfold.kernels.sparse_product import multiply_sparse
from storyfold.kernels.tokenizer import batch_by_length
from storyfold.parallel import WorkerPool

FORMAT = 1
"""Increment it if the hashing or weighting of terms changes. Models of another format are refitted."""


def stack_embeddings(documents: Sequence[Document]) -> csr_array:
    """Return the documents' own embeddings as unit rows, which take the place of tf-idf rows."""
    embeddings = np.array([document.embedding for document in documents], np.float64)
    scales = np.abs(embeddings).max(1, keepdims=True)
    return csr_array(normalize_rows(embeddings / np.where(scales > 0, scales, 1)))


@dataclass(frozen=True)
class Embedder:
    """Maps documents to unit vectors."""

    analyzer: Analyzer
    vocabulary: Vocabulary | None
    """None if documents have their own embeddings."""
    projection: np.ndarray
    origin: np.ndarray
    whitening: np.ndarray

    def embed_batch(self, batch: Sequence[Document]) -> np.ndarray:
        if self.vocabulary is None:
            X = stack_embeddings(batch)
        else:
            X = self.vocabulary.compute_tfidf(count_terms(self.analyzer, batch))
        return normalize_rows(center_rows(multiply_sparse(X, self.projection), self.origin) @ self.whitening)

    def embed_documents(self, documents: Iterable[Document], pool: WorkerPool | None = None) -> np.ndarray:
        """Embed one or more documents, in this thread if `pool` is None."""
        batches = batch_by_length(documents, get_length)
        vectors = self._embed_in_pool(batches, pool) if pool else map(self.embed_batch, batches)
        buffer = bytearray()  # grows in place, whereas `np.concatenate` would hold every vector twice
        for block in vectors:
            buffer += block.data
        return np.frombuffer(buffer, np.float32).reshape(-1, self.whitening.shape[1])

    def _embed_in_pool(self, batches: Iterable[Sequence[Document]], pool: WorkerPool) -> Iterator[np.ndarray]:
        # A task's result is sent to each Dask worker once, and is recomputed if its worker dies.
        with warnings.catch_warnings(action="ignore"):  # Dask warns about the size of the task
            embedder: Any = pool.client.submit(lambda: self, pure=False) if pool.client else self
        return pool.map(_embed_task, ((embedder, batch) for batch in batches))


def _embed_task(task: tuple[Embedder, Sequence[Document]]) -> np.ndarray:
    embedder, batch = task
    return embedder.embed_batch(batch)


@dataclass(frozen=True)
class Model:
    """A topic has one or more `centroids`, and either no subtopics or several."""

    embedder: Embedder
    centroids: np.ndarray
    centroid_topics: np.ndarray
    subtopic_centroids: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    subtopic_parents: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def topic_count(self) -> int:
        return int(self.centroid_topics.max()) + 1

    def predict_labels(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the topic index of each embedded row, and its subtopic index or -1."""
        labels = self.centroid_topics[find_nearest_centroids(X, self.centroids)]
        subtopic_labels = np.full(len(X), -1)
        for topic in np.unique(labels):
            if len(subtopics := np.flatnonzero(self.subtopic_parents == topic)):
                nearest = find_nearest_centroids(X[labels == topic], self.subtopic_centroids[subtopics])
                subtopic_labels[labels == topic] = subtopics[nearest]
        return labels, subtopic_labels

    def to_bytes(self) -> bytes:
        """Serialize a tf-idf model as a NumPy `.npz` without pickled objects."""
        embedder, file = self.embedder, io.BytesIO()
        assert embedder.vocabulary
        np.savez(
            file,
            format=FORMAT,
            stop_words=np.array(embedder.analyzer.stop_words, str),
            stem=embedder.analyzer.stem or "",
            text_length=embedder.analyzer.text_length,
            terms=embedder.vocabulary.terms,
            weights=embedder.vocabulary.idf,
            projection=embedder.projection,
            origin=embedder.origin,
            metric=embedder.whitening,
            centres=self.centroids,
            centroid_topics=self.centroid_topics,
            subtopic_centroids=self.subtopic_centroids,
            subtopic_parents=self.subtopic_parents,
        )
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self | None:
        """Return None if the model has another `FORMAT`. A model of Storyfold 0.1 has no subtopics."""
        with np.load(io.BytesIO(data), allow_pickle=False) as file:
            arrays = dict(file)
        if arrays["format"] != FORMAT:
            return None
        analyzer = Analyzer(
            tuple(arrays["stop_words"].tolist()),
            str(arrays["stem"]) or None,
            int(arrays.get("text_length", MAX_TEXT_LENGTH)),
        )
        vocabulary = Vocabulary(arrays["terms"], arrays["weights"])
        return cls(
            Embedder(analyzer, vocabulary, arrays["projection"], arrays["origin"], arrays["metric"]),
            arrays["centres"],
            arrays.get("centroid_topics", np.arange(len(arrays["centres"]))),
            **{name: array for name, array in arrays.items() if name.startswith("subtopic_")},
        )
