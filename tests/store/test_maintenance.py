"""`delete`, `sources rename` and retention."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from storyfold.config.renaming import rename_source_in_file
from storyfold.jobs.deletion import delete_in_batches
from storyfold.jobs.stories import update_stories
from storyfold.models import Article
from storyfold.store import articles
from storyfold.store.views.stories import get_ranked_stories
from tests.crawler.sites import Site, generate_paragraphs
from tests.support import run_failing_command, run_storyfold

YESTERDAY = datetime.now(UTC) - timedelta(days=1, hours=7)
CONFIG = """\
defaults: {{delay: 0, language: en}}
sources:
  oldname:   # oldname is our first outlet
    url: {site.url}
    feeds: {site.feed}
"""


def export_rows(*options):
    return [json.loads(line) for line in run_storyfold("export", *options).stdout.splitlines()]


def read_report():
    run_storyfold("report")
    files = [path for path in Path("storyfold-report").rglob("*") if path.is_file()]
    return "\n".join(path.read_text(errors="ignore") for path in files).lower()


def test_deleted_article_is_gone_everywhere_and_is_not_crawled_again(database, monkeypatch):
    monkeypatch.setenv("STORYFOLD_DATABASE", database)
    with Site() as site:
        path = site.publish_article(
            "Zorvath sues the council",
            ["Zorvath filed the suit.", *generate_paragraphs(1)],
            published=YESTERDAY,
        )
        site.publish_article(
            "Museum closes",
            ["Curators shut every gallery while a leaking roof is mended."],
            published=YESTERDAY,
        )
        Path("sources.yaml").write_text(CONFIG.format(site=site))
        run_storyfold("run", "--once")
        assert "zorvath" in read_report()
        refused = run_storyfold("delete", "--query", "zorvath", input="n\n", check=False)
        assert refused.returncode == 1 and "Zorvath sues" in refused.stdout
        assert "Deleted 1 article" in run_storyfold("delete", "--query", "zorvath", input="y\n").stderr
        site.items[0] = (site.url + path, "Zorvath sues again", datetime.now(UTC))
        run_storyfold("crawl", "--backfill")
        assert site.count(path) == 1
    assert [row["title"] for row in export_rows()] == ["Museum closes"]
    assert not run_storyfold("search", "zorvath").stdout.strip()
    assert "zorvath" not in (report := read_report()) and "museum closes" in report


def test_delete_selects_by_id_and_source(sqlite_store):
    batch = [Article(id=7, source="a"), Article(id="7", source="b"), Article(source="b", title="No id")]
    with sqlite_store.write() as db:
        articles.save_articles(db, [*batch, Article(id=8, source="c")])
    assert "select the articles" in run_failing_command("delete", "--yes")
    assert "add --source" in run_failing_command("delete", "--id", 7, "--yes")
    assert "no article has the id '9'" in run_failing_command("delete", "--id", 8, "--id", 9, "--yes")
    run_storyfold("delete", "--source", "c", "--dry-run", "--yes")
    run_storyfold("delete", "--id", 7, "--id", batch[2].public_id, "--source", "b", "--yes")
    assert [(row["source"], row["id"]) for row in export_rows()] == [("a", 7), ("c", 8)]


@pytest.mark.parametrize(
    ("database", "is_split"), [("sqlite", True), ("postgres", False)], indirect=["database"]
)
def test_rename_changes_the_file_and_the_store(database, is_split, monkeypatch):
    monkeypatch.setenv("STORYFOLD_DATABASE", database)
    Path("extra.jsonl").write_text('{"id": 1, "title": "Imported"}\n{"title": "Imported without id"}\n')
    with Site() as site:
        site.publish_article("Harbour bridge opens", published=YESTERDAY)
        Path("sources.yaml").write_text(original := CONFIG.format(site=site))
        expected = original.replace("oldname:", "newname:")
        run_storyfold("import", "extra.jsonl", "--source", "oldname")
        run_storyfold("run", "--once")
        site.publish_article("Museum closes")
        if is_split:
            Path("sources.yaml").write_text(expected)
            run_storyfold("crawl")
        run_storyfold("sources", "rename", "oldname", "newname")
        run_storyfold("crawl")
        assert site.count("/news/1") == 1 or is_split
    run_storyfold("import", "extra.jsonl", "--source", "newname")
    assert Path("sources.yaml").read_text() == expected
    assert [row["source"] for row in export_rows()] == ["newname"] * 4
    assert "Harbour bridge" in run_storyfold("search", "harbour", "--source", "newname").stdout
    assert "oldname" not in run_storyfold("sources", "list").stdout + read_report()


@pytest.mark.parametrize(
    "template",
    [
        "sources:\r\n  {0}: https://a.example/  # a\r\n  b: https://b.example/a\r\n",
        '\ufeff{{"sources": {{"b": "https://b.example/", "{0}": "https://a.example/"}}}}',
        "sources: {{{0}: 'https://a.example/'}}\nwatches:\n  a: {{query: a, notify: a, sources: [{0}]}}\n"
        "  b:\n    query: a\n    notify: a\n    sources: {0}\n",
    ],
)
def test_rename_changes_only_the_references_in_the_file(template):
    (path := Path("sources.yaml")).write_bytes(template.format("a").encode())
    assert rename_source_in_file(path, "a", "вести") == template.format("вести").encode()


def test_run_once_applies_the_retention_setting(sqlite_store):
    batch = [
        Article(id=days, title="Ferry", published=YESTERDAY - timedelta(days=days)) for days in (170, 200)
    ]
    with sqlite_store.write() as db:
        articles.save_articles(db, batch)
    Path("sources.yaml").write_text("settings: {retention: 6 months}")
    run_storyfold("run", "--once")
    assert [row["id"] for row in export_rows()] == [170]


def test_a_story_loses_the_terms_of_its_deleted_articles(sqlite_store):
    text = "The harbour bridge closed after a barge struck its eastern pier."
    named = [
        Article(id=index, source=f"s{index}", title="Zorvath closes harbour bridge", text=f"Zorvath: {text}")
        for index in (1, 2)
    ]
    other = Article(id=3, source="s3", title="Harbour bridge closed", text=text)
    with sqlite_store.write() as db:
        articles.save_articles(db, [*named, other])
    update_stories(sqlite_store)

    def get_terms():
        with sqlite_store.read() as db:
            [story] = get_ranked_stories(db, limit=10)
        return " ".join(story.terms).lower()

    assert "zorvath" in get_terms()
    delete_in_batches(sqlite_store, [1, 2], is_permanent=True)
    assert "zorvath" not in get_terms() and "bridge" in get_terms()
