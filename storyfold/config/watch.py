"""One entry under `watches:`: what to send, and to which channels."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from storyfold.config.values import ConfigModel, Language, Line, Names, Strings, as_list, split_names

_DigestKind = Annotated[Literal["daily", "weekly"], BeforeValidator(lambda value: str(value).lower())]


class Watch(ConfigModel):
    notify: Annotated[tuple[SecretStr, ...], BeforeValidator(as_list), Field(min_length=1)]
    """Apprise URLs. `${NAME}` is replaced by that environment variable on delivery."""
    query: Line | None = None
    sources: Strings = ()
    groups: Names = ()
    languages: Annotated[tuple[Language, ...], BeforeValidator(split_names)] = ()
    digests: Annotated[tuple[_DigestKind, ...], BeforeValidator(split_names)] = ()
    failing_sources: bool = False

    @model_validator(mode="after")
    def _validate_subjects(self) -> Self:
        if not (self.query or self.digests or self.failing_sources):
            raise ValueError("needs `query`, `digests` or `failing_sources`")
        if not self.query and (self.sources or self.groups or self.languages):
            raise ValueError("needs a `query` for `sources`, `groups` or `languages` to filter")
        return self
