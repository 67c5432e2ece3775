use std::rc::Rc;

use serde_json::Value;

use crate::{Result, resource::UNKNOWN_REVISION};

/// apiVersion, kind, namespace and name.
type Host = dyn Fn([&str; 4]) -> Result<Lookup>;

/// Looks up objects for a [`Step`](crate::Step), without borrowing it.
#[derive(Clone)]
pub struct Reader(Rc<Host>);

impl Reader {
    pub(crate) fn new(host: impl Fn([&str; 4]) -> Result<Lookup> + 'static) -> Self {
        Self(Rc::new(host))
    }

    /// The same as [`Step::lookup`](crate::Step::lookup).
    pub fn lookup(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Result<Lookup> {
        (self.0)([api_version, kind, namespace, name])
    }
}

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
