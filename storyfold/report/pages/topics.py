"""A collection's topics with their map, each topic's own pages, and the evaluations."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from datetime import date
from functools import cache, partial
from itertools import groupby
from math import ceil
from typing import Any

from storyfold.report import formatting, paths, topic_map
from storyfold.report.evaluation import build_plots, encode_json
from storyfold.report.registry import FileGroup, NavigationLink, Refresh
from storyfold.report.site import Page, Site
from storyfold.store import evaluations
from storyfold.store.evaluations import Evaluation
from storyfold.store.views import articles, stories, topics
from storyfold.store.views.topics import Listing, Topic

NAVIGATION_LINK = NavigationLink(20, "Topics", paths.TOPICS)
PAGE_SIZE = 200
"""Articles."""
MAX_STATIC_PAGES = 3
"""For each topic of news. A static report has one page for a subtopic, or for a topic of a wiki."""

_TOPICS_WITH_EXAMPLES, _EXAMPLE_COUNT = 48, 3
_TYPICAL_COUNT, _TOP_STORY_COUNT = 12, 6
_EXPANDED_EVALUATION_COUNT = 10


def get_run_path(collection: str) -> str:
    return paths.get_topics_path(collection).removesuffix(".html") + ".json"


def get_evaluation_path(evaluation_id: int | None, extension: str = "html") -> str:
    return f"topics/evaluations/{evaluation_id}.{extension}"


def build_topics_page(site: Site, collection: str | None = None) -> Page:
    """Without `collection`, this is the section's index page, which shows the largest collection."""
    collections = topics.get_topic_collections(site.db)
    shown = collection or next(iter(collections), None)
    run = topics.get_current_run(site.db, shown) if shown else None
    children = defaultdict(list)
    for topic in topics.get_largest_topics(site.db, shown, subtopics=True) if run else []:
        children[topic.parent].append(topic)
    examples = {topic.id: topic.typical[:_EXAMPLE_COUNT] for topic in children[None][:_TOPICS_WITH_EXAMPLES]}
    cards = articles.get_article_cards(
        site.db, (number for numbers in examples.values() for number in numbers)
    )
    regions = topic_map.build_regions(children[None], run.points or []) if run else []
    values = {
        "collections": sorted(collections),
        "run": run,
        "run_path": run and get_run_path(run.collection),
        "regions": regions,
        "labels": topic_map.place_labels(regions),
        "subtopics": {id: children[id] for id in examples},
        "typical": {id: [cards[n] for n in numbers if n in cards] for id, numbers in examples.items()},
        "has_evaluations": bool(evaluations.get_evaluation_ids(site.db)),
    }
    return Page(paths.get_topics_path(collection) if collection else paths.TOPICS, "topics.html", values)


def encode_current_run(site: Site, collection: str) -> bytes | None:
    if not (run := topics.get_current_run(site.db, collection)):
        return None
    record = {
        "collection": collection,
        "finished": run.finished,
        "options": run.options,
        "device": run.device,
    }
    topic_records = [
        {
            name: value
            for name, value in asdict(topic).items()
            if name in ("id", "parent", "name", "size", "terms")
        }
        for topic in topics.get_largest_topics(site.db, collection, subtopics=True)
    ]
    return encode_json(record | (run.provenance or {}) | {"scores": run.scores, "topics": topic_records})


def count_topic_pages(site: Site, topic: Topic) -> int:
    page_count = ceil(topic.size / PAGE_SIZE)
    if site.live:
        return page_count
    is_news_section = topic.parent is None and formatting.get_language(topic.collection)
    return min(page_count, MAX_STATIC_PAGES if is_news_section else 1)


def build_topic_page(site: Site, topic: Topic, page: int = 1) -> Page | None:
    """Return a page of the topic's stories and articles, or None if `page` is past the last."""
    if page > count_topic_pages(site, topic):
        return None
    is_news = bool(formatting.get_language(topic.collection))
    listing = topics.get_listing(
        site.db, topic, is_news=is_news, limit=PAGE_SIZE, offset=(page - 1) * PAGE_SIZE
    )
    return _build_listing_page(site, topic, page, listing.numbers, listing.day_counts)


