import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from sqlalchemy import delete, select

from storyfold.clustering.topics import model, sample
from storyfold.clustering.topics.options import Hardware, TopicOptions
from storyfold.errors import InputError
from storyfold.jobs import topics as job
from storyfold.jobs.stories import update_stories
from storyfold.jobs.topics import assign_store, cluster_store, rebuild_topics, refresh_topics
from storyfold.models import Article
from storyfold.store import articles as article_store
from storyfold.store import backlog
from storyfold.store import topics as topic_store
from storyfold.store.backlog import Task
from storyfold.store.deletion import delete_articles
from storyfold.store.schema.articles import articles as article_table
from storyfold.store.schema.stories import story_articles
from storyfold.store.schema.topics import topic_articles, topic_runs, topics
from tests.topics.corpus import generate_articles, generate_news


def save_batch(store, articles):
    with store.write() as db:
        article_store.save_articles(db, articles)


def get_rows(store, table):
    with store.read() as db:
        return db.execute(select(table).order_by(*table.primary_key)).all()


def assert_sizes(store):
    sizes = Counter(id for row in get_rows(store, topic_articles) for id in row[1:])
    assert all(topic.size == sizes[topic.id] for topic in get_rows(store, topics))


def get_topic_by_label(store):
    """Also assert that each label is in exactly one topic and that the stored sizes are correct."""
    labels = {article.id: article.label for article in get_rows(store, article_table)}
    members = dict(row[:2] for row in get_rows(store, topic_articles))
    assert members.keys() == labels.keys()
    assert_sizes(store)
    pairs = {(labels[number], topic) for number, topic in members.items()}
    assert len(pairs) == len(dict(pairs))
    with store.read() as db:
        assert backlog.is_empty(db, Task.TOPICS)
    return dict(pairs)


def test_each_collection_has_its_own_stored_topics(store):
    save_batch(store, generate_articles(10) + generate_articles(10, lang="mk"))
    assert "news-en: 4 topics in 40 articles; news-mk: 2 topics" in str(refresh_topics(store, refit=False))
    assert len(set(get_topic_by_label(store).values())) == 6
    run = get_rows(store, topic_runs)[1]
    assert (run.collection, run.scores["ari"], len(run.points)) == ("news-mk", 1, 20)
    assert run.device.startswith("OpenCL: ")
    members = dict(row[:2] for row in get_rows(store, topic_articles))
    assert all(members[number] == topic.id for topic in get_rows(store, topics) for number in topic.typical)


def test_new_and_changed_articles_are_assigned_without_a_refit(store):
    save_batch(store, articles := generate_articles(10))
    refresh_topics(store, refit=True)
    previous = get_topic_by_label(store)
    rewritten = replace(generate_articles(1, seed=5, subjects=["weather"])[0], id="cooking-0-0")
    save_batch(store, [*generate_articles(2, seed=1), rewritten, articles[0]])
    assert str(refresh_topics(store, refit=False)) == "9 new articles assigned"
    assert get_topic_by_label(store) == previous
    assert len(get_rows(store, topic_runs)) == 1


def test_topics_keep_their_ids_through_a_refit_and_a_new_one_gets_its_own(store):
    save_batch(store, generate_articles(15, subjects=["football", "weather", "banking"]))
    refresh_topics(store, refit=True)
    previous = get_topic_by_label(store)
    save_batch(
        store,
        generate_articles(30, subjects=["cooking"]) + generate_articles(9, seed=1, subjects=["banking"]),
    )
    refresh_topics(store, refit=True)
    assert get_topic_by_label(store) == previous | {"cooking": 4}
    assert [run.points is None for run in get_rows(store, topic_runs)] == [True, False]


def test_a_new_subject_does_not_take_over_the_topic_it_was_assigned_to(sqlite_store):
    save_batch(sqlite_store, generate_articles(15, subjects=["football", "weather", "banking"]))
    refresh_topics(sqlite_store, refit=True)
    previous = get_topic_by_label(sqlite_store)
    save_batch(sqlite_store, generate_articles(40, subjects=["cooking"]))
    assert refresh_topics(sqlite_store, refit=False).assigned_count == 40
    refresh_topics(sqlite_store, refit=True)
    assert get_topic_by_label(sqlite_store) == previous | {"cooking": 4}


@pytest.mark.parametrize("k", [None, 9])
def test_articles_stay_in_topics_that_could_as_well_be_cut_otherwise(sqlite_store, k):
    rng = random.Random(0)

    def fit_with(count):
        """Each article has a window of a cyclic vocabulary, so all partitions are equally good."""
        starts = [rng.randrange(300) for _ in range(count)]
        texts = (" ".join(f"w{(start + rng.randrange(40)) % 300}" for _ in range(60)) for start in starts)
        save_batch(sqlite_store, [Article(text=text) for text in texts])
        list(cluster_store(sqlite_store, TopicOptions(k=k), Hardware()))
        return {row[:2] for row in get_rows(sqlite_store, topic_articles)}

    first, second = fit_with(600), fit_with(20)
    assert len(first & second) > 0.93 * len(first)
    assert {topic for _, topic in first} == {topic for _, topic in second}
    assert fit_with(0) == second


