"""Calls a plugin's functions, in the same way for the sandbox and for unit tests."""

import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from ._config import config_shape
from ._description import Description
from ._diagnostic import Diagnostic, Refusal
from ._json import Object, dig, dump
from ._observed import read_observed
from ._plugin import Plugin
from ._review import Review
from ._step import Host, Step


class MisuseError(TypeError):
    """One of the plugin's functions has left or returned the wrong thing."""


@dataclass
class Loaded:
    """What a plugin has made of its config."""

    prepared: bytes
    description: Description
    warnings: list[Diagnostic]


@dataclass
class Ran:
    """What a plugin has made of one Function."""

    slots: list[int | str]
    """For each resource, its index in the input if it is unchanged, else its JSON."""
    diagnostics: list[Diagnostic]


class Runner:
    """Calls one plugin. It lets the plugin's crashes pass."""

    def __init__(self, plugin: Plugin[Any]) -> None:
        self.plugin = plugin
        self.shape = config_shape(plugin.config)

    def load(self, config: str) -> Loaded:
        """Prepares and reviews a config, or raises a `Refusal`."""
        prepared = self._prepare(config)
        warnings: list[Diagnostic] = []
        review = Review(self.plugin.description, warnings)
        if self.plugin.review is not None:
            _call("review", self.plugin.review, self._read(config), review)
        return Loaded(prepared, review.description, warnings)

    def run(
        self,
        prepared: bytes,
        function: str,
        documents: list[str],
        now: datetime | None,
        host: Host,
    ) -> Ran:
        """Runs the step. After an error it gives no resources: the host takes none."""
        resources = [json.loads(document) for document in documents]
        # Text is compared, and not values, for which True, 1 and 1.0 are equal.
        inputs = {_resource_json(each): index for index, each in enumerate(resources)}
        diagnostics: list[Diagnostic] = []
        step = Step(json.loads(function), resources, now, host, diagnostics)
        try:
            _call("run", self.plugin.run, pickle.loads(prepared), step)
        except Refusal as refusal:
            diagnostics.append(refusal.diagnostic)
        # Only a policy is told the time.
        if now is not None:
            diagnostics = [_from_policy(diagnostic) for diagnostic in diagnostics]
        if any(diagnostic.severity == "error" for diagnostic in diagnostics):
            return Ran([], diagnostics)
        outputs = [_resource_json(resource) for resource in step.resources]
        return Ran([inputs.get(text, text) for text in outputs], diagnostics)

    def status(self, prepared: bytes, observed: str) -> str:
        """Gives the Function's status as JSON, or raises a `Refusal`."""
        document = json.loads(observed)
        if self.plugin.status is None:
            status = document.get("usualStatus")
        else:
            status = self.plugin.status(pickle.loads(prepared), read_observed(document))
        if not isinstance(status, dict | None):
            raise MisuseError(f"`status` returned {status!r}; return a dict or None")
        return dump(status, "the status")

    def _read(self, config: str) -> Any:
        return self.shape.read(json.loads(config), "")

    def _prepare(self, text: str) -> bytes:
        config = self._read(text)
        returned = self.plugin.prepare(config) if self.plugin.prepare else None
        if isinstance(returned, self.plugin.config):
            config = returned
        elif returned is not None:
            remedy = "return the config or nothing, and raise a refusal"
            raise MisuseError(f"`prepare` returned {returned!r}; {remedy}")
        # The host hands these bytes back to this plugin alone, so pickle is safe. It
        # restores the config with no second check, which keeps a call cheap.
        try:
            return pickle.dumps(config)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            remedy = "keep only data in it, of classes at the top level of a file"
            message = f"the config cannot be saved: {error}; {remedy}"
            raise MisuseError(message) from error


def _call(name: str, function: Callable[..., object], *arguments: object) -> None:
    """Calls one of the plugin's functions that must return nothing."""
    returned = function(*arguments)
    # A policy that returned its refusal would else let every Function pass.
    if returned is not None:
        remedy = "change its argument in place, and raise a refusal"
        raise MisuseError(f"`{name}` returned {returned!r}; {remedy}")


def _from_policy(diagnostic: Diagnostic) -> Diagnostic:
    if diagnostic.severity == "error" and diagnostic.reason is None:
        return replace(diagnostic, reason="PolicyDenied")
    return diagnostic


def _resource_json(resource: Object) -> str:
    if not isinstance(resource, dict):
        found = type(resource).__name__
        raise MisuseError(f"a resource must be a dict, not `{found}`")
    kind = resource.get("kind", "resource")
    name = dig(resource, "metadata", "name")
    return dump(resource, f"the {kind} `{name}`" if name else f"the {kind}")
