import json
import os
import signal
import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyfold.clustering.bcubed import compute_bcubed
from storyfold.clustering.stories import cluster, vectors
from storyfold.clustering.stories.cluster import cluster_articles, read_collections
from storyfold.clustering.stories.frequencies import DocumentFrequencies
from storyfold.clustering.stories.records import cluster_stories
from storyfold.formats.article_files import read_articles
from storyfold.kernels import tokenizer
from storyfold.models import Article
from storyfold.text import words
from tests.stories.news import generate_words, group_by_label, make_article
from tests.support import run_command, run_failing_command, run_storyfold

NEWS = [make_article(event, number) for number in range(3) for event in ("flood", "vote", "match")]
EVENTS = group_by_label([article.id for article in NEWS], [article.label for article in NEWS])
phrases = st.lists(st.sampled_from(["a", "of", "Flood", "floods", "flooding", "floodings", "東京都"])).map(
    " ".join
)


def vectorize(articles, scheduler=None):
    with ExitStack() as stack:
        (collection,) = read_collections(articles, stack, scheduler)
        return collection.vectorize()


def write_articles(path, articles):
    rows = ({"id": a.id, "title": a.title, "text": a.text} for a in articles)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def parse_output(output):
    rows = [json.loads(line) for line in output.splitlines()]
    return [row["id"] for row in rows], [row["cluster"] for row in rows]


@given(st.lists(st.tuples(phrases, phrases), min_size=1, max_size=4))
def test_counts_are_those_of_plain_python(texts):
    counted = vectors.count_features(texts)
    for row, (title, body) in enumerate(texts):
        expected = Counter()
        for text, weight in (title, lambda _: 4), (body, lambda position: 1 + 2 * 0.5 ** (position / 50)):
            cut = [word[:6] for word in words(text)]
            for position, feature in (*enumerate(cut), *enumerate(pairwise(cut))):
                expected[feature] += weight(position)
        levels = counted.take_rows(np.array([row])).data
        assert sorted(levels) == pytest.approx(sorted(32 * (1 + np.log([*expected.values()]))), abs=1.01)


def test_a_vector_keeps_the_largest_features():
    counts, frequencies = vectors.count_features([(a.title, a.text) for a in NEWS]), DocumentFrequencies()
    frequencies.add_documents(len(counts), counts.indices)
    first, kept = counts.take_rows(np.array([0])), vectorize(NEWS).rows.take_rows(np.array([0]))
    weights, is_kept = (
        first.data * vectors.compute_idf(first.indices, frequencies),
        np.isin(first.indices, kept.indices),
    )
    assert is_kept.sum() == 80 < len(weights)
    assert weights[is_kept].min() >= weights[~is_kept].max() * 0.9999


def test_common_words_do_not_make_all_headlines_neighbors():
    headlines = [Article(title="The {} of the {} in {}".format(*generate_words(n, 3))) for n in range(2000)]
    assert np.unique(vectorize(headlines).rows.indices, return_counts=True)[1].max() < 5


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["The only article."], [0]),
        (["", "", "?!", "Words"], [0, 1, 2, 3]),
        (["Пожар во Тетово", "Пожар во Тетово"], [0, 0]),
        (["Пoжaр вo Тeтoвo", "Буџетот е во Собранието", "ПОЖАР ВО ТЕТОВО"], [0, 1, 0]),
        (["东京今天发生强烈地震", "央行宣布下调利率", "强烈地震袭击东京"], [0, 1, 0]),
        (
            [
                "The mayor of Ohrid resigned on Monday after a dispute over the lakeside hotel.",
                "The price of bread is set to rise on Friday, after a poor harvest in the south.",
                "Ohrid's mayor has resigned. The dispute about a lakeside hotel was the cause.",
            ],
            [0, 1, 0],
        ),
    ],
)
def test_tiny_collections(texts, expected):
    assert cluster_articles(Article(text=text) for text in texts).tolist() == expected


def test_thousands_of_identical_articles_are_one_story():
    copies = [make_article("wire", 0, hours=hour / 20) for hour in range(5000)]
    assert Counter(cluster_articles(copies + NEWS).tolist()) == {0: 5000, 1: 3, 2: 3, 3: 3}


@pytest.mark.parametrize("events", [["flood"], ["flood", "vote"]])
def test_stories_that_fill_their_collection_stay_whole(events):
    articles = [make_article(event, number) for event in events for number in range(1500)]
    assert compute_bcubed([article.label for article in articles], cluster_articles(articles)).f1 > 0.9


def test_copies_of_one_article_do_not_attract_others_as_a_large_story_would():
    wire = make_article("wire", 0)
    related = [replace(a, text=f"{' '.join(wire.text.split()[:9])} {a.text}") for a in NEWS]
    copies = [replace(wire, text=f"{wire.text} By w{number}.") for number in range(200)]
    assert Counter(cluster_articles(copies + related).tolist()) == {0: 200, 1: 3, 2: 3, 3: 3}


