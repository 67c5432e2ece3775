use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A plugin's place in the pipeline.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Runs first, makes the resources and writes the Function's status.
    Render,
    /// Adds, changes and removes resources.
    Transform,
    /// Runs last, and may only warn or refuse.
    Policy,
}

/// What a plugin says about itself.
///
/// ```
/// use fnsmith_sdk::{Description, LookupRule};
///
/// let description = Description::render("greeter", "1.0.0")
///     .for_kind("example.com/v1", "Greeter")
///     .wants(LookupRule::new("v1", "ConfigMap"));
/// assert_eq!(description.kinds.len(), 1);
/// ```
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Description {
    /// The plugin's own name.
    pub name: String,
    /// The plugin's own version.
    pub version: String,
    /// Where it runs.
    pub role: Role,
    /// The Function kinds that it serves; all, if empty. A render plugin must name one.
    #[serde(default)]
    pub kinds: Vec<FunctionKind>,
    /// The lookups that it wants granted.
    #[serde(default)]
    pub lookups: Vec<LookupRule>,
    /// If there are any, it is called only for a Function that has one of these fields. Each is a list of keys. A
    /// field that is null, or an empty list or map, does not count. A render plugin is always called.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub only_with: Vec<Vec<String>>,
    /// Of a policy: its answer changes with time only [when it says so](crate::Step::render_again_at). The operator
    /// may then keep that answer, where it would otherwise ask again after a minute.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reports_expiry: bool,
    /// The JSON Schema of its config. The SDK fills this in.
    #[serde(default)]
    pub config_schema: Value,
    /// Finalizers of an earlier controller that guard nothing, and that the operator removes.
    #[serde(default)]
    pub stale_finalizers: Vec<String>,
    /// The namespace that commands assume for a Function that names none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_namespace: Option<String>,
    /// The path of the labels that a Function gives to its pods, which `match.selector` sees too.
    /// Without one it is [`DEFAULT_POD_LABELS`](Self::DEFAULT_POD_LABELS).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pod_labels: Option<String>,
    /// Where its status conditions keep their reason and message, if not under the standard keys.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition_keys: Option<ConditionKeys>,
    /// Other controllers of the same Functions, which `fnsmith doctor` looks for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub predecessors: Vec<Predecessor>,
    /// The key of the config that holds a program's text, which [a diagnostic may point into](crate::Diagnostic::in_program).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub program: Option<String>,
    /// Has the host send [the usual status](crate::Observed::usual_status) along. It is for the SDKs of other languages.
    #[doc(hidden)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub usual_status: bool,
}

impl Description {
    /// What a description means if it leaves out [`pod_labels`](Self::pod_labels). Compiled plugins rely on it.
    pub const DEFAULT_POD_LABELS: &str = "spec.labels";

    fn new(name: &str, version: &str, role: Role) -> Self {
        Self {
            name: name.into(),
            version: version.into(),
            role,
            kinds: Vec::new(),
            lookups: Vec::new(),
            only_with: Vec::new(),
            reports_expiry: false,
            config_schema: Value::Null,
            stale_finalizers: Vec::new(),
            default_namespace: None,
            pod_labels: None,
            condition_keys: None,
            predecessors: Vec::new(),
            program: None,
            usual_status: false,
        }
    }

    /// Describes a [`Role::Render`] plugin.
    pub fn render(name: &str, version: &str) -> Self {
        Self::new(name, version, Role::Render)
    }

    /// Describes a [`Role::Transform`] plugin.
    pub fn transform(name: &str, version: &str) -> Self {
        Self::new(name, version, Role::Transform)
    }

    /// Describes a [`Role::Policy`] plugin.
    pub fn policy(name: &str, version: &str) -> Self {
        Self::new(name, version, Role::Policy)
    }

    /// Adds a Function kind. List the version that the operator should watch first.
    #[must_use]
    pub fn for_kind(mut self, api_version: &str, kind: &str) -> Self {
        self.kinds.push(FunctionKind::new(api_version, kind));
        self
    }

