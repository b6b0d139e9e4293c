"""Scrapy's settings and extension points, used as a Scrapy developer would."""

import json
import os
import signal
from pathlib import Path

import pytest

from storyfold.config.project import SCRAPY_CFG
from tests.crawler.commands import (
    Command,
    add_settings,
    get_articles,
    get_health,
    run_command,
    run_crawl,
    write_config,
)
from tests.crawler.sites import MockResponse, generate_paragraphs, get_past_time
from tests.support import wait_until

USER_MODULE = """
from scrapy.exceptions import DropItem
from storyfold.crawler.spiders.news import NewsSpider

class Editor:
    def process_item(self, item):
        if item.title.startswith("Drop"):
            raise DropItem("unwanted")
        item.title, item.text = item.title.upper(), item.text.replace("the", "THE")
        return item

class Signed(NewsSpider):
    signature = "Desk"
    custom_settings = {"USER_AGENT": "Signed/1"}

    async def parse(self, response):
        async for item in super().parse(response):
            item.author = self.signature
            yield item

class Manual(NewsSpider):
    def parse(self, response):
        yield {"title": "Manual", "text": response.css("p::text").get(), "published": "2025-03-05T10:00:00Z"}
"""


@pytest.fixture(autouse=True)
def _project_files():
    Path("scrapy.cfg").write_text(SCRAPY_CFG)
    Path("newsroom.py").write_text(USER_MODULE)


def test_command_line_settings_override_config_settings_and_stats_are_logged(site):
    site.publish_article("One")
    write_config(daily=site)
    add_settings(scrapy={"USER_AGENT": "Config/1", "DEFAULT_REQUEST_HEADERS": {"X-Desk": "news"}})
    log = run_command("scrapy", "crawl", "daily", "-s", "USER_AGENT=Flag/1", "-s", "HTTPCACHE_ENABLED=1").err
    assert "'storyfold/new': 1" in log
    assert "'httpcache/store': 3" in log
    run_crawl()
    headers = [(request.headers["User-Agent"], request.headers["X-Desk"]) for request in site.requests]
    assert headers == [("Flag/1", "news")] * 3 + [("Config/1", "news")]
    assert not any("Referer" in request.headers for request in site.requests)


def test_autothrottle_delays_requests(site):
    write_config(daily=site)
    add_settings(scrapy={"AUTOTHROTTLE_ENABLED": True, "AUTOTHROTTLE_START_DELAY": 0.8})
    run_crawl()
    assert site.requests[1].time - site.requests[0].time > 0.3


@pytest.mark.parametrize(("is_enabled", "expected"), [(None, None), (True, "seen=1")])
def test_cookies_outlive_a_redirect_chain_only_if_enabled(site, monkeypatch, is_enabled, expected):
    monkeypatch.setenv("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")  # use the bundled list
    monkeypatch.setenv("TLDEXTRACT_CACHE", "suffix-cache")
    site.publish_article("One")
    feed = site.routes["/feed.xml"]
    redirect = MockResponse(status=307, headers={"Location": "/feed.xml", "Set-Cookie": "seen=1; Path=/"})
    site.routes["/feed.xml"] = lambda handler: feed(handler) if handler.headers["Cookie"] else redirect
    write_config(daily=site)
    add_settings(scrapy={"COOKIES_ENABLED": True} if is_enabled else {})
    run_crawl()
    assert (list(get_articles()), site.requests[-1].headers.get("Cookie")) == (["One"], expected)


@pytest.mark.parametrize("command", ["storyfold", "scrapy"])
def test_user_pipeline_runs_before_the_store(site, command):
    for title in ("Keep one", "Drop two", "Keep three"):
        site.publish_article(title)
    write_config(daily=site)
    if command == "scrapy":
        run_command(
            "scrapy", "crawl", "daily", "-s", 'ITEM_PIPELINES={"newsroom.Editor": 300}', "-o", "items.jsonl"
        )
        exported = map(json.loads, Path("items.jsonl").read_text().splitlines())
        assert {item["title"] for item in exported} == {"KEEP ONE", "KEEP THREE"}
    else:
        add_settings(scrapy={"ITEM_PIPELINES": {"newsroom.Editor": 300}})
        run_crawl()
    articles = get_articles()
    assert articles.keys() == {"KEEP ONE", "KEEP THREE"}
    assert articles["KEEP ONE"].text == "\n".join(generate_paragraphs("Keep one")).replace("the", "THE")
    assert get_health("daily").queued == 0


