"""The default recipe's vectors: an article's words and word pairs of highest tf-idf."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import chain, islice, starmap
from typing import NamedTuple

import numpy as np

from storyfold.clustering.stories.frequencies import DocumentFrequencies
from storyfold.clustering.stories.rows import CsrRows
from storyfold.kernels import tokenizer
from storyfold.kernels.features import KIND_SHIFT, compute_word_features, count_word_features
from storyfold.kernels.sparse_rows import allocate_table
from storyfold.parallel import open_worker_pool

PREFIX_LENGTH = 6
"""Words are truncated to this many characters, a substitute for a stemmer in any language."""
MAX_FEATURES = 80

# A news article states the event first. The rest is background, which articles on other events share.
_TITLE_CHARACTERS, BODY_CHARACTERS = 500, 3000
LINK_BODY_CHARACTERS = 1500
_TITLE_WEIGHT = 4.0
BODY_WEIGHTS = (1 + 2 * 0.5 ** (np.arange(500) / 50)).astype(np.float32)

# By feature kind: words of 1, 2, 3, 4, 5 and more characters, pairs of short words, other pairs.
_KIND_WEIGHTS = np.array([1, 1, 1, 1, 1, 1, 0.6, 0.6], np.float32)
# A few dozen articles cannot separate common words from rare ones, but common words are short in every
# language. So the frequencies have a prior: pseudo-documents, of which these fractions have each feature.
_PRIOR_FRACTIONS = np.array([0.5, 0.5, 0.3, 0.08, 0.03, 0.01, 0.02, 0], np.float32)
_PRIOR_DOCUMENT_COUNT = 300
_PRIOR_COUNTS = 1 + _PRIOR_DOCUMENT_COUNT * _PRIOR_FRACTIONS
# If a few large stories fill a collection, their own words have a low idf and the stories would fragment.
# So a feature keeps at least half of its idf under the prior alone.
_MIN_IDF = 0.5 * np.log((1 + _PRIOR_DOCUMENT_COUNT) / _PRIOR_COUNTS)

# Two snippets on one event share fewer words than two full articles, so their vectors get a larger norm.
# Bare headlines do not, because one word shared at random would then reach the threshold.
_FEATURE_COUNTS, _NORMS = (20, 40, 70, 130), (1, 1.34, 1.17, 1)
# A short text keeps its stop words among its features, which would make all texts neighbors. A feature is
# dropped if it is below this fraction of its row's root mean square and exceeds this document frequency.
_MIN_RELATIVE_WEIGHT, _MAX_DOCUMENT_FREQUENCY = 0.7, 1000
# Normalization hides that an article consists of its beat's routine words, with which it resembles other
# events. So its norm falls with the mean log of how far its features exceed this document fraction.
_FREQUENT_FRACTION, _MIN_FREQUENT_COUNT, _FREQUENCY_PENALTY, _MAX_SPECIFICITY = 0.002, 3, 0.1, 1.045
_MAX_MEAN_EXCESS = 1.5
"""A higher mean comes from a story that fills the collection, not from a beat."""
_UNDATED_FACTOR = 0.7**0.5
"""Two undated articles score as if they were about nine days apart."""

_LEVELS_PER_UNIT = 32

type Text = tuple[str, str]
"""A title and a body."""


class Vectors(NamedTuple):
    rows: CsrRows
    days: np.ndarray
    """Since any fixed time; NaN if undated."""

    def take_rows(self, rows: np.ndarray) -> Vectors:
        return Vectors(self.rows.take_rows(rows), self.days[rows])


def truncate_to_lead(title: str, body: str) -> Text:
    return title[:_TITLE_CHARACTERS], body[:BODY_CHARACTERS]


def batch_leads(texts: Iterable[Text]) -> Iterator[list[Text]]:
    """Truncate each text to the part that is vectorized, and yield batches."""
    leads = starmap(truncate_to_lead, texts)
    return tokenizer.batch_by_length(leads, lambda text: len(text[0]) + len(text[1]) + 1)


def tokenize_leads(batch: Sequence[Text]) -> tuple[tokenizer.Tokens, np.ndarray]:
    """Return the tokens of each title and then its body, and the feature of each token."""
    tokens = tokenizer.tokenize([part for text in batch for part in text], PREFIX_LENGTH)
    return tokens, compute_word_features(tokens.hashes, tokens.lengths)


def count_features(batch: Sequence[Text]) -> CsrRows:
    """Return every feature of a batch of leads, with `quantize_counts` of its term frequency."""
    tokens, words = tokenize_leads(batch)
    indptr = np.zeros(len(batch) + 1, np.int64)
    indices, counts = np.empty(2 * len(words), np.uint32), np.empty(2 * len(words), np.float32)
    table = allocate_table(2 * np.diff(tokens.offsets[::2]).max())
    count_word_features(words, tokens.offsets, _TITLE_WEIGHT, BODY_WEIGHTS, table, indptr, indices, counts)
    return CsrRows(indptr, indices[: indptr[-1]].copy(), quantize_counts(counts[: indptr[-1]]))


def quantize_counts(counts: np.ndarray) -> np.ndarray:
    """Return a multiple of `1 + ln(tf)` in one byte. Counts are buffered until the idf is known."""
    return np.minimum(_LEVELS_PER_UNIT * (1 + np.log(counts)), 255).astype(np.uint8)


def compute_idf(features: np.ndarray, frequencies: DocumentFrequencies) -> np.ndarray:
    """Return each feature's smoothed idf, times the weight of its kind."""
    kinds = (features >> KIND_SHIFT).astype(np.intp)
    counts = frequencies.get_counts(features).astype(np.float32) + _PRIOR_COUNTS.take(kinds)
    idf = np.log((1 + frequencies.document_count + _PRIOR_DOCUMENT_COUNT) / counts)
    return np.maximum(idf, _MIN_IDF.take(kinds)) * _KIND_WEIGHTS.take(kinds)


