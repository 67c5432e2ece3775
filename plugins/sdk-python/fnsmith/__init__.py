"""Write fnsmith plugins in Python.

A project's app.py sets `plugin`:

    from dataclasses import dataclass

    from fnsmith import Description, Plugin, Step

    @dataclass
    class Config:
        priority: str

    def run(config: Config, step: Step) -> None:
        for workload in step.workloads:
            workload.pod_spec["priorityClassName"] = config.priority

    plugin = Plugin(Description("priority", "1.0.0"), config=Config, run=run)

`Plugin` tells how to write a config, `Step` what `run` can do, and `fnsmith.testing`
how to test it.

A plugin runs in a sandbox that has no clock, network or files, and no memory of earlier
calls. So import every module at the top of a file: those imports run once, when the
plugin is built. What it prints goes to its log.
"""

from ._description import Description, Kind, LookupRule, Role
from ._diagnostic import Diagnostic, Refusal
from ._json import Object
from ._observed import Observed
from ._plugin import NoConfig, Plugin
from ._review import Review
from ._step import Missing, Step
from ._workload import Workload

__all__ = [
    "Description",
    "Diagnostic",
    "Kind",
    "LookupRule",
    "Missing",
    "NoConfig",
    "Object",
    "Observed",
    "Plugin",
    "Refusal",
    "Review",
    "Role",
    "Step",
    "Workload",
]
