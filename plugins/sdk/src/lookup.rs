use serde_json::Value;

use crate::resource::UNKNOWN_REVISION;

/// The answer to a lookup.
#[derive(Clone, Debug, PartialEq)]
pub enum Lookup<T = Value> {
    /// The object.
    Found(T),
    /// The cluster has no such object.
    Absent,
    /// The host cannot tell: offline, the object is not among the inputs.
    Unknown,
}

/// All that a plugin can learn about a Secret.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Secret {
    /// Such as `Opaque`.
    pub secret_type: String,
    /// Its key names, sorted.
    pub keys: Vec<String>,
    /// It changes with its values, and tells nothing about them. `None` where the host cannot tell, as offline.
    pub revision: Option<String>,
}

impl Secret {
    pub(crate) fn from_object(object: &Value) -> Self {
        let keys = object["data"].as_object().into_iter().flat_map(|data| data.keys().cloned());
        let revision = object["revision"].as_str().filter(|revision| *revision != UNKNOWN_REVISION).map(Into::into);
        Self { secret_type: object["type"].as_str().unwrap_or("Opaque").into(), keys: keys.collect(), revision }
    }

    /// Whether it holds registry credentials, and so belongs in `imagePullSecrets`.
    pub fn is_registry(&self) -> bool {
        matches!(&*self.secret_type, "kubernetes.io/dockerconfigjson" | "kubernetes.io/dockercfg")
    }
}
