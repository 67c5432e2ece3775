//! A change to an object that several Functions look up goes out as a plugin's does.

use fnsmith_object::{Object, text};
use serde_json::{Value, json};

use crate::support::*;

fn using(profiles: &str) -> Value {
    json!({"annotations": {"com.openfaas.profile": profiles}})
}

fn good() -> Value {
    json!({"dnsConfig": {"searches": ["example.com"]}})
}

/// The server takes the workload, and none of its pods.
fn bad() -> Value {
    json!({"runtimeClassName": "missing"})
}

#[test]
fn a_bad_profile_stops_at_its_canary_across_restarts_and_its_correction_goes_out_in_waves() {
    let world = World::new("bad-profile").with_own_profiles();
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-deadline 1h");
        world.set_profile("p", json!({"dnsPolicy": "Default"}));
        world.start_fleet_with(3, using("p"));
        eventually(|| world.lookup_records().len(), |count| *count == 1);
        world.rollout("status --watch").ok();

        // The change comes while no operator runs, and the next one dies with the canary in flight.
        operator.stop();
        world.set_profile("p", bad());
        world
            .rollout("status --watch --timeout 1s")
            .says(1, &["not taken up the latest change to Profile bad-profile/p"]);
        let operator = world.operator("--rollout-deadline 1h");
        eventually(|| world.having("runtimeClassName"), |names| *names == ["f00"]);
        drop(operator);
        let operator = world.operator("--rollout-deadline 4s");
        let status = world.rollout("status --watch").says(1, &[]).stdout;
        assert_holds(&status, &["Change to Profile/bad-profile/p: halted", "bad-profile/f00 (NotHealthy)"]);
        world.event(&["Warning RolloutHalted p:", "Profile bad-profile/p"]);
        eventually(|| world.having("dnsPolicy").len(), |back| *back == 3);

        // The halt outlasts a restart and the loss of its record, and Functions are made and repaired meanwhile.
        world.kubectl(&format!("delete configmaps -n {} -l fnsmith.dev/lookup", world.home));
        eventually(|| world.lookup_records().len(), |count| *count == 1);
        operator.stop();
        world.kubectl("annotate profile/p stamp=1");
        let _operator = world.operator("");
        world.deploy(&function("new", using("p")));
        world.kubectl("delete deploy/f02");
        world.await_healthy(4);
        assert_eq!(pod(&world.get("deploy/f02"))["dnsPolicy"], "Default");
        assert_eq!(world.reached("runtimeClassName"), ["f00"]);
        world.lookup_is("p", "halted");
        world.diff("", &[]).says(0, &["Profile/bad-profile/p is `halted`", "the version that it has"]);
        let unstaged =
            merged(world.get("profile/p"), json!({"metadata": {"annotations": {"fnsmith.dev/staging": "false"}}}));
        assert_holds(&world.diff("", &[unstaged]).says(2, &[]).stdout, &["runtimeClassName", "4 change"]);
        let explained = world.cli("explain f01 --path spec.dnsPolicy").ok();
        assert_holds(&explained, &["the version of Profile bad-profile/p", "profiles │       dnsPolicy: Default"]);
        let doctor = format!("doctor -n {} --operator-namespace {}", world.namespace, world.home);
        assert_holds(&run(&mut world.fnsmith(&doctor), "").stdout, &["the change to Profile bad-profile/p is halted"]);

        // It holds up neither a plugin nor its own correction.
        world.install(&good_change());
        eventually(|| world.having("hostname").len(), |count| *count == 4);
        world.set_profile("p", good());
        world.lookups_rest();
        assert_eq!((world.having("dnsConfig").len(), world.reached("runtimeClassName")), (4, vec!["f00".into()]));
    });
}

