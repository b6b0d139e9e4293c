import gzip
import io
import random
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import pytest
from warcio.warcwriter import WARCWriter

from storyfold.config.source import Source
from storyfold.errors import InputError
from storyfold.formats.article_files import ReadOptions
from storyfold.ingest import warc
from storyfold.jobs.articles import ArticleImporter
from storyfold.store.export import iter_articles_with_clusters
from tests.support import run_storyfold

NOTICE = "Copying this text without the written permission of the publisher is punishable by law."
WORDS = ["council", "harbour", "bridge", "ferry", "budget", "mayor", "school", "storm", "market", "union"]


def generate_paragraphs(seed, count=4):
    rng = random.Random(seed)
    sentence = "The {} and the {} said that a {} of the {} was with the {} in the {}.".format
    return [" ".join(sentence(*rng.sample(WORDS, 6)) for _ in range(3)) for _ in range(count)]


def build_page(title, paragraphs, head=""):
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f"<html><head><title>{title}</title>{head}</head><body><article><h1>{title}</h1>"
        f'<time datetime="2026-03-05T14:30">5 March</time>'
        f'<div class="entry">{body}</div></article></body></html>'
    ).encode()


class Response(NamedTuple):
    url: str
    body: bytes
    head: str = "200 OK"
    day: int = 6


def build_warc(*responses, compress=True):
    writer = WARCWriter(file := io.BytesIO(), gzip=compress)
    for url, body, head, day in (Response(*response) for response in responses):
        payload = f"HTTP/1.1 {head}\r\nContent-Type: text/html\r\n\r\n".encode() + body
        headers = {"WARC-Date": f"2026-03-{day:02}T10:00:00Z"}
        writer.write_record(
            writer.create_warc_record(
                url, "response", io.BytesIO(payload), len(payload), warc_headers_dict=headers
            )
        )
    return file.getvalue()


def import_warc(store, content, sources=None, **options):
    Path("in.warc").write_bytes(content)
    importer = ArticleImporter(store, ReadOptions(**options), load_sources=lambda: sources or {})
    importer.import_files([Path("in.warc")])
    importer.raise_if_incomplete()
    return str(importer)


def get_articles(store):
    with store.read() as db:
        return {article.url: article for article, _, _ in iter_articles_with_clusters(db)}


def build_sites(page_count):
    return [
        (
            f"https://{host}/news/{index}",
            build_page(f"Report {index}", [*generate_paragraphs(f"{host}{index}"), NOTICE]),
        )
        for index in range(page_count)
        for host in ("www.a.example", "b.example")
    ]


def test_pages_are_extracted_and_cleaned_once_with_their_capture_time(store):
    content = build_warc(*build_sites(15))
    sources = {"bee": Source(url="https://b.example/", timezone="Europe/Skopje", ignore={"first": 1})}
    assert import_warc(store, content, sources) == "Articles: 30 new, 0 updated, 0 unchanged"
    stored = get_articles(store)
    first, second = stored["https://www.a.example/news/3"], stored["https://b.example/news/3"]
    assert (first.source, first.title, first.published.hour) == ("a.example", "Report 3", 14)
    assert first.text.splitlines() == generate_paragraphs("www.a.example3")
    assert first.fetched == datetime(2026, 3, 6, 10, tzinfo=UTC)
    assert (second.source, second.published.hour) == ("bee", 13)
    assert second.text.splitlines() == generate_paragraphs("b.example3")[1:]
    assert import_warc(store, content, sources) == "Articles: 0 new, 0 updated, 30 unchanged"


def test_the_command_gives_the_same_articles_on_several_processes(sqlite_store, monkeypatch):
    content = build_warc(*build_sites(30))
    monkeypatch.setattr(warc, "get_cpu_count", lambda: 1)
    import_warc(sqlite_store, content)
    assert "60 new" in run_storyfold("import", "in.warc", "--database", "other.db").stderr
    assert run_storyfold("export").stdout == run_storyfold("export", "--database", "other.db").stdout


def test_a_later_capture_is_an_edit_and_an_earlier_one_is_ignored(sqlite_store):
    url, paragraphs = "https://a.example/news/1", generate_paragraphs(1, 6)
    versions = [(url, build_page("Report", paragraphs[: day - 2]), "200 OK", day) for day in (6, 7, 8)]
    assert import_warc(sqlite_store, build_warc(versions[2], versions[1])).startswith(
        "Articles: 1 new, 1 updated"
    )
    assert import_warc(sqlite_store, build_warc(versions[0])).endswith("0 updated, 1 unchanged")
    assert get_articles(sqlite_store)[url].text.splitlines() == paragraphs


def test_encoded_bodies_are_decoded_and_other_responses_are_counted(sqlite_store):
    compressed = gzip.compress(build_page("Chunked", generate_paragraphs(1)))
    teasers = "".join(
        f'<div><h2><a href="/news/{n}00">Report {n}</a></h2><p>{generate_paragraphs(n)[0]}</p></div>'
        for n in range(1, 5)
    )
    content = build_warc(
        (
            "<https://a.example/news/1>",
            b"%x\r\n%b\r\n0\r\n\r\n" % (len(compressed), compressed),
            "200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked",
        ),
        ("https://a.example/news/2", build_page("Missing", generate_paragraphs(2)), "404 Not Found"),
        ("https://a.example/tag/ferry/", build_page("Ferry", generate_paragraphs(3))),
        (
            "https://a.example/columns",
            f"<html><title>Columns</title><body><h1>Columns</h1>{teasers}".encode(),
        ),
        compress=False,
    )
    summary = import_warc(sqlite_store, content, source="archive")
    assert summary.endswith("Responses skipped: 2 not articles, 1 errors or redirects")
    assert [(each.source, each.title) for each in get_articles(sqlite_store).values()] == [
        ("archive", "Chunked")
    ]


def test_the_pages_of_one_article_are_joined(sqlite_store):
    url, paragraphs = "https://a.example/news/long-read-100/", generate_paragraphs(1, 8)
    first_page = build_page("Long", paragraphs[:4], f'<link rel="next" href="{url}?page=2">')
    import_warc(
        sqlite_store, build_warc((url, first_page), (f"{url}?page=2", build_page("Long", paragraphs[4:])))
    )
    assert [article.text.splitlines() for article in get_articles(sqlite_store).values()] == [paragraphs]


@pytest.mark.parametrize("compress", [True, False])
def test_a_truncated_file_stores_its_whole_records_and_fails(sqlite_store, compress):
    with pytest.raises(InputError, match=r"in\.warc is (truncated|corrupt)"):
        import_warc(sqlite_store, build_warc(*build_sites(2), compress=compress)[:-200])
    assert len(get_articles(sqlite_store)) == 3


@pytest.mark.parametrize("line_end", [b"\n", b"\r"])
def test_a_file_with_converted_line_endings_fails(sqlite_store, line_end):
    with pytest.raises(InputError, match=r"in\.warc is (truncated|corrupt)"):
        import_warc(sqlite_store, build_warc(*build_sites(1), compress=False).replace(b"\r\n", line_end))


def test_field_names_are_case_insensitive(sqlite_store):
    import_warc(sqlite_store, build_warc(*build_sites(1), compress=False).replace(b"WARC-Type", b"warc-type"))
    assert len(get_articles(sqlite_store)) == 2


@pytest.mark.parametrize(("name", "count"), [("bbc.warc", 1), ("magazine.warc.gz", 10)])
def test_real_archives(sqlite_store, data, name, count):
    import_warc(sqlite_store, (data / "warc" / name).read_bytes())
    assert len(get_articles(sqlite_store)) == count
