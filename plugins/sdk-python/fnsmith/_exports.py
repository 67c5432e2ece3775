"""The exports of wit/plugin.wit, apart from their bindings."""

import json
from datetime import datetime
from typing import Any

from ._crash import diagnose
from ._description import description_json
from ._diagnostic import diagnostic_json
from ._json import Object, dump
from ._plugin import Plugin
from ._runner import Ran, Runner
from ._step import Host


class ExportError(Exception):
    """The error of an export's `result`: one diagnostic, as JSON."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(dump(diagnostic_json(diagnose(cause)), "the error"))


class Exports:
    """Answers the host for one plugin.

    It catches BaseException, so that `sys.exit` too is told with its line.
    """

    def __init__(self, plugin: Plugin[Any]) -> None:
        self._runner = Runner(plugin)
        self._schema = self._runner.shape.schema()
        description = description_json(plugin.description, self._schema)
        self._description = dump(description, "the description")

    def describe(self) -> str:
        """The plugin's own description."""
        return self._description

    def prepare(self, config: str) -> bytes:
        """The prepared config.

        It runs `review` too, since `describe_config` has no way to tell of an error.
        """
        try:
            prepared, _ = self._load(config)
        except BaseException as error:
            raise ExportError(error) from error
        return prepared

    def describe_config(self, config: str) -> str:
        """The review; an empty one for a config that `prepare` refuses."""
        try:
            _, review = self._load(config)
        except BaseException:  # noqa: BLE001
            return "{}"
        return review

    def run(
        self,
        prepared: bytes,
        function: str,
        documents: list[str],
        context: str,
        host: Host,
    ) -> tuple[list[int | str], str]:
        """The slots, as in `Ran`, and the report."""
        try:
            time = json.loads(context).get("now")
            now = datetime.fromisoformat(time) if time else None
            ran = self._runner.run(prepared, function, documents, now, host)
        except BaseException as error:  # noqa: BLE001
            ran = Ran([], [diagnose(error)])
        diagnostics = [diagnostic_json(diagnostic) for diagnostic in ran.diagnostics]
        return ran.slots, dump({"diagnostics": diagnostics}, "the report")

    def status(self, prepared: bytes, observed: str) -> str:
        """The Function's status."""
        try:
            return self._runner.status(prepared, observed)
        except BaseException as error:
            raise ExportError(error) from error

    def _load(self, config: str) -> tuple[bytes, str]:
        loaded = self._runner.load(config)
        review: Object = {"warnings": [diagnostic_json(w) for w in loaded.warnings]}
        if loaded.description != self._runner.plugin.description:
            review["description"] = description_json(loaded.description, self._schema)
        return loaded.prepared, dump(review, "the review")
