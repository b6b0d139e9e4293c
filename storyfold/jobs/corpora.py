"""The articles of a file or of the store as the input of topic clustering."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from storyfold.clustering.topics import sample
from storyfold.clustering.topics.documents import MAX_TEXT_LENGTH, Corpus, Document
from storyfold.errors import InputError
from storyfold.formats.article_files import ReadOptions, read_articles
from storyfold.formats.article_files.languages import LanguageCounts, fill_missing_languages
from storyfold.models import Article

if TYPE_CHECKING:
    from storyfold.store.engine import Store

_MIN_DETECTED_COUNT, _MIN_DETECTED_SHARE = 5, 0.02
_DETECTION_BATCH_SIZE = 10_000
_PAGE_SIZE = 250


class RowId(NamedTuple):
    """The id of a document from a file. Article ids need not be unique."""

    row: int
    article_id: str | int


class MixedCollectionsError(Exception):
    """The file has several collections, or an article whose language is not stated."""


class ArticleFile:
    """A file of articles that can be read repeatedly. A pipe is read once and kept in memory."""

    def __init__(self, path: Path, source: str | None = None, options: ReadOptions | None = None) -> None:
        self.path, self.source, self.options = path, source, options or ReadOptions()
        self.first_collection = ""
        """Set by `iter_single_collection`."""

    def iter_articles(self) -> Iterator[Article]:
        return self._read_articles() if self.path.is_file() else iter(self._piped_articles)

    def iter_single_collection(self) -> Iterator[Document]:
        """Stream all documents, or raise `MixedCollectionsError`. This saves most files an indexing pass."""
        for row, article in enumerate(self.iter_articles()):
            self.first_collection = self.first_collection or article.collection
            if article.collection != self.first_collection or not (article.lang or article.wiki):
                raise MixedCollectionsError
            yield _create_document(row, article)

    def split_by_collection(self) -> dict[str, tuple[int, Corpus]]:
        """Return the size and the corpus of each collection, largest first."""
        documents: list[Document] = []
        collections: list[str] = []
        stated: set[str] = set()
        language_counts: LanguageCounts = defaultdict(Counter)
        for batch in batched(self.iter_articles(), _DETECTION_BATCH_SIZE):
            stated.update(article.collection for article in batch if article.lang or article.wiki)
            fill_missing_languages(batch, language_counts)
            if len(collections) + len(batch) <= sample.SAMPLE_SIZE:
                documents += [_create_document(*pair) for pair in enumerate(batch, len(collections))]
            collections += [article.collection for article in batch]
        sizes = Counter(sorted(collections))
        # A few articles in a language that no row states are more likely errors of detection.
        min_size = max(_MIN_DETECTED_COUNT, _MIN_DETECTED_SHARE * len(collections))
        largest = sizes.most_common(1)[0][0]
        collections = [name if name in stated or sizes[name] >= min_size else largest for name in collections]
        if len(documents) < len(collections):
            documents.clear()

        def read_collection(name: str) -> Iterator[Document]:
            rows = documents or (_create_document(*pair) for pair in enumerate(self.iter_articles()))
            return (document for document, own in zip(rows, collections, strict=False) if own == name)

        sizes = Counter(sorted(collections))
        return {name: (size, partial(read_collection, name)) for name, size in sizes.most_common()}

    def describe_input(self) -> dict[str, Any]:
        """Return what identifies the input in a provenance record."""
        description = {"file": str(self.path).encode(errors="replace").decode(), "source": self.source}
        if self.path.is_file():
            with self.path.open("rb") as file:
                description["sha256"] = hashlib.file_digest(file, "sha256").hexdigest()
        read_options = {
            name: value for name, value in asdict(self.options).items() if value not in (None, {})
        }
        return description | read_options

    @cached_property
    def _piped_articles(self) -> list[Article]:
        return list(self._read_articles())

    def _read_articles(self) -> Iterator[Article]:
        is_empty = True
        for article in read_articles(self.path, self.options):
            if self.source in (None, article.source):
                is_empty = False
                article.id, article.text = article.public_id, article.text[:MAX_TEXT_LENGTH]
                yield article
        if is_empty:
            of_source = f" of the source {self.source!r}" if self.source else ""
            raise InputError(f"{self.path} contains no articles{of_source}")


def _create_document(row: int, article: Article) -> Document:
    return Document.from_article(article, RowId(row, article.public_id))


def read_store_documents(store: Store, numbers: Sequence[int]) -> Iterator[Document]:
    """Yield the articles that still exist. A document's id is its article's number."""
    from storyfold.store import topics

    for page in batched(numbers, _PAGE_SIZE):
        with store.read() as db:
            rows = topics.get_document_rows(db, page, MAX_TEXT_LENGTH)
        yield from (Document(*row) for row in rows)


def count_selected_articles(store: Store, source: str | None, collection: str | None) -> dict[str, int]:
    """Return the number of articles of `source`, or of all sources, in `collection` or in each collection."""
    from storyfold.store import articles

    with store.read() as db:
        articles.require_articles(db, source)
        sizes = articles.count_by_collection(db, source=source)
    if collection is not None and collection not in sizes:
        raise InputError(f"there is no collection {collection!r}; choose among {', '.join(sizes)}")
    return {name: size for name, size in sizes.items() if collection in (None, name)}
