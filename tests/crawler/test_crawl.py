"""Polling, the queue and updates, through the real command against mock sites."""

import os
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from storyfold.config.load import load_config
from storyfold.ingest.frontier import MAX_ATTEMPTS
from storyfold.jobs.crawl import get_due_sources
from storyfold.store.crawl import health
from tests.crawler.commands import Command, get_articles, get_health, run_command, run_crawl, write_config
from tests.crawler.sites import (
    XML,
    MockResponse,
    build_article_page,
    build_rss,
    generate_paragraphs,
    get_past_time,
)
from tests.support import get_free_port, wait_until


def test_articles_are_fetched_once_and_updated_in_place(site, each_database):
    published = get_past_time(hours=5)
    path = site.publish_article(
        "Bridge opens", published=published, head='<meta property="og:image" content="/b.jpg">'
    )
    site.publish_article("Port closes")
    write_config(daily=site)
    assert "2 new articles" in run_crawl().err
    first = get_articles()["Bridge opens"]
    assert (first.url, first.source, first.lang) == (site.url + path, "daily", "en")
    assert (first.text.split("\n"), first.published, first.image) == (
        generate_paragraphs("Bridge opens"),
        published,
        site.url + "/b.jpg",
    )

    site.requests.clear()
    run_crawl()
    assert [(request.path, request.status) for request in site.requests] == [("/feed.xml", 304)]

    site.routes[path] = MockResponse(
        build_article_page("Bridge opens late", generate_paragraphs("corrected"))
    )
    site.items[0] = (site.url + path, "Bridge opens late", get_past_time(minutes=1))
    assert "1 updated" in run_crawl().err
    after = get_articles()
    assert after.keys() == {"Bridge opens late", "Port closes"}
    assert (after["Bridge opens late"].number, after["Bridge opens late"].published) == (
        first.number,
        published,
    )
    assert site.count("/news/2") == 0


def test_last_modified_is_sent_back(site):
    site.publish_article("One")
    date = "Tue, 07 Oct 2025 10:30:00 GMT"
    site.routes["/feed.xml"] = MockResponse(
        build_rss(site.items), headers={"ETag": None, "Last-Modified": date}
    )
    write_config(daily=site)
    run_crawl()
    run_crawl()
    assert (site.requests[-1].path, site.requests[-1].headers["If-Modified-Since"]) == ("/feed.xml", date)


def test_failed_pages_are_retried_a_bounded_number_of_times(site, each_database):
    path = site.publish_article("Late")
    page, site.routes[path] = site.routes[path], MockResponse(status=500)
    site.add_feed_entry("/never")
    write_config(daily=site)
    assert "/never: HTTP 404 Not Found" in run_crawl().err
    run_crawl()  # the feed answers 304
    site.items.clear()
    site.routes[path] = page
    for _ in range(MAX_ATTEMPTS):
        run_crawl()
    assert get_articles().keys() == {"Late"}
    assert (site.count(path), site.count("/never"), get_health("daily").queued) == (3, MAX_ATTEMPTS, 0)


def test_max_pages_fetches_the_newest_and_leaves_the_rest_queued(site, sqlite_store):
    for age in (3, 1, 5, 2, 4):
        site.publish_article(f"Aged {age}", published=get_past_time(hours=age))
    write_config(daily=site)
    assert "3 queued" in run_crawl("--max-pages", 2).err
    assert get_articles().keys() == {"Aged 1", "Aged 2"}
    soon = datetime.now(UTC) + timedelta(seconds=10)
    assert get_due_sources(load_config(), sqlite_store, soon) == ["daily"]
    site.items.clear()
    run_crawl()
    assert len(get_articles()) == 5
    assert get_due_sources(load_config(), sqlite_store, soon) == []
    with sqlite_store.read() as db:
        assert [(run.new, run.queued) for run in health.get_crawls(db, "daily")] == [(3, 0), (2, 3)]


def test_time_limit_ends_a_slow_crawl_without_blocking_other_sources(site, other):
    for number in range(50):
        site.publish_article(f"Slow {number}")
    other.publish_article("Quick")
    write_config(slow={"url": site.url, "feeds": site.feed, "delay": 0.2}, quick=other)
    run_crawl("--time-limit", 1)
    assert "Quick" in get_articles()
    assert 0 < get_health("slow").queued == 51 - len(get_articles()) < 50


