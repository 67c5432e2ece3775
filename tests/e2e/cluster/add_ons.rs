//! Children that add-ons serve. Each test has a kind `Gadget` of its own, whose controller it plays.

use fnsmith_object::{Object, items, text};
use serde_json::{Value, json};

use crate::support::*;

struct AddOn<'a> {
    world: &'a World,
    group: String,
}

impl<'a> AddOn<'a> {
    fn of(world: &'a World) -> Self {
        Self { world, group: format!("{}.example", world.namespace) }
    }

    fn installed(self) -> Self {
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let version =
            json!({"name": "v1", "served": true, "storage": true, "subresources": {"status": {}}, "schema": schema});
        let names = json!({"kind": "Gadget", "plural": "gadgets"});
        let spec = json!({"group": self.group, "scope": "Namespaced", "names": names, "versions": [version]});
        let name = format!("gadgets.{}", self.group);
        self.world.apply(&[object(
            "apiextensions.k8s.io/v1",
            "CustomResourceDefinition",
            &name,
            json!({"spec": spec}),
        )]);
        self.world.cluster.await_definitions();
        self
    }

    fn flag(&self) -> String {
        format!("--allow-kind {}/Gadget", self.group)
    }

    fn name(&self, name: &str) -> String {
        format!("gadgets.{}/{name}", self.group)
    }

    /// It gives each Function a Gadget, with the annotation `fnsmith.dev/TREATMENT`.
    fn plugin(&self, treatment: Option<&str>, spec: Value) -> Value {
        let annotations: Value = treatment.iter().map(|word| (format!("fnsmith.dev/{word}"), "true")).collect();
        let metadata = json!({"annotations": annotations});
        let gadget =
            json!({"apiVersion": format!("{}/v1", self.group), "kind": "Gadget", "metadata": metadata, "spec": spec});
        patch_plugin("gadget", json!([{"add": gadget}]))
    }

    #[track_caller]
    fn report(&self, name: &str, status: Value) {
        self.world.until(&self.name(name), Value::is_object);
        self.world.patch(&format!("{} --subresource status", self.name(name)), json!({"status": status}));
    }
}

fn conditions(kind: &str, status: &str) -> Value {
    json!({"conditions": [{"type": kind, "status": status, "reason": "Broken", "message": "no such store"}]})
}

fn remove_plugin(world: &World, name: &str) {
    world.kubectl(&format!("delete configmap {name} -n {}", world.home));
}

#[test]
fn an_optional_child_holds_up_nothing_and_comes_once_it_can() {
    let world = World::new("optional");
    let add_on = AddOn::of(&world);
    world.install(&add_on.plugin(Some("optional"), json!({})));
    let _operator = world.published_operator(&add_on.flag());
    let forecast = world.diff("", &[function("f", json!({}))]).says(1, &[]).stdout;
    assert_holds(&forecast, &["an optional child is left out", "Deployment"]);
    world.deploy(&function("f", json!({})));
    world.event(&["Warning PluginWarning f:", "an optional child is left out", "does not serve"]);
    world.deploy(&function("f", json!({"image": "hotfix"})));
    assert_eq!(container(&world.get("deploy/f"))["image"], "hotfix");
    assert_holds(&world.cli("doctor").stdout, &["without its optional Gadget"]);
    world.diff("--strict", &[]).ok();

    let add_on = add_on.installed();
    world.until(&add_on.name("f"), Value::is_object);
    world.apply(&[object(&format!("{}/v1", add_on.group), "Gadget", "g", json!({"spec": {"mine": true}}))]);
    world.deploy(&function("g", json!({})));
    world.event(&["Warning PluginWarning g:", "an optional child is left out", "already exists"]);
    assert_eq!(world.get(&add_on.name("g"))["spec"], json!({"mine": true}));
    world.kubectl(&format!("delete {}", add_on.name("g")));
    world.until(&add_on.name("g"), |gadget| gadget.controller().is_some());
}

#[test]
fn a_prerequisite_is_written_while_its_secret_is_missing_unless_a_policy_denies_it() {
    let world = World::new("prerequisite");
    let add_on = AddOn::of(&world).installed();
    world.install(&add_on.plugin(Some("prerequisite"), json!({"target": "${object.spec.secrets[0]}"})));
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount"});
    world.install(&patch_plugin("account", json!([{"add": account}])));
    let rule =
        json!({"name": "own", "expression": "resources.all(r, r.kind != 'Gadget' || r.spec.target != 'theirs')"});
    world.install(&plugin("rules", json!({"module": "builtin:policy", "config": {"rules": [rule]}})));
    let _operator = world.published_operator(&format!("{} --allow-kind ServiceAccount", add_on.flag()));
    let needing = |name: &str, secret: &str| function(name, json!({"secrets": [secret]}));
    assert_holds(&world.diff("", &[needing("f", "mine")]).says(1, &[]).stdout, &["Gadget", "only its prerequisites"]);

    world.apply(&[needing("f", "mine"), needing("g", "theirs")]);
    add_on.report("f", conditions("Ready", "False"));
    world.event(&["Warning ChildNotReady f:", "no such store"]);
    assert_holds(&world.status("g", "SecretMissing"), &["`own`"]);
    assert!([world.get(&add_on.name("g")), world.get("deploy/f"), world.get("sa/f")].iter().all(Value::is_null));
    add_on.report("f", conditions("Ready", "True"));
    world.apply(&[object("v1", "Secret", "mine", json!({}))]);
    world.applied("f");
    let writes: Vec<_> = world.writes().into_iter().filter(|write| !write.contains("dryRun")).collect();
    let position = |what: &str| writes.iter().position(|write| write.contains(what)).unwrap();
    assert!(position("/serviceaccounts/f") < position("/deployments/f"), "{writes:#?}");

    // The pods that run go on being repaired, and the newer prerequisite stays.
    world.apply(&[needing("f", "next")]);
    world.until(&add_on.name("f"), |gadget| gadget["spec"]["target"] == "next");
    world.kubectl("delete svc/f");
    world.until("svc/f", Value::is_object);
    world.settle();
    assert_eq!(world.get(&add_on.name("f")).generation(), Some(2));
}

