"""Writes JSON, and tells where a value is none."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

Object: TypeAlias = dict[str, Any]
"""A JSON object, such as a Kubernetes resource, as `json.loads` gives it."""

_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":"))
_PLAIN_KEY = re.compile(r"[A-Za-z0-9_-]+")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


class NotJSONError(ValueError):
    """The plugin has made a value that cannot be sent to the host."""


def dump(value: object, subject: str) -> str:
    """Gives `value` as JSON. An error calls it `subject`."""
    try:
        text = _ENCODER.encode(value)
        # Half a surrogate pair is a `str`, but has no UTF-8.
        text.encode()
    except (TypeError, ValueError) as error:
        fault = next(_faults(value, "", ()), str(error))
        raise NotJSONError(f"{subject} is no JSON: {fault}") from None
    return text


def child_path(parent: str, key: str) -> str:
    """The path of `key` in the map at `parent`, quoted where it has to be."""
    if not _PLAIN_KEY.fullmatch(key):
        return f"{parent}[{json.dumps(key, ensure_ascii=False)}]"
    return f"{parent}.{key}" if parent else key


def dig(value: object, *keys: str) -> Any:
    """What lies under `keys` in nested maps, or None if any of them is missing."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def _faults(value: object, path: str, parents: tuple[object, ...]) -> Iterator[str]:
    """Describes the parts of `value` that JSON cannot hold."""
    place = f"`{path}`" if path else "it"
    if any(value is parent for parent in parents):
        yield f"{place} holds itself"
    elif isinstance(value, dict):
        for key, item in value.items():
            if not isinstance(key, str | int | float | None):
                yield f"{place} has the key {key!r}"
            yield from _faults(item, child_path(path, str(key)), (*parents, value))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _faults(item, f"{path}[{index}]", (*parents, value))
    elif isinstance(value, float) and not math.isfinite(value):
        yield f"{place} is {value}"
    elif isinstance(value, str) and _SURROGATE.search(value):
        yield f"{place} has half a surrogate pair"
    elif not isinstance(value, str | int | float | None):
        yield f"{place} has the type `{type(value).__name__}`"
