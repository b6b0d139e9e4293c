"""A template: the markup paths at which one page type of a site has its article text."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from lxml.html import HtmlElement

from storyfold.extract.html.blocks import Block, find_path, split_blocks

MIN_LEAD_LENGTH = 80
"""A shorter block above the body is a byline or kicker, unless it is a sentence."""

_MAX_LINK_DENSITY = 0.7
_LABEL = re.compile(r"[^:.!?]{3,25}: (?!http|www\.)")
_TEXT_STEPS = re.compile(r"( (p|h[2-6]|ul|ol|li|blockquote|pre|table|thead|tbody|tr)\b\S*)+")
_QUOTATION_STEP = re.compile(r" (blockquote|table)\b")
_BOILERPLATE_STEP = re.compile(
    r" figure|caption|credit|byline|author|copyright|disclaimer|newsletter|related|promo|share|social|subscri"
    r"|advert|comment|[-_.](ads?|tags|date|meta)(?![a-z])",
    re.IGNORECASE,
)


class TemplateResult(NamedTuple):
    """The body that a template extracts from one page."""

    blocks: list[Block]
    unclassified_length: int
    """The length of the text in the container at paths that the template has not seen."""

    @property
    def length(self) -> int:
        return sum(len(block.text) for block in self.blocks)


@dataclass(slots=True)
class Template:
    """trafilatura's selection on one page, generalized to paths that apply to the site's other pages."""

    container_path: str
    paragraph_path: str
    lead_paths: list[str] = field(default_factory=list)
    """Paths above the container that contain the article's lead."""
    keep_by_path: dict[str, bool] = field(default_factory=dict)
    """Whether trafilatura kept the text at each other path in the container."""

    def apply(self, root: HtmlElement) -> TemplateResult | None:
        """Extract the body, or return None if the page is of another type."""
        path = self.container_path
        parts = [(part, split_blocks(part, path)) for part in find_path(root, path)]
        first = next(
            (part for part, blocks in parts if any(b.path == self.paragraph_path for b in blocks)), None
        )
        if first is None:
            return None
        # Infinite-scroll pages contain the following articles in the same markup.
        article = get_enclosing_article(first)
        inside = [b for part, blocks in parts if get_enclosing_article(part) is article for b in blocks]
        above = [
            block
            for path in self.lead_paths
            for element in find_path(root, path)[:1]
            for block in split_blocks(element, path)
            if block.path == path and may_be_lead(block)
        ]
        return self.filter_blocks(above, inside)

    def filter_blocks(self, above: list[Block], inside: list[Block]) -> TemplateResult:
        """Select the lead from `above` the container and the article text from `inside` it."""
        kept, unclassified_length = [], 0
        for block in filter(is_prose, self._remove_hidden(inside)):
            is_kept = self._classify(block.path)
            if is_kept:
                kept.append(block)
            elif is_kept is None:
                unclassified_length += len(block.text)
        texts = {block.text for block in kept}
        leads = {block.text: block for block in above if is_prose(block) and block.text not in texts}
        return TemplateResult([*leads.values(), *kept], unclassified_length)

    def exclude_unclassified(self, blocks: list[Block]) -> None:
        """Classify the remaining paths of `blocks`, which other elements at `container_path` may have."""
        for block in filter(is_prose, blocks):
            if is_within(block.path, self.container_path) and self._classify(block.path) is None:
                self.keep_by_path[block.path] = False

    def _remove_hidden(self, blocks: list[Block]) -> list[Block]:
        """Remove hidden blocks, unless they are most of the article, which is then merely collapsed."""
        visible = [block for block in blocks if len(block.hidden_path) <= len(self.container_path)]
        if len(visible) == len(blocks):
            return blocks
        visible_length = sum(len(block.text) for block in visible)
        return visible if 2 * visible_length >= sum(len(block.text) for block in blocks) else blocks

    def _classify(self, path: str) -> bool | None:
        if path == self.paragraph_path:
            return True
        is_kept, is_final = _classify_by_markup(path, self.paragraph_path)
        return is_kept if is_final else self.keep_by_path.get(path, is_kept)


@lru_cache(maxsize=4096)
def _classify_by_markup(path: str, paragraph_path: str) -> tuple[bool | None, bool]:
    """Return whether to keep the text at `path`, and whether that overrides trafilatura's decision."""
    relative_path = get_relative_path(path, paragraph_path)
    if is_boilerplate_path(relative_path):
        return False, True
    if " blockquote.twitter-tweet" in relative_path:
        return True, True
    return (True, "." not in relative_path) if _TEXT_STEPS.fullmatch(relative_path) else (None, False)


def is_prose(block: Block) -> bool:
    """Return False for the headline and for a block that is only link text."""
    is_link = block.link_density >= _MAX_LINK_DENSITY
    if is_link and not (block.text.startswith(("http", "www.")) or is_link_list(block)):
        return False
    return block.element.tag != "h1"


def may_be_lead(block: Block) -> bool:
    return len(block.text) >= (MIN_LEAD_LENGTH // 2 if block.text.endswith(".") else MIN_LEAD_LENGTH)


def is_link_list(block: Block) -> bool:
    """Return True for a label followed by links, such as `Read more: …` and `Tags: …`."""
    label = _LABEL.match(block.text) if block.link_density else None
    if not label:
        return False
    separator_count = block.text.count(",", label.end()) + 1
    unlinked_length = (1 - block.link_density) * len(block.text)
    # A block that is entirely one link is a teaser with a colon in its headline.
    return label.end() / 2 <= unlinked_length <= label.end() + 2 * separator_count


def is_boilerplate_path(path: str) -> bool:
    """Return True if a tag or class in `path` indicates a caption, byline, advert or similar."""
    return bool(_BOILERPLATE_STEP.search(path)) and not _QUOTATION_STEP.search(path)


def get_relative_path(path: str, reference_path: str) -> str:
    """Return the steps of `path` after its common prefix with `reference_path`."""
    while not is_within(path, reference_path):
        reference_path = reference_path.rpartition(" ")[0]
    return path[len(reference_path) :]


def is_within(path: str, ancestor_path: str) -> bool:
    return path == ancestor_path or path.startswith(ancestor_path + " ")


def get_enclosing_article(element: HtmlElement) -> HtmlElement | None:
    return element if element.tag == "article" else next(element.iterancestors("article"), None)
