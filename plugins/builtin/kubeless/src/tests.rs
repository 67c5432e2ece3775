mod cron_job;
mod ingress;
mod overrides;
mod shape;
mod trigger;

use fnsmith_sdk::{
    Value, json, merge,
    testing::{Output, Test},
};

use crate::{Kubeless, items, text};

fn render(spec: Value, settings: Value) -> Output {
    let mut function = json!({
        "metadata": {"name": "f", "namespace": "ns", "labels": {"team": "a"}},
        "spec": {"runtime": "python3.8", "handler": "hello.run", "function": "code"},
    });
    merge(&mut function["spec"], &spec);
    let metadata = json!({"name": "kubeless-config", "namespace": "kubeless"});
    Test::new(function)
        .object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": settings}))
        .run::<Kubeless>()
}

fn with_pod(pod: Value) -> Value {
    json!({"deployment": {"spec": {"template": {"spec": pod}}}})
}

fn names(list: &Value) -> String {
    items(list).iter().map(|item| text(&item["name"])).collect::<Vec<_>>().join(" ")
}

#[test]
fn source_gets_its_files_steps_and_variables_in_order() {
    let mut spec = with_pod(
        json!({"containers": [{"name": "", "env": [{"name": "PYTHONPATH", "value": "x"}], "resources": {"limits": {"memory": "0.5Gi"}}}]}),
    );
    spec["deps"] = json!("six");
    let output = render(spec, json!({}));
    assert_eq!(
        output.resources[0]["data"],
        json!({"handler": "hello.run", "hello.py": "code", "requirements.txt": "six"})
    );
    assert_eq!(names(&output.pod_spec()["initContainers"]), "prepare install");
    let env = &output.container()["env"];
    assert_eq!(
        names(env),
        "KUBELESS_INSTALL_VOLUME PYTHONPATH FUNC_HANDLER MOD_NAME FUNC_TIMEOUT FUNC_RUNTIME FUNC_MEMORY_LIMIT FUNC_PORT"
    );
    assert_eq!(env[6]["value"], "512Mi");
    assert_eq!(output.resources[2]["spec"]["selector"], json!({"created-by": "kubeless", "function": "f"}));
}

#[test]
fn an_edit_of_the_code_changes_the_pod_template() {
    let template = |code: &str| render(json!({"function": code}), json!({})).resources[1]["spec"]["template"].clone();
    assert_ne!(template("a"), template("b"));
}

#[test]
fn each_revision_of_the_code_has_a_config_map_of_its_own() {
    let mounted = |spec: Value| {
        let output = render(spec, json!({}));
        assert_eq!(output.pod_spec()["volumes"][1]["configMap"]["name"], output.resources[0]["metadata"]["name"]);
        text(&output.resources[0]["metadata"]["name"]).to_owned()
    };
    // Another name for the same code would restart its pods at an upgrade.
    assert_eq!(mounted(json!({})), "f-code-006e663863");
    assert_eq!(mounted(json!({"timeout": "5"})), mounted(json!({})));
    for edit in [json!({"function": "other"}), json!({"deps": "six"}), json!({"handler": "other.run"})] {
        assert_ne!(mounted(edit), mounted(json!({})));
    }
}

#[test]
fn the_config_map_of_the_functions_name_is_made_for_pods_that_may_use_it() {
    let has_plain = |pod: Value| {
        let resources = render(with_pod(pod), json!({})).resources;
        resources.iter().any(|resource| resource["kind"] == "ConfigMap" && resource["metadata"]["name"] == "f")
    };
    assert!(!has_plain(json!({})));
    assert!(has_plain(json!({"containers": [{"image": "mine"}]})));
    assert!(has_plain(json!({"volumes": [{"name": "mine", "configMap": {"name": "f"}}]})));
    assert!(has_plain(json!({"containers": [{"envFrom": [{"configMapRef": {"name": "f"}}]}]})));
}

#[test]
fn readiness_asks_what_liveness_asks_unless_it_is_given() {
    let readiness =
        |own: Value| render(with_pod(json!({"containers": [own]})), json!({})).container()["readinessProbe"].take();
    assert_eq!(
        readiness(json!({})),
        json!({"httpGet": {"path": "/healthz", "port": 8080}, "periodSeconds": 2, "timeoutSeconds": 5})
    );
    assert_eq!(
        readiness(json!({"livenessProbe": {"tcpSocket": {"port": 1}, "initialDelaySeconds": 60, "timeoutSeconds": 9}})),
        json!({"tcpSocket": {"port": 1}, "periodSeconds": 2, "timeoutSeconds": 9})
    );
    let own = json!({"exec": {"command": ["true"]}});
    assert_eq!(readiness(json!({"readinessProbe": own})), own);
}

#[test]
fn the_configured_deployment_only_fills_gaps() {
    let configured = "spec:\n  replicas: 3\n  template:\n    spec:\n      securityContext: {}\n      volumes: [{name: theirs}]\n      \
        tolerations: [{key: theirs}]\n      containers: [{env: [{name: B}], imagePullPolicy: Never}, {name: side, image: s}]";
    let own = json!({
        "volumes": [{"name": "own"}], "tolerations": [{"key": "own"}], "imagePullSecrets": [{"name": "own"}],
        "containers": [{"env": [{"name": "A"}], "imagePullPolicy": "Always"}],
        "initContainers": [{"resources": {"limits": {"cpu": "1"}}}, {"name": "mine", "image": "i"}],
    });
    let output = render(with_pod(own), json!({"deployment": configured, "provision-image-secret": "global"}));
    let pod = output.pod_spec();
    assert_eq!(
        ["volumes", "containers", "initContainers", "imagePullSecrets"].map(|list| names(&pod[list])),
        ["own theirs f f-deps", "f side", "prepare mine", "own global"]
    );
    assert!(names(&output.container()["env"]).starts_with("A B FUNC_HANDLER"));
    assert_eq!(
        json!([
            pod["tolerations"],
            pod["securityContext"],
            output.container()["imagePullPolicy"],
            pod["initContainers"][0]["resources"],
            output.resources[1]["spec"]["replicas"]
        ]),
        json!([[{"key": "own"}], {}, "Always", {"limits": {"cpu": "1"}}, 3])
    );
}