def test_cluster_stories_takes_dicts_and_data_frames():
    records = [{"title": a.title, "text": a.text, "published": a.published, "lang": a.lang} for a in NEWS]
    records[0]["published"] = None
    assert cluster_stories(records).tolist() == [0, 1, 2] * 3
    assert cluster_stories(records, threshold=0.99, linkage="average").tolist() == list(range(9))
    assert cluster_stories([]).tolist() == []
    with pytest.raises(ValueError, match="threshold"):
        cluster_stories(records, threshold=2)
    with pytest.raises(TypeError, match="not str"):
        cluster_stories(["A text"])
    assert cluster_stories(pytest.importorskip("pandas").DataFrame(records)).tolist() == [0, 1, 2] * 3


def test_the_command_takes_the_reading_options(tmp_path):
    path = tmp_path / "news.csv"
    path.write_text("id;Вест\n1;Пожар во Тетово\n2;Буџетот е усвоен\n3;Голем пожар во Тетово\n", "cp1251")
    result = run_storyfold(
        "stories", path, "--encoding", "cp1251", "--column", "text=Вест", "--language", "mk"
    )
    assert parse_output(result.stdout)[1] == [0, 1, 0]


def test_the_same_words_months_apart_are_another_story():
    articles = [
        make_article("storm", 0),
        make_article("storm", 1, hours=48),
        make_article("storm", 2, hours=24 * 90),
    ]
    assert cluster_articles(articles).tolist() == [0, 0, 1]


def test_dask_a_killed_worker_and_counts_on_disk_change_no_vector(dask_cluster, monkeypatch):
    local = vectorize(NEWS)
    monkeypatch.setattr(tokenizer, "BATCH_CHARACTERS", 500)
    monkeypatch.setattr(cluster, "_MAX_BUFFERED_BYTES", 1000)
    with dask_cluster.get_client() as client:
        client.wait_for_workers(2)
        worker_pid = next(iter(client.run(os.getpid).values()))

    def iter_articles_and_kill_worker():
        yield from NEWS[:6]
        os.kill(worker_pid, signal.SIGKILL)
        yield from NEWS[6:]

    distributed = vectorize(iter_articles_and_kill_worker(), dask_cluster.scheduler_address)
    assert distributed.rows.to_bytes() == local.rows.to_bytes()


def test_accuracy_on_labelled_news(data):
    scores = []
    for name in ("gva", "allsides", "gnews", "ground", "events", "baomoi_vi"):
        articles = list(read_articles(data / "stories" / f"{name}.jsonl.gz"))
        scores.append(compute_bcubed([article.label for article in articles], cluster_articles(articles)).f1)
    assert mean(scores) >= 0.91


def test_accuracy_on_bare_headlines(data):
    articles = [replace(one, text="") for one in read_articles(data / "stories" / "gva.jsonl.gz")]
    assert compute_bcubed([article.label for article in articles], cluster_articles(articles)).f1 >= 0.73


def test_road_accidents_in_different_places_are_not_one_story(data):
    articles = list(read_articles(next((data / "corpora").glob("albanian.*"))))
    labels = dict(zip((a.title for a in articles), cluster_articles(articles).tolist(), strict=True))
    komoran, bibaj, prizren = (
        {label for title, label in labels.items() if "aksident" in title.lower() and town in title}
        for town in ("Komoran", "Bibaj", "Prizren")
    )
    assert len(komoran) == 1 and komoran.isdisjoint(bibaj | prizren)


def test_the_command_clusters_a_file_without_a_store_or_scikit_learn(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "storyfold", "stories"]
    result = run_command(command, write_articles(tmp_path / "news.jsonl", NEWS), "-o", "out.jsonl")
    ids, clusters = parse_output((tmp_path / "out.jsonl").read_text())
    assert ids == [article.id for article in NEWS]
    assert group_by_label(ids, clusters) == EVENTS
    assert "sklearn" not in result.stderr and "sqlalchemy" not in result.stderr


def test_the_command_takes_other_methods(tmp_path):
    path = write_articles(tmp_path / "news.jsonl", NEWS)
    assert (
        group_by_label(*parse_output(run_storyfold("stories", path, "--recipe", "classic").stdout)) == EVENTS
    )
    strict = run_storyfold("stories", path, "--linkage", "average", "--threshold", "0.95")
    assert parse_output(strict.stdout)[1] == list(range(len(NEWS)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl does not exist"),
        (["empty.jsonl"], "empty.jsonl has no articles"),
        (["empty.jsonl", "--threshold", "2"], "threshold must be"),
        (["--recipe", "classic"], "run it on a FILE"),
    ],
)
def test_the_command_names_the_cause_of_an_error(tmp_path, arguments, cause):
    (tmp_path / "empty.jsonl").touch()
    assert cause in run_failing_command("stories", *arguments)
