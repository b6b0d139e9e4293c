"""The vectorized sample on which a model is fitted: the whole corpus, or `SAMPLE_SIZE` documents of it."""

import heapq
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from math import ceil

import numpy as np
from scipy.sparse import csr_array, vstack

from storyfold.clustering.topics.analyzer import Analyzer
from storyfold.clustering.topics.boilerplate import find_boilerplate
from storyfold.clustering.topics.documents import (
    MAX_TEXT_LENGTH,
    Corpus,
    Document,
    compute_sort_key,
    get_length,
)
from storyfold.clustering.topics.geometry import rank_within_groups
from storyfold.clustering.topics.model import stack_embeddings
from storyfold.clustering.topics.options import Recipe, TopicOptions
from storyfold.clustering.topics.stories import StoryGrouper, group_stories, number_by_first_appearance
from storyfold.clustering.topics.terms import (
    TermCounts,
    Vocabulary,
    build_vocabulary,
    count_document_frequencies,
    count_terms,
)
from storyfold.errors import InputError
from storyfold.kernels.tokenizer import batch_by_length
from storyfold.parallel import WorkerPool, get_cpu_count, open_worker_pool

SAMPLE_SIZE = 60_000

_CHARACTER_BUDGET = 40_000_000
_MIN_TRAINING_COUNT, _MAX_AVERAGED_DOCUMENTS = 60, 5
_NEWS_TRAINING_COUNT, _NEWS_TRAINING_COUNT_PER_TOPIC = 5000, 100
_RECIPE_SAMPLE_SIZE, _MAX_HEADWORD_COUNT, _DEFINITION_LENGTH, _MIN_ENTRY_SHARE = 300, 4, 200, 0.6


@dataclass(frozen=True)
class _Weighting:
    text_length_range: tuple[int, int]
    """Within it, the text length is `_CHARACTER_BUDGET` divided by the number of documents."""
    vocabulary_size: int
    proper_noun_weight: float
    idf_offset: float


# In an encyclopedia a proper noun indicates a country or a period. In news it also indicates the section.
_WEIGHTINGS = {
    Recipe.NEWS: _Weighting((2500, 5000), 25_000, 0.85, 1),
    Recipe.ENCYCLOPEDIA: _Weighting((MAX_TEXT_LENGTH, MAX_TEXT_LENGTH), 50_000, 0.4, 0.5),
}


@dataclass(frozen=True)
class Sample:
    """The rows are ordered by `compute_sort_key`, so they do not depend on the order of the corpus."""

    corpus: Corpus
    corpus_size: int
    recipe: Recipe
    documents: list[Document]
    corpus_indices: np.ndarray
    has_stories: bool
    stories: np.ndarray
    """Each document's story, numbered from 0. Without stories, each document has its own number."""
    training_groups: np.ndarray | None
    """Documents that count once in the vocabulary and the LSA: a story or, if those are few, part of one."""
    training_mask: np.ndarray
    """The documents on which the LSA is fitted."""
    analyzer: Analyzer
    vocabulary: Vocabulary | None
    X: csr_array

    @property
    def is_complete(self) -> bool:
        return self.corpus_size == len(self.documents)

    @property
    def story_count(self) -> int:
        return int(self.stories.max()) + 1


