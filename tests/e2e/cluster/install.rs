//! The chart, installed with the real Helm. There is no kubelet, so the test runs the pod's command itself.

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::support::*;

pub(super) fn helm(world: &World, arguments: &str, values: Value) {
    let mut helm = tool("helm");
    helm.args(arguments.split(' '))
        .args(["-n", "fnsmith"])
        .current_dir(root())
        .env("KUBECONFIG", world.cluster.kubeconfig());
    run(helm.args(if values.is_null() { &[][..] } else { &["-f", "-"] }), values.to_string()).ok();
}

pub(super) fn installed(crds: &str, values: Value) -> World {
    let (namespace, home, user) =
        ("openfaas-fn".into(), "fnsmith".into(), "system:serviceaccount:fnsmith:fnsmith".into());
    let world = World { cluster: Cluster::start("", crds, ""), namespace, home, user, proxy: None };
    world.kubectl("create namespace fnsmith");
    world.kubectl("label namespace fnsmith pod-security.kubernetes.io/enforce=restricted");
    helm(&world, "install fnsmith deploy/chart", values);
    world.cluster.await_definitions();
    world
}

pub(super) fn start_pod(world: &World) -> Operator {
    let deployment = world.get("deploy/fnsmith -n fnsmith");
    let flags: Vec<_> = items(&container(&deployment)["args"])[1..].iter().map(text).collect();
    let operator = world.spawn(&flags.join(" ").replace("--listen=:8080", "--listen=127.0.0.1:0"));
    operator.logged("leading");
    operator
}

#[test]
fn the_charts_account_does_the_whole_job_and_uninstalling_loses_nothing() {
    let tolerate = json!({"module": "builtin:patch", "config": {"patches": [{"merge": {"spec": {"template": {"spec": {"tolerations": [{"key": "spot"}]}}}}}]}});
    let everywhere = json!({"namespaceSelector": {}});
    let values = json!({"kinds": ["openfaas", "kubeless", "function-mesh"], "plugins": {"spot": tolerate, "reload": {"module": "builtin:reload", "match": everywhere}}});
    // OpenFaaS's CRDs are there already, and are not Helm's.
    let world = installed("openfaas", values.clone());
    eventually(|| items(&world.get("pods -n fnsmith")["items"]).len(), |admitted| *admitted == 2);
    let old = function("old", json!({}));
    world.apply(std::slice::from_ref(&old));
    world.as_predecessor("functions.openfaas.com/old", &render(&[old], &[]));
    let operator = start_pod(&world);
    world.event(&["Normal TookOver old:", "Deployment"]);

    world.apply(&[object("v1", "Secret", "token", json!({}))]);
    world
        .cluster
        .kubectl(
            "apply -n openfaas -f -",
            &object("openfaas.com/v1", "Profile", "p", json!({"spec": {"dnsPolicy": "Default"}})).to_string(),
        )
        .ok();
    world.deploy(&function("f", json!({"secrets": ["token"], "annotations": {"com.openfaas.profile": "p"}})));
    assert_eq!(
        json!([pod(&world.get("deploy/f"))["tolerations"][0]["key"], pod(&world.get("deploy/f"))["dnsPolicy"]]),
        json!(["spot", "Default"])
    );
    let revisions = world.get("deploy/f")["spec"]["template"]["metadata"]["annotations"]["fnsmith.dev/reload"].take();
    assert!(text(&revisions).contains("Secret/token") && text(&revisions).contains('.'), "{revisions}");
    world.kubectl("set env deploy/f EXTRA=1");
    world.event(&["Warning DriftRepaired f:"]);
    world.deploy(&function("f", json!({"name": "g"})));
    world.event(&["Normal Pruned f:", "Deployment"]);
    world.apply(&[
        merged(kubeless("k", json!({})), json!({"metadata": {"finalizers": ["kubeless.io/function"]}})),
        mesh("m", json!({"maxReplicas": 2})),
    ]);
    world.until("functions.kubeless.io/k", |k| k["metadata"]["finalizers"].is_null());
    world.until("hpa/m-function", Value::is_object);

    let log = operator.log();
    assert!(log.lines().all(|line| serde_json::from_str::<Value>(line).unwrap()["level"] != "ERROR"), "{log}");
    assert!(world.writes().iter().all(|write| !write.ends_with(" 403")), "{:#?}", world.writes());
    let workloads = || {
        world.kubectl(
            "get crd,deploy,sts,svc,functions.openfaas.com,functions.kubeless.io -o jsonpath={.items[*].metadata.uid}{.items[*].spec.template.spec.tolerations}",
        )
    };
    let before = workloads();
    helm(
        &world,
        "upgrade fnsmith deploy/chart",
        merged(values, json!({"kinds": ["openfaas"], "watchNamespaces": ["other"]})),
    );
    helm(&world, "uninstall fnsmith", Value::Null);
    linger();
    linger();
    assert_eq!(workloads(), before);
    let nodes = json!({"apiGroups": [""], "resources": ["nodes"], "verbs": ["list", "watch"]});
    helm(
        &world,
        "install fnsmith deploy/chart",
        json!({"clusterWide": true, "kinds": ["openfaas", "kubeless"], "extraClusterRules": [nodes]}),
    );
    world.kubectl(&format!("auth can-i list nodes --as {}", world.user));
    drop(operator);
    let _operator = start_pod(&world);
    world.deploy(&function("again", json!({})));
}
