"""Tf-idf in three views of a document: the whole text, the lead, and the opening with its bigrams."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from storyfold.clustering.topics.analyzer import Analyzer
from storyfold.clustering.topics.documents import Document
from storyfold.kernels import topic_terms as kernel

_PROPER_NOUN_MIN_CAPITALIZED_SHARE = 0.85
_MIN_BOILERPLATE_FACTOR = 0.1


class TermCounts(NamedTuple):
    """The term counts of a batch of documents, as CSR rows."""

    terms: np.ndarray
    counts: np.ndarray
    indptr: np.ndarray

    @property
    def row_count(self) -> int:
        return len(self.indptr) - 1


class DocumentFrequencies(NamedTuple):
    """For each term, the number of documents that contain it, and that always capitalize it."""

    document_count: int
    terms: np.ndarray
    frequencies: np.ndarray
    capitalized_frequencies: np.ndarray


def count_terms(analyzer: Analyzer, batch: Sequence[Document]) -> TermCounts:
    texts = [part for document in batch for part in (document.title, document.text[: analyzer.text_length])]
    words = analyzer.analyze_texts(texts)
    lengths = np.diff(words.offsets[::2])
    capacities = 2 * lengths + 2 * np.minimum(lengths, kernel.OPENING_WORDS)
    table = np.full(1 << int(4 * capacities.max()).bit_length(), -1, np.int32)
    terms, counts = np.empty(capacities.sum(), np.uint32), np.empty(capacities.sum(), np.uint8)
    indptr = np.zeros(len(batch) + 1, np.int64)
    kernel.count_terms(*words, table, terms, counts, indptr)
    return TermCounts(terms[: indptr[-1]].copy(), counts[: indptr[-1]].copy(), indptr)


@dataclass(frozen=True)
class Vocabulary:
    terms: np.ndarray
    """Sorted. A term's index is its column."""
    idf: np.ndarray

    @cached_property
    def _lookup_tables(self) -> tuple[np.ndarray, np.ndarray]:
        bucket_minima = np.arange(0, 1 << 32, 1 << kernel.BUCKET_SHIFT, dtype=np.uint32)
        terminated = np.append(self.terms, np.uint32(kernel.SENTINEL_TERM))
        return terminated, self.terms.searchsorted(bucket_minima).astype(np.int32)

    def compute_tfidf(self, batch: TermCounts) -> csr_array:
        data, indices = np.empty(len(batch.terms), np.float32), np.empty(len(batch.terms), np.int32)
        indptr = np.zeros(len(batch.indptr), np.int32)
        kernel.compute_tfidf(*batch, *self._lookup_tables, self.idf, data, indices, indptr)
        shape = batch.row_count, len(self.terms)
        return csr_array((data[: indptr[-1]], indices[: indptr[-1]], indptr), shape)


def build_vocabulary(
    statistics: DocumentFrequencies,
    size: int,
    proper_noun_weight: float,
    allowed_terms: np.ndarray | None = None,
    boilerplate: Iterable[TermCounts] = (),
    idf_offset: float = 0.5,
) -> Vocabulary:
    """Return the `size` terms with the highest document frequency, and their weights.

    A term's idf is reduced by the share of its occurrences that are in `boilerplate`.
    """
    document_count, terms, frequencies, capitalized_frequencies = statistics
    ranked = np.argsort(-frequencies, kind="stable")
    if allowed_terms is not None:
        ranked = ranked[np.isin(terms[ranked], allowed_terms)]
    kept = np.sort(ranked[:size])
    terms, frequencies = terms[kept], frequencies[kept]
    is_proper_noun = capitalized_frequencies[kept] > _PROPER_NOUN_MIN_CAPITALIZED_SHARE * frequencies
    idf = np.log((document_count + 1) / (frequencies + 1)) + idf_offset
    idf[is_proper_noun] *= proper_noun_weight
    undiscounted, content_frequencies = Vocabulary(terms, idf.astype(np.float32)), frequencies.copy()
    for batch in boilerplate:
        content_frequencies -= np.bincount(undiscounted.compute_tfidf(batch).indices, minlength=len(terms))
    idf *= np.maximum(content_frequencies / frequencies, _MIN_BOILERPLATE_FACTOR)
    return Vocabulary(terms, idf.astype(np.float32))


def count_document_frequencies(
    batches: Sequence[TermCounts], row_mask: np.ndarray | None = None
) -> DocumentFrequencies:
    """Count over all rows of `batches`, or over those for which `row_mask` is true."""
    entries = np.concatenate([batch.terms for batch in batches])
    row_lengths = np.concatenate([np.diff(batch.indptr) for batch in batches])
    if row_mask is not None and not row_mask.all():
        entries, row_lengths = entries[row_mask.repeat(row_lengths)], row_lengths[row_mask]
    entries.sort()
    entries, counts = _encode_runs(entries)
    terms, case_counts = _encode_runs(entries & ~np.uint32(kernel.CAPITAL_BIT))
    starts = case_counts.cumsum() - case_counts
    capitalized_counts = counts * (entries & kernel.CAPITAL_BIT)
    return DocumentFrequencies(
        len(row_lengths), terms, np.add.reduceat(counts, starts), np.add.reduceat(capitalized_counts, starts)
    )


def _encode_runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the value and the length of each run of equal values."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
    return values[starts], np.diff(starts, append=len(values))
