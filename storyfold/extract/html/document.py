"""HTML parsing with size limits, and accessors for the parsed tree."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from lxml import etree
from lxml.html import HtmlElement
from w3lib.encoding import html_to_unicode, http_content_type_encoding

from storyfold.errors import InputError

MAX_BYTES = 10_000_000
MAX_ATTRIBUTES = 10_000
MAX_DEPTH = 255
"""libxml2's own limit, past which it drops the rest of the page."""

_STRIDE = 16_384
_OVERSIZED_TAG = re.compile(
    rb"""<[a-zA-Z][^\s>]*+(?:[\s/]*+[^\s>=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+){%d}"""
    % MAX_ATTRIBUTES
)
_SHORT_TAG = re.compile(rb"""<(?![a-zA-Z])|<(?:[^<>"']|(?<==)"[^"]*+"){1,500}+>""")
_STYLE_TAG = re.compile(rb"""<style(?:\s(?:[^<>"']|"[^<"]*+"){0,500}+)?>""")
_MAX_URL_LENGTH = 2000
_HTTP_URL = re.compile(r"https?://[^\s/?#]", re.IGNORECASE)
_parse_charset = lru_cache(maxsize=64)(http_content_type_encoding)
_CONTENT_IN_HEAD = etree.XPath("head/*[*]")


def parse_html(html: str | bytes, content_type: str | None = None) -> HtmlElement:
    """Return the root element. Bytes are decoded by `content_type`, else by the page's own declaration."""
    return parse_utf8(encode_utf8(html, content_type))


def parse_utf8(data: bytes) -> HtmlElement:
    """Return the root element of the result of `encode_utf8`."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False)
    # lxml.html's own lookup calls back into Python for every element touched.
    parser.set_element_class_lookup(etree.ElementDefaultClassLookup(element=HtmlElement))
    _check_attribute_count(data)
    root = etree.fromstring(data, parser)
    if any("depth" in error.message for error in parser.error_log.filter_from_fatals()):
        raise InputError(f"the page is nested more than {MAX_DEPTH} elements deep")
    if root is None:
        return parser.makeelement("html")
    _move_content_into_body(root)
    return root


def _iter_long_runs(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the offsets of consecutive `<` characters that have a whole `_STRIDE` between them."""
    offset = 0
    while offset < len(data):
        end = data.find(b"<", offset) % (len(data) + 1)
        if end >= min(offset + _STRIDE, len(data)) and (start := data.rfind(b"<", 0, offset)) >= 0:
            yield start, end
        offset = max(offset + _STRIDE, end)


def remove_large_styles(data: bytes) -> bytes:
    """Empty the large <style> elements. An inline style sheet is often most of a page."""
    parts, position = [], 0
    for start, end in _iter_long_runs(data):
        if (tag := _STYLE_TAG.match(data, start)) and data.startswith(b"</style>", end):
            parts.append(data[position : tag.end()])
            position = end
    return b"".join([*parts, data[position:]])


def _check_attribute_count(data: bytes) -> None:
    """libxml2 is quadratic in one tag's attributes. Checking every tag would cost more than parsing, so
    only tags followed by `_STRIDE` bytes without a `<` are checked."""
    for start, _ in _iter_long_runs(data):
        if _SHORT_TAG.match(data, start) or _is_in_script(data, start):
            continue
        if _OVERSIZED_TAG.match(data, start):
            raise InputError(f"the page has a tag with more than {MAX_ATTRIBUTES:,} attributes")


def _is_in_script(data: bytes, position: int) -> bool:
    return data.rfind(b"<script", 0, position) > data.rfind(b"</script", 0, position)


def _move_content_into_body(root: HtmlElement) -> None:
    """Move into <body> what browsers render there, but libxml2 leaves in <head> or after an early </html>."""
    body = root.find("body")
    if body is None:
        body = etree.SubElement(root, "body")
    body[:0] = _CONTENT_IN_HEAD(root)
    body.extend([*body.itersiblings(), *root.itersiblings()])


def encode_utf8(html: str | bytes, content_type: str | None) -> bytes:
    """Return the page in UTF-8, without NUL bytes and large style sheets."""
    if len(html) > MAX_BYTES:
        raise InputError(f"the page is larger than {MAX_BYTES // 1_000_000} MB")
    if isinstance(html, str):
        html = html.encode(errors="replace")
    elif _parse_charset(content_type) != "utf-8":  # recoding costs a third of the parse
        html = html_to_unicode(content_type, html)[1].encode()
    return remove_large_styles(html).replace(b"\0", b"")


def select(root: HtmlElement, css: str) -> list[HtmlElement]:
    """Return the elements that match a CSS selector, in document order."""
    return _compile_selector(css)(root)


@lru_cache(maxsize=1024)
def _compile_selector(css: str) -> etree.XPath:
    from lxml.cssselect import CSSSelector  # most sources have no selector

    return CSSSelector(css, translator="html")


def get_text_content(element: HtmlElement) -> str:
    """Return an element's text with white space collapsed."""
    return " ".join(etree.tostring(element, method="text", encoding=str, with_tail=False).split())


def get_names(element: HtmlElement) -> str:
    """Return an element's `class`, `id` and `itemprop` values, separated by spaces."""
    return f"{element.get('class', '')} {element.get('id', '')} {element.get('itemprop', '')}"


def resolve_url(base_url: str, href: str) -> str | None:
    """Return `href` as an absolute HTTP(S) URL, or None. Unlike `normalize_url`, this keeps its spelling."""
    url = href.strip()
    try:
        url = url if not url or _HTTP_URL.match(url) else urljoin(base_url, url)
        return (
            url if _HTTP_URL.match(url) and len(url) <= _MAX_URL_LENGTH and urlsplit(url).hostname else None
        )
    except ValueError:
        return None


def clear_text(element: HtmlElement) -> None:
    """Remove the text in `element`. Its descendants stay in the tree, as callers may reference them."""
    element.text = None
    for descendant in element.iterdescendants():
        descendant.text = descendant.tail = None
