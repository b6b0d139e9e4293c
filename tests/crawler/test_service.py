"""`CrawlService`, the daemon's long-lived crawl worker."""

import multiprocessing
import threading
from contextlib import contextmanager

from storyfold.config.load import load_config
from storyfold.jobs.crawl import CrawlService
from storyfold.store.engine import Store
from tests.crawler.commands import get_articles, get_health, write_config
from tests.crawler.sites import MockResponse, get_past_time
from tests.support import wait_until


def serve_requests(connection):
    service = CrawlService(load_config(), Store())

    def submit_sources():
        while name := connection.recv():
            service.submit(name, 60).add_done_callback(lambda future: connection.send(future.result()))
        service.stop()

    threading.Thread(target=submit_sources).start()
    service.run()


@contextmanager
def start_service():
    connection, child_connection = multiprocessing.Pipe()
    process = multiprocessing.get_context("forkserver").Process(
        target=serve_requests, args=(child_connection,)
    )
    process.start()
    try:
        yield connection
        connection.send(None)
        process.join(60)
        assert process.exitcode == 0
    finally:
        process.kill()


def submit_crawl(connection, name):
    connection.send(name)
    assert connection.poll(60)
    return connection.recv()


def test_service_crawls_repeatedly_and_skips_leased_or_undue_sources(site, other, sqlite_store):
    site.routes["/robots.txt"] = MockResponse(status=500)
    write_config(daily={"url": site.url, "feeds": site.feed, "every": "1ms"}, hourly=other)
    with start_service() as connection:
        assert not submit_crawl(connection, "daily").read
        del site.routes["/robots.txt"]
        for title in "ABC":
            site.publish_article(title)
            assert wait_until(lambda: submit_crawl(connection, "daily")).new == 1
        with sqlite_store.lease(f"host 127.0.0.1:{site.port}", wait=False) as is_held:
            assert (is_held, submit_crawl(connection, "daily")) == (True, None)
        assert submit_crawl(connection, "daily").new == 0
        assert (submit_crawl(connection, "hourly").read, submit_crawl(connection, "hourly")) == (True, None)
    assert (sorted(get_articles()), site.count("/robots.txt")) == (["A", "B", "C"], 2)


def test_stop_cancels_downloads_and_keeps_fetched_pages(site):
    site.routes["/hang"] = lambda _: site.closing.wait() and None
    site.add_feed_entry("/hang", published=get_past_time(days=1))
    site.publish_article("Fetched")
    write_config(daily={"url": site.url, "feeds": site.feed, "timeout": 300})
    with start_service() as connection:
        connection.send("daily")
        wait_until(lambda: site.count("/hang"))
    assert (list(get_articles()), get_health("daily").queued) == (["Fetched"], 1)
