//! Seeded chaos. FNSMITH_ROUNDS and FNSMITH_SEED make a longer or another run.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use fnsmith_object::{Object, compare::differences, items, text};
use serde_json::{Value, json};

use crate::{
    drawing::{Dice, setting},
    support::*,
};

fn hand_edit(world: &World, name: &str, dice: &mut Dice) {
    let n = dice.roll(1000);
    let json_patch = |kind: &str, operation: Value| format!("patch {kind}/{name} --type json -p [{operation}]");
    let at = |path: &str| format!("/spec/template/spec/containers/0/{path}");
    let edit = match dice.roll(9) {
        0 => format!("set image deploy/{name} {name}=edited:{n}"),
        1 => format!("set env deploy/{name} EXTRA{}={n}", n % 3),
        2 => format!("set env deploy/{name} a-"),
        3 => format!("rollout restart deploy/{name}"),
        4 => format!("rollout undo deploy/{name}"),
        5 => json_patch(
            "deploy",
            json!({"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": format!("s{n}"), "image": "s"}}),
        ),
        6 => json_patch(
            "deploy",
            json!({"op": "replace", "path": at("readinessProbe"), "value": {"exec": {"command": ["true"]}}}),
        ),
        7 => json_patch("deploy", json!({"op": "move", "from": at("env/0"), "path": at("env/1")})),
        _ => json_patch("svc", json!({"op": "replace", "path": "/spec/ports/0/port", "value": 1000 + n})),
    };
    // An edit may not fit what the one before it left.
    world.try_kubectl(&edit, "");
}

/// Has a share of the operator's requests fail or crawl, until the next call. In one round of five, none does.
fn roughen(proxy: &Proxy, dice: &mut Dice) {
    let faults = match dice.roll(5) {
        0 => return proxy.heal(),
        1 => vec![Fault::Throttle(1)],
        2 => vec![Fault::Answer(500, "etcdserver: leader changed"), Fault::Answer(503, ""), Fault::LoseReply],
        3 => vec![Fault::Delay(Duration::from_millis(500))],
        _ => vec![Fault::Throttle(1), Fault::Answer(504, "Timeout"), Fault::Delay(Duration::from_millis(500))],
    };
    eprintln!("{faults:?}");
    let mut dice = Dice(dice.roll(u64::MAX));
    proxy.set(move |call| match dice.pick(&faults) {
        slow @ Fault::Delay(_) => call.is_write().then(|| slow.clone()),
        // Keeping that delay would cost this test's short Lease every time, and leave no leader to test.
        Fault::Throttle(_) if call.has("/leases") => None,
        fault => (dice.roll(5) == 0).then(|| fault.clone()),
    });
}

#[test]
fn any_history_ends_as_rendered_with_every_service_and_scale_kept() {
    let mut dice = Dice(setting("FNSMITH_SEED", 1));
    let world = World::on(Cluster::start("", "openfaas", ""), "random").with_proxy();
    let names = ["f0", "f1", "f2", "f3", "f4", "f5"];
    let mut functions = names.map(|name| function(name, json!({"environment": {"a": "1", "b": "2"}})));
    let (mut scales, mut plugins) = ([1; 6], Vec::new());
    let flags = "--lease-duration 2s";
    let start = || world.spawn(&format!("--namespace {} --watch-namespace {} {flags}", world.home, world.namespace));
    let mut operator = start();
    functions.iter().for_each(|function| world.deploy(function));
    let services = || world.kubectl("get svc -o jsonpath={.items[*].metadata.uid}{.items[*].spec.clusterIP}");
    let original_services = services();

    for round in 0..setting("FNSMITH_ROUNDS", 8) {
        eprintln!("round {round}");
        roughen(world.proxy(), &mut dice);
        for _ in 0..4 {
            if dice.roll(6) == 0 {
                world.proxy().close_connections();
            }
            let index = dice.roll(6) as usize;
            match dice.roll(10) {
                0 | 1 => {
                    scales[index] = dice.roll(3);
                    world.kubectl(&format!("scale deploy/{} --replicas {}", names[index], scales[index]));
                }
                2 | 3 => {
                    let spec = json!({"image": format!("f:{}", dice.roll(100)), "environment": {"a": "1", "b": "2", format!("c{}", dice.roll(3)): "3"}});
                    functions[index] = function(names[index], spec);
                    world.apply(&functions[index..=index]);
                }
                4 => {
                    plugins = vec![plugin(
                        "probes",
                        json!({"replaces": "probes", "config": {"httpProbe": dice.roll(2) == 0}}),
                    )];
                    world.install(&plugins[0]);
                }
                _ => hand_edit(&world, names[index], &mut dice),
            }
        }
        match round % 8 {
            2 | 6 => {
                drop(operator);
                hand_edit(&world, names[dice.roll(6) as usize], &mut dice);
                operator = start();
            }
            4 => world.cluster.restart_server(),
            _ => {}
        }
        functions.iter().for_each(|function| world.converges(function, &plugins));
        assert_eq!(
            world.kubectl("get deploy -o jsonpath={.items[*].spec.replicas}"),
            scales.map(|scale| scale.to_string()).join(" ")
        );
        assert_eq!(services(), original_services);
        // No fault of the server's is ever laid at a Function's door.
        let is_blame = |line: &String| {
            ["Rejected", "Forbidden", "KindMissing"].iter().any(|reason| line.contains(&format!("Warning {reason}")))
        };
        assert_eq!(world.events().into_iter().find(is_blame), None);
    }
}

