"""Extraction of all fields of an article from its page, which is parsed once."""

from dataclasses import dataclass, field
from datetime import date, datetime, time
from html import escape
from itertools import islice
from typing import TYPE_CHECKING

from lxml.html import HtmlElement

from storyfold.extract.dates.parser import DateParser, normalize_language
from storyfold.extract.dates.phrases import ParsedDate
from storyfold.extract.html.blocks import Block, get_path, split_blocks
from storyfold.extract.html.body import extract_generic_body
from storyfold.extract.html.body_repair import prepare_tree, remove_duplicate_blocks, repair_body
from storyfold.extract.html.byline import get_date_text, may_be_byline
from storyfold.extract.html.credits import find_author, find_section
from storyfold.extract.html.document import (
    encode_utf8,
    get_text_content,
    parse_html,
    parse_utf8,
    resolve_url,
    select,
)
from storyfold.extract.html.image import find_image, get_image_url
from storyfold.extract.html.layout import Body, Layout
from storyfold.extract.html.pagination import find_next_page
from storyfold.extract.html.paragraphs import Paragraph, convert_to_paragraphs, needs_document
from storyfold.extract.html.published import DateCandidate, DateEvidence
from storyfold.extract.html.structured import Candidate, StructuredMetadata
from storyfold.extract.html.template import is_prose
from storyfold.extract.html.title import Headline, find_title, lacks_title
from storyfold.extract.language import detect_language

if TYPE_CHECKING:
    from storyfold.config.source import Source

MAX_PAGE_COUNT = 50
"""The maximum number of pages of one article."""
_PAGINATION_SCOPE_DEPTH = 4
_MAX_PLACEHOLDER_LENGTH = 3000


@dataclass(slots=True, frozen=True)
class IndexHints:
    """The metadata of a page in its feed or news sitemap."""

    title: str | None = None
    published: datetime | None = None
    image: str | None = None
    redirected: bool = False
    """The listed URL redirected to another page, so a placeholder may have any length."""
    published_day: date | None = None
    author: str | None = None
    section: str | None = None


@dataclass(slots=True, kw_only=True)
class Page:
    """An extracted article, before any ignore rule is applied."""

    title: str = ""
    paragraphs: list[Paragraph] = field(default_factory=list)
    published: datetime | None = None
    published_day: date | None = None
    """Set only if the time is unknown. `published` is then the start of this day."""
    image: str | None = None
    lang: str | None = None
    author: str | None = None
    section: str | None = None
    canonical: str | None = None
    next_url: str | None = None
    """The next page of a multi-page article. See `append_next_page`."""
    page_urls: list[str] = field(default_factory=list)
    """The URLs of the pages extracted so far."""
    origins: dict[str, str] = field(default_factory=dict)
    """The origin of each of `title`, `text`, `published`, `image`, `lang`, `author` and `section`."""
    is_placeholder: bool = False
    """The page is not the article that the feed listed, but a consent, login or error page."""
    is_media: bool = False
    """The article is a video, audio or gallery without prose. Its text is its description, if any."""
    layout_changed: bool = False
    """This page showed that the site has been redesigned."""
    refetch: list[str] = field(default_factory=list)
    """The URLs of earlier pages that may have been extracted wrongly because of the redesign."""

    @property
    def is_dated(self) -> bool:
        """Whether the page itself has a date, which articles do and placeholders do not."""
        return self.origins.get("published", "feed") != "feed"

    @property
    def text(self) -> str:
        return "\n".join(paragraph.text for paragraph in self.paragraphs if not paragraph.boilerplate_reason)