def test_an_unchanged_collection_is_left_and_a_doubled_one_is_fitted_again(sqlite_store):
    assert str(refresh_topics(sqlite_store, refit=True)) == "topics are up to date"
    save_batch(sqlite_store, generate_articles(1)[:1])
    assert "1 topic in 1 article;" in str(refresh_topics(sqlite_store, refit=False))
    assert str(refresh_topics(sqlite_store, refit=True)) == "topics are up to date"
    save_batch(sqlite_store, generate_articles(10))
    assert "4 topics in 40 articles" in str(refresh_topics(sqlite_store, refit=False))


def test_a_scheduled_refit_repeats_the_last_options_while_it_can(store):
    save_batch(store, generate_articles(10))
    list(cluster_store(store, TopicOptions(k=9, stem="english", stop_words=("the",)), Hardware()))
    save_batch(store, generate_articles(1, seed=1))
    assert "9 topics in 44 articles" in str(refresh_topics(store, refit=True))
    first, second = get_rows(store, topic_runs)
    assert first.options == second.options
    with store.write() as db:
        db.execute(delete(article_table).where(article_table.c.id > 3))
    assert "1 topic in 3 articles" in str(refresh_topics(store, refit=True))


def test_a_model_of_another_format_is_refitted(sqlite_store, monkeypatch):
    save_batch(sqlite_store, generate_articles(10))
    refresh_topics(sqlite_store, refit=False)
    previous = get_topic_by_label(sqlite_store)
    monkeypatch.setattr(model, "FORMAT", model.FORMAT + 1)
    save_batch(sqlite_store, generate_articles(1, seed=1))
    assert "4 topics in 44" in str(refresh_topics(sqlite_store, refit=False))
    assert get_topic_by_label(sqlite_store) == previous


def test_an_article_that_changes_language_changes_collection(store):
    save_batch(store, generate_articles(10) + generate_articles(10, lang="es"))
    refresh_topics(store, refit=False)
    previous = get_topic_by_label(store)
    save_batch(store, [replace(generate_articles(1, lang="es")[0], id="weather-0-0")])
    refresh_topics(store, refit=True)
    assert get_topic_by_label(store) == previous


def test_what_happens_during_a_fit_is_not_lost(store, monkeypatch):
    save_batch(store, generate_articles(10))

    def find_while_others_write(*arguments, find=job.find_topics):
        result = find(*arguments)
        save_batch(store, generate_articles(1, seed=1))
        with store.write() as db:
            db.execute(delete(article_table).where(article_table.c.id == 1))
        return result

    monkeypatch.setattr(job, "find_topics", find_while_others_write)
    refresh_topics(store, refit=True)
    assert refresh_topics(store, refit=False).assigned_count == 4
    assert len(get_topic_by_label(store)) == 4


