//! `diff` as the gate of a pull request.

use std::fs;

use fnsmith_object::{items, text};
use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn report(output: Output, code: i32) -> Value {
    serde_json::from_str(&output.says(code, &[]).stdout).unwrap()
}

fn results(report: &Value) -> Vec<String> {
    items(&report["functions"]).iter().map(|one| format!("{} {}", text(&one["name"]), text(&one["result"]))).collect()
}

#[test]
fn what_the_operator_would_not_touch_is_not_forecast_to_change() {
    let world = World::new("gate-untouched");
    let operator = world.published_operator("");
    let held = json!({"metadata": {"finalizers": ["example.com/held"]}});
    world.deploy(&merged(function("deleted", json!({})), held.clone()));
    ["idle", "losing", "plain"].iter().for_each(|name| world.deploy(&function(name, json!({}))));
    world.kubectl("scale deploy/idle --replicas 0");
    world.settle();
    operator.stop();
    world.kubectl("delete functions.openfaas.com/deleted --wait=false");
    world.patch("svc/losing", held);
    world.kubectl("delete svc/losing --wait=false");

    let forecast = report(world.diff_plugins("-o json", &[good_change()], &[]), 1);
    assert_eq!(results(&forecast), ["deleted deleting", "idle changed", "losing waiting", "plain changed"]);
    assert_eq!([&forecast["summary"]["restarted"], &forecast["summary"]["refused"]], [1, 0]);
    let edit = report(world.diff("-o json", &[function("deleted", json!({"image": "next"}))]), 0);
    assert_eq!(results(&edit), ["deleted deleting"]);
}

#[test]
fn what_preflight_would_block_fails_and_is_then_no_fault_of_another_change() {
    let world = World::new("gate-veto");
    let _operator = world.published_operator("");
    world.with_kubelet(|| {
        world.start_fleet(2);
        let paused = patch_plugin("change", json!([{"merge": {"spec": {"paused": true}}}]));
        let astray = json!([{"target": {"kind": "Service"}, "merge": {"spec": {"selector": {"no": "pod"}}}}]);
        for (plugin, reason) in [(paused, "WorkloadLost"), (patch_plugin("change", astray), "ServiceUnreachable")] {
            let forecast = world.diff_plugins("", std::slice::from_ref(&plugin), &[]).says(2, &[]).stdout;
            assert_holds(&forecast, &[&format!("refused ({reason})"), "Preflight blocks the rollout", "2 are refused"]);
            world.install(&plugin);
            world.rollout_until(|state| state["phase"] == "blocked" && state.to_string().contains(reason));
            let unrelated = world.diff_plugins("--prune -o json", &[plugin], &[function("new", json!({}))]);
            let unrelated = report(unrelated.says(1, &["is `blocked`"]), 1);
            assert_eq!(results(&unrelated), ["new changed", "f00 refusedAlready", "f01 refusedAlready"]);
            // An edit that mends nothing goes out on the last good revision.
            let edit = world.diff("", &[function("f00", json!({"image": "next"}))]).says(1, &["is `blocked`"]).stdout;
            assert!(edit.contains("\"next\"") && !edit.contains("paused") && !edit.contains("selector"), "{edit}");
            // The new Function gets the last good revision.
            let created = unrelated["functions"][0]["children"].to_string();
            assert!(!created.contains("paused") && !created.contains("\"no\""), "{created}");
        }
    });
}

