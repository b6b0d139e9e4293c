"""Boilerplate learning for a source, and cleaning of its stored articles when the rules change."""

from dataclasses import replace
from hashlib import blake2b

from storyfold.config.source import Source
from storyfold.extract.html.boilerplate import (
    LEARNING_WINDOW,
    CleanedText,
    get_frequent_boilerplate,
    learn_repeated_paragraphs,
    remove_boilerplate,
)
from storyfold.extract.html.paragraphs import Paragraph, load_paragraphs
from storyfold.store import articles
from storyfold.store.crawl import originals
from storyfold.store.crawl.originals import LearningState
from storyfold.store.engine import Store

MIN_TRAINING_ARTICLE_COUNT = 12
"""The number of articles from which the boilerplate of a new site is first learned."""
MAX_UNLEARNED_COUNT = 20
_CLEANING_BATCH_SIZE = 250


class Cleaner:
    def __init__(self, source: Source, learning: LearningState) -> None:
        self.source, self.learning = source, learning
        self.repeated = frozenset(learning.repeated)
        self.changed_count = 0
        """The number of stored articles whose text `clean_stored_batch` changed."""

    def clean_paragraphs(self, paragraphs: list[Paragraph]) -> CleanedText:
        return remove_boilerplate(paragraphs, self.source.ignore, self.repeated)

    def has_enough_unlearned(self, store: Store) -> bool:
        """Return whether a fifth of the source's articles, or `MAX_UNLEARNED_COUNT`, are unlearned."""
        with store.read() as db:
            article_count = originals.count_originals(db, self.learning.source, 5 * MAX_UNLEARNED_COUNT)
        return 5 * self.learning.unlearned >= article_count

    def learn_from_store(self, store: Store) -> None:
        """Learn from the newest stored articles. `clean_stored_batch` applies the result."""
        with store.read() as db:
            stored = originals.get_newest_paragraphs(db, self.learning.source, LEARNING_WINDOW)
        self.learn_from_articles([load_paragraphs(paragraphs) for paragraphs in stored])
        with store.write() as db:
            originals.save_learning(db, self.learning)

    def learn_from_articles(self, window: list[list[Paragraph]]) -> None:
        repeated = learn_repeated_paragraphs(window, self.repeated)
        self.learning.repeated, self.learning.unlearned = sorted(repeated), 0
        if repeated != self.repeated:
            self.repeated = repeated
            self.learning.boilerplate = get_frequent_boilerplate(window, repeated)

    @property
    def needs_cleaning(self) -> bool:
        return self.learning.clean_after is not None or self.learning.cleaned_with != self._hash_rules()

    def clean_stored_batch(self, store: Store) -> bool:
        """Clean the next batch of articles that were stored under other rules. Return whether any remain.

        The position is committed with each batch, so the next crawl resumes an interrupted pass.
        """
        learning = self.learning
        if learning.cleaned_with != (rules := self._hash_rules()):
            learning.cleaned_with, learning.clean_after = rules, 0
        if learning.clean_after is None:
            return False
        with store.write() as db:
            batch = originals.get_paragraphs_after(
                db, learning.source, learning.clean_after, _CLEANING_BATCH_SIZE
            )
            texts = {
                number: self.clean_paragraphs(load_paragraphs(data)).text for number, data in batch.items()
            }
            stored = articles.get_articles(db, batch)
            changed = [replace(old, text=texts[n]) for n, old in stored.items() if old.text != texts[n]]
            articles.save_articles(db, changed, keep_revisions=False)
            learning.clean_after = max(batch) if len(batch) == _CLEANING_BATCH_SIZE else None
            originals.save_learning(db, learning)
        self.changed_count += len(changed)
        return learning.clean_after is not None

    def _hash_rules(self) -> str:
        rules = self.source.ignore.model_dump_json() + " ".join(self.learning.repeated)
        return blake2b(rules.encode(), digest_size=16).hexdigest()
