import json
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import pyarrow
import pyarrow.parquet
import pytest

from storyfold.formats.article_files import read_articles


def read_table(table):
    pyarrow.parquet.write_table(table, path := Path("articles.parquet"))
    return list(read_articles(path))


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("id", pyarrow.array([Decimal(7)], pyarrow.decimal128(38, 0)), 7),
        ("id", pyarrow.array([UUID(int=7).bytes], pyarrow.uuid()), str(UUID(int=7))),
        ("text", pyarrow.array(["Буџет".encode()]).dictionary_encode(), "Буџет"),
        ("text", pyarrow.array(["Буџет".encode()], pyarrow.binary_view()), "Буџет"),
    ],
)
def test_column_types_of_database_exports_are_read(name, column, expected):
    [article] = read_table(pyarrow.table({"title": ["One"], name: column}))
    assert getattr(article, name) == expected


@pytest.mark.parametrize(("name", "expected"), [("id", [5, 7]), (None, [None, None])])
def test_a_named_pandas_range_index_is_a_column(name, expected):
    index = {"kind": "range", "name": name, "start": 5, "stop": 9, "step": 2}
    metadata = {"pandas": json.dumps({"index_columns": [index]})}
    articles = read_table(pyarrow.table({"title": ["One", "Two"]}, metadata=metadata))
    assert [article.id for article in articles] == expected
