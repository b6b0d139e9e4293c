"""`init` and `sources`."""

import json
from pathlib import Path

import pytest

from storyfold.config.additions import append_sources, generate_source_name
from storyfold.config.load import load_config
from storyfold.config.project import PACKS_DIRECTORY, SCRAPY_CFG
from storyfold.config.source import Ignore, Selectors, SourceKeys
from storyfold.errors import InputError
from storyfold.formats.opml import Subscription, read_opml
from tests.crawler.commands import get_articles, run_command, run_crawl, write_config
from tests.crawler.sites import MockResponse, generate_paragraphs, get_past_time

ROOT = Path(__file__).parents[2]
OPML = """<?xml version="1.0"?><opml version="1.0"><body><outline text="Folder">
<outline text="Дневник & co" xmlUrl="https://a.example/rss?x=1&y=2" htmlUrl="https://a.example/"/>
<outline text="Дневник & co" xmlUrl="https://a.example/sport" htmlUrl="https://a.example/"/>
</outline><outline title="B: the #1 paper" XMLURL="feed://b.example/rss"/>
<outline text="Local" xmlUrl="file:///feed.xml"/></body></opml>"""


def run_sources(*arguments, **options):
    return run_command("storyfold", "sources", *arguments, **options)


@pytest.mark.parametrize(("pack", "size"), [("mk", 72), ("es", 39), ("en", 41)])
def test_init_writes_a_pack_and_overwrites_nothing(pack, size):
    run_command("storyfold", "init", "new/project", "--pack", pack)
    assert "already exists" in run_command("storyfold", "init", "new/project", "--pack", "es", status=1).err
    news = load_config(Path("new/project/sources.yaml")).news
    assert (len(news), {source.language for source in news.values()}) == (size, {pack})


def test_the_shipped_files_are_what_init_writes():
    assert (ROOT / "sources.yaml").read_bytes() == (PACKS_DIRECTORY / "mk.yaml").read_bytes()
    assert (ROOT / "scrapy.cfg").read_text() == SCRAPY_CFG


def test_every_key_of_a_source_is_documented():
    manual = (ROOT / "docs" / "sources.md").read_text()
    keys = [*SourceKeys.model_fields, *Selectors.model_fields, *Ignore.model_fields]
    assert [key for key in keys if f"`{key}`" not in manual] == []


def test_add_then_crawl(site):
    site.publish_article("One")
    site.routes["/"].body += "<title>The Daily</title>"
    site.routes["/sitemap.xml"] = MockResponse("<urlset/>")
    Path("sources.yaml").write_text(before := "# Mine\ndefaults: {delay: 0}  # quick\nsources:\n")
    assert site.feed in run_sources("add", site.url, "--name", "daily", "--language", "en").err
    assert Path("sources.yaml").read_text().startswith(before)
    assert load_config().sources["daily"].title == "The Daily"
    run_crawl()
    assert list(get_articles()) == ["One"]
    assert f'xmlUrl="{site.feed}"' in run_sources("export").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.example"], "already the source a"),
        (["ftp://b.example"], "not an HTTP(S) URL"),
        (["b.example", "--name", "a"], "already a source named a"),
        (["b.example", "--timezone", "Europe/Skoplje"], "Europe/Skopje"),
    ],
)
def test_invalid_addition_leaves_the_file_unchanged(arguments, message):
    Path("sources.yaml").write_text(before := "sources:\n  a: https://www.a.example\n")
    assert message in run_sources("add", "--no-look", *arguments, status=1).err
    assert Path("sources.yaml").read_text() == before


