//! `hardening` against the API server's own Pod Security, on generated pods.

use std::collections::BTreeSet;

use fnsmith_object::{Object, items};
use fnsmith_sdk::{list, merge};
use proptest::{
    prelude::*,
    sample::select,
    strategy::ValueTree,
    test_runner::{RngSeed, TestRunner},
};
use serde_json::{Value, json};

use crate::support::*;

const DRAWS: usize = 400;

/// Settings of a pod's or a container's security context.
fn contexts() -> Vec<Value> {
    let mut all = vec![json!({"runAsUser": 0}), json!({"runAsUser": 5}), json!({"runAsGroup": 0})];
    all.extend([true, false].map(|value| json!({"runAsNonRoot": value})));
    for kind in ["seccompProfile", "appArmorProfile"] {
        all.extend(["Unconfined", "RuntimeDefault"].map(|profile| json!({kind: {"type": profile}})));
        all.push(json!({kind: {"type": "Localhost", "localhostProfile": "own"}}));
    }
    let labels = [
        ("type", "spc_t"),
        ("type", "container_t"),
        ("type", "container_engine_t"),
        ("user", "u"),
        ("role", "r"),
        ("level", "s0"),
    ];
    all.extend(labels.map(|(key, value)| json!({"seLinuxOptions": {key: value}})));
    all
}

fn container_settings() -> Vec<Value> {
    let mut contexts = contexts();
    contexts.extend([true, false].map(|value| json!({"privileged": value})));
    contexts.extend([json!({"allowPrivilegeEscalation": true}), json!({"procMount": "Default"})]);
    contexts.extend(["NET_BIND_SERVICE", "NET_ADMIN", "CHOWN"].map(|name| json!({"capabilities": {"add": [name]}})));
    contexts.push(json!({"capabilities": {"drop": ["CHOWN"]}}));
    let mut all: Vec<_> = contexts.into_iter().map(|context| json!({"securityContext": context})).collect();
    all.extend([0, 8081].map(|port| json!({"ports": [{"containerPort": 8081, "hostPort": port}]})));
    for host in ["", "example.com"] {
        all.push(json!({"startupProbe": {"tcpSocket": {"port": 1, "host": host}}}));
        all.push(json!({"lifecycle": {"preStop": {"httpGet": {"port": 1, "host": host}}}}));
    }
    all
}

fn pod_settings() -> Vec<Value> {
    let mut all: Vec<_> = contexts().into_iter().map(|context| json!({"securityContext": context})).collect();
    for key in ["hostNetwork", "hostPID", "hostIPC", "hostUsers"] {
        all.extend([true, false].map(|value| json!({key: value})));
    }
    let sysctls = [
        "kernel.shm_rmid_forced",
        "kernel.msgmax",
        "net.ipv4.tcp_keepalive_time",
        "net.ipv4.tcp_keepalive_other",
        "net.ipv4.tcp_rmem",
        "net/ipv4/tcp_rmem",
    ];
    all.extend(sysctls.map(|name| json!({"securityContext": {"sysctls": [{"name": name, "value": "1"}]}})));
    let volumes = [
        json!({}),
        json!({"emptyDir": {}}),
        json!({"hostPath": {"path": "/"}}),
        json!({"nfs": {"server": "s", "path": "/"}}),
        json!({"gitRepo": {"repository": "r"}}),
        json!({"csi": {"driver": "d"}}),
        json!({"secret": {"secretName": "s"}}),
        json!({"persistentVolumeClaim": {"claimName": "c"}}),
        json!({"projected": {"sources": []}}),
    ];
    all.extend(volumes.map(|volume| json!({"volumes": [merged(volume, json!({"name": "v", "$patch": "replace"}))]})));
    all
}

/// Patches of a pod template, each with one setting.
fn settings() -> Vec<Value> {
    let mut all: Vec<_> = pod_settings().into_iter().map(|pod| json!({"spec": pod})).collect();
    for (list, name) in [("containers", "side"), ("initContainers", "init")] {
        let named = container_settings().into_iter().map(|container| merged(container, json!({"name": name})));
        all.extend(named.map(|container| json!({"spec": {list: [container]}})));
        let key = format!("container.apparmor.security.beta.kubernetes.io/{name}");
        let profiles = ["unconfined", "runtime/default", "localhost/own", ""];
        all.extend(profiles.map(|profile| json!({"metadata": {"annotations": {&key: profile}}})));
    }
    all
}

