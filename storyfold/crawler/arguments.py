"""Validation of a spider's `-a` arguments."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from storyfold.errors import ConfigError
from storyfold.messages import format_suggestion


def parse_arguments[Model: BaseModel](model: type[Model], arguments: Mapping[str, Any]) -> Model:
    """Raise ConfigError for an invalid argument, or one that is not a field of `model`."""
    try:
        return model.model_validate(arguments, extra="forbid")
    except ValidationError as errors:
        error = errors.errors()[-1]
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        raise ConfigError(f"the spider has no argument {name!r}{format_suggestion(name, model.model_fields)}")
    raise ConfigError(f"-a {name}={error['input']}: {error['msg'].removeprefix('Value error, ')}")
