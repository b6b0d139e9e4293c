import random
from dataclasses import replace
from statistics import mean

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import delete, update

from benchmarks.languages import SETS, compute_pair_f1
from storyfold.clustering.stories.cluster import cluster_articles
from storyfold.clustering.stories.frequencies import DocumentFrequencies
from storyfold.clustering.stories.grouping import cut_units
from storyfold.clustering.stories.link_vectors import LINK_VECTORIZER, count_features
from storyfold.clustering.stories.linking import find_links
from storyfold.clustering.stories.records import detect_languages
from storyfold.clustering.stories.vectors import Vectors
from storyfold.formats.article_files import read_articles
from storyfold.jobs import stories as job
from storyfold.jobs.story_rounds import round as story_round
from storyfold.kernels.link_features import KIND_SHIFT, NUMBER
from storyfold.models import Article
from storyfold.store.deletion import delete_articles
from storyfold.store.engine import Store
from storyfold.store.schema import stories as tables
from tests.stories.news import (
    add_articles,
    get_assignments,
    get_rows,
    group_by_label,
    group_by_story,
    make_article,
    make_translation,
    resolve_story_id,
    run_round,
)

EVENTS = [f"event{number}" for number in range(8)]
ENGLISH = [make_article(event, number) for event in EVENTS[:6] for number in range(3)]
MACEDONIAN = [make_translation(event, number) for event in EVENTS[2:] for number in range(2)]
NEWS = ENGLISH + MACEDONIAN
EXPECTED = group_by_label([a.id for a in NEWS], [a.label for a in NEWS])


@pytest.fixture(autouse=True)
def _disable_whole_collection_rounds(monkeypatch):
    monkeypatch.setattr(story_round, "_SMALL_COLLECTION_SIZE", -1)


def get_features(text):
    return set(count_features([(text, "")]).indices.tolist())


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Заев", "Zaev"),
        ("Σκόπια", "SKOPIA"),
        ("Шеќеринска", "Šekerinska"),
        ("Вучич", "Vučić"),
        ("Хашим", "Hashim"),
        ("Philippines", "Filipines"),
        ("මහින්ද", "Mahinda"),
        ("कमल", "Kamala"),
        ("٢٠٢٦", "2026"),
    ],
)
def test_spellings_of_a_name_have_the_same_link_features(first, second):
    assert get_features(first) == get_features(second) != get_features("Tirana")


@given(st.lists(st.tuples(st.text(), st.text()), min_size=1, max_size=4))
def test_link_features_of_any_text_do_not_depend_on_its_batch(texts):
    assert count_features(texts).to_bytes() == [count_features([text]).to_bytes()[0] for text in texts]


def test_a_number_is_a_feature_whatever_its_suffix_or_leading_zeros():
    def get_numbers(text):
        return {feature for feature in get_features(text) if feature >> KIND_SHIFT == NUMBER}

    assert get_numbers("the 19th, at 05:00") == get_numbers("5 19-от") != get_numbers("5 190")


def test_numbers_choose_between_events_with_the_same_names():
    def make_report(lang, figures):
        article = make_article("crash", 0) if lang == "en" else make_translation("crash", 0)
        return replace(article, text=f"{figures} {article.text}")

    events = [make_report("en", "14 37 212"), make_report("en", "9 58 640"), make_report("mk", "9 58 640")]
    counts = [count_features([(article.title, article.text)]) for article in events + ENGLISH + MACEDONIAN]
    rows = LINK_VECTORIZER.fit_transform(counts, DocumentFrequencies())
    languages = np.array([article.lang for article in events + ENGLISH + MACEDONIAN])
    links = find_links(Vectors(rows, np.zeros(len(rows))), languages)
    assert [link.first for link in links if link.second == 2] == [1]


def test_a_file_is_linked_whatever_the_order_of_its_rows():
    for seed in range(3):
        news = random.Random(seed).sample(NEWS, len(NEWS))
        assert group_by_label([article.id for article in news], cluster_articles(news)) == EXPECTED


def test_languages_with_nothing_in_common_stay_apart():
    news = [Article(lang="en"), Article(lang="mk"), Article(text="!", lang="sq"), Article(text="Word")]
    assert cluster_articles(news).tolist() == [0, 1, 2, 3]


