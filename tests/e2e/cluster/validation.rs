//! `render` refuses what the API server would, and nothing that it takes.
//!
//! FNSMITH_DRAWS and FNSMITH_SEED make a longer or another run.

use std::collections::BTreeMap;

use fnsmith_object::{Object, shape::Shape, validation::violations};
use serde_json::{Value, json};

use crate::{
    drawing::{CLUSTER_MATTERS, Dice, Drawer, Server, setting},
    support::*,
};

const KINDS: [&str; 10] = [
    "Deployment",
    "Deployment",
    "Deployment",
    "StatefulSet",
    "StatefulSet",
    "Service",
    "Service",
    "HorizontalPodAutoscaler",
    "PodDisruptionBudget",
    "ConfigMap",
];
const MUTANTS_OF_EACH: u64 = 25;

/// The server's refusal of the object, or else of the pod that it would make.
fn refusal(server: &Server, object: &Value) -> Option<String> {
    let stored = match server.send(object, |collection| collection.dry_run_create(object)) {
        Ok(stored) => stored,
        Err(refusal) => return Some(refusal),
    };
    let mut pod = merged(
        fnsmith_sdk::pod_template(&stored)?.clone(),
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}}),
    );
    let spec = pod["spec"].as_object_mut().unwrap();
    spec.retain(|key, _| !CLUSTER_MATTERS.contains(&key.as_str()));
    spec.insert("automountServiceAccountToken".into(), false.into());
    for claim in fnsmith_object::items(&stored.spec()["volumeClaimTemplates"]) {
        let volumes = fnsmith_sdk::list(&mut pod["spec"]["volumes"]);
        volumes.retain(|volume| volume["name"] != claim.name());
        volumes.push(json!({"name": claim.name(), "persistentVolumeClaim": {"claimName": "c"}}));
    }
    server.send(&pod, |collection| collection.dry_run_create(&pod)).err()
}

fn pointers(value: &Value, here: &str, all: &mut Vec<String>) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, field)| pointers(field, &format!("{here}/{}", key.replace('/', "~1")), all))
        }
        Value::Array(list) => {
            list.iter().enumerate().for_each(|(index, item)| pointers(item, &format!("{here}/{index}"), all))
        }
        _ => {}
    }
    if here.matches('/').count() > 1 && !["/metadata/name", "/metadata/namespace"].contains(&here) {
        all.push(here.into());
    }
}

/// Changes one value, key or item to something that a person might write.
fn mutate(object: &mut Value, dice: &mut Dice) {
    let long = "a".repeat(64);
    let words = [
        "", "a", "b", "A", "a b", " a", "a.b", "a_b", "-a", "a-", "1", "5%", "101%", "-1", "3", "1500m", "/a", "../a",
        "a/b", "x.io/y", "é", "None", &long,
    ];
    let mut all = Vec::new();
    pointers(object, "", &mut all);
    if all.is_empty() {
        return;
    }
    let target = object.pointer_mut(dice.pick(&all).as_str()).unwrap();
    match target {
        Value::String(text) => *text = (*dice.pick(&words)).into(),
        Value::Number(_) => *target = (*dice.pick(&[-1, 0, 1, 2, 101, 512, 4000, 65536])).into(),
        Value::Bool(flag) => *flag = !*flag,
        Value::Array(list) if list.is_empty() || dice.roll(2) == 0 => drop(list.pop()),
        Value::Array(list) => list.push(list[0].clone()),
        Value::Object(fields) if !fields.is_empty() => {
            let key = dice.pick(&fields.keys().cloned().collect::<Vec<_>>()).clone();
            let value = fields.remove(&key).unwrap();
            // Where the keys are a schema's, the shape's check refuses the new one.
            fields.extend((dice.roll(3) == 0).then(|| ((*dice.pick(&words)).to_owned(), value)));
        }
        _ => {}
    }
}

/// `None` if the host's check of shapes refuses it already.
fn is_refused_here(object: &Value) -> Option<Option<String>> {
    let shape = Shape::standard(object.api_version(), object.kind()).unwrap();
    let is_whole =
        shape.fit(&mut object.clone()).is_empty() && fnsmith_object::validation::repeated_item(object).is_none();
    is_whole.then(|| violations(object).first().map(|one| format!("{}: {}", one.path, one.cause)))
}

/// Another cluster would take these.
fn depends_on_the_cluster(object: &Value, refusal: &str) -> bool {
    let words = ["disallowed by cluster policy", "not configured", "failed to allocate", "provided port is"];
    // The server drops this field unless its feature gate is on.
    let is_gated = refusal.contains("valueFrom: Invalid value") && object.to_string().contains("fileKeyRef");
    is_gated || words.iter().any(|word| refusal.contains(word))
}

#[test]
fn mutated_objects_get_the_servers_verdict() {
    let world = World::new("validation");
    world.until("serviceaccount/default", Value::is_object);
    let server = Server::of(&world);
    let (mut counts, mut wrong) = (BTreeMap::<_, usize>::new(), BTreeMap::new());
    for index in 0..setting("FNSMITH_DRAWS", 200) {
        let mut drawer = Drawer { server: &server, dice: Dice::of_draw(index), slot: 60 + index % 40 };
        let kind = KINDS[index as usize % KINDS.len()];
        let drawn = server.complete(kind, "x", drawer.object(kind));
        let mut objects = vec![drawn.clone()];
        if let Some((valid, _)) = server.repair(drawn) {
            objects.push(valid.clone());
            for count in 0..MUTANTS_OF_EACH {
                let mut mutant = valid.clone();
                match count % 5 {
                    0 => mutant = server.complete(kind, "x", drawer.variation(kind, &valid)),
                    _ => mutate(&mut mutant, &mut drawer.dice),
                }
                objects.push(mutant);
            }
        }
        for object in objects {
            let Some(ours) = is_refused_here(&object) else { continue };
            let verdict = match (ours, refusal(&server, &object)) {
                (None, None) => "both take",
                (Some(_), Some(_)) => "both refuse",
                (None, Some(theirs)) if depends_on_the_cluster(&object, &theirs) => "depends on the cluster",
                (ours, theirs) => {
                    wrong.insert(format!("{kind}: here {ours:?}, on the server {theirs:.400?}"), index);
                    "wrong"
                }
            };
            *counts.entry(verdict).or_default() += 1;
        }
    }
    println!("{counts:?}");
    assert!(wrong.is_empty(), "with the numbers of their draws: {wrong:#?}");
    assert!(counts["both take"] > 500 && counts["both refuse"] > 500, "{counts:?}");
}
