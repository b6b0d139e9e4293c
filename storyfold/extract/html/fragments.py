"""Removal of a site's static markup from a page before parsing, which is the largest cost of extraction.

Menus, footers, style sheets and script libraries are often identical, byte for byte, on all pages of a site.
"""

import re
from bisect import bisect_left
from heapq import nlargest
from itertools import groupby

from lxml import etree
from lxml.html import HtmlElement

from storyfold.extract.html.byline import MAX_DATE_DISTANCE, iter_publication_texts
from storyfold.extract.html.document import parse_utf8
from storyfold.extract.html.published import has_script_date
from storyfold.extract.html.structured import LINK_RELATIONS

MIN_PAGE_COUNT = 8
"""The number of pages after which a site's fragments are selected. That costs as much as ten pages save."""

_MIN_FRAGMENT_BYTES = 200
_MAX_FRAGMENTS = 400
_MAX_PAGE_BYTES = 2_000_000
_MIN_SIZE_RATIO = 0.25
"""A page that is smaller, relative to the sample, is probably an error page and discards no fragment."""
_MARGIN_ELEMENTS = 60
"""This many elements before and after the article are kept, because they may be its byline."""
_START_TAG = re.compile(rb"<[a-zA-Z][^\s/<>]*+(?=[\s/>])")
_OFFSET_ATTRIBUTE = "storyfold-offset"
_REQUIRED_ELEMENTS = etree.XPath(
    "//base | //body | //h1 | //meta | //p | //time | //title | //*[@pubdate or @itemprop]"
    " | //a[contains(@href, '2') and (starts-with(@href, '?') or string-length(@href) < 5)]"  # to page 2
)
"""Extraction reads these anywhere in a page."""


class StaticFragments:
    """The byte ranges of one sample page that every later page of its site has contained."""

    def __init__(self) -> None:
        self._page_count = 0
        self._sample = memoryview(b"")
        self._ranges: list[tuple[int, int]] = []
        """In document order, so each is followed by those that it contains."""

    def add_page(self, data: bytes, root: HtmlElement, article_elements: list[HtmlElement]) -> None:
        """Count a page that has the site's usual layout. `root` is the tree of `data`."""
        self._page_count += 1
        if self._page_count == MIN_PAGE_COUNT and len(data) <= _MAX_PAGE_BYTES:
            indices = {element: index for index, element in enumerate(root.iter())}
            article_indices = [indices[element] for element in article_elements]
            self._ranges = _select_ranges(data, min(article_indices), max(article_indices))
            self._sample = memoryview(data)

    def remove_from(self, data: bytes) -> bytes:
        """Return `data` without the fragments, and discard those that it does not contain."""
        parts, found_ranges, position, removed_end = [], [], 0, 0
        for start, end in self._ranges:
            if start >= removed_end:
                index = data.find(self._sample[start : start + _MIN_FRAGMENT_BYTES], position)
                if index < 0 or not data.startswith(self._sample[start:end], index):
                    continue
                parts.append(data[position:index])
                position, removed_end = index + end - start, end
            found_ranges.append((start, end))
        if len(data) >= _MIN_SIZE_RATIO * len(self._sample):
            self._ranges = found_ranges
        return b"".join([*parts, data[position:]]) if parts else data


def _select_ranges(data: bytes, first_index: int, last_index: int) -> list[tuple[int, int]]:
    """Return the byte ranges of unused elements and of runs of them, around the article's element indices."""
    # lxml reports no byte offsets, so each start tag gets its own as an attribute.
    attribute = f" {_OFFSET_ATTRIBUTE}=%d ".encode()  # unquoted, since a match may be inside a quoted value
    root = parse_utf8(_START_TAG.sub(lambda tag: tag[0] + attribute % tag.start(), data))
    elements = list(root.iter())
    required = [
        *elements[max(0, first_index - _MARGIN_ELEMENTS) : last_index + _MARGIN_ELEMENTS],
        *(element for _, element in iter_publication_texts(elements[last_index:][:MAX_DATE_DISTANCE])),
        *filter(_has_article_data, root.iter("link", "script")),
        *_REQUIRED_ELEMENTS(root),
    ]
    required_offsets = sorted(map(_get_offset, required))

    def is_unused(element: HtmlElement) -> bool:
        start, end = _get_offset(element), _get_offset(element.getnext())
        is_required = bisect_left(required_offsets, start) != bisect_left(required_offsets, end)
        return 0 < start < end and not is_required and not (element.tail or "").strip()

    ranges = set()
    for parent in elements:
        for is_removable, siblings in groupby(parent, is_unused):
            if is_removable:
                run = [(_get_offset(element), _get_offset(element.getnext())) for element in siblings]
                ranges |= {(run[0][0], run[-1][1]), *run}
    large = ((start, end) for start, end in ranges if end - start >= _MIN_FRAGMENT_BYTES)
    largest = nlargest(_MAX_FRAGMENTS, large, key=lambda bounds: bounds[1] - bounds[0])
    return sorted(largest, key=lambda bounds: (bounds[0], -bounds[1]))


def _has_article_data(element: HtmlElement) -> bool:
    if element.tag == "link":
        return element.get("rel", "").lower() in LINK_RELATIONS
    return "json" in element.get("type", "") or has_script_date(element.text or "")


def _get_offset(element: HtmlElement | None) -> int:
    """Return 0 if there is no element, or the parser has implied its start tag."""
    return 0 if element is None else int(element.get(_OFFSET_ATTRIBUTE, 0))
