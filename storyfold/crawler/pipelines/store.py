"""The pipeline that writes to the store."""

import asyncio
import logging
import time
from collections.abc import Sized
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from twisted.python.failure import Failure

from storyfold.crawler.items import ArticleItem
from storyfold.crawler.pipelines.base import CrawlPipeline
from storyfold.errors import StoreError
from storyfold.extract.html.layout import Layout
from storyfold.ingest import frontier
from storyfold.ingest.boilerplate import MIN_TRAINING_ARTICLE_COUNT
from storyfold.ingest.failures import FailureKind, FetchError
from storyfold.ingest.polling import PolledIndex
from storyfold.ingest.source_crawl import PageBatch
from storyfold.ingest.storage import PageResult
from storyfold.messages import format_count
from storyfold.store.articles import SaveOutcome
from storyfold.store.crawl import queue
from storyfold.store.crawl.queue import PageRecord, PageState

MAX_BATCH_SIZE = 100
MAX_BATCH_SECONDS = 1.0
MAX_BULK_BATCH_SECONDS = 4.0
"""Applies while `MIN_BULK_REQUESTS` are scheduled. A transaction costs as much as storing five articles."""
MIN_BULK_REQUESTS = 20
LAYOUT_LIFETIME_SECONDS = 3600
"""A reloaded layout checks its first page against trafilatura, which detects a redesign."""
_PROGRESS_INTERVAL_SECONDS = 5

log = logging.getLogger(__name__)


