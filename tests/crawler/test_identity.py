import json
from pathlib import Path

import pytest

from tests.crawler.commands import get_articles, run_command, run_crawl, write_config
from tests.crawler.sites import (
    MockResponse,
    build_article_page,
    build_sitemap,
    generate_paragraphs,
    get_past_time,
)


def build_canonical_link(url):
    return f'<link rel="canonical" href="{url}">'


def get_paths(site):
    return {title: article.url.removeprefix(site.url) for title, article in get_articles().items()}


def test_fetched_urls_are_aliases_of_the_canonical_url(site):
    site.publish_article("One", path="/amp/1", head=build_canonical_link("/one?utm_source=amp"))
    site.publish_article("One", path="/print/1", head=build_canonical_link("/one"))
    site.routes["/two"] = site.routes.pop(site.publish_article("Two", path="/go/2"))
    site.routes["/go/2"] = MockResponse(status=301, headers={"Location": "/two"})
    write_config(daily=site)
    run_crawl()
    assert get_paths(site) == {"One": "/one", "Two": "/two"}
    site.requests.clear()
    for path in ("/one", "/two?fbclid=x", "/two#comments"):
        site.add_feed_entry(path)
    run_crawl()
    assert [request.path for request in site.requests] == ["/feed.xml"]


@pytest.mark.parametrize("crawl_between", [False, True])
def test_canonical_url_shared_by_different_articles_is_ignored(site, crawl_between, each_database):
    write_config(daily=site)
    for title in "ABC":
        site.publish_article(title, path=f"/{title}", head=build_canonical_link("/news"))
        if crawl_between:
            run_crawl()
    run_crawl()
    site.publish_article("The real one", path="/news", head=build_canonical_link("/news"))
    run_crawl()
    assert get_paths(site) == {"A": "/A", "B": "/B", "C": "/C", "The real one": "/news"}


def test_a_page_cannot_claim_another_site_the_home_page_or_a_stored_article(site, other):
    site.publish_article("Victim", path="/victim")
    write_config(daily=site)
    run_crawl()
    site.publish_article("Syndicated", path="/s", head=build_canonical_link(other.url + "/original"))
    site.publish_article("Careless", path="/c", head=build_canonical_link("/"))
    site.publish_article("Thief", path="/t", head=build_canonical_link("/victim"))
    run_crawl()
    assert get_paths(site) == {"Victim": "/victim", "Syndicated": "/s", "Careless": "/c", "Thief": "/t"}
    assert get_articles()["Victim"].text.split("\n") == generate_paragraphs("Victim")
    assert other.requests == []


def test_second_url_of_an_article_keeps_its_metadata(site):
    site.publish_article("One", path="/one", published=(published := get_past_time(hours=3)))
    write_config(daily={"url": site.url, "feeds": site.feed, "sitemaps": site.url + "/map.xml"})
    run_crawl()
    site.routes["/1"] = MockResponse(status=301, headers={"Location": "/one"})
    site.routes["/map.xml"] = MockResponse(build_sitemap([(site.url + "/1", get_past_time(hours=1))]))
    run_crawl()
    assert (site.count("/one"), get_articles()["One"].published) == (2, published)


def test_redirect_or_notice_does_not_replace_a_withdrawn_article(site):
    titles = ["Redirected", "Council approves harbour budget", "Renamed", "Rewritten"]
    redirected, missing, renamed, rewritten = map(site.publish_article, titles)
    write_config(daily=site)
    run_crawl()
    site.routes["/other"] = MockResponse(build_article_page("Another story", generate_paragraphs("other")))
    site.routes[redirected] = MockResponse(status=302, headers={"Location": "/other"})
    site.routes[missing] = MockResponse(build_article_page("Not found", ["Try the search instead. " * 20]))
    site.routes["/new-slug"] = MockResponse(build_article_page("New name", generate_paragraphs("Renamed")))
    site.routes[renamed] = MockResponse(status=301, headers={"Location": "/new-slug"})
    site.routes[rewritten] = MockResponse(build_article_page("All new", generate_paragraphs("all new")))
    site.items = [(url, title, get_past_time(minutes=1)) for url, title, _ in site.items]
    run_crawl()
    assert get_paths(site) == {
        "Redirected": redirected,
        "Council approves harbour budget": missing,
        "New name": renamed,
        "All new": rewritten,
    }
    assert get_articles()["Redirected"].text.split("\n") == generate_paragraphs("Redirected")


def test_a_session_in_the_path_makes_no_new_article(site):
    path = site.publish_article("One")
    for session in ("A1", "B2.node3?utm_source=rss"):
        site.add_feed_entry(f"{path};jsessionid={session}")
    write_config(daily=site)
    run_crawl()
    assert [request.path for request in site.requests if request.path.startswith(path)] == [path]


def test_a_page_cannot_replace_an_imported_article(site):
    Path("old.jsonl").write_text(json.dumps({"url": site.url + "/old", "title": "Imported", "text": "Kept."}))
    run_command("storyfold", "import", "old.jsonl")
    site.publish_article("Thief", path="/t", head=build_canonical_link("/old"))
    write_config(daily=site)
    run_crawl()
    assert get_paths(site) == {"Imported": "/old", "Thief": "/t"}


def test_the_same_text_at_two_outlets_is_two_articles(site, other):
    site.publish_article("Here", generate_paragraphs("wire"))
    other.publish_article("There", generate_paragraphs("wire"))
    write_config(one=site, two=other)
    run_crawl()
    assert {article.source for article in get_articles().values()} == {"one", "two"}
