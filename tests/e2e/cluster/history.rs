//! A child that was edited into a state equals one that was created in it.
//!
//! FNSMITH_DRAWS and FNSMITH_SEED make a longer or another run, FNSMITH_FIRST_DRAW repeats a part
//! of one, and FNSMITH_KIND keeps it to one kind.

use std::collections::BTreeMap;

use fnsmith_object::{Object, compare::differences, items, text};
use serde_json::{Value, json};

use crate::{
    drawing::{Coverage, Dice, Drawer, Server, setting},
    support::*,
};

/// Each as often as it is drawn.
const KINDS: &str = "Service Deployment Service StatefulSet Service Deployment Service HorizontalPodAutoscaler \
    Service ConfigMap PodDisruptionBudget NetworkPolicy DaemonSet CronJob Job Ingress PersistentVolumeClaim \
    ServiceAccount Secret StatefulSet";
const ALLOW: &str = "--allow-kind apps/DaemonSet,batch/CronJob,batch/Job,networking.k8s.io/Ingress,\
    networking.k8s.io/NetworkPolicy,PersistentVolumeClaim,ServiceAccount,Secret";
/// So many draws have node ports to themselves, among those that the server does not hand out.
const BATCH: u64 = 40;

/// A child as it is rendered, and as the server would create it.
type State = (Value, Value);

struct Draw {
    name: String,
    first: State,
    second: State,
}

fn draw(server: &Server, index: u64, kind: &str) -> Draw {
    let name = format!("d{index}");
    let mut drawer = Drawer { server, dice: Dice::of_draw(index), slot: index % BATCH };
    let valid = |drawn: Value| server.repair(server.complete(kind, &name, drawn));
    let first = (0..200).find_map(|_| valid(drawer.object(kind))).expect(kind);
    let is_unrelated = drawer.dice.roll(5) == 0;
    let mut next = || if is_unrelated { drawer.object(kind) } else { drawer.variation(kind, &first.0) };
    let second = (0..200).find_map(|_| valid(next())).expect(kind);
    Draw { name, first, second }
}

/// The object less what the server assigns where `rendered` leaves that open, and what controllers own.
fn comparable(stored: &Value, rendered: &Value) -> Value {
    let mut object: Value = serde_json::from_str(&stored.to_string().replace(stored.uid(), "uid")).unwrap();
    let mut annotations = object.annotations().as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| !key.contains(['/', '.']));
    object["metadata"] = json!({"labels": object.labels(), "annotations": annotations});
    object["status"] = Value::Null;
    if object.kind() != "Service" {
        return object;
    }
    let assigned = |value: Option<&mut Value>, wanted: &Value| {
        if let Some(value) = value.filter(|value| *value != wanted && *value != "None") {
            *value = json!("assigned");
        }
    };
    let wanted = rendered.spec();
    assigned(object.pointer_mut("/spec/clusterIP"), &wanted["clusterIP"]);
    let is_chosen = |port: &Value| port.as_u64().is_some_and(|port| port > 0);
    for index in 0..2 {
        assigned(object.pointer_mut(&format!("/spec/clusterIPs/{index}")), &wanted["clusterIPs"][index]);
    }
    let node_ports = (0..items(&wanted["ports"]).len()).map(|index| format!("/spec/ports/{index}/nodePort"));
    for pointer in node_ports.chain(["/spec/healthCheckNodePort".into()]) {
        if !rendered.pointer(&pointer).is_some_and(is_chosen) {
            assigned(object.pointer_mut(&pointer), &Value::Null);
        }
    }
    object
}

/// Waits until the operator has seen each Function, and gives their `Ready` conditions by name.
fn apply(world: &World, server: &Server, functions: &[Value]) -> BTreeMap<String, Value> {
    for function in functions {
        server.send(function, |collection| collection.apply(function)).unwrap();
    }
    let seen = |function: &Value| function.observed_generation() == function.generation();
    let list = world.until("functions.kubeless.io", |list| items(&list["items"]).iter().all(seen));
    items(&list["items"]).iter().map(|one| (one.name().into(), one.condition("Ready").unwrap().clone())).collect()
}

fn children(server: &Server, draws: &[Draw]) -> Vec<Value> {
    draws.iter().filter_map(|draw| server.send(&draw.first.0, |collection| collection.get(&draw.name)).ok()).collect()
}

fn diff(world: &World, functions: &[Value]) -> String {
    let output = world.diff(ALLOW, functions);
    output.stdout + &output.stderr
}

