from datetime import UTC, datetime
from pathlib import Path

import pytest

from storyfold import __version__
from storyfold.backoff import BackoffPolicy
from storyfold.config.load import load_config
from storyfold.errors import CrawlError, InputError
from storyfold.jobs.wikipedia import refresh_wiki
from storyfold.wikipedia import client
from tests.wiki.dumps import (
    build_cyclist_pages,
    build_dump,
    build_page,
    compress_multistream,
    get_stored_articles,
    load_into,
)
from tests.wiki.server import DumpServer

DAY = "2026-03-01"
DOWNLOAD_DIRECTORY = Path("storyfold-dumps")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(client, "BACKOFF", BackoffPolicy(0.001, 0.01))
    with DumpServer() as running:
        yield running


@pytest.fixture
def load_remote(server, sqlite_store):
    """Return a function that loads from the mock and returns the stored ids."""

    def load_ids(dump="eswiki", **options):
        load_into(sqlite_store, dump, settings=server.settings, **options).problems.raise_if_any()
        return [article.id for article in get_stored_articles(sqlite_store)]

    return load_ids


def build_parts(count):
    return [compress_multistream(build_cyclist_pages(2, first=2 * number + 1)) for number in range(count)]


def test_the_newest_complete_month_is_loaded_politely(server, load_remote):
    server.delay = 0.02
    server.publish_dump("2026-02-01", [compress_multistream(build_cyclist_pages(1, first=100))])
    server.publish_dump(DAY, build_parts(11))
    server.publish_dump(
        "2026-04-01", [compress_multistream(build_cyclist_pages(1, first=200))], complete=False
    )
    assert load_remote() == list(range(1, 23))
    assert server.max_active_count <= 3
    agents = {request.headers["User-Agent"] for request in server.requests}
    assert agents == {f"Storyfold/{__version__} (ops@example.org)"}
    assert not DOWNLOAD_DIRECTORY.exists()


def test_a_mirror_without_directory_listings(server, load_remote):
    server.lists_directories = False
    server.publish_dump(f"{datetime.now(UTC):%Y-%m}-01", build_parts(1))
    assert load_remote() == [1, 2]


def test_an_unknown_wiki(load_remote):
    with pytest.raises(CrawlError, match="no complete dump"):
        load_remote("xxwiki")


@pytest.mark.parametrize("supports_ranges", [True, False])
def test_a_dropped_connection_resumes(server, load_remote, supports_ranges):
    server.supports_ranges = supports_ranges
    [path] = server.publish_dump(DAY, build_parts(1))
    server.faults[path] = ["drop", (500, {})]
    assert load_remote() == [1, 2]
    assert server.get_requests(path)[-1].headers["Range"] == f"bytes={len(server.files[path]) // 2}-"


def test_the_next_run_fetches_only_what_is_missing(server, load_remote, sqlite_store):
    broken, whole = server.publish_dump(DAY, build_parts(2))
    server.faults[broken] = ["drop", (403, {})]
    with pytest.raises(InputError, match=r"p1\.xml\.bz2: HTTP 403"):
        load_remote()
    assert len(get_stored_articles(sqlite_store)) == 2
    assert sorted(load_remote()) == [1, 2, 3, 4]
    assert server.get_requests(broken)[-1].headers["Range"]
    assert len(server.get_requests(whole)) == 1


def test_a_part_that_was_whole_but_not_yet_verified(server, load_remote):
    [path] = server.publish_dump(DAY, build_parts(1))
    DOWNLOAD_DIRECTORY.mkdir()
    Path(DOWNLOAD_DIRECTORY, f"{Path(path).name}.part").write_bytes(server.files[path])
    assert load_remote(keep=True) == [1, 2]
    assert [file.name for file in DOWNLOAD_DIRECTORY.iterdir()] == [Path(path).name]


