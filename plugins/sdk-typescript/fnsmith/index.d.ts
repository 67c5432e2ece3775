// The types of what `builtin:script` gives a script. Other Kubernetes types come from `kubernetes-types`,
// as in `import type { Ingress } from "kubernetes-types/networking/v1"`.

import type { DaemonSet, Deployment, StatefulSet } from "kubernetes-types/apps/v1";
import type { HorizontalPodAutoscaler } from "kubernetes-types/autoscaling/v2";
import type { CronJob, Job } from "kubernetes-types/batch/v1";
import type { ConfigMap, Container, Namespace, PodSpec, PodTemplateSpec, Service, ServiceAccount } from "kubernetes-types/core/v1";
import type { Condition, ObjectMeta } from "kubernetes-types/meta/v1";
import type { Ingress, NetworkPolicy } from "kubernetes-types/networking/v1";
import type { PodDisruptionBudget } from "kubernetes-types/policy/v1";

/** Any Kubernetes object. */
export interface AnyObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: unknown;
}

/** All that a plugin can learn about a Secret. The values of `data` are empty. */
export interface Secret {
  apiVersion: "v1";
  kind: "Secret";
  metadata: ObjectMeta;
  type: string;
  data: Record<string, "">;
  /** It changes with the values, and tells nothing about them. */
  revision: string;
}

/** The types that `add` and `lookup` know by their kind. Declare more in this interface to have them checked too. */
export interface Kinds {
  ConfigMap: ConfigMap;
  CronJob: CronJob;
  DaemonSet: DaemonSet;
  Deployment: Deployment;
  HorizontalPodAutoscaler: HorizontalPodAutoscaler;
  Ingress: Ingress;
  Job: Job;
  Namespace: Namespace;
  NetworkPolicy: NetworkPolicy;
  PodDisruptionBudget: PodDisruptionBudget;
  Route: AnyObject;
  Service: Service;
  ServiceAccount: ServiceAccount;
  StatefulSet: StatefulSet;
}

/** An object of one kind. */
export type Of<Kind extends string> = Kind extends keyof Kinds
  ? Kinds[Kind] & { apiVersion: string; kind: Kind; metadata: ObjectMeta }
  : AnyObject & { kind: Kind };

/** One of a step's resources. A test of its `kind` narrows its type. One of another kind needs a cast. */
export type Resource = Of<keyof Kinds>;

/** The spec of an OpenFaaS Function, for the second parameter of `Step`. */
export interface OpenFaaSSpec {
  name: string;
  image: string;
  handler?: string;
  annotations?: Record<string, string>;
  labels?: Record<string, string>;
  environment?: Record<string, string>;
  constraints?: string[];
  secrets?: string[];
  limits?: { cpu?: string; memory?: string };
  requests?: { cpu?: string; memory?: string };
  readOnlyRootFilesystem?: boolean;
}

/** The Function, or the object of your own kind, that is rendered. */
export interface FunctionObject<Spec = Record<string, unknown>> {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace: string;
    readonly labels?: Readonly<Record<string, string>>;
    readonly annotations?: Readonly<Record<string, string>>;
  };
  readonly spec: Spec;
}

/** A view of a resource that has a pod template. */
export interface Workload {
  /** The whole object. */
  readonly resource: Of<"Deployment" | "StatefulSet" | "DaemonSet" | "Job" | "CronJob">;
  readonly template: PodTemplateSpec;
  readonly podSpec: PodSpec;
  /** The function's own container, wherever it stands among the sidecars. */
  readonly container: Container;
  /** Every container, init containers too. To add one, change `podSpec`. */
  readonly containers: readonly Container[];
}

export interface Details {
  /** A path in the Function, such as `spec.image`. In `prepare`, a path in the values. */
  field?: string;
  /** The remedy. */
  help?: string;
  /** One CamelCase word for the condition and the event. */
  reason?: string;
}

/** What the default export gets: one plugin's turn at one Function. */
export interface Step<Values = Record<string, unknown>, Spec = Record<string, unknown>> {
  readonly function: FunctionObject<Spec>;
  /** The `values` of plugin.yaml, as `prepare` has left them. */
  readonly values: Values;
  /** The resources so far. To remove one, take it out of this list. */
  resources: Resource[];
  readonly workloads: readonly Workload[];
  /** The time in RFC 3339. Only a policy is told. */
  readonly now: string | undefined;
  /**
   * Reads one object, by default in the Function's namespace. It needs a grant under `lookups` in plugin.yaml.
   * It gives `null` if the cluster has no such object, and `undefined` if the host cannot tell, as offline.
   */
  lookup<Kind extends string>(
    apiVersion: string,
    kind: Kind,
    name: string,
    namespace?: string,
  ): (Kind extends "Secret" ? Secret : Of<Kind>) | null | undefined;
  add<Kind extends string>(resource: { kind: Kind } & Of<Kind>): void;
  /** Tells the Function's owner. */
  warn(text: string, details?: Details): void;
  /** Refuses the Function. The script goes on, so that it can tell several errors at once. */
  deny(text: string, details?: Details): void;
}

/** What the export `prepare` gets, once, at load. */
export interface Config<Values = Record<string, unknown>> {
  /** It may complete them. */
  values: Values;
  /** Refuses the config. */
  deny(text: string, details?: Details): void;
}

export interface Cause {
  reason: string;
  message: string;
}

/** What the export `status` of a render script gets. */
export interface Observed<Values = Record<string, unknown>, Spec = Record<string, unknown>> {
  readonly function: FunctionObject<Spec>;
  readonly values: Values;
  readonly generation: number;
  /** The status that a script without this export has. */
  readonly usualStatus: { observedGeneration: number; conditions: Condition[] };
  /** Its status so far. */
  readonly previous: Record<string, unknown> | null;
  /** The time in RFC 3339. Use it only for what has changed, or the status never settles. */
  readonly now: string;
  /** Its live children, with their status. */
  readonly children: Resource[];
  readonly failure: Cause | null;
  readonly waiting: Cause | null;
  readonly unready: Cause | null;
  readonly idle: Cause | null;
  readonly suspended: Cause | null;
  readonly drift: Cause | null;
  readonly warnings: string[];
}

declare global {
  /** It prints to the plugin's log. */
  var console: Record<"log" | "debug" | "info" | "warn" | "error" | "table", (...values: unknown[]) => void>;
  /** A deep copy of what JSON can hold. */
  function structuredClone<T>(value: T): T;
}
