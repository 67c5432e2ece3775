"""What the host is told."""

import importlib
import json
import math
import sys
import unittest
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from fnsmith import Description, Kind, LookupRule, Missing, Plugin, Refusal
from fnsmith._exports import ExportError, Exports

POLICY_CONTEXT = '{"now": "2030-01-02T03:04:05.123456789Z"}'
USUAL_STATUS = {"observedGeneration": 3, "conditions": []}


@dataclass
class Config:
    team: str = ""


def nothing(*arguments):
    pass


def crash(*arguments):
    raise ValueError("boom")


def refuse(*arguments):
    raise Refusal("no", field="team", help="ask")


def place_in(function):
    """How a message starts for a crash on the first line of `function`."""
    return f"tests/test_exports.py:{function.__code__.co_firstlineno + 1}: "


def failure(message):
    return {"severity": "error", "message": message, "reason": "PluginFailed"}


CRASH = failure(place_in(crash) + "ValueError: boom")
REFUSAL = {"severity": "error", "message": "no", "field": "team", "help": "ask"}


def exports(run=nothing, **parts):
    return Exports(Plugin(Description("test", "1"), config=Config, run=run, **parts))


def run(work, documents=(), context="{}", host=lambda *identity: Missing.ABSENT):
    """The slots and the diagnostics."""
    plugin = exports(lambda config, step: work(step))
    slots, report = plugin.run(plugin.prepare("{}"), "{}", documents, context, host)
    return slots, json.loads(report)["diagnostics"]


def error_of(export, *arguments):
    try:
        export(*arguments)
    except ExportError as error:
        return json.loads(str(error))
    raise AssertionError("the export gave no error")


class DescribeTest(unittest.TestCase):
    def test_whole_description(self):
        description = Description(
            "web",
            "2.0.0",
            role="render",
            kinds=[Kind("example.com/v1", "WebApp")],
            lookups=[LookupRule("v1", "Secret"), LookupRule("v1", "Node", "*")],
        )
        told = Exports(Plugin(description, config=Config, run=nothing)).describe()
        expected = {
            "name": "web",
            "version": "2.0.0",
            "role": "render",
            "kinds": [{"apiVersion": "example.com/v1", "kind": "WebApp"}],
            "lookups": [
                {"apiVersion": "v1", "kind": "Secret"},
                {"apiVersion": "v1", "kind": "Node", "namespace": "*"},
            ],
            "onlyWith": [],
            "configSchema": json.loads(exports().describe())["configSchema"],
            "usualStatus": True,
        }
        self.assertEqual(json.loads(told), expected)

    def test_mistakes(self):
        with self.assertRaisesRegex(ValueError, "`mutate` is no role; use one of"):
            Description("a", "1", role="mutate")
        with self.assertRaisesRegex(TypeError, r'write it as \[\["spec", '):
            Description("a", "1", only_with=["spec.constraints"])
        with self.assertRaisesRegex(ValueError, "must name its kinds"):
            Description("a", "1", role="render")
        with self.assertRaisesRegex(TypeError, r"write it as \[LookupRule\("):
            Description("a", "1", lookups=[("v1", "Secret")])


class LoadTest(unittest.TestCase):
    def test_refusals_and_crashes(self):
        for part in ("prepare", "review"):
            for function, expected in ((refuse, REFUSAL), (crash, CRASH)):
                with self.subTest(part=part, function=function):
                    plugin = exports(**{part: function})
                    self.assertEqual(error_of(plugin.prepare, "{}"), expected)
                    self.assertEqual(plugin.describe_config("{}"), "{}")

    def test_a_config_that_does_not_fit_gets_no_review(self):
        self.assertEqual(exports().describe_config('{"team": 1}'), "{}")

    def test_review_warns_of_the_config_as_written(self):
        def review(config, review):
            review.warn(f"it is `{config.team}`", field="team")

        plugin = exports(prepare=lambda config: Config("red"), review=review)
        warning = {"severity": "warning", "message": "it is `blue`", "field": "team"}
        told = plugin.describe_config('{"team": "blue"}')
        self.assertEqual(json.loads(told), {"warnings": [warning]})

    def test_review_gives_a_whole_description(self):
        def review(config, review):
            review.description = replace(review.description, role="policy")

        plugin = exports(review=review)
        expected = json.loads(plugin.describe()) | {"role": "policy"}
        told = json.loads(plugin.describe_config("{}"))
        self.assertEqual(told["description"], expected)


