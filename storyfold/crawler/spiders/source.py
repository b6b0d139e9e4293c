"""The lifecycle of a source's spider: its arguments, and the start and end of each crawl."""

import asyncio
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any, ClassVar, Self

from pydantic import BaseModel, NonNegativeFloat, NonNegativeInt
from scrapy import signals
from scrapy.crawler import Crawler

from storyfold.config.source import Source
from storyfold.crawler.arguments import parse_arguments
from storyfold.crawler.context import CrawlContext
from storyfold.crawler.extensions.host_lease import HostLeaseExtension
from storyfold.crawler.pipelines.base import CrawlPipeline
from storyfold.crawler.signals import crawl_finished, crawl_started
from storyfold.crawler.spiders.base import Components, PoliteSpider, enable_scrapy_log
from storyfold.errors import ConfigError, StoreError, StoryfoldError
from storyfold.ingest.poll_schedule import is_due
from storyfold.ingest.results import MAX_PAGES, CrawlOptions, build_crawl_options
from storyfold.ingest.source_crawl import SourceCrawl
from storyfold.logs import strip_control_characters
from storyfold.store.crawl.health import Crawl
from storyfold.store.engine import Store

_ENGINE_POLL_SECONDS = 0.25  # the engine sends no signal after an item from `start`


class SourceArguments(BaseModel):
    """The spider's `-a` arguments, which are the options of `storyfold crawl`."""

    backfill: bool = False
    since: date | None = None
    until: date | None = None
    max_pages: NonNegativeInt = MAX_PAGES
    time_limit: NonNegativeFloat | None = None


class SourceSpider(PoliteSpider):
    """Runs one crawl, and then each that `restart_crawl` requests within `idle_timeout` seconds.

    Creating a crawler costs more CPU time than an unchanged poll, so the daemon reuses one.
    """

    source: ClassVar[Source]
    components: ClassVar[Components] = PoliteSpider.components | {
        "EXTENSIONS": PoliteSpider.components["EXTENSIONS"]
        | {
            "storyfold.crawler.extensions.host_lease.HostLeaseExtension": 10,
            "storyfold.crawler.extensions.source_health.SourceHealthExtension": 20,
        },
        "ITEM_PIPELINES": {"storyfold.crawler.pipelines.store.StorePipeline": 10_000},
    }

    def __init__(
        self,
        *,
        options: CrawlOptions,
        idle_timeout: float = 0,
        on_finished: Callable[[Any], object] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(**arguments)
        self.options, self._idle_timeout, self._on_finished = options, idle_timeout, on_finished
        self.is_standalone = False
        """Whether `scrapy crawl` started the spider, so that it must report its own failure."""
        self.has_started = self.has_scheduled_pages = False
        self.outcome: Crawl | None = None
        self.crawl: SourceCrawl
        self.pipeline: CrawlPipeline
        self._finish_task: asyncio.Task[None] | None = None
        self._restart: asyncio.Future[None] | None = None
        self._progress_event = asyncio.Event()

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        is_standalone = "context" not in kwargs
        if is_standalone:
            enable_scrapy_log(crawler.settings)
            kwargs = cls._convert_arguments(kwargs)
        spider = super().from_crawler(crawler, *args, **kwargs)
        spider.is_standalone = is_standalone
        crawler.signals.connect(spider.notify_progress, signals.scheduler_empty)
        return spider

    @classmethod
    def _convert_arguments(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """Validate the `-a` arguments. The class attributes of a user's subclass are arguments too."""
        user_classes = [
            each for each in cls.__mro__ if not each.__module__.startswith(("storyfold.", "scrapy."))
        ]
        names = [name for name in arguments if any(name in vars(each) for each in user_classes)]
        own_arguments = {name: arguments.pop(name) for name in names if name != "name"}
        try:
            options = build_crawl_options(
                cls.config.settings.zone, **parse_arguments(SourceArguments, arguments).model_dump()
            )
            return own_arguments | {"options": options, "context": CrawlContext(cls.config, Store())}
        except StoryfoldError as error:  # Scrapy would print a traceback
            sys.exit(f"error: {strip_control_characters(str(error))}")

    async def start(self) -> AsyncIterator[Any]:
        while True:
            try:
                if await self._start_crawl():
                    async for output in self.generate_requests():
                        yield output
                    self.has_scheduled_pages = True
                    await self.wait_until(self._is_idle)
            except (StoreError, ConfigError) as error:
                self.abort_crawl(error)
            await self.finish_crawl()
            if not await self._wait_for_restart():
                return

    def generate_requests(self) -> AsyncIterator[Any]:
        """Yield the requests and items of one crawl."""
        raise NotImplementedError

    async def _start_crawl(self) -> bool:
        """Return False if the host is leased elsewhere, or another process has just crawled the source."""
        lease = self.crawler.get_extension(HostLeaseExtension)
        if lease and not await lease.acquire_lease():
            return False
        with self.context.store.read() as db:
            crawl = SourceCrawl(db, self.name, self.source, self.options)
        if self.options.only_due and not is_due(self.source, crawl.health, datetime.now(UTC)):
            return False
        self.crawl, self.deadline, self.has_started = crawl, self.options.deadline, True
        self.crawler.signals.send_catch_log(crawl_started)
        return True

    async def finish_crawl(self) -> None:
        """Commit the rest, save the outcome and release the lease, once for each crawl."""
        self._finish_task = self._finish_task or asyncio.create_task(self._finish_crawl())
        await asyncio.shield(self._finish_task)

    async def _finish_crawl(self) -> None:
        try:
            if self.has_started:
                await self.pipeline.finish_crawl()
                await self.crawler.signals.send_catch_log_async(crawl_finished)
        finally:
            if lease := self.crawler.get_extension(HostLeaseExtension):
                lease.release_lease()
            if self._idle_timeout and self.crawler.engine.running and not self.error:
                self._restart = asyncio.get_running_loop().create_future()
            if self._on_finished:
                self._on_finished(self)

    async def _wait_for_restart(self) -> bool:
        if not self._restart:
            return False
        await asyncio.wait([self._restart], timeout=self._idle_timeout)
        restart, self._restart = self._restart, None
        return restart.done()

    def restart_crawl(self, options: CrawlOptions, on_finished: Callable[[Any], object]) -> bool:
        """Start another crawl. Return False if the spider is busy or closing."""
        if not self._restart or self._restart.done() or not self.crawler.engine.running:
            return False
        self.options, self._on_finished, self.outcome, self._finish_task = options, on_finished, None, None
        self.has_started = self.has_scheduled_pages = False
        self._restart.set_result(None)
        return True

    def is_downloading(self) -> bool:
        engine = self.crawler.engine
        return bool(
            engine.downloader.active or (engine.scheduler and engine.scheduler.has_pending_requests())
        )

    def _is_idle(self) -> bool:
        slot = self.crawler.engine.scraper.slot
        return not self.is_downloading() and bool(slot and slot.is_idle()) and not self.pipeline.is_committing

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Test `condition` whenever the engine has processed a request."""
        while not condition():
            self._progress_event.clear()
            self.pipeline.schedule_commit()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._progress_event.wait(), _ENGINE_POLL_SECONDS)

    def notify_progress(self) -> None:
        self._progress_event.set()
