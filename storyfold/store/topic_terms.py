"""Removal of the topic terms that came only from deleted articles."""

from sqlalchemy import select, update

from storyfold.store.articles import find_absent_terms
from storyfold.store.schema.topics import topic_articles, topics
from storyfold.store.sql import Db
from storyfold.store.topics import is_in_topic

_NAME_SEPARATOR = ", "


def remove_orphaned_terms(db: Db, topic_id: int) -> None:
    """Remove the terms, and the parts of the generated name, that no article of the topic contains."""
    if not (topic := db.execute(select(topics).filter_by(id=topic_id)).first()):
        return
    name_parts = (topic.generated_name or topic.name).split(_NAME_SEPARATOR)
    numbers = db.scalars(select(topic_articles.c.article_id).where(is_in_topic(topic_id))).all()
    if not (orphaned := find_absent_terms(db, numbers, {*topic.terms, *name_parts})):
        return
    terms = [term for term in topic.terms if term not in orphaned]
    name = _NAME_SEPARATOR.join([part for part in name_parts if part not in orphaned] or terms[:1])
    if not name or db.scalar(select(topics.c.id).where(topics.c.name == name, topics.c.id != topic_id)):
        name = f"{name or 'Topic'} {topic_id}"
    values = {"generated_name" if topic.generated_name else "name": name, "terms": terms}
    db.execute(update(topics).filter_by(id=topic_id).values(values))
