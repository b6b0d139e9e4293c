"""Crawls of loopback sites. CPU time is that of the crawler's process, not of the sites."""

import json
import multiprocessing
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from benchmarks.crawl_sites import Template, iter_unique_paragraphs, load_site_templates
from benchmarks.harness import STORYFOLD, Bench, measure_command
from benchmarks.page_scores import compute_scores
from storyfold.config.load import load_config
from storyfold.jobs.crawl import CrawlService
from storyfold.parallel import configure_garbage_collector
from storyfold.store.engine import Store
from storyfold.store.schema.articles import article_revisions
from storyfold.store.schema.crawl import pages as pages_table
from tests.crawler.sites import XML, MockResponse, Site, build_rss

SITE_COUNT = 12
ARTICLE_COUNT = 200
POLLED_SITE_COUNT = 70
FEED_LENGTH = 50
TRICKLE_ROUND_COUNT = 40


@contextmanager
def _serve_sites(count: int) -> Iterator[tuple[list[Site], Path]]:
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        yield [stack.enter_context(Site()) for _ in range(count)], directory


def _write_config(directory: Path, sites: list[Site], **defaults: object) -> list[object]:
    """Return the command that uses the configuration."""
    sources = {f"site-{index}": {"url": site.url, "feeds": site.feed} for index, site in enumerate(sites)}
    document = {"defaults": defaults | {"delay": 0}, "sources": sources}
    (directory / "sources.yaml").write_text(json.dumps(document))
    return [*STORYFOLD, "--config", directory / "sources.yaml", "--database", directory / "storyfold.db"]


def _build_response(
    template: Template, title: str, body: list[str], headers: dict, _: object
) -> MockResponse:
    return MockResponse(template.render_page(title, body), headers=headers)


def _publish_articles(
    site: Site, templates: list[Template], paragraphs: Iterator[str], count: int, headers: dict | None = None
) -> dict[str, str]:
    """Return the expected text for each URL."""
    expected, start = {}, len(site.routes)
    for number, template in enumerate(islice(cycle(templates), start, start + count), start):
        title, *body = islice(paragraphs, len(template.pieces))
        title, path = " ".join(title.split()[:10]), f"/news/{number}"
        site.routes[path] = partial(
            _build_response, template, title, body, {} if headers is None else headers
        )
        site.add_feed_entry(path, title)
        expected[site.url + path] = "\n".join(body)
    return expected


def _load_inputs(pages: str, bench: Bench) -> tuple[list[list[Template]], Iterator[str]]:
    layouts = load_site_templates(bench.data / "pages" / f"{pages}.jsonl.xz", bench.scale_size(SITE_COUNT))
    return layouts, iter_unique_paragraphs(bench.data / "corpora" / "us_politics.jsonl.gz")


def _format_body_f1(expected: dict[str, str], output: str) -> str:
    texts: dict[str, Any] = {row["url"]: row["text"] for row in map(json.loads, output.split("\n")[:-1])}
    blank = dict.fromkeys(["url", "title", "published", "image"])
    pairs = (
        (blank | {"text": text}, blank | {"text": texts.get(url) or ""}) for url, text in expected.items()
    )
    return f"{compute_scores(pairs)['body']:.3f}"


def measure_bulk_crawl(pages: str, bench: Bench) -> None:
    layouts, paragraphs = _load_inputs(pages, bench)
    with _serve_sites(len(layouts)) as (sites, directory):
        expected = {}
        for site, templates in zip(sites, layouts, strict=True):
            expected |= _publish_articles(site, templates, paragraphs, ARTICLE_COUNT)
        command = _write_config(directory, sites)
        ours = measure_command([*command, "crawl"])
        peer = measure_command(
            [sys.executable, "-m", "benchmarks.crawl_peer", *(site.feed for site in sites)]
        )
        cleaned = measure_command([*command, "export"]).output
        measure_command([*_write_config(directory, sites, ignore={"learn": False}), "sources", "clean"])
        uncleaned = measure_command([*command, "export"]).output
    rate, peer_rate = len(expected) / ours.cpu_seconds, len(expected) / peer.cpu_seconds
    peer_f1 = _format_body_f1(expected, peer.output)
    bench.add_row(
        f"Crawl, {pages}: pages per CPU second",
        f"{rate:.0f} ({rate / peer_rate:.1f}×)",
        f"{peer_rate:.0f}",
        "4×",
    )
    bench.add_row("Body F1", _format_body_f1(expected, cleaned), peer_f1, "no lower")
    bench.add_row("Body F1 without boilerplate learning", _format_body_f1(expected, uncleaned), peer_f1)
    bench.add_row("Peak memory, MB", f"{ours.megabytes:.0f}", f"{peer.megabytes:.0f}")
    bench.add_note(
        f"{len(sites)} sites of {ARTICLE_COUNT} articles, made from {sum(map(len, layouts))} saved pages "
        "by putting other real paragraphs in place of theirs. Start-up is included. "
        "Captions and teasers repeat, which favours learning. "
        "The peer is Scrapy + trafilatura, and stores nothing."
    )


