//! Changes that must fail no request.

use serde_json::{Value, json};

use super::{
    installation::{Installation, answering, openfaas},
    load::Load,
};
use crate::support::*;

#[test]
fn an_image_update_fails_no_request_even_if_the_image_does_not_exist() {
    let deadline = json!({"module": "builtin:patch", "config": {"patches": [{"merge": {"spec": {"progressDeadlineSeconds": 30}}}]}});
    let world = Installation::new("image-update", json!({"plugins": {"deadline": deadline}}));
    let tagged = |tag: &str| {
        openfaas(
            "f",
            json!({"image": format!("registry.test/function:{tag}"), "labels": {"com.openfaas.scale.min": "2"}}),
        )
    };
    world.apply(&[tagged("1")]);
    world.status("f", "Applied");
    let load = Load::start(&world, "f");

    world.apply(&[tagged("absent")]);
    let stalled = world.condition("f", "Stalled", |stalled| stalled["status"] == "True");
    assert_holds(&stalled.to_string(), &["ImagePullFailed", "registry.test/function:absent"]);
    world.condition("f", "Ready", |ready| ready["status"] == "False");
    world.condition("f", "Healthy", |healthy| healthy["status"] == "True");
    assert_holds(&world.doctor("").says(1, &[]).stdout, &["image-update/f is stalled (ImagePullFailed)", "not found"]);
    load.settles_on("1");

    world.apply(&[tagged("2")]);
    world.status("f", "Applied");
    load.settles_on("2");
    assert_eq!(world.events().iter().filter(|event| event.contains("ImagePullFailed")).count(), 1);
}

/// A Deployment and a Service as the OpenFaaS provider makes them: with no owner, and another selector.
fn providers_objects(name: &str) -> [Value; 2] {
    let labels = json!({"faas_function": name});
    let probe = json!({"httpGet": {"path": "/_/health", "port": 8080}, "periodSeconds": 2});
    let container = json!({"name": name, "image": "registry.test/function:1", "readinessProbe": probe});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    [
        object(
            "apps/v1",
            "Deployment",
            name,
            json!({"spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}}),
        ),
        object("v1", "Service", name, json!({"spec": {"selector": labels, "ports": [{"name": "http", "port": 8080}]}})),
    ]
}

#[test]
fn a_takeover_and_an_adoption_fail_no_request() {
    let world = Installation::prepare("takeover");
    let second = json!({"image": "registry.test/function:2"});
    let adopting = json!({"metadata": {"annotations": {"fnsmith.dev/adopt": "true"}}});
    world.apply(&[openfaas("owned", second.clone()), merged(openfaas("unowned", second), adopting)]);
    world.as_predecessor("functions.openfaas.com/owned", &render(&[openfaas("owned", json!({}))], &[]));
    world.try_kubectl("create --field-manager provider -f -", &stream(&providers_objects("unowned"))).ok();
    world.kubectl("wait --for condition=Available deploy --all --timeout 120s");
    let kept = || world.kubectl("get deploy,svc -o jsonpath={.items[*].metadata.uid}{.items[*].spec.replicas}");
    let before = kept();
    let loads = ["owned", "unowned"].map(|name| Load::start(&world, name));

    world.run_operator(json!({}));
    world.kubectl("wait --for condition=Ready functions.openfaas.com --all --timeout 120s");
    loads.iter().for_each(|load| load.settles_on("2"));
    assert_eq!(kept(), before);
}

/// The previous image holds the binary under test, unless `FNSMITH_TEST_PREVIOUS_BINARY` names another.
#[test]
fn an_operator_upgrade_fails_no_request_and_restarts_no_sound_pod() {
    let world = Installation::new("upgrade", json!({"image": {"tag": "previous"}, "replicas": 2}));
    world.apply(&[openfaas("f", json!({})), kubeless("k", json!({"function": answering("one")}))]);
    world.kubectl("wait --for condition=Healthy functions.openfaas.com/f functions.kubeless.io/k --timeout 120s");
    let (of_f, of_k) = (Load::start(&world, "f"), Load::start(&world, "k"));
    let before = world.pods("faas_function=f");

    world.run_operator(json!({"replicas": 2}));
    let operators = format!("get pods -n {} -o jsonpath={{.items[*].spec.containers[0].image}}", world.home);
    eventually(|| world.kubectl(&operators), |images| !images.contains("previous"));
    world.apply(&[kubeless("k", json!({"function": answering("two")}))]);
    world.status("functions.kubeless.io/k", "Applied");
    world.rollout("status --watch --timeout 2m").ok();
    of_k.settles_on("two");
    of_f.settles_on("1");
    assert_eq!(world.pods("faas_function=f"), before);
}
