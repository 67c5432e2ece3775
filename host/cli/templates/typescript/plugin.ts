import type { Step } from "./fnsmith/index.js";

interface Values {
  team: string;
}

// The `values` of plugin.yaml, as a JSON Schema.
export const schema = {
  type: "object",
  properties: { team: { type: "string" } },
  required: ["team"],
  additionalProperties: false,
};

export default function (step: Step<Values>): void {
  for (const { template } of step.workloads) {
    template.metadata ??= {};
    template.metadata.labels = { ...template.metadata.labels, team: step.values.team };
  }
}