def _build_listing_page(
    site: Site, topic: Topic, page: int, numbers: list[int], day_counts: dict[date, int]
) -> Page:
    members = topics.get_topic_members(site.db, numbers)
    story_groups = [list(group) for _, group in groupby(members, lambda member: member.story or id(member))]
    values: dict[str, Any] = {
        "topic": topic,
        "parent": topic.parent and topics.get_topics_by_id(site.db, [topic.parent]).get(topic.parent),
        "story_groups": story_groups,
        "first_position": (page - 1) * PAGE_SIZE + 1,
        "last_position": (page - 1) * PAGE_SIZE + len(members),
        "page": page,
        "page_count": count_topic_pages(site, topic),
    }
    if page == 1:
        top_story_ids = site.get_story_ids_by_topic(topic.collection).get(topic.id, [])[:_TOP_STORY_COUNT]
        typical = [] if top_story_ids else topic.typical[:_TYPICAL_COUNT]
        values |= {
            "subtopics": topics.get_subtopics(site.db, topic.id),
            "timeline": topic_map.build_timeline(day_counts),
            "top_stories": list(stories.get_story_cards(site.db, top_story_ids, topic.collection).values()),
            "typical": list(articles.get_article_cards(site.db, typical).values()),
        }
    return Page(paths.get_topic_path(topic.id, page), "topic.html", values)


def build_evaluations_page(site: Site) -> Page | None:
    """List every evaluation, and show the newest in full."""
    if not (saved := evaluations.get_evaluations(site.db)):
        return None
    return _build_comparison_page(paths.EVALUATIONS, saved[:_EXPANDED_EVALUATION_COUNT], saved)


def build_evaluation_page(evaluation: Evaluation) -> Page:
    return _build_comparison_page(get_evaluation_path(evaluation.id), [evaluation], [])


def iter_file_groups(site: Site) -> Iterator[FileGroup]:
    # A refit or a rename changes which pages exist or what links to them, so the report follows at once.
    # A change in size alone waits for a full report.
    structure = topics.get_topic_structure(site.db)
    evaluation_ids = evaluations.get_evaluation_ids(site.db)
    get_versions = cache(partial(topics.get_topic_versions, site.db))
    get_news_listings = cache(partial(topics.get_news_listings, site.db, MAX_STATIC_PAGES * PAGE_SIZE))
    yield FileGroup("topics", partial(_build_overview_files, site), (structure, evaluation_ids))
    yield FileGroup("evaluations", partial(_build_evaluation_files, site), evaluation_ids, Refresh.ON_CHANGE)
    for topic_id, name in structure:
        yield FileGroup(
            f"topic {topic_id} {name}",
            partial(_build_topic_files, site, topic_id, get_news_listings),
            partial(lambda topic_id: get_versions()[topic_id], topic_id),
            Refresh.DEFERRED,
        )


def _build_comparison_page(path: str, expanded: list[Evaluation], listed: list[Evaluation]) -> Page:
    comparisons = [(evaluation, build_plots(evaluation)) for evaluation in expanded]
    values = {"comparisons": comparisons, "listed": listed, "get_evaluation_path": get_evaluation_path}
    return Page(path, "evaluations.html", values)


def _build_overview_files(site: Site) -> Iterator[Page | tuple[str, bytes]]:
    for collection in topics.get_topic_collections(site.db):
        yield build_topics_page(site, collection)
        if run := encode_current_run(site, collection):
            yield get_run_path(collection), run
    yield build_topics_page(site)


def _build_topic_files(
    site: Site, topic_id: int, get_news_listings: Callable[[], dict[int, Listing]]
) -> Iterator[Page | None]:
    for topic in topics.get_topics_by_id(site.db, [topic_id]).values():
        if not formatting.get_language(topic.collection):
            yield build_topic_page(site, topic)
            continue
        listing = get_news_listings()[topic_id]
        for index in range(count_topic_pages(site, topic)):
            numbers = listing.numbers[index * PAGE_SIZE :][:PAGE_SIZE]
            yield _build_listing_page(site, topic, index + 1, numbers, listing.day_counts)


def _build_evaluation_files(site: Site) -> Iterator[Page | tuple[str, bytes] | None]:
    for evaluation in evaluations.get_evaluations(site.db):
        yield build_evaluation_page(evaluation)
        yield get_evaluation_path(evaluation.id, "json"), encode_json(evaluation)
    yield build_evaluations_page(site)
