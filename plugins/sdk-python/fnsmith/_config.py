"""Derives the shape of a config from the type hints of its dataclass."""

import math
from dataclasses import MISSING, Field, InitVar, fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from ._json import Object
from ._shapes import (
    SCALARS,
    Anything,
    Choice,
    Either,
    ListOf,
    MapOf,
    Member,
    Nullable,
    Record,
    Scalar,
    Shape,
)

_SUPPORTED = (
    "str, int, float, bool, Any, a Literal, a dataclass, "
    "list[...], dict[str, ...] or a union of these and None"
)


def config_shape(config: type) -> Record:
    """The shape of a config. It raises TypeError for a type that JSON cannot give."""
    if not (isinstance(config, type) and is_dataclass(config)):
        raise TypeError(f"the config {config!r} is no dataclass; give a @dataclass")
    return _record(config, ())


def _record(record: type, parents: tuple[type, ...]) -> Record:
    hints = get_type_hints(record)
    for name, hint in hints.items():
        if isinstance(hint, InitVar):
            place = f"{record.__name__}.{name}"
            raise TypeError(f"{place}: a config has no InitVar; use a plain field")
    members: dict[str, Member] = {}
    for field in fields(record):
        if not field.init:
            continue
        place = f"{record.__name__}.{field.name}"
        key = field.metadata.get("key", field.name)
        if key in members:
            raise TypeError(f"{place}: another field has the key `{key}`; rename one")
        shape = _shape(hints[field.name], place, (*parents, record))
        is_required = field.default is MISSING and field.default_factory is MISSING
        members[key] = Member(field.name, shape, is_required, _notes(field))
    return Record(record, members)


def _notes(field: Field[Any]) -> Object:
    notes: Object = {}
    if "description" in field.metadata:
        notes["description"] = field.metadata["description"]
    default = field.default
    is_infinite = isinstance(default, float) and not math.isfinite(default)
    if type(default) in SCALARS and not is_infinite:
        notes["default"] = default
    return notes


def _shape(hint: Any, place: str, parents: tuple[type, ...]) -> Shape:
    """The shape of the field at `place`, which lies inside the dataclasses `parents`."""
    origin = get_origin(hint) or hint
    arguments = get_args(hint)
    if hint is Any:
        return Anything()
    if hint in SCALARS:
        return Scalar(hint)
    if origin is Literal and all(a is None or type(a) in SCALARS for a in arguments):
        return Choice(arguments)
    if origin is Union or origin is UnionType:
        shapes = [_shape(a, place, parents) for a in arguments if a is not NoneType]
        shape = shapes[0] if len(shapes) == 1 else Either(shapes)
        return Nullable(shape) if NoneType in arguments else shape
    if origin is list:
        item = arguments[0] if arguments else Any
        return ListOf(_shape(item, place, parents))
    if origin is dict and (not arguments or arguments[0] is str):
        item = arguments[1] if arguments else Any
        return MapOf(_shape(item, place, parents))
    if hint in parents:
        raise TypeError(f"{place}: a config cannot hold its own type; use Any here")
    if isinstance(hint, type) and is_dataclass(hint):
        return _record(hint, parents)
    # The `type` statement of Python 3.12 makes an alias that hides its value.
    if hasattr(hint, "__value__"):
        return _shape(hint.__value__, place, (*parents, hint))
    raise TypeError(f"{place}: a config cannot hold {hint!r}; use {_SUPPORTED}")
