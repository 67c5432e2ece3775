//! What an OpenFaaS Function asks for, as its process sees it.

use serde_json::{Value, json};

use super::{
    installation::{Installation, openfaas},
    load::Client,
};
use crate::support::*;

fn described(client: &Client<'_>, name: &str) -> Value {
    serde_json::from_str(&client.get(name, "/describe")).unwrap()
}

#[test]
fn a_function_serves_with_its_secrets_constraints_probes_and_private_image() {
    let world = Installation::new("openfaas-pods", json!({}));
    world.kubectl("create secret generic token --from-literal key=hunter2");
    let spec = json!({
        "image": "private.test/function:1",
        "secrets": ["token"],
        "readOnlyRootFilesystem": true,
        "constraints": ["kubernetes.io/os=linux", "zone!=nowhere"],
        "annotations": {"com.openfaas.ready.http.path": "/ready"},
    });
    world.apply(&[openfaas("plain", json!({})), openfaas("full", spec.clone())]);
    world.status("full", "ImagePullFailed");

    world.kubectl("create secret docker-registry login --docker-server private.test --docker-username tester --docker-password secret");
    world.apply(&[openfaas("full", merged(spec, json!({"secrets": ["token", "login"]})))]);
    world.kubectl("wait --for condition=Ready functions.openfaas.com --all --timeout 120s");
    let client = Client::start(&world);
    assert_eq!(
        described(&client, "plain"),
        json!({"user": "100:101", "secrets": {}, "writable": ["/home/app", "/tmp"], "confined": false})
    );
    assert_eq!(
        described(&client, "full"),
        json!({"user": "100:101", "secrets": {"key": "hunter2"}, "writable": ["/tmp"], "confined": false})
    );
    assert_holds(&world.doctor("").ok(), &["ready: 2", "Failures: 0. Warnings: 0."]);
}

#[test]
fn hardened_pods_run_under_restricted_as_the_user_that_was_chosen() {
    let hardening = |name: &str, config: Value| {
        let settings = json!({"module": "builtin:hardening", "match": {"selector": {"matchLabels": {"way": name}}}, "config": config});
        (name.to_owned(), settings)
    };
    let plugins = Value::from_iter([
        hardening("default", json!({})),
        hardening("numbers", json!({"runAsUser": 100, "runAsGroup": 101})),
        hardening("keep", json!({"keepImageUser": true})),
        hardening("group", json!({"keepImageUser": true, "runAsGroup": 7})),
    ]);
    let world = Installation::new("hardening-pods", json!({"plugins": plugins}));
    world.kubectl("label namespace hardening-pods pod-security.kubernetes.io/enforce=restricted");
    let hardened = |name: &str, way: &str, tag: &str| {
        openfaas(name, json!({"image": format!("registry.test/function:{tag}"), "labels": {"way": way}}))
    };
    // The image `named` has `USER app`, and the image `1` the same user as `USER 100:101`.
    let cases = [
        ("default", "named", "12000:0", json!(["/tmp"])),
        ("numbers", "named", "100:101", json!(["/home/app", "/tmp"])),
        ("keep", "1", "100:101", json!(["/home/app", "/tmp"])),
        ("group", "1", "100:7", json!(["/home/app", "/tmp"])),
    ];
    world.apply(&cases.each_ref().map(|(way, tag, ..)| hardened(way, way, tag)));
    world.apply(&[hardened("unprovable", "keep", "named")]);
    let client = Client::start(&world);
    for (way, _, user, writable) in cases {
        world.status(way, "Applied");
        assert_eq!(
            described(&client, way),
            json!({"user": user, "secrets": {}, "writable": writable, "confined": true})
        );
    }
    assert_holds(&world.status("unprovable", "ContainerConfigInvalid"), &["non-numeric user (app)"]);
}