def test_the_same_names_months_apart_are_not_linked():
    news = [*ENGLISH, *(make_translation(event, 0, hours=24 * 40) for event in EVENTS)]
    assert len(set(cluster_articles(news).tolist())) == 6 + 8


def test_linking_does_not_split_the_stories_of_several_outlets():
    news = [make_article("flood", number) for number in range(4)]
    news += [replace(article, lang="und") for article in news]
    assert set(cluster_articles(news + ENGLISH)[:8].tolist()) == {0}


def test_copies_from_one_outlet_are_one_unit_at_any_threshold():
    assert cut_units(np.array([0, 1, 0.9, 0.6]), ["outlet"] * 4, threshold=0.5).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("round_size", [1, 7, 100])
def test_a_stream_is_linked_and_earlier_ids_still_resolve(store, round_size):
    news, seen_ids = random.Random(0).sample(NEWS, len(NEWS)), {}
    for start in range(0, len(news), round_size):
        story_ids = run_round(store, *news[start : start + round_size])
        seen_ids = story_ids | seen_ids
    assert group_by_story(story_ids) == EXPECTED
    assert {id: resolve_story_id(store, story_id) for id, story_id in seen_ids.items()} == story_ids


def test_a_second_language_links_to_the_stored_stories_which_keep_their_ids(store, monkeypatch):
    monkeypatch.setattr(job, "ROUND_SIZE", 5)
    before = run_round(store, *ENGLISH)
    after = run_round(store, *MACEDONIAN)
    assert group_by_story(after) == EXPECTED and before.items() < after.items()
    story = get_rows(store)[after["event2-mk0"]]
    assert (story.size, story.collection) == (5, "news-en")
    with store.read() as db:
        parts = db.execute(tables.story_parts.select().filter_by(story_id=story.id)).all()
    assert sorted((part.collection, part.size, part.headline.isascii()) for part in parts) == [
        ("news-en", 3, True),
        ("news-mk", 2, False),
    ]


def test_vectors_of_a_migrated_store_are_indexed_and_linked(sqlite_store):
    run_round(sqlite_store, *ENGLISH)
    with sqlite_store.write() as db:
        db.execute(update(tables.story_vectors).values(stage=0))
        db.execute(delete(tables.story_segments))
    with Store(sqlite_store.url) as store:
        add_articles(store, *MACEDONIAN, make_article("event0", 3))
        job.update_stories(store)
        story_ids = get_assignments(store)
    assert story_ids.pop("event0-3") == story_ids["event0-0"]
    assert group_by_story(story_ids) == EXPECTED


def test_a_link_ends_when_its_article_is_rewritten(store):
    before = run_round(store, *ENGLISH, make_translation("event0", 0))
    assert before["event0-mk0"] == before["event0-0"]
    after = run_round(store, make_translation("event1", 0, id="event0-mk0"))
    assert after == before | {"event0-mk0": before["event1-0"]}


def test_a_link_outlasts_the_deletion_of_some_of_its_articles(store):
    before = run_round(store, *NEWS)
    linked = {number for row in get_rows(store, tables.story_links).values() for number in row[:2]}
    with store.write() as db:
        delete_articles(db, sorted(linked))
    after = run_round(store, *(make_article(event, 5) for event in EVENTS[:6]))
    assert all(after[id] == before[id] for id in after.keys() & before.keys())


def test_missing_languages_are_detected_and_given_ones_kept():
    texts = [
        "The mayor said that they would resign after this.",
        "Владата ќе го усвои буџетот кој е во Собранието.",
    ]
    articles = [Article(text=text) for text in texts * 2] + [Article(text=texts[0], lang="de")]
    assert [article.lang for article in detect_languages(articles)] == ["en", "mk", "en", "mk", "de"]


def test_a_minority_language_is_clustered_as_if_it_were_alone(data):
    english = list(read_articles(data / "stories" / "gva.jsonl.gz"))
    spanish = random.Random(0).sample(list(read_articles(data / "corpora" / "spanish.jsonl.gz")), 30)
    labels = cluster_articles(detect_languages(replace(a, lang=None) for a in spanish + english))
    assert labels[:30].tolist() == cluster_articles(spanish).tolist()


def test_accuracy_on_labelled_news(data):
    sets = [list(read_articles(data / "languages" / f"{name}.jsonl.gz")) for name in SETS]
    assert mean(compute_pair_f1(articles, cluster_articles(articles).tolist()) for articles in sets) >= 0.87