def test_a_failed_run_leaves_the_last_one_whole(store, monkeypatch):
    save_batch(store, generate_articles(10))
    refresh_topics(store, refit=True)
    previous = get_rows(store, topics), get_rows(store, topic_articles)
    with pytest.raises(InputError, match="41 topics of 40 articles"):
        list(cluster_store(store, TopicOptions(k=41), Hardware()))
    monkeypatch.setattr(job.backlog, "remove_entries", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        list(cluster_store(store, TopicOptions(k=2), Hardware()))
    assert (get_rows(store, topics), get_rows(store, topic_articles)) == previous


def test_part_of_a_collection_is_sorted_but_not_stored(sqlite_store):
    save_batch(
        sqlite_store,
        generate_articles(10)
        + generate_articles(8, source="post")
        + generate_articles(8, lang="es", source="post"),
    )
    results = list(cluster_store(sqlite_store, TopicOptions(), Hardware(), source="post"))
    assert [
        (len(fitted.result.ids), fitted.topic_ids[: len(fitted.result.topics)]) for fitted in results
    ] == [
        (32, [0, 1, 2, 3]),
        (16, [4, 5]),
    ]
    assert not get_rows(sqlite_store, topics)


def test_a_collection_too_small_for_k_chooses_its_own(sqlite_store):
    save_batch(sqlite_store, generate_articles(10) + generate_articles(1, lang="es"))
    assert [
        len(fitted.result.topics) for fitted in cluster_store(sqlite_store, TopicOptions(k=4), Hardware())
    ] == [4, 1]


def fit_news(store, articles):
    save_batch(store, articles)
    update_stories(store)
    return refresh_topics(store, refit=True)


def rename_topic(store, topic_id, name):
    with store.write() as db:
        return topic_store.rename_topic(db, topic_id, name)


def test_a_story_stays_in_one_topic_when_an_article_joins_it(store):
    fit_news(store, articles := generate_news(15))
    law = next(article for article in articles if article.id == "law-crime-0-2/0")
    sport = " ".join(article.text for article in articles if article.id.startswith("sport-tennis-0-1"))
    save_batch(store, [replace(law, id="late", url=None, text=f"{sport[:1500]} {law.text}")])
    with store.write() as db:
        (number,) = topic_store.get_assignments(db, "news-en").keys() ^ set(
            article_store.get_article_numbers(db)
        )
        law_number = article_store.get_numbers_by_key(db, [law.key])[law.key]
        membership = db.execute(select(story_articles).filter_by(article_id=law_number)).one()
        db.execute(story_articles.insert(), membership._asdict() | {"article_id": number})
    assert assign_store(store) == [number]
    assignments = {row[0]: row[1:] for row in get_rows(store, topic_articles)}
    assert assignments[number] == assignments[law_number]
    assert_sizes(store)


def test_names_and_ids_of_both_levels_last_through_refits_and_a_rebuild(store):
    fit_news(store, generate_news(20))
    first_rows = get_rows(store, topics)
    topic, subtopic = first_rows[0], first_rows[-1]
    assert subtopic.parent_id is not None
    rename_topic(store, topic.id, " Section\n one ")
    rename_topic(store, subtopic.id, "Subsection")
    with pytest.raises(InputError, match="already has the name"):
        rename_topic(store, first_rows[1].id, "section ONE")
    fit_news(store, generate_news(2, seed=1))
    rebuild_topics(store)
    assert [(row.id, row.parent_id) for row in get_rows(store, topics)] == [
        (r.id, r.parent_id) for r in first_rows
    ]
    assert [run.provenance["warm_start"] for run in get_rows(store, topic_runs)] == [False, True, True]
    fit_news(store, generate_news(25, seed=2))
    assert not get_rows(store, topic_runs)[-1].provenance["warm_start"]
    names = {row.id: row.name for row in get_rows(store, topics)}
    assert (names[topic.id], names[subtopic.id]) == ("Section one", "Subsection")
    assert rename_topic(store, topic.id, "").startswith(topic.name.split(", ")[0])
    assert_sizes(store)


def test_topics_follow_deleted_articles(store):
    fit_news(store, generate_news(15))
    deleted = get_rows(store, topics)[0].typical
    with store.write() as db:
        topic_store.remove_articles(db, deleted)
        delete_articles(db, deleted)
    assert_sizes(store)
    assert not {number for row in get_rows(store, topics) for number in row.typical} & set(deleted)


def test_the_model_stays_in_memory_until_a_refit_replaces_it(sqlite_store, monkeypatch):
    loaded = []
    load = model.Model.from_bytes
    monkeypatch.setattr(model.Model, "from_bytes", lambda data: loaded.append(data) or load(data))
    save_batch(sqlite_store, generate_articles(10))
    for seed, refit in enumerate([True, False, False, True, False], 1):
        save_batch(sqlite_store, generate_articles(1, seed=seed))
        refresh_topics(sqlite_store, refit=refit)
    assert len(loaded) == 2
    assert len(get_topic_by_label(sqlite_store)) == 4


def test_assignment_never_refits(sqlite_store):
    save_batch(sqlite_store, generate_articles(3))
    with pytest.raises(InputError, match="no topics for news-en"):
        assign_store(sqlite_store)
    refresh_topics(sqlite_store, refit=True)
    save_batch(sqlite_store, generate_articles(20, seed=1))
    assert len(assign_store(sqlite_store)) == 80
    assert (len(get_rows(sqlite_store, topic_runs)), len(get_topic_by_label(sqlite_store))) == (1, 4)


def test_assignment_skips_its_round_while_another_process_fits(store):
    save_batch(store, generate_articles(10))
    with store.lease(job._LEASE), ThreadPoolExecutor(1) as thread:
        assert not thread.submit(refresh_topics, store, refit=False).result(30).fit_summaries
    assert refresh_topics(store, refit=False).fit_summaries


def test_a_collection_is_due_for_a_fit_when_it_is_new_or_has_doubled(store):
    for seed, (count, is_due) in enumerate([(10, True), (6, False), (4, True), (0, False)]):
        save_batch(store, generate_articles(count, seed=seed))
        with store.read() as db:
            assert topic_store.has_collection_to_fit(db) == is_due
        assert bool(refresh_topics(store, refit=False).fit_summaries) == is_due


def test_a_scheduled_fit_samples_the_collection_and_keeps_its_stories_whole(sqlite_store, monkeypatch):
    monkeypatch.setattr(sample, "_NEWS_TRAINING_COUNT", 150)
    save_batch(sqlite_store, articles := generate_news())
    update_stories(sqlite_store)
    refresh_topics(sqlite_store, refit=True)
    (run,) = get_rows(sqlite_store, topic_runs)
    assert (run.provenance["sample_size"], run.articles, run.scores["ari"]) == (150, len(articles), 1)
    assert all(topic.terms for topic in get_rows(sqlite_store, topics))
    with sqlite_store.read() as db:
        assert not topic_store.get_split_story_ids(db, run.collection)
