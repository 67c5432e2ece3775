// What a script sees. The engine calls one of the functions at the end with the script's exports and an input,
// and takes its result as JSON. `host` has the few things that JavaScript cannot do itself.
function prelude(host) {
  "use strict";

  const EXPORTS = ["default", "role", "kinds", "onlyWith", "schema", "prepare", "status"];
  const DETAILS = ["field", "help", "reason"];

  function show(value) {
    if (typeof value !== "object" || value instanceof Error) return String(value);
    try {
      return JSON.stringify(value, (_, part) => {
        if (part instanceof Map || part instanceof Set) return [...part];
        return typeof part === "bigint" || part instanceof RegExp ? String(part) : part;
      });
    } catch {
      // It holds itself.
      return String(value);
    }
  }
  const log = (...values) => host.print(values.map(show).join(" "));
  globalThis.console = { log, debug: log, info: log, warn: log, error: log, table: log };
  globalThis.structuredClone = host.copy;

  function checkText(value, what) {
    if (typeof value !== "string") throw new TypeError(`${what} must be text, and is ${show(value)}`);
    return value;
  }

  function podTemplate(resource) {
    const template = (resource?.kind === "CronJob" ? resource.spec?.jobTemplate : resource)?.spec?.template;
    return Array.isArray(template?.spec?.containers) ? template : undefined;
  }

  // Its lists are made anew each time. They are frozen, so that a change to one fails and is not lost in silence.
  class Workload {
    constructor(resource) {
      this.resource = resource;
      Object.freeze(this);
    }
    get template() {
      return podTemplate(this.resource);
    }
    get podSpec() {
      return this.template.spec;
    }
    get container() {
      const name = this.resource.metadata?.annotations?.["fnsmith.dev/container"];
      const { containers } = this.podSpec;
      return containers.find((container) => container.name === name) ?? containers[0];
    }
    get containers() {
      const { containers, initContainers } = this.podSpec;
      return Object.freeze(containers.concat(initContainers ?? []));
    }
  }

  function diagnostic(severity, message, details = {}) {
    const made = { severity, message: checkText(message, "the message") };
    if (typeof details !== "object") throw new TypeError("the details must be an object, such as {field, help}");
    for (const [key, value] of Object.entries(details)) {
      if (!DETAILS.includes(key)) throw new TypeError(`\`${key}\` is not one of ${DETAILS.join(", ")}`);
      if (value !== undefined) made[key] = checkText(value, `\`${key}\``);
    }
    return made;
  }

  // A script's function may be async.
  const after = (result, finish) => (result instanceof Promise ? result.then(finish) : finish(result));

  // A refusal that is only returned would let the Function pass. Other values are what an arrow function may leave.
  function checkReturned(result, script) {
    const isRefusal = result instanceof Error || (script.role === "policy" && typeof result === "string");
    if (isRefusal) throw new TypeError("the script has returned a refusal, which does nothing; call `deny` with it");
  }

  // The same for values that may be harmless, as in `(step) => isBad && step.deny("…")`.
  function warnOfReturned(result, script, step) {
    if (script.role === "policy" && result === false) {
      step.warn("the policy has returned `false`, which denies nothing", { help: "call `step.deny`" });
    }
    const isOtherList = Array.isArray(result) && result !== step.resources && result[0]?.kind;
    if (isOtherList || (result?.kind && !step.resources.includes(result))) {
      step.warn("the script has returned resources, which does nothing", { help: "call `step.add`, or set `step.resources`" });
    }
  }

  function describe(script) {
    if (typeof script.default !== "function") {
      throw new TypeError("the script has no function to call; write `export default function (step) { … }`");
    }
    if (script.default.constructor.name.includes("Generator")) {
      throw new TypeError("the default export is a generator, whose body would never run; remove its `*`");
    }
    for (const name of ["prepare", "status"]) {
      if (name in script && typeof script[name] !== "function") throw new TypeError(`the export \`${name}\` is no function`);
    }
    const { role = "transform", kinds = [], onlyWith = [], schema = null } = script;
    if (typeof schema !== "object" || Array.isArray(schema)) throw new TypeError("the export `schema` is no JSON Schema");
    const unused = Object.keys(script).filter((name) => !EXPORTS.includes(name));
    const help = `the exports are ${EXPORTS.join(", ")}`;
    const warnings = unused.map((name) => diagnostic("warning", `the export \`${name}\` is not used`, { help }));
    if (script.status && role !== "render") {
      warnings.push(diagnostic("warning", "the export `status` is not used", { help: "only a render script has a status" }));
    }
    return [{ role, kinds, onlyWith, schema }, warnings];
  }

  function prepare(script, { values }) {
    const refusals = [];
    const config = Object.seal({ values, deny: (text, details) => void refusals.push(diagnostic("error", text, details)) });
    return after(script.prepare?.(config), (result) => {
      checkReturned(result, script);
      return [config.values, refusals];
    });
  }

  function run(script, input) {
    const diagnostics = [];
    const step = Object.seal({
      function: input.function,
      values: input.values,
      resources: input.resources,
      now: input.now ?? undefined,
      get workloads() {
        return Object.freeze(step.resources.filter(podTemplate).map((resource) => new Workload(resource)));
      },
      lookup(apiVersion, kind, name, namespace = input.function.metadata.namespace) {
        const parts = Object.entries({ apiVersion, kind, namespace, name });
        return host.lookup(...parts.map(([what, part]) => checkText(part, `a lookup's ${what}`)));
      },
      add(resource) {
        checkText(resource?.kind, "a resource's kind");
        checkText(resource.apiVersion, "a resource's apiVersion");
        step.resources.push(resource);
      },
      warn(text, details) {
        diagnostics.push(diagnostic("warning", text, details));
      },
      deny(text, details) {
        const error = diagnostic("error", text, details);
        if (script.role === "policy") error.reason ??= "PolicyDenied";
        diagnostics.push(error);
      },
    });
    return after(script.default(step), (result) => {
      if (!Array.isArray(step.resources)) throw new TypeError("`step.resources` is no longer a list");
      checkReturned(result, script);
      warnOfReturned(result, script, step);
      // It is read once every promise has settled, also one that the script has not waited for.
      return {
        get resources() {
          return step.resources;
        },
        diagnostics,
      };
    });
  }

  const status = (script, observed) => (script.status ? script.status(observed) : observed.usualStatus);

  return { describe, prepare, run, status };
}

// The value of this file.
prelude;