def draw_sample(
    corpus: Corpus,
    options: TopicOptions,
    pool: WorkerPool,
    allowed_terms: np.ndarray | None = None,
    *,
    low_memory: bool = False,
) -> Sample:
    """Read `corpus` once and vectorize the sample. `allowed_terms` restricts the vocabulary.

    If `low_memory` is true, the sample is only as large as the training set of news.
    """
    size = min(SAMPLE_SIZE, _get_training_limit(options.k or 0)) if low_memory else SAMPLE_SIZE
    stream = iter(corpus())
    if (first := next(stream, None)) is None:
        raise InputError("there are no articles to cluster into topics")
    with StoryGrouper() as grouper:
        documents: list[Document] = []
        is_grouping = False
        for batch in batch_by_length(islice(chain([first], stream), size), get_length):
            # Grouping starts speculatively, as the whole of a news collection usually fits in the sample.
            if not documents and not low_memory:
                is_grouping = _has_stories(batch, _select_recipe(batch, options))
            documents += batch
            if is_grouping:
                grouper.add_documents(batch)
        if is_grouping := is_grouping and len(documents) < size:
            grouper.close_input()
        corpus_size, corpus_indices, documents = _select_lowest_keys(documents, stream, options.seed)
        recipe = _select_recipe(documents, options)
        has_stories = _has_stories(documents, recipe)
        weighting = _WEIGHTINGS[recipe]
        text_length = np.clip(_CHARACTER_BUDGET // corpus_size, *weighting.text_length_range)
        analyzer = Analyzer(options.stop_words, options.stem, int(text_length))
        batches = batch_by_length(documents, get_length) if first.embedding is None else ()
        # One CPU is left to the grouper, so that its final, serial phase overlaps with the counting.
        with ThreadPoolExecutor(max(1, get_cpu_count() - is_grouping)) as threads:
            counts = list((pool if pool.client else threads).map(partial(count_terms, analyzer), batches))
        if has_stories and is_grouping:
            stories = number_by_first_appearance(grouper.get_stories()[corpus_indices])
        else:
            stories = group_stories(documents) if has_stories else np.arange(len(documents))

    groups = _split_stories(stories, options.k or 0) if has_stories else stories
    training_mask = groups < (_get_training_limit(options.k or 0) if has_stories else len(groups))
    ranks = rank_within_groups(groups)
    if first.embedding is None:
        is_counted = training_mask & (ranks == 0)
        boilerplate = find_boilerplate([documents[index] for index in np.flatnonzero(is_counted)])
        vocabulary = build_vocabulary(
            count_document_frequencies(counts, is_counted),
            options.vocabulary or weighting.vocabulary_size,
            weighting.proper_noun_weight,
            allowed_terms,
            (count_terms(analyzer, batch) for batch in batch_by_length(boilerplate, get_length)),
            weighting.idf_offset,
        )
        X = _compute_tfidf(vocabulary, counts)
    else:
        vocabulary, X = None, stack_embeddings(documents)
    return Sample(
        corpus,
        corpus_size,
        recipe,
        documents,
        corpus_indices,
        has_stories,
        stories,
        groups if has_stories else None,
        training_mask & (ranks < _MAX_AVERAGED_DOCUMENTS),
        analyzer,
        vocabulary,
        X,
    )


def _select_lowest_keys(
    documents: list[Document], remaining: Iterator[Document], seed: int
) -> tuple[int, np.ndarray, list[Document]]:
    """Return the corpus size, and the indices and documents of a bottom-k sample in key order."""
    heap = [(compute_sort_key(document, seed), index, document) for index, document in enumerate(documents)]
    heapq.heapify_max(heap)
    documents.clear()
    corpus_size = len(heap)
    for document in remaining:
        heapq.heappushpop_max(heap, (compute_sort_key(document, seed), corpus_size, document))
        corpus_size += 1
    heap.sort()
    return corpus_size, np.array([index for _, index, _ in heap]), [document for _, _, document in heap]


def _has_stories(documents: list[Document], recipe: Recipe) -> bool:
    return recipe is Recipe.NEWS and documents[0].embedding is None


def _select_recipe(documents: list[Document], options: TopicOptions) -> Recipe:
    """An encyclopedia entry has a short title, whose first word recurs at the start of its text."""
    if options.recipe is not Recipe.AUTO:
        return options.recipe
    if documents[0].wiki:
        return Recipe.ENCYCLOPEDIA
    is_entry = {}
    for document in documents[:_RECIPE_SAMPLE_SIZE]:
        title, _, text = f"{document.title}\n{document.text}".strip().partition("\n")
        words = title.split()
        is_entry[title] = 0 < len(words) <= _MAX_HEADWORD_COUNT and words[0] in text[:_DEFINITION_LENGTH]
    return Recipe.ENCYCLOPEDIA if sum(is_entry.values()) > _MIN_ENTRY_SHARE * len(is_entry) else Recipe.NEWS


def _split_stories(stories: np.ndarray, n_topics: int) -> np.ndarray:
    """Divide each story into as many groups as give the LSA enough rows. That is usually one."""
    group_count = ceil(max(_MIN_TRAINING_COUNT, 4 * n_topics) / (stories.max() + 1))
    return stories * group_count + rank_within_groups(stories) % group_count


def _get_training_limit(n_topics: int) -> int:
    return max(_NEWS_TRAINING_COUNT, _NEWS_TRAINING_COUNT_PER_TOPIC * n_topics)


def _compute_tfidf(vocabulary: Vocabulary, counts: list[TermCounts]) -> csr_array:
    with open_worker_pool() as threads:
        return vstack(list(threads.map(vocabulary.compute_tfidf, counts)), "csr")
