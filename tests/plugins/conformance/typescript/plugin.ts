// The conformance plugin, which does the same in every language. `job` picks the work.
// A script's role is an export, so the suite adds that.

import type { Config, Observed, Step as AnyStep } from "./fnsmith/index.js";

interface Values {
  job: string;
  team?: string;
}

type Step = AnyStep<Values, { image: string }>;

export const schema = {
  type: "object",
  properties: { job: { type: "string" }, team: { type: "string" } },
  required: ["job"],
  additionalProperties: false,
};

export function prepare(config: Config<Values>) {
  if (config.values.team === "nobody") config.deny("`nobody` is no team", { field: "team", help: "name a team" });
  config.values.team ||= "platform";
}

export default function (step: Step) {
  switch (step.values.job) {
    case "label":
      return label(step);
    case "lookup":
      return annotateWithAnswer(step);
    case "warn":
      return step.warn("the image has no digest", { field: "spec.image", help: "pin it" });
    case "deny":
    case "policy":
      step.deny("the tag can change", { field: "spec.image", help: "pin it" });
      return step.deny("it has no owner");
    case "add":
      return addBudgets(step);
    case "remove":
      step.resources = step.resources.filter((resource) => resource.kind !== "Service");
      return;
    case "render":
      return render(step);
    case "crash":
      throw new Error("boom"); // the crash
  }
}

export function status({ usualStatus, function: { metadata } }: Observed) {
  return { ...usualStatus, url: `http://${metadata.name}.${metadata.namespace}` };
}

function label(step: Step) {
  for (const { template, container, containers } of step.workloads) {
    template.metadata ??= {};
    template.metadata.labels = { ...template.metadata.labels, team: step.values.team! };
    container.env = [...(container.env ?? []), { name: "FUNCTION", value: step.function.metadata.name }];
    for (const each of containers) each.imagePullPolicy = "Never";
  }
}

function annotateWithAnswer(step: Step) {
  const defaults = step.lookup("v1", "ConfigMap", "defaults");
  const missing = defaults === null ? "absent" : "unknown";
  for (const { template } of step.workloads) {
    template.metadata ??= {};
    template.metadata.annotations = { ...template.metadata.annotations, answer: defaults?.data?.answer ?? missing };
  }
}

function addBudgets(step: Step) {
  for (const { resource } of step.workloads) {
    if (resource.kind === "CronJob") continue;
    step.add({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name: step.function.metadata.name },
      spec: { maxUnavailable: 1, selector: resource.spec?.selector },
    });
  }
}

function render(step: Step) {
  const { name } = step.function.metadata;
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "app", image: step.function.spec.image }] } };
  const spec = { replicas: 1, selector: { matchLabels: labels }, template };
  step.add({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec });
  step.add({ apiVersion: "v1", kind: "Service", metadata: { name }, spec: { selector: labels, ports: [{ port: 80 }] } });
}