def weight_counts(counts: CsrRows, frequencies: DocumentFrequencies) -> CsrRows:
    """Return the vectors for a result of `count_features`."""
    weighted = CsrRows(counts.indptr, counts.indices, counts.data * compute_idf(counts.indices, frequencies))
    rows = weighted.keep_largest(MAX_FEATURES).normalize()
    relative_weights = rows.data * rows.repeat_per_entry(np.sqrt(rows.row_lengths, dtype=np.float32))
    document_frequencies = frequencies.get_counts(rows.indices).astype(np.float32)
    is_kept = (document_frequencies <= _MAX_DOCUMENT_FREQUENCY) | (relative_weights >= _MIN_RELATIVE_WEIGHT)
    rows = rows.filter_entries(is_kept).normalize()
    frequent_count = max(_FREQUENT_FRACTION * frequencies.document_count, _MIN_FREQUENT_COUNT)
    log_excess = np.log(np.maximum(document_frequencies[is_kept] / frequent_count, 1))
    mean_excess = np.minimum(rows.sum_per_row(rows.data**2 * log_excess), _MAX_MEAN_EXCESS)
    specificity = _MAX_SPECIFICITY * np.exp(-_FREQUENCY_PENALTY * mean_excess)
    return rows.scale_rows(specificity * np.interp(counts.row_lengths, _FEATURE_COUNTS, _NORMS))


def is_stale(document_count: int, frequencies: DocumentFrequencies) -> bool:
    """Return whether a vector from a collection of `document_count` articles should be recomputed."""
    return frequencies.document_count + _PRIOR_DOCUMENT_COUNT >= 1.5 * (
        document_count + _PRIOR_DOCUMENT_COUNT
    )


@dataclass(frozen=True, slots=True)
class Vectorizer:
    """The two steps of a tf-idf recipe. Both release the GIL for most of their time."""

    count: Callable[[Sequence[Text]], CsrRows]
    weight: Callable[[CsrRows, DocumentFrequencies], CsrRows]

    def count_texts(self, texts: Iterable[Text], scheduler: str | None = None) -> Iterator[CsrRows]:
        return map_batches(self.count, batch_leads(texts), scheduler)

    def transform(self, counts: Iterable[CsrRows], frequencies: DocumentFrequencies) -> CsrRows:
        return CsrRows.stack(list(map_batches(lambda batch: self.weight(batch, frequencies), counts)))

    def fit_transform(self, counts: Sequence[CsrRows], frequencies: DocumentFrequencies) -> CsrRows:
        """Add the documents to `frequencies`, and then compute their vectors."""
        for batch in counts:
            frequencies.add_documents(len(batch), batch.indices)
        return self.transform(counts, frequencies)


WORD_VECTORIZER = Vectorizer(count_features, weight_counts)


def map_batches[Batch](
    function: Callable[[Batch], CsrRows], batches: Iterable[Batch], scheduler: str | None = None
) -> Iterator[CsrRows]:
    """Map in a worker pool, unless there is only one batch and no scheduler."""
    batches = iter(batches)
    first_batches = list(islice(batches, 2))
    if not first_batches or (len(first_batches) == 1 and not scheduler):
        yield from map(function, first_batches)
        return
    with open_worker_pool(scheduler) as pool:
        yield from pool.map(function, chain(first_batches, batches))


def convert_to_days(time: datetime | None) -> float:
    return time.timestamp() / 86400 if time else np.nan


def attach_days(rows: CsrRows, days: np.ndarray) -> Vectors:
    return Vectors(rows.scale_rows(np.where(np.isnan(days), _UNDATED_FACTOR, 1)), days)
