"""No article is lost, doubled or overwritten, and no secret is published."""

import gzip
import json
from pathlib import Path

import pytest

from storyfold.ingest.frontier import MAX_IMMEDIATE_ATTEMPTS
from storyfold.store import articles, deletion
from storyfold.store.crawl import queue
from tests.crawler.commands import (
    execute_sql,
    get_articles,
    get_health,
    get_state,
    run_command,
    run_crawl,
    write_config,
)
from tests.crawler.sites import (
    XML,
    MockResponse,
    build_article_page,
    build_sitemap,
    generate_paragraphs,
    get_past_time,
)

NOTICE = (
    "Ова содржина е достапна само со вклучени скрипти и колачиња во вашиот прелистувач на интернет. Ray {}"
)


def set_feed(site, *entries):
    """Serve a feed of (path, title, guid, paragraphs or None) entries."""
    items = "".join(
        f"<item><link>{site.url}{path}</link><title>{title}</title><guid isPermaLink='false'>{guid}</guid>"
        + (f"<content:encoded><![CDATA[<p>{'</p><p>'.join(body)}</p>]]></content:encoded>" if body else "")
        + "</item>"
        for path, title, guid, body in entries
    )
    namespace = 'xmlns:content="http://purl.org/rss/1.0/modules/content/"'
    site.routes["/feed.xml"] = MockResponse(f"<rss {namespace}><channel>{items}</channel></rss>", type=XML)


def touch_entries(site):
    site.items = [(url, title, get_past_time(minutes=1)) for url, title, _ in site.items]


def get_paragraphs():
    return {title: article.text.split("\n") for title, article in get_articles().items()}


def test_pages_survive_a_long_outage_and_the_source_is_failing(site):
    paths = [site.publish_article(f"Item {number}") for number in range(4)]
    pages = {path: site.routes[path] for path in paths}
    site.routes |= dict.fromkeys(paths, MockResponse(status=500))
    write_config(daily=site)
    run_crawl()
    assert get_state("daily") == "failing"
    execute_sql(f"UPDATE pages SET attempts = {MAX_IMMEDIATE_ATTEMPTS - 1}")
    run_crawl()
    site.requests.clear()
    site.items.clear()
    run_crawl()
    assert (len(site.requests), get_state("daily"), get_health("daily").failures) == (2, "failing", 3)
    site.routes |= pages
    run_crawl()
    assert (len(get_articles()), get_state("daily")) == (4, "ok")


def test_error_message_with_status_200_is_retried(site):
    error = MockResponse("<html><body><h1>Error establishing a database connection</h1></body></html>")
    site.add_feed_entry("/a", "Floods")
    site.routes |= {
        "/a": error,
        "/b": error,
        "/map.xml": MockResponse(build_sitemap([(site.url + "/b", get_past_time(hours=1))])),
    }
    write_config(daily={"url": site.url, "feeds": site.feed, "sitemaps": site.url + "/map.xml"})
    run_crawl()
    assert get_articles() == {}
    site.routes |= {
        "/a": MockResponse(build_article_page("Floods", generate_paragraphs(1))),
        "/b": MockResponse(build_article_page("Fires", generate_paragraphs(2))),
    }
    run_crawl()
    assert get_articles().keys() == {"Floods", "Fires"}


@pytest.mark.parametrize("keeps_title", [False, True])
def test_wall_is_never_stored_and_overwrites_nothing(site, each_database, keeps_title):
    def publish_items(*numbers):
        for number in numbers:
            site.routes[f"/{number}"] = MockResponse(
                build_article_page(f"Item {number}", generate_paragraphs(number))
            )
            entries[number] = f"{site.url}/{number}", get_past_time(hours=2)
        site.routes["/map.xml"] = MockResponse(build_sitemap(entries.values()))

    def raise_wall(*numbers):
        for number in numbers:
            title = f"Item {number}" if keeps_title else "Момент"
            site.routes[f"/{number}"] = MockResponse(
                build_article_page(title, [NOTICE.format(f"8f3a77c{number}d")])
            )

    entries = {}
    write_config(daily={"url": site.url, "sitemaps": site.url + "/map.xml"})
    publish_items(0)
    run_crawl()
    publish_items(1)
    raise_wall(1)
    run_crawl()  # under one URL it cannot be told from a short article
    entries[0] = f"{site.url}/0", get_past_time(minutes=1)
    publish_items(2, 3, 4)
    raise_wall(0, 2, 3, 4)
    run_crawl()
    assert (get_paragraphs(), get_state("daily")) == ({"Item 0": generate_paragraphs(0)}, "blocked")
    publish_items(0, 1, 2, 3, 4)
    run_crawl()
    assert (get_paragraphs(), get_state("daily")) == (
        {f"Item {n}": generate_paragraphs(n) for n in range(5)},
        "ok",
    )