def test_a_checksum_mismatch_is_retried_once_and_never_loaded(server, load_remote, sqlite_store):
    [path] = server.publish_dump(DAY, build_parts(1))
    server.faults[path] = ["garble"] * 3
    with pytest.raises(InputError, match="does not match its checksum"):
        load_remote()
    assert not get_stored_articles(sqlite_store)
    assert load_remote() == [1, 2]


def test_retry_after_is_honoured(server, load_remote):
    [path] = server.publish_dump(DAY, build_parts(1))
    server.faults[path] = [(429, {"Retry-After": "1"})]
    assert load_remote() == [1, 2]
    refused, accepted = server.get_requests(path)
    assert accepted.time - refused.time >= 1


def test_a_listed_name_cannot_escape_the_download_directory(server, load_remote):
    [path] = server.publish_dump(DAY, build_parts(1))
    sums = path.rpartition("/")[0] + "/SHA256SUMS"
    server.files[sums] = server.files[sums].replace(b"  ", b"  ../../")
    assert load_remote(keep=True) == [1, 2]
    assert Path(DOWNLOAD_DIRECTORY, Path(path).name).exists()


def test_redirects_stay_on_the_server(server, load_remote):
    first, second = server.publish_dump(DAY, build_parts(2))
    server.files["/moved"] = server.files[first]
    with DumpServer() as other:
        server.faults[first] = [(302, {"Location": "/moved"})]
        server.faults[second] = [(302, {"Location": f"{other.url}/private"})]
        with pytest.raises(InputError, match=r"^\S+p2\.xml\.bz2 redirects to another site"):
            load_remote()
        assert not other.requests


def test_a_limit_streams_only_the_first_part(server, load_remote):
    _, second = server.publish_dump(DAY, build_parts(2))
    assert load_remote(limit=1) == [1]
    assert not server.get_requests(second)
    assert not DOWNLOAD_DIRECTORY.exists()


def test_a_url_is_downloaded_again_only_once_it_changes(server, load_remote):
    server.files["/a.xml"] = build_dump(*build_cyclist_pages(1))
    assert load_remote(f"{server.url}/a.xml") == load_remote(f"{server.url}/a.xml") == [1]
    assert len(server.get_requests("/a.xml")) == 1
    server.files["/a.xml"] = build_dump(*build_cyclist_pages(2))
    assert load_remote(f"{server.url}/a.xml") == [1, 2]
    with pytest.raises(CrawlError, match="HTTP 404"):
        load_remote(f"{server.url}/missing.xml")


def test_the_url_of_one_month(server, load_remote):
    server.publish_dump(DAY, build_parts(2))
    assert load_remote(f"{server.url}/exports/eswiki/{DAY}/xml/bzip2/") == [1, 2, 3, 4]


def test_a_wiki_in_sources_yaml_is_refreshed(server, store):
    Path("sources.yaml").write_text(
        f"settings:\n  dumps_url: {server.settings.dumps_url}\nsources:\n  spanish:\n    wikipedia: eswiki\n"
    )
    server.publish_dump(DAY, build_parts(1))
    assert str(refresh_wiki(load_config(), store, "spanish")) == "Articles of eswiki: 2 new"
    server.requests.clear()
    assert not refresh_wiki(load_config(), store, "spanish").wikis
    assert len(server.requests) == 2
    server.publish_dump(
        "2026-04-01", [compress_multistream([build_page(1, "Ana", "Nueva.", time="2026-03-30T00:00:00Z")])]
    )
    assert (
        str(refresh_wiki(load_config(), store, "spanish"))
        == "Articles of eswiki: 0 new, 1 updated, 1 removed"
    )


def test_a_path_in_sources_yaml_starts_at_that_file(sqlite_store):
    Path("site").mkdir()
    Path("site/a.xml").write_bytes(build_dump(*build_cyclist_pages(2)))
    Path("site/sources.yaml").write_text("sources:\n  spanish:\n    wikipedia: a.xml\n")
    refresh_wiki(load_config(Path("site/sources.yaml")), sqlite_store, "spanish")
    assert len(get_stored_articles(sqlite_store)) == 2


