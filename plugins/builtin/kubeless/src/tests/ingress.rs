//! An HTTPTrigger's Ingress.

use fnsmith_sdk::{Value, json, testing::Output};

use super::trigger::{places, test};
use crate::Kubeless;

const CLASS: &str = "kubernetes.io/ingress.class";

fn render(spec: Value, annotations: Value) -> Output {
    test("HTTPTrigger", json!({"metadata": {"annotations": annotations}, "spec": spec}), json!({})).run::<Kubeless>()
}

fn ingress(spec: Value) -> Value {
    render(spec, json!({})).resources.remove(0)
}

#[test]
fn the_ingress_is_kubelesss_but_leads_to_the_services_port() {
    let trigger = json!({
        "metadata": {"labels": {"created-by": "kubeless"}, "annotations": {"mine": "x"}},
        "spec": {
            "host-name": "a.example", "path": "echo", "gateway": "nginx", "tls": true, "cors-enable": true,
            "basic-auth-secret": "users",
        },
    });
    let function = json!({"spec": {"service": {"ports": [{"port": 80, "targetPort": 9000}]}}});
    let output = test("HTTPTrigger", trigger, function).run::<Kubeless>();
    let annotations = json!({
        "mine": "x",
        CLASS: "nginx",
        "kubernetes.io/tls-acme": "true",
        "nginx.ingress.kubernetes.io/auth-secret": "users",
        "nginx.ingress.kubernetes.io/auth-type": "basic",
        "nginx.ingress.kubernetes.io/enable-cors": "true",
        "nginx.ingress.kubernetes.io/rewrite-target": "/",
        "nginx.ingress.kubernetes.io/ssl-redirect": "true",
    });
    let backend = json!({"service": {"name": "f", "port": {"number": 80}}});
    let paths = json!([{"path": "/echo", "pathType": "ImplementationSpecific", "backend": backend}]);
    let expected = json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"name": "t", "labels": {"created-by": "kubeless"}, "annotations": annotations},
        "spec": {
            "rules": [{"host": "a.example", "http": {"paths": paths}}],
            "tls": [{"hosts": ["a.example"], "secretName": "t-tls"}],
        },
    });
    assert_eq!((output.resources, output.diagnostics), (vec![expected], vec![]));
}

#[test]
fn the_zero_values_of_the_cli_count_as_unset() {
    let zeros = json!({
        "host-name": "", "path": "", "gateway": "", "tls": false, "tls-secret": "", "basic-auth-secret": "",
        "cors-enable": false,
    });
    assert!(render(zeros.clone(), json!({})).diagnostics.is_empty());
    let bare = ingress(zeros);
    assert_eq!(bare, ingress(json!({})));
    let rule = &bare["spec"]["rules"][0];
    let port = &rule["http"]["paths"][0]["backend"]["service"]["port"]["number"];
    assert_eq!(
        json!([rule["host"], bare["spec"]["tls"], bare["metadata"]["annotations"], port]),
        json!([null, null, null, 8080])
    );
}

#[test]
fn a_path_starts_with_one_slash() {
    for (given, expected) in [("", "/"), ("/", "/"), ("a/b/", "/a/b/"), ("/a", "/a"), ("//a", "/a")] {
        assert_eq!(ingress(json!({"path": given}))["spec"]["rules"][0]["http"]["paths"][0]["path"], expected);
    }
}

#[test]
fn an_own_certificate_is_named_with_its_host_if_there_is_one() {
    let with_host = ingress(json!({"tls-secret": "mine", "host-name": "*.example.com"}));
    assert_eq!(with_host["spec"]["tls"], json!([{"hosts": ["*.example.com"], "secretName": "mine"}]));
    let output = render(json!({"tls-secret": "mine"}), json!({}));
    assert_eq!(output.resources[0]["spec"]["tls"], json!([{"hosts": null, "secretName": "mine"}]));
    assert_eq!(places(&output), ["spec.tls-secret"]);
}

#[test]
fn a_password_that_nothing_would_ask_for_is_refused() {
    for (gateway, class, errors, warnings) in [
        ("nginx", None, 0, 0),
        ("nginx", Some("nginx-internal"), 0, 0),
        ("nginx", Some("public"), 0, 1),
        ("nginx", Some("kong"), 1, 0),
        ("traefik", None, 0, 1),
        ("traefik", Some("nginx"), 1, 0),
        ("kong", None, 1, 0),
        ("haproxy", None, 1, 1),
        ("", Some("nginx"), 1, 0),
    ] {
        let output = render(json!({"gateway": gateway, "basic-auth-secret": "users"}), json!({CLASS: class}));
        let counts = [output.errors().len(), output.warnings().len(), output.resources.len()];
        assert_eq!(counts, [errors, warnings, 1 - errors], "{gateway} {class:?}");
    }
}

#[test]
fn other_gateways_get_the_annotations_that_kubeless_gives_them() {
    let output = render(json!({"gateway": "traefik", "basic-auth-secret": "users", "cors-enable": true}), json!({}));
    let expected = json!({
        CLASS: "traefik",
        "ingress.kubernetes.io/auth-secret": "users",
        "ingress.kubernetes.io/auth-type": "basic",
        "ingress.kubernetes.io/enable-cors": "true",
    });
    assert_eq!(output.resources[0]["metadata"]["annotations"], expected);
    assert_eq!(places(&output), ["spec.cors-enable", "spec.basic-auth-secret"]);
    assert_eq!(ingress(json!({"gateway": "kong"}))["metadata"]["annotations"], json!({CLASS: "kong"}));
    let unknown = render(json!({"gateway": "haproxy"}), json!({}));
    assert_eq!(
        (&unknown.resources[0]["metadata"]["annotations"], places(&unknown)),
        (&Value::Null, vec!["spec.gateway"])
    );
}

#[test]
fn an_annotation_wins_over_a_default_and_gives_way_to_the_spec() {
    let (rewrite, cors) = ("nginx.ingress.kubernetes.io/rewrite-target", "nginx.ingress.kubernetes.io/enable-cors");
    let output = render(
        json!({"gateway": "nginx", "cors-enable": true}),
        json!({CLASS: "inner", rewrite: "/$1", cors: "false"}),
    );
    assert_eq!(output.resources[0]["metadata"]["annotations"], json!({CLASS: "inner", rewrite: "/$1", cors: "true"}));
    assert_eq!(places(&output), [format!("metadata.annotations[\"{cors}\"]")]);
}

#[test]
fn all_faults_are_told_at_once() {
    let spec =
        json!({"function-name": "g", "tls": true, "tls-secret": "a", "cors-enable": "yes", "basic-auth-secret": "b"});
    assert_eq!(
        places(&render(spec, json!({}))),
        ["spec.tls-secret", "spec.tls", "spec.cors-enable", "spec.basic-auth-secret", "spec.function-name"]
    );
    for (key, value) in [
        ("host-name", "https://a.example"),
        ("host-name", "A.example"),
        ("host-name", "a.example:80"),
        ("host-name", "192.0.2.1"),
        ("tls-secret", "My Secret"),
        ("basic-auth-secret", "a/b/c"),
    ] {
        let mut spec = json!({"host-name": "a.example", "gateway": "nginx"});
        spec[key] = json!(value);
        let errors = render(spec, json!({})).errors();
        assert!(matches!(&errors[..], [only] if only.starts_with(&format!("spec.{key}: `{value}`"))), "{errors:?}");
    }
}
