"""The base class of the spiders that request pages for a source."""

import asyncio
from collections.abc import Awaitable
from typing import Any, ClassVar, Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.defer import deferred_from_coro

from storyfold.config.load import Config
from storyfold.config.source import Source
from storyfold.crawler import settings as project
from storyfold.crawler.context import CrawlContext
from storyfold.crawler.exceptions import translate_error
from storyfold.crawler.middlewares.conditional_get import build_download
from storyfold.crawler.middlewares.robots import StoredRobotsMiddleware
from storyfold.errors import ConfigError, StoreError, StoryfoldError
from storyfold.formats.indexes import MAX_INDEX_BYTES
from storyfold.ingest.downloads import Download, Validators
from storyfold.ingest.failures import HostUnavailableError

CONFIG_PRIORITY = SETTINGS_PRIORITIES["project"] + 5
"""`settings.scrapy` overrides the project settings. `custom_settings` and `-s` override it."""

type Components = dict[str, dict[str, int | None]]


def enable_scrapy_log(settings: BaseSettings) -> None:
    """Log the stats, and all of Scrapy's messages if the user sets LOG_LEVEL."""
    if (settings.getpriority("LOG_LEVELS") or 0) <= SETTINGS_PRIORITIES["project"]:
        has_level = (settings.getpriority("LOG_LEVEL") or 0) > SETTINGS_PRIORITIES["project"]
        levels = {"scrapy": "DEBUG"} if has_level else {"scrapy.statscollectors": "INFO"}
        settings.set("LOG_LEVELS", settings.getdict("LOG_LEVELS") | levels)


class PoliteSpider(Spider):
    """A spider whose requests pass the address guard, robots.txt and the host throttle.

    Attributes
    ----------
    config : Config
        The contents of `sources.yaml`.
    source : Source or None
        The spider's source. A spider without one sets `meta["source"]` to a `Source` on each request.
    context : CrawlContext
        The state that all crawlers of the process share, including the store.
    components : dict
        The entries that are merged into Scrapy's component settings.
    """

    config: ClassVar[Config]
    source: ClassVar[Source | None] = None
    components: ClassVar[Components] = {
        "ADDONS": {
            "storyfold.crawler.twisted_compat.TwistedCompatAddon": 0,
            "storyfold.crawler.addons.DisabledComponentsAddon": 10_000,
        },
        "DOWNLOADER_MIDDLEWARES": {
            "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
            "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware": None,
            "scrapy.downloadermiddlewares.httpproxy.HttpProxyMiddleware": None,
            "storyfold.crawler.middlewares.address_guard.AddressGuardMiddleware": 50,
            "storyfold.crawler.middlewares.robots.StoredRobotsMiddleware": 100,
            "storyfold.crawler.middlewares.credentials.CredentialsMiddleware": 290,
            "storyfold.crawler.middlewares.conditional_get.ConditionalGetMiddleware": 450,
            "storyfold.crawler.middlewares.redirects.StubMetaRefreshMiddleware": 580,
            "storyfold.crawler.middlewares.content_length.GzipLengthMiddleware": 595,
            "storyfold.crawler.middlewares.redirects.RedirectCookiesMiddleware": 700,
            "storyfold.crawler.middlewares.address_guard.ExplicitProxyMiddleware": 750,
            "storyfold.crawler.middlewares.throttle.HostThrottleMiddleware": 950,
        },
        "DOWNLOAD_HANDLERS": dict(project.DOWNLOAD_HANDLERS),
        "EXTENSIONS": {"storyfold.crawler.extensions.shutdown.FastShutdownExtension": 0},
    }

    def __init__(self, *, context: CrawlContext, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.context = context
        self.closing = asyncio.Event()
        self.deadline: float | None = None
        self.error: StoryfoldError | None = None
        """The error that ended the crawl."""

    @classmethod
    def create_subclass(
        cls, config: Config, name: str | None = None, source: Source | None = None
    ) -> type[Self]:
        """Bind the class to a configuration, which Scrapy needs before it creates the spider."""
        return type(cls.__name__, (cls,), {"config": config, "name": name or cls.name, "source": source})

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        if settings["USER_AGENT"] == project.USER_AGENT:
            settings.set("USER_AGENT", cls.config.settings.user_agent, CONFIG_PRIORITY)
        try:
            settings.setdict(cls.config.settings.scrapy, CONFIG_PRIORITY)
        except (ValueError, TypeError) as error:
            raise ConfigError(f"settings.scrapy has an invalid value: {error}") from None
        if cls.source and "timeout" in cls.source.model_fields_set:
            settings.set("DOWNLOAD_TIMEOUT", cls.source.timeout, CONFIG_PRIORITY)
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        # `scrapy crawl` applies `-s` again after `update_settings`, which would replace the merged values.
        settings = crawler.settings
        for name, components in cls.components.items():
            settings.set(name, components | settings.getdict(name), settings.getpriority(name) or 0)
        return super().from_crawler(crawler, *args, **kwargs)

    def get_source(self, request: Request) -> Source:
        return request.meta.get("source") or self.source  # type: ignore[return-value]

    def get_middleware[Middleware](self, middleware_class: type[Middleware]) -> Middleware:
        if not (middleware := self.crawler.get_downloader_middleware(middleware_class)):
            raise ConfigError(f"DOWNLOADER_MIDDLEWARES must include {middleware_class.__name__}")
        return middleware

    async def download(self, request: Request) -> Response:
        """Return the response, with any status. Raise FetchError or HostUnavailableError if there is none."""
        try:
            return await request
        except HostUnavailableError, StoreError, ConfigError:
            raise
        except Exception as error:
            if self.closing.is_set():
                raise HostUnavailableError("the crawl was stopped") from error
            raise translate_error(error, request) from error

    async def download_index(
        self, url: str, validators: Validators | None = None, *, has_deadline: bool = False
    ) -> Download:
        meta = {
            "download_maxsize": max(MAX_INDEX_BYTES, self.settings.getint("DOWNLOAD_MAXSIZE")),
            "validators": validators,
            "deadline": self.deadline if has_deadline else None,
        }
        return build_download(await self.download(Request(url, meta=meta, dont_filter=True)))

    async def get_robots_sitemaps(self, url: str) -> list[str]:
        return (await self.get_middleware(StoredRobotsMiddleware).get_rules(Request(url))).sitemaps

    async def try_write[Result](self, write: Awaitable[Result]) -> Result | None:
        """Await a write to the store. If it fails, end the crawl with that error and return None."""
        try:
            return await write
        except StoreError as error:
            self.abort_crawl(error)
            return None

    def abort_crawl(self, error: StoryfoldError) -> None:
        self.error = self.error or error
        self.closing.set()
        deferred_from_coro(self.crawler.engine.close_spider_async(reason="failed", mode="fast", error=True))
