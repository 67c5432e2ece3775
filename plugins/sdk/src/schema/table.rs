//! The parts of Kubernetes 1.34's schema that a merge needs. A test compares the keys with a real API server's.

/// A field. For a list, `choice` and `fields` describe its items.
#[derive(Debug)]
pub(crate) struct Node {
    pub(crate) list: List,
    pub(crate) choice: Choice,
    /// Only those that lead to a key or a choice.
    pub(crate) fields: &'static [(&'static str, &'static Node)],
}

/// What a patch does to a list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum List {
    Replaced,
    /// Replaced too, but two items of one patch that both give it are joined.
    Joined,
    /// It has no key, and each item is somebody's requirement that a later patch must not drop.
    AddedTo,
    Keyed(&'static [&'static str]),
    /// `ports` in a kind that we do not know. They may be a container's, a Service's or have no key at all.
    SomePorts,
}

/// Fields that the API server does not take together.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Choice {
    None,
    OneOf(&'static [&'static str]),
    /// `member` goes only with the `type` that `with` names, and not with those of `without`.
    ByType {
        member: &'static str,
        with: &'static str,
        without: &'static [&'static str],
    },
    /// Two names for one field. The server ignores the old one beside the new.
    Renamed {
        old: &'static str,
        new: &'static str,
    },
}

const fn fields(fields: &'static [(&'static str, &'static Node)]) -> Node {
    Node { list: List::Replaced, choice: Choice::None, fields }
}

const fn keyed(keys: &'static [&'static str]) -> Node {
    Node { list: List::Keyed(keys), ..PLAIN }
}

const fn one_of(alternatives: &'static [&'static str]) -> Node {
    Node { choice: Choice::OneOf(alternatives), ..PLAIN }
}

pub(crate) const CONTAINER_PORT_KEYS: &[&str] = &["containerPort", "protocol"];
pub(crate) const SERVICE_PORT_KEYS: &[&str] = &["port", "protocol"];

pub(crate) const PLAIN: Node = fields(&[]);
const NAMED: Node = keyed(&["name"]);
const ADDED_TO: Node = Node { list: List::AddedTo, ..PLAIN };
const METADATA: Node = fields(&[("ownerReferences", &keyed(&["uid"]))]);
const OBJECT: Node = fields(&[("metadata", &METADATA)]);
const RESOURCES: Node = fields(&[("claims", &NAMED)]);

const PROBE: Node = one_of(&["exec", "grpc", "httpGet", "tcpSocket"]);
const HOOK: Node = one_of(&["exec", "httpGet", "sleep", "tcpSocket"]);
const PROFILE: Node = Node {
    choice: Choice::ByType {
        member: "localhostProfile",
        with: "Localhost",
        without: &["RuntimeDefault", "Unconfined"],
    },
    ..PLAIN
};
const SECURITY: Node = fields(&[("appArmorProfile", &PROFILE), ("seccompProfile", &PROFILE)]);
const VALUE_FROM: Node = one_of(&["configMapKeyRef", "fieldRef", "fileKeyRef", "resourceFieldRef", "secretKeyRef"]);
const ENV: Node =
    Node { choice: Choice::OneOf(&["value", "valueFrom"]), fields: &[("valueFrom", &VALUE_FROM)], ..NAMED };

const CONTAINER: Node = Node {
    fields: &[
        ("env", &ENV),
        ("envFrom", &ADDED_TO),
        ("lifecycle", &fields(&[("postStart", &HOOK), ("preStop", &HOOK)])),
        ("livenessProbe", &PROBE),
        ("ports", &keyed(CONTAINER_PORT_KEYS)),
        ("readinessProbe", &PROBE),
        ("resources", &RESOURCES),
        ("securityContext", &SECURITY),
        ("startupProbe", &PROBE),
        ("volumeDevices", &keyed(&["devicePath"])),
        ("volumeMounts", &Node { choice: Choice::OneOf(&["subPath", "subPathExpr"]), ..keyed(&["mountPath"]) }),
    ],
    ..NAMED
};

#[rustfmt::skip]
const VOLUME_SOURCES: &[&str] = &[
    "awsElasticBlockStore", "azureDisk", "azureFile", "cephfs", "cinder", "configMap", "csi", "downwardAPI", "emptyDir",
    "ephemeral", "fc", "flexVolume", "flocker", "gcePersistentDisk", "gitRepo", "glusterfs", "hostPath", "image",
    "iscsi", "nfs", "persistentVolumeClaim", "photonPersistentDisk", "portworxVolume", "projected", "quobyte", "rbd",
    "scaleIO", "secret", "storageos", "vsphereVolume",
];
const VOLUME: Node = Node {
    choice: Choice::OneOf(VOLUME_SOURCES),
    fields: &[
        ("ephemeral", &fields(&[("volumeClaimTemplate", &OBJECT)])),
        ("fc", &one_of(&["targetWWNs", "wwids"])),
        ("flocker", &one_of(&["datasetName", "datasetUUID"])),
    ],
    ..NAMED
};

