"""An fnsmith plugin. componentize-py makes `wit_world` from wit/plugin.wit."""

import json

import wit_world
from wit_world import Document, Outcome, Slot, Slot_Unchanged, Slot_Written

CONFIG_SCHEMA = {
    "type": "object",
    "properties": {"team": {"type": "string"}},
    "required": ["team"],
    "additionalProperties": False,
}


class WitWorld(wit_world.WitWorld):
    def describe(self) -> str:
        return json.dumps(
            {
                "name": "PLUGIN_NAME",
                "version": "0.1.0",
                "role": "transform",
                "configSchema": CONFIG_SCHEMA,
            }
        )

    def prepare(self, config: str) -> bytes:
        return config.encode()

    def run(
        self, prepared: bytes, function: str, resources: list[Document], context: str
    ) -> Outcome:
        config = json.loads(prepared)
        slots: list[Slot] = []
        for index, document in enumerate(resources):
            if document.kind in ("Deployment", "StatefulSet"):
                workload = json.loads(document.json)
                metadata = workload["spec"]["template"].setdefault("metadata", {})
                metadata.setdefault("labels", {})["team"] = config["team"]
                slots.append(Slot_Written(json.dumps(workload)))
            else:
                slots.append(Slot_Unchanged(index))
        return Outcome(slots, json.dumps({"diagnostics": []}))

    def status(self, prepared: bytes, observed: str) -> str:
        return "null"
