"""`crawl --backfill` on sites with WordPress's pagination."""

from datetime import UTC, datetime, timedelta
from itertools import batched

import pytest

from tests.crawler.commands import get_articles, run_crawl, write_config
from tests.crawler.sites import XML, MockResponse, build_article_page, build_rss, generate_paragraphs

ARTICLE_COUNT, PAGE_SIZE = 12, 3


def serve_archive(site, pagination):
    """Serve one article for each day from 1 March 2025, newest first."""
    items = []
    for day in range(ARTICLE_COUNT, 0, -1):
        published = datetime(2025, 2, 28, 12, tzinfo=UTC) + timedelta(days=day)
        head = f'<meta property="article:published_time" content="{published.isoformat()}">'
        site.routes[f"/post-{day}/"] = MockResponse(
            build_article_page(f"Day {day}", generate_paragraphs(day), head=head)
        )
        items.append((f"{site.url}/post-{day}/", f"Day {day}", published))
    for number, page in enumerate(batched(items, PAGE_SIZE, strict=True), 1):
        if number == 1 or pagination == "feed":
            site.routes["/feed/" + f"?paged={number}" * (number > 1)] = MockResponse(
                build_rss(page), type=XML
            )
        if pagination == "listing":
            links = "".join(f'<h2><a href="{url}">{title}</a></h2>' for url, title, _ in page)
            next_link = f'<a class="next page-numbers" href="/page/{number + 1}/">Next</a>'
            site.routes["/" + f"page/{number}/" * (number > 1)] = MockResponse(
                f"<html><body>{links}{next_link}"
            )
    del site.routes["/feed.xml"]
    write_config(daily={"url": site.url, "feeds": site.url + "/feed/"})


def get_days():
    return sorted(int(title.split()[1]) for title in get_articles())


@pytest.mark.parametrize("pagination", ["feed", "listing"])
def test_backfill_follows_pagination_within_the_period(site, pagination):
    serve_archive(site, pagination)
    assert "warning" not in run_crawl("--backfill", "--since", "2025-03-05", "--until", "2025-03-08").err
    assert get_days() == [5, 6, 7, 8]
    run_crawl()
    assert get_days() == [5, 6, 7, 8, 10, 11, 12]
    run_crawl("--backfill")
    assert get_days() == list(range(1, ARTICLE_COUNT + 1))


def test_backfill_resumes_at_the_index_that_failed(site, each_database):
    serve_archive(site, "feed")
    third_page, site.routes["/feed/?paged=3"] = site.routes["/feed/?paged=3"], MockResponse(status=500)
    assert "run the same command again" in run_crawl("--backfill").err
    site.routes["/feed/?paged=3"] = third_page
    assert "run the same command again" in run_crawl("--backfill", "--max-pages", 2).err
    assert "run the same command again" not in run_crawl("--backfill").err
    assert (len(get_days()), site.count("/feed/?paged=2"), site.count("/feed/?paged=4")) == (
        ARTICLE_COUNT,
        1,
        1,
    )


def test_backfill_retries_given_up_pages_and_reports_a_missing_archive(site):
    path = site.publish_article("Restored")
    page, site.routes[path] = site.routes[path], MockResponse(status=410)
    site.routes["/feed.xml?paged=2"] = site.routes["/feed.xml"]  # the server ignores the parameter
    write_config(daily=site)
    run_crawl()
    site.routes[path] = page
    assert "found no archive" in run_crawl("--backfill").err
    assert (list(get_articles()), site.count("/feed.xml?paged=3")) == (["Restored"], 0)