/// What is wrong with the child that went from the draw's first state to its second.
fn faults(draw: &Draw, ready: &Value, live: &Value) -> Vec<String> {
    let (rendered, fresh) = &draw.second;
    if ready["reason"] != "ImmutableField" {
        let mut faults = differing(&comparable(fresh, rendered), &comparable(live, rendered));
        faults.extend((ready["status"] == "False" && ready["reason"] == "Rejected").then(|| ready.to_string()));
        return faults;
    }
    // The message must name a field in which the two states really differ.
    let states = [&draw.first, &draw.second].map(|(rendered, fresh)| comparable(fresh, rendered));
    let is_named = differences(&states[0], &states[1]).iter().any(|difference| {
        let path = difference.path.to_string();
        let depth = if path.starts_with("spec") { 2 } else { 1 };
        text(&ready["message"]).contains(&path.split(['.', '[']).take(depth).collect::<Vec<_>>().join("."))
    });
    let mut faults = differing(&states[0], &comparable(live, &draw.first.0));
    faults.extend((!is_named).then(|| format!("no changed field is named: {}", ready["message"])));
    faults
}

/// Whether the workload had pods, and its controller replaces them.
fn replaces_pods(old: &Value, new: &Value) -> bool {
    let is_held = new.spec()["paused"] == true || new.spec()["updateStrategy"]["type"] == "OnDelete";
    old.spec()["template"] != new.spec()["template"] && old.spec()["replicas"] != 0 && !is_held
}

/// Gives the faults, and the number of draws that met an immutable field.
fn run_batch(world: &World, server: &Server, draws: &[Draw]) -> (Vec<String>, usize) {
    let functions = |state: fn(&Draw) -> &State| -> Vec<_> {
        let spec = |draw: &Draw| json!({"spec": {"children": [state(draw).0]}});
        draws.iter().map(|draw| object("kubeless.io/v1beta1", "Function", &draw.name, spec(draw))).collect()
    };
    let created = apply(world, server, &functions(|draw| &draw.first));
    let before = children(server, draws);
    assert_eq!(before.len(), draws.len(), "{created:#?}");
    let second = functions(|draw| &draw.second);
    let forecast = diff(world, &second);
    let ready = apply(world, server, &second);
    let after = children(server, draws);

    let mut found = Vec::new();
    for (draw, live) in draws.iter().zip(&after) {
        let faults = faults(draw, &ready[&draw.name], live);
        if !faults.is_empty() {
            let edit = differing(&draw.first.0, &draw.second.0);
            found.push(format!("{} {}\n  fresh -> live: {faults:#?}\n  edit: {edit:#?}", live.kind(), draw.name));
        }
    }
    let immutable = ready.values().filter(|ready| ready["reason"] == "ImmutableField").count();
    let restarts = before.iter().zip(&after).filter(|(old, new)| replaces_pods(old, new)).count();
    let tally = format!("{restarts} restart pods, 0 are refused, {immutable} hit an immutable field");
    if !forecast.contains(&tally) {
        let refusals: Vec<_> = ready.values().map(|ready| text(&ready["message"])).collect();
        found.push(format!("`diff` did not foresee that {tally}:\n{forecast}\n{refusals:#?}"));
    }
    let afterwards = diff(world, &second);
    let known = if immutable > 0 { format!(", {immutable} stay refused") } else { String::new() };
    if !afterwards.contains(&format!(" 0 change, 0 restart pods, 0 are refused, 0 hit an immutable field{known}.")) {
        found.push(format!("`diff` still sees changes:\n{afterwards}"));
    }
    // The next batch needs the addresses and node ports at once. The collector may be first.
    for object in second.iter().chain(&after) {
        let _ = server.send(object, |collection| collection.delete(object.name()));
    }
    (found, immutable)
}

#[test]
fn an_edited_child_equals_a_new_one_or_the_function_names_the_field() {
    let flags = "--feature-gates ImageVolume=true --service-cluster-ip-range 10.96.0.0/16,fd00::/108";
    let world = World::on(Cluster::start("", "kubeless", flags), "history");
    world.install(&module_plugin("verbatim", json!({"replaces": "kubeless"}), &module("fnsmith-test-verbatim")));
    let _operator = world.operator(ALLOW);
    let server = Server::of(&world);
    let kinds = std::env::var("FNSMITH_KIND").unwrap_or(KINDS.into());
    let kinds: Vec<_> = kinds.split_whitespace().collect();

    let indexes: Vec<_> = (setting("FNSMITH_FIRST_DRAW", 0)..setting("FNSMITH_DRAWS", 120)).collect();
    let (mut faults, mut immutable, mut coverage) = (Vec::new(), 0, Coverage::default());
    for batch in indexes.chunks(BATCH as usize) {
        let draws: Vec<_> =
            batch.iter().map(|&index| draw(&server, index, kinds[index as usize % kinds.len()])).collect();
        for (rendered, _) in draws.iter().flat_map(|draw| [&draw.first, &draw.second]) {
            coverage.note(rendered);
        }
        let (found, refused) = run_batch(&world, &server, &draws);
        faults.extend(found);
        immutable += refused;
    }
    coverage.print(&server, &kinds);
    eprintln!("{immutable} of {} draws met an immutable field", indexes.len());
    assert!(faults.is_empty(), "{} faults:\n{}", faults.len(), faults.join("\n"));
    assert!(immutable < indexes.len(), "no draw was applied");
}