#[test]
fn a_halted_profile_whose_record_is_lost_spreads_no_further_than_the_budget() {
    let world = World::new("lost-record").with_own_profiles();
    world.with_kubelet(|| {
        let operator = world.operator("--rollout-deadline 4s");
        world.set_profile("p", json!({}));
        world.start_fleet_with(3, using("p"));
        world.set_profile("p", bad());
        world.lookup_is("p", "halted");
        eventually(|| world.having("runtimeClassName"), Vec::is_empty);
        world.await_healthy(3);
        operator.stop();
        world.kubectl(&format!("delete configmaps -n {} -l fnsmith.dev/lookup", world.home));

        let _operator = world.operator("--rollout-deadline 4s");
        world.rollout_until(|state| state["phase"] == "halted");
        world.status("f02", "RolloutPending");
        assert_eq!(world.reached("runtimeClassName"), ["f00"]);
        world.set_profile("p", good());
        eventually(|| world.having("dnsConfig").len(), |count| *count == 3);
        world.lookups_rest();
    });
}

#[test]
fn preflight_blocks_a_profile_until_a_person_says_otherwise() {
    let world = World::new("blocked-profile").with_own_profiles();
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        world.set_profile("p", json!({}));
        world.set_profile("q", json!({}));
        world.start_fleet_with(2, using("p,q"));
        world.set_profile("p", json!({"runtimeClassName": "Not Valid"}));
        let blocked = world.lookup_is("p", "blocked");
        assert_holds(text(&blocked["stuck"][0]["message"]), &["runtimeClassName", "plugin own-profiles"]);
        world.status("f00", "Applied");

        world.set_profile("q", good());
        world.lookup_is("q", "progressing");
        eventually(|| world.having("dnsConfig"), |names| *names == ["f00"]);
        world.rollout("abort").says(1, &["2 lookups have a rollout", "--lookup"]);
        world.rollout("abort --lookup profile/q").ok();
        eventually(|| world.having("dnsConfig"), Vec::is_empty);
        world.rollout("promote --lookup Profile/blocked-profile/q").ok();
        eventually(|| world.having("dnsConfig").len(), |count| *count == 2);
        world.set_profile("p", json!({}));
        world.lookups_rest();
    });
}

#[test]
fn a_lookup_may_tighten_a_policy_but_not_make_children_that_one_denies() {
    let world = World::new("denied-lookup");
    let read = |key: &str| format!("lookup('v1', 'ConfigMap', 'team').data.{key}.value()");
    let grants = json!([{"apiVersion": "v1", "kind": "ConfigMap"}]);
    let patches = json!([{"container": {"resources": {"limits": {"memory": format!("${{{}}}", read("memory"))}}}}]);
    let cap = format!("containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity({})))", read("cap"));
    let rules = json!([{"name": "cap", "expression": cap}]);
    world.install(&plugin(
        "size",
        json!({"module": "builtin:patch", "lookups": grants, "config": {"patches": patches}}),
    ));
    world.install(&plugin("cap", json!({"module": "builtin:policy", "lookups": grants, "config": {"rules": rules}})));
    let set = |memory: &str, cap: &str| {
        world.apply(&[object("v1", "ConfigMap", "team", json!({"data": {"memory": memory, "cap": cap}}))]);
    };
    world.with_kubelet(|| {
        let _operator = world.operator("");
        set("1Gi", "2Gi");
        world.start_fleet(2);
        set("4Gi", "2Gi");
        assert_holds(text(&world.lookup_is("team", "blocked")["stuck"][0]["message"]), &["the rule `cap`"]);
        world.status("f01", "Applied");
        set("1Gi", "512Mi");
        world.status("f01", "PolicyDenied");
        world.lookups_rest();
    });
}

