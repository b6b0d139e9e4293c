"""Candidates for an article's visible date, excluding the current date and the dates of other articles."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from lxml import etree
from lxml.html import HtmlElement

from storyfold.extract.dates.lexicon import LATEST, PUBLISHED_LABEL, UPDATED_LABEL
from storyfold.extract.html.blocks import Block
from storyfold.extract.html.document import get_names, get_text_content
from storyfold.text import fold_text

UPDATE_NAME = re.compile(r"modif|updat|expir|revis", re.IGNORECASE)
MAX_DATE_DISTANCE = 200
"""The number of elements after the body in which a date with a label or a class is searched."""

_DATE_NAME = re.compile(
    r"(?<!candi)date|time(?!line|r)|publi(sh|ca)|posted|byline|meta|datum|fecha|data\b|vreme|created", re.I
)
_BOILERPLATE_NAME = re.compile(
    r"(?<![a-z])(related|teaser|recommend|popular|latest|ticker|masthead|menu|today|weather"
    r"|top[-_]?(bar|date|header|nav)|header[-_]?top|site[-_](header|footer)|current[-_]?date|td_data_time"
    r"|twitter|navigation|(prev|previous|next)[-_](post|article|next)|(post|nav)[-_](prev|next))",
    re.IGNORECASE,
)
# Directly after the headline, these often contain the byline itself.
_DISTANT_BOILERPLATE_NAME = re.compile(r"(?<![a-z])(comment|sidebar|caption)", re.IGNORECASE)
_COMMENT_LIST = re.compile(r"(?<![\w-])comment(?:s|-?list|-meta\w*|-body)?(?![a-z])", re.IGNORECASE)
_UPDATE_LABEL = re.compile(rf"\W*(?:(?:{LATEST}) |(?:fecha de|датум на) (?:ultima )?)?(?:{UPDATED_LABEL})")
_EXACT_TITLE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d|\d\d?\.\d\d?\.\d{4}")
_BOILERPLATE_TAGS = frozenset(["nav", "blockquote", "script", "style", "select", "head", "article"])
_DATELINE = re.compile(r"(?:[^\W\d]+,? ){0,2}\(?\d\d?\.\d\d?\.\d{4}")
_DURATION = re.compile(r"\d\d?:\d\d(:\d\d)?")  # a bare 02:15 is often a video's duration
_TIME = re.compile(r"\d\d?:\d\d(?i: ?[ap]\.?m\.?| ?h| uhr)?(?: [A-Z]{2,4}(?:[+-]\d\d?)?)?")
_BYLINE_NAME = re.compile(r"a[uv]th?or|meta|info|source", re.IGNORECASE)
_HEADINGS = ("h2", "h3", "h4", "h5")
_NON_ARTICLE_LINK = re.compile(
    r"^(?:#|mailto:|javascript:)|=https?[:%]|/(?:a[uv]th?or|[ck]ategor|tag|profil)", re.I
)
_NEXT_TEXT = etree.XPath("following::text()[normalize-space()][1]")
_TEXT_AFTER_LABEL = etree.XPath("(text()[1]/following::text()[normalize-space()][1])")
_WORD = re.compile(r"[^\W\d]{3,}")
_SENTENCE_END = re.compile(r"\w{4}[.!?]$")
_MAX_BYLINE_LENGTH = 120
_MAX_LABEL_LENGTH = 30
_MAX_BYLINE_WORDS = 6
# Maximum distances, in elements, of a byline from the headline and the first and last paragraphs.
_MAX_BEFORE, _MAX_AFTER_HEADLINE, _MAX_AFTER_BODY = 40, 200, 40
_HEADER_LENGTH = 70
"""The number of elements after the headline that are searched even if the body starts earlier."""
_MAX_SCANNED_ELEMENTS = 1000
_MIN_TEASER_LINK_LENGTH = 45
_PUBLISHED_LABEL = re.compile(rf"\b(?:{PUBLISHED_LABEL})")
_DATE_ATTRIBUTE = re.compile(r"date|time(?!out|r|zone)", re.IGNORECASE)
_MACHINE_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d.{0,25})?|1\d{9}(?:\d{3})?")
_PUBLISHED_ELEMENTS = etree.XPath("body//*[@pubdate or contains(@itemprop, 'datePublished')]")


def get_date_text(element: HtmlElement) -> str:
    """Return an element's machine-readable date, else its text."""
    for candidate in (element, *element.iter("time")):
        if value := candidate.get("datetime") or candidate.get("content"):
            return value
    if _EXACT_TITLE.match(title := element.get("title", "")):  # hAtom's, and the tooltip of "2 hours ago"
        return title
    return _get_attribute_date(element) or _get_spaced_text(element)


def _get_attribute_date(element: HtmlElement) -> str | None:
    """Return a timestamp that a script would render, such as `data-published-time`."""
    for name, value in element.items():
        if _MACHINE_DATE.fullmatch(value) and _DATE_ATTRIBUTE.search(name) and not UPDATE_NAME.search(name):
            return value
    return None


