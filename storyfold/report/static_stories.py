"""Writes the story pages of a static report. A published page stays until its story is deleted."""

from collections.abc import Iterator
from itertools import batched, count, takewhile

from storyfold.report import paths
from storyfold.report.directory import ReportDirectory
from storyfold.report.manifest import hash_version
from storyfold.report.pages import story as story_pages
from storyfold.report.site import Site
from storyfold.store import story_summary, thumbnails
from storyfold.store.story_summary.members import Member
from storyfold.store.views import stories
from storyfold.store.views.stories import StoryCard

_STORIES_PER_BATCH = 200


def _get_listed_fields(member: Member) -> tuple[object, ...]:
    published = member.published and member.published.timestamp()  # a datetime's repr is slow
    return (
        member.number,
        member.source,
        member.title,
        published,
        member.published_day,
        member.copy_of,
        member.credit,
    )


class StoryWriter:
    def __init__(self, site: Site, directory: ReportDirectory, appearance: str) -> None:
        """`appearance` is a hash of the settings that every page depends on."""
        self._site, self._directory, self._appearance = site, directory, appearance

    def is_published(self, story_id: int) -> bool:
        return self._directory.manifest.get_version(paths.get_story_path(story_id)) is not None

    def write_pages(self, since_version: int | None) -> None:
        """Check the linked stories, and the published ones that changed after `since_version`, or all."""
        site, directory = self._site, self._directory
        if since_version is None:
            published = filter(None, map(paths.parse_story_path, directory.manifest.list_names()))
        else:
            changed = stories.get_changed_story_ids(site.db, since_version)
            published = filter(self.is_published, {*changed, *stories.get_alias_ids(site.db, changed)})
        current_ids = stories.resolve_story_ids(site.db, {*site.linked_story_ids, *published})
        versions = self._get_versions(set(current_ids.values()))
        outdated = []
        for story_id, version in versions.items():
            if directory.is_current(path := paths.get_story_path(story_id), version):
                directory.keep_files([path, *self._iter_list_paths(story_id)])
            else:
                outdated.append(story_id)
        for batch in batched(outdated, _STORIES_PER_BATCH):
            cards, members = (
                stories.get_story_cards(site.db, batch),
                story_summary.get_members(site.db, batch),
            )
            site.prefetch_thumbnails(card.image for card in cards.values())
            for story in cards.values():
                self._write_article_lists(story, members[story.id])
                page = story_pages.build_story_page(site, story, members[story.id])
                directory.add_file(page.path, site.render(page), versions[story.id])
        for former_id, story_id in stories.get_alias_ids(site.db, versions).items():
            self._write_redirect(former_id, story_id)

    def _get_versions(self, ids: set[int]) -> dict[int, str]:
        """Only linked stories follow a change of settings, as the others accumulate without limit."""
        site = self._site
        states = stories.get_story_versions(site.db, ids)
        thumbnail_names = thumbnails.get_file_names(
            site.db, {state.image for state in states.values() if state.image}
        )
        return {
            id: hash_version((state, state.image in thumbnail_names))
            + self._appearance * (id in site.linked_story_ids)
            for id, state in states.items()
        }

    def _iter_list_paths(self, story_id: int) -> Iterator[str]:
        """Yield the published pages of a story's article list."""
        list_paths = (paths.get_story_list_path(story_id, page) for page in count(1))
        return takewhile(lambda path: self._directory.manifest.get_version(path) is not None, list_paths)

    def _write_article_lists(self, story: StoryCard, members: list[Member]) -> None:
        """Render only the pages whose members changed, which is usually the last."""
        for path in self._iter_list_paths(story.id):
            self._directory.remove_file(path)
        if not story_pages.needs_article_list(members):
            return
        size = story_pages.LIST_PAGE_SIZE
        for number, start in enumerate(range(0, len(members), size), 1):
            rows = list(map(_get_listed_fields, members[start : start + size]))
            version = hash_version((rows, len(members) > start + size, story.headline, self._appearance))
            path = paths.get_story_list_path(story.id, number)
            if self._directory.is_current(path, version):
                self._directory.keep_files([path])
            elif page := story_pages.build_article_list_page(self._site, story, members, number):
                self._directory.add_file(path, self._site.render(page), version)

    def _write_redirect(self, former_id: int, story_id: int) -> None:
        page, version = story_pages.build_redirect_page(former_id, story_id), f"redirect {story_id}."
        if self._directory.is_current(page.path, version):
            self._directory.keep_files([page.path])
            return
        self._directory.add_file(page.path, self._site.render(page), version)
        for path in self._iter_list_paths(former_id):
            self._directory.remove_file(path)
