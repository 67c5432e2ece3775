// The `values` of plugin.yaml, as a JSON Schema.
export const schema = {
  type: "object",
  properties: { team: { type: "string" } },
  required: ["team"],
  additionalProperties: false,
};

// A step has: function, values, resources, workloads, lookup(apiVersion, kind, name, namespace?), add(resource),
// warn(text) and deny(text). A workload has: resource, template, podSpec, container and containers.
export default function (step) {
  for (const { template } of step.workloads) {
    template.metadata ??= {};
    template.metadata.labels = { ...template.metadata.labels, team: step.values.team };
  }
}