def test_paywall_notice_and_teasers_do_not_replace_the_text(site):
    notice = "This article is for subscribers. Sign in or choose a plan to read the rest."
    bodies = {
        "Notice": [notice],
        "Lead": generate_paragraphs("Lead")[:1],
        "Most": [*generate_paragraphs("Most", 6)[:4], notice],
    }
    paths = {title: site.publish_article(title, generate_paragraphs(title, 6)) for title in bodies}
    write_config(daily=site)
    run_crawl()
    site.routes |= {
        paths[title]: MockResponse(build_article_page(title, body)) for title, body in bodies.items()
    }
    touch_entries(site)
    run_crawl()
    assert [site.count(path) for path in paths.values()] == [2, 2, 2]
    assert get_paragraphs() == {title: generate_paragraphs(title, 6) for title in bodies}


def test_guid_decides_between_an_update_and_a_new_article(site, each_database):
    site.routes["/briefing"] = MockResponse(
        build_article_page("Monday briefing", generate_paragraphs("monday"))
    )
    site.routes["/ferry-stops"] = MockResponse(
        build_article_page("Ferry stops", generate_paragraphs("ferry"))
    )
    monday = ("/briefing", "Monday briefing", 1, None)
    set_feed(site, monday, ("/ferry-stops", "Ferry stops", 2, None))
    write_config(daily=site)
    run_crawl()
    site.routes["/briefing"] = MockResponse(
        build_article_page("Tuesday briefing", generate_paragraphs("tuesday"))
    )
    site.routes["/island-cut-off"] = MockResponse(
        build_article_page("Island cut off", generate_paragraphs("ferry", 5))
    )
    tuesday = ("/briefing", "Tuesday briefing", 3, None)
    set_feed(site, tuesday, monday, ("/island-cut-off", "Island cut off", 2, None))
    run_crawl()
    assert get_paragraphs() == {
        "Monday briefing": generate_paragraphs("monday"),
        "Tuesday briefing": generate_paragraphs("tuesday"),
        "Island cut off": generate_paragraphs("ferry", 5),
    }
    assert execute_sql("SELECT title FROM article_revisions") == [("Ferry stops",)]


def test_feed_text_is_stored_for_blocked_pages_and_shared_links(site):
    bulletins = [("/bulletins", f"Bulletin {n}", n, generate_paragraphs(n)) for n in (1, 2)]
    set_feed(site, ("/blocked", "Blocked", 0, generate_paragraphs("feed")), *bulletins)
    site.routes["/blocked"] = MockResponse(status=403)
    write_config(daily=site)
    run_crawl()
    expected = {
        "Blocked": generate_paragraphs("feed"),
        "Bulletin 1": generate_paragraphs(1),
        "Bulletin 2": generate_paragraphs(2),
    }
    assert get_paragraphs() == expected
    set_feed(site, bulletins[1])
    site.routes["/blocked"] = MockResponse(build_article_page("Blocked", generate_paragraphs("feed", 6)))
    execute_sql("UPDATE pages SET recheck_at = fetched WHERE recheck_at IS NOT NULL")
    run_crawl()
    assert (get_paragraphs(), site.count("/bulletins")) == (
        expected | {"Blocked": generate_paragraphs("feed", 6)},
        0,
    )
    assert execute_sql("SELECT * FROM article_revisions") == []


def test_further_pages_are_joined_and_metadata_is_stored(site):
    head = '<meta name="author" content="Ilka Renn"><meta property="article:section" content="Harbour">'
    site.publish_article(
        "Long", generate_paragraphs(1), path="/long", head=head + '<link rel="next" href="/long/2">'
    )
    site.routes["/long/2"] = MockResponse(status=500)
    write_config(daily=site)
    run_crawl()
    site.routes["/long/2"] = MockResponse(build_article_page("Long", generate_paragraphs(2)))
    run_crawl()
    article = get_articles()["Long"]
    assert (article.text.split("\n"), article.author, article.section) == (
        generate_paragraphs(1) + generate_paragraphs(2),
        "Ilka Renn",
        "Harbour",
    )


def test_malformed_headers_do_not_lose_a_page(site):
    def respond(title, header, encode=bytes):
        body = build_article_page(title, generate_paragraphs(title)).encode()
        head = b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n%s\r\n\r\n" % (
            len(body),
            header,
        )
        site.routes[site.publish_article(title)] = lambda handler: (
            handler.wfile.write(head + encode(body)) and None
        )

    respond("Space", b"X Served By: web2")
    respond("Long", b"Content-Security-Policy: " + b"img-src 'self'; " * 5000)
    respond("Length", b"Content-Encoding: gzip", gzip.compress)
    respond("Truncated", b"Content-Encoding: gzip", lambda body: gzip.compress(body)[:-100])
    write_config(daily=site)
    assert "truncated or corrupt" in run_crawl().err
    assert get_articles().keys() == {"Space", "Long", "Length"}