def extract_article(
    html: str | bytes, url: str, *, lang: str | None = None, timezone: str | None = None
) -> Page:
    """Extract an article from a page of any site.

    Parameters
    ----------
    html : str or bytes
        The page. Bytes are decoded by their byte order mark or `<meta>` charset.
    url : str
        The page's URL, against which relative URLs are resolved. Nothing is downloaded.
    lang : str, optional
        The language tag of the page, such as "mk". By default, it is detected from the text.
    timezone : str, optional
        The IANA name of the zone for a time that specifies none. The default is UTC.

    Returns
    -------
    Page
        With the attributes `title`, `text`, `published`, `published_day`, `image`, `lang`, `author`,
        `section`, `canonical` and `next_url`. A missing field is None, or "" for `title` and `text`.
        `origins` maps each extracted field to the part of the page that provided it.

    Raises
    ------
    InputError
        If the page exceeds a size or nesting limit, or `timezone` is not an IANA zone name.
    """
    extractor = _PageExtractor(parse_html(html), url, IndexHints())
    page = extractor.page
    extractor.set_generic_body()
    extractor.set_language(lang)
    parser = DateParser(lang=lang or page.lang, timezone=timezone, now=None)
    extractor.set_published(parser)
    if page.published and not page.published_day:  # a crawl skips this, because the store keeps UTC
        page.published = extractor.get_date_evidence(parser).convert_to_page_offset(page.published)
    extractor.set_other_fields()
    return page


def extract_page(
    html: str | bytes,
    url: str,
    source: Source,
    layout: Layout,
    *,
    hints: IndexHints | None = None,
    now: datetime | None = None,
    content_type: str | None = None,
) -> Page:
    """Extract an article of a configured source, fetched at `now`. The page updates `layout`."""
    selectors = source.selectors
    extractor = _extract_source_body(
        encode_utf8(html, content_type), url, hints or IndexHints(), source, layout
    )
    extractor.set_language(source.language)
    extractor.set_published(_create_date_parser(extractor.page, source, now), selectors.published)
    extractor.set_other_fields(selectors.image)
    extractor.page.is_placeholder = extractor.is_placeholder()
    return extractor.page


def append_next_page(
    page: Page,
    html: str | bytes,
    url: str,
    source: Source,
    layout: Layout,
    *,
    content_type: str | None = None,
) -> None:
    """Append the new paragraphs of the response for `page.next_url` to `page`, and update `next_url`."""
    extractor = _extract_source_body(
        encode_utf8(html, content_type), url, IndexHints(page.title), source, layout
    )
    known_texts = {paragraph.text for paragraph in page.paragraphs}
    new_paragraphs = [p for p in extractor.page.paragraphs if p.text not in known_texts]
    page.paragraphs += new_paragraphs
    page.page_urls.append(url)
    page.layout_changed |= extractor.page.layout_changed
    page.refetch += extractor.page.refetch
    page_count = len(page.page_urls)
    if new_paragraphs and page_count < MAX_PAGE_COUNT:
        page.next_url = extractor.find_next_page(page.page_urls[0], page_count + 1)
    else:
        page.next_url = None


def extract_feed_entry(
    html: str, url: str, source: Source, hints: IndexHints, *, now: datetime | None = None
) -> Page:
    """Build an article from `html`, the content of a feed entry, and the entry's metadata in `hints`."""
    root = parse_html(f"<title>{escape(hints.title or '')}</title><body>{html}")
    extractor = _PageExtractor(root, url, hints)
    page = extractor.page
    if hints.title:
        page.title, page.origins["title"] = hints.title, "feed"
    blocks = [block for block in split_blocks(root, " html") if is_prose(block) and not block.hidden_path]
    extractor.set_body(Body(blocks, "feed"), source.ignore.css)
    extractor.set_language(source.language)
    extractor.set_published(_create_date_parser(page, source, now))
    extractor.set_other_fields()
    page.next_url = None
    return page


