use serde_json::json;

use crate::support::*;

#[test]
fn health_and_metrics_tell_how_it_stands() {
    let world = World::new("metrics");
    let operator = world.operator("--listen 127.0.0.1:0");
    assert_eq!(["/healthz", "/readyz", "/"].map(|path| operator.fetch(path).0), ["200", "200", "404"]);
    world.apply(&[function("broken", json!({"image": ""}))]);
    world.deploy(&function("unusual-name", json!({})));
    eventually(|| world.ready_pods(), |count| *count == 1);
    world.deploy(&function("starting", json!({})));
    world.kubectl("delete svc/unusual-name");
    let expected = [
        "fnsmith_leader 1",
        "fnsmith_functions{state=\"ready\"} 1",
        "fnsmith_functions{state=\"stalled\"} 1",
        "fnsmith_functions{state=\"pending\"} 1",
        "fnsmith_functions_unavailable 1",
        "fnsmith_drift_repairs_total 1",
        "fnsmith_api_writes_total{operation=\"apply\"} 5",
        "fnsmith_rollout_phase{phase=\"complete\"} 1",
        "fnsmith_plugin_duration_seconds_count{plugin=\"probes\"}",
    ];
    let metrics =
        eventually(|| operator.fetch("/metrics").1, |metrics| expected.iter().all(|line| metrics.contains(line)));
    assert!(!metrics.contains("unusual-name"));
    let alerts = std::fs::read_to_string(root().join("deploy/chart/alerts.yaml")).unwrap();
    let names = alerts.split(|c: char| !c.is_ascii_lowercase() && c != '_').filter(|word| word.starts_with("fnsmith_"));
    assert_holds(&metrics, &names.collect::<Vec<_>>());

    // It may not read plugins there, so it never gets ready.
    let unready = world.spawn("--namespace kube-public --listen 127.0.0.1:0");
    unready.logged("cannot watch");
    assert_eq!(["/healthz", "/readyz"].map(|path| unready.fetch(path).0), ["200", "503"]);
}

#[test]
fn memory_levels_off_under_a_plugin_that_hogs_it() {
    let world = World::new("hog");
    world.install(&module_plugin("hog", json!({"config": {"act": "memory"}}), &module("fnsmith-test-hostile")));
    let operator = world.operator("");
    let after = |calls: std::ops::Range<u32>| {
        for call in calls {
            world.apply(&[function("f", json!({"image": format!("f:{call}")}))]);
            assert_holds(&world.status("f", "PluginFailed"), &["memory limit"]);
        }
        operator.memory()
    };
    let (early, late) = (after(0..3), after(3..13));
    assert!(late < early + (64 << 10), "ten more calls of 64 MiB each took it from {early} to {late} KiB");
}
