"""Invented news in any amount, for measures of time and safety that need no real text."""

import json
import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import accumulate, product
from pathlib import Path
from xml.sax.saxutils import escape

from tests.crawler.sites import XML, MockResponse, Site, build_rss

ARTICLES_PER_EVENT = 5
FEED_LENGTH = 100

_SYLLABLES = [consonant + vowel for consonant, vowel in product("bdgklmnprstvz", "aeiou")]
_WORDS = ["".join(syllables) for syllables in product(_SYLLABLES, repeat=3)]
random.Random(0).shuffle(_WORDS)
_COMMON = _WORDS[:30_000]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_COMMON) + 1)))


def generate_article(number: int) -> tuple[str, list[str]]:
    """A title and 300 words: Zipf's law, with a tenth from the article's event and a tenth from its beat."""
    rng, event = random.Random(number), number // ARTICLES_PER_EVENT
    names = random.Random(-event - 1).sample(_WORDS, 12)
    beat = _COMMON[1000 + 200 * (event % 20) :][:200]
    words = (
        rng.choices(_COMMON, cum_weights=_ZIPF, k=240) + rng.choices(names, k=30) + rng.choices(beat, k=30)
    )
    rng.shuffle(words)
    paragraphs = [" ".join(words[start : start + 50]).capitalize() + "." for start in range(0, 300, 50)]
    return " ".join([*rng.sample(names, 4), *words[:3]]).capitalize(), paragraphs


def write_articles(path: Path, count: int) -> None:
    """JSON Lines: a thousand articles a day up to now, from 20 outlets."""
    now = datetime.now(UTC)
    with path.open("w") as file:
        for number in range(count):
            title, paragraphs = generate_article(number)
            published = now - timedelta(days=(count - number) / 1000)
            row = {"id": number, "source": f"outlet{number % 20}", "title": title, "lang": "en"}
            row |= {"text": "\n".join(paragraphs), "published": published.isoformat()}
            print(json.dumps(row | {"label": f"beat{number // ARTICLES_PER_EVENT % 20}"}), file=file)


def write_dump(path: Path, count: int) -> None:
    """A MediaWiki export of pages of about 9 kB."""
    with path.open("w") as file:
        file.write('<mediawiki version="0.11" xml:lang="en"><siteinfo><dbname>enwiki</dbname></siteinfo>\n')
        for number in range(count):
            title, paragraphs = generate_article(number)
            section = "== Part ==\n" + "\n\n".join(
                f"[[{title}|It]] {each}<ref>x</ref>" for each in paragraphs
            )
            text = f"{{{{Infobox beat{number // ARTICLES_PER_EVENT % 20}\n|a=1}}}}\n" + f"{section}\n" * 4
            file.write(
                f"<page><title>{title}</title><ns>0</ns><id>{number + 1}</id><revision><id>1</id>"
                f"<timestamp>2026-01-01T00:00:00Z</timestamp><text>{escape(text)}</text></revision></page>\n"
            )
        file.write("</mediawiki>\n")


class MockOutlets:
    """Mock outlets on loopback, which publish in round-robin order."""

    def __init__(self, sites: list[Site], feed_length: int) -> None:
        self.sites, self.published = sites, 0
        for site in sites:
            site.routes["/feed.xml"] = lambda _, site=site: MockResponse(
                build_rss(site.items[: -feed_length - 1 : -1]), type=XML
            )

    def publish_up_to(self, count: int) -> None:
        for number in range(self.published, count):
            title, paragraphs = generate_article(number)
            page = [*paragraphs, "All rights reserved. No part of this article may be copied."]
            self.sites[number % len(self.sites)].publish_article(title, page, published=datetime.now(UTC))
        self.published = max(self.published, count)

    def write_config(self, directory: Path, **defaults: object) -> None:
        sources = {f"outlet{number}": {"url": site.url} for number, site in enumerate(self.sites)}
        config = {"defaults": {"language": "en", **defaults}, "sources": sources}
        (directory / "sources.yaml").write_text(json.dumps(config, indent=1))


@contextmanager
def serve_outlets(outlets: int, feed_length: int = FEED_LENGTH) -> Iterator[MockOutlets]:
    with ExitStack() as stack:
        yield MockOutlets([stack.enter_context(Site()) for _ in range(outlets)], feed_length)