class StorePipeline(CrawlPipeline):
    """Commits articles in batches, together with their queue rows. An item is exported after its commit."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._batch = PageBatch()
        self._futures: list[asyncio.Future[PageResult]] = []
        self._timer: asyncio.TimerHandle | None = None
        self._commit_task: asyncio.Task[None] | None = None
        self._training_threshold = MIN_TRAINING_ARTICLE_COUNT
        self._queued_count = 0
        self._last_progress_time = time.monotonic()
        crawler.signals.connect(self._handle_item_dropped, signals.item_dropped)
        crawler.signals.connect(self._handle_item_error, signals.item_error)

    async def add_index(self, polled: PolledIndex) -> None:
        if polled.cursor and self.crawl.progress.index_count == 1:
            await self.context.run_transaction(queue.requeue_failed_pages, self.spider.name)
        if polled.archive_entries:
            count = format_count(len(polled.archive_entries), "undated page")
            log.info("%s: %s left for --backfill", self.spider.name, count)
        if polled.entries or polled.archive_entries or polled.cursor:
            self._queued_count += await self.context.run_transaction(
                frontier.enqueue_index, polled, datetime.now(UTC)
            )
            self._log_progress()
        else:
            self.crawl.unchanged_indexes.append(polled.state)

    def select_pages(self) -> list[PageRecord]:
        with self.context.store.read() as db:
            return self.crawl.select_pages(db)

    def load_layout(self) -> Layout:
        cache, name, now = self.context.layout_cache, self.spider.name, time.monotonic()
        layout, loaded = cache.get(name, (None, now))
        stored = self.crawl.cleaner.learning.layout
        if not layout or now - loaded > LAYOUT_LIFETIME_SECONDS or layout.to_json() != stored:
            cache[name] = layout, _ = super().load_layout(), now
        return layout

    def add_failure(self, record: PageRecord, error: FetchError) -> None:
        super().add_failure(record, error)
        self._batch.failures.append((record, error))
        self.schedule_commit()

    def add_unmodified(self, record: PageRecord) -> None:
        self._batch.unmodified.append(record)
        self.schedule_commit()

    def add_dropped(self, record: PageRecord, reason: str) -> None:
        state = PageState.DONE if record.article_id else PageState.GIVEN_UP
        self._batch.skipped.append(replace(record, state=state, error=reason, attempts=1, recheck_at=None))
        self.schedule_commit()

    def _handle_item_dropped(self, item: Any) -> None:
        if pending := self._pending_items.pop(ItemAdapter(item).get("page_key", ""), None):
            self.add_dropped(pending[0].record, "an item pipeline dropped the article")

    def _handle_item_error(self, item: Any, failure: Failure) -> None:
        if pending := self._pending_items.pop(ItemAdapter(item).get("page_key", ""), None):
            record, reason = pending[0].record, f"an item pipeline raised {failure.value!r}"
            self.add_failure(record, FetchError(record.url, reason, FailureKind.TRANSIENT))

    async def process_item(self, item: Any) -> Any:
        fetched = self._pop_page(item)
        if skipped := self.crawl.skip_out_of_period(fetched):
            self._batch.skipped.append(skipped)
            self.schedule_commit()
            raise DropItem("the article is outside `since` and `until`")
        self._batch.fetched.append(fetched)
        self._futures.append(future := asyncio.get_running_loop().create_future())
        self.schedule_commit()
        result = await future
        if not result.article or (fetched.record.is_recheck and result.outcome is SaveOutcome.UNCHANGED):
            raise DropItem(result.error.reason if result.error else "the store is unchanged")
        if isinstance(item, ArticleItem):
            item.url, item.text = result.article.url, result.article.text
        return item

    def schedule_commit(self) -> None:
        if not self._batch or self._commit_task:
            return
        if self._is_batch_complete():
            self._start_commit()
        elif not self._timer:
            scheduler = self.crawler.engine.scheduler
            is_bulk = isinstance(scheduler, Sized) and len(scheduler) >= MIN_BULK_REQUESTS
            delay = MAX_BULK_BATCH_SECONDS if is_bulk else MAX_BATCH_SECONDS
            self._timer = asyncio.get_running_loop().call_later(delay, self._start_commit)

    def _is_batch_complete(self) -> bool:
        spider, fetched = self.spider, self._batch.fetched
        # Each item keeps its response in memory, and Scrapy pauses downloads at RESPONSE_MAX_ACTIVE_SIZE.
        max_size = self.crawler.settings.getint("RESPONSE_MAX_ACTIVE_SIZE")
        return (
            len(self._batch) >= MAX_BATCH_SIZE
            or 0 < max_size * 0.75 <= self.crawler.engine.response_active_size
            or (spider.has_scheduled_pages and not spider.is_downloading())
            or self._is_training_due(len(fetched))
            or bool(fetched and fetched[-1].page.refetch)
        )

    def _is_training_due(self, uncommitted_count: int) -> bool:
        """A new site is learned early, so that most of its articles are cleaned only once."""
        learning = self.crawl.cleaner.learning
        return not learning.repeated and learning.unlearned + uncommitted_count >= self._training_threshold

    def _start_commit(self) -> asyncio.Task[None]:
        if self._timer:
            self._timer.cancel()
        batch, futures = self._batch, self._futures
        self._batch, self._futures, self._timer = PageBatch(), [], None
        self._commit_task = asyncio.create_task(self._commit_batch(batch, futures))
        self.is_committing = True
        return self._commit_task

    async def _commit_batch(self, batch: PageBatch, futures: list[asyncio.Future[PageResult]]) -> None:
        crawl, context, spider = self.crawl, self.context, self.spider
        results = [PageResult() for _ in futures]
        try:
            if hasattr(spider, "layout"):
                crawl.cleaner.learning.layout = spider.layout.to_json()
            results, requeued = await context.run_transaction(crawl.save_batch, batch)
            for fetched, result in zip(batch.fetched, results, strict=True):
                crawl.add_result(fetched, result)
            if self._is_training_due(0):
                self._training_threshold *= 8
                await context.run_in_writer(crawl.cleaner.learn_from_store, context.store)
            if self.crawler.engine.running:
                for request in spider.generate_page_requests(requeued):
                    if isinstance(request, Request):
                        self.crawler.engine.crawl(request)
            self._log_progress()
        except StoreError as error:
            spider.abort_crawl(error)
        except Exception as error:  # no site's data may end the crawl of other sources
            failure = FetchError(crawl.source.home_url, f"storing pages failed ({error!r})", FailureKind.PAGE)
            crawl.progress.page_errors.append(failure)
        finally:
            for future, result in zip(futures, results, strict=True):
                future.set_result(result)
            self._commit_task, self.is_committing = None, False
            self.schedule_commit()
            spider.notify_progress()

    def _log_progress(self) -> None:
        now, progress = time.monotonic(), self.crawl.progress
        if self.crawl.options.backfill and now - self._last_progress_time >= _PROGRESS_INTERVAL_SECONDS:
            self._last_progress_time = now
            log.info(
                "%s: backfill: %s read, %s queued, %s stored",
                self.spider.name,
                format_count(progress.index_count, "index", "indexes"),
                format_count(self._queued_count, "page"),
                format_count(progress.outcomes.total(), "article"),
            )

    async def finish_crawl(self) -> None:
        while self._commit_task or self._batch:
            await asyncio.wait([self._commit_task or self._start_commit()])
        await super().finish_crawl()
        if not (self.spider.closing.is_set() or self.context.is_stopping):
            await self.spider.try_write(self._clean_stored_articles())

    async def _clean_stored_articles(self) -> None:
        cleaner, context, options = self.crawl.cleaner, self.context, self.crawl.options
        if cleaner.learning.unlearned and (
            not options.only_due
            or (self.crawl.progress.outcomes and cleaner.has_enough_unlearned(context.store))
        ):
            await context.run_in_writer(cleaner.learn_from_store, context.store)
        while cleaner.needs_cleaning and await context.run_in_writer(
            cleaner.clean_stored_batch, context.store
        ):
            if context.is_stopping or (options.deadline is not None and time.monotonic() >= options.deadline):
                return
