//! Commands take the installation's settings from what its operators publish.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn account_plugin(pod: Value) -> Value {
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "${object.metadata.name}"}});
    patch_plugin("account", json!([{"add": account}, {"merge": {"spec": {"template": {"spec": pod}}}}]))
}

#[test]
fn no_command_needs_the_operators_allowed_kinds() {
    let world = World::new("published-kinds");
    world.install(&account_plugin(json!({"serviceAccountName": "nobody"})));
    let _operator = world.published_operator("--allow-kind ServiceAccount");
    world.apply(&[function("f", json!({}))]);
    world.until("deploy/f", |deployment| deployment.to_string().contains("FailedCreate"));

    world.diff("--strict", &[]).ok();
    assert_holds(&world.cli("doctor f").says(1, &[]).stdout, &["FAIL  pods", "nobody"]);
    assert_holds(&world.cli("explain f").ok(), &["ServiceAccount published-kinds/f"]);
    let case = tempfile::tempdir().unwrap();
    world.cli(&format!("plugin capture f --to {}", case.path().display())).ok();
    assert_holds(&fs::read_to_string(case.path().join("expected.yaml")).unwrap(), &["kind: ServiceAccount"]);
    run(fnsmith("plugin test").arg(case.path()), "").ok();
}

#[test]
fn what_could_not_be_checked_is_not_passed_or_saved() {
    let world = World::new("unpublished");
    world.install(&account_plugin(json!({"serviceAccountName": "nobody"})));
    let operator = world.published_operator("--allow-kind ServiceAccount");
    world.apply(&[function("f", json!({}))]);
    world.until("deploy/f", |deployment| deployment.to_string().contains("FailedCreate"));
    world.settle();
    operator.stop();
    // As an earlier release leaves it.
    let state = world.kubectl(&format!("get configmaps -n {} -l fnsmith.dev/rollout -o name", world.home));
    world.patch(&format!("{} -n {}", state.trim(), world.home), json!({"data": {"operator.json": null}}));

    world.diff("", &[]).says(2, &["publishes no settings", "--allow-kind"]);
    world.diff("--allow-kind ServiceAccount", &[]).ok();
    assert_holds(&world.cli("doctor f").stdout, &["not checked in full", "FAIL  pods"]);
    let case = tempfile::tempdir().unwrap();
    world.cli(&format!("plugin capture f --to {}", case.path().display())).says(2, &["which kinds it allows"]);
    assert_eq!(fs::read_dir(&case).unwrap().count(), 0);

    let _operator = world.published_operator("--allow-kind ServiceAccount");
    eventually(|| world.diff("--strict", &[]).code, |code| *code == 0);
}

#[test]
fn each_function_is_forecast_with_the_settings_of_its_own_shard() {
    let world = World::new("published-shards");
    let in_tier = |name: &str| merged(function(name, json!({})), json!({"metadata": {"labels": {"tier": name}}}));
    let a = world.published_operator("--shard a --selector tier=a --editor helm --allow-kind ServiceAccount");
    let b = world.published_operator("--shard b --selector tier=b --drift report --plugin-output-limit 2Mi");
    world.deploy(&in_tier("a"));
    world.deploy(&in_tier("b"));
    world.apply(&[in_tier("c")]);
    world.settle();
    [a, b].into_iter().for_each(Operator::stop);
    for name in ["a", "b"] {
        let pod = json!({"spec": {"template": {"spec": {"hostname": "by-hand", "restartPolicy": "Always"}}}});
        world.patch(&format!("deploy/{name} --field-manager helm"), pod);
    }
    world.kubectl("set image deploy/b b=edited");

    let results = |output: Output| {
        let report: Value = serde_json::from_str(&output.stdout).unwrap();
        [0, 1, 2].map(|index| report["functions"][index]["result"].clone())
    };
    assert_eq!(results(world.diff("-o json", &[]).says(1, &["--unserved"])), ["changed", "unchanged", "unserved"]);
    assert_eq!(results(world.diff("-o json --unserved", &[]))[2], "changed");
    let with_accounts = world.diff_plugins("-o json", &[account_plugin(json!({}))], &[]);
    assert_eq!(results(with_accounts), ["changed", "refused", "unserved"]);
}

#[test]
fn a_plugin_is_held_to_the_operators_limits_unless_a_flag_says_otherwise() {
    let world = World::new("published-limits");
    let _operator = world.published_operator("--plugin-output-limit 8Ki");
    world.deploy(&function("f", json!({})));
    let large = [patch_plugin("large", json!([{"merge": {"metadata": {"annotations": {"a": "x".repeat(9000)}}}}]))];
    let refused = world.diff_plugins("", &large, &[]).says(2, &[]);
    assert_holds(&(refused.stdout + &refused.stderr), &["8 KiB"]);
    world.diff_plugins("--plugin-output-limit 1Mi", &large, &[]).says(1, &[]);
}

#[test]
fn doctor_finds_a_misplaced_plugin_and_counts_warned_functions() {
    let world = World::new("misplaced");
    let _operator = world.published_operator("");
    let misspelt = json!({"metadata": {"annotations": {"fnsmith.dev/drift": "reprot"}}});
    for name in ["a", "b"] {
        world.deploy(&merged(function(name, json!({})), misspelt.clone()));
    }
    world.deploy(&function("c", json!({})));
    let stray = merged(good_change(), json!({"metadata": {"namespace": world.namespace}}));
    world.apply(std::slice::from_ref(&stray));
    let words =
        ["the plugin misplaced/change has no effect", "Functions with warnings: 2 of 3", "misplaced/a and 1 more: "];
    assert_holds(&world.cli("doctor --strict").says(1, &[]).stdout, &words);
    world.diff("", &[stray]).says(2, &["is in the namespace `misplaced`", "reads only `misplaced-home`"]);
}

#[test]
fn doctor_finds_a_stopped_shard_and_a_workload_that_is_gone() {
    let world = World::new("stopped-shard");
    let _a = world.published_operator("--shard a --selector tier=a");
    let b = world.operator("--shard b --selector tier=b");
    world.deploy(&merged(function("f", json!({})), json!({"metadata": {"labels": {"tier": "b"}}})));
    world.settle();
    b.stop();
    world.kubectl("delete deploy/f");
    assert_holds(
        &world.cli("doctor").stdout,
        &["no operator that runs in `stopped-shard-home` serves stopped-shard/f"],
    );

    let labels = json!({"app.kubernetes.io/name": "fnsmith"});
    let container = json!({"name": "operator", "image": "i", "args": ["operator", "--shard=b"]});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container]}});
    let spec = json!({"replicas": 0, "selector": {"matchLabels": labels}, "template": template});
    world.install(&object("apps/v1", "Deployment", "b", json!({"metadata": {"labels": labels}, "spec": spec})));
    let words = ["nobody holds the Lease of the shard fnsmith-b", "Deployment stopped-shard/f does not exist"];
    assert_holds(&world.cli("doctor").says(1, &[]).stdout, &words);
}
