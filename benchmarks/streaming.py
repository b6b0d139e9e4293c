"""The daemon's CPU time for each article, and its latency, when articles arrive one at a time."""

import json
import random
import re
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from itertools import count, cycle, islice
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryDirectory

import httpx

from benchmarks.crawl_sites import Template, iter_unique_paragraphs, load_site_templates
from benchmarks.daemon import get_cpu_seconds, get_resident_megabytes, start_daemon
from benchmarks.harness import STORYFOLD, Bench, measure_command
from storyfold.store import articles, stories
from storyfold.store.engine import Store
from storyfold.urls import get_hostname
from tests.crawler.sites import XML, MockResponse, Site, build_rss
from tests.support import get_free_port

SITE_COUNT = 48
INITIAL_ARTICLES_PER_SITE = 25
POLL_SECONDS = (40, 90)
WARM_UP_SECONDS = 90
MEASURED_SECONDS = 240

_SLASH = r"(?:\\?/|\\u002[fF])"
_ORIGIN = re.compile(rf"""(?:https?:|(?<=["'\s,])){_SLASH}{{2}}(?!schema\.org|www\.w3\.org)(?=[\w-]+\.\w)""")


def _publish_article(site: Site, templates: list[Template], paragraphs: Iterator[str]) -> None:
    """The page's URLs are moved to `site`, or the daemon would download thumbnails from the real outlet."""
    template, path = templates[len(site.items) % len(templates)], f"/news/{len(site.items)}"
    title, *body = islice(paragraphs, len(template.pieces))
    title = " ".join(title.split()[:10])
    site.routes[path] = lambda _: MockResponse(_ORIGIN.sub(f"{site.url}/", template.render_page(title, body)))
    site.add_feed_entry(path, title, datetime.now(UTC))


def _serve_feed(site: Site, poll_numbers: Iterator[int], publish: partial[None], _: object) -> MockResponse:
    if next(poll_numbers) % 2:
        publish()
    return MockResponse(build_rss(site.items[:-51:-1]), type=XML)


def _require_loopback_images(database: Path) -> None:
    with Store(database) as store, store.read() as db:
        stored = articles.get_articles(db, articles.get_article_numbers(db)).values()
    if hosts := {get_hostname(article.image) for article in stored if article.image} - {"127.0.0.1"}:
        sys.exit(f"The saved pages still have images on {', '.join(sorted(hosts))}.")


def _observe_articles(store: Store, sites: list[Site], front_page_url: str, seconds: float) -> list[float]:
    """Return, for each new article, the time from its request to a front page served with it in a story."""
    with store.read() as db:
        next_number = max(articles.get_article_numbers(db)) + 1
    sites_by_url, latencies = {site.url: site for site in sites}, []
    deadline = time.monotonic() + seconds
    with httpx.Client(trust_env=False) as client:
        while time.monotonic() < deadline:
            time.sleep(0.05)
            with store.read() as db:
                clustered = articles.get_articles(
                    db, stories.get_story_ids(db, range(next_number, next_number + 50))
                )
            if not clustered:
                continue
            client.get(front_page_url).raise_for_status()
            for article in clustered.values():
                origin, _, name = str(article.url).partition("/news/")
                requests = sites_by_url[origin].requests if origin in sites_by_url else []
                requested = min(request.time for request in requests if request.path == f"/news/{name}")
                latencies.append(time.monotonic() - requested)
            next_number = max(clustered) + 1
    return latencies


def measure_streaming(bench: Bench) -> None:
    layouts = [
        templates
        for name in ("fundus_eval", "zyte")
        for templates in load_site_templates(bench.data / "pages" / f"{name}.jsonl.xz", SITE_COUNT // 2)
    ]
    paragraphs, rng = (
        iter_unique_paragraphs(bench.data / "corpora" / "us_politics.jsonl.gz"),
        random.Random(0),
    )
    with ExitStack() as stack:
        directory = Path(stack.enter_context(TemporaryDirectory(dir=bench.scratch)))
        sites = [stack.enter_context(Site()) for _ in range(SITE_COUNT)]
        publishers = [partial(_publish_article, *pair, paragraphs) for pair in zip(sites, cycle(layouts))]
        for publish in publishers * INITIAL_ARTICLES_PER_SITE:
            publish()
        peer = measure_command(
            [sys.executable, "-m", "benchmarks.crawl_peer", *(site.feed for site in sites)]
        )
        peer_seconds = peer.cpu_seconds / (SITE_COUNT * INITIAL_ARTICLES_PER_SITE)
        sources = {
            f"site-{index}": {"url": site.url, "feeds": site.feed, "every": f"{rng.randint(*POLL_SECONDS)}s"}
            for index, site in enumerate(sites)
        }
        (config_path := directory / "sources.yaml").write_text(
            json.dumps({"defaults": {"delay": 0}, "sources": sources})
        )
        measure_command([*STORYFOLD, "crawl"], cwd=directory)
        _require_loopback_images(directory / "storyfold.db")
        measure_command([*STORYFOLD, "run", "--once"], cwd=directory)
        config_path.write_text(json.dumps({"sources": sources}))
        for index, (site, publish) in enumerate(zip(sites, publishers, strict=True)):
            site.routes["/feed.xml"] = partial(_serve_feed, site, count(index), publish)
        store, port = stack.enter_context(Store(directory / "storyfold.db")), get_free_port()
        daemon = stack.enter_context(start_daemon(directory, directory / "storyfold.db", port))
        time.sleep(WARM_UP_SECONDS)
        warm_up_cpu_seconds, seconds = get_cpu_seconds(daemon), bench.scale_size(MEASURED_SECONDS)
        latencies = _observe_articles(store, sites, f"http://127.0.0.1:{port}/", seconds)
        cpu_seconds, megabytes = get_cpu_seconds(daemon) - warm_up_cpu_seconds, get_resident_megabytes(daemon)
    article_seconds = cpu_seconds / len(latencies)
    bench.add_row(
        "CPU time for each stored article, all jobs",
        f"{article_seconds * 1000:.0f} ms: {article_seconds / peer_seconds:.1f} peer pages",
        f"{peer_seconds * 1000:.0f} ms a page",
        "4 or less",
    )
    bench.add_row(
        "From request to front page, 95th percentile", f"{quantiles(latencies, n=20)[-1]:.2f} s", target="3 s"
    )
    bench.add_row(
        "Resident memory of the daemon and its workers", f"{megabytes:.0f} MB", target="under 1,000"
    )
    bench.add_note(
        f"{len(latencies)} articles and {cpu_seconds:.1f} CPU s in {seconds} s, after {WARM_UP_SECONDS} s of "
        f"warm-up that took {warm_up_cpu_seconds:.1f} CPU s. The peer is a Scrapy + trafilatura crawl."
    )


CASES = {"trickle": measure_streaming}