/// Each child by `KIND NAME`, with what a diff shows of it.
fn children(world: &World) -> BTreeMap<String, Value> {
    let all = world.get("deploy,svc,pdb");
    let shown = |child: &Value| json!({"apiVersion": child.api_version(), "kind": child.kind(), "metadata": {"labels": child.labels()}, "spec": child.spec()});
    items(&all["items"]).iter().map(|child| (format!("{} {}", child.kind(), child.name()), shown(child))).collect()
}

/// A line for each child that is made or deleted, for each field that changes, and for each Function that restarts.
fn observed(before: &BTreeMap<String, Value>, after: &BTreeMap<String, Value>) -> BTreeSet<String> {
    let mut lines: BTreeSet<_> =
        after.keys().filter(|name| !before.contains_key(*name)).map(|name| format!("create {name}")).collect();
    for (name, old) in before {
        let Some(new) = after.get(name) else {
            lines.insert(format!("delete {name}"));
            continue;
        };
        lines.extend(
            differences(old, new)
                .iter()
                .map(|field| format!("{name} {}: {}", field.path, json!([field.old, field.new]))),
        );
        if old.spec()["template"] != new.spec()["template"] && old.replicas() != Some(0) {
            lines.insert(format!("restart {name}"));
        }
    }
    lines
}

/// The same lines, from `diff -o json`.
fn forecast(report: &Value) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for function in items(&report["functions"]) {
        lines.extend((function["restarts"] == true).then(|| format!("restart Deployment {}", text(&function["name"]))));
        for child in items(&function["children"]) {
            let (name, action) = (format!("{} {}", child.kind(), text(&child["name"])), text(&child["action"]));
            lines.extend((action != "update").then(|| format!("{action} {name}")));
            let field =
                |field: &Value| format!("{name} {}: {}", text(&field["path"]), json!([field["old"], field["new"]]));
            lines.extend(items(&child["fields"]).iter().map(field));
        }
    }
    lines
}

/// The children that the operator has written or deleted since its write number `since`.
fn written(world: &World, since: usize) -> BTreeSet<String> {
    let kinds =
        [("/deployments/", "Deployment"), ("/services/", "Service"), ("/poddisruptionbudgets/", "PodDisruptionBudget")];
    let child = |write: &String| {
        let (kind, rest) = kinds.iter().find_map(|(plural, kind)| Some((kind, write.split_once(plural)?.1)))?;
        Some(format!("{kind} {}", rest.split(['?', ' ']).next()?))
    };
    let real = |write: &&String| !write.contains("dryRun") && (write.ends_with(" 200") || write.ends_with(" 201"));
    world.writes()[since..].iter().filter(real).filter_map(child).collect()
}

/// What may befall a Function while no operator runs.
fn mishap(world: &World, name: &str, dice: &mut Dice) {
    let function = format!("functions.openfaas.com/{name}");
    let hold = |what: &str| {
        format!("patch {what} --type merge -p {}", json!({"metadata": {"finalizers": ["example.com/held"]}}))
    };
    let commands = match dice.roll(16) {
        0 | 1 => vec![format!("scale deploy/{name} --replicas {}", dice.roll(3))],
        2 => vec![format!("annotate --overwrite {function} fnsmith.dev/suspend={}", dice.roll(2) == 0)],
        3 | 4 => {
            vec![format!("annotate --overwrite {function} fnsmith.dev/drift={}", dice.pick(&["report", "repair"]))]
        }
        5 => vec![format!("delete {}/{name}", dice.pick(&["deploy", "svc"]))],
        6 => vec![hold(&format!("svc/{name}")), format!("delete svc/{name} --wait=false")],
        7 => vec![hold(&function), format!("delete {function} --wait=false")],
        _ => return hand_edit(world, name, dice),
    };
    commands.iter().for_each(|command| drop(world.try_kubectl(command, "")));
}

