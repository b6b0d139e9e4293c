"""An article's paragraphs before cleaning. They are stored so that changed ignore rules can be reapplied."""

import re
import zlib
from compression import zstd
from functools import lru_cache
from typing import NamedTuple

import orjson
from lxml.html import HtmlElement

from storyfold.extract.html.blocks import Block, get_block_element
from storyfold.extract.html.document import get_text_content, select
from storyfold.extract.html.template import is_link_list

_NEEDS_DOCUMENT = re.compile(r"[:\[+~\\]")
_MAX_STEP_LENGTH, _MAX_PATH_LENGTH = 300, 3000
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Paragraph(NamedTuple):
    """One paragraph, with enough of its markup for `ignore.css`."""

    text: str
    path: str = ""
    """Its ancestors, outermost first: `body div#main div.entry.wide p`."""
    matches: tuple[tuple[str, str], ...] = ()
    """Each `ignore.css` selector that matched at extraction time, and the matched text."""
    boilerplate_reason: str = ""
    """Set if extraction classified the paragraph as boilerplate, such as `the byline`."""

    def get_matched_texts(self, css: str) -> list[str]:
        """Return the parts of the text that a selector matches.

        A selector added after extraction is evaluated on `path`, which has tags, classes and ids.
        """
        texts = [text for selector, text in self.matches if selector == css]
        return texts or ([self.text] if _matches_path(self.path, css) else [])


def needs_document(css: str) -> bool:
    """Return whether a selector depends on more than the tags, classes and ids of an element's ancestors."""
    return bool(_NEEDS_DOCUMENT.search(css))


@lru_cache(maxsize=4096)
def _matches_path(path: str, css: str) -> bool:
    if needs_document(css):
        return False
    root = inner = HtmlElement()
    for step in path.split():
        name, *classes = step.split(".")
        tag, _, identifier = name.partition("#")
        valid_tag = tag if re.fullmatch(r"[a-z][a-z0-9-]*", tag) else "unknown"
        inner.append(root.makeelement(valid_tag, {"id": identifier, "class": " ".join(classes)}))
        inner = inner[0]
    return any(element is not root for element in select(root, css))


def convert_to_paragraphs(blocks: list[Block], ignored: dict[str, list[HtmlElement]]) -> list[Paragraph]:
    """Detach `blocks` from the tree. `ignored` maps each `ignore.css` selector to its elements."""
    matches_by_element: dict[HtmlElement, list[tuple[str, str | None]]] = {}
    for css, elements in ignored.items():
        for element in elements:
            owner = get_block_element(element)
            matches_by_element.setdefault(owner, []).append(
                (css, None if owner is element else get_text_content(element))
            )
    paths: dict[HtmlElement, str] = {}
    return [
        Paragraph(
            block.text,
            _format_markup_path(block.element, paths),
            _collect_matches(block, matches_by_element) if matches_by_element else (),
            "a label and links" if is_link_list(block) else "",
        )
        for block in blocks
    ]


def _format_markup_path(element: HtmlElement, paths: dict[HtmlElement, str]) -> str:
    if element not in paths:
        parent, step = element.getparent(), _format_step(element.tag, element.get("id"), element.get("class"))
        paths[element] = (
            step if parent is None else f"{_format_markup_path(parent, paths)[-_MAX_PATH_LENGTH:]} {step}"
        )
    return paths[element]


@lru_cache(maxsize=4096)
def _format_step(tag: str, identifier: str | None, classes: str | None) -> str:
    name = "#".join([tag, *(identifier or "").split()[:1]])
    return ".".join([name, *(classes or "").split()])[:_MAX_STEP_LENGTH]


def _collect_matches(
    block: Block, matches_by_element: dict[HtmlElement, list[tuple[str, str | None]]]
) -> tuple[tuple[str, str], ...]:
    ancestors = [block.element, *block.element.iterancestors()]
    whole = [
        (css, block.text)
        for ancestor in ancestors
        for css, part in matches_by_element.get(ancestor, ())
        if part is None
    ]
    # An inline element may span several blocks.
    parts = [
        (css, min(part, block.text, key=len))
        for css, part in matches_by_element.get(block.element, ())
        if part and (part in block.text or block.text in part)
    ]
    return tuple(dict.fromkeys(whole + parts))


def dump_paragraphs(paragraphs: list[Paragraph]) -> bytes:
    """Serialize paragraphs for the store."""
    return zstd.compress(orjson.dumps([tuple(paragraph) for paragraph in paragraphs]), level=1)


def load_paragraphs(data: bytes) -> list[Paragraph]:
    """Deserialize the result of `dump_paragraphs`, or the zlib data of format 0001."""
    decompress = zstd.decompress if data.startswith(_ZSTD_MAGIC) else zlib.decompress
    return [
        Paragraph(text, path, tuple(map(tuple, matches)) if matches else (), boilerplate_reason)
        for text, path, matches, boilerplate_reason in orjson.loads(decompress(data))
    ]