/// Every setting alone, and then random sets of them.
fn templates() -> Vec<Value> {
    let mut runner = TestRunner::new(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() });
    let sets = prop::collection::vec(select(settings()), 2..5);
    let drawn = (0..DRAWS).map(|_| sets.new_tree(&mut runner).unwrap().current());
    let base = json!({"spec": {
        "securityContext": {},
        "containers": [{"image": "own"}, {"name": "side", "image": "s"}],
        "initContainers": [{"name": "init", "image": "i", "restartPolicy": "Always"}],
    }});
    let sum = |set: Vec<Value>| {
        let mut template = base.clone();
        // The function's container has no name to merge by.
        let own = list(&mut template["spec"]["containers"]).remove(0);
        set.iter().for_each(|setting| merge(&mut template, setting));
        list(&mut template["spec"]["containers"]).insert(0, own);
        template
    };
    settings().into_iter().map(|setting| vec![setting]).chain(drawn).map(sum).collect()
}

/// The pod of each Deployment that is rendered, named as its Function.
fn pods(functions: &[Value], plugins: &[Value]) -> Vec<Value> {
    let rendered = documents(&offline("render", functions, plugins).stdout);
    let deployments = rendered.iter().filter(|resource| resource["kind"] == "Deployment");
    deployments
        .map(|deployment| object("v1", "Pod", deployment.name(), deployment["spec"]["template"].clone()))
        .collect()
}

/// What a pod can be given with no loss, written apart from the plugin.
fn tightened(mut pod: Value) -> Value {
    let confined = json!({"runAsNonRoot": true, "seccompProfile": {"$patch": "replace", "type": "RuntimeDefault"}});
    merge(&mut pod["spec"]["securityContext"], &confined);
    let unprivileged = json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}});
    for key in ["containers", "initContainers"] {
        for container in list(&mut pod["spec"][key]) {
            merge(&mut container["securityContext"], &confined);
            merge(&mut container["securityContext"], &unprivileged);
        }
    }
    pod
}

/// The names of the pods that the server would create.
fn admitted(world: &World, pods: &[Value]) -> BTreeSet<String> {
    let created = world.try_kubectl("create --dry-run=server --validate=false -o name -f -", &stream(pods)).stdout;
    created.lines().map(|line| line.trim_start_matches("pod/").to_owned()).collect()
}

#[test]
fn hardening_refuses_a_pod_exactly_if_no_tightening_gets_it_admitted() {
    let world = World::new("generated-pods");
    world.until("serviceaccount/default", Value::is_object);
    let function =
        |(index, template)| kubeless(&format!("f{index}"), json!({"deployment": {"spec": {"template": template}}}));
    let functions: Vec<_> = templates().into_iter().enumerate().map(function).collect();
    let plain = pods(&functions, &[]);
    let hardened = pods(&functions, &[plugin("hardening", json!({"module": "builtin:hardening"}))]);
    // Some draws contradict themselves, and are invalid under any standard.
    let valid = admitted(&world, &plain);

    world.kubectl("label namespace generated-pods pod-security.kubernetes.io/enforce=restricted");
    eventually(|| admitted(&world, &plain[..2]), BTreeSet::is_empty);
    let admissible = admitted(&world, &plain.iter().cloned().map(tightened).collect::<Vec<_>>());
    let rendered: BTreeSet<_> = hardened.iter().map(|pod| pod.name().to_owned()).collect();
    let admitted = admitted(&world, &hardened);
    for pod in plain.iter().filter(|pod| valid.contains(pod.name())) {
        let [is_admissible, is_rendered, is_admitted] =
            [&admissible, &rendered, &admitted].map(|set| set.contains(pod.name()));
        assert_eq!((is_rendered, is_admitted), (is_admissible, is_admissible), "{pod}");
    }
    let refused = valid.difference(&rendered).count();
    assert!(admitted.len() > 100 && refused > 100, "{} admitted, {refused} refused", admitted.len());
    assert!(hardened.iter().all(|pod| items(&pod["spec"]["containers"]).len() == 2));
}