#[test]
fn a_table_in_yaml_can_compile_with_secrets() {
    let table = "- id: go\n  filenamesuffix: .go\n  versions:\n  - version: 1.14\n    imagePullSecrets: [{imageSecret: go}]\n    images:\n    \
        - {phase: compilation, image: builder, command: make, secrets: [{name: netrc}]}\n    - {phase: runtime, image: runner}";
    let pod = render(json!({"runtime": "go1.14"}), json!({"runtime-images": table})).pod_spec();
    let compile = &pod["initContainers"][1];
    assert_eq!(json!([compile["args"], pod["containers"][0]["image"]]), json!([["make"], "runner"]));
    assert_eq!(
        [&compile["volumeMounts"], &compile["env"], &pod["imagePullSecrets"]].map(names),
        ["f netrc", "KUBELESS_INSTALL_VOLUME KUBELESS_FUNC_NAME", "go"]
    );
}

#[test]
fn an_own_image_needs_no_runtime_and_gets_no_steps() {
    let mut spec =
        with_pod(json!({"containers": [{"image": "mine", "ports": [{"name": "web", "containerPort": 9000}]}]}));
    merge(
        &mut spec,
        &json!({"runtime": "cobol1", "service": {"type": "NodePort", "ports": [{"port": 80, "targetPort": "web"}]}}),
    );
    let pod = render(spec, json!({})).pod_spec();
    assert!(pod["initContainers"].is_null() && pod["volumes"].is_null());
    assert_eq!(pod["containers"][0]["ports"], json!([{"name": "web", "containerPort": 9000}]));
    assert_eq!(pod["containers"][0]["livenessProbe"]["httpGet"]["port"], 9000);
}

#[test]
fn every_old_metric_is_converted_and_replicas_are_left_to_the_autoscaler() {
    let metrics = json!([
        {"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": 70}},
        {"type": "Pods", "pods": {"metricName": "m", "targetAverageValue": "1"}},
        {"type": "Object", "object": {"target": {"kind": "Service", "name": "f"}, "metricName": "m", "targetValue": "2"}},
        {"type": "External", "external": {"metricName": "m", "metricSelector": {"matchLabels": {"a": "b"}}, "targetValue": "3"}},
    ]);
    let scaler = json!({"metadata": {"name": "h"}, "spec": {"scaleTargetRef": {"kind": "Deployment", "name": "f"}, "metrics": metrics}});
    let output = render(json!({"horizontalPodAutoscaler": scaler, "deployment": {"spec": {"replicas": 2}}}), json!({}));
    assert_eq!(
        output.resources[3]["spec"]["metrics"],
        json!([
            {"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}},
            {"type": "Pods", "pods": {"metric": {"name": "m"}, "target": {"type": "AverageValue", "averageValue": "1"}}},
            {"type": "Object", "object": {"describedObject": {"kind": "Service", "name": "f"}, "metric": {"name": "m"}, "target": {"type": "Value", "value": "2"}}},
            {"type": "External", "external": {"metric": {"name": "m", "selector": {"matchLabels": {"a": "b"}}}, "target": {"type": "Value", "value": "3"}}},
        ])
    );
    assert!(output.resources[1]["spec"]["replicas"].is_null() && output.warnings()[0].contains("ServiceMonitor"));
}

#[test]
fn faults_are_refused_at_their_field() {
    for (spec, words) in [
        (
            json!({"runtime": "python2.7"}),
            "spec.runtime: the runtime table has no image that runs `python2.7`; use one of python3.7",
        ),
        (json!({"handler": "a.b.c"}), "spec.handler"),
        (json!({"handler": "a;b.c"}), "cannot be a file"),
        (json!({"handler": "handler.run", "function-content-type": "url+zip"}), "is taken"),
        (json!({"function-content-type": "zip"}), "spec.function-content-type"),
        (json!({"function-content-type": "base64", "function": "!"}), "not base64"),
        (json!({"checksum": "md5:00"}), "is no checksum"),
        (json!({"checksum": format!("sha256:{}", "0".repeat(64))}), "write `sha256:5694d08a"),
        (json!({"function": null}), "spec.function: there is neither"),
        (json!({"service": {"ports": [{"port": 1, "targetPort": "web"}]}}), "targetPort"),
        (with_pod(json!({"containers": 7})), "spec.deployment.spec.template.spec.containers"),
        (with_pod(json!({"volumes": [{"name": "f-deps"}]})), "rename that volume"),
    ] {
        let errors = render(spec, json!({})).errors();
        assert!(errors.concat().contains(words), "{words}: {errors:?}");
    }
    for settings in [
        json!({"enable-build-step": "true"}),
        json!({"deployment": "spec: 1\nspec: 2"}),
        json!({"runtime-images": "{}"}),
    ] {
        assert!(render(json!({}), settings).errors()[0].contains("kubeless/kubeless-config"));
    }
}
