import csv
import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from io import StringIO
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from storyfold.extract.html.paragraphs import Paragraph, dump_paragraphs
from storyfold.jobs.search import index_articles
from storyfold.models import Article
from storyfold.report.pages.edits import PAGE_SIZE
from storyfold.report.pages.edits_records import EDIT_COLUMNS, MAX_PASSAGES
from storyfold.report.site import Site
from storyfold.report.static import write_site
from storyfold.store.articles import save_articles, set_removed_time
from storyfold.store.crawl.originals import Original, save_originals
from tests.analysis.test_pages import serve_in_thread
from tests.extract.sites import generate_paragraphs
from tests.report.browser import launch_chromium, open_page
from tests.report.support import MARKUP, build_config, create_client, get_text, select_elements
from tests.support import run_failing_command, run_storyfold

START = datetime(2026, 3, 5, 8, tzinfo=UTC)
UNCHANGED_TEXT = "The harbour office will publish a timetable."
FERRY = Article(
    url="https://daily.example/ferry",
    source="daily",
    title="Ferry stops",
    text=f"The ferry stops for two weeks.\n{UNCHANGED_TEXT}",
    published=START,
    lang="en",
)
BATHS = replace(
    FERRY, url="https://blog.example/baths", source="blog", title="Baths close", text="They close."
)


def save_versions(store, *versions, **options):
    """Save each version an hour after the previous one, and return the article's number."""
    with store.write() as db:
        for hours, version in enumerate(versions):
            (result,) = save_articles(db, [version], now=START + timedelta(hours=hours), **options)
    return result.number


def add_sample_edits(store):
    corrected = replace(FERRY, text=FERRY.text.replace("two", "three"))
    with_image = replace(corrected, image="https://daily.example/a.jpg")
    save_versions(store, FERRY, corrected, with_image, replace(with_image, title="Ferry halted"))
    save_versions(store, replace(FERRY, url="https://daily.example/unedited"))
    number = save_versions(store, BATHS)
    with store.write() as db:
        set_removed_time(db, [number], START + timedelta(hours=2))
    index_articles(store)


def list_edits(store, **parameters):
    return create_client(store).get("/api/edits", params=parameters).raise_for_status().json()["items"]


def test_each_revision_is_compared_with_its_successor(store):
    add_sample_edits(store)
    assert [
        (item["kind"], item["detected"][11:13], item["previous_title"], item["title"], item["changes"])
        for item in list_edits(store)
    ] == [
        ("headline", "11", "Ferry stops", "Ferry halted", ""),
        ("removal", "10", None, "Baths close", ""),
        ("text", "09", None, "Ferry stops", "The ferry stops for [-two-] {+three+} weeks."),
    ]


def test_filters_paging_and_downloads(store):
    add_sample_edits(store)
    for parameters, expected in [
        ({"source": "blog"}, ["removal"]),
        ({"kind": "text"}, ["text"]),
        ({"q": "ferry"}, ["headline", "text"]),
        ({"since": "2026-03-06"}, []),
        ({"until": "2026-03-05", "language": "en", "limit": 1, "offset": 1}, ["removal"]),
    ]:
        assert [item["kind"] for item in list_edits(store, **parameters)] == expected
    client = create_client(store)
    assert len(client.get(client.get("/api/edits?limit=2").json()["next"]).json()["items"]) == 1
    rows = list(csv.DictReader(StringIO(client.get("/api/edits.csv").content.decode("utf-8-sig"))))
    assert ([row["source"] for row in rows], tuple(rows[0])) == (["blog", "daily", "daily"], EDIT_COLUMNS)
    assert len(client.get("/api/edits.json?kind=removal").json()) == 1
    assert client.get("/api/edits.xlsx").content.startswith(b"PK")
    assert get_text(client.get("/edits/").content, "tbody th, td.number") == "daily 1 1 0 blog 0 0 1"
    for path, status in [("api/edits?kind=x", 422), ("api/edits?source=x", 400), ("edits/?source=x", 400)]:
        assert client.get(f"/{path}").status_code == status
    assert client.get("/edits/x/").status_code == 404


