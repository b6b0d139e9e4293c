"""`scrapy crawl wikipedia -a dump=DUMP`."""

import logging
from collections.abc import AsyncIterator
from dataclasses import fields
from typing import Annotated, Any

from pydantic import AfterValidator, PositiveInt, create_model
from scrapy import Spider, signals
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import run_in_thread

from storyfold.config.load import RESERVED_NAME, load_config
from storyfold.config.names import parse_language_code
from storyfold.crawler.arguments import parse_arguments
from storyfold.errors import InputError, StoryfoldError, format_error
from storyfold.logs import strip_control_characters
from storyfold.store.engine import Store
from storyfold.wikipedia.loader import load_dumps
from storyfold.wikipedia.options import LoadOptions

log = logging.getLogger(__name__)


_OPTION_TYPES = {
    "limit": PositiveInt | None,
    "language": Annotated[str, AfterValidator(parse_language_code)] | None,
}
_ARGUMENT_FIELDS: dict[str, Any] = {
    option.name: (_OPTION_TYPES.get(option.name, option.type), option.default)
    for option in fields(LoadOptions)
    if option.name not in ("show_progress_bars", "is_cancelled")
}
WikipediaArguments = create_model(
    "WikipediaArguments", dump=(str, ""), database=(str | None, None), **_ARGUMENT_FIELDS
)
"""The spider's `-a` arguments, which are the options of `storyfold wikipedia`."""


class WikipediaSpider(Spider):
    """Runs the dump loader, which writes to the store.

    It yields no items: Scrapy would spend minutes on two million, and hold them without back-pressure.
    """

    name = RESERVED_NAME

    def __init__(self, **arguments: str) -> None:
        super().__init__()
        self._arguments = arguments
        self._is_closed = False

    async def start(self) -> AsyncIterator[Any]:
        try:
            await run_in_thread(self._load_dump)
        except (StoryfoldError, OSError) as error:
            log.error("%s", strip_control_characters(format_error(error)))
            raise CloseSpider("failed", error=True) from None
        return
        yield

    def closed(self, reason: str) -> None:
        self._is_closed = True
        if reason != "finished":
            self.crawler.signals.connect(self._set_error_status, signals.engine_stopped)

    def _set_error_status(self) -> None:
        """Scrapy would exit with 0 after a signal, although the load is incomplete."""
        self.crawler.stats.set_value("finish_reason_error", True)

    def _load_dump(self) -> None:
        values = parse_arguments(WikipediaArguments, self._arguments).model_dump()
        dump, database = values.pop("dump"), values.pop("database")
        if not dump:
            raise InputError("name a dump: scrapy crawl wikipedia -a dump=eswiki")
        options = LoadOptions(**values, is_cancelled=lambda: self._is_closed)
        with Store(database) as store:
            result = load_dumps(store, [dump], lambda: load_config(required=False).settings, options)
        log.info("%s", strip_control_characters(str(result)))
        result.problems.raise_if_any()