fn draw_plugins(dice: &mut Dice) -> Vec<Value> {
    let all = [
        fixture("examples/plugins/disruption-budget.yaml").remove(0),
        pod_plugin("host", json!({"hostname": format!("h{}", dice.roll(2))})),
        patch_plugin("label", json!([{"merge": {"metadata": {"labels": {"n": dice.roll(2).to_string()}}}}])),
    ];
    all.into_iter().filter(|_| dice.roll(3) > 0).collect()
}

#[test]
fn every_forecast_is_what_the_operator_then_writes() {
    let mut dice = Dice(setting("FNSMITH_SEED", 1));
    let world = World::new("random-forecast");
    let names = ["f0", "f1", "f2", "f3", "f4", "f5", "f6", "f7"];
    let draw_function = |name: &str, dice: &mut Dice| {
        let secrets = if dice.roll(8) == 0 { json!(["absent"]) } else { json!([]) };
        let labels = json!({"com.openfaas.scale.min": (1 + dice.roll(3)).to_string()});
        function(
            name,
            json!({"image": format!("f:{}", dice.roll(3)), "environment": {"a": "1", "b": "2"}, "labels": labels, "secrets": secrets}),
        )
    };
    world.apply(&names.map(|name| function(name, json!({"environment": {"a": "1", "b": "2"}}))));
    let (mut plugins, mut compared) = (Vec::new(), 0);
    for round in 0..setting("FNSMITH_ROUNDS", 6) {
        // A rollout only takes longer to the same end. Its vetoes have tests of their own.
        let flags = format!("--no-staging --drift {}", dice.pick(&["repair", "repair", "report"]));
        let run_operator = || {
            let operator = world.operator(&flags);
            world.rollout("status --watch").ok();
            world.settle();
            operator.stop();
        };
        run_operator();
        let (changes_functions, changes_plugins) = (round % 3 != 1, round % 3 != 0);
        let mut edits = Vec::new();
        if changes_functions {
            for _ in 0..5 {
                let name = *dice.pick(&names);
                mishap(&world, name, &mut dice);
            }
            edits.extend(names.chunks(4).map(|half| draw_function(half[dice.roll(4) as usize], &mut dice)));
        }
        if changes_plugins {
            plugins = draw_plugins(&mut dice);
        }
        let report: Value =
            serde_json::from_str(&world.diff_plugins("--prune -o json", &plugins, &edits).stdout).unwrap();

        let (before, writes) = (children(&world), world.writes().len());
        edits.iter().for_each(|edit| world.apply(std::slice::from_ref(edit)));
        world.kubectl(&format!("delete configmaps -n {} -l fnsmith.dev/plugin", world.home));
        plugins.iter().for_each(|plugin| world.install(plugin));
        run_operator();

        let expected = forecast(&report);
        let actual = observed(&before, &children(&world));
        let [unforeseen, unmet] = [&actual - &expected, &expected - &actual];
        assert!(actual == expected, "round {round}: not forecast: {unforeseen:#?}; not done: {unmet:#?}");
        let children = items(&report["functions"]).iter().flat_map(|function| items(&function["children"]));
        let named: BTreeSet<_> = children.map(|child| format!("{} {}", child.kind(), text(&child["name"]))).collect();
        // With both, a Function is first written on its old revision, which the new one may take back.
        if changes_functions != changes_plugins {
            assert_eq!(written(&world, writes), named, "round {round}: {:#?}", &world.writes()[writes..]);
        }
        compared += expected.len();
        for what in ["svc", "functions.openfaas.com"] {
            for name in world.kubectl(&format!("get {what} -o name")).lines() {
                world.try_kubectl(
                    &format!("patch {name} --type merge -p {}", json!({"metadata": {"finalizers": null}})),
                    "",
                );
            }
        }
    }
    assert!(compared > 0);
}
