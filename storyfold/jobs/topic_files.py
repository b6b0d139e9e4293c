"""Topics of a file, or of any corpora whose topics are not stored. This module does not import the store."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

from storyfold.clustering.topics.documents import Corpus
from storyfold.clustering.topics.options import Hardware, TopicOptions
from storyfold.clustering.topics.pipeline import TopicResult, find_topics
from storyfold.jobs.corpora import ArticleFile, MixedCollectionsError
from storyfold.messages import format_count

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CollectionTopics:
    collection: str
    result: TopicResult
    options: TopicOptions
    topic_ids: list[int]
    """The id of each topic, and then of each subtopic."""
    input: dict[str, Any] | None = None
    """For the store, what identifies the input in a provenance record."""


def cluster_file(file: ArticleFile, options: TopicOptions, hardware: Hardware) -> list[CollectionTopics]:
    """Cluster each language or wiki of `file` separately. The ids of documents are `RowId` tuples."""
    try:
        result = find_topics(file.iter_single_collection, options, hardware)
    except MixedCollectionsError:
        return cluster_corpora(file.split_by_collection(), options, hardware)
    return number_topics([(file.first_collection, result, options)])


def cluster_corpora(
    corpora: dict[str, tuple[int, Corpus]], options: TopicOptions, hardware: Hardware
) -> list[CollectionTopics]:
    """Cluster collections, given by name with their sizes, without storing anything."""
    results, names = [], list[str]()
    for name, own_options in adapt_options({name: size for name, (size, _) in corpora.items()}, options):
        result = find_topics(corpora[name][1], own_options, hardware, None, names)
        names += [topic.name for topic in result.topics + result.subtopics]
        results.append((name, result, own_options))
    return number_topics(results)


def adapt_options(sizes: dict[str, int], options: TopicOptions) -> Iterator[tuple[str, TopicOptions]]:
    """Yield each collection with its options. One that is too small for `k` drops it, unless all are."""
    for name, size in sizes.items():
        if options.k and size < options.k <= max(sizes.values()):
            log.warning("%s has only %s, too few for -k %d", name, format_count(size, "article"), options.k)
            yield name, replace(options, k=None)
        else:
            yield name, options


def number_topics(results: Iterable[tuple[str, TopicResult, TopicOptions]]) -> list[CollectionTopics]:
    """Number the topics of all collections from 0, and then their subtopics."""
    ids = count()
    numbered = [CollectionTopics(*entry, [next(ids) for _ in entry[1].topics]) for entry in results]
    for collection in numbered:
        collection.topic_ids.extend(next(ids) for _ in collection.result.model.subtopic_parents)
    return numbered
