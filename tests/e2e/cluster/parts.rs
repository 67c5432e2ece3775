//! A FunctionMesh and its parts, under the operator.

use fnsmith_object::{Object, items, text};
use serde_json::{Value, json};

use crate::support::*;

const MESH: &str = "functionmeshes/orders";
const PRICE: &str = "functions.compute.functionmesh.io/orders-price";

#[track_caller]
fn mesh_is(world: &World, reason: &str) -> String {
    text(&world.condition(MESH, "Ready", |ready| ready["condition"] == reason)["action"]).into()
}

fn with_sink(change: Value) -> Value {
    let mut mesh = pipeline();
    fnsmith_sdk::merge(&mut mesh["spec"]["sinks"][0], &change);
    mesh
}

#[test]
fn a_mesh_keeps_its_parts_and_sums_up_their_status() {
    let world = World::for_mesh("mesh-parts");
    let first = world.diff("", &[pipeline()]).says(1, &[]).stdout;
    assert_holds(
        &first,
        &[
            "FunctionMesh mesh-parts/orders",
            "+ Sink orders-ledger is created",
            "+ StatefulSet orders-ledger-sink is created",
        ],
    );
    let _operator = world.operator("");
    world.apply(&[pipeline()]);
    mesh_is(&world, "PartNotReady");
    world.with_kubelet(|| {
        mesh_is(&world, "Applied");
        let status = world.get(MESH)["status"].take();
        assert_eq!(status["condition"], json!({"condition": "MeshReady", "status": "True", "action": "NoAction"}));
        assert_eq!(status["sinkConditions"]["ledger"]["status"], "True");

        // The Function has an autoscaler, and the Sink has none.
        world.kubectl(&format!("scale {PRICE} sinks/orders-ledger --replicas 2"));
        world.event(&["DriftRepaired orders:", "Sink"]);
        world.until("sts/orders-price-function", |set| set.replicas() == Some(2) && is_rolled_out(set));
        world.until("sts/orders-ledger-sink", |set| set.replicas() == Some(1) && is_rolled_out(set));
        mesh_is(&world, "Applied");
        let writes = world.settle();
        assert_holds(&world.diff("", &[]).ok(), &["Of 4 Functions, 0 change"]);
        let edit = world.diff("", &[with_sink(json!({"image": "new"}))]).says(1, &[]).stdout;
        assert_holds(
            &edit,
            &["Sink mesh-parts/orders-ledger (pods restart)", "Of 4 Functions, 2 change, 1 restart pods"],
        );
        assert_eq!(world.writes().len(), writes);

        // A map that is emptied stays a map.
        world.apply(&[with_sink(json!({"pod": {"labels": {"a/b": "c"}}}))]);
        world.until("sinks/orders-ledger", |sink| sink.spec()["pod"]["labels"]["a/b"] == "c");
        let emptied = [with_sink(json!({"pod": {"labels": {}}, "sinkConfig": {"table": null}}))];
        assert_holds(&world.diff("", &emptied).says(1, &[]).stdout, &["- spec.sinkConfig.table", "0 are refused"]);
        world.apply(&emptied);
        mesh_is(&world, "Applied");
        let sink = world.get("sinks/orders-ledger");
        assert_eq!([&sink.spec()["pod"], &sink.spec()["sinkConfig"]], [&json!({"labels": {}}), &json!({})]);

        world.apply(&[with_sink(json!({"input": {"topics": ["a/b"]}}))]);
        assert_holds(
            &mesh_is(&world, "PartStalled"),
            &["its Sink `orders-ledger` is stalled", "`a/b` is no topic name"],
        );
        assert!(is_rolled_out(&world.get("sts/orders-ledger-sink")));

        world.apply(&[merged(pipeline(), json!({"spec": {"sinks": null}}))]);
        mesh_is(&world, "Applied");
        world.until("sts/orders-ledger-sink", Value::is_null);
        assert_eq!(world.get(MESH)["status"].get("sinkConditions"), None);
    });
}

/// It changes only what the mesh writes, and no part's own render.
fn on_mesh(patch: Value) -> Value {
    let matching = json!({"kinds": ["compute.functionmesh.io/FunctionMesh"]});
    plugin("change", json!({"module": "builtin:patch", "match": matching, "config": {"patches": [patch]}}))
}

#[test]
fn a_revision_that_reaches_pods_through_a_mesh_is_staged_too() {
    let world = World::for_mesh("mesh-waves");
    let _operator = world.operator("--rollout-deadline 8s");
    let only_sink = json!({"spec": {"sources": null, "functions": null}});
    let meshes =
        ["a", "orders"].map(|name| merged(merged(pipeline(), only_sink.clone()), json!({"metadata": {"name": name}})));
    let sink_patch = |spec: Value| on_mesh(json!({"target": {"kind": "Sink"}, "merge": {"spec": spec}}));
    let generations = || Vec::from_iter(items(&world.get("sts")["items"]).iter().filter_map(Object::generation));
    world.with_kubelet(|| {
        world.apply(&meshes);
        mesh_is(&world, "Applied");
        world.until("sts/a-ledger-sink", is_rolled_out);

        let rename = json!({"target": {"kind": "Sink"}, "merge": {"metadata": {"name": "${resource.metadata.name}2"}}});
        for (change, cause) in
            [(on_mesh(rename), "would be deleted"), (sink_patch(json!({"className": ""})), "would be refused")]
        {
            world.install(&change);
            world.rollout_until(|state| state["phase"] == "blocked" && state.to_string().contains(cause));
        }
        assert_eq!(generations(), [1, 1]);

        world.install(&sink_patch(json!({"pod": {"nodeSelector": {"no": "node"}}})));
        world.rollout_until(|state| state["phase"] == "halted");
        eventually(generations, |generations| generations.contains(&3));
        assert!(generations().contains(&1));

        world.install(&sink_patch(json!({"image": "new"})));
        world.until("sts/a-ledger-sink", |set| container(set)["image"] == "new");
        world.until("sts/orders-ledger-sink", |set| container(set)["image"] == "new");
        let state = world.rollout_until(|state| state["phase"] == "complete");
        assert_eq!(state["candidate"], Value::Null, "{state}");
    });
}

#[test]
fn a_cycle_is_refused_before_any_of_it_exists() {
    let world = World::new("cycle");
    let name = "${object.metadata.name}x";
    let copy = json!({"apiVersion": "openfaas.com/v1", "kind": "Function", "metadata": {"name": name}, "spec": {"name": name, "image": IMAGE}});
    world.install(&patch_plugin("copier", json!([{"add": copy}])));
    let _operator = world.operator("--allow-kind openfaas.com/Function");
    world.apply(&[function("f", json!({}))]);
    assert_holds(&world.status("f", "RenderCycle"), &["Function `f` makes Function `fx`"]);
    assert_eq!(world.kubectl("get functions.openfaas.com,deployments -o name"), "function.openfaas.com/f\n");
}
