"""The rendering context of every page: a snapshot of the store, the configuration and the templates."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined, select_autoescape
from jinja2.bccache import Bucket
from platformdirs import user_cache_path

from storyfold import __version__
from storyfold.config.load import Config
from storyfold.config.settings import Settings
from storyfold.messages import format_count
from storyfold.report import elements, formatting, paths, registry, snippets
from storyfold.store import thumbnails
from storyfold.store.sql import Db
from storyfold.store.views import articles, samples, sources, stories
from storyfold.store.views.stories import StoryCard

ASSETS = Path(__file__).with_name("assets")
CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'self'; img-src 'self' data:; base-uri 'none'"
"""Forbids scripts, and every resource from another origin."""

# Characters that XML forbids, which include the escape character, and bidirectional overrides.
_UNSAFE_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufffe\uffff]")

_MAX_CACHED_STORIES = 3000
_story_text_cache: dict[str, str] = {}
"""Keyed by every input of the text, so an entry is never stale."""


class _OptionalBytecodeCache(FileSystemBytecodeCache):
    """Compiling the templates takes a quarter of a small report. The cache directory may be read-only."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            Path(self.directory).mkdir(parents=True, exist_ok=True)
            super().dump_bytecode(bucket)


templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=select_autoescape(["html", "atom"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
    bytecode_cache=_OptionalBytecodeCache(str(user_cache_path("storyfold") / f"templates-{__version__}")),
)
templates.globals.update(paths=paths, content_security_policy=CONTENT_SECURITY_POLICY)
# Each public function of these modules is a filter of the same name.
templates.filters.update(
    {
        name: value
        for module in (elements, formatting, snippets)
        for name, value in vars(module).items()
        if not name.startswith("_") and getattr(value, "__module__", None) == module.__name__
    },
    format_count=format_count,
    format_number="{:,}".format,
)


@lru_cache(maxsize=4096)
def _shorten_source_name(source: str) -> str:
    return snippets.truncate_text(source, 60) or "Unnamed source"


@dataclass(frozen=True)
class Page:
    path: str
    template: str
    values: dict[str, Any]
    root: str | None = None
    """The prefix of links. By default they are relative, so that pages work from disk and under any path."""


@dataclass
class Site:
    db: Db
    config: Config
    now: datetime
    live: bool
    """Whether the server renders the page. Search and the API are absent from a static report."""
    linked_story_ids: set[int] = field(default_factory=set)
    """The stories that the pages rendered so far link to. A static report must contain their pages."""
    is_story_published: Callable[[int], bool] = lambda story_id: False
    """Whether a story has a page in the static report that is being replaced."""
    linked_thumbnails: set[str] = field(default_factory=set)
    """The file names of the thumbnails that the pages rendered so far show."""
    _thumbnail_names: dict[str, str | None] = field(default_factory=dict)
    _story_ids_by_topic: dict[str | None, dict[int, list[int]]] = field(default_factory=dict)

    def render(self, page: Page, root: str | None = None) -> bytes:
        """Render `page`. `root` overrides `page.root`."""
        root = root or page.root or "../" * page.path.count("/")
        text = templates.get_template(page.template).render(page.values, site=self, root=root, path=page.path)
        text = self._redirect_sample_links(text, root) if self.sample_origins else text
        return _UNSAFE_CHARACTERS.sub("", text).encode()

    def _redirect_sample_links(self, text: str, root: str) -> str:
        """Point links to the demo's outlets, which no longer exist, to the pages that show their articles."""
        names = {origin: source for source, origin in self.sample_origins.items()}
        pattern = rf'(?:(?<=href=")|(?<=]\())({"|".join(map(re.escape, names))})/[^")]*'
        return re.sub(pattern, lambda match: root + paths.get_sample_path(names[match[1]], match[0]), text)

    @cached_property
    def sample_origins(self) -> dict[str, str]:
        return samples.get_sample_origins(self.db)

    @property
    def settings(self) -> Settings:
        return self.config.settings

    @property
    def public_root(self) -> str | None:
        return self.settings.public_url and self.settings.public_url.rstrip("/") + "/"

    @cached_property
    def navigation_links(self) -> list[registry.NavigationLink]:
        return [link for link in registry.get_navigation_links() if self.live or not link.live_only]

    @cached_property
    def collections(self) -> dict[str, datetime | None]:
        """Every collection, with the date of its newest article up to `now`."""
        return articles.get_latest_date_by_collection(self.db, self.now)

    @cached_property
    def news_collections(self) -> list[str]:
        return [name for name in self.collections if formatting.get_language(name)]

    @cached_property
    def source_titles(self) -> dict[str, str]:
        configured = {name: source.title for name, source in self.config.sources.items() if source.title}
        return sources.get_source_titles(self.db) | configured

    def get_source_title(self, source: str) -> str:
        return self.source_titles.get(source) or _shorten_source_name(source)

    def get_story_path(self, story_id: int) -> str:
        """Return the path of a story page, and record that a static report must contain it."""
        self.linked_story_ids.add(story_id)
        return paths.get_story_path(story_id)

    def render_story_text(self, macro: Callable[..., str], root: str, story: StoryCard) -> str:
        """Call `macro`, or reuse its output. Most stories on a front page have not changed."""
        self.linked_story_ids.add(story.id)
        times = story.published, story.latest and story.latest.published, story.updated
        ages = [self.format_age(time) for time in times if time]
        key = repr((macro, root, story, ages, self.get_source_title(story.source)))
        if (text := _story_text_cache.get(key)) is None:
            if len(_story_text_cache) >= _MAX_CACHED_STORIES:
                _story_text_cache.clear()
            text = _story_text_cache[key] = macro(self, root, story)
        return text

    def get_story_ids_by_topic(self, collection: str | None) -> dict[int, list[int]]:
        if collection not in self._story_ids_by_topic:
            self._story_ids_by_topic[collection] = stories.get_story_ids_by_topic(self.db, collection)
        return self._story_ids_by_topic[collection]

    def prefetch_thumbnails(self, urls: Iterable[str | None]) -> None:
        """Look up the thumbnails of several image URLs in one query."""
        missing = {url for url in urls if url and url not in self._thumbnail_names}
        if missing:
            self._thumbnail_names |= dict.fromkeys(missing) | thumbnails.get_file_names(self.db, missing)

    def get_thumbnail_path(self, url: str | None) -> str | None:
        """Return the path of the stored thumbnail of the image at `url`, or None if there is none."""
        self.prefetch_thumbnails([url])
        if not (name := url and self._thumbnail_names[url]):
            return None
        self.linked_thumbnails.add(name)
        return paths.get_thumbnail_path(name)

    def convert_to_local(self, time: datetime) -> datetime:
        return formatting.convert_to_zone(time, self.settings.zone)

    def format_age(self, time: datetime) -> str:
        return formatting.format_age(self.convert_to_local(time), self.now)
