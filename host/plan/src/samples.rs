//! Objects for this crate's tests, as an API server would hold them.

use std::time::Instant;

use fnsmith_object::{LocalHash, Object};
use fnsmith_sdk::{list, merge};
use serde_json::{Value, json};

use crate::{
    claim::{Claim, editors},
    plan::{Child, Plan},
};

/// Any moment will do.
#[allow(clippy::disallowed_methods, reason = "there is no other way to make an `Instant`")]
pub(crate) fn start() -> Instant {
    Instant::now()
}

pub(crate) fn function() -> Value {
    json!({"apiVersion": "a.b/v1", "kind": "Function", "metadata": {"name": "f", "uid": "1"}})
}

pub(crate) fn deployment(name: &str, image: &str) -> Value {
    let spec = json!({"replicas": 1, "template": {"spec": {"containers": [{"name": "f", "image": image}]}}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}

pub(crate) fn service(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"type": "ClusterIP"}})
}

/// Another manager's entry in a Deployment's managed fields.
pub(crate) fn entry(manager: &str, fields: Value) -> Value {
    json!({"manager": manager, "operation": "Update", "apiVersion": "apps/v1", "fieldsV1": fields})
}

/// A Deployment in which we have `own` and the annotation that every apply sets.
pub(crate) fn managed(mut object: Value, mut own: Value, others: &[Value]) -> Value {
    merge(&mut own, &json!({"f:metadata": {"f:annotations": {"f:fnsmith.dev/applied": {}}}}));
    let ours = json!({"manager": "fnsmith", "operation": "Apply", "fieldsV1": own});
    object["metadata"]["managedFields"] = [&[ours], others].concat().into();
    if object.api_version().is_empty() {
        object["apiVersion"] = "apps/v1".into();
    }
    object
}

pub(crate) fn plan<'a>(rendered: &'a [Value], live: &[Value]) -> Plan<'a> {
    let child = |rendered: &'a Value| {
        let live = live.iter().find(|live| live.id() == rendered.id()).cloned();
        Child { id: rendered.id(), rendered, live_hash: live.as_ref().map(LocalHash::of), live }
    };
    Plan::new(rendered.iter().map(child).collect(), &Claim::of_any_operator(&function(), &editors(&[]))).unwrap()
}

/// The live child after we created it.
pub(crate) fn applied(rendered: &Value) -> Value {
    let mut body = plan(std::slice::from_ref(rendered), &[]).steps().next().unwrap().change.body.clone();
    merge(&mut body, &json!({"metadata": {"resourceVersion": null}}));
    managed(body, json!({"f:spec": {}}), &[])
}

/// A live Deployment to which a person has added a field.
pub(crate) fn drifted(rendered: &Value) -> Value {
    let mut live = applied(rendered);
    live["spec"]["minReadySeconds"] = 5.into();
    list(&mut live["metadata"]["managedFields"])
        .push(entry("kubectl-edit", json!({"f:spec": {"f:minReadySeconds": {}}})));
    live
}