#[test]
fn a_kept_child_outlives_its_plugin_and_its_function_and_is_taken_back() {
    let world = World::new("keep");
    let add_on = AddOn::of(&world).installed();
    let (name, keeping) = (add_on.name("f"), add_on.plugin(Some("keep"), json!({"size": 1})));
    world.install(&add_on.plugin(None, json!({"size": 1})));
    let _operator = world.published_operator(&format!("{} --no-staging", add_on.flag()));
    world.deploy(&function("f", json!({})));
    let uid = world.get(&name).uid().to_owned();
    assert_holds(
        &world.diff_plugins("", std::slice::from_ref(&keeping), &[]).says(1, &[]).stdout,
        &["fnsmith.dev/keep"],
    );
    world.install(&keeping);
    world.until(&name, |gadget| gadget.controller().is_none());
    world.patch(&name, json!({"spec": {"size": 2}}));
    world.event(&["Warning DriftRepaired f:", "Gadget"]);
    add_on.report("f", conditions("Ready", "False"));
    world.with_kubelet(|| drop(world.status("f", "ChildNotReady")));

    remove_plugin(&world, "gadget");
    world.applied("f");
    world.diff("", &[]).ok();
    world.kubectl("delete functions.openfaas.com/f --cascade=foreground");
    world.install(&keeping);
    let thief = merged(
        function("g", json!({"name": "f"})),
        json!({"metadata": {"annotations": {"fnsmith.dev/adopt": "true"}}}),
    );
    world.apply(&[thief]);
    assert_holds(&world.status("g", "ResourceExists"), &["kept for another Function"]);
    world.kubectl("delete functions.openfaas.com/g");
    world.apply(&[function("f", json!({}))]);
    world.event(&["Normal TookOver f:", "Gadget"]);
    world.with_kubelet(|| drop(world.status("f", "ChildNotReady")));
    let settled = world.settle();
    assert_eq!((world.get(&name).uid(), world.settle()), (uid.as_str(), settled));
}

#[test]
fn a_child_that_starts_to_fail_halts_a_revision_and_one_that_failed_before_does_not() {
    let world = World::new("failing-child");
    let add_on = AddOn::of(&world).installed();
    world.install(&add_on.plugin(None, json!({"version": 1})));
    world.with_kubelet(|| {
        let operator = world.operator(&format!("{} --rollout-deadline 1h", add_on.flag()));
        world.start_fleet(2);
        add_on.report("f00", json!({"parents": [conditions("ResolvedRefs", "False")]}));
        assert_holds(&world.status("f00", "ChildNotReady"), &["Gadget", "ResolvedRefs=False", "no such store"]);
        assert_holds(&world.cli("doctor f00").says(1, &[]).stdout, &["ResolvedRefs=False"]);
        world.install(&add_on.plugin(None, json!({"version": 2})));
        world.rollout("status --watch").ok();
        add_on.report("f00", json!({"parents": null}));
        world.status("f00", "Applied");

        operator.stop();
        let operator = world.operator(&format!("{} --rollout-soak 1h", add_on.flag()));
        world.install(&add_on.plugin(None, json!({"version": 3})));
        world.until(&add_on.name("f00"), |gadget| gadget["spec"]["version"] == 3);
        add_on.report("f00", conditions("Ready", "False"));
        world.rollout_waits_for("a child to recover");
        operator.stop();
        let operator = world.operator(&format!("{} --rollout-deadline 4s", add_on.flag()));
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["halted", "f00 (ChildNotReady)"]);
        world.until(&add_on.name("f00"), |gadget| gadget["spec"]["version"] == 2);
        assert_eq!(world.get(&add_on.name("f01")).generation(), Some(2));

        // With the plugin and the kind both gone, nothing else would tell.
        operator.stop();
        remove_plugin(&world, "gadget");
        let _operator = world.operator("--no-staging");
        let words = "is of a kind that is no longer allowed";
        eventually(|| world.cli("doctor"), |output| output.code == 1 && output.stdout.contains(words));
    });
}

