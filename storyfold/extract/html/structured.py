"""Machine-readable page metadata: <meta>, <link> and JSON-LD."""

import html
import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import orjson
from lxml.html import HtmlElement

LINK_RELATIONS = ("canonical", "image_src", "next")

_ARTICLE_TYPE = re.compile(r"Article|Posting|Report|Review|Recipe|News(?!Media)", re.IGNORECASE)
_PAGE_TYPE = re.compile(r"Page\b", re.IGNORECASE)
_MAX_LIST_LENGTH = 1000
_ENTITY = re.compile(r"&#?\w+;")


class Candidate(NamedTuple):
    """A possible value of a field, and the part of the page that provided it."""

    value: str
    origin: str


class StructuredMetadata:
    """The metadata of one page, collected in a single pass."""

    def __init__(self, root: HtmlElement) -> None:
        self.meta: dict[str, str] = {}
        """The first `content` for each lower-cased `name`, `property` or `itemprop`."""
        self.links: dict[str, str] = {}
        self.headings: list[HtmlElement] = []
        self.paragraphs: list[HtmlElement] = []
        """The <p> elements, which saves their users a traversal of the tree."""
        self.title = ""
        self.base = ""
        self.scripts: list[HtmlElement] = []
        """The scripts other than JSON-LD."""
        self._nodes: list[dict[str, Any]] = []
        for element in root.iter("meta", "link", "script", "h1", "title", "base", "p"):
            if (tag := element.tag) == "p":
                self.paragraphs.append(element)
            else:
                self._read_element(element, tag)
        typed = [(str(node.get("@type")), node) for node in self._nodes]
        self._subjects = [node for node_type, node in typed if _ARTICLE_TYPE.search(node_type)]
        if len(self._subjects) > 1:
            self._subjects.sort(key=self._describes_other_page)
        self._article_count = len(self._subjects)
        self._subjects += [node for node_type, node in typed if _PAGE_TYPE.search(node_type)]
        self._subjects = self._subjects or [node for node_type, node in typed if "VideoObject" in node_type]

    def _describes_other_page(self, node: dict[str, Any]) -> bool:
        url, page_url = node.get("url"), self.links.get("canonical") or self.meta.get("og:url")
        if not (isinstance(url, str) and page_url):
            return False
        return url.rstrip("/").rpartition("/")[2] != page_url.rstrip("/").rpartition("/")[2]

    def _read_element(self, element: HtmlElement, tag: str) -> None:
        get = element.get
        if tag == "meta":
            if content := get("content"):
                for attribute, name in element.items():
                    if attribute in ("property", "name", "itemprop"):
                        self.meta.setdefault(name.lower(), content)
        elif tag == "link":
            if (rel := (get("rel") or "").lower()) in LINK_RELATIONS:
                self.links.setdefault(rel, get("href", ""))
        elif tag == "script":
            if "ld+json" in get("type", ""):
                self._nodes += _collect_nodes(parse_json(element.text or ""))
            else:
                self.scripts.append(element)
        elif tag == "h1":
            self.headings.append(element)
        elif tag == "base":
            self.base = self.base or get("href", "")
        elif not self.title and next(element.iterancestors("svg"), None) is None:
            self.title = clean_text(element.text or "")

    def get_meta(self, *names: str) -> str:
        return next((clean_text(self.meta[name]) for name in names if name in self.meta), "")

    @cached_property
    def description(self) -> str:
        return self.get_meta("og:description", "description")

    def iter_json_ld(self, key: str, *, articles_only: bool = False) -> Iterator[str]:
        """Yield the string or URL under `key` in each JSON-LD node about the article, then about the page."""
        for node in self._subjects[: self._article_count if articles_only else None]:
            value = node.get(key)
            if isinstance(value, list):
                value = value[0] if value else None
            if isinstance(value, dict):
                value = self._dereference(value)
                value = value.get("url") or value.get("contentUrl") or value.get("@value")
            if isinstance(value, str) and value.strip():
                yield clean_text(value)

    def get_json_ld_list(self, key: str) -> list[Any]:
        """Return the first non-empty value under `key` as a list, with references resolved."""
        value: Any = next(filter(None, (node.get(key) for node in self._subjects)), [])
        values = value[:_MAX_LIST_LENGTH] if isinstance(value, list) else [value]
        return [self._dereference(item) if isinstance(item, dict) else item for item in values]

    def get_json_ld_names(self, key: str) -> list[str]:
        """Return the strings under `key`, or the `name` of each object there."""
        names = (item.get("name") if isinstance(item, dict) else item for item in self.get_json_ld_list(key))
        return [clean_text(name) for name in names if isinstance(name, str)]

    def get_breadcrumbs(self) -> list[tuple[str, str]]:
        """Return the name and URL of each item of the JSON-LD `BreadcrumbList`."""
        items = next(
            (node.get("itemListElement") for node in self._nodes if node.get("@type") == "BreadcrumbList"),
            None,
        )
        breadcrumbs = []
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict):
                target = item["item"] if isinstance(item.get("item"), dict) else {"@id": item.get("item")}
                name, url = item.get("name") or target.get("name"), target.get("@id") or target.get("url")
                if isinstance(name, str) and isinstance(url, str):
                    breadcrumbs.append((clean_text(name), url))
        return breadcrumbs

    def _dereference(self, value: dict[str, Any]) -> dict[str, Any]:
        if "@id" not in value or not value.keys() <= {"@id", "@type"}:
            return value
        return self._nodes_by_id.get(str(value["@id"]), value)

    @cached_property
    def _nodes_by_id(self) -> dict[str, dict[str, Any]]:
        return {str(node["@id"]): node for node in reversed(self._nodes) if "@id" in node}


def clean_text(text: str) -> str:
    """Collapse white space and unescape entities, as templates often escape twice."""
    return " ".join(_ENTITY.sub(lambda entity: html.unescape(entity[0]), text).split())


def parse_json(text: str) -> Any:
    """Return the first JSON object or array in `text`, or None."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    # Templates leave raw line breaks in strings, trailing commas, and CDATA markers or semicolons around it.
    repaired = re.sub(r",(?=\s{0,80}[}\]])", "", text.replace("<![CDATA[", ""))
    start = re.search(r"[{\[]", repaired)
    try:
        value = json.JSONDecoder(strict=False).raw_decode(repaired, start.start() if start else 0)[0]
        return orjson.loads(json.dumps(value))  # rejects the lone surrogates that json accepts
    except ValueError, RecursionError:
        return None


def _collect_nodes(value: Any) -> list[dict[str, Any]]:
    """Return the top-level JSON-LD nodes. Nested ones are other articles, comments and people."""
    nodes, stack = [], [value]
    while stack:
        value = stack.pop()
        if isinstance(value, list):
            stack += reversed(value)
        elif isinstance(value, dict):
            nodes.append(value)
            stack += [value.get("mainEntity"), value.get("@graph")]
    return nodes