    /// Asks for a lookup, which `lookups` in `plugin.yaml` must then grant.
    #[must_use]
    pub fn wants(mut self, lookup: LookupRule) -> Self {
        self.lookups.push(lookup);
        self
    }

    /// Adds a field to [`only_with`](Self::only_with), such as `&["spec", "constraints"]`.
    #[must_use]
    pub fn only_with(mut self, path: &[&str]) -> Self {
        self.only_with.push(path.iter().map(|key| (*key).into()).collect());
        self
    }

    /// Whether [`only_with`](Self::only_with) spares the call for this Function.
    #[doc(hidden)]
    pub fn has_nothing_to_do(&self, function: &Value) -> bool {
        let is_missing = |path: &Vec<String>| match path.iter().fold(function, |value, key| &value[key]) {
            Value::Array(items) => items.is_empty(),
            Value::Object(fields) => fields.is_empty(),
            other => other.is_null(),
        };
        self.role != Role::Render && !self.only_with.is_empty() && self.only_with.iter().all(is_missing)
    }

    /// Adds to [`stale_finalizers`](Self::stale_finalizers).
    #[must_use]
    pub fn clears_finalizer(mut self, finalizer: &str) -> Self {
        self.stale_finalizers.push(finalizer.into());
        self
    }

    /// Sets [`default_namespace`](Self::default_namespace).
    #[must_use]
    pub fn with_default_namespace(mut self, namespace: &str) -> Self {
        self.default_namespace = Some(namespace.into());
        self
    }

    /// Sets [`pod_labels`](Self::pod_labels) to a path such as `spec.pod.labels`.
    #[must_use]
    pub fn with_pod_labels(mut self, path: &str) -> Self {
        self.pod_labels = Some(path.into());
        self
    }

    /// Sets [`condition_keys`](Self::condition_keys).
    #[must_use]
    pub fn with_condition_keys(mut self, reason: &str, message: &str) -> Self {
        self.condition_keys = Some(ConditionKeys { reason: reason.into(), message: message.into() });
        self
    }

    /// Adds to [`predecessors`](Self::predecessors).
    #[must_use]
    pub fn with_predecessor(mut self, image: &str, argument: Option<&str>) -> Self {
        self.predecessors.push(Predecessor { image: image.into(), argument: argument.map(Into::into) });
        self
    }
}

/// The keys that stand for `reason` and `message` in a kind's status conditions.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ConditionKeys {
    /// The key of the one-word reason.
    pub reason: String,
    /// The key of the message.
    pub message: String,
}

/// How to recognise a container that runs another controller of the same Functions.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Predecessor {
    /// A part of its image's name.
    pub image: String,
    /// The flag that turns its controller on, if it needs one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub argument: Option<String>,
}

/// One version of one kind of Function.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct FunctionKind {
    /// Such as `openfaas.com/v1`.
    pub api_version: String,
    /// Such as `Function`.
    pub kind: String,
}

impl FunctionKind {
    /// Names a kind.
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into() }
    }
}

/// A set of objects that a plugin wants to look up, or is allowed to.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct LookupRule {
    /// Such as `v1`.
    pub api_version: String,
    /// Such as `ConfigMap`.
    pub kind: String,
    /// A namespace, `*` for any, or none for the Function's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// The one name that it asks for, so that commands can warn of an object that nothing reads. It narrows no grant.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

impl LookupRule {
    /// Objects of this kind in the Function's own namespace.
    pub fn new(api_version: &str, kind: &str) -> Self {
        Self { api_version: api_version.into(), kind: kind.into(), namespace: None, name: None }
    }

    /// The same in another namespace; `*` is any, and covers cluster-scoped kinds.
    #[must_use]
    pub fn in_namespace(mut self, namespace: &str) -> Self {
        self.namespace = Some(namespace.into());
        self
    }

    /// Sets [`name`](Self::name).
    #[must_use]
    pub fn named(mut self, name: &str) -> Self {
        self.name = Some(name.into());
        self
    }
}
