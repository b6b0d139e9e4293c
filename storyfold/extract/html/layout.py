"""The learned templates of one site, which let most of its pages skip trafilatura.

A template is trusted once trafilatura has confirmed it on a second page. A page whose features differ from
those of the confirmed pages, and a sample of the others, is verified with trafilatura again.
"""

import zlib
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import orjson
from lxml.html import HtmlElement

from storyfold.extract.html.blocks import Block
from storyfold.extract.html.body import GenericResult, extract_generic_body
from storyfold.extract.html.fragments import StaticFragments
from storyfold.extract.html.structured import StructuredMetadata
from storyfold.extract.html.template import Template, TemplateResult

VERIFICATION_INTERVAL = 100
MAX_TEMPLATES = 12

_MAX_CLASSIFIED_PATHS = 300
_MAX_LEAD_PATHS = 4
_MIN_TRUSTED_CONFIRMATIONS = 2
_MIN_AGREEMENT = 0.85
_MAX_TEASER_LENGTH = 600
_MIN_ESTABLISHED_PAGES = 5
_REDESIGN_PAGE_COUNT = 3

# The keys of the stored JSON, by attribute name.
_TEMPLATE_KEYS = {
    "container_path": "container",
    "paragraph_path": "main",
    "lead_paths": "leads",
    "keep_by_path": "verdicts",
}
_STATE_KEYS = {
    "min_length": "shortest",
    "max_outside_count": "most_outside",
    "has_description": "described",
    "last_checksum": "last_checksum",
    "confirmation_count": "checks",
    "page_count": "pages",
    "is_correction": "corrects",
    "unverified_urls": "unchecked",
}


class Body(NamedTuple):
    """A page's body, and what its extraction revealed about the site's layout."""

    blocks: list[Block]
    origin: str
    layout_changed: bool = False
    refetch: tuple[str, ...] = ()


class _Features(NamedTuple):
    """Measures of a template's result that are cheap to compute and that a redesign changes."""

    length: int
    unclassified_length: int
    outside_count: int
    """The number of <p> elements that the result omits."""
    has_description: bool
    """Whether the text contains the first words of the page's description."""
    checksum: int