def test_poll_becomes_unconditional_if_the_server_always_answers_304(site):
    feed = site.routes["/feed.xml"]
    site.routes["/feed.xml"] = lambda handler: (
        MockResponse(status=304) if handler.headers["If-None-Match"] else feed(handler)
    )
    write_config(daily=site)
    run_crawl()
    site.publish_article("Hidden")
    execute_sql("UPDATE indexes SET downloaded = '2020-01-01 00:00:00.000000'")
    run_crawl()
    assert list(get_articles()) == ["Hidden"]


def test_url_of_two_sources_is_fetched_once_and_cleaned_by_its_owner(site):
    path = site.publish_article("Shared")
    site.routes[path + "/"] = site.routes[path]
    site.routes["/map.xml"] = MockResponse(build_sitemap([(site.url + path + "/", get_past_time(hours=1))]))
    keys = {"url": site.url, "feeds": site.feed, "sitemaps": site.url + "/map.xml"}
    write_config(whole=keys, cut=keys | {"ignore": {"first": 1}})
    for expected_count in (1, 2):
        run_crawl()
        article = get_articles()["Shared"]
        assert (site.count(path), site.count(path + "/")) == (expected_count, 0)
        assert article.text.split("\n") == generate_paragraphs("Shared")[article.source == "cut" :]
        touch_entries(site)


def test_imported_article_with_an_id_is_updated_and_not_doubled(site):
    path = site.publish_article("Known")
    row = {
        "id": 7,
        "source": "archive",
        "url": site.url + path + "/",
        "title": "Known",
        "text": generate_paragraphs("Known")[0],
    }
    Path("old.jsonl").write_text(json.dumps(row))
    run_command("storyfold", "import", "old.jsonl")
    write_config(daily=site)
    run_crawl()
    assert site.count(path) == 0
    touch_entries(site)
    run_crawl()
    article = get_articles()["Known"]
    assert (article.id, article.source, article.text.split("\n")) == (
        7,
        "archive",
        generate_paragraphs("Known"),
    )


def test_deleted_article_is_never_crawled_again(site, store, each_database):
    path = site.publish_article("Deleted")
    write_config(daily=site)
    run_crawl()
    with store.write() as db:
        queue.exclude_articles(db, numbers := articles.get_article_numbers(db))
        deletion.delete_articles(db, numbers)
    touch_entries(site)
    site.publish_article("Deleted", path="/amp", head=f'<link rel="canonical" href="{path}">')
    write_config(daily=site, second=site)
    run_crawl("--backfill")
    assert (get_articles(), site.count(path)) == ({}, 1)


def test_secrets_go_to_their_origin_only_and_are_never_shown(site, other):
    secrets = ("hunter2pw", "K3YVALUE", "T0KENVALUE")
    site.publish_article("One", path="/one?key=K3YVALUE")
    site.add_feed_entry("/missing?key=K3YVALUE")
    site.routes["/feed?key=K3YVALUE"] = site.routes["/feed.xml"]
    private_url = site.url.replace("//", "//ana:hunter2pw@")
    write_config(
        daily={"url": private_url + "/feed?key=K3YVALUE"},
        broken={"url": other.url, "feeds": [other.url + "/gone?t=T0KENVALUE&token=T0KENVALUE"]},
    )
    run_command("storyfold", "init")
    results = [run_crawl(), run_command("scrapy", "crawl", "daily", "-L", "DEBUG")]
    results += [
        run_command("storyfold", "sources", *words) for words in (["list", "--json"], ["check", "daily"])
    ]
    stored = execute_sql("SELECT * FROM sources") + execute_sql("SELECT * FROM crawls")
    output = "".join(result.out + result.err for result in results) + repr(stored) + repr(get_articles())
    opml = run_command("storyfold", "sources", "export").out
    assert [secret for secret in secrets if secret in output or secret in opml] == []
    assert "/gone?t=***&token=***: HTTP 404" in results[0].err
    assert (list(get_articles()), site.count("/feed?key=K3YVALUE")) == (["One"], 3)
    assert {request.headers["Authorization"] for request in site.requests} == {"Basic YW5hOmh1bnRlcjJwdw=="}
    assert not any("Authorization" in request.headers for request in other.requests)


def test_credentials_are_not_sent_to_another_origin_of_the_source(site, other):
    write_config(daily={"url": site.url, "feeds": [other.feed.replace("//", "//ana:pw@"), site.feed]})
    run_crawl()
    assert [request.headers.get("Authorization") for request in site.requests] == [None, None]
