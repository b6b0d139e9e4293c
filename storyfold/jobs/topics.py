"""The store's topics: fitting each collection, and assigning new articles between fits."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from itertools import batched, chain
from typing import Any

import numpy as np

from storyfold.clustering.topics import sample
from storyfold.clustering.topics.corpus import average_stories
from storyfold.clustering.topics.documents import Document
from storyfold.clustering.topics.identity import match_topics
from storyfold.clustering.topics.methods import open_topic_workers
from storyfold.clustering.topics.model import Model
from storyfold.clustering.topics.options import Hardware, Recipe, TopicOptions
from storyfold.clustering.topics.pipeline import TopicResult, find_topics
from storyfold.clustering.topics.stories import group_stories
from storyfold.errors import InputError
from storyfold.jobs.corpora import ArticleFile, RowId, count_selected_articles, read_store_documents
from storyfold.jobs.topic_files import CollectionTopics, adapt_options, cluster_corpora
from storyfold.jobs.topic_provenance import build_provenance
from storyfold.messages import format_count
from storyfold.models import NEWS_PREFIX
from storyfold.store import articles, backlog, topics
from storyfold.store.backlog import Task
from storyfold.store.engine import Store
from storyfold.store.topics import Assignment, LastFit

_LEASE = "topic models"
_ASSIGNMENT_BATCH_SIZE = 2000
_MIN_PARALLEL_BATCH_SIZE = 500
_MAX_CACHED_MODELS = 16

log = logging.getLogger(__name__)
_model_cache: dict[tuple[str, str], tuple[datetime, Model]] = {}


@dataclass
class RefreshResult:
    fit_summaries: list[str] = field(default_factory=list)
    device: str | None = None
    assigned_count: int = 0

    def __str__(self) -> str:
        assigned = (
            f"{format_count(self.assigned_count, 'new article')} assigned" if self.assigned_count else ""
        )
        return (
            "; ".join(filter(None, [*self.fit_summaries, assigned, self.device])) or "topics are up to date"
        )


def cluster_store(
    store: Store,
    options: TopicOptions,
    hardware: Hardware,
    source: str | None = None,
    collection: str | None = None,
) -> Iterator[CollectionTopics]:
    """Fit each selected collection. The topics of only part of a collection are not stored."""
    sizes = count_selected_articles(store, source, collection)
    with store.read() as db:
        is_partial = source is not None and not sizes.items() <= articles.count_by_collection(db).items()
        selected = sizes if is_partial else {}
        numbers = {
            name: articles.get_article_numbers(db, source=source, collection=name) for name in selected
        }
    if is_partial:
        log.info("%s is only part of its collection, so these topics are not stored", source)
        corpora = {
            name: (len(own), partial(read_store_documents, store, own)) for name, own in numbers.items()
        }
        for fitted in cluster_corpora(dict(corpora), options, hardware):
            yield replace(
                fitted, input=_describe_input(fitted.collection, fitted.result) | {"source": source}
            )
        return
    for name, own_options in adapt_options(sizes, options):
        with store.lease(_LEASE):
            fitted = _fit_collection(store, name, own_options, hardware)
        yield fitted


def refresh_topics(store: Store, *, refit: bool) -> RefreshResult:
    """Assign new articles, and fit each collection that has no model or has doubled since its fit.

    If `refit` is true, fit every collection that has changed. Otherwise do nothing while another process
    fits. A fit reuses the options of the last run.
    """
    result = RefreshResult()
    with store.lease(_LEASE, wait=refit) as is_held:
        if not is_held:
            return result
        with store.read() as db:
            counts = articles.count_by_collection(db) if refit else topics.count_pending_by_collection(db)
            fits = {name: topics.get_last_fit(db, name) for name in sorted(counts)}
        for name, fit in fits.items():
            with store.read() as db:
                pending = backlog.get_pending_revisions(db, Task.TOPICS, collection=name)
            if fit and refit:
                if pending or fit.assigned_count or not fit.provenance or fit.article_count != counts[name]:
                    _refit_collection(store, name, fit, result)
            elif fit and not fit.has_doubled(len(pending)) and (model := _load_model(store, name, fit)):
                result.assigned_count += _assign_pending(store, name, model, fit, pending)
            else:
                _refit_collection(store, name, fit, result)
        if refit:
            with store.write() as db:
                topics.update_topic_sizes(db)
    return result


def rebuild_topics(store: Store) -> RefreshResult:
    """Refit every collection from the current articles and stories. Ids and editors' names are kept."""
    result = RefreshResult()
    with store.lease(_LEASE):
        with store.read() as db:
            fits = {name: topics.get_last_fit(db, name) for name in articles.count_by_collection(db)}
        for name, fit in fits.items():
            _refit_collection(store, name, fit, result)
    return result