def test_source_names_its_spider_subclass(site, other):
    site.publish_article("One")
    other.publish_article("Two")
    write_config(
        signed={"url": site.url, "feeds": site.feed, "spider": "newsroom.Signed"},
        manual={"url": other.url, "feeds": other.feed, "spider": "newsroom.Manual"},
    )
    run_command("scrapy", "crawl", "signed", "-a", "signature=Night desk")
    run_crawl()
    articles = get_articles()
    assert (articles["One"].author, site.requests[0].headers["User-Agent"]) == ("Night desk", "Signed/1")
    manual = articles["Manual"]
    assert (manual.text, manual.url, manual.published.year) == (
        generate_paragraphs("Two")[0],
        other.url + "/news/1",
        2025,
    )
    assert get_health("manual").queued == 0


@pytest.mark.parametrize(
    ("keys", "settings", "message"),
    [
        ({"spider": "newsroom.Missing"}, {}, "key spider: cannot import newsroom.Missing"),
        ({"spider": "newsroom.Editor"}, {}, "is not a subclass of NewsSpider"),
        ({}, {"ITEM_PIPELINES": {"nowhere.Pipeline": 1}}, "nowhere.Pipeline"),
        ({}, {"TWISTED_DNS_RESOLVER": "scrapy.resolver.CachingHostnameResolver"}, "the address guard needs"),
    ],
)
def test_invalid_component_is_a_one_line_error(site, keys, settings, message):
    write_config(daily={"url": site.url} | keys)
    add_settings(scrapy=settings)
    (line,) = run_crawl(status=1).err.splitlines()
    assert (message in line, site.requests) == (True, [])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("backfil=yes", "did you mean backfill?"),
        ("max_pages=-1", "max_pages"),
        ("since=2025-01-01", "--backfill"),
    ],
)
def test_invalid_spider_argument_is_an_error(site, argument, message):
    write_config(daily=site)
    assert message in run_command("scrapy", "crawl", "daily", "-a", argument, status=1).err


def test_sigterm_exports_every_stored_article(site):
    site.routes["/hang"] = lambda _: site.closing.wait() and None
    site.add_feed_entry("/hang", published=get_past_time(days=1))
    for title in "ABC":
        site.publish_article(title)
    write_config(daily={"url": site.url, "feeds": site.feed, "timeout": 300})
    command = Command("scrapy", "crawl", "daily", "-o", "items.jsonl")
    wait_until(lambda: site.count("/hang") and len(get_articles()) == 3)
    os.kill(command.process.pid, signal.SIGTERM)
    command.wait()
    exported = [json.loads(line)["title"] for line in Path("items.jsonl").read_text().splitlines()]
    assert (sorted(exported), get_health("daily").queued) == (["A", "B", "C"], 1)


def test_proxy_is_used_only_if_configured(site, other, monkeypatch):
    proxy, path = other, site.publish_article("One")
    proxy.routes = {site.url + route: response for route, response in site.routes.items()}
    site.items += [
        (f"http://{host}:{proxy.port}/admin", "Private", get_past_time(hours=1))
        for host in ("127.1", "localhost")
    ]
    write_config(daily={"url": site.url, "feeds": site.feed, "proxy": proxy.url.replace("//", "//ana:pw@")})
    assert "2 refused" in run_crawl().err
    assert (list(get_articles()), site.requests) == (["One"], [])
    assert [request.path for request in proxy.requests] == [
        site.url + each for each in ("/robots.txt", "/feed.xml", path)
    ]
    assert {request.headers["Proxy-Authorization"] for request in proxy.requests} == {"Basic YW5hOnB3"}
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    write_config(daily=site)
    run_crawl()
    assert (len(proxy.requests), site.count("/feed.xml")) == (3, 1)


def test_downloads_continue_while_the_store_is_locked(site, other, sqlite_store):
    site.publish_article("One")
    del other.routes["/"]
    robots_reply = MockResponse(status=404)
    other.routes["/robots.txt"] = lambda _: wait_until(lambda: site.count("/feed.xml")) and robots_reply
    write_config(daily=site, probed={"url": other.url})
    with sqlite_store.write():
        command = Command("storyfold", "crawl")
        wait_until(lambda: other.count("/sitemap_index.xml"), timeout=30)
        assert site.count("/news/1") == 0
    assert (command.wait().status, list(get_articles())) == (0, ["One"])
