//! The merge, against Kubernetes's schema and against `kubectl patch`.
//!
//! FNSMITH_DRAWS and FNSMITH_SEED make a longer or another run.

use fnsmith_object::{compare::differences, items, text};
use fnsmith_sdk::Schema;
use serde_json::{Value, json};

use crate::{
    drawing::{Dice, Drawer, Server, setting},
    support::*,
};

const KINDS: &str = "ConfigMap CronJob DaemonSet Deployment HorizontalPodAutoscaler Ingress Job NetworkPolicy \
    PersistentVolumeClaim Pod PodDisruptionBudget ReplicaSet Secret Service ServiceAccount StatefulSet";
/// The lists that docs/plugins.md says we add to, where kubectl replaces them.
const ADDED_TO: [&str; 3] = ["claims", "envFrom", "tolerations"];
/// How the server refuses fields that exclude each other.
const EXCLUSIONS: [&str; 8] = [
    "at most one",
    "more than 1",
    "more than one",
    "mutually exclusive",
    "may not be specified when",
    "can only be set when",
    "can not be specified simultaneously",
    "can be specified simultaneously",
];

#[test]
fn list_keys_are_those_of_the_servers_schema() {
    let server = Server::of(&World::new("list-keys"));
    let names = "containerPort devicePath ip mountPath name port protocol topologyKey type uid whenUnsatisfiable";
    let item: Value = names.split(' ').map(|name| (name, "x")).collect();
    for kind in KINDS.split_whitespace() {
        let root = Schema::of(&json!({"apiVersion": server.api_version(kind), "kind": kind}));
        server.each_field(&[], server.schema_of(kind), &mut |path, field| {
            let id = path.iter().fold(root, |schema, name| schema.field(name)).item_id(&item);
            let ours: Vec<_> = id.into_iter().flat_map(|id| id.keys()).map(|(key, _)| key).collect();
            let theirs: Vec<_> = items(&field["x-kubernetes-list-map-keys"]).iter().map(text).collect();
            assert_eq!(ours, theirs, "{kind} {}", path.join("."));
        });
    }
}

fn kubectl_patch(target: &Value, patch: &Value) -> Value {
    let mut kubectl = tool("kubectl");
    kubectl.args(["patch", "--local", "-f", "-", "-o", "json", "--type", "strategic", "-p", &patch.to_string()]);
    serde_json::from_str(&run(&mut kubectl, target.to_string()).ok()).unwrap()
}

/// Gives each port and spread constraint the same second key, since kubectl knows only the first.
fn drop_second_keys(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.remove("protocol");
            fields.get_mut("whenUnsatisfiable").into_iter().for_each(|action| *action = json!("DoNotSchedule"));
            fields.values_mut().for_each(drop_second_keys);
        }
        Value::Array(list) => list.iter_mut().for_each(drop_second_keys),
        _ => {}
    }
}

/// Turns some of what `target` has and `patch` lacks into nulls and deletions.
fn add_removals(schema: Schema, target: &Value, patch: &mut Value, dice: &mut Dice) {
    match (target, patch) {
        (Value::Object(fields), Value::Object(given)) => {
            for (name, field) in fields {
                match given.get_mut(name) {
                    Some(inner) => add_removals(schema.field(name), field, inner, dice),
                    None if dice.roll(4) == 0 => drop(given.insert(name.clone(), Value::Null)),
                    None => {}
                }
            }
        }
        (Value::Array(list), Value::Array(given)) => {
            for (item, id) in list.iter().filter_map(|item| Some((item, schema.item_id(item)?))) {
                match given.iter_mut().find(|other| schema.item_id(other) == Some(id)) {
                    Some(inner) => add_removals(schema, item, inner, dice),
                    None if dice.roll(2) == 0 => {
                        given.push(
                            id.keys()
                                .chain([("$patch", &json!("delete"))])
                                .map(|(key, value)| (key, value.clone()))
                                .collect(),
                        );
                    }
                    None => {}
                }
            }
        }
        _ => {}
    }
}

/// Where our result differs from kubectl's in a way that the docs do not give.
fn undocumented(server: &Server, patch: &Value, ours: &Value, theirs: &Value) -> Vec<String> {
    let their_refusal = server.judge(theirs).err().unwrap_or_default();
    let mut found = Vec::new();
    for difference in differences(theirs, ours) {
        let (path, ours) = (difference.path.to_string(), difference.new);
        let is_order = ours.is_some_and(Value::is_array) && difference.old.is_some_and(Value::is_array);
        let is_added_to = ADDED_TO.iter().any(|list| path.contains(list));
        let is_made_valid =
            difference.path.get(patch).is_none() && EXCLUSIONS.iter().any(|words| their_refusal.contains(words));
        let is_old_account = path.ends_with(".serviceAccountName") && pod(patch)["serviceAccount"].is_string();
        let is_keyed = difference.path.schema(theirs).item_id(ours.map_or(&Value::Null, |list| &list[0])).is_some();
        if !(is_order && is_keyed
            || is_added_to
            || is_made_valid && (ours.is_none() || path.ends_with(".type"))
            || is_old_account)
        {
            found.push(format!("{path}: kubectl has {}, and we have {}", json!(difference.old), json!(ours)));
        }
    }
    found
}

#[test]
fn a_merge_equals_kubectls_or_differs_as_documented_and_breaks_no_exclusion() {
    let world = World::on(Cluster::start("", "", "--feature-gates ImageVolume=true"), "merge");
    let server = Server::of(&world);
    let mut faults = Vec::new();
    for index in 0..setting("FNSMITH_DRAWS", 100) {
        let mut drawer = Drawer { server: &server, dice: Dice::of_draw(index), slot: 0 };
        let mut valid = || {
            let mut drawn = drawer.object("Deployment");
            drop_second_keys(&mut drawn);
            server.repair(server.complete("Deployment", "d", drawn)).map(|(object, _)| object)
        };
        // Both are valid, and their items have so few names that many meet.
        let [target, mut patch] = [(); 2].map(|()| (0..200).find_map(|_| valid()).unwrap());
        add_removals(Schema::of(&target), &target, &mut patch, &mut drawer.dice);
        let ours = merged(target.clone(), patch.clone());

        let mut found = undocumented(&server, &patch, &ours, &kubectl_patch(&target, &patch));
        found
            .extend(server.judge(&ours).err().filter(|refusal| EXCLUSIONS.iter().any(|words| refusal.contains(words))));
        faults.extend(found.into_iter().map(|fault| format!("draw {index}: {fault}")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