def measure_polling(bench: Bench) -> None:
    with _serve_sites(bench.scale_size(POLLED_SITE_COUNT)) as (sites, directory):
        for site in sites:
            for number in range(FEED_LENGTH):
                site.publish_article(f"Item {number} of {site.port}")
        command = [*_write_config(directory, sites), "crawl"]
        measure_command(command)
        label = f"Polling {len(sites)} unchanged sites, CPU seconds"
        bench.add_row(label, f"{measure_command(command).cpu_seconds:.2f}", target="under 5")
        for site in sites:
            site.routes["/feed.xml"] = MockResponse(
                build_rss(site.items[::-1]) + "<!-- rebuilt -->", type=XML
            )
        label = "The same, with every feed downloaded and parsed"
        bench.add_row(label, f"{measure_command(command).cpu_seconds:.2f}", target="under 5")
    bench.add_note(f"Each feed has {FEED_LENGTH} entries, all stored before.")


def _run_service(directory: Path, connection: Connection) -> None:
    """Crawl every source for each message, and reply with the CPU seconds and the resident megabytes."""
    configure_garbage_collector()
    config = load_config(directory / "sources.yaml")
    service = CrawlService(config, Store(directory / "storyfold.db"))

    def handle_messages() -> None:
        while connection.recv():
            start = time.process_time()
            for name in config.news:
                service.submit(name, None).result()
            connection.send((time.process_time() - start, psutil.Process().memory_info().rss / 2**20))
        service.stop()

    threading.Thread(target=handle_messages).start()
    service.run()


@contextmanager
def _start_service(directory: Path) -> Iterator[Connection]:
    connection, child_connection = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(
        target=_run_service, args=(directory, child_connection)
    )
    process.start()
    try:
        yield connection
    finally:
        connection.send(False)
        process.join()


def _crawl_all(connection: Connection) -> tuple[float, float]:
    connection.send(True)
    return connection.recv()


def measure_trickle(bench: Bench) -> None:
    layouts, paragraphs = _load_inputs("zyte", bench)
    with _serve_sites(len(layouts)) as (sites, directory):
        _write_config(directory, sites, every="1ms")
        for site, templates in zip(sites, layouts, strict=True):
            _publish_articles(site, templates, paragraphs, FEED_LENGTH)
        unchanged, changed = [], []
        with _start_service(directory) as connection:
            _crawl_all(connection)
            for _ in range(TRICKLE_ROUND_COUNT):
                unchanged.append(_crawl_all(connection))
                for site, templates in zip(sites, layouts, strict=True):
                    _publish_articles(site, templates, paragraphs, 1)
                    del site.items[0]
                changed.append(_crawl_all(connection))
    poll_count = len(sites) * TRICKLE_ROUND_COUNT
    costs = [1000 * sum(seconds for seconds, _ in rounds) / poll_count for rounds in (unchanged, changed)]
    bench.add_row("Crawl worker: an unchanged poll, CPU ms", f"{costs[0]:.1f}")
    bench.add_row("A poll with one new page, CPU ms", f"{costs[1]:.1f}")
    bench.add_row("Both, for each stored article, CPU ms", f"{sum(costs):.1f}", target="under 45")
    bench.add_row(
        "Memory halfway; at the end, MB", f"{changed[len(changed) // 2][1]:.0f}; {changed[-1][1]:.0f}"
    )
    bench.add_note(f"{len(sites)} sites with feeds of {FEED_LENGTH} entries, {2 * poll_count} polls.")


def measure_rechecks(bench: Bench) -> None:
    layouts, paragraphs = _load_inputs("zyte", bench)
    headers: dict[str, None] = {}
    with _serve_sites(len(layouts)) as (sites, directory), Store(directory / "storyfold.db") as store:
        _write_config(directory, sites, every="1ms")
        for site, templates in zip(sites, layouts, strict=True):
            _publish_articles(site, templates, paragraphs, FEED_LENGTH, headers)
        with _start_service(directory) as connection:
            _crawl_all(connection)
            for label in ("304", "the unchanged page"):
                with store.write() as db:
                    db.execute(pages_table.update().values(recheck_at=pages_table.c.fetched))
                request_count = sum(len(site.requests) + 1 for site in sites)
                seconds, _ = _crawl_all(connection)
                page_count = sum(len(site.requests) for site in sites) - request_count
                bench.add_row(f"A recheck that returns {label}, CPU ms", f"{1000 * seconds / page_count:.1f}")
                headers["ETag"] = None
        with store.read() as db:
            edit_count = len(db.execute(article_revisions.select()).all())
    bench.add_row(f"False edits in {page_count} unchanged pages", str(edit_count), target="0")


CASES = {
    "heavy": partial(measure_bulk_crawl, "fundus_eval"),
    "light": partial(measure_bulk_crawl, "zyte"),
    "polling": measure_polling,
    "trickle": measure_trickle,
    "rechecks": measure_rechecks,
}
