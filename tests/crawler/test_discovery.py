import gzip
import json

from tests.crawler.commands import get_articles, run_crawl, write_config
from tests.crawler.sites import (
    XML,
    MockResponse,
    build_article_page,
    build_rss,
    build_sitemap,
    generate_paragraphs,
    get_past_time,
)


def serve_articles(site, *names):
    for name in names:
        site.routes[f"/{name}"] = MockResponse(build_article_page(name, generate_paragraphs(name)))


def build_listing(*names):
    return MockResponse("<html><body>" + "".join(f'<h2><a href="/{name}">{name}</a></h2>' for name in names))


def test_feed_and_sitemap_are_found_once(site):
    path = site.publish_article("In both")
    serve_articles(site, "mapped")
    entries = [
        (site.url + path, get_past_time(hours=1)),
        (site.url + "/mapped", get_past_time(hours=2)),
        (site.url + "/", get_past_time(hours=1)),
    ]
    site.routes["/sitemap.xml"] = MockResponse(build_sitemap(entries))
    write_config(daily={"url": site.url})
    run_crawl()
    assert get_articles().keys() == {"In both", "mapped"}
    assert (site.count(path), site.count("/feed.xml"), site.count("/")) == (1, 1, 1)
    site.requests.clear()
    run_crawl()
    assert [(request.path, request.status) for request in site.requests] == [
        ("/feed.xml", 304),
        ("/sitemap.xml", 304),
    ]


def test_feed_is_discovered_at_a_common_path_and_again_when_it_moves(site):
    site.publish_article("One")
    del site.routes["/"]
    write_config(daily={"url": site.url})
    run_crawl()
    site.routes["/rss"] = site.routes.pop("/feed.xml")
    site.publish_article("Two")
    run_crawl(status=1)
    run_crawl()
    assert get_articles().keys() == {"One", "Two"}


def test_the_url_may_be_the_feed(site):
    serve_articles(site, "a")
    site.routes["/latest"] = MockResponse(json.dumps({"items": [{"id": site.url + "/a"}]}), type="text/plain")
    write_config(daily={"url": site.url + "/latest"})
    run_crawl()
    assert list(get_articles()) == ["a"]


def test_the_archive_is_left_for_a_backfill(site):
    serve_articles(site, "new", "old", "ancient")
    site.routes["/"] = build_listing("new", "old")
    site.routes["/robots.txt"] = MockResponse(f"Sitemap: {site.url}/maps.xml")
    maps = [
        ("now.xml.gz", get_past_time(hours=1)),
        ("then.xml", get_past_time(days=400)),
        ("post_tag-sitemap.xml", get_past_time(hours=1)),
    ]
    site.routes["/maps.xml"] = MockResponse(
        build_sitemap([(f"{site.url}/{name}", at) for name, at in maps], index=True)
    )
    recent = build_sitemap(
        [(site.url + "/new", get_past_time(days=6)), (site.url + "/old", get_past_time(days=8))]
    )
    site.routes["/now.xml.gz"] = MockResponse(gzip.compress(recent.encode()), type="application/gzip")
    site.routes["/then.xml"] = MockResponse(build_sitemap([(site.url + "/ancient", get_past_time(days=400))]))
    write_config(daily={"url": site.url})
    run_crawl()
    assert (list(get_articles()), site.count("/then.xml")) == (["new"], 0)
    run_crawl("--backfill")
    assert get_articles().keys() == {"new", "old", "ancient"}
    assert site.count("/post_tag-sitemap.xml") == 0


def test_a_changed_sitemap_is_read_under_an_unchanged_index(site):
    serve_articles(site, "a", "b")
    site.routes["/index.xml"] = MockResponse(build_sitemap([(site.url + "/1.xml", None)], index=True))
    write_config(daily={"url": site.url, "sitemaps": site.url + "/index.xml"})
    for names in ("a", "ab"):
        site.routes["/1.xml"] = MockResponse(
            build_sitemap([(f"{site.url}/{name}", get_past_time(hours=1).date()) for name in names])
        )
        run_crawl()
    assert get_articles().keys() == {"a", "b"}


def test_large_undated_sitemap_queues_only_later_entries(site):
    serve_articles(site, "fresh")
    archive = [(f"{site.url}/item-{number}", None) for number in range(600)]
    write_config(daily={"url": site.url, "sitemaps": site.url + "/map.xml"})
    for entries in (archive, [*archive, (site.url + "/fresh", None)]):
        site.routes["/map.xml"] = MockResponse(build_sitemap(entries))
        run_crawl()
    assert list(get_articles()) == ["fresh"]
    assert not any(request.path.startswith("/item") for request in site.requests)


def test_home_page_is_polled_if_the_sitemap_is_stale(site):
    del site.routes["/feed.xml"]
    serve_articles(site, "old", "fresh")
    site.routes["/sitemap.xml"] = MockResponse(build_sitemap([(site.url + "/old", get_past_time(days=900))]))
    write_config(daily={"url": site.url})
    for names in (["old"], ["fresh", "old"]):
        site.routes["/"] = build_listing(*names)
        run_crawl()
    assert list(get_articles()) == ["fresh"]


def test_listing_pages_are_the_fallback_index(site, other):
    del site.routes["/feed.xml"], other.routes["/feed.xml"]
    serve_articles(site, "a", "b")
    site.routes["/"], site.routes["/weather"] = (
        build_listing("a", "b", "weather"),
        MockResponse("<html><p>Sunny</p></html>"),
    )
    serve_articles(other, "c")
    other.routes["/"], other.routes["/world"] = (
        MockResponse('<html><nav><a href="/world">World</a></nav>'),
        build_listing("c"),
    )
    write_config(front={"url": site.url}, sections={"url": other.url})
    run_crawl()
    assert get_articles().keys() == {"a", "b", "c"}


def test_editions_on_one_host_keep_their_own_articles(site):
    serve_articles(site, "mk/a", "sq/b")
    site.routes["/mk/"] = site.routes["/sq/"] = MockResponse("<html></html>")
    site.routes["/robots.txt"] = MockResponse(f"Sitemap: {site.url}/all.xml")
    site.routes["/all.xml"] = MockResponse(
        build_sitemap([(f"{site.url}/{path}", get_past_time(hours=1)) for path in ("mk/a", "sq/b")])
    )
    write_config(mk={"url": site.url + "/mk/"}, sq={"url": site.url + "/sq"})
    run_crawl()
    assert {title: article.source for title, article in get_articles().items()} == {
        "mk/a": "mk",
        "sq/b": "sq",
    }


def test_comment_feeds_are_skipped(site):
    site.publish_article("One")
    site.routes["/"].body += '<link rel="alternate" type="application/rss+xml" href="/comments/feed/">'
    site.routes["/comments/feed/"] = MockResponse(build_rss([]), type=XML)
    write_config(daily={"url": site.url})
    run_crawl()
    assert (list(get_articles()), site.count("/comments/feed/")) == (["One"], 0)


def test_site_without_an_index_is_an_error(site):
    del site.routes["/feed.xml"]
    write_config(daily={"url": site.url})
    assert "found no feed, sitemap or link to an article" in run_crawl(status=1).err