def _extract_source_body(
    data: bytes, url: str, hints: IndexHints, source: Source, layout: Layout
) -> _PageExtractor:
    """Extract the title and body. A trusted template needs no static fragments, but trafilatura does."""
    fragments = layout.static_fragments
    reduced_data = fragments.remove_from(data)
    extractor = _PageExtractor(parse_utf8(reduced_data), url, hints, source.selectors.title)
    if body := extractor.select_body(source.selectors.body):
        extractor.set_body(body, source.ignore.css)
        return extractor
    prepare_tree(extractor.heading, url)
    if body := layout.apply_template(extractor.root, url, extractor.metadata):
        # The user's selectors may depend on any element.
        if extractor.heading is not None and body.blocks and not _has_selectors(source):
            fragments.add_page(data, extractor.root, [extractor.heading, *(b.element for b in body.blocks)])
    else:
        if reduced_data is not data:
            extractor = _PageExtractor(parse_utf8(data), url, hints, source.selectors.title)
            prepare_tree(extractor.heading, url)
        body = layout.verify_body(extractor.root, url, extractor.metadata)
    searches_state = body.origin == "trafilatura" or layout.has_embedded_bodies
    body = extractor.repair_body(body, searches_state=searches_state)
    layout.has_embedded_bodies |= body.origin == "embedded data"
    extractor.set_body(body, source.ignore.css)
    return extractor


def _has_selectors(source: Source) -> bool:
    return any(map(needs_document, source.ignore.css)) or any(vars(source.selectors).values())


def _create_date_parser(page: Page, source: Source, now: datetime | None) -> DateParser:
    return DateParser(lang=page.lang, timezone=source.timezone, now=now, formats=source.date_formats)