def test_a_rewrite_never_exposes_a_whole_text(sqlite_store):
    old, new = (generate_paragraphs(seed, 20) for seed in (1, 2))
    texts = (
        "\n".join(f"{a} {b}\nKept {n}." for n, (a, b) in enumerate(zip(v, v, strict=True)))
        for v in (old, new)
    )
    save_versions(sqlite_store, *(replace(FERRY, text=text) for text in texts))
    (item,) = list_edits(sqlite_store)
    assert len(item["passages"]) == MAX_PASSAGES and item["omitted_passages"] >= 15
    assert len(item["changes"]) < 2500


def test_boilerplate_that_was_learned_after_the_edit_is_not_in_the_diff(sqlite_store):
    notice, corrected = "All rights reserved.", FERRY.text.replace("two", "three")
    number = save_versions(
        sqlite_store, *(replace(FERRY, text=f"{t}\n{notice}") for t in (FERRY.text, corrected))
    )
    save_versions(sqlite_store, replace(FERRY, text=corrected), keep_revisions=False)
    paragraphs = dump_paragraphs([Paragraph(text) for text in [*corrected.split("\n"), notice]])
    with sqlite_store.write() as db:
        save_originals(db, [Original(number, "daily", FERRY.url, "claim", paragraphs)])
    (item,) = list_edits(sqlite_store)
    assert [(passage["removed"], passage["added"]) for passage in item["passages"]] == [("two ", "three ")]


def test_the_page_escapes_crawled_text_and_has_further_pages(sqlite_store):
    hostile = replace(FERRY, url="javascript:alert(1)", source=MARKUP)
    save_versions(
        sqlite_store,
        *(replace(hostile, title=f"{MARKUP} {n}", text=f"{MARKUP}{n}") for n in range(PAGE_SIZE + 2)),
    )
    client = create_client(sqlite_store)
    page = client.get("/edits/index.html").content
    assert not select_elements(page, "script, [href^=javascript]") and "<script>" in get_text(page, "del")
    (link,) = select_elements(page, "a[rel=next]")
    assert len(select_elements(client.get(f"/edits/{link.get('href')}").content, "ol.rows > li")) == 1


def test_the_command(sqlite_store):
    add_sample_edits(sqlite_store)
    output = run_storyfold("edits").stdout
    assert output.startswith("blog\n\n  2026-03-05 10:00  removal  https://blog.example/baths\n")
    assert "[-Ferry stops-] {+Ferry halted+}" in output and "[-two-] {+three+}" in output
    assert UNCHANGED_TEXT not in output
    (line,) = run_storyfold("edits", "--json", "--query", "ferry", "--limit", 1).stdout.splitlines()
    assert json.loads(line)["previous_title"] == "Ferry stops"
    run_storyfold("edits", "--source", "daily", "-o", "edits.xlsx")
    sheet = CalamineWorkbook.from_path("edits.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert len(sheet.to_python()) == 3
    assert "no source 'dayly'" in run_failing_command("edits", "--source", "dayly")


@pytest.mark.parametrize("is_live", [False, True], ids=["static", "live"])
def test_the_pages_in_chromium(sqlite_store, is_live):
    add_sample_edits(sqlite_store)
    with sqlite_store.read() as db:
        write_site(Site(db, build_config(), START, live=False), Path("report"))
    with serve_in_thread(sqlite_store, build_config()) as live_root, launch_chromium() as browser:
        page = open_page(browser, width=360)
        page.goto((live_root if is_live else Path("report").resolve().as_uri() + "/") + "index.html")
        page.get_by_role("link", name="Edits").click()
        assert page.locator("h2").all_text_contents() == ["blog", "daily"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name="daily").click()
        assert page.locator("del").all_text_contents() == ["Ferry stops", "two"]
        if is_live:
            page.get_by_label("Kind").select_option("text")
            page.get_by_role("button", name="Show").click()
            assert page.locator("del, ins").all_text_contents() == ["two", "three"]
