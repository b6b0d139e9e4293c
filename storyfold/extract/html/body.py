"""Body extraction with trafilatura. Its output is aligned with the page's blocks to infer a template."""

import re
import warnings
from collections import Counter
from functools import cache
from importlib import import_module
from itertools import takewhile
from types import ModuleType
from typing import NamedTuple

from lxml.html import HtmlElement

from storyfold.errors import InputError
from storyfold.extract.html.blocks import Block, is_hidden, split_blocks
from storyfold.extract.html.document import clear_text
from storyfold.extract.html.teasers import remove_teasers
from storyfold.extract.html.template import (
    MIN_LEAD_LENGTH,
    Template,
    get_enclosing_article,
    get_relative_path,
    is_boilerplate_path,
    is_prose,
    is_within,
    may_be_lead,
)
from storyfold.text import normalize_nfc

MAX_ELEMENTS = 50_000

_MIN_ALIGNED_FRACTION = 0.7
_MIN_CONTAINER_FRACTION = 0.8
_MIN_KEPT_FRACTION = 0.3
_TEXT_TAGS = frozenset(["p", "li", "h2", "h3", "h4", "tr", "blockquote", "pre"])
_SECONDARY_PATH = re.compile(r" (blockquote|li|tr)(\.\S*)?( p\S*)?$")
_MAX_LEAD_DISTANCE = 8
_LEAD_NAME = re.compile(r"[-_.](lead|lede|standfirst|intro|entradilla|chapo|perex|ingress)(?![a-z])", re.I)
_IGNORED_CHARACTERS = re.compile("[|\xad\u200b-\u200f\ufeff]")


class GenericResult(NamedTuple):
    """A page's body, and the template inferred from it."""

    blocks: list[Block]
    template: Template | None = None


def extract_generic_body(root: HtmlElement, url: str, description: str) -> GenericResult:
    """Run trafilatura, then generalize its selection: blocks with one path are all kept or all dropped."""
    if root.xpath("count(//*)") > MAX_ELEMENTS:
        raise InputError(f"the page has more than {MAX_ELEMENTS:,} elements")
    for element in list(root.iter("style", "svg")):  # trafilatura copies the tree several times
        if next(element.iter("h1", "h2", "h3", "p", "script"), None) is None:
            element.clear(keep_tail=True)
    blocks = split_blocks(root, " html")
    lines = _run_trafilatura(root)
    chosen = _align_lines(lines, blocks)
    if lines and not chosen and (hidden := list(filter(is_hidden, root.iter("span", "a", "time")))):
        for element in hidden:  # `blocks` omit their text, and `lines` may not
            clear_text(element)
        lines = _run_trafilatura(root)
        chosen = _align_lines(lines, blocks := split_blocks(root, " html"))
    if not chosen:  # the text came from a script, or there is none
        return GenericResult([Block(line, root, "", 0) for line in lines])
    if not (chosen := remove_teasers(chosen, url)):
        return GenericResult([])
    template = _infer_template(chosen)
    inside = _get_container_blocks(template, blocks, chosen)
    template.keep_by_path = _classify_paths(inside, set(chosen))
    template.exclude_unclassified(blocks)
    above = _find_leads(blocks[: blocks.index(inside[0])], set(chosen), template, description)
    template.lead_paths = list(dict.fromkeys(block.path for block in above))
    return GenericResult(template.filter_blocks(above, inside).blocks, template)


def _run_trafilatura(root: HtmlElement) -> list[str]:
    text = _import_trafilatura().extract(root, include_comments=False) or ""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


@cache
def _import_trafilatura() -> ModuleType:
    with warnings.catch_warnings(action="ignore"):  # its downloader, unused here, warns about PySocks
        return import_module("trafilatura")


def _compute_key(text: str) -> str:
    """Remove what trafilatura adds or removes: spaces, table bars, list dashes and invisible characters."""
    return "".join(_IGNORED_CHARACTERS.sub("", normalize_nfc(text)).split()).lstrip("-")


