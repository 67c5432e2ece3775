"""The schema of a config, and how a config is read."""

import json
import math
import re
import sys
import typing
import unittest
from dataclasses import InitVar, dataclass, field, make_dataclass
from typing import Any, Literal

from fnsmith import Description, NoConfig, Plugin, Refusal, testing
from fnsmith._exports import Exports

DESCRIPTION = Description("test", "1.0.0")


@dataclass
class Mount:
    path: str
    read_only: bool = field(default=True, metadata={"key": "readOnly"})


@dataclass
class Config:
    team: str = field(metadata={"description": "Who owns it."})
    replicas: int = 1
    share: float = math.inf
    tier: Literal["gold", 1] | None = None
    port: int | str | None = None
    mounts: list[Mount] = field(default_factory=list)
    cache: "Mount | None" = None
    limits: dict[str, int] = field(default_factory=dict)
    extra: Any = None
    pattern: re.Pattern[str] | None = field(default=None, init=False)


@dataclass
class Tree:
    children: "list[Tree]"


@dataclass(frozen=True)
class Frozen:
    team: str = ""


def schema_of(config):
    plugin = Plugin(DESCRIPTION, config=config, run=lambda config, step: None)
    return json.loads(Exports(plugin).describe())["configSchema"]


def schema_of_field(hint):
    return schema_of(make_dataclass("One", [("value", hint)]))["properties"]["value"]


def load(config, config_type=Config, prepare=None):
    """The config that `run` gets, or else the error."""
    seen = []
    plugin = Plugin(
        DESCRIPTION,
        config=config_type,
        prepare=prepare,
        run=lambda config, step: seen.append(config),
    )
    output = testing.run(plugin, config=config)
    (result,) = seen + output.errors
    return result


class SchemaTest(unittest.TestCase):
    def test_every_kind_of_field(self):
        mount = {
            "type": "object",
            "properties": {
                "path": {"type": "string"},
                "readOnly": {"type": "boolean", "default": True},
            },
            "required": ["path"],
            "additionalProperties": False,
        }
        ports = [{"type": "integer"}, {"type": "string"}, {"type": "null"}]
        properties = {
            "team": {"type": "string", "description": "Who owns it."},
            "replicas": {"type": "integer", "default": 1},
            "share": {"type": "number"},
            "tier": {"enum": ["gold", 1, None]},
            "port": {"anyOf": ports},
            "mounts": {"type": "array", "items": mount},
            "cache": mount | {"type": ["object", "null"]},
            "limits": {"type": "object", "additionalProperties": {"type": "integer"}},
            "extra": {},
        }
        expected = {
            "type": "object",
            "properties": properties,
            "required": ["team"],
            "additionalProperties": False,
        }
        self.assertEqual(schema_of(Config), expected)

    def test_bare_list_and_dict_hold_anything(self):
        self.assertEqual(schema_of_field(list)["items"], {})
        self.assertEqual(schema_of_field(dict)["additionalProperties"], {})

    def test_optional_is_a_union_with_none(self):
        hint = typing.Optional[str]  # noqa: UP045
        self.assertEqual(schema_of_field(hint), {"type": ["string", "null"]})

    @unittest.skipIf(sys.version_info < (3, 12), "the `type` statement is newer")
    def test_type_statement(self):
        alias = typing.TypeAliasType("Name", str)
        self.assertEqual(schema_of_field(alias), {"type": "string"})

    def test_unsupported_types_name_the_field(self):
        for hint in (set[str], bytes, dict[int, str], list[tuple], Literal[b"x"]):
            message = r"^One\.value: a config cannot hold .*; use str, int"
            with self.subTest(hint), self.assertRaisesRegex(TypeError, message):
                schema_of_field(hint)

    def test_init_var_is_refused(self):
        with self.assertRaisesRegex(TypeError, r"One\.value: .* no InitVar"):
            schema_of_field(InitVar[str])

    def test_recursive_type_is_refused(self):
        with self.assertRaisesRegex(TypeError, r"Tree\.children: .* its own type"):
            schema_of(Tree)

    def test_repeated_key_is_refused(self):
        second = ("b", str, field(metadata={"key": "a"}))
        with self.assertRaisesRegex(TypeError, r"Two\.b: another .* key `a`"):
            schema_of(make_dataclass("Two", [("a", str), second]))

    def test_config_must_be_a_dataclass(self):
        for config in (dict, NoConfig()):
            with self.subTest(config), self.assertRaisesRegex(TypeError, "@dataclass"):
                schema_of(config)


class ReadTest(unittest.TestCase):
    def test_defaults(self):
        self.assertEqual(load({"team": "blue"}), Config("blue"))

    def test_every_kind_of_field(self):
        written = {
            "team": "blue",
            "tier": "gold",
            "port": "http",
            "mounts": [{"path": "/a", "readOnly": False}],
            "cache": None,
            "limits": {"big": 9007199254740993},
            "extra": {"a": [None]},
        }
        expected = Config(**written | {"mounts": [Mount("/a", read_only=False)]})
        self.assertEqual(load(written), expected)

    def test_numbers_get_their_declared_type(self):
        config = load({"team": "blue", "replicas": 2.0, "share": 1})
        self.assertEqual(repr((config.replicas, config.share)), "(2, 1.0)")

    def test_mistakes_name_their_place(self):
        cases = [
            ({"team": None}, "team: null is not a string"),
            ({"replicas": True}, "replicas: true is not an integer"),
            ({"replicas": 1.5}, "replicas: 1.5 is not an integer"),
            ({"tier": True}, 'tier: true is not one of ["gold", 1]'),
            ({"port": []}, "port: [] is not an integer, and [] is not a string"),
            ({"mounts": {}}, "mounts: {} is not a list"),
            ({"mounts": [1]}, "mounts[0]: 1 is not a map"),
            ({"mounts": [{}]}, "mounts[0]: `path` is missing; add it"),
            ({"limits": []}, "limits: [] is not a map"),
            ({"limits": {"a.b/c": "x"}}, 'limits["a.b/c"]: "x" is not an integer'),
            (
                {"cache": {"pth": "/"}},
                "cache.pth: unknown key `pth`; use one of `path`, `readOnly`",
            ),
        ]
        for mistake, error in cases:
            with self.subTest(mistake):
                self.assertEqual(load({"team": "blue"} | mistake), error)

    def test_no_config_takes_no_keys(self):
        self.assertEqual(load(None, NoConfig), NoConfig())
        self.assertEqual(load({"a": 1}, NoConfig), "a: unknown key `a`; remove it")


class PrepareTest(unittest.TestCase):
    def test_fills_a_field_that_is_no_json(self):
        def prepare(config):
            config.pattern = re.compile(config.team)

        config = load({"team": "b.*"}, prepare=prepare)
        self.assertEqual(config.pattern, re.compile("b.*"))

    def test_returns_a_new_config(self):
        self.assertEqual(load({}, Frozen, lambda config: Frozen("red")), Frozen("red"))

    def test_refuses(self):
        def prepare(config):
            raise Refusal("it is empty", field="team", help="name a team")

        self.assertEqual(load({}, Frozen, prepare), "team: it is empty; name a team")

    def test_must_not_return_something_else(self):
        with self.assertRaisesRegex(TypeError, "`prepare` returned False"):
            load({}, Frozen, lambda config: False)

    def test_must_leave_what_can_be_saved(self):
        with self.assertRaisesRegex(TypeError, "the config cannot be saved"):
            load({}, Frozen, lambda config: Frozen(lambda: "red"))
