"""Detection of walls, which are one text served under the URLs of different articles."""

from collections import defaultdict
from collections.abc import Sequence

from storyfold.ingest.failures import FailureKind, FetchError
from storyfold.ingest.frontier import MAX_IMMEDIATE_ATTEMPTS
from storyfold.ingest.pages import MAX_NOTICE_LENGTH, MAX_WALL_LENGTH, FetchedPage, is_same_title
from storyfold.store.crawl import queue
from storyfold.store.crawl.originals import LearningState, TextMatch
from storyfold.store.sql import Db
from storyfold.urls import compute_page_key

MAX_WALL_KEYS = 50
_MAX_HEADLINED_WALL_LENGTH = 800
"""A longer text under different headlines is a republished article."""
_REASON = "the site blocks the crawler with a wall (the same text under several URLs)"


def is_wall(pages: Sequence[FetchedPage], stored: Sequence[TextMatch]) -> bool:
    """Return whether fetched `pages` and `stored` articles, which all have one text, are a wall."""
    # A page that redirects to a stored article, or names it as canonical, is an alias of that article.
    stored_keys = {compute_page_key(match.own_url) for match in stored}
    if not (pages := [each for each in pages if each.claim not in stored_keys]):
        return False
    length = len(pages[0].text)
    members = [(each.own_url, each.page.title, each.record.title) for each in pages]
    members += [(match.own_url, match.title, match.listed_title) for match in stored]
    url_count = len({compute_page_key(url.rstrip("/")) for url, _, _ in members})
    title_count = len({title for _, title, _ in members})
    if url_count < 2 or length > MAX_WALL_LENGTH:
        return False
    if title_count > 1:
        return title_count >= 3 and length <= _MAX_HEADLINED_WALL_LENGTH
    if any(is_same_title(title, listed_title) for _, title, listed_title in members):
        return False
    is_short, is_dated = length <= MAX_NOTICE_LENGTH, pages[0].page.is_dated
    return (is_short and not is_dated) or (url_count >= 3 and (is_short or not is_dated))


def learn_walls(db: Db, batch: list[FetchedPage], matches: list[TextMatch], learning: LearningState) -> None:
    """Add the walls in `batch` to `learning`, and delete and requeue the articles stored with their text."""
    groups = defaultdict(list)
    for fetched in batch:
        if fetched.text_key and not fetched.is_from_feed:
            groups[fetched.text_key].append(fetched)
    for key, pages in groups.items():
        stored = [match for match in matches if match.text_key == key]
        if key not in learning.wall_keys and (stored or pages[1:]) and is_wall(pages, stored):
            learning.wall_keys = [*learning.wall_keys, key][-MAX_WALL_KEYS:]
            from storyfold.store import deletion  # it imports the code of every other job

            numbers = [match.article_id for match in stored if not match.is_edited]
            queue.requeue_articles(db, numbers, _REASON)
            deletion.delete_articles(db, numbers)


def get_wall_error(fetched: FetchedPage, learning: LearningState) -> FetchError | None:
    if fetched.is_from_feed or fetched.text_key not in learning.wall_keys:
        return None
    return FetchError(fetched.record.url, f"{_REASON}: {fetched.text[:80]}", FailureKind.BLOCKED)


def is_headline_only(fetched: FetchedPage) -> bool:
    """Return whether a page that keeps showing a wall's text has a title and date that are worth storing.

    Video and gallery pages are like this.
    """
    record = fetched.record
    is_persistent = record.attempts >= MAX_IMMEDIATE_ATTEMPTS and not record.article_id
    return is_persistent and fetched.page.is_dated and fetched.has_listed_title
