"""Faulty responses cost bounded time and memory, and do not affect other pages or sources."""

import gzip
from contextlib import ExitStack

import pytest

from tests.crawler.commands import get_articles, get_health, run_crawl, write_config
from tests.crawler.sites import (
    HTML,
    MockResponse,
    Site,
    build_article_page,
    generate_paragraphs,
    get_past_time,
)

CYRILLIC = [
    "Советот на општината вчера го усвои буџетот за новиот мост, а работите ќе почнат напролет.",
    "Жителите со години бараат побезбеден премин, бидејќи стариот мост е затворен за камиони.",
    "Градоначалничката најави дека тендерот ќе биде објавен до крајот на месецот.",
]
_HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def hang_until_closed(handler):
    handler.server.site.closing.wait()


def create_stream_handler(start, piece, pause):
    def answer(handler):
        handler.wfile.write(start)
        while not handler.server.site.closing.wait(pause):
            handler.wfile.write(piece)

    return answer


def create_raw_handler(answer):
    return lambda handler: handler.wfile.write(answer) and None


FAULTS = {
    "hangs": (hang_until_closed, "no complete response within"),
    "trickles": (create_stream_handler(_HEAD + b"\r\n", b"x", 0.05), "no complete response within"),
    "endless": (create_stream_handler(_HEAD + b"\r\n", b"<p>more</p>" * 50_000, 0), "larger than"),
    "endless-headers": (create_stream_handler(_HEAD, b"X-More: " + b"x" * 10_000 + b"\r\n", 0), "headers"),
    "bomb": (
        MockResponse(gzip.compress(bytes(60 * 2**20), 1), headers={"Content-Encoding": "gzip"}),
        "larger than",
    ),
    "not-gzip": (MockResponse("plain", headers={"Content-Encoding": "gzip"}), "truncated or corrupt"),
    "cut-short": (create_raw_handler(_HEAD + b"Content-Length: 999\r\n\r\n<p>half"), "truncated or corrupt"),
    "not-http": (create_raw_handler(b"\x1b[2Jwhat\r\n\r\n"), "not HTTP"),
    "hangs-up": (lambda _: None, "closed without a response"),
    "loops": (
        lambda handler: MockResponse(status=302, headers={"Location": handler.path}),
        "too many redirects",
    ),
    "nested": (MockResponse("<html><body>" + "<div>" * 200_000 + "deep"), "nested"),
    "picture": (MockResponse(b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 50), "not a web page"),
}


@pytest.mark.parametrize("part", ["page", "feed"])
def test_faults_are_reported_and_the_rest_is_read(site, part):
    site.publish_article("Healthy")
    with ExitStack() as stack:
        sites = {name: stack.enter_context(Site()) for name in FAULTS}
        for name, faulty in sites.items():
            faulty.publish_article(name, published=get_past_time(minutes=1))
            faulty.add_feed_entry("/bad")
            faulty.routes["/bad" if part == "page" else "/feed.xml"] = FAULTS[name][0]
        slow = {
            name: {"url": sites[name].url, "feeds": sites[name].feed, "timeout": 5}
            for name in ("hangs", "trickles")
        }
        write_config(healthy=site, **sites | slow)
        assert "\x1b" not in run_crawl().err
    assert get_articles().keys() == {"Healthy", *(FAULTS if part == "page" else ())}
    for name, (_, reason) in FAULTS.items():
        assert reason.replace("not a", "a" if part == "feed" else "not a") in get_health(name).last_error


def test_wrong_content_type_wrong_charset_and_nul_bytes(site, each_database):
    def build_page(title, charset):
        return build_article_page(
            title, [f"{text} {title}" for text in CYRILLIC], head=f'<meta charset="{charset}">'
        )

    responses = {
        "plain": MockResponse(build_page("plain", "utf-8"), type="text/plain"),
        "untyped": MockResponse(build_page("untyped", "utf-8"), type=None),
        "unknown": MockResponse(build_page("unknown", "utf-8"), type="text/html; charset=nonsense"),
        "meta": MockResponse(build_page("meta", "windows-1251").encode("cp1251"), type="text/html"),
        "nul": MockResponse(build_page("nul", "utf-8").replace("мост", "мо\0ст")),
    }
    for title, response in responses.items():
        site.routes[f"/{title}"] = response
        site.add_feed_entry(f"/{title}", title)
    write_config(daily={"url": site.url, "ignore": {"learn": False}})
    site.routes["/false"] = MockResponse(build_page("false", "utf-8").encode("cp1251"), type=HTML)
    site.add_feed_entry("/false")
    assert "/false: the text is not in the declared charset" in run_crawl().err
    texts = {title: article.text.split("\n") for title, article in get_articles().items()}
    assert texts == {title: [f"{text} {title}" for text in CYRILLIC] for title in responses}


def test_out_of_range_dates_and_long_urls_do_not_end_the_crawl(site, each_database):
    site.routes["/a"] = MockResponse(build_article_page("Kept", generate_paragraphs(1)))
    items = [("/a", "0001-01-01T00:00:00+14:00"), ("/b", "9999-12-31T23:59:59-12:00"), ("/" + "x" * 3500, "")]
    body = "".join(f"<item><link>{link}</link><pubDate>{date}</pubDate></item>" for link, date in items * 2)
    site.routes["/feed.xml"] = MockResponse(
        f"<rss><channel>{body}</channel></rss>", headers={"ETag": '"\xff"'}
    )
    write_config(daily=site)
    run_crawl()
    run_crawl()
    assert list(get_articles()) == ["Kept"]


def test_a_notice_in_place_of_an_article_is_not_stored_and_the_page_is_tried_again(site):
    path = site.publish_article("Council approves harbour budget")
    article = site.routes[path]
    site.routes[path] = MockResponse(
        build_article_page("Just a moment", ["Enable JavaScript and cookies to continue."])
    )
    site.publish_article("Museum closed until winter", ["It will reopen in December."])
    write_config(daily=site)
    assert "a notice in place of the article: Enable JavaScript" in run_crawl().err
    assert list(get_articles()) == ["Museum closed until winter"]
    site.routes[path] = article
    run_crawl()
    assert len(get_articles()) == 2


def test_a_login_page_that_an_article_redirects_to_is_not_stored(site):
    path = site.publish_article("Council approves harbour budget")
    article = site.routes[path]
    site.routes["/login"] = MockResponse(build_article_page("Sign in", ["Subscribers can read on. " * 20]))
    site.routes[path] = MockResponse(status=302, headers={"Location": "/login"})
    write_config(daily=site)
    assert "a notice in place of the article" in run_crawl().err
    site.routes[path] = article
    run_crawl()
    assert list(get_articles()) == ["Council approves harbour budget"]


def test_meta_refresh_is_followed_only_on_a_stub(site, other):
    def build_refresh_tag(content):
        return f'<meta http-equiv="refresh" content="{content}">'

    site.routes["/moved"] = MockResponse(build_article_page("Moved", generate_paragraphs(1)))
    site.routes[site.publish_article("Moved")] = MockResponse(
        build_refresh_tag("0; url=/moved") + "Please wait."
    )
    site.routes[site.publish_article("Astray")] = MockResponse(
        build_refresh_tag(f"0; url={other.url}/") + "Please wait."
    )
    site.publish_article("Reloading", head=build_refresh_tag("300; url=/"))
    write_config(daily=site)
    assert "a private address" in run_crawl().err
    assert (get_articles().keys(), other.requests) == ({"Moved", "Reloading"}, [])