@pytest.mark.parametrize(
    "text",
    [
        "",
        "# only a comment",
        "sources: {}  # none yet\n",
        "sources:\n    a:\n        url: 'https://a.example'   # why\n\n# Later\nsettings:\n    title: Mine\n",
        "\ufeffSources:\r\n  a: https://a.example # why\r\n",
        "sources:\r  a: https://a.example # why\rdefaults:\r  delay: 2\r",
        "---\nsources:\n  a:\n    url: https://a.example\n    feeds:\n    - http://a.test\n    # - y\n...\n",
        "sources: {a: {url: 'https://a.example'}} # flow\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_adding_keeps_the_rest_of_the_file(text, encoding):
    path = Path("sources.yaml")
    path.write_bytes(text.removeprefix("\ufeff" if encoding == "utf-16" else "").encode(encoding))
    old = load_config()
    config, content = append_sources(path, {"365": {"url": "https://b.example/?a=1", "title": "no: #1"}})
    assert (config.settings, config.sources.pop("365").title, config.sources) == (
        old.settings,
        "no: #1",
        old.sources,
    )
    comments = [line.partition("#")[2] for line in text.splitlines(keepends=True)]
    assert all(comment in content.decode(encoding) for comment in comments)


def test_source_names_are_derived_from_host_names():
    assert generate_source_name("https://www.makfax.com.mk/", ()) == "makfax"
    assert generate_source_name("https://feeds.bbci.co.uk/x", {"bbci", "bbci-2"}) == "bbci-3"
    assert generate_source_name("https://en.wikipedia.org/", ()) == "wikipedia-2"
    assert generate_source_name("http://127.0.0.1:8000/", ()) == "site-127-0-0-1"


def test_opml_in_and_out():
    Path("in.opml").write_text(OPML)
    assert "skipped file:///feed.xml" in run_sources("import", "in.opml").err
    imported = load_config().sources
    assert {name: (source.title, source.feeds) for name, source in imported.items()} == {
        "a": ("Дневник & co", ("https://a.example/rss?x=1&y=2", "https://a.example/sport")),
        "b": ("B: the #1 paper", ("http://b.example/rss",)),
    }
    assert "Added 0 sources" in run_sources("import", "in.opml").err
    run_sources("export", "-o", "out.opml")
    run_sources("import", "out.opml", "--config", "copy.yaml")
    assert load_config(Path("copy.yaml")).sources == imported


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_opml_as_editors_save_it(encoding):
    Path("in.opml").write_bytes(("\n" + OPML).replace("\n", "\r\n").encode(encoding))
    first = Subscription("Дневник & co", "https://a.example/", "https://a.example/rss?x=1&y=2")
    assert read_opml(Path("in.opml"))[0][0] == first


@pytest.mark.parametrize(
    ("text", "message"), [(OPML[:200], "truncated"), ("<rss/>", "not an OPML"), ("", "not an")]
)
def test_incomplete_opml_file_is_refused(text, message):
    Path("in.opml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_opml(Path("in.opml"))


def test_check_shows_fields_origins_and_drops_and_stores_nothing(site):
    head = '<meta property="article:published_time" content="2025-03-05T14:30:00+01:00">'
    site.publish_article(
        "Bridge [bold]opens",
        [*generate_paragraphs(1), "Read more on our pages about the \x9b2J bridge."],
        head=head,
    )
    write_config(daily={"url": site.url, "ignore": {"text": "Read more"}})
    lines = {line[:11].strip(): line[11:] for line in run_sources("check", "daily").out.splitlines()}
    assert lines["title"].startswith("Bridge [bold]opens  [")
    assert lines["published"].startswith("2025-03-05T14:30:00+01:00  [")
    assert lines["dropped"].startswith("Read more")
    assert "text" in lines["dropped"].rpartition("[")[2]
    assert "\x9b" not in lines["dropped"]
    assert get_articles() == {}
    assert "1 new article" in run_crawl().err


def test_check_shows_what_is_learned_before_and_after_a_crawl(site):
    notice = "Taking our articles without leave is an offence under the law."
    for number in range(12):
        site.publish_article(f"Article {number}", [*generate_paragraphs(number), notice])
    write_config(daily=site)
    before = run_sources("check", "daily").out
    run_crawl()
    for shown in (before, run_sources("check", "daily").out):
        assert shown.count(f"{notice}  [repeated across the site]") == shown.count(notice) == 3


def test_list_shows_health_and_the_stores_other_sources(site, other):
    site.publish_article("Fresh")
    other.publish_article("Stale", published=get_past_time(days=30))
    gone = {"url": site.url, "feeds": site.url + "/gone"}
    write_config(fine=site, silent=other, broken=gone, unborn=gone, mkwiki={"wikipedia": "mkwiki"})
    run_crawl("fine", "silent", "broken")
    Path("a.jsonl").write_text('{"source": "archive", "title": "Old"}')
    run_command("storyfold", "import", "a.jsonl")
    rows = [line.split() for line in run_sources("list").out.splitlines()[1:]]
    assert [" ".join(row[:3]) for row in rows] == [
        *(
            "fine ok 1",
            "silent quiet 1",
            "broken failing 0",
            "unborn new 0",
            "mkwiki wiki 0",
            "archive imported 1",
        )
    ]
    assert "HTTP 404" in json.loads(run_sources("list", "--json").out.splitlines()[2])["last_error"]
