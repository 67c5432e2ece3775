"""Joins the `plugin` of app.py to the bindings that componentize-py makes.

componentize-py imports this module when it builds the plugin, and saves the interpreter
as it is then. Every call starts from that state, so the top level costs a call nothing.
"""

import gc
import io
import json
import sys

import app
import wit_world
from componentize_py_types import Err
from wit_world.imports import host

from ._diagnostic import Refusal
from ._exports import ExportError, Exports
from ._json import Object
from ._plugin import Plugin
from ._step import Missing

if not isinstance(getattr(app, "plugin", None), Plugin):
    raise TypeError("app.py has no plugin; add `plugin = fnsmith.Plugin(...)` to it")

_EXPORTS = Exports(app.plugin)


class WitWorld(wit_world.WitWorld):
    """The component's exports. componentize-py finds the class by this name."""

    def describe(self) -> str:
        return _EXPORTS.describe()

    def prepare(self, config: str) -> bytes:
        try:
            return _EXPORTS.prepare(config)
        except ExportError as error:
            raise Err(str(error)) from None
        finally:
            _flush_log()

    def describe_config(self, config: str) -> str:
        review = _EXPORTS.describe_config(config)
        _flush_log()
        return review

    def run(
        self,
        prepared: bytes,
        function: str,
        resources: list[wit_world.Document],
        context: str,
    ) -> wit_world.Outcome:
        documents = [document.json for document in resources]
        slots, report = _EXPORTS.run(prepared, function, documents, context, _lookup)
        _flush_log()
        return wit_world.Outcome([_slot(slot) for slot in slots], report)

    def status(self, prepared: bytes, observed: str) -> str:
        try:
            return _EXPORTS.status(prepared, observed)
        except ExportError as error:
            raise Err(str(error)) from None
        finally:
            _flush_log()


def _slot(slot: int | str) -> wit_world.Slot:
    if isinstance(slot, int):
        return wit_world.Slot_Unchanged(slot)
    return wit_world.Slot_Written(slot)


def _lookup(api_version: str, kind: str, namespace: str, name: str) -> Object | Missing:
    answer = host.lookup(api_version, kind, namespace, name)
    if isinstance(answer, host.Answer_Found):
        found: Object = json.loads(answer.value)
        return found
    if isinstance(answer, host.Answer_Denied):
        raise Refusal(answer.value, reason="LookupDenied")
    if isinstance(answer, host.Answer_Absent):
        return Missing.ABSENT
    return Missing.UNKNOWN


def _flush_log() -> None:
    # The interpreter never exits, which is when Python would do this.
    sys.stdout.flush()
    sys.stderr.flush()


# A whole line reaches the log at once, also in a call that then runs out of time.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(line_buffering=True)

# A collection in a call would else visit, and so copy, every page of the saved state.
gc.freeze()
