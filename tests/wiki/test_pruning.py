from pathlib import Path

import pytest

from storyfold.wikipedia.dump import blocks
from tests.wiki.dumps import build_dump, build_page, get_stored_articles, load_into
from tests.wiki.server import DumpServer

ALL_IDS = list(range(1, 41))
WHOLE_NAME = "eswiki-20260501-pages-articles.xml"


def build_wiki(ids, time="2026-04-20T00:00:00Z"):
    return build_dump(*(build_page(id, f"Página {id}", f"Texto {id}. " * 30, time=time) for id in ids))


def write_wiki(name, ids, **details):
    Path(name).write_bytes(build_wiki(ids, **details))
    return name


def get_ids(store):
    return sorted(article.id for article in get_stored_articles(store))


def exclude_ids(*excluded):
    return [id for id in ALL_IDS if id not in excluded]


@pytest.fixture(autouse=True)
def _use_small_chunks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 4096)


@pytest.fixture
def filled_store(sqlite_store):
    load_into(sqlite_store, write_wiki("first.xml", ALL_IDS, time="2026-03-20T00:00:00Z"))
    return sqlite_store


def test_a_newer_whole_dump_removes_deleted_pages_after_a_resumed_load(store):
    load_into(store, write_wiki("eswiki-20260401-pages-articles.xml", ALL_IDS, time="2026-03-20T00:00:00Z"))
    name = write_wiki(WHOLE_NAME, exclude_ids(1, 7, 40))
    load_into(store, name, is_cancelled=lambda: True)
    assert get_ids(store) == ALL_IDS
    assert load_into(store, name).wikis["eswiki"]["removed"] == 3
    assert get_ids(store) == exclude_ids(1, 7, 40)


@pytest.mark.parametrize(
    ("name", "ids", "options", "expected"),
    [
        ("backup.xml", exclude_ids(7, 8), {}, exclude_ids(7, 8)),
        ("head.xml", ALL_IDS[:38], {}, ALL_IDS),
        ("selection.xml", ALL_IDS[::2], {}, ALL_IDS),
        ("selection.xml", ALL_IDS[::2], {"whole": True}, ALL_IDS[::2]),
        ("eswiki-20260501-pages-articles1.xml-p1p20", [1, 2, 20], {}, ALL_IDS),
        (WHOLE_NAME, [1, 2, 3], {}, ALL_IDS),
        (WHOLE_NAME, exclude_ids(7), {"limit": 100}, ALL_IDS),
    ],
)
def test_only_a_whole_dump_removes_pages(filled_store, name, ids, options, expected):
    load_into(filled_store, write_wiki(name, ids), **options)
    assert get_ids(filled_store) == expected


def test_a_missing_part_or_a_truncated_file_removes_nothing(filled_store):
    load_into(filled_store, write_wiki("p1.xml", ALL_IDS[:19]), write_wiki("p3.xml", ALL_IDS[21:]))
    Path(WHOLE_NAME).write_bytes(build_wiki(exclude_ids(7))[:-100])
    load_into(filled_store, WHOLE_NAME)
    assert get_ids(filled_store) == ALL_IDS


def test_an_older_whole_dump_removes_nothing(filled_store):
    name = write_wiki("eswiki-20260301-pages-articles.xml", exclude_ids(7), time="2026-02-20T00:00:00Z")
    load_into(filled_store, name)
    assert get_ids(filled_store) == ALL_IDS


def test_an_export_removes_pages_once_its_last_part_is_loaded(filled_store):
    with DumpServer() as server:
        path, _ = server.publish_dump("2026-05-01", [build_wiki([2, 3]), build_wiki([30])])
        server.faults[path] = [(403, {})]
        load_into(filled_store, "eswiki", settings=server.settings)
        assert get_ids(filled_store) == ALL_IDS
        load_into(filled_store, "eswiki", settings=server.settings)
    assert get_ids(filled_store) == [2, 3, 30]
