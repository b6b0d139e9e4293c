import io
import os
import random
import re
import signal
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score, homogeneity_score

from benchmarks.invented import generate_article
from storyfold.clustering.topics import methods, model, sample
from storyfold.clustering.topics.documents import Document
from storyfold.clustering.topics.model import Model
from storyfold.clustering.topics.options import Hardware, Method, Recipe, TopicOptions
from storyfold.clustering.topics.pipeline import find_topics
from storyfold.errors import InputError
from storyfold.jobs.corpora import ArticleFile
from storyfold.models import Article
from tests.topics.corpus import FILLERS, PHRASES, SUBJECTS, build_corpus, generate_articles, generate_news


def fit_topics(articles, scheduler=None, **options):
    return find_topics(build_corpus(articles), TopicOptions(**options), Hardware(scheduler=scheduler))


@pytest.mark.parametrize("lang", SUBJECTS)
def test_a_few_dozen_articles_give_their_subjects_named_in_their_own_words(lang):
    articles = generate_articles(12, lang=lang)
    result = fit_topics(articles)
    assert result.scores["ari"] == 1
    for topic in result.topics:
        (subject,) = {document.label for document in topic.typical}
        assert topic.size == 12
        assert len(topic.name.split(", ")) == 3
        assert set(topic.name.split(", ")) <= set(SUBJECTS[lang][subject].split())


@pytest.mark.parametrize("method", Method)
def test_every_method_finds_plain_subjects_without_k(method):
    result = fit_topics(generate_articles(40), method=method)
    assert result.scores["homogeneity"] > 0.9
    assert result.scores["ari"] > 0.6


def test_boilerplate_at_the_start_of_articles_makes_no_topic():
    rng = random.Random(0)
    headers = (
        "Enlarge this image toggle caption",
        "Media playback is unsupported on your device Media caption",
    )
    own = {subject: [f"{subject}{number}" for number in range(80)] for subject in ("law", "art")}
    common = [f"w{number}" for number in range(1000)]
    articles = [
        Article(text=" ".join([header, *rng.sample(words + common, 120)]), label=subject)
        for subject, words in own.items()
        for header in headers * 80
    ]
    assert fit_topics(articles, k=2).scores["ari"] > 0.9


def test_names_are_words_even_with_stems():
    result = fit_topics(generate_articles(lang="es"), k=2, stem="spanish")
    written = set(" ".join(SUBJECTS["es"].values()).split())
    assert all(set(topic.terms[:5]) <= written for topic in result.topics)


def test_stop_words_reach_no_name():
    stop_words = ("goal", "striker", "referee", "storm")
    assert not {
        term
        for topic in fit_topics(generate_articles(), stop_words=stop_words).topics
        for term in topic.terms
    } & {*stop_words}


def test_labels_and_ids_do_not_change_the_result():
    articles = generate_articles()
    unlabelled = [replace(article, label=None, id=0) for article in articles]
    assert fit_topics(articles, k=7).labels == fit_topics(unlabelled, k=7).labels
    assert fit_topics(unlabelled).scores is None


def test_copies_share_a_topic_and_are_typical_once():
    result = fit_topics(generate_articles(1)[:3] * 10, k=5)
    assert [(topic.size, len(topic.typical)) for topic in result.topics] == [(10, 1)] * 3


def test_k_may_be_the_number_of_articles_but_no_more():
    assert sorted(fit_topics(generate_articles(2), k=8).labels) == list(range(8))
    with pytest.raises(InputError, match="cannot make 9 topics of 8 articles"):
        fit_topics(generate_articles(2), k=9)


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["", " ", "!", "a", "a b", "b c d", "7", "да не", "x" * 99]), min_size=1, max_size=25
    ),
    st.sampled_from([Method.KMEANS, Method.KMEANS, Method.HIERARCHICAL, Method.DBSCAN, Method.MEANSHIFT]),
    st.none() | st.integers(1, 25),
)
def test_any_texts_give_whole_named_topics_on_the_map(texts, method, k):
    k = min(k, len(texts)) if k and method.takes_k else None
    with np.errstate(divide="raise", invalid="raise"):
        result = fit_topics([Article(text=text) for text in texts], k=k, method=method)
    sizes = [topic.size for topic in result.topics]
    assert len(result.labels) == len(texts)
    assert sizes == sorted(sizes, reverse=True) == [result.labels.count(index) for index in range(len(sizes))]
    assert len(set(zip(texts, result.labels, strict=True))) == len(set(texts))
    assert all(topic.name and topic.typical for topic in result.topics)
    positions = [(topic.x, topic.y) for topic in result.topics] + [point[:2] for point in result.points]
    assert all(0 <= value <= 1 for position in positions for value in position)


def test_the_map_keeps_articles_near_their_topics_and_is_bounded():
    result = fit_topics(generate_articles(400), k=4)
    positions, points = np.array([(topic.x, topic.y) for topic in result.topics]), np.array(result.points)
    assert len(points) == 1500
    assert (np.linalg.norm(points[:, None, :2] - positions, axis=2).argmin(1) == points[:, 2]).all()


