"""Rechecks of recent articles."""

from datetime import UTC, datetime, timedelta

from storyfold.store.crawl import queue
from storyfold.store.engine import Store
from tests.crawler.commands import execute_sql, get_articles, get_state, run_crawl, write_config
from tests.crawler.sites import MockResponse, build_article_page, generate_paragraphs, get_past_time


def make_rechecks_due():
    execute_sql("UPDATE pages SET recheck_at = fetched WHERE recheck_at IS NOT NULL")


def count_rechecks_within(**period):
    with Store() as store, store.read() as db:
        return len(queue.get_due_rechecks(db, "daily", datetime.now(UTC) + timedelta(**period), 100))


def test_rechecks_are_conditional_follow_new_pages_and_end(site):
    path = site.publish_article("Recent")
    site.publish_article("Old", published=get_past_time(days=10))
    write_config(daily={"url": site.url, "feeds": site.feed, "rechecks": ["1h", "5h"]})
    run_crawl()
    assert (count_rechecks_within(minutes=55), count_rechecks_within(minutes=65)) == (0, 1)
    make_rechecks_due()
    new_path = site.publish_article("New", published=get_past_time(days=10))
    site.requests.clear()
    assert "1 rechecked" in run_crawl().err
    assert [(request.path, request.status) for request in site.requests[1:]] == [(new_path, 200), (path, 304)]
    assert (count_rechecks_within(hours=4), count_rechecks_within(hours=6)) == (0, 1)
    make_rechecks_due()
    run_crawl()
    assert count_rechecks_within(days=100) == 0


def test_only_the_outlets_edits_are_revisions_and_removals_are_marked(site, each_database):
    def build_page(title, extra=""):
        return MockResponse(
            build_article_page(title, generate_paragraphs(title)).replace("</div>", f"{extra}</div>")
        )

    def build_advertisement(seed):
        return f'<div class="promo-box"><p>{generate_paragraphs(seed)[0]}</p></div>'

    titles = ("Headline", "Corrected", "Advertisement", "Rule", "Removed", "Gone", "Outage")
    paths = {title: site.publish_article(title) for title in titles}
    site.routes[paths["Advertisement"]] = build_page("Advertisement", build_advertisement(1))
    write_config(daily=site)
    run_crawl()
    restored = site.routes[paths["Removed"]]
    changes = {
        "Headline": MockResponse(build_article_page("Headline softened", generate_paragraphs("Headline"))),
        "Corrected": build_page("Corrected", "<p>Correction: the vote was on Monday, not on Friday.</p>"),
        "Advertisement": build_page("Advertisement", build_advertisement(2)),
        "Rule": build_page("Rule", "<!-- rebuilt -->"),
        "Removed": MockResponse(status=404),
        "Gone": MockResponse(status=410),
        "Outage": MockResponse(status=500),
    }
    site.routes |= {paths[title]: response for title, response in changes.items()}
    write_config(daily={"url": site.url, "feeds": site.feed, "ignore": {"first": 1}})
    make_rechecks_due()
    run_crawl()
    assert sorted(execute_sql("SELECT title FROM article_revisions")) == [("Corrected",), ("Headline",)]
    assert {title for title, article in get_articles().items() if article.removed} == {"Removed", "Gone"}
    assert ("Headline softened" in get_articles(), get_state("daily")) == (True, "ok")
    site.routes[paths["Removed"]] = restored
    make_rechecks_due()
    run_crawl()
    assert {title for title, article in get_articles().items() if article.removed} == {"Gone"}