def _get_spaced_text(element: HtmlElement) -> str:
    return " ".join(" ".join(element.itertext()).split())  # the day and the time are often adjacent <span>s


def iter_byline_texts(root: HtmlElement, headline: HtmlElement | None, blocks: list[Block]) -> Iterator[str]:
    """Yield short texts near the headline or the ends of the body, by likelihood, with update dates last."""
    located = [block for block in blocks if block.path]
    prose = [block for block in located if len(block.text) > _MAX_BYLINE_LENGTH] or located[-1:]
    anchors = [] if headline is None else [headline]
    anchors += [block.element for block in (*prose[:1], *located[-1:])]
    if not anchors:
        yield from (get_date_text(element) for element in _PUBLISHED_ELEMENTS(root)[:1])
        return
    article_ancestors = {element for anchor in anchors for element in (anchor, *anchor.iterancestors())}
    elements = list(root.iter())
    indices = [elements.index(anchor) for anchor in anchors]
    header = set(elements[indices[0] : indices[0] + _HEADER_LENGTH // 2]) if headline is not None else set()
    if len(prose) > 1 and (body_end := indices[-1]) > indices[0]:
        header -= set(elements[body_end : indices[0] + _HEADER_LENGTH])
    times, updates = [], []
    for text, element in _iter_candidates(elements, indices):
        if len(text) > _MAX_BYLINE_LENGTH or _DURATION.fullmatch(text):
            continue
        if is_in_boilerplate(element, article_ancestors, is_near_headline=element in header):
            continue
        if _is_update(element, text):
            updates.append(text)
        elif _TIME.fullmatch(text):
            times.append(text)
        else:
            yield text
    yield from updates
    if prose and (dateline := _DATELINE.match(prose[0].text)):
        yield dateline[0]
    yield from times


def _iter_candidates(elements: list[HtmlElement], indices: list[int]) -> Iterator[tuple[str, HtmlElement]]:
    """Yield texts and their elements by decreasing evidence, which is markup, a label, then position.

    `indices` are the positions in `elements` of the headline, the first paragraph and the last, if found.
    """
    top, bottom = indices[0], indices[-1]
    body_start = indices[-2] if len(indices) > 1 else top + _MAX_BEFORE
    before_body = elements[top : min(max(body_start, top) + 1, top + _MAX_AFTER_HEADLINE)]
    before_body += elements[
        max(body_start - _MAX_BEFORE, top + _MAX_AFTER_HEADLINE if body_start > top else 0) : body_start
    ]
    # The first paragraph may be a lead that precedes the byline, or even the headline.
    header_end = max(min(top + _HEADER_LENGTH, bottom), top + _MAX_BEFORE // 2)
    after_lead = elements[top + len(before_body) : header_end]
    after_lead += elements[max(body_start + 1, header_end) : min(body_start + 8, bottom)]
    above = elements[max(0, top - _MAX_BEFORE) : top][::-1]
    below = elements[max(body_start, bottom - 3) : bottom + _MAX_AFTER_BODY]
    # A day without a time above the <article> may be the current date in the site header.
    article = next(elements[top].iterancestors("article"), None)
    inside_count = above.index(article) if article in above else len(above)
    outside = list(_iter_marked_dates(above[inside_count:]))
    parent = elements[top].getparent()
    siblings = [e for e in above if parent.tag != "body" and parent in e.iterancestors()]
    unmarked = before_body[1:] if len(indices) == 3 else before_body  # a headline may mention any date

    yield from _iter_marked_dates(chain(before_body, after_lead[: _MAX_BEFORE // 2], above[:inside_count]))
    yield from _iter_labelled_texts(chain(unmarked, after_lead))
    yield from _iter_marked_dates(after_lead[_MAX_BEFORE // 2 :])
    yield from ((text, element) for text, element in outside if ":" in text)
    yield from _iter_marked_dates(below)
    yield from ((text, e) for e in chain(unmarked, siblings) for text in _get_direct_texts(e))
    yield from _iter_labelled_texts(below)
    yield from _iter_marked_dates(_PUBLISHED_ELEMENTS(elements[0]))
    yield from _iter_standalone_texts(chain(after_lead[: _MAX_BEFORE // 2], above[: min(inside_count, 6)]))
    yield from ((text, element) for text, element in outside if ":" not in text)
    yield from (
        (text, e) for e in below if _BYLINE_NAME.search(get_names(e)) for text in _get_direct_texts(e)
    )
    yield from iter_publication_texts(
        elements[top : min(bottom + MAX_DATE_DISTANCE, top + _MAX_SCANNED_ELEMENTS)]
    )


def iter_publication_texts(elements: list[HtmlElement]) -> Iterator[tuple[str, HtmlElement]]:
    """Yield the texts that a class or a label marks as the publication date, with their elements."""
    yield from _iter_marked_dates(e for e in elements if "publish" in e.get("class", "").lower())
    yield from _iter_labelled_texts(elements)


def _iter_marked_dates(elements: Iterable[HtmlElement]) -> Iterator[tuple[str, HtmlElement]]:
    for element in filter(_has_date_markup, elements):
        yield (date := get_date_text(element)) + _get_following_time(element, date), element
        if element.tag == "time" and (text := _get_spaced_text(element)) != date:
            yield text, element  # `datetime` is often malformed


def _iter_labelled_texts(elements: Iterable[HtmlElement]) -> Iterator[tuple[str, HtmlElement]]:
    """Yield texts such as "Published 5 March", including those whose label is in a separate element."""
    for element in elements:
        label = (element.text or "").strip()
        texts = _get_direct_texts(element)
        if 0 < len(label) <= _MAX_LABEL_LENGTH and not texts and _PUBLISHED_LABEL.match(fold_text(label)):
            texts = [f"{label} {following.strip()}" for following in _TEXT_AFTER_LABEL(element)]
        yield from ((t, element) for t in texts if may_be_byline(t) and _PUBLISHED_LABEL.search(fold_text(t)))


def _iter_standalone_texts(elements: Iterable[HtmlElement]) -> Iterator[tuple[str, HtmlElement]]:
    """Yield the texts of leaf elements that may be a full date on a line of its own."""
    for element in elements:
        parent = element.getparent()
        if len(element) or parent is None or element.tag == "li" or parent.tag in ("li", "tr"):
            continue
        is_inline = element.tag not in ("p", "div") and (
            (element.tail or "").strip() or (parent.text or "").strip()
        )
        for text in () if is_inline else _get_direct_texts(element):
            if len(_WORD.findall(text)) <= 3 and re.search(r"(?:19|20)\d\d", text):
                yield text, element


def _get_following_time(element: HtmlElement, date: str) -> str:
    """Return the time in a separate element after `element`, preceded by a space, if `date` has none."""
    for text in _NEXT_TEXT(element) if ":" not in date else ():
        if _TIME.fullmatch(text.strip()) and text.is_text and _has_date_markup(text.getparent()):
            return f" {text.strip()}"
    return ""


def _has_date_markup(element: HtmlElement) -> bool:
    if element.tag == "time":
        return True
    if len(element) >= 12:
        return False
    return bool(
        _DATE_NAME.search(get_names(element)) or ("-" in element.tag and _DATE_NAME.search(element.tag))
    )


def _get_direct_texts(element: HtmlElement) -> list[str]:
    """Return the direct text nodes of `element` that may be a byline."""
    texts = [element.text, *(child.tail for child in element[:10])]
    return list(filter(may_be_byline, (" ".join(text.split()) for text in texts if text)))


def may_be_byline(line: str) -> bool:
    """Return True if `line` is short, contains a number and is not a sentence."""
    if len(line) > _MAX_BYLINE_LENGTH or not re.search(r"\d", line):
        return False
    return len(_WORD.findall(line)) <= (1 if _SENTENCE_END.search(line) else _MAX_BYLINE_WORDS)


def _is_update(element: HtmlElement, text: str) -> bool:
    names = f"{element.get('class', '')} {element.get('itemprop', '')}"
    if UPDATE_NAME.search(names) and "publish" not in names:
        return True
    return _UPDATE_LABEL.match(fold_text(text)) is not None


def is_in_boilerplate(
    element: HtmlElement, article_ancestors: set[HtmlElement], *, is_near_headline: bool = False
) -> bool:
    """Return True if an ancestor of `element` that does not contain the article is site boilerplate."""
    for depth, ancestor in enumerate(chain([element], element.iterancestors())):
        if ancestor in article_ancestors:
            break
        tag, names = ancestor.tag, get_names(ancestor)
        if is_near_headline and depth == 0 and element.tag in ("time", "p"):
            continue
        if tag in _BOILERPLATE_TAGS or _BOILERPLATE_NAME.search(names):
            return True
        if depth <= 3 and _has_teaser_link(ancestor, element):
            return True
        is_caption = tag in ("figure", "figcaption") or "wp-caption" in names
        if (
            is_near_headline
            and not (is_caption and element.tag != "time")
            and not _COMMENT_LIST.search(names)
        ):
            continue
        if tag == "figcaption" or _DISTANT_BOILERPLATE_NAME.search(names):
            return True
        if (
            tag in ("header", "footer", "aside")
            and next(ancestor.iterancestors("article", "main"), None) is None
        ):
            return True
    return False


def _has_teaser_link(container: HtmlElement, element: HtmlElement) -> bool:
    """Return True if `container` is small and links a headline, to which `element` then belongs."""
    descendants = list(islice(container.iter(), 25))
    if len(descendants) == 25:
        return False
    for link in (descendant for descendant in descendants if descendant.tag == "a"):
        length = len(get_text_content(link))
        if link is element or link in element.iterancestors():
            length -= len(get_text_content(element))
        is_heading = link.getparent().tag in _HEADINGS or next(link.iter(*_HEADINGS), None) is not None
        is_page_link = not _NON_ARTICLE_LINK.search(link.get("href", "#"))
        if is_page_link and length >= _MIN_TEASER_LINK_LENGTH // (2 if is_heading else 1):
            return True
    return False