def _align_lines(lines: list[str], blocks: list[Block]) -> list[Block]:
    """Return the prose blocks that match trafilatura's `lines`, or none if too few of the lines match."""
    keys = dict.fromkeys(map(_compute_key, lines))
    joined = "".join(keys)
    # trafilatura also joins and trims lines. Substring search is quadratic, so very large pages skip it.
    searchable = joined if len(joined) * len(blocks) < 200_000_000 else ""
    aligned = [
        (block, key)
        for block in blocks
        if (key := _compute_key(block.text)) in keys
        or (len(key) >= 25 and key[:40] in searchable and key[-40:] in searchable)
    ]
    if sum(map(len, {key for _, key in aligned})) < _MIN_ALIGNED_FRACTION * len(joined):
        return []
    return [block for block, _ in aligned if is_prose(block)]


def _infer_template(chosen: list[Block]) -> Template:
    """Find the innermost path that contains most of the text, and the main path of paragraphs in it."""
    texts: dict[str, set[str]] = {}
    for block in chosen:
        texts.setdefault(block.path, set()).add(block.text)
    # Quotations and lists outweigh the paragraphs on some pages, but only the paragraphs are on every page.
    paragraph_path = max(
        texts, key=lambda path: sum(map(len, texts[path])) / (5 if _SECONDARY_PATH.search(path) else 1)
    )
    tag = paragraph_path.rpartition(" ")[2].partition(".")[0]
    container = _get_parent_path(paragraph_path) if tag in _TEXT_TAGS else paragraph_path
    total = _compute_length_within(texts, "")
    while _compute_length_within(texts, container) < _MIN_CONTAINER_FRACTION * total or _continues_outside(
        chosen, paragraph_path, container
    ):
        container = _get_parent_path(container)
    return Template(container, paragraph_path)


def _compute_length_within(texts: dict[str, set[str]], ancestor_path: str) -> int:
    return sum(map(len, {text for path in texts if is_within(path, ancestor_path) for text in texts[path]}))


def _continues_outside(chosen: list[Block], paragraph_path: str, container: str) -> bool:
    """Return True if paragraphs like the main ones continue directly outside the container."""
    start = next(index for index, block in enumerate(chosen) if block.path == paragraph_path)
    return any(
        len(block.text) >= MIN_LEAD_LENGTH
        and block.path.endswith(paragraph_path[paragraph_path.rindex(" ") :])
        and is_within(block.path, _get_parent_path(container))
        and not is_within(block.path, container)
        and not is_boilerplate_path(get_relative_path(block.path, paragraph_path))
        for block in chosen[start:]
    )


def _get_parent_path(path: str) -> str:
    return path.rpartition(" ")[0]


def _get_container_blocks(template: Template, blocks: list[Block], chosen: list[Block]) -> list[Block]:
    """Return the blocks of the containers that trafilatura used, and of identical ones in the article."""
    depth = template.container_path.count(" ")
    container_by_block = {
        block: [block.element, *block.element.iterancestors()][-depth]
        for block in blocks
        if is_within(block.path, template.container_path)
    }
    used = {container_by_block[block] for block in chosen if block in container_by_block}
    first = container_by_block[next(block for block in chosen if block.path == template.paragraph_path)]

    def is_identical(part: HtmlElement) -> bool:
        has_same_class = part.get("class") and part.get("class") == first.get("class")
        return bool(has_same_class) and get_enclosing_article(part) is get_enclosing_article(first)

    return [block for block, part in container_by_block.items() if part in used or is_identical(part)]


def _classify_paths(inside: list[Block], chosen: set[Block]) -> dict[str, bool]:
    kept: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for block in filter(is_prose, inside):
        total[block.path] += len(block.text)
        kept[block.path] += len(block.text) * (block in chosen)
    return {path: kept[path] >= _MIN_KEPT_FRACTION * length for path, length in total.items()}


def _find_leads(above: list[Block], chosen: set[Block], template: Template, description: str) -> list[Block]:
    """Return the blocks above the container that trafilatura kept, or that are marked as summary or lead."""
    summary = _compute_key(description)[:60]
    under_headline = takewhile(lambda block: block.element.tag != "h1", reversed(above[-_MAX_LEAD_DISTANCE:]))
    named = [
        block
        for block in under_headline
        if _LEAD_NAME.search(get_relative_path(block.path, template.container_path))
    ]
    chosen = chosen.union(named)
    return [
        block
        for block in above
        if may_be_lead(block)
        and is_prose(block)
        and is_within(template.container_path, block.hidden_path)
        and not is_within(block.path, template.container_path)
        and not is_boilerplate_path(block.path[len(_get_parent_path(_get_parent_path(block.path))) :])
        and (block in chosen or (len(summary) == 60 and _compute_key(block.text).startswith(summary)))
    ]
