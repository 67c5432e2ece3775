//! The way to the API server: proxies, connections that break or die, and a server that starts or is restored.

use std::{
    io::{BufRead, BufReader, Write, copy},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::*;

const NO_ROLES_YET: Fault = Fault::Answer(403, "deployments.apps is forbidden: User \"operator\" cannot list resource");

#[test]
fn the_denials_of_a_server_that_is_starting_reach_no_function() {
    let world = World::new("starting").with_proxy();
    let operator = world.operator("");
    world.apply(&[object("v1", "Secret", "token", json!({"stringData": {"key": "a"}}))]);
    world.deploy(&function("f", json!({"secrets": ["token"]})));
    let settled = world.settle();
    let deny_for = |seconds: u64, picks: fn(&Call) -> bool| {
        world.proxy().fail(usize::MAX, NO_ROLES_YET, picks);
        world.proxy().close_connections();
        std::thread::sleep(Duration::from_secs(seconds));
        world.proxy().heal();
    };
    // Longer than a denial is doubted otherwise.
    deny_for(20, |_| true);
    eventually(|| operator.log().matches("leading").count(), |count| *count == 2);
    let is_for_children = |call: &Call| call.has("/deployments") || call.has("/services") || call.has("/secrets");
    deny_for(6, is_for_children);
    assert_eq!(world.settle(), settled, "{:#?}", world.writes());

    // A new process has no cache to keep.
    operator.stop();
    world.proxy().fail(usize::MAX, NO_ROLES_YET, |call| call.has("/services") || call.has("/secrets"));
    let _operator = world.operator("");
    linger();
    world.proxy().fail(2, NO_ROLES_YET, Call::is_write);
    world.deploy(&function("f", json!({"secrets": ["token"], "image": "edited"})));
    assert!(!world.events().iter().any(|line| line.starts_with("Warning")), "{:#?}", world.events());
}

#[test]
fn a_dropped_watch_resumes_and_a_dead_one_is_noticed() {
    let world = World::new("dead").with_proxy();
    let operator = world.operator("");
    world.deploy(&function("f", json!({})));
    let count = |kind: &str, words: &str| world.proxy().calls(|call| call.has(kind) && call.has(words)).len();
    // The server's cache of a quiet kind is older than a list of it.
    let (busy, quiet) = ("/deployments?", "/poddisruptionbudgets?");
    world.proxy().fail(1, Fault::Throttle(1), move |call| call.has(quiet) && call.has("watch=true"));
    let watches = count(quiet, "watch=true");
    world.proxy().close_connections();
    world.deploy(&function("g", json!({})));
    world.settle();
    eventually(|| count(quiet, "watch=true"), |now| *now >= watches + 2);
    assert_eq!([busy, quiet].map(|kind| count(kind, "limit=250")), [1, 1]);

    // The connections are open, and nothing comes through them. Only the idle limit can end this wait.
    world.proxy().deaden_connections();
    world.deploy(&function("h", json!({})));
    assert_holds(&operator.log(), &["nothing came for 50s"]);
}

#[test]
fn after_a_restore_of_etcd_the_operator_sees_what_is_there() {
    let world = World::on(Cluster::start("", "openfaas", ""), "etcd");
    let operator = world.operator("");
    world.deploy(&function("kept", json!({})));
    world.cluster.back_up();
    // A process that sleeps through the restore finds nothing amiss but closed connections.
    for (name, sleeps) in [("awake", false), ("asleep", true)] {
        let many: Vec<Value> =
            (0..200).map(|index| object("v1", "ConfigMap", &format!("c{index}"), json!({}))).collect();
        world.try_kubectl("create -f -", &stream(&many)).ok();
        world.deploy(&function("kept", json!({"image": "lost"})));
        world.settle();
        if sleeps {
            operator.signal(Signal::STOP);
        }
        world.cluster.restore();
        operator.signal(Signal::CONT);
        assert_eq!(container(&world.get("deploy/kept"))["image"], IMAGE);
        world.deploy(&function(name, json!({})));
        world.kubectl("set image deploy/kept kept=drifted");
        world.until("deploy/kept", |deployment| container(deployment)["image"] == IMAGE);
    }
}

#[test]
fn a_spec_that_only_a_broken_watch_still_has_is_not_applied() {
    let world = World::new("behind").with_proxy();
    let _operator = world.operator("");
    world.deploy(&function("f", json!({"image": "lost"})));
    world.settle();
    let is_for_functions = |call: &Call| call.has("/functions?");
    world.proxy().fail(usize::MAX, Fault::Hang, is_for_functions);
    world.proxy().close_connections();
    eventually(|| world.proxy().calls(|call| call.fault.is_some()).len(), |count| *count > 0);
    world.apply(&[function("f", json!({}))]);
    world.kubectl("delete deploy/f");
    eventually(
        || world.proxy().calls(|call| call.method == "GET" && call.has("/functions/f")).len(),
        |count| *count > 0,
    );
    linger();
    assert_eq!(world.get("deploy/f"), Value::Null);
    world.proxy().heal();
    world.until("deploy/f", |deployment| container(deployment)["image"] == IMAGE);
}

/// An HTTP proxy that leads every tunnel to `server`. It gives its address, and the head of each request.
fn tunnel_to(server: String) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, heads) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<_>>>::default());
    let seen = heads.clone();
    std::thread::spawn(move || {
        for mut near in listener.incoming().flatten() {
            let lines = BufReader::new(&near).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            seen.lock().unwrap().push(lines.collect::<Vec<_>>().join("\n"));
            near.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let far = TcpStream::connect(&server).unwrap();
            for (mut from, mut to) in [(near.try_clone().unwrap(), far.try_clone().unwrap()), (far, near)] {
                std::thread::spawn(move || copy(&mut from, &mut to));
            }
        }
    });
    (address, heads)
}

