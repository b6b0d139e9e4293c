"""Apply a batch of a dump's pages to the store."""

from collections import Counter
from datetime import datetime

from storyfold.models import Article
from storyfold.store import articles, wiki
from storyfold.store.sql import Db

OLDER = "older than those stored"
REMOVED = "removed"


def save_pages(db: Db, pages: list[Article], non_articles: list[Article]) -> tuple[Counter[str], list[bytes]]:
    """Return the count of each outcome, and the keys of the batch's pages that are now in the store.

    Of two versions of a page the later revision wins, whichever is loaded first.
    """
    latest: dict[bytes, Article] = {}
    for page in (*non_articles, *pages):
        if (key := page.key) not in latest or not _is_older(page.published, latest[key].published):
            latest[key] = page
    stored = wiki.get_stored_pages(db, latest)
    outcomes: Counter[str] = Counter()
    current_pages, removed_numbers, stored_keys = [], [], []
    for key, page in latest.items():
        if key in stored and _is_older(page.published, stored[key].edited):
            outcomes[OLDER] += page.wiki
            stored_keys.append(key)
        elif page.wiki:
            current_pages.append(page)
            stored_keys.append(key)
        elif key in stored:
            removed_numbers.append(stored[key].number)
    if removed_numbers:
        from storyfold.store.deletion import delete_articles  # it imports the code of every other job

        delete_articles(db, removed_numbers)
        outcomes[REMOVED] = len(removed_numbers)
    wiki.unify_labels(db, current_pages)
    outcomes.update(result.outcome.value for result in articles.save_articles(db, current_pages))
    return outcomes, stored_keys


def _is_older(edited: datetime | None, other: datetime | None) -> bool:
    return edited is not None and other is not None and edited < other