#[test]
fn a_halted_revision_is_not_forecast_explained_or_captured() {
    let world = World::new("gate-halted");
    world.install(&good_change());
    let _operator = world.published_operator("--rollout-deadline 3s");
    world.with_kubelet(|| {
        world.start_fleet(2);
        let good = world.rollout_until(|state| state["phase"] == "complete" && state["stable"].is_string());
        world.install(&bad_change());
        world.rollout_until(|state| state["phase"] == "halted" && items(&state["inUse"]).is_empty());
        world.await_healthy(2);

        world.diff("", &[]).says(0, &["`halted`", "the revision that it has"]);
        let edit = world.diff_plugins("--prune", &[bad_change()], &[function("f01", json!({"image": "next"}))]);
        let edit = edit.says(1, &[]).stdout;
        assert!(edit.contains("\"next\"") && !edit.contains("nodeSelector"), "{edit}");

        let explained = world.cli("explain f01").ok();
        assert_holds(&explained, &[&text(&good["stable"])[..12], "change │       hostname: new"]);
        let case = tempfile::tempdir().unwrap();
        world.cli(&format!("plugin capture f01 --to {}", case.path().display())).ok();
        let expected = fs::read_to_string(case.path().join("expected.yaml")).unwrap();
        assert!(expected.contains("hostname: new") && !expected.contains("nodeSelector"), "{expected}");
    });
}

#[test]
fn prune_shows_what_deleting_a_plugin_does() {
    let world = World::new("gate-prune");
    let budget = fixture("examples/plugins/disruption-budget.yaml").remove(0);
    [&budget, &good_change()].into_iter().for_each(|plugin| world.install(plugin));
    let _operator = world.published_operator("");
    fleet(2).iter().for_each(|function| world.deploy(function));

    world.diff_plugins("", &[good_change()], &[]).ok();
    world.diff_plugins("--prune", &[good_change(), budget], &[]).ok();
    let pruned = world.diff_plugins("--prune", &[good_change()], &fleet(1)).says(1, &[]).stdout;
    let words = [
        "- PodDisruptionBudget <name> is deleted",
        "Plugins that are deleted: disruption-budget.",
        "2 change, 0 restart",
    ];
    assert_holds(&pruned, &words);
    assert_holds(
        &world.diff_plugins("--prune", &[], &[]).says(1, &[]).stdout,
        &["- spec.template.spec.hostname", "2 restart"],
    );
    // Without it, only the files' Functions are shown.
    world.diff_plugins("", &[bad_change()], &fleet(1)).says(1, &["may also reach 1 Functions"]);
}

#[test]
fn warnings_are_compared_and_an_old_refusal_fails_only_its_own_edit() {
    let world = World::new("gate-warnings");
    let rule = |name: &str, action: &str| {
        let rule = json!({"name": name, "expression": "object.metadata.name != 'f'", "action": action});
        plugin("rules", json!({"module": "builtin:policy", "config": {"rules": [rule]}}))
    };
    world.install(&rule("old", "warn"));
    let _operator = world.published_operator("");
    let needy = |image: &str| function("needy", json!({"secrets": ["absent"], "image": image}));
    world.deploy(&function("f", json!({})));
    world.apply(&[needy("a")]);
    world.status("needy", "SecretMissing");

    let forecast = world.diff_plugins("", &[rule("new", "warn")], &[]).ok();
    assert_holds(
        &forecast,
        &["? new warning: ", "`new`", "= ended warning: ", "`old`", "= stays refused (SecretMissing)"],
    );
    assert_holds(&forecast, &["0 are refused", "1 have new warnings, 1 stay refused"]);
    world.diff_plugins("--strict", &[rule("new", "warn")], &[]).says(2, &[]);
    world.diff_plugins("--strict", &[rule("old", "warn")], &[]).ok();
    let denied = world.diff_plugins("", &[rule("old", "deny")], &[]).says(2, &[]).stdout;
    assert!(denied.contains("1 are refused") && !denied.contains("blocks"), "{denied}");

    world.diff("", &[function("f", json!({"image": "next"})), needy("a")]).says(1, &[]);
    world.diff("", &[needy("b")]).says(2, &[]);
    world.diff("", &[]).says(2, &[]);
}

