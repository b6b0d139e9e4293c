"""Layout and boilerplate learning, and its application to stored articles."""

from datetime import UTC, datetime

from storyfold.store.crawl import health
from storyfold.store.engine import Store
from tests.crawler.commands import get_articles, get_health, run_command, run_crawl, write_config
from tests.crawler.sites import generate_paragraphs

NOTICE = "Крадењето авторски текстови е казниво со закон. Преземањето е дозволено само со писмена согласност."


def get_paragraphs():
    return {title: article.text.split("\n") for title, article in get_articles().items()}


def test_learned_boilerplate_is_removed_from_earlier_articles(site, each_database):
    write_config(daily=site)
    for number in range(12):
        site.publish_article(f"Item {number}", [*generate_paragraphs(number), NOTICE])
        if number == 1:
            run_crawl()
            assert get_paragraphs()["Item 0"][-1] == NOTICE
    run_crawl()
    assert get_paragraphs() == {f"Item {number}": generate_paragraphs(number) for number in range(12)}
    assert site.count("/news/1") == 1
    with Store() as store, store.read() as db:
        assert health.get_boilerplate_by_source(db) == {"daily": [NOTICE]}

    write_config(daily={"url": site.url, "ignore": {"learn": False}})
    run_command("storyfold", "sources", "clean")
    assert all(text[-1] == NOTICE for text in get_paragraphs().values())


def test_a_changed_rule_is_applied_without_a_crawl_and_a_wrong_one_loses_nothing(site):
    site.publish_article(
        "One", text := [*generate_paragraphs(1), "Photo: the harbour office, from its own archive."]
    )
    write_config(daily={"url": site.url, "ignore": {"first": 2}})
    run_crawl()
    assert get_paragraphs()["One"] == text[2:]
    site.requests.clear()
    write_config(daily={"url": site.url, "ignore": {"regex": "^Photo:"}})
    assert "1 article changed" in run_command("storyfold", "sources", "clean").err
    assert (get_paragraphs()["One"], site.requests) == (text[:-1], [])
    write_config(daily={"url": site.url})
    run_crawl()
    assert get_paragraphs()["One"] == text


def test_a_redesign_is_shown_and_its_misread_pages_are_fetched_again(site):
    write_config(daily=site)
    for number in range(30):
        site.publish_article(f"Old {number}", generate_paragraphs(number, 6))
    run_crawl()
    assert get_health("daily").get_state(datetime.now(UTC)) == "ok"
    # The old container lives on, but now holds only the lead.
    for number in range(100, 200):
        path = site.publish_article(f"New {number}", text := generate_paragraphs(number, 9))
        page = site.routes[path]
        page.body = page.body.replace(f"{text[2]}</p>", f'{text[2]}</p></div><div class="story-body">')
    assert "layout has changed" in run_crawl().err
    found = get_paragraphs()
    assert [
        number
        for number in range(100, 200)
        if not set(generate_paragraphs(number, 9)[3:]) <= set(found[f"New {number}"])
    ] == []
    assert "layout changed" in run_command("storyfold", "sources", "list").out