def test_a_sample_represents_a_collection_that_is_sorted_by_subject(monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_SIZE", 60)
    articles = sorted(generate_articles(100), key=lambda article: article.label)
    result = fit_topics(articles, k=4)
    assert result.ids == [article.id for article in articles]
    assert result.scores["ari"] == 1
    assert all(topic.typical[0].title for topic in result.topics)


def test_a_slow_method_refuses_before_reading_everything(monkeypatch):
    monkeypatch.setattr(methods, "MAX_PAIRWISE_ARTICLES", 50)
    documents = iter([Document(0, "", "word")] * 1000)
    with pytest.raises(InputError, match=r"hdbscan .* at most 50"):
        find_topics(lambda: documents, TopicOptions(method=Method.HDBSCAN), Hardware())
    assert len(list(documents)) > 900


@pytest.mark.parametrize("sample_size", [1000, 100])
def test_dask_gives_the_same_topics(dask_cluster, monkeypatch, sample_size):
    monkeypatch.setattr(sample, "SAMPLE_SIZE", sample_size)
    monkeypatch.setattr("storyfold.kernels.tokenizer.BATCH_CHARACTERS", 20_000)
    options = {"k": 6, "stem": "english", "stop_words": ("the",)}
    local, distributed = (
        fit_topics(generate_articles(60), **options),
        fit_topics(generate_articles(60), dask_cluster.scheduler_address, **options),
    )
    assert distributed.labels == local.labels
    assert [topic.name for topic in distributed.topics] == [topic.name for topic in local.topics]


@pytest.mark.parametrize("fatal_article", [150, 390])
def test_a_worker_killed_in_either_pass_changes_nothing(dask_cluster, monkeypatch, fatal_article):
    monkeypatch.setattr(sample, "SAMPLE_SIZE", 200)
    monkeypatch.setattr("storyfold.kernels.tokenizer.BATCH_CHARACTERS", 5000)
    articles, read = generate_articles(60), count()
    with dask_cluster.get_client() as client:
        client.wait_for_workers(2)
        worker_pid = next(iter(client.run(os.getpid).values()))

    def documents():
        for document in build_corpus(articles)():
            if next(read) == fatal_article:
                os.kill(worker_pid, signal.SIGKILL)
            yield document

    distributed = find_topics(
        documents, TopicOptions(k=6), Hardware(scheduler=dask_cluster.scheduler_address)
    )
    assert next(read) == 480
    assert distributed.labels == fit_topics(articles, k=6).labels


def test_a_stored_model_is_plain_arrays_and_assigns_articles_as_the_fit_did(monkeypatch):
    articles = generate_articles()
    result = fit_topics(articles, k=6, stem="english", stop_words=("the", "of"))
    serialized = result.model.to_bytes()
    assert all(
        array.dtype != object for array in np.load(io.BytesIO(serialized), allow_pickle=False).values()
    )
    loaded = Model.from_bytes(serialized)
    assert (
        loaded.predict_labels(loaded.embedder.embed_documents(build_corpus(articles)()))[0].tolist()
        == result.labels
    )
    monkeypatch.setattr(model, "FORMAT", model.FORMAT + 1)
    assert Model.from_bytes(serialized) is None


def test_term_hashes_match_those_of_stored_models():
    """If this fails, increment `model.FORMAT`."""
    result = fit_topics([Article(text="Río Вардар")])
    assert (model.FORMAT, result.model.embedder.vocabulary.terms.tolist()) == (
        1,
        [2560810400, 2560810402, 2560810404, 3128475256, 3128475258, 3128475260, 3246514924],
    )


def test_real_news(data):
    result = find_topics(
        ArticleFile(data / "corpora/spanish.jsonl.gz").iter_single_collection, TopicOptions(k=7), Hardware()
    )
    assert result.scores["ari"] > 0.3
    assert any("inflación" in topic.terms for topic in result.topics)


def get_partition(result):
    return dict(zip(result.ids, zip(result.labels, result.subtopic_labels, strict=True), strict=True))


def test_news_has_sections_with_subtopics_and_each_story_in_one():
    articles = generate_news()
    result = fit_topics(articles)
    assert (result.recipe, len(result.topics), result.scores["ari"]) == (Recipe.NEWS, 3, 1)
    assert result.story_count == pytest.approx(180, abs=5)
    leaves = {(id.split("/")[0], leaf) for id, leaf in get_partition(result).items()}
    assert len(leaves) == 180
    assert all(result.subtopics[subtopic].parent == topic for _, (topic, subtopic) in leaves)
    assert [topic.size for topic in result.topics] == [
        sum(subtopic.size for subtopic in result.subtopics if subtopic.parent == index) for index in range(3)
    ]
    subjects = [article.id.rsplit("-", 2)[0] for article in articles]
    assert homogeneity_score(subjects, result.subtopic_labels) > 0.85


def test_names_are_unique_shared_phrases_in_their_written_form():
    result = fit_topics(generate_news())
    assert {topic.name.split(", ")[0] for topic in result.topics} == set(PHRASES.values())
    names = [topic.name for topic in result.topics + result.subtopics]
    assert len(set(names)) == len(names)


def test_copies_of_a_wire_item_count_once():
    articles = generate_news()
    copies = [replace(articles[0], id=f"copy{n}", text=f"{articles[0].text} By w{n}.") for n in range(200)]
    result = fit_topics(articles + copies)
    assert (len(result.topics), result.scores["ari"]) == (3, 1)
    assert {topic.name.split(", ")[0] for topic in result.topics} == set(PHRASES.values())


@pytest.mark.parametrize("recipe", [Recipe.NEWS, Recipe.ENCYCLOPEDIA])
@pytest.mark.parametrize("sample_size", [1000, 150])
def test_the_order_of_rows_does_not_change_the_result(monkeypatch, recipe, sample_size):
    monkeypatch.setattr(sample, "SAMPLE_SIZE", sample_size)
    articles = generate_news(15)
    first, second = (fit_topics(rows, k=8, recipe=recipe) for rows in (articles, articles[::-1]))
    assert get_partition(first) == get_partition(second)
    assert [topic.name for topic in first.topics] == [topic.name for topic in second.topics]


def test_encyclopedia_entries_are_recognized_and_not_grouped_into_stories():
    entries = [
        replace(article, title=f"Entry{number}", text=f"Entry{number} is a {article.text}")
        for number, article in enumerate(generate_articles(10))
    ]
    result = fit_topics(entries)
    assert (result.recipe, result.story_count, result.scores["ari"]) == (Recipe.ENCYCLOPEDIA, 40, 1)
    assert fit_topics(entries, recipe=Recipe.NEWS).story_count < 40


@pytest.mark.parametrize(
    ("vocabularies", "function_words", "separator", "suffix"),
    [
        (
            ["バナナ オレンジ ストロベリー メロン", "ギター ピアノ リーダー コンサート"],
            "の は が を に で",
            "",
            "",
        ),
        (["图书馆 博物馆 音乐厅 电影院", "西红柿 胡萝卜 马铃薯 西兰花"], "的 了 和 是 在 也", "", ""),
        (
            list(SUBJECTS["en"].values())[:2],
            FILLERS["en"],
            " ",
            " https://www.one.example/a/1 two.example/b @desk",
        ),
        (["vlak pruga kolodvor vagon", "jabuka kruška šljiva trešnja"], "zo qi wub", " ", ""),
    ],
)
def test_terms_are_whole_content_words(vocabularies, function_words, separator, suffix):
    rng = random.Random(0)
    texts = [
        separator.join(rng.choice(words.split()) for _ in range(15) for words in (vocabulary, function_words))
        + (suffix if vocabulary == vocabularies[0] else "")
        for vocabulary in vocabularies * 20
    ]
    result = fit_topics([Article(text=text) for text in texts], k=2)
    assert {term for topic in result.topics for term in topic.terms[:4]} <= set(
        " ".join(vocabularies).split()
    )


def test_a_model_of_the_first_release_loads_without_subtopics():
    result = fit_topics(generate_articles(), k=4, recipe=Recipe.ENCYCLOPEDIA)
    names = "format stop_words stem terms weights projection origin metric centres"
    arrays, file = np.load(io.BytesIO(result.model.to_bytes())), io.BytesIO()
    np.savez(file, **{name: arrays[name] for name in names.split()})
    labels, subtopic_labels = Model.from_bytes(file.getvalue()).predict_labels(result.vectors)
    assert adjusted_rand_score(labels, result.labels) == 1
    assert set(subtopic_labels) == {-1}


def test_news_in_which_every_story_has_several_articles_keeps_its_subjects_apart():
    """Only one article of each story is in the vocabulary, so the others must not share an offset."""
    texts = [generate_article(number) for number in range(540)]
    documents = [
        Document(number, title, "\n".join(paragraphs), str(number // 5 % 20), story=number // 5)
        for number, (title, paragraphs) in enumerate(texts)
    ]
    result = find_topics(documents.__iter__, TopicOptions(), Hardware())
    assert len(result.topics) >= 10
    assert result.scores["completeness"] > 0.9


def test_captions_and_repeated_lines_are_not_terms():
    articles = generate_news()
    for number, article in enumerate(articles):
        if article.label == articles[0].label:
            article.text = f"Getty Images w{number}\nSubscribe to the newsletter.\n{article.text}."
    result = fit_topics(articles)
    terms = " ".join(term for topic in result.topics + result.subtopics for term in topic.terms)
    assert not re.search("Getty|Images|Subscribe|newsletter", terms)
