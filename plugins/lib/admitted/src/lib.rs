//! A new object as Kubernetes 1.34 shows it to a validating admission policy, and the objects that a controller
//! would make of it.
//!
//! By then the server has decoded it, which drops empty values and respells quantities, and has filled in its
//! defaults. What only a real server can choose, such as a uid or a generated name, has a stand-in of the right form.

mod controllers;
mod decoding;
mod fill;
mod kinds;
mod pod;
mod pod_spec;
mod quantity;

use fnsmith_sdk::{Value, json};

use crate::fill::{UID, fill};
pub use crate::{controllers::kinds_made_by, decoding::drop_nulls};

/// The API groups whose defaults are known here.
const GROUPS: [&str; 6] = ["v1", "apps/v1", "autoscaling/v2", "batch/v1", "networking.k8s.io/v1", "policy/v1"];

/// `resource` as it is admitted in `namespace`, and then each object on the way to its first pod.
pub fn creations(resource: &Value, namespace: &str) -> Vec<Value> {
    let admitted = |object: Value| admit(object, namespace);
    let first = admitted(resource.clone());
    std::iter::successors(Some(first), |object| controllers::made_by(object).map(admitted)).collect()
}

fn admit(mut object: Value, namespace: &str) -> Value {
    drop_nulls(&mut object);
    if GROUPS.iter().any(|group| object["apiVersion"] == *group) {
        decoding::decode(&mut object);
        kinds::fill_defaults(&mut object);
    }
    let metadata = json!({"namespace": namespace, "uid": UID, "creationTimestamp": "2000-01-01T00:00:00Z"});
    fill(&mut object, json!({"metadata": metadata}));
    object
}
