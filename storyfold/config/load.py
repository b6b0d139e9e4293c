"""Loading of `sources.yaml`. An error is reported with its line, source and key."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from storyfold.config.paths import DEFAULT_CONFIG, get_config_path
from storyfold.config.settings import Settings
from storyfold.config.source import Source, SourceKeys
from storyfold.config.values import ConfigModel, UnknownKeyError, as_list, normalize_key, normalize_mapping
from storyfold.config.watch import Watch
from storyfold.errors import ConfigError

MAX_BYTES = 10 * 2**20
SOURCE_NAME = re.compile(r"\w[\w.+-]{0,99}")
RESERVED_NAME = "wikipedia"
DEFAULT_WIKI_INTERVAL = timedelta(days=1)  # dumps are monthly, so `defaults.every` does not apply
_NO_BREAK_SPACE = re.compile(
    rb"(?m)^[ -]*+(?:[\w.+-]++: *+)?\xc2\xa0"
)  # common in text copied from a web page
_MAY_BE_SECRET = re.compile(r"[@?]|://.*:")

KeyPath = tuple[str | int, ...]
Model = TypeVar("Model", bound=ConfigModel)


@dataclass(frozen=True)
class Config:
    settings: Settings = field(default_factory=Settings)
    sources: dict[str, Source] = field(default_factory=dict)
    path: Path | None = None
    watches: dict[str, Watch] = field(default_factory=dict)

    @property
    def news(self) -> dict[str, Source]:
        return {name: source for name, source in self.sources.items() if not source.wikipedia}

    @property
    def wikis(self) -> dict[str, Source]:
        return {name: source for name, source in self.sources.items() if source.wikipedia}


class _Sections(ConfigModel):
    settings: Settings = Settings()
    defaults: SourceKeys = SourceKeys()
    sources: Any = None
    watches: Any = None


class _InvalidKeyError(Exception):
    def __init__(self, key_path: KeyPath, problem: str) -> None:
        self.key_path, self.problem = key_path, problem


def load_config(path: Path | None = None, *, required: bool = True) -> Config:
    """Unless `required`, a missing file at the default path gives an empty configuration."""
    path = get_config_path(path)
    if not required and path == DEFAULT_CONFIG and not path.exists():
        return Config()
    return parse_config(read_yaml(path), path)


def get_yaml_encoding(content: bytes) -> str:
    """Return the codec in which an edited file is written back."""
    return "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def read_yaml(path: Path) -> Any:
    """Return ruamel.yaml's round-trip document, which keeps line numbers and comments."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ConfigError(f"{path} is larger than {MAX_BYTES >> 20} MB")
        if match := _NO_BREAK_SPACE.search(content):
            line = content.count(b"\n", 0, match.start()) + 1
            raise ConfigError(f"{path}, line {line}: has a no-break space where YAML needs a plain one")
        return YAML().load(content)
    except FileNotFoundError:
        raise ConfigError(f"{path} does not exist; `storyfold init` writes one") from None
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror}") from error
    except MarkedYAMLError as error:
        raise ConfigError(_format_syntax_error(path, error)) from None
    except RecursionError:
        raise ConfigError(f"{path} is nested too deeply") from None
    except (YAMLError, ValueError) as error:
        raise ConfigError(f"{path} is not YAML in UTF-8: {str(error).splitlines()[0]}") from None


def _format_syntax_error(path: Path, error: MarkedYAMLError) -> str:
    problem = re.sub(r"(?s) with value .*", "", error.problem)
    if "'\\t'" in problem:
        problem = "YAML is indented with spaces, not tabs"
    elif error.context and error.context_mark and error.context_mark.line != error.problem_mark.line:
        problem += f" ({error.context} from line {error.context_mark.line + 1})"
    if "found '<scalar>'" in problem:
        problem += "; if the value starts with a quoted phrase, put all of it in single quotes"
    return f"{path}, line {error.problem_mark.line + 1}: {problem}"