#[test]
fn one_pod_of_each_new_shape_is_tried() {
    let world = World::new("gate-pods");
    let _operator = world.published_operator("--allow-kind ServiceAccount");
    world.apply(&[function("other", json!({"image": "other"}))]);
    world.with_kubelet(|| {
        world.apply(&fleet(3));
        world.await_healthy(4);
    });
    world.kubectl("label namespace gate-pods pod-security.kubernetes.io/enforce=baseline");
    let pod_plugin = |pod: Value| [pod_plugin("change", pod)];

    let refused =
        eventually(|| world.diff_plugins("", &pod_plugin(json!({"hostPID": true})), &[]), |output| output.code == 2);
    assert_holds(&refused.stdout, &["! pods are refused: violates PodSecurity", "4 have pods that are refused"]);
    let added = json!([{"container": {"securityContext": {"capabilities": {"add": ["SYS_ADMIN"]}}}}]);
    let by_container = report(world.diff_plugins("-o json", &[patch_plugin("change", added)], &[]), 2);
    assert_holds(text(&by_container["functions"][2]["pods"]["message"]), &["container \"f02\""]);
    let no_account = world.diff_plugins("", &pod_plugin(json!({"serviceAccountName": "new"})), &[]).says(2, &[]);
    assert_holds(&no_account.stdout, &["service account gate-pods/new"]);
    let account = object("v1", "ServiceAccount", "new", json!({}));
    world.diff_plugins("", &pod_plugin(json!({"serviceAccountName": "new"})), &[account]).says(1, &[]);

    let (_kubeconfig, flag) = world.other_user("gate-reviewer", &[]);
    let as_reviewer = format!("{flag} -o json");
    let admitted = report(world.diff_plugins(&as_reviewer, &[good_change()], &[]), 1);
    assert!(items(&admitted["functions"]).iter().all(|one| one["pods"]["result"] == "admitted"), "{admitted}");
    let audit = world.cluster.audit("gate-reviewer");
    assert_eq!(
        audit.iter().filter(|event| event["verb"] == "create" && event["objectRef"]["resource"] == "pods").count(),
        2
    );
    world.other_user("gate-reviewer", &["pods"]);
    let unchecked = report(world.diff_plugins(&as_reviewer, &[good_change()], &[]), 1);
    assert_eq!(unchecked["summary"]["podsUnchecked"], 4);
    assert_holds(text(&unchecked["functions"][0]["pods"]["message"]), &["the right to create pods in `gate-pods`"]);
    world.diff_plugins(&format!("{as_reviewer} --strict"), &[good_change()], &[]).says(2, &[]);

    world.kubectl("create quota full --hard pods=4");
    world.until("quota/full", |quota| quota["status"]["used"]["pods"] == "4");
    assert_holds(
        &world.diff_plugins("", &[good_change()], &[]).says(2, &[]).stdout,
        &["pods are refused: exceeded quota"],
    );
    assert_eq!(items(&world.get("pods")["items"]).len(), 4);
}

#[test]
fn a_fleet_whose_values_differ_makes_a_short_comment() {
    let world = World::new("gate-comment");
    let _operator = world.published_operator("--allow-kind Secret");
    let of_team = |n: usize| {
        function(&format!("f{n}"), json!({"image": format!("i:{n}"), "labels": {"team": format!("t{}", n % 3)}}))
    };
    world.apply(&(0..30).map(of_team).collect::<Vec<_>>());
    (0..30).for_each(|n| world.applied(&format!("f{n}")));
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "${object.metadata.name}"}, "stringData": {"key": "hunter2"}});
    let plugins = [
        fixture("examples/plugins/tolerations.yaml").remove(0),
        fixture("examples/plugins/disruption-budget.yaml").remove(0),
        fixture("examples/plugins/mirror.yaml").remove(0),
        patch_plugin(
            "owner",
            json!([{"merge": {"metadata": {"labels": {"owner": "${object.spec.labels.team}"}}}}, {"add": secret}]),
        ),
    ];

    let comment = world.diff_plugins("-o markdown", &plugins, &[]).says(1, &[]).stdout;
    assert!(
        comment.starts_with("### fnsmith diff: changes\n\nOf 30 Functions, 30 change, 30 restart pods"),
        "{comment}"
    );
    assert_holds(
        &comment,
        &["<details><summary>30 Functions: ", "owner: <differs>", "and 8 more: \"t0\"", "and 25 more values"],
    );
    assert!(comment.lines().count() < 70 && !comment.contains("hunter2"), "{comment}");

    let varied = |n: usize| {
        function(
            &format!("g{n}"),
            json!({"environment": {format!("v{}", n % 5): "x"}, "limits": if n.is_multiple_of(2) { json!({"memory": "1Gi"}) } else { json!({}) }, "readOnlyRootFilesystem": n.is_multiple_of(3)}),
        )
    };
    let import = world.diff("-o markdown", &(0..30).map(varied).collect::<Vec<_>>()).says(1, &[]).stdout;
    assert!(import.lines().count() < 200 && import.contains("env[name=v4].value"), "{import}");

    let broken = world
        .diff_plugins("-o markdown", &[plugin("bad", json!({"module": "builtin:none"}))], &[])
        .says(2, &["does not load"]);
    assert_holds(&broken.stdout, &["### fnsmith diff: failed", "plugin `bad` does not load"]);
}