#[test]
fn a_workload_whose_scaler_is_pruned_goes_to_its_floor() {
    let world = World::new("unscaled");
    let add_on = AddOn::of(&world).installed();
    let spec = json!({"scaleTargetRef": {"name": "${resource.metadata.name}"}});
    let gadget = json!({"apiVersion": format!("{}/v1", add_on.group), "kind": "Gadget", "spec": spec});
    let when = "'queue' in object.spec.?annotations.orValue({})";
    world.install(&patch_plugin("gadget", json!([{"when": when, "add": gadget}])));
    let with_floor = |name: &str, floor: &str| function(name, json!({"labels": {"com.openfaas.scale.min": floor}}));
    let scaled = |name: &str| merged(with_floor(name, "2"), json!({"spec": {"annotations": {"queue": "q"}}}));
    let replicas = |name: &str| world.get(&format!("deploy/{name}")).replicas().unwrap();
    world.with_kubelet(|| {
        let _operator = world.published_operator(&add_on.flag());
        for (name, count) in [("edited", 0), ("asleep", 0), ("busy", 3)] {
            world.deploy(&scaled(name));
            world.kubectl(&format!("scale deploy/{name} --replicas {count}"));
        }
        world.await_healthy(3);
        assert_holds(&world.diff("", &[with_floor("edited", "3")]).says(1, &[]).stdout, &["spec.replicas"]);
        world.deploy(&with_floor("edited", "3"));
        assert_eq!((replicas("edited"), world.get(&add_on.name("edited"))), (3, Value::Null));
        remove_plugin(&world, "gadget");
        world.rollout("status --watch").ok();
        eventually(|| ["asleep", "busy"].map(replicas), |counts| *counts == [2, 2]);
        world.event(&["Normal Unscaled edited:"]);
        world.event(&["Normal Unscaled asleep:"]);
        world.kubectl("scale deploy/asleep --replicas 0");
        world.status("asleep", "Idle");
    });
}

#[test]
fn a_claim_that_an_edit_drops_stays_while_an_old_pod_mounts_it() {
    let world = World::new("mounted");
    let when = "'disk' in object.spec.?annotations.orValue({})";
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": "f"}}]);
    let patches = json!([
        {"when": when, "add": {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "spec": spec}},
        {"when": when, "merge": {"spec": {"template": {"spec": {"volumes": volumes}}}}},
    ]);
    world.install(&patch_plugin("data", patches));
    let _operator = world.operator("--allow-kind PersistentVolumeClaim");
    world.deploy(&function("f", json!({"annotations": {"disk": "1"}})));
    eventually(|| world.ready_pods(), |count| *count == 1);
    world.await_healthy(1);
    world.deploy(&function("f", json!({})));
    world.settle();
    assert!(world.get("pvc/f").is_object() && !world.get("pvc/f").is_being_deleted());
    world.with_kubelet(|| world.event(&["Normal Pruned f:", "PersistentVolumeClaim"]));
}

#[test]
fn a_shared_name_is_caught_before_any_write_and_a_swap_of_names_gets_through() {
    let world = World::new("shared-name");
    let shared = |annotations: Value| {
        let metadata = json!({"name": "shared", "annotations": annotations});
        patch_plugin("shared", json!([{"add": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}}]))
    };
    world.with_kubelet(|| {
        let _operator = world.operator("");
        world.start_fleet(2);
        assert_holds(&world.diff_plugins("", &[shared(json!({}))], &[]).says(2, &[]).stdout, &["cannot share"]);
        world.install(&shared(json!({})));
        assert_holds(&world.rollout("status --watch").says(1, &[]).stdout, &["blocked", "cannot share an object"]);
        assert!(world.get("configmap/shared").is_null());
        let optional = shared(json!({"fnsmith.dev/optional": "true"}));
        let offline = offline("render", &fleet(2), std::slice::from_ref(&optional)).says(0, &["left out"]);
        assert_eq!(documents(&offline.stdout).iter().filter(|one| one.name() == "shared").count(), 1);
        world.install(&optional);
        world.rollout("status --watch").ok();

        let uids = || Vec::from_iter(world.deployments().iter().map(|one| one.uid().to_owned()));
        let (before, swapped) =
            (uids(), [function("f00", json!({"name": "f01"})), function("f01", json!({"name": "f00"}))]);
        world.diff("", &swapped[..1]).says(2, &[]);
        world.diff("", &swapped).says(1, &[]);
        world.apply(&swapped[..1]);
        world.status("f00", "ResourceExists");
        world.apply(&swapped[1..]);
        for name in ["f00", "f01"] {
            world.status(name, "Applied");
        }
        let children = world.get("deploy,svc");
        let owners =
            items(&children["items"]).iter().map(|child| text(&child["metadata"]["ownerReferences"][0]["name"]));
        assert_eq!(Vec::from_iter(owners), ["f01", "f00", "f01", "f00"]);
        assert_eq!(uids(), before);
        world.diff("", &swapped).ok();
    });
}
