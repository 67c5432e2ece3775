use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn demanding() -> Value {
    let labels = json!({"gpu": "true", "com.openfaas.scale.max": "5"});
    function("f", json!({"labels": labels, "annotations": {"example.com/claim": "mine"}, "limits": {"memory": "64Mi"}}))
}

/// The examples for kinds that the test's server lacks: each with its kind, a path in what it adds, and the value there.
const FOR_ADD_ONS: [[&str; 4]; 4] = [
    ["external-secret", "external-secrets.io/ExternalSecret", "/spec/target/name", "orders-db"],
    ["http-route", "gateway.networking.k8s.io/HTTPRoute", "/spec/hostnames/0", "orders.example.com"],
    ["keda", "keda.sh/ScaledObject", "/spec/triggers/0/metadata/queueName", "orders-in"],
    ["service-monitor", "monitoring.coreos.com/ServiceMonitor", "/spec/endpoints/0/path", "/metrics"],
];

#[test]
fn each_example_for_an_add_on_makes_its_child() {
    let annotations = json!({
        "example.com/queue": "orders-in", "example.com/host": "orders.example.com",
        "example.com/metrics": "/metrics", "example.com/vault": "shop/orders",
    });
    let orders = [function("orders", json!({"secrets": ["orders-db"], "annotations": annotations}))];
    for [name, kind, pointer, expected] in FOR_ADD_ONS {
        let plugins = fixture(&format!("examples/plugins/{name}.yaml"));
        let rendered = documents(&offline(&format!("render --allow-kind {kind}"), &orders, &plugins).ok());
        assert_eq!(rendered[2].pointer(pointer), Some(&json!(expected)), "{name}");
    }
}