#[test]
fn a_function_in_a_namespace_that_the_same_change_makes_is_shown_as_unchecked() {
    let world = World::new("gate-namespace");
    let elsewhere = merged(function("f", json!({})), json!({"metadata": {"namespace": "gate-new"}}));
    world.diff("", std::slice::from_ref(&elsewhere)).says(2, &[]);
    let with_namespace = world.diff("", &[elsewhere, object("v1", "Namespace", "gate-new", json!({}))]).says(1, &[]);
    assert_holds(
        &with_namespace.stdout,
        &["+ Deployment f is created", "? pods not checked: the namespace `gate-new` is new"],
    );
}

#[test]
fn a_changed_object_among_the_files_brings_in_the_functions_that_look_it_up() {
    let world = World::new("gate-readers");
    let settings = |host: &str| object("v1", "ConfigMap", "settings", json!({"data": {"host": host}}));
    let patch = json!({"when": "object.metadata.name != 'f00'", "merge": {"spec": {"template": {"spec": {"hostname": "${lookup('v1', 'ConfigMap', 'settings').value().data.host}"}}}}});
    let lookups = json!([{"apiVersion": "v1", "kind": "ConfigMap"}]);
    world.apply(&[settings("old")]);
    world.install(&plugin(
        "host",
        json!({"module": "builtin:patch", "lookups": lookups, "config": {"patches": [patch]}}),
    ));
    let _operator = world.published_operator("");
    fleet(3).iter().for_each(|function| world.deploy(function));

    let with = |host: &str| world.diff("-o json --strict", &[function("f00", json!({})), settings(host)]);
    assert_eq!(results(&report(with("old"), 0)), ["f00 unchanged"]);
    assert_eq!(results(&report(with("new"), 1)), ["f00 unchanged", "f01 changed", "f02 changed"]);
}

#[test]
fn pods_that_are_refused_already_fail_only_their_own_edit() {
    let world = World::new("gate-old-pods");
    let _operator = world.published_operator("");
    let with_image =
        |image: &str| function("f", json!({"image": image, "annotations": {"com.openfaas.serviceaccount": "none"}}));
    world.apply(&[with_image("a")]);
    world.until("deploy/f", |deployment| deployment.to_string().contains("FailedCreate"));
    assert_holds(
        &world.diff_plugins("", &[good_change()], &[]).says(1, &[]).stdout,
        &["= pods stay refused", "1 stay refused"],
    );
    assert_holds(&world.diff("", &[with_image("b")]).says(2, &[]).stdout, &["! pods are refused"]);
}

#[test]
fn a_refusal_that_the_operator_does_not_share_is_not_taken_for_old() {
    let world = World::new("gate-own-refusal");
    let _operator = world.published_operator("");
    let large = [function("f", json!({"environment": {"a": "x".repeat(9000)}}))];
    world.deploy(&large[0]);
    world.diff("", &large).ok();
    let only_here = world.diff("--plugin-output-limit 8Ki", &large).says(2, &[]);
    assert_holds(&only_here.stdout, &["! refused", "8 KiB"]);
}