def assign_store(store: Store, collection: str | None = None) -> list[int]:
    """Assign the new and changed articles without any fit, and return their numbers."""
    numbers: list[int] = []
    with store.lease(_LEASE):
        for name, (fit, model) in _load_models(
            store, list(count_selected_articles(store, None, collection))
        ).items():
            with store.read() as db:
                pending = backlog.get_pending_revisions(db, Task.TOPICS, collection=name)
            _assign_pending(store, name, model, fit, pending)
            numbers += pending
    return numbers


def assign_file(store: Store, file: ArticleFile) -> dict[RowId, Assignment | None]:
    """Return the stored topic that fits each article of `file`, or None. The store is not changed."""
    corpora = file.split_by_collection()
    with store.lease(_LEASE):
        models = _load_models(store, list(corpora))
    assignments: dict[RowId, Assignment | None] = {}
    for name, (_, corpus) in corpora.items():
        for documents in batched(corpus(), sample.SAMPLE_SIZE):
            if name not in models:
                assignments |= dict.fromkeys(document.id for document in documents)
                continue
            fit, model = models[name]
            is_news = (fit.provenance or {}).get("recipe") == Recipe.NEWS
            stories = group_stories(documents) if is_news else None
            assignments |= _predict_assignments(model, fit.topic_ids, documents, stories)
    return dict(sorted(assignments.items()))


def _load_models(store: Store, collections: list[str]) -> dict[str, tuple[LastFit, Model]]:
    """Warn of each collection that has no model. Raise InputError if none has one."""
    with store.read() as db:
        fits = {name: topics.get_last_fit(db, name) for name in collections}
    models = {
        name: (fit, model) for name, fit in fits.items() if fit and (model := _load_model(store, name, fit))
    }
    if missing := ", ".join(name for name in collections if name not in models):
        message = f"the store has no topics for {missing}; `storyfold topics` fits them"
        if not models:
            raise InputError(message)
        log.warning("%s", message)
    return models


def _load_model(store: Store, collection: str, fit: LastFit) -> Model | None:
    """Return the model of `fit`. The caller holds the lease, so that no other process replaces it."""
    key = store.url, collection
    finished, model = _model_cache.pop(key, (None, None))
    if finished != fit.finished:
        with store.read() as db:
            model = Model.from_bytes(topics.get_model_bytes(db, collection))
    if model:
        _model_cache[key] = fit.finished, model
        if len(_model_cache) > _MAX_CACHED_MODELS:
            del _model_cache[next(iter(_model_cache))]  # the least recently used
    return model


def _assign_pending(
    store: Store, collection: str, model: Model, fit: LastFit, pending: dict[int, int]
) -> int:
    assigned_count = 0
    for numbers in batched(pending, _ASSIGNMENT_BATCH_SIZE):
        documents = list(read_store_documents(store, numbers))
        assignments = _predict_assignments(model, fit.topic_ids, documents, None) if documents else {}
        with store.write() as db:
            topics.save_assignments(db, assignments)
            topics.align_with_stories(db, {document.story for document in documents if document.story})
            topics.add_assigned_count(db, collection, len(assignments))
            backlog.remove_entries(db, Task.TOPICS, {number: pending[number] for number in numbers})
        assigned_count += len(assignments)
    return assigned_count


def _predict_assignments(
    model: Model, topic_ids: list[int], documents: Sequence[Document], stories: np.ndarray | None
) -> dict[Any, Assignment]:
    if len(documents) < _MIN_PARALLEL_BATCH_SIZE:
        vectors = model.embedder.embed_documents(documents)
    else:
        with open_topic_workers(Hardware()) as threads:
            vectors = model.embedder.embed_documents(documents, threads)
    if stories is not None:
        vectors = average_stories(vectors, stories)[stories]
    labels, subtopic_labels = (array.tolist() for array in model.predict_labels(vectors))
    ids = [document.id for document in documents]
    return _map_labels(ids, labels, subtopic_labels, topic_ids, model.topic_count)


def _map_labels(
    ids: list[Any], labels: list[int], subtopic_labels: list[int], topic_ids: Sequence[int], topic_count: int
) -> dict[Any, Assignment]:
    """Convert indices to `topic_ids`, in which subtopics follow the topics. Noise is omitted."""

    @cache
    def convert(label: int, subtopic_label: int) -> Assignment:
        return Assignment(
            topic_ids[label], topic_ids[topic_count + subtopic_label] if subtopic_label >= 0 else None
        )

    rows = zip(ids, labels, subtopic_labels, strict=True)
    return {id: convert(label, subtopic_label) for id, label, subtopic_label in rows if label >= 0}


