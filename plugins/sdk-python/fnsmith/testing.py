"""Runs a plugin natively, for unit tests.

    output = testing.run(plugin, config={"priority": "high"})
    assert output.workloads[0].pod_spec["priorityClassName"] == "high"

`fnsmith plugin test` runs it in the real pipeline, which also checks `writes` and the
grants for lookups.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from ._diagnostic import Diagnostic, Refusal
from ._json import Object, dig, dump
from ._plugin import Plugin
from ._runner import Runner
from ._step import Host, Missing
from ._workload import Workload, workloads_among

__all__ = ["Output", "run", "sample_function", "sample_resources"]

_IMAGE = "registry.example/echo:1.0"
_NOW = datetime(2030, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Output:
    """What a plugin made and said."""

    resources: list[Object]
    """The resources after the step; none, after an error."""
    diagnostics: list[Diagnostic]
    """Its errors and warnings, those about the config included."""

    @property
    def errors(self) -> list[str]:
        """The errors, each as `field: message; help`."""
        return [str(each) for each in self.diagnostics if each.severity == "error"]

    @property
    def warnings(self) -> list[str]:
        """The warnings, each as `field: message; help`."""
        return [str(each) for each in self.diagnostics if each.severity == "warning"]

    @property
    def workloads(self) -> list[Workload]:
        """The resources that have a pod template. After an error, it fails the test."""
        if self.errors:
            raise AssertionError(f"the step failed: {self.errors}")
        return workloads_among(self.resources)


def sample_function() -> Object:
    """The OpenFaaS Function `openfaas-fn/echo`. Each call gives a new copy."""
    return {
        "apiVersion": "openfaas.com/v1",
        "kind": "Function",
        "metadata": {"name": "echo", "namespace": "openfaas-fn"},
        "spec": {"name": "echo", "image": _IMAGE},
    }


def sample_resources() -> list[Object]:
    """A small Deployment and a Service for it. Each call gives new copies."""
    deployment = {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": "echo", "labels": _labels()},
        "spec": {
            "selector": {"matchLabels": _labels()},
            "template": {
                "metadata": {"labels": _labels()},
                "spec": {"containers": [{"name": "echo", "image": _IMAGE}]},
            },
        },
    }
    service = {
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": "echo", "labels": _labels()},
        "spec": {"selector": _labels(), "ports": [{"name": "http", "port": 8080}]},
    }
    return [deployment, service]


def run(
    plugin: Plugin[Any],
    *,
    config: Object | None = None,
    function: Object | None = None,
    resources: Sequence[Object] | None = None,
    objects: Sequence[Object] = (),
    offline: bool = False,
    now: datetime = _NOW,
) -> Output:
    """Loads the config and runs one step. The arguments are left as they are.

    A refusal is among the output's errors. Any other exception passes, so that the test
    shows its traceback.

    - `config` is as in plugin.yaml.
    - `function` is the Function. The default is `sample_function()`.
    - `resources` are what earlier steps have made. The default is `sample_resources()`,
      or none for a render plugin. To add one, give `[*sample_resources(), another]`.
    - `objects` are what lookups find. Any other is absent, or unknown if `offline`.
    - `now` is what a policy is told. The default is the start of 2030, in UTC.
    """
    runner = Runner(plugin)
    try:
        loaded = runner.load(dump(config or {}, "the config"))
    except Refusal as refusal:
        return Output([], [refusal.diagnostic])

    role = loaded.description.role
    if function is None:
        function = sample_function()
    if resources is None:
        resources = [] if role == "render" else sample_resources()
    documents = [dump(resource, "a resource") for resource in resources]
    ran = runner.run(
        loaded.prepared,
        dump(function, "the Function"),
        documents,
        now if role == "policy" else None,
        _host(objects, Missing.UNKNOWN if offline else Missing.ABSENT),
    )
    texts = [documents[slot] if isinstance(slot, int) else slot for slot in ran.slots]
    made = [json.loads(text) for text in texts]
    return Output(made, loaded.warnings + ran.diagnostics)


def _labels() -> Object:
    return {"faas_function": "echo"}


def _host(objects: Sequence[Object], otherwise: Missing) -> Host:
    documents = {_identity(each): dump(each, "an object") for each in objects}

    def lookup(*identity: str) -> Object | Missing:
        if identity not in documents:
            return otherwise
        found: Object = json.loads(documents[identity])
        return found

    return lookup


def _identity(resource: Object) -> tuple[str, ...]:
    namespace = dig(resource, "metadata", "namespace") or ""
    name = dig(resource, "metadata", "name")
    return (dig(resource, "apiVersion"), dig(resource, "kind"), namespace, name)
