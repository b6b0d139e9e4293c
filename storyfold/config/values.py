"""The value types of `sources.yaml`, each with its validator."""

import re
from datetime import UTC, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainValidator, model_validator

from storyfold.config.durations import parse_duration, parse_retention
from storyfold.config.names import parse_language_code, parse_timezone_name
from storyfold.logs import strip_control_characters
from storyfold.messages import format_suggestion
from storyfold.urls import is_http_url


def normalize_key(key: object) -> str:
    """`Date-Formats` and `date formats` both mean `date_formats`."""
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def find_key(mapping: Any, name: str) -> Any:
    """Return the key of `mapping` that normalizes to `name`, as the file spells it, or None."""
    return next((key for key in mapping or () if normalize_key(key) == name), None)


def normalize_mapping(table: dict[Any, Any]) -> dict[str, Any]:
    """Normalize the keys, and drop those without a value."""
    normalized: dict[str, Any] = {}
    for key, value in table.items():
        if normalize_key(key) in normalized:
            raise ValueError(f"has the key {normalize_key(key)} twice")
        if value is not None:
            normalized[normalize_key(key)] = value
    return normalized


class UnknownKeyError(ValueError):
    def __init__(self, key: str, known_keys: list[str]) -> None:
        super().__init__(
            "is not a known key"
            + (format_suggestion(key, known_keys) or f" (known: {', '.join(known_keys)})")
        )
        self.key = key


class ConfigModel(BaseModel):
    """A mapping in `sources.yaml`. An unknown key is an error, since it is usually a typo."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _validate_keys(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("must be a table of `key: value` lines")
        table = normalize_mapping(value)
        for key in table:
            if key not in cls.model_fields:
                raise UnknownKeyError(key, list(cls.model_fields))
        return table


def as_list(value: Any) -> Any:
    """Wrap a single value in a list."""
    return value if isinstance(value, list | tuple) else [value]


def split_names(value: Any) -> Any:
    """Read `a, b` as `[a, b]`."""
    return (
        [name.strip() for name in value.split(",") if name.strip()]
        if isinstance(value, str)
        else as_list(value)
    )


def _validate_url(url: str) -> str:
    if not is_http_url(url := url.strip()):
        raise ValueError("must be an address that starts with http:// or https://")
    return url


def _validate_single_line(text: str) -> str:
    if strip_control_characters(text) != text:
        raise ValueError("must be one line of text")
    return text


def _parse_timing(value: object) -> timedelta | str:
    if not (isinstance(value, str) and (len(value.split()) == 5 or value.startswith("@"))):
        try:
            return parse_duration(value)
        except ValueError as error:
            raise ValueError(f'{error}; a cron line such as "0 6 * * *" is also accepted') from None
    from storyfold.config.cron import CrontabTrigger  # APScheduler is slow to import

    try:
        CrontabTrigger(value, UTC)
    except ValueError as error:
        raise ValueError(f"is not a cron line: {error}") from None
    return value


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Retention = Annotated[timedelta, BeforeValidator(parse_retention)]
Timing = Annotated[timedelta | str, PlainValidator(_parse_timing)]
"""An interval, or a crontab line."""
ZoneName = Annotated[str, AfterValidator(parse_timezone_name)]
Language = Annotated[str, AfterValidator(parse_language_code)]
WebUrl = Annotated[str, AfterValidator(_validate_url)]
Line = Annotated[str, AfterValidator(_validate_single_line)]
Strings = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Names = Annotated[tuple[str, ...], BeforeValidator(split_names)]
WebUrls = Annotated[tuple[WebUrl, ...], BeforeValidator(as_list)]
