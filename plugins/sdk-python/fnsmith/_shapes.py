"""The shapes of a config's values. Each has a JSON Schema, and reads what fits it."""

import json
from dataclasses import dataclass
from typing import Any, Protocol

from ._diagnostic import Refusal
from ._json import Object, child_path

# The JSON Schema type of each Python type, and what a message calls it.
SCALARS: dict[type, tuple[str, str]] = {
    str: ("string", "a string"),
    int: ("integer", "an integer"),
    float: ("number", "a number"),
    bool: ("boolean", "true or false"),
}


class Shape(Protocol):
    """What one value of a config must look like."""

    def schema(self) -> Object:
        """Its JSON Schema."""

    def read(self, value: Any, path: str) -> Any:
        """Turns the JSON at `path` into the Python value, or raises a `Refusal`."""


def _misfit(value: object, path: str, wanted: str) -> Refusal:
    found = json.dumps(value, ensure_ascii=False)
    return Refusal(f"{found} is not {wanted}", field=path or None)


class Anything:
    """Any JSON."""

    def schema(self) -> Object:
        return {}

    def read(self, value: Any, path: str) -> Any:
        return value


@dataclass
class Scalar:
    """One of `SCALARS`."""

    python_type: type

    def schema(self) -> Object:
        json_type, _ = SCALARS[self.python_type]
        return {"type": json_type}

    def read(self, value: Any, path: str) -> Any:
        # Not `isinstance`, for which True is an integer.
        found = type(value)
        if found is self.python_type:
            return value
        # To JSON Schema, 1 and 1.0 are the same number.
        if self.python_type is float and found is int:
            return float(value)
        if self.python_type is int and found is float and value.is_integer():
            return int(value)
        _, wanted = SCALARS[self.python_type]
        raise _misfit(value, path, wanted)


@dataclass
class Choice:
    """One of the values of a `Literal`."""

    choices: tuple[object, ...]

    def schema(self) -> Object:
        return {"enum": list(self.choices)}

    def read(self, value: Any, path: str) -> Any:
        for choice in self.choices:
            if choice == value and isinstance(choice, bool) == isinstance(value, bool):
                return choice
        listed = json.dumps(self.choices, ensure_ascii=False)
        raise _misfit(value, path, f"one of {listed}")


@dataclass
class Nullable:
    """Another shape, or null."""

    shape: Shape

    def schema(self) -> Object:
        # Under `anyOf`, the host could not point at a mistake inside the value.
        schema = self.shape.schema()
        if "type" in schema:
            schema["type"] = [schema["type"], "null"]
        elif "enum" in schema and None not in schema["enum"]:
            schema["enum"].append(None)
        elif "anyOf" in schema:
            schema["anyOf"].append({"type": "null"})
        return schema

    def read(self, value: Any, path: str) -> Any:
        return None if value is None else self.shape.read(value, path)


@dataclass
class Either:
    """The first of several shapes that fits."""

    shapes: list[Shape]

    def schema(self) -> Object:
        return {"anyOf": [shape.schema() for shape in self.shapes]}

    def read(self, value: Any, path: str) -> Any:
        misfits = []
        for shape in self.shapes:
            try:
                return shape.read(value, path)
            except Refusal as refusal:
                misfits.append(refusal.diagnostic.message)
        raise Refusal(", and ".join(misfits), field=path)


@dataclass
class ListOf:
    """A list whose items have one shape."""

    item: Shape

    def schema(self) -> Object:
        return {"type": "array", "items": self.item.schema()}

    def read(self, value: Any, path: str) -> Any:
        if not isinstance(value, list):
            raise _misfit(value, path, "a list")
        return [self.item.read(item, f"{path}[{i}]") for i, item in enumerate(value)]


@dataclass
class MapOf:
    """A map with any keys, whose values have one shape."""

    item: Shape

    def schema(self) -> Object:
        return {"type": "object", "additionalProperties": self.item.schema()}

    def read(self, value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            raise _misfit(value, path, "a map")
        return {key: self.item.read(value[key], child_path(path, key)) for key in value}


@dataclass
class Member:
    """One field of a dataclass."""

    name: str
    shape: Shape
    is_required: bool
    notes: Object
    """What the schema tells its readers: `description` and `default`."""


@dataclass
class Record:
    """A dataclass: a map with known keys."""

    python_type: type
    members: dict[str, Member]
    """By their keys in the config."""

    def schema(self) -> Object:
        members = self.members.items()
        return {
            "type": "object",
            "properties": {key: m.shape.schema() | m.notes for key, m in members},
            "required": [key for key, m in members if m.is_required],
            "additionalProperties": False,
        }

    def read(self, value: Any, path: str) -> Any:
        if not isinstance(value, dict):
            raise _misfit(value, path, "a map")
        for key in value:
            if key not in self.members:
                raise self._unknown_key(key, path)
        arguments = {}
        for key, member in self.members.items():
            if key in value:
                place = child_path(path, key)
                arguments[member.name] = member.shape.read(value[key], place)
            elif member.is_required:
                raise Refusal(f"`{key}` is missing", field=path or None, help="add it")
        return self.python_type(**arguments)

    def _unknown_key(self, key: str, path: str) -> Refusal:
        known = ", ".join(f"`{known}`" for known in self.members)
        remedy = f"use one of {known}" if known else "remove it"
        return Refusal(f"unknown key `{key}`", field=child_path(path, key), help=remedy)
