"""Inline HTML that pages repeat for every article. As filters, they cost a fifth of what macros do."""

from datetime import date, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Protocol

from markupsafe import Markup, escape

from storyfold.report.formatting import format_date, sanitize_link
from storyfold.report.snippets import truncate_text

if TYPE_CHECKING:
    from storyfold.report.site import Site
    from storyfold.store.views.articles import ArticleCard
    from storyfold.store.views.topics import TopicMember

HEADLINE_LENGTH = 160


class _Published(Protocol):
    @property
    def published(self) -> datetime | None: ...
    @property
    def published_day(self) -> date | None: ...


@lru_cache(maxsize=256)
def render_language_attributes(language: str | None) -> Markup:
    return Markup(' dir="auto" lang="{}"').format(language) if language else Markup(' dir="auto"')


def render_link(text: str, url: str | None) -> Markup:
    """Return `text` as a link to another site, or as plain text if `url` is missing or unsafe."""
    if not (href := sanitize_link(url)):
        return escape(text)
    return Markup(f'<a href="{escape(href)}" rel="noopener noreferrer nofollow">{escape(text)}</a>')


def render_headline(headline: str, url: str | None, language: str | None) -> Markup:
    link = render_link(truncate_text(headline, HEADLINE_LENGTH) or "Untitled", url)
    return Markup(f"<span{render_language_attributes(language)}>{link}</span>")


def render_article_link(article: ArticleCard) -> Markup:
    return render_headline(article.headline, article.url, article.lang)


def render_snippet(text: str, language: str | None) -> Markup:
    attributes = render_language_attributes(language)
    return Markup(f'<p class="snippet"{attributes}>{escape(text)}</p>' if text else "")


def render_age(time: datetime, site: Site) -> Markup:
    return _render_time(time, site.format_age(time))


def render_time(time: datetime, site: Site) -> Markup:
    """Midnight is left out, as many sites give it in place of an unknown time."""
    local = site.convert_to_local(time)
    time_of_day = f", {local.hour:02}:{local.minute:02}" if local.hour or local.minute else ""
    return _render_time(time, format_date(local.date()) + time_of_day)


def render_published(article: _Published, site: Site, relative: bool = False) -> Markup:
    """A date without a time of day is shown without one."""
    if article.published_day:
        return _render_time(article.published_day, format_date(article.published_day))
    if article.published:
        return (render_age if relative else render_time)(article.published, site)
    return Markup("undated")


def render_topic_member(member: TopicMember, site: Site, language: str | None) -> Markup:
    """`language` is None for a wiki, whose pages are listed without a source and date."""
    headline = render_headline(member.title, member.url, language)
    if not language:
        return headline
    source = escape(site.get_source_title(member.source))
    published = f", {render_published(member, site)}" if member.published else ""
    return Markup(f'{headline} <span class="meta"><bdi>{source}</bdi>{published}</span>')


def _render_time(time: date, text: str) -> Markup:
    return Markup(f'<time datetime="{time.isoformat()}">{text}</time>')
