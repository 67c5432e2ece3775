"""An fnsmith plugin. The SDK in fnsmith/ tells what else a plugin can do."""

from dataclasses import dataclass

from fnsmith import Description, Plugin, Step


@dataclass
class Config:
    """The `config` of plugin.yaml."""

    team: str
    """The value of the pods' `team` label."""


def run(config: Config, step: Step) -> None:
    """Labels the pods of one Function."""
    for workload in step.workloads:
        metadata = workload.template.setdefault("metadata", {})
        labels = metadata.setdefault("labels", {})
        labels["team"] = config.team


plugin = Plugin(
    Description("PLUGIN_NAME", "0.1.0", role="transform"),
    config=Config,
    run=run,
)