def test_an_outage_of_many_attempts_loses_no_part(server, load_remote):
    for path in [*server.publish_dump(DAY, build_parts(4)), "/exports/eswiki/"]:
        server.faults[path] = [(502, {})] * 15
    assert load_remote() == list(range(1, 9))


def test_retries_end_after_the_maximum_outage(server, load_remote, monkeypatch):
    monkeypatch.setattr(client, "MAX_OUTAGE_SECONDS", 0)
    [path] = server.publish_dump(DAY, build_parts(1))
    server.faults[path] = [(502, {})] * 15
    with pytest.raises(InputError, match="HTTP 502"):
        load_remote()
    assert len(server.get_requests(path)) == client.MIN_ATTEMPTS


def test_the_connection_limit_follows_the_server(server, load_remote):
    server.delay, server.max_connections = 0.03, 1
    server.publish_dump(DAY, build_parts(6))
    assert load_remote() == list(range(1, 13))
    assert 0 < server.rejected_count <= 6


@pytest.mark.parametrize("supports_head", [True, False])
def test_checksums_before_their_parts_fall_back_to_the_previous_export(server, load_remote, supports_head):
    server.supports_head = supports_head
    server.publish_dump("2026-02-01", [compress_multistream(build_cyclist_pages(1, first=9))])
    _, path = server.publish_dump(DAY, build_parts(2))
    content = server.files.pop(path)
    assert load_remote() == [9]
    server.files[path] = content
    assert load_remote()[-4:] == [1, 2, 3, 4]


def test_a_new_month_deletes_only_the_disposable_files_of_earlier_months(server, load_remote):
    server.publish_dump(DAY, build_parts(1))
    kept = {"eswiki-2026-02-01-p2.xml.bz2", "frwiki-2026-02-01-p1.xml.bz2.part", "eswiki-2026-04-01-p1.part"}
    DOWNLOAD_DIRECTORY.mkdir()
    for name in (*kept, "eswiki-2026-02-01-p1.xml.bz2.part"):
        Path(DOWNLOAD_DIRECTORY, name).write_text("x")
    load_remote()
    assert {path.name for path in DOWNLOAD_DIRECTORY.iterdir()} == kept


def test_the_body_of_an_error_is_reported(server, load_remote):
    [path] = server.publish_dump(DAY, build_parts(1))
    body = b"<html><style>p {}</style><h1>Error</h1><p>Set a \x1b user-agent &amp; retry</p></html>"
    server.faults[path] = [(403, {}, body)]
    with pytest.raises(InputError, match=r"HTTP 403 Forbidden: Error Set a +user-agent & retry$"):
        load_remote()


def test_credentials_are_sent_and_never_reported(server, load_remote):
    server.files["/a.xml?key=secret"] = build_dump(*build_cyclist_pages(2))[:-100]
    with pytest.raises(InputError, match="is truncated") as error:
        load_remote(server.url.replace("//", "//ana:secret@") + "/a.xml?key=secret")
    assert "secret" not in str(error.value)
    assert {request.headers["Authorization"] for request in server.requests} == {"Basic YW5hOnNlY3JldA=="}


def test_the_daemon_downloads_under_the_working_directory(server, sqlite_store):
    [path] = server.publish_dump(DAY, build_parts(1))
    server.faults[path] = ["drop", (403, {})]
    Path("etc").mkdir()
    config_path = Path("etc/sources.yaml")
    config_path.write_text(
        f"settings:\n  dumps_url: {server.settings.dumps_url}\nsources:\n  spanish:\n    wikipedia: eswiki\n"
    )
    with pytest.raises(InputError):
        refresh_wiki(load_config(config_path), sqlite_store, "spanish")
    assert list(Path("etc").iterdir()) == [config_path]
    assert len(list(DOWNLOAD_DIRECTORY.iterdir())) == 1