#[test]
fn a_missing_kubeconfig_is_passed_over_and_a_faulty_one_is_an_error() {
    let world = World::new("kubeconfigs");
    let (admin, dir) = (world.cluster.kubeconfig(), tempfile::tempdir().unwrap());
    let (missing, faulty) = (dir.path().join("missing"), dir.path().join("faulty"));
    let diff = |paths: &[&Path]| {
        let mut command = fnsmith(&format!("diff -n {}", world.namespace));
        command.env("KUBECONFIG", std::env::join_paths(paths).unwrap());
        run(command.env_remove("KUBERNETES_SERVICE_HOST"), "")
    };
    diff(&[&admin, &missing]).ok();
    diff(&[&missing, &admin]).ok();
    diff(&[&missing]).says(2, &["found no cluster", "missing does not exist"]);

    // In a pod, "no cluster" would have led to the pod's own.
    diff(&[dir.path()]).says(2, &["the kubeconfig cannot be used", "directory"]);
    let text = std::fs::read_to_string(&admin).unwrap();
    for content in [text.replace("{server:", "{proxy-url: 'socks4://127.0.0.1:1', server:"), format!("{text}]")] {
        std::fs::write(&faulty, content).unwrap();
        diff(&[&faulty]).says(2, &["the kubeconfig cannot be used"]);
    }
}

#[test]
fn proxies_are_chosen_as_kubectl_chooses_them() {
    let world = World::new("proxies");
    let admin = std::fs::read_to_string(world.cluster.kubeconfig()).unwrap();
    let server = admin.split("https://").nth(1).unwrap().split('"').next().unwrap();
    let (proxy, heads) = tunnel_to(server.into());
    // Only the proxy knows this name. Loopback would never go through one.
    let named = admin.replace(&format!("{server}\""), "api.invalid:6443\", tls-server-name: kubernetes");
    let with_url = |file: &str| file.replace("{server:", &format!("{{proxy-url: 'http://{proxy}', server:"));
    let with_password = format!("http://user:p%40ss@{proxy}");
    for (file, variables, is_proxied) in [
        (&named, vec![("HTTPS_PROXY", proxy.as_str())], true),
        (&named, vec![("https_proxy", &with_password), ("NO_PROXY", "other.invalid, 10.0.0.0/8,")], true),
        (&admin, vec![("HTTPS_PROXY", &proxy)], false),
        (&with_url(&admin), vec![("NO_PROXY", "*")], true),
    ] {
        let kubeconfig = world.cluster.dir.join("proxies.kubeconfig");
        std::fs::write(&kubeconfig, file).unwrap();
        let ours = fnsmith(&format!("diff -n {}", world.namespace));
        for mut command in [ours, world.cluster.kubectl_command("get --raw /version")] {
            let before = heads.lock().unwrap().len();
            for name in ["HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy"] {
                command.env_remove(name);
            }
            run(command.env("KUBECONFIG", &kubeconfig).envs(variables.clone()), "").ok();
            assert_eq!(heads.lock().unwrap().len() > before, is_proxied, "{command:?}");
        }
    }
    let heads = heads.lock().unwrap();
    assert!(heads[0].starts_with("CONNECT api.invalid:6443 "), "{heads:#?}");
    assert!(heads.iter().filter(|head| head.contains("Basic dXNlcjpwQHNz")).count() >= 2, "{heads:#?}");
}
