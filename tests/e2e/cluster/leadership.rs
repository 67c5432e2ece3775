use rustix::process::Signal;
use serde_json::json;

use crate::support::*;

#[test]
fn one_replica_leads_and_sigterm_hands_over() {
    let world = World::new("leader");
    // Far longer than any wait here, so only a release can explain the handover.
    let flags = format!("--namespace {} --watch-namespace {} --lease-duration 1h", world.home, world.namespace);
    let first = world.spawn(&flags);
    first.logged("leading");
    let second = world.spawn(&flags);
    world.deploy(&function("a", json!({})));
    linger();
    assert!(!second.log().contains("leading"));
    first.stop();
    world.deploy(&function("b", json!({})));
    assert_holds(&second.log(), &["leading", "leader/b"]);
}

#[test]
fn a_leader_that_loses_its_lease_stops_writing() {
    let world = World::new("deposed");
    let operator = world.operator("--shard default");
    world.deploy(&function("a", json!({})));
    let settled = world.settle();
    let lease = format!("lease/fnsmith -n {}", world.home);

    // It sleeps through losing the Lease, and wakes to work that it must not do.
    operator.signal(Signal::STOP);
    world.patch(&lease, json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}}));
    world.apply(&[function("b", json!({}))]);
    std::thread::sleep(std::time::Duration::from_secs(5));
    operator.signal(Signal::CONT);
    operator.logged("lost the Lease");
    assert_eq!(world.settle(), settled);

    world.patch(&lease, json!({"spec": {"holderIdentity": ""}}));
    world.applied("b");
}

#[test]
fn a_leader_that_cannot_renew_its_lease_says_why_at_once() {
    let world = World::new("unrenewed").with_proxy();
    let operator = world.operator("");
    world.deploy(&function("a", json!({})));
    let is_renewal = |call: &Call| call.method == "PUT" && call.has("/leases");
    // They outlast the Lease, and end before an error that may pass would be news.
    world.proxy().fail(25, Fault::Answer(500, "etcdserver: leader changed"), is_renewal);
    operator.logged("lost the Lease");
    world.deploy(&function("b", json!({})));
    assert_holds(&operator.log(), &["cannot write the Lease", "leader changed"]);
}

#[test]
fn a_second_installation_leaves_the_first_ones_children_alone() {
    let (world, other) = (World::new("first"), World::new("second"));
    let _first = world.operator("");
    world.deploy(&function("f", json!({})));
    other.grant(&world.namespace, &[]);
    other.install(&plugin("settings", json!({"replaces": "openfaas", "config": {"imagePullPolicy": "Never"}})));
    let _second = other.spawn(&format!("--namespace {} --watch-namespace {}", other.home, world.namespace));
    world.event(&["Warning OtherOperator f:", "first-home/"]);
    other.settle();
    assert!(
        other.writes().iter().all(|write| !write.contains("/namespaces/first/") || write.contains("/events")),
        "{:#?}",
        other.writes()
    );
}

#[test]
fn shards_split_a_fleet_and_a_function_that_moves_keeps_its_pods() {
    let world = World::new("shards");
    let shards = ["a", "b"].map(|shard| world.operator(&format!("--selector shard={shard}")));
    for (name, shard) in [("one", "a"), ("two", "b")] {
        world.deploy(&merged(function(name, json!({})), json!({"metadata": {"labels": {"shard": shard}}})));
    }
    assert_eq!(
        shards.each_ref().map(|shard| [shard.log().contains("shards/one"), shard.log().contains("shards/two")]),
        [[true, false], [false, true]]
    );
    let manager =
        |deployment: &serde_json::Value| deployment["metadata"]["annotations"]["fnsmith.dev/operator"].clone();
    let (before, second) = (world.get("deploy/one"), manager(&world.get("deploy/two")));
    world.kubectl("label --overwrite functions.openfaas.com/one shard=b");
    let after = world.until("deploy/one", |deployment| manager(deployment) == second);
    assert_eq!([&after["metadata"]["uid"], &after["spec"]], [&before["metadata"]["uid"], &before["spec"]]);
}
