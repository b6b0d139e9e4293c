"""The model of an entry under `sources:`, which is a news site or a wiki."""

import re
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from storyfold.config.durations import parse_duration
from storyfold.config.values import (
    ConfigModel,
    Duration,
    Language,
    Line,
    Names,
    Strings,
    WebUrl,
    WebUrls,
    ZoneName,
    as_list,
)
from storyfold.urls import get_host, normalize_url

DEFAULT_RECHECKS = (timedelta(hours=1), timedelta(hours=5), timedelta(hours=18), timedelta(days=2))
_normalize_source_url = lru_cache(maxsize=4096)(normalize_url)


def _validate_regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"is not a regular expression: {error}") from None
    return pattern


def _validate_css(selector: str) -> str:
    from cssselect import HTMLTranslator, SelectorError  # most configurations have no selector

    try:
        HTMLTranslator().css_to_xpath(selector)
    except SelectorError as error:
        raise ValueError(f"is not a CSS selector: {error}") from None
    return selector


def _parse_seconds(value: object) -> object:
    """Convert a duration with a unit to seconds, and return any other value unchanged."""
    has_unit = isinstance(value, str) and value[:1].isdigit() and value.rstrip()[-1].isalpha()
    return parse_duration(value).total_seconds() if has_unit else value


def _parse_rechecks(value: object) -> object:
    return DEFAULT_RECHECKS if value is True else () if value is False else as_list(value)


Seconds = Annotated[float, BeforeValidator(_parse_seconds)]
Css = Annotated[str, AfterValidator(_validate_css)]
Regex = Annotated[str, AfterValidator(_validate_regex)]


class Selectors(ConfigModel):
    """CSS selectors for the fields that automatic extraction does not find."""

    body: Css | None = None
    title: Css | None = None
    published: Css | None = None
    image: Css | None = None


class Ignore(ConfigModel):
    """The paragraph-ignore table."""

    first: int = Field(default=0, ge=0)
    last: int = Field(default=0, ge=0)
    text: Strings = ()
    regex: Annotated[tuple[Regex, ...], BeforeValidator(as_list)] = ()
    css: Annotated[tuple[Css, ...], BeforeValidator(as_list)] = ()
    learn: bool = True
    """Also remove the learned boilerplate paragraphs."""


class SourceKeys(ConfigModel):
    """All keys of a source, each optional. This is also the model of `defaults:`."""

    url: WebUrl | None = None
    wikipedia: str | None = None
    """A wiki's name, or its dump's path or URL, in place of `url`."""
    title: Line | None = None
    groups: Names = ()
    feeds: WebUrls = ()
    sitemaps: WebUrls = ()
    listings: WebUrls = ()
    """Pages that link to new articles. With no feeds, sitemaps or listings, they are discovered."""
    language: Language | None = None
    timezone: ZoneName | None = None
    every: Duration = timedelta(minutes=10)
    delay: Seconds = Field(default=1, ge=0, le=3600)
    timeout: Seconds = Field(default=30, gt=0, le=300)
    private: bool = False
    proxy: WebUrl | None = None
    spider: Line | None = None
    """The import path of a subclass of `NewsSpider`."""
    rechecks: Annotated[tuple[Duration, ...], BeforeValidator(_parse_rechecks)] = DEFAULT_RECHECKS
    """The intervals between the successive fetches of a new article."""
    date_formats: Strings = ()
    selectors: Selectors = Selectors()
    ignore: Ignore = Ignore()


class Source(SourceKeys):
    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if not (self.url or self.wikipedia):
            raise ValueError("needs a `url`")
        if self.url and self.wikipedia:
            raise ValueError("has both `url` and `wikipedia`; a source is a site or a wiki")
        return self

    @property
    def host(self) -> str:
        """The host of `url`. Sources with the same host share its delay and lease."""
        return get_host(self.url or "")

    @property
    def home_url(self) -> str:
        """`url`, normalized and without credentials."""
        return _normalize_source_url(self.url) or ""

    @property
    def index_urls(self) -> tuple[str, ...]:
        """The configured feeds, sitemaps and listings, as written."""
        return (*self.feeds, *self.sitemaps, *self.listings)