#[test]
fn every_example_does_what_it_says_and_the_server_accepts_it() {
    let world = World::new("examples");
    let (pod, container) = ("/0/template/spec", "/0/template/spec/containers/0");
    let effects = [
        ("autoscaler", "/2/maxReplicas".into(), json!(5)),
        ("configmap-mount", format!("{container}/volumeMounts/0/mountPath"), json!("/etc/ca-bundle")),
        ("cost-center", "/0/template/metadata/labels/cost-center".into(), json!("4711")),
        ("disruption-budget", "/2/selector/matchLabels/app".into(), json!("f")),
        ("env-from", format!("{container}/envFrom/1/secretRef/name"), json!("f-env")),
        (
            "ephemeral-storage",
            format!("{container}/resources/limits"),
            json!({"ephemeral-storage": "1Gi", "memory": "64Mi"}),
        ),
        ("fixed-uid", format!("{pod}/securityContext/runAsUser"), json!(10001)),
        ("gpu", format!("{container}/resources/limits/nvidia.com~1gpu"), json!("1")),
        ("guardrails", format!("{container}/image"), json!(IMAGE)),
        ("memory-cap", format!("{container}/resources/limits/memory"), json!("64Mi")),
        ("mirror", format!("{container}/image"), json!(format!("registry.example/mirror/{IMAGE}"))),
        ("pod-dns", format!("{pod}/dnsConfig/options/0/value"), json!("2")),
        ("pvc-mount", format!("{pod}/volumes/0/persistentVolumeClaim/claimName"), json!("mine")),
        ("registry-credentials", format!("{pod}/imagePullSecrets/0/name"), json!("regcred")),
        (
            "reload",
            "/0/template/metadata/annotations/fnsmith.dev~1reload".into(),
            json!(r#"{"Secret/token":"unknown"}"#),
        ),
        ("restricted", format!("{pod}/securityContext/runAsNonRoot"), json!(true)),
        ("team-defaults", format!("{container}/resources/requests/cpu"), json!("50m")),
        ("tolerations", format!("{pod}/tolerations/0/key"), json!("spot")),
    ];
    assert_eq!(fs::read_dir(root().join("examples/plugins")).unwrap().count(), effects.len() + FOR_ADD_ONS.len());
    for (name, pointer, expected) in effects {
        let secrets = json!({"spec": {"secrets": (name == "reload").then_some(["token"])}});
        let input = [vec![merged(demanding(), secrets)], fixture("examples/namespace.yaml")].concat();
        let stored = Value::from(world.as_stored(&render(&input, &fixture(&format!("examples/plugins/{name}.yaml")))));
        assert_eq!(stored.pointer(&pointer), Some(&expected), "{name}");
    }
    run(&mut fnsmith("render examples/function.yaml examples/namespace.yaml --plugins examples/plugins --strict"), "")
        .ok();
    let others = run(&mut fnsmith("render examples/kubeless.yaml examples/function-mesh.yaml --strict"), "").ok();
    assert_eq!(world.as_stored(&documents(&others)).len(), 6);
}

#[test]
fn hardened_pods_are_admitted_under_restricted() {
    let world = World::new("restricted");
    world.kubectl("label namespace restricted pod-security.kubernetes.io/enforce=restricted");
    world.until("serviceaccount/default", Value::is_object);
    let extras = pod_plugin(
        "extras",
        json!({"containers": [{"name": "side", "image": "s"}], "initContainers": [{"name": "init", "image": "i"}]}),
    );
    let admit = |plugins: &[Value]| {
        let spec = pod(&render(&[function("f", json!({"readOnlyRootFilesystem": true}))], plugins)[0]).clone();
        world.try_kubectl("create --dry-run=server -f -", &object("v1", "Pod", "p", json!({"spec": spec})).to_string())
    };
    admit(std::slice::from_ref(&extras)).says(1, &["violates PodSecurity"]);
    admit(&[extras, fixture("examples/plugins/restricted.yaml").remove(0)]).ok();
}

#[test]
fn a_denial_or_a_crash_leaves_the_running_workload_alone() {
    let world = World::new("denial");
    world.install(&fixture("examples/plugins/guardrails.yaml")[0]);
    let hostile = module("fnsmith-test-hostile");
    for act in ["loop", "memory", "recurse"] {
        world.install(&module_plugin(
            act,
            json!({"match": {"selector": {"matchLabels": {"act": act}}}, "config": {"act": act}}),
            &hostile,
        ));
    }
    let _operator = world.operator("");
    world.deploy(&function("f", json!({})));
    let before = world.get("deploy/f")["spec"].clone();
    world.apply(&[function("f", json!({"image": "registry.example/echo:latest"}))]);
    assert_holds(&world.status("f", "PolicyDenied"), &["plugin guardrails", "`no-latest`"]);
    for act in ["loop", "memory", "recurse"] {
        world.apply(&[function("f", json!({"labels": {"act": act}}))]);
        assert_holds(&world.status("f", "PluginFailed"), &[&format!("plugin {act}"), "limit"]);
    }
    world.deploy(&function("g", json!({})));
    assert_eq!(world.get("deploy/f")["spec"], before);
}

#[test]
fn awkward_text_reads_back_unchanged_in_kubectl() {
    let world = World::new("text");
    let values = [
        "yes",
        "1e3",
        "0x1F",
        "010",
        "12:30",
        "~",
        "",
        " a ",
        "a\nb",
        "a\n\n",
        " a\nb\n",
        "#",
        "a: b",
        "\u{1b}[2J",
        "\u{85}é😀",
        "2020-01-02",
        "<<",
        "=",
        "---\nkind: Secret\n",
    ];
    let annotations: Value = values
        .iter()
        .enumerate()
        .map(|(index, value)| (format!("k{index}"), *value))
        .chain([("no".into(), "n")])
        .collect();
    let yaml = offline("render -n text", &[function("f", json!({"annotations": annotations}))], &[]).ok();
    let read: Value =
        serde_json::from_str(&world.try_kubectl("apply --dry-run=client -o json -f -", &yaml).ok()).unwrap();
    assert_eq!(
        merged(
            read["items"][0]["spec"]["template"]["metadata"]["annotations"].clone(),
            json!({"prometheus.io.scrape": null})
        ),
        annotations
    );
}
