//! What somebody with rights in one namespace can do and see, and what the platform team sees of it.

use std::{fs, process::Command};

use fnsmith_object::{Object, text};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_right_to_write_functions_takes_nothing_that_another_manages() {
    let world = World::new("adoption");
    let service = |name: &str, labels: Value| {
        object("v1", "Service", name, json!({"metadata": {"labels": labels}, "spec": {"ports": [{"port": 6379}]}}))
    };
    let adopting = |name: &str| {
        let asking = json!({"metadata": {"annotations": {"fnsmith.dev/adopt": "true"}}});
        merged(function(&format!("{name}-taker"), json!({"name": name})), asking)
    };
    let helms = json!({"app.kubernetes.io/managed-by": "Helm"});
    world.apply(&[service("redis", helms), service("plain", json!({})), service("last", json!({}))]);
    let operator = world.published_operator("");
    assert_holds(&world.diff("", &[adopting("redis")]).says(2, &[]).stdout, &["Helm manages it"]);
    world.apply(&[adopting("redis")]);
    assert_holds(&world.status("redis-taker", "ResourceExists"), &["Helm manages it", "fnsmith.dev/adopt=redis-taker"]);
    assert!(world.get("svc/redis").controller().is_none());
    world.kubectl("annotate svc/redis fnsmith.dev/adopt=redis-taker");
    world.applied("redis-taker");

    operator.stop();
    let operator = world.published_operator("--adopt consent");
    world.apply(&[adopting("plain")]);
    assert_holds(&world.status("plain-taker", "ResourceExists"), &["fnsmith.dev/adopt=plain-taker"]);
    eventually(|| world.diff("", &[adopting("last")]).code, |code| *code == 2);
    world.kubectl("annotate svc/plain fnsmith.dev/adopt=plain-taker");
    world.applied("plain-taker");

    operator.stop();
    let _operator = world.operator("--adopt never");
    world.kubectl("annotate svc/last fnsmith.dev/adopt=last-taker");
    world.apply(&[adopting("last")]);
    assert_holds(&world.status("last-taker", "ResourceExists"), &["--adopt never"]);
    world.deploy(&merged(adopting("redis"), json!({"spec": {"image": "edited"}})));
}

#[test]
fn doctor_serves_a_tenant_and_the_charts_reader_role_makes_diff_work() {
    let world = World::new("tenant").with_own_profiles();
    let renaming = json!([{"merge": {"metadata": {"name": "renamed"}}}]);
    world.install(&patch_plugin("renaming", renaming));
    let _operator = world.published_operator("");
    world.apply(&[function("broken", json!({"image": ""}))]);
    world.with_kubelet(|| {
        world.apply(&[function("f", json!({}))]);
        world.status("f", "Applied");
    });
    let (kubeconfig, as_tenant) = world.other_user("team", &["httptriggers", "sinks"]);
    world.kubectl(&format!("delete rolebinding team -n {}", world.home));
    let report =
        eventually(|| world.cli(&format!("doctor f {as_tenant}")), |output| output.stdout.contains("reader role"));
    assert_holds(&report.ok(), &["not checked: you may not read the plugins", "ready: 1", "Failures: 0"]);
    assert_holds(
        &world.cli(&format!("doctor broken {as_tenant}")).says(1, &[]).stdout,
        &["is stalled (InvalidFunction)"],
    );
    world.apply(&[function("waiting", json!({"secrets": ["none"]}))]);
    world.status("waiting", "SecretMissing");
    assert_holds(&world.cli(&format!("doctor waiting {as_tenant}")).says(1, &[]).stdout, &["SecretMissing"]);
    world.diff(&as_tenant, &[]).says(2, &["reader role"]);
    let own = fs::read_to_string(&kubeconfig).unwrap().replace("context: {", "context: {namespace: tenant, ");
    fs::write(&kubeconfig, own).unwrap();
    run(&mut world.fnsmith(&format!("doctor f --operator-namespace {} {as_tenant}", world.home)), "").ok();

    let values = json!({"readers": [{"kind": "User", "name": "team"}], "profilesNamespace": world.namespace});
    let mut helm: Command = tool("helm");
    helm.args("template fnsmith deploy/chart --kube-version 1.34.0 -s templates/readers.yaml -f - -n".split(' '));
    let roles = run(helm.arg(&world.home).current_dir(root()), values.to_string()).ok();
    world.cluster.kubectl("apply -f -", &roles).ok();
    let edited = [function("f", json!({"image": "edited"}))];
    let forecast = eventually(|| world.diff(&as_tenant, &edited), |output| output.code == 1);
    assert_holds(&forecast.stdout, &["renamed", "edited"]);
    let report = world.cli(&format!("doctor f {as_tenant}")).ok();
    assert_holds(&report, &["holds the Lease", "none is stuck"]);
    world.try_kubectl(&format!("auth can-i get secrets -n {} --as team", world.home), "").says(1, &[]);
}

#[test]
fn each_write_is_logged_with_its_cause_and_a_deleted_plugin_leaves_no_metrics() {
    let world = World::new("write-log");
    world.with_kubelet(|| {
        let operator = world.operator("--log-format json --listen 127.0.0.1:0 --rollout-soak 1h");
        world.start_fleet(1);
        world.kubectl("delete svc/f00");
        world.event(&["DriftRepaired"]);
        let extra = json!([{"add": {"apiVersion": "v1", "kind": "ConfigMap"}}]);
        world.install(&patch_plugin("extra", extra));
        let state = world.rollout_waits_for("to stay healthy");
        assert_holds(&operator.fetch("/metrics").1, &["plugin=\"extra\""]);
        world.rollout("abort").ok();
        world.event(&["Pruned"]);

        let lines: Vec<Value> = operator.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        let words = |line: &Value| {
            ["namespace", "function", "revision", "cause", "message"].map(|key| text(&line[key])).join(" ")
        };
        let writes: Vec<_> = lines.iter().filter(|line| line["cause"].is_string()).map(words).collect();
        let [old, new] = ["stable", "candidate"].map(|key| &text(&state[key])[..12]);
        let expected = [
            (old, "edit created Deployment"),
            (old, "edit created Service"),
            (old, "drift created Service"),
            (new, "rollout created ConfigMap"),
            (old, "way-back deleted ConfigMap"),
        ];
        assert_eq!(writes, expected.map(|(revision, what)| format!("write-log f00 {revision} {what} write-log/f00")));

        world.kubectl(&format!("delete configmap extra -n {}", world.home));
        eventually(
            || operator.fetch("/metrics").1,
            |metrics| !metrics.contains("\"extra\"") && metrics.contains("\"probes\""),
        );
    });
}