def test_an_imported_article_is_not_fetched(site):
    path = site.publish_article("Known")
    Path("old.jsonl").write_text(f'{{"url": "{site.url}{path}", "title": "Imported"}}')
    run_command("storyfold", "import", "old.jsonl")
    write_config(daily=site)
    run_crawl()
    assert (list(get_articles()), site.count(path)) == (["Imported"], 0)


@pytest.mark.parametrize("command", ["storyfold", "scrapy"])
def test_exit_status(site, command):
    site.publish_article("One")
    site.add_feed_entry("/missing")
    write_config(up=site, down={"url": f"http://127.0.0.1:{get_free_port()}/"})
    run_command("storyfold", "init")
    assert "1 new article, 1 failed" in run_command(command, "crawl", "up").err
    last_line = run_command(command, "crawl", "down", status=1).err.splitlines()[-1]
    assert "could not read down" in last_line
    assert "connection was refused" in last_line
    assert (
        run_command(command, "crawl", "dawn", status=1).err
        == "error: sources.yaml has no source dawn (did you mean down?)\n"
    )
    assert (get_health("up").failures, get_health("down").failures) == (0, 1)
    assert "read 1 of 2 sources" in run_crawl().err


def test_scrapy_follows_the_environment_and_exports(site, monkeypatch):
    site.publish_article("One")
    write_config(daily=site)
    run_command("storyfold", "init")
    Path("sources.yaml").rename("elsewhere.yaml")
    assert run_command("scrapy", "list").out.split() == ["wikipedia"]
    monkeypatch.setenv("STORYFOLD_CONFIG", "elsewhere.yaml")
    monkeypatch.setenv("STORYFOLD_DATABASE", "elsewhere.db")
    assert run_command("scrapy", "list").out.split() == ["daily", "wikipedia"]
    run_command("scrapy", "crawl", "daily", "-o", "items.jsonl")
    assert '"title": "One"' in Path("items.jsonl").read_text()
    assert list(get_articles()) == ["One"]
    assert not Path("storyfold.db").exists()
    Path("elsewhere.yaml").write_text("sources:\n  daily:\n    url: nowhere\n")
    (line,) = run_command("scrapy", "list", status=1).err.splitlines()
    assert "line 3: source daily, key url" in line


def test_a_feed_that_is_a_web_page_is_an_error(site):
    site.routes["/feed.xml"] = MockResponse("<html><body>Checking your browser</body></html>", type=XML)
    write_config(daily=site)
    assert "a web page, not a feed" in run_crawl(status=1).err


def test_host_leased_by_another_process_is_skipped(site, sqlite_store):
    write_config(daily=site)
    with sqlite_store.lease(f"host 127.0.0.1:{site.port}"):
        assert "another process is crawling" in run_crawl().err
    assert site.requests == []


def test_a_killed_crawl_loses_and_doubles_nothing(site, each_database):
    notice = "Copying our texts without permission is punishable by law."
    for number in range(130):
        site.publish_article(f"Item {number}", [*generate_paragraphs(number), notice])
    write_config(daily=site)
    for requests in (1, 2, 5, 14, 17, 40, 115):
        goal, command = len(site.requests) + requests, Command("storyfold", "crawl")
        while len(site.requests) < goal and command.process.is_alive():
            command.process.join(0.002)
        command.process.kill()
        command.wait()
    run_crawl()
    texts = {title: article.text.split("\n") for title, article in get_articles().items()}
    assert texts == {f"Item {number}": generate_paragraphs(number) for number in range(130)}


def test_sigterm_ends_a_crawl_with_its_pages_and_outcome_stored(site):
    site.routes["/hang"] = lambda _: site.closing.wait() and None
    site.add_feed_entry("/hang", published=get_past_time(days=1))
    site.publish_article("Fetched")
    write_config(daily={"url": site.url, "feeds": site.feed, "timeout": 300})
    command = Command("storyfold", "crawl")
    wait_until(lambda: site.count("/hang"))
    os.kill(command.process.pid, signal.SIGTERM)
    assert "stopped" in command.wait().err
    assert (list(get_articles()), get_health("daily").queued) == (["Fetched"], 1)


def test_jobs_module_does_not_import_scrapy():
    code = "import sys, storyfold.jobs.crawl; print({'scrapy', 'twisted', 'lxml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