const POD: Node = Node {
    list: List::Replaced,
    choice: Choice::Renamed { old: "serviceAccount", new: "serviceAccountName" },
    fields: &[
        ("containers", &CONTAINER),
        ("ephemeralContainers", &CONTAINER),
        ("hostAliases", &Node { fields: &[("hostnames", &Node { list: List::Joined, ..PLAIN })], ..keyed(&["ip"]) }),
        ("imagePullSecrets", &NAMED),
        ("initContainers", &CONTAINER),
        (
            "resourceClaims",
            &Node { choice: Choice::OneOf(&["resourceClaimName", "resourceClaimTemplateName"]), ..NAMED },
        ),
        ("resources", &RESOURCES),
        ("schedulingGates", &NAMED),
        ("securityContext", &SECURITY),
        ("tolerations", &ADDED_TO),
        ("topologySpreadConstraints", &keyed(&["topologyKey", "whenUnsatisfiable"])),
        ("volumes", &VOLUME),
    ],
};
const TEMPLATE: Node = fields(&[("metadata", &METADATA), ("spec", &POD)]);

const STRATEGY: Node = Node {
    choice: Choice::ByType { member: "rollingUpdate", with: "RollingUpdate", without: &["OnDelete", "Recreate"] },
    ..PLAIN
};
const WORKLOAD_SPEC: Node = fields(&[
    ("strategy", &STRATEGY),
    ("template", &TEMPLATE),
    ("updateStrategy", &STRATEGY),
    ("volumeClaimTemplates", &OBJECT),
]);
const WORKLOAD: Node = fields(&[("metadata", &METADATA), ("spec", &WORKLOAD_SPEC)]);
const CRON_JOB: Node = fields(&[("metadata", &METADATA), ("spec", &fields(&[("jobTemplate", &WORKLOAD)]))]);

const SERVICE: Node = fields(&[("metadata", &METADATA), ("spec", &fields(&[("ports", &keyed(SERVICE_PORT_KEYS))]))]);
const ACCOUNT: Node = fields(&[("imagePullSecrets", &ADDED_TO), ("metadata", &METADATA), ("secrets", &NAMED)]);
const BUDGET: Node = fields(&[("metadata", &METADATA), ("spec", &one_of(&["maxUnavailable", "minAvailable"]))]);
const BACKEND: Node = Node {
    fields: &[("service", &fields(&[("port", &one_of(&["name", "number"]))]))],
    ..one_of(&["resource", "service"])
};
const INGRESS: Node = fields(&[("metadata", &METADATA), ("spec", &fields(&[("defaultBackend", &BACKEND)]))]);

/// `None` for a kind that Kubernetes does not define.
pub(crate) fn of_kind(api_version: &str, kind: &str) -> Option<&'static Node> {
    Some(match (api_version, kind) {
        ("apps/v1" | "batch/v1", "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "StatefulSet") => &WORKLOAD,
        ("batch/v1", "CronJob") => &CRON_JOB,
        ("networking.k8s.io/v1", "Ingress") => &INGRESS,
        ("policy/v1", "PodDisruptionBudget") => &BUDGET,
        ("v1", "Pod") => &TEMPLATE,
        ("v1", "Service") => &SERVICE,
        ("v1", "ServiceAccount") => &ACCOUNT,
        ("v1", "ConfigMap" | "Endpoints" | "PersistentVolumeClaim" | "Secret")
        | ("autoscaling/v1" | "autoscaling/v2", "HorizontalPodAutoscaler")
        | ("discovery.k8s.io/v1", "EndpointSlice")
        | ("networking.k8s.io/v1", "NetworkPolicy") => &OBJECT,
        _ => return None,
    })
}

/// What a field of this name usually is. Custom kinds embed pod templates, and fragments come from them.
pub(crate) fn usual(name: &str) -> Option<&'static Node> {
    match name {
        "ports" => Some(&Node { list: List::SomePorts, ..PLAIN }),
        "strategy" | "updateStrategy" => Some(&STRATEGY),
        "template" => Some(&TEMPLATE),
        _ => [&POD, &CONTAINER, &SECURITY, &RESOURCES, &METADATA].into_iter().find_map(|node| node.field(name)),
    }
}

impl Node {
    pub(crate) fn field(&self, name: &str) -> Option<&'static Node> {
        self.fields.iter().find(|(known, _)| *known == name).map(|(_, node)| *node)
    }
}