def _refit_collection(store: Store, collection: str, fit: LastFit | None, summary: RefreshResult) -> None:
    options = TopicOptions.from_dict(fit.options) if fit else TopicOptions()
    fit_collection = partial(
        _fit_collection, store, collection, low_memory=collection.startswith(NEWS_PREFIX)
    )
    try:
        result = fit_collection(options, Hardware()).result
    except InputError as error:  # the collection exceeds the method's limit, or is now smaller than k
        log.warning("%s: %s; using k-means and selecting k", collection, error)
        options = replace(options, k=None, method=TopicOptions.method, eps=None)
        result = fit_collection(options, Hardware()).result
    summary.fit_summaries.append(f"{collection}: {result.format_summary()}")
    summary.device = result.device or summary.device


def _fit_collection(
    store: Store, collection: str, options: TopicOptions, hardware: Hardware, *, low_memory: bool = False
) -> CollectionTopics:
    with store.read() as db:
        numbers = articles.get_article_numbers(db, collection=collection)
        pending = backlog.get_pending_revisions(db, Task.TOPICS, collection=collection)
        previous = topics.get_assignments(db, collection)
        last_fit = topics.get_last_fit(db, collection)
        reserved_names = topics.get_reserved_names(db, collection)
    fitted = _exclude_unfitted(previous, pending, last_fit.assigned_count if last_fit else 0)
    # Topics found in a much smaller collection fit the present one worse than those of a cold start.
    cold_start_size = (last_fit.provenance or {}).get("cold_start_size", 0) if last_fit else 0
    is_same_run = last_fit and TopicOptions.from_dict(last_fit.options) == options
    warm_start = fitted if is_same_run and len(numbers) < 2 * cold_start_size else None
    corpus = partial(read_store_documents, store, numbers)
    result = find_topics(corpus, options, hardware, warm_start, reserved_names, low_memory)

    def map_result(topic_ids: Sequence[int]) -> dict[int, Assignment]:
        return _map_labels(result.ids, result.labels, result.subtopic_labels, topic_ids, len(result.topics))

    rows = [
        topics.TopicRow(
            **{name: getattr(topic, name) for name in ("name", "terms", "size", "x", "y", "parent")},
            typical=[document.id for document in topic.typical],
        )
        for topic in result.topics + result.subtopics
    ]
    input = _describe_input(collection, result)
    provenance = build_provenance(input, options, result.device) | {
        "recipe": result.recipe,
        "sample_size": result.sample_size,
        "warm_start": result.is_warm_start,
        "cold_start_size": cold_start_size if result.is_warm_start else len(result.ids),
    }
    with store.read() as db:
        editor_names = topics.get_editor_names(db, collection)
    inherited_ids = match_topics(fitted or previous, map_result(range(len(rows))), editor_names)
    for topic_id in editor_names.keys() - inherited_ids.values():
        log.warning(
            "%s: no topic continues %r, which an editor had named", collection, editor_names[topic_id]
        )
    model_bytes = result.model.to_bytes()
    del previous, fitted, warm_start  # each has an entry for every article
    with store.write() as db:
        current = topics.get_assignments(db, collection)  # the stories job may have moved some since
        ids = topics.replace_topics(db, collection, rows, inherited_ids)
        assignments = map_result(ids)
        changed = {
            number: assignments.get(number)
            for number in chain(assignments, current, pending)
            if number in pending or assignments.get(number) != current.get(number)
        }
        topics.save_assignments(db, changed)
        if result.story_count < len(result.ids):
            topics.align_with_stories(db, topics.get_split_story_ids(db, collection))
        topics.update_topic_sizes(db, ids)
        run = topics.RunRow(
            collection=collection,
            method=options.method.value,
            device=result.device,
            options=asdict(options),
            articles=len(result.ids),
            topics=len(result.topics),
            scores=result.scores,
            points=[(x, y, ids[label]) for x, y, label in result.points],
            provenance=provenance,
        )
        topics.save_run(db, run, ids, model_bytes)
        backlog.remove_entries(db, Task.TOPICS, pending)
    return CollectionTopics(collection, result, options, ids, input)


def _exclude_unfitted(
    assignments: dict[int, Assignment], pending: dict[int, int], assigned_count: int
) -> dict[int, Assignment]:
    """Drop the newest articles, which were only assigned: if their subject is new, their topic is wrong."""
    oldest = sorted(assignments)[: max(0, len(assignments) - assigned_count)]
    return {number: assignments[number] for number in oldest if number not in pending}


def _describe_input(collection: str, result: TopicResult) -> dict[str, Any]:
    return {"collection": collection, "articles": len(result.ids), "last_article_number": max(result.ids)}