class _PageExtractor:
    """Fills a `Page` field by field. If a selector matches nothing, the default extraction applies."""

    def __init__(
        self, root: HtmlElement, url: str, hints: IndexHints, title_selector: str | None = None
    ) -> None:
        self.root, self.url, self.hints = root, url, hints
        self.metadata = StructuredMetadata(root)
        self.base_url = resolve_url(url, self.metadata.base) or url
        canonical = resolve_url(self.base_url, self.metadata.links.get("canonical", ""))
        self.page = Page(canonical=canonical, page_urls=[url])
        self.blocks: list[Block] = []
        self.embedded_date = ""
        selected = (Headline(get_text_content(e), "selector", e) for e in self._select(title_selector))
        headline = next((h for h in selected if h.text), None) or find_title(root, self.metadata, hints.title)
        self.heading = headline.element if headline else None
        if headline:
            self.page.title, self.page.origins["title"] = headline.text, headline.origin

    def _select(self, css: str | None) -> list[HtmlElement]:
        return select(self.root, css) if css else []

    def set_generic_body(self) -> None:
        prepare_tree(self.heading, self.url)
        blocks = extract_generic_body(self.root, self.url, self.metadata.description).blocks
        self.set_body(self.repair_body(Body(blocks, "trafilatura"), searches_state=True))

    def select_body(self, css: str | None) -> Body | None:
        parts = self._select(css)
        part_set = set(parts)
        outermost = [part for part in parts if part_set.isdisjoint(part.iterancestors())]
        blocks = [block for part in outermost for block in split_blocks(part, get_path(part))]
        return Body(blocks, "selector") if blocks else None

    def repair_body(self, body: Body, *, searches_state: bool) -> Body:
        page = self.page
        repaired = repair_body(
            body.blocks,
            self.root,
            self.url,
            self.metadata,
            self.heading,
            page.title,
            searches_state=searches_state,
        )
        self.embedded_date, page.is_media = repaired.published, repaired.is_media
        if repaired.title and self.heading is None:
            page.title, page.origins["title"] = repaired.title, repaired.origin
        return body._replace(blocks=repaired.blocks, origin=repaired.origin or body.origin)

    def set_body(self, body: Body, ignored_css: tuple[str, ...] = ()) -> None:
        page, blocks = self.page, body.blocks
        blocks = [block for block in blocks[:3] if block.text != page.title] + blocks[3:]
        self.blocks = remove_duplicate_blocks(blocks)
        page.paragraphs = convert_to_paragraphs(self.blocks, {css: self._select(css) for css in ignored_css})
        page.layout_changed, page.refetch = body.layout_changed, list(body.refetch)
        if self.blocks:
            page.origins["text"] = body.origin

    def set_language(self, configured: str | None) -> None:
        # <html lang> is ignored, because many sites keep their theme's default `en-US`.
        configured = normalize_language(configured)
        self.page.lang = configured or detect_language(f"{self.page.title}\n{self.page.text}")
        if self.page.lang:
            self.page.origins["lang"] = "source" if configured else "text"

    def set_published(self, parser: DateParser, css: str | None = None) -> None:
        dates = (
            parser.parse(get_date_text(e)) or parser.parse(get_text_content(e)) for e in self._select(css)
        )
        selected = next((DateCandidate(parsed, "selector") for parsed in dates if parsed), None)
        if not (candidate := selected or self.get_date_evidence(parser).select_date()):
            return
        page, published = self.page, candidate.parsed.value
        self._mark_byline(parser, published)
        if not candidate.parsed.has_time:
            published = published.replace(hour=0, minute=0, second=0, microsecond=0)
            page.published_day = published.date()
        page.published, page.origins["published"] = published, candidate.origin

    def _mark_byline(self, parser: DateParser, published: datetime) -> None:
        """Mark a byline that trafilatura included in the body, as it often does in short articles."""
        paragraphs = self.page.paragraphs
        for index, paragraph in enumerate(paragraphs[:-1][:2]):
            parsed = parser.parse(paragraph.text) if may_be_byline(paragraph.text) else None
            if parsed and (
                abs(parsed.value - published).days == 0 or parsed.value.time() == published.time()
            ):
                paragraphs[index] = paragraph._replace(boilerplate_reason="the byline")

    def get_date_evidence(self, parser: DateParser) -> DateEvidence:
        hint = None
        if self.hints.published:
            value = self.hints.published.astimezone(parser.now.tzinfo)
            has_time = not self.hints.published_day and value.time() != time.min
            hint = ParsedDate(value, has_time, has_time)
        return DateEvidence(
            parser, self.root, self.url, self.metadata, hint, self.heading, self.blocks, self.embedded_date
        )

    def set_other_fields(self, image_css: str | None = None) -> None:
        page, hints = self.page, self.hints
        urls = (resolve_url(self.base_url, get_image_url(element)) for element in self._select(image_css))
        image = next((Candidate(url, "selector") for url in urls if url), None) or find_image(
            self.metadata, hints.image, self.heading, self.blocks, self.base_url
        )
        if image:
            page.image, page.origins["image"] = image
        if author := find_author(self.metadata, hints.author, self.heading):
            page.author, page.origins["author"] = author
        if section := find_section(self.metadata, hints.section, self.heading, page.title):
            page.section, page.origins["section"] = section
        page.next_url = self.find_next_page(self.url, 2) if self.blocks else None

    def find_next_page(self, first_url: str, number: int) -> str | None:
        # Most links of a page are in its header and footer, so only those near the body are searched.
        element = self.blocks[len(self.blocks) // 2].element
        scope = [element, *islice(element.iterancestors(), _PAGINATION_SCOPE_DEPTH)][-1]
        return find_next_page(scope, self.metadata.links.get("next", ""), self.base_url, first_url, number)

    def is_placeholder(self) -> bool:
        """Return True for an undated page that does not contain the title under which the feed listed it."""
        page, title = self.page, self.hints.title
        if page.is_dated or not (self.hints.redirected or 0 < len(page.text) <= _MAX_PLACEHOLDER_LENGTH):
            return False
        if page.origins.get("title") != "feed" and not lacks_title(page.title, title):
            return False
        metadata_titles = [self.metadata.get_meta("og:title", "twitter:title"), self.metadata.description]
        return lacks_title(" ".join([*metadata_titles, page.text, *self.root.itertext()]), title)