class SlotsTest(unittest.TestCase):
    def test_untouched_resources_keep_their_index(self):
        def work(step):
            step.resources = [step.resources[2], dict(step.resources[0])]

        documents = ['{"a": 1e21, "b": "\\u00e9"}', '{"a": 2}', '{"a": 3}']
        self.assertEqual(run(work, documents), ([2, 0], []))

    def test_one_to_true_is_a_change(self):
        slots, _ = run(lambda step: step.resources[0].update(a=True), ['{"a": 1}'])
        self.assertEqual(slots, ['{"a":true}'])

    def test_unknown_fields_survive_a_change(self):
        fields = '"a":9007199254740993,"b":{},"c":[],"d":null,"e":"é\\u0000😀","f":0.1'
        slots, _ = run(lambda step: step.resources[0].update(z=1), [f"{{{fields}}}"])
        self.assertEqual(slots, [f'{{{fields},"z":1}}'])

    def test_what_is_no_json_is_pointed_at(self):
        loop = []
        loop.append(loop)
        cases = [
            ({"a.b": [0, {1}]}, '`spec["a.b"][1]` has the type `set`'),
            ({"a": math.nan}, "`spec.a` is nan"),
            ({(1, 2): 3}, "`spec` has the key (1, 2)"),
            ("\ud800", "`spec` has half a surrogate pair"),
            (loop, "`spec[0]` holds itself"),
        ]
        for spec, fault in cases:
            with self.subTest(fault):
                resource = {"kind": "Pod", "metadata": {"name": "a"}, "spec": spec}
                _, (error,) = run(lambda step, resource=resource: step.add(resource))
                self.assertEqual(error["message"], f"the Pod `a` is no JSON: {fault}")
                self.assertEqual(error["reason"], "PluginFailed")
                self.assertIn("use only dict, list", error["help"])

    def test_a_resource_must_be_a_dict(self):
        _, errors = run(lambda step: step.resources.append("text"))
        self.assertEqual(errors, [failure("a resource must be a dict, not `str`")])


class ReportTest(unittest.TestCase):
    def test_time(self):
        seen = []
        run(lambda step: seen.append(step.now), context=POLICY_CONTEXT)
        self.assertEqual(seen, [datetime(2030, 1, 2, 3, 4, 5, 123456, UTC)])

    def test_any_message_becomes_text(self):
        _, (warning,) = run(lambda step: step.warn(ValueError("\ud800"), field=1))
        self.assertEqual((warning["message"], warning["field"]), ("\\ud800", "1"))

    def test_a_denied_lookup_keeps_its_reason_in_a_policy(self):
        def host(*identity):
            raise Refusal("no grant", reason="LookupDenied")

        _, (error,) = run(lambda s: s.lookup("v1", "A", "a"), [], POLICY_CONTEXT, host)
        self.assertEqual(error["reason"], "LookupDenied")

    def test_a_policy_that_crashes_has_not_denied(self):
        def work(step):
            step.deny("first")
            crash()

        self.assertEqual(run(work, ["{}"], POLICY_CONTEXT), ([], [CRASH]))

    def test_the_line_is_never_in_the_sdk_or_the_standard_library(self):
        def in_sdk(step):
            step.add(None)

        def in_library(step):
            json.loads("")

        for work, cause in ((in_sdk, "TypeError"), (in_library, "JSONDecodeError")):
            _, (error,) = run(work)
            self.assertRegex(error["message"], f"^{place_in(work)}{cause}: ")

    def test_exit_is_a_crash(self):
        def work(step):
            sys.exit()

        self.assertEqual(run(work), ([], [failure(place_in(work) + "SystemExit")]))

    def test_a_late_import_is_explained(self):
        _, (error,) = run(lambda step: importlib.import_module("not_there"))
        self.assertIn("import `not_there` at the top of app.py", error["help"])


class StatusTest(unittest.TestCase):
    def status(self, status, **observed):
        plugin = exports(prepare=lambda config: Config("red"), status=status)
        observed = json.dumps(observed | {"usualStatus": USUAL_STATUS})
        return json.loads(plugin.status(plugin.prepare("{}"), observed))

    def test_the_default_is_the_usual_status(self):
        self.assertEqual(self.status(None), USUAL_STATUS)

    def test_adds_to_the_usual_status(self):
        def status(config, observed):
            seen = [config.team, observed.previous, observed.idle, observed.children]
            return observed.usual_status | {"seen": seen}

        told = self.status(status, previous=None, children=[{}], newKey=1)
        self.assertEqual(told, USUAL_STATUS | {"seen": ["red", {}, None, [{}]]})

    def test_none(self):
        self.assertIsNone(self.status(nothing))

    def test_errors(self):
        self.assertEqual(error_of(self.status, refuse), REFUSAL)
        self.assertEqual(error_of(self.status, crash), CRASH)
        error = error_of(self.status, lambda *_: [])
        self.assertEqual(error, failure("`status` returned []; return a dict or None"))
        error = error_of(self.status, lambda *_: {"a": b""})
        self.assertIn("the status is no JSON: `a` has the type `bytes`", str(error))
