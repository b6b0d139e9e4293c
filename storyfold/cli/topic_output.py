"""The table and the files that `storyfold topics` writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from storyfold.cli.output import open_output_file, print_table, write_clusters, write_table

if TYPE_CHECKING:
    from storyfold.clustering.topics.pipeline import Topic
    from storyfold.jobs.topic_files import CollectionTopics

_TITLE_LENGTH = 70


class TableRow(NamedTuple):
    id: int
    parent: int | None
    size: int
    name: str
    typical_title: str


def print_topic_table(rows: Sequence[TableRow], subtopics: bool) -> None:
    """Print the topics in the order of `rows`. If `subtopics` is true, each is followed by its subtopics."""
    children = defaultdict(list)
    for row in sorted(rows, key=lambda row: -row.size) if subtopics else ():
        children[row.parent].append(row._replace(name=f"- {row.name}"))
    lines = [line for row in rows if row.parent is None for line in (row, *children[row.id])]
    print_table(
        ("topic", "articles", "name", "most typical"),
        [(line.id, line.size, line.name, line.typical_title[:_TITLE_LENGTH]) for line in lines],
    )


def write_assignments(
    rows: Iterable[tuple[Any, int | None, int | None]],
    names: Mapping[int, str],
    path: Path | None,
    subtopics: bool,
) -> None:
    """Write rows of an article's id, topic and subtopic. An article without a topic has the cluster -1."""
    if not subtopics:
        write_clusters(((id, -1 if topic is None else topic) for id, topic, _ in rows), path)
        return
    columns = "id", "cluster", "name", "subtopic", "subtopic_name"
    values = (
        (id, -1, None, None, None)
        if topic is None
        else (id, topic, names.get(topic), subtopic, None if subtopic is None else names.get(subtopic))
        for id, topic, subtopic in rows
    )
    write_table(columns, (dict(zip(columns, row, strict=True)) for row in values), path)


@dataclass(frozen=True)
class TopicRun:
    """The result of one command. Articles are indexed across `collections`, one collection after another."""

    collections: list[CollectionTopics]
    article_ids: list[Any]
    output_order: Sequence[int]
    editor_names: Mapping[int, str]

    def print_topics(self, subtopics: bool) -> None:
        rows = [
            TableRow(id, parent, topic.size, name, topic.typical[0].title or topic.typical[0].text)
            for fitted in self.collections
            for id, parent, name, topic in self._iter_topics(fitted, subtopics)
        ]
        print_topic_table(rows, subtopics)

    def write_assignments(self, path: Path, subtopics: bool) -> None:
        pairs: list[tuple[int | None, int | None]] = []
        for fitted in self.collections:
            result = fitted.result
            topic_ids, subtopic_ids = (
                [*fitted.topic_ids, None],
                [*fitted.topic_ids[len(result.topics) :], None],
            )
            labels = zip(result.labels, result.subtopic_labels, strict=True)
            pairs += [(topic_ids[label], subtopic_ids[subtopic_label]) for label, subtopic_label in labels]
        names = {
            id: name for fitted in self.collections for id, _, name, _ in self._iter_topics(fitted, subtopics)
        }
        rows = ((self.article_ids[index], *pairs[index]) for index in self.output_order)
        write_assignments(rows, names, path, subtopics)

    def write_terms(self, path: Path) -> None:
        columns = "collection", "topic", "parent", "name", "rank", "term", "weight"
        rows = (
            dict(
                zip(columns, (fitted.collection, id, parent, name, rank, term, round(weight, 5)), strict=True)
            )
            for fitted in self.collections
            for id, parent, name, topic in self._iter_topics(fitted)
            for rank, (term, weight) in enumerate(zip(topic.terms, topic.weights, strict=True), 1)
        )
        write_table(columns, rows, path)

    def write_vectors(self, path: Path) -> None:
        """Each collection has its own space. In a `.npy` matrix, shorter vectors are padded with zeros."""
        import numpy as np

        matrices = [fitted.result.vectors for fitted in self.collections]
        if ".npy" in map(str.lower, path.suffixes):
            width = max(matrix.shape[1] for matrix in matrices)
            padded = [np.pad(matrix, ((0, 0), (0, width - matrix.shape[1]))) for matrix in matrices]
            with open_output_file(path) as file:
                np.save(file, np.concatenate(padded)[self.output_order])
            return
        vectors = [
            (fitted.collection, vector) for fitted in self.collections for vector in fitted.result.vectors
        ]
        rows = (
            {
                "id": self.article_ids[index],
                "collection": vectors[index][0],
                "vector": vectors[index][1].astype(float).round(6).tolist(),
            }
            for index in self.output_order
        )
        write_table(("id", "collection", "vector"), rows, path)

    def write_record(self, path: Path, file_input: dict[str, Any]) -> None:
        import orjson

        from storyfold.jobs.topic_provenance import build_provenance

        records = [
            {
                "collection": fitted.collection,
                "articles": len(fitted.result.ids),
                **build_provenance(fitted.input or file_input, fitted.options, fitted.result.device),
                "recipe": fitted.result.recipe,
                "warm_start": fitted.result.is_warm_start,
                "scores": fitted.result.scores,
                "topics": [
                    {"id": id, "parent": parent, "name": name, "size": topic.size, "terms": topic.terms}
                    for id, parent, name, topic in self._iter_topics(fitted)
                ],
            }
            for fitted in self.collections
        ]
        with open_output_file(path) as file:
            file.write(
                orjson.dumps({"runs": records}, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
            )

    def _iter_topics(
        self, fitted: CollectionTopics, subtopics: bool = True
    ) -> Iterator[tuple[int, int | None, str, Topic]]:
        """Yield the id, parent id, name and description of each topic and subtopic."""
        topics = fitted.result.topics + (fitted.result.subtopics if subtopics else [])
        for id, topic in zip(fitted.topic_ids, topics, strict=False):
            parent = None if topic.parent is None else fitted.topic_ids[topic.parent]
            yield id, parent, self.editor_names.get(id, topic.name), topic