def parse_config(document: Any, path: Path) -> Config:
    """Validate a document returned by `read_yaml`."""
    try:
        sections = _validate(_Sections, {} if document is None else document, ())
        defaults = sections.defaults.model_dump(exclude_unset=True)
        sources = {
            name: _parse_source(name, entry, defaults)
            for name, entry in _get_named_entries(sections.sources, "sources").items()
        }
        watches = {
            name: _validate(Watch, entry, ("watches", name))
            for name, entry in _get_named_entries(sections.watches, "watches").items()
        }
    except _InvalidKeyError as error:
        location = ", ".join([str(path), f"line {_find_line_number(document, error.key_path)}"])
        raise ConfigError(f"{location}: {_format_key_path(error.key_path)} {error.problem}") from None
    return Config(sections.settings, sources, path, watches)


def _get_named_entries(section: Any, section_name: str) -> dict[str, Any]:
    if not isinstance(entries := section or {}, dict):
        raise _InvalidKeyError((section_name,), "must be a table of `name:` entries, not a list or text")
    return {str(name): entry for name, entry in entries.items()}


def _parse_source(name: str, entry: Any, defaults: dict[str, Any]) -> Source:
    key_path = ("sources", name)
    if not SOURCE_NAME.fullmatch(name):
        raise _InvalidKeyError(key_path, "needs a name of letters, digits, dots and dashes")
    if name == RESERVED_NAME:
        raise _InvalidKeyError(key_path, "has the name of the dump spider; choose another")
    explicit = _validate(SourceKeys, {"url": entry} if isinstance(entry, str) else entry or {}, key_path)
    defaults = defaults | {"every": DEFAULT_WIKI_INTERVAL} if explicit.wikipedia else defaults
    return _validate(Source, _merge_defaults(explicit.model_dump(exclude_unset=True), defaults), key_path)


def _merge_defaults(explicit: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Override `defaults` with a source's keys. Nested mappings are merged and their lists concatenated."""
    merged = defaults | explicit
    for key, table in explicit.items():
        if isinstance(table, dict) and (base := defaults.get(key)):
            lists = {
                k: (*as_list(base[k]), *v) for k, v in table.items() if isinstance(v, tuple) and k in base
            }
            merged[key] = base | normalize_mapping(table) | lists
    return merged


def _validate[Model: ConfigModel](model: type[Model], value: Any, key_path: KeyPath) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as errors:
        error = errors.errors(include_url=False)[0]
    key_path += error["loc"]
    cause = error.get("ctx", {}).get("error")
    if isinstance(cause, UnknownKeyError):
        raise _InvalidKeyError((*key_path, cause.key), str(cause))
    problem = str(cause) if cause else error["msg"].replace("Input should", "must").split(", unable")[0]
    # A URL may contain a password or a token.
    if isinstance(error["input"], str | int | float) and not _MAY_BE_SECRET.search(str(error["input"])):
        problem += f"; found {str(error['input'])[:80]!r}"
    raise _InvalidKeyError(key_path, problem)


def _format_key_path(key_path: KeyPath) -> str:
    keys = [step for step in key_path if isinstance(step, str)]
    if len(keys) > 1 and (noun := {"sources": "source", "watches": "watch"}.get(keys[0])):
        return f"{noun} {keys[1]}" + (f", key {'.'.join(keys[2:])}" if keys[2:] else "")
    return ".".join(keys) or "the file"


def _find_line_number(node: Any, key_path: Sequence[str | int]) -> int:
    """Return the line number of the deepest key of `key_path` that is present in the file."""
    line = 0
    for step in key_path:
        if isinstance(node, dict):
            keys = [key for key in node if str(key) == step] or [
                key for key in node if normalize_key(key) == step
            ]
        else:
            keys = [step] if isinstance(node, list) else []
        if not keys or keys[0] not in (node.lc.data or {}):
            break
        line, node = node.lc.data[keys[0]][0], node[keys[0]]
    return line + 1