#[test]
fn files_that_could_not_be_applied_as_they_are_do_not_pass() {
    let world = World::new("gate-files");
    let _operator = world.published_operator("");
    let labelled = merged(function("f", json!({})), json!({"metadata": {"labels": {"team": "a b"}}}));
    world.diff("", &[labelled]).says(2, &["`a b` is no valid label value"]);
    world.diff_plugins("", &[pod_plugin("My_Plugin", json!({}))], &[]).says(2, &["cannot be the name of a ConfigMap"]);
    world.diff("", &[function("f", json!({})), function("f", json!({"image": "b"}))]).says(2, &["twice"]);
    let rivals = world.diff("-o json", &[function("f", json!({})), function("g", json!({"name": "f"}))]);
    assert_eq!(results(&report(rivals, 2)), ["f changed", "g refused"]);

    let namespace =
        |labels: Value| object("v1", "Namespace", &world.namespace, json!({"metadata": {"labels": labels}}));
    world.diff("--strict", &[function("f", json!({})), namespace(json!({}))]).says(1, &[]);
    let enforcing = namespace(json!({"pod-security.kubernetes.io/enforce": "restricted"}));
    let unchecked = world.diff("--strict", &[function("f", json!({})), enforcing]).says(2, &[]);
    assert_holds(&unchecked.stdout, &["? pods not checked", "what the files set in Namespace"]);
}

#[test]
fn a_deletion_is_shown_or_fails_the_diff_however_it_comes_about() {
    let world = World::new("gate-deletion");
    let budget = merged(
        fixture("examples/plugins/disruption-budget.yaml").remove(0),
        json!({"metadata": {"namespace": world.home}}),
    );
    world.install(&budget);
    let _operator = world.published_operator("");
    world.deploy(&function("f", json!({})));
    let turned_off = merged(budget, json!({"metadata": {"labels": {"fnsmith.dev/plugin": "false"}}}));
    assert_holds(&world.diff("", &[turned_off]).says(1, &[]).stdout, &["- PodDisruptionBudget f is deleted"]);

    let (_kubeconfig, as_reviewer) = world.other_user("gate-blind", &["poddisruptionbudgets"]);
    let unseen = world.diff_plugins(&format!("{as_reviewer} --prune"), &[], &[]).says(2, &["cannot be listed"]);
    assert_holds(&unseen.stdout, &["! unknown", "poddisruptionbudgets"]);
}

#[test]
fn any_edit_of_a_plugin_is_forecast_to_end_an_undo() {
    let world = World::new("gate-undo");
    let _operator = world.published_operator("");
    world.with_kubelet(|| {
        world.start_fleet(1);
        world.install(&good_change());
        world.rollout("status --watch").ok();
        world.rollout("undo").ok();
        world.rollout("status --watch");
        eventually(|| world.having("hostname"), Vec::is_empty);
    });
    assert_holds(&world.cli("doctor").stdout, &["are undone to"]);
    world.diff_plugins("", &[good_change()], &[]).says(0, &["`undone`"]);
    let mut commented = good_change();
    commented["data"]["plugin.yaml"] = format!("{}\n# again", text(&commented["data"]["plugin.yaml"])).into();
    assert_holds(&world.diff_plugins("", &[commented], &[]).says(1, &[]).stdout, &["+ spec.template.spec.hostname"]);
}

#[test]
fn an_edit_of_a_function_shows_what_its_trigger_gets() {
    let world = World::for_kubeless("gate-trigger");
    let _operator = world.published_operator("");
    let spec = json!({"spec": {"function-name": "f", "schedule": "* * * * *"}});
    world.apply(&[kubeless("f", json!({"timeout": "10"})), object("kubeless.io/v1beta1", "CronJobTrigger", "t", spec)]);
    world.until("cronjobs", |list| items(&list["items"]).len() == 1);
    let edit = world.diff("", &[kubeless("f", json!({"timeout": "20"}))]).says(1, &[]);
    assert_holds(&edit.stdout, &["CronJobTrigger gate-trigger/t", "~ CronJob"]);
}