@dataclass(slots=True)
class _TemplateState:
    """A template and the statistics of the pages that it matched."""

    template: Template
    min_length: int
    max_outside_count: int
    has_description: bool
    last_checksum: int
    confirmation_count: int = 1
    page_count: int = 0
    is_correction: bool = False
    """It was inferred from a page that a trusted template extracted wrongly despite typical features."""
    unverified_urls: list[str] = field(default_factory=list)
    """The pages that it has extracted since trafilatura last confirmed it."""

    @property
    def is_trusted(self) -> bool:
        return self.confirmation_count >= _MIN_TRUSTED_CONFIRMATIONS

    def is_typical(self, features: _Features) -> bool:
        return (
            features.length >= min(self.min_length // 2, _MAX_TEASER_LENGTH)
            and features.unclassified_length * 10 <= features.length
            and features.outside_count <= self.max_outside_count + max(2, self.max_outside_count // 4)
            and features.has_description >= self.has_description
            and features.checksum != self.last_checksum
        )

    def confirm(self, features: _Features, inferred: Template | None) -> None:
        """Record a page on which trafilatura agreed, so that similar pages count as typical."""
        self.confirmation_count += features.checksum != self.last_checksum
        self.min_length = min(self.min_length, features.length)
        self.max_outside_count = max(self.max_outside_count, features.outside_count)
        self.has_description &= features.has_description
        self.unverified_urls = []
        if inferred:
            self.merge_paths(inferred)

    def merge_paths(self, inferred: Template) -> None:
        """Add the classification of new paths. Existing classifications take precedence."""
        template = self.template
        if len(template.keep_by_path) < _MAX_CLASSIFIED_PATHS:
            template.keep_by_path = inferred.keep_by_path | template.keep_by_path
        if inferred.container_path == template.container_path:
            template.lead_paths = list(dict.fromkeys(template.lead_paths + inferred.lead_paths))[
                :_MAX_LEAD_PATHS
            ]


class _Match(NamedTuple):
    state: _TemplateState
    result: TemplateResult
    features: _Features


class Layout:
    """The templates of one site. `apply_template` and `verify_body` update them."""

    def __init__(self) -> None:
        self._states: list[_TemplateState] = []
        self._streak = 0
        """The number of consecutive pages that the first template has matched since its creation, else 0."""
        # A site may be redesigned between crawls, so the first page of each crawl is verified.
        self._is_verified = False
        self.has_embedded_bodies = False
        """Whether a page had its body in application state, which is too slow to search on every site."""
        self.static_fragments = StaticFragments()

    def to_json(self) -> str:
        templates = [
            {"template": {key: getattr(state.template, name) for name, key in _TEMPLATE_KEYS.items()}}
            | {key: getattr(state, name) for name, key in _STATE_KEYS.items()}
            for state in self._states
        ]
        return orjson.dumps({"templates": templates, "run": self._streak}).decode()

    @classmethod
    def from_json(cls, text: str | None) -> Self:
        layout = cls()
        if text:
            document = orjson.loads(text)
            layout._streak = document["run"]
            for stored in document["templates"]:
                template = Template(**{name: stored["template"][key] for name, key in _TEMPLATE_KEYS.items()})
                layout._states.append(
                    _TemplateState(template, **{name: stored[key] for name, key in _STATE_KEYS.items()})
                )
        return layout

    def apply_template(self, root: HtmlElement, url: str, metadata: StructuredMetadata) -> Body | None:
        """Extract the body with a trusted template. Return None if the page needs `verify_body`."""
        matches = (_match_template(state, root, metadata) for state in self._states if self._is_verified)
        match = next((match for match in matches if match and match.state.is_typical(match.features)), None)
        if (
            not match
            or not match.state.is_trusted
            or len(match.state.unverified_urls) >= VERIFICATION_INTERVAL
        ):
            return None
        match.state.unverified_urls.append(url)
        return self._record_page(match.state, match.features, match.result.blocks, "learned layout")

    def verify_body(self, root: HtmlElement, url: str, metadata: StructuredMetadata) -> Body:
        """Extract the body with trafilatura, and confirm, refute or add a template."""
        matches = [match for state in self._states if (match := _match_template(state, root, metadata))]
        generic = extract_generic_body(root, url, metadata.description)
        preferred = next((match for match in matches if match.state.is_typical(match.features)), None)
        for index, match in enumerate(matches):
            if match.result.unclassified_length and match is not preferred and generic.template:
                match.state.merge_paths(generic.template)
                matches[index] = _match_template(match.state, root, metadata) or match
        confirmed = next(
            (match for match in matches if _are_similar(match.result.blocks, generic.blocks)), None
        )
        refuted = preferred.state if preferred and preferred is not confirmed else None
        if refuted and not refuted.is_trusted:
            self._states.remove(refuted)
            refuted, self._streak = None, 0
        if confirmed is None:
            self._add_template(root, metadata, generic, is_correction=refuted is not None)
            return Body(generic.blocks, "trafilatura")
        self._is_verified = True
        confirmed.state.confirm(confirmed.features, generic.template)
        if refuted:
            self._states.remove(confirmed.state)
            self._states.insert(0, confirmed.state)
            self._streak = 0
        return self._record_page(confirmed.state, confirmed.features, generic.blocks, "trafilatura")

    def _add_template(
        self, root: HtmlElement, metadata: StructuredMetadata, generic: GenericResult, *, is_correction: bool
    ) -> None:
        """Add the inferred template if it reproduces the body from which it was inferred."""
        result = generic.template.apply(root) if generic.template else None
        if not (generic.template and result and _are_similar(result.blocks, generic.blocks)):
            return
        length, _, outside_count, has_description, checksum = _compute_features(result, metadata)
        if len(self._states) >= MAX_TEMPLATES:
            self._states.remove(min(reversed(self._states), key=lambda state: state.page_count))
        state = _TemplateState(generic.template, length, outside_count, has_description, checksum)
        state.page_count, state.is_correction = 1, is_correction
        self._states.insert(0, state)
        self._streak = 1

    def _record_page(
        self, state: _TemplateState, features: _Features, blocks: list[Block], origin: str
    ) -> Body:
        """Count a page for `state`. Report a redesign if it has replaced an established template."""
        state.page_count += 1
        state.last_checksum = features.checksum
        self._streak = self._streak + 1 if self._streak and state is self._states[0] else 0
        others = [other for other in self._states if other is not state]
        is_replacement = self._streak == _REDESIGN_PAGE_COUNT and any(
            other.page_count >= _MIN_ESTABLISHED_PAGES for other in others
        )
        if not (is_replacement or (state.is_correction and state.is_trusted)):
            return Body(blocks, origin)
        refetch = tuple(url for other in others for url in other.unverified_urls)
        for other in others:
            other.unverified_urls = []
        state.is_correction, self._streak = False, 0
        return Body(blocks, origin, True, refetch)


def _match_template(state: _TemplateState, root: HtmlElement, metadata: StructuredMetadata) -> _Match | None:
    result = state.template.apply(root)
    return _Match(state, result, _compute_features(result, metadata)) if result else None


def _compute_features(result: TemplateResult, metadata: StructuredMetadata) -> _Features:
    prefix = " ".join(block.text for block in result.blocks[:4])
    used = {block.element for block in result.blocks if block.element.tag == "p"}
    return _Features(
        length=result.length,
        unclassified_length=result.unclassified_length,
        outside_count=len(metadata.paragraphs) - len(used),
        has_description=bool(metadata.description) and metadata.description[:30] in prefix,
        checksum=zlib.crc32(prefix.encode()) ^ result.length,
    )


def _are_similar(blocks: list[Block], other_blocks: list[Block]) -> bool:
    first, second = {block.text for block in blocks}, {block.text for block in other_blocks}
    return sum(map(len, first & second)) > _MIN_AGREEMENT * sum(map(len, first | second))