#[test]
fn some_changes_apply_at_once_also_in_a_pause() {
    let world = World::new("at-once").with_own_profiles();
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 1h");
        world.rollout("pause").ok();
        // It heals.
        world.apply(&["a", "b"].map(|name| function(name, using("shared"))));
        for name in ["a", "b"] {
            world.status(name, "ProfileMissing");
        }
        world.set_profile("shared", json!({"runtimeClassName": "Not Valid"}));
        for name in ["a", "b"] {
            world.status(name, "Rejected");
        }
        world.lookups_rest();
        world.set_profile("shared", json!({}));
        world.await_healthy(2);
        world.lookups_rest();

        // It reaches one Function.
        world.set_profile("own", json!({}));
        world.deploy(&function("c", using("own")));
        world.set_profile("own", json!({"priorityClassName": "system-node-critical"}));
        eventually(|| world.having("priorityClassName"), |names| *names == ["c"]);

        // Any other waits, unless its owner says not to.
        world.set_profile("shared", good());
        world.lookup_is("shared", "paused");
        assert_eq!(world.having("dnsConfig"), [""; 0]);
        world.kubectl("annotate profile/shared fnsmith.dev/staging=false");
        eventually(|| world.having("dnsConfig").len(), |count| *count == 2);
        eventually(|| world.lookup_records(), Vec::is_empty);
    });
}

#[test]
fn two_changes_at_once_take_a_canary_each() {
    let world = World::new("two-profiles").with_own_profiles();
    world.with_kubelet(|| {
        let _operator = world.operator("--rollout-soak 2s --rollout-deadline 8s");
        world.set_profile("p", json!({}));
        world.set_profile("q", json!({}));
        world.start_fleet_with(3, using("p,q"));
        let profile = |name: &str, spec: Value| object("openfaas.com/v1", "Profile", name, json!({"spec": spec}));
        world.apply(&[profile("p", bad()), profile("q", good())]);
        world.lookup_is("p", "halted");
        eventually(
            || (world.having("dnsConfig").len(), world.having("runtimeClassName").len()),
            |counts| *counts == (3, 0),
        );
        world.await_healthy(3);
    });
}

#[test]
fn a_namespace_is_watched_by_its_name_and_only_while_it_is_read() {
    let world = World::new("labelled");
    let rbac = "rbac.authorization.k8s.io/v1";
    let rules = json!([{"apiGroups": [""], "resources": ["namespaces"], "resourceNames": [world.namespace], "verbs": ["list", "watch"]}]);
    let binding = json!({"roleRef": {"kind": "ClusterRole", "name": world.user}, "subjects": [{"kind": "User", "name": world.user}]});
    world.apply(&[
        object(rbac, "ClusterRole", &world.user, json!({"rules": rules})),
        object(rbac, "ClusterRoleBinding", &world.user, binding),
    ]);
    let settings = json!({"module": "builtin:patch", "match": {"namespaceSelector": {"matchLabels": {"tier": "prod"}}}, "config": {"patches": [
        {"merge": {"spec": {"template": {"spec": {"hostname": "${namespaceObject.metadata.labels.host}"}}}}},
        {"when": "has(container.imgae)", "container": {"tty": true}},
    ]}});
    world.install(&plugin("by-tier", settings));
    world.with_kubelet(|| {
        let mut command = world.operator_command("--rollout-soak 1h");
        let operator = world.launch(command.env("RUST_LOG", "info,fnsmith_cluster::cache=debug"));
        world.start_fleet(2);
        world.event(&["Warning PluginWarning by-tier:", "has no field `imgae`"]);
        world.kubectl("label namespace labelled tier=prod host=new");
        assert_holds(text(&world.lookup_is("labelled", "progressing")["waitsFor"]), &["canary labelled/f00"]);
        eventually(|| world.having("hostname"), |names| *names == ["f00"]);
        world.rollout("promote --all").ok();
        eventually(|| world.having("hostname").len(), |count| *count == 2);

        world.kubectl("delete functions.openfaas.com --all");
        operator.logged("nothing reads this kind, so its watch stops");
        assert_eq!(world.lookup_records(), [Value::Null; 0]);
        world.deploy(&function("again", json!({})));
        assert_eq!(
            world.deployments().iter().find(|one| one.name() == "again").map(|one| &pod(one)["hostname"]),
            Some(&json!("new"))
        );
    });
}
