"""Indexing for search. Storing an article only enqueues it, so that bulk loads stay fast."""

import logging
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import batched
from typing import TYPE_CHECKING

from storyfold.errors import StoreError
from storyfold.messages import format_count
from storyfold.store import articles, backlog, search
from storyfold.store.backlog import Task
from storyfold.store.engine import Store
from storyfold.store.search.documents import tokenize_in_python
from storyfold.store.search.indexing import IndexUpdate, Vocabulary
from storyfold.store.search.overlay import index_backlog_temporarily

if TYPE_CHECKING:
    from storyfold.store.filters import ArticleFilter

log = logging.getLogger(__name__)

LEASE = "search index"
_MIN_KERNEL_CHARACTERS = 1_000_000  # below this, importing numba takes longer than the kernel saves
_MAX_SEEN_TOKEN_COUNT = 400_000  # about 45 MB
_BATCHES_PER_LEASE = 8
_PROGRESS_INTERVAL_SECONDS = 10
_POLL_INTERVAL_SECONDS = 5


def tokenize_texts(texts: list[str]) -> list[str]:
    """Return the space-separated folded words of each text."""
    if sum(map(len, texts)) < _MIN_KERNEL_CHARACTERS and "storyfold.kernels.tokenizer" not in sys.modules:
        return tokenize_in_python(texts)
    from storyfold.kernels.tokenizer import tokenize_to_strings

    return tokenize_to_strings(texts)


def index_articles(store: Store, *, wait: bool = True, stop: Callable[[], bool] = lambda: False) -> int:
    """Index the new and changed articles, and return their count.

    Unless `wait`, return as soon as another process holds the lease. `stop` is checked between batches.
    """
    indexed_count, next_log_time = 0, time.monotonic() + _PROGRESS_INTERVAL_SECONDS
    seen_tokens: Vocabulary = {}
    previous_number, limit = 0, _BATCHES_PER_LEASE * articles.PAGE_SIZE
    while not stop():
        # The lease is released regularly, so that a waiting process shares the work.
        with store.lease(LEASE, wait=wait) as is_held:
            with store.read() as db:
                numbers = list(backlog.get_pending_revisions(db, Task.SEARCH, limit=limit)) if is_held else []
                if time.monotonic() > next_log_time:
                    pending_count = backlog.count_pending(db, Task.SEARCH)
                    log.info("Indexing for search: %s remaining", format_count(pending_count, "article"))
                    next_log_time += _PROGRESS_INTERVAL_SECONDS
            # If the backlog restarts, another process may have reset the vocabulary.
            if numbers and numbers[0] <= previous_number:
                seen_tokens.clear()
            for update in _prepare_updates(store, numbers, seen_tokens):
                with store.write() as db:
                    search.apply_update(db, update)
                indexed_count += len(update.changes)
                if stop():
                    break
        if len(numbers) < limit:
            break
        previous_number = numbers[-1]
    return indexed_count


def _prepare_updates(store: Store, numbers: list[int], seen_tokens: Vocabulary) -> Iterator[IndexUpdate]:
    """Yield an update for each batch. A thread tokenizes the next batch while the caller writes this one."""

    def prepare_batch(batch: tuple[int, ...]) -> IndexUpdate:
        if sum(map(len, seen_tokens.values())) > _MAX_SEEN_TOKEN_COUNT:
            seen_tokens.clear()
        with store.read() as db:
            changes = backlog.load_changes(db, Task.SEARCH, batch)
        return search.prepare_update(changes, tokenize_texts, seen_tokens)

    with ThreadPoolExecutor(1) as executor:
        yield from executor.map(prepare_batch, batched(numbers, articles.PAGE_SIZE), buffersize=1)


def make_searchable(store: Store, *, wait: bool = True, stop: Callable[[], bool] = lambda: False) -> None:
    """Index the backlog: in the store, or in a temporary file if the store is read-only."""
    with store.read() as db:
        if store.is_read_only:
            index_backlog_temporarily(db, tokenize_texts)
        if store.is_read_only or backlog.is_empty(db, Task.SEARCH):
            return
    index_articles(store, wait=wait, stop=stop)


def ensure_indexed(store: Store, article_filter: ArticleFilter) -> None:
    """Call `make_searchable` if `article_filter` has a query. Call it before opening the read transaction."""
    if article_filter.query:
        make_searchable(store)


def rebuild_search_index(store: Store) -> int:
    """Discard the index, index every stored article again, and return the article count."""
    with store.lease(LEASE), store.write() as db:
        search.reset_index(db)
        article_count = backlog.count_pending(db, Task.SEARCH)
    index_articles(store)
    return article_count


@contextmanager
def run_background_indexer(store: Store) -> Iterator[None]:
    """Index the backlog in a thread until the block exits."""
    stop_event = threading.Event()

    def run_indexer() -> None:
        while not stop_event.is_set():
            try:
                make_searchable(store, wait=False, stop=stop_event.is_set)
            except StoreError as error:
                log.warning("%s", error)
            stop_event.wait(_POLL_INTERVAL_SECONDS)

    thread = threading.Thread(target=run_indexer, name="search index")
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
