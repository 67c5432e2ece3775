//! Requests from a pod, by way of the cluster's DNS and a Service.

use serde_json::json;

use super::installation::RUNTIME;
use crate::support::*;

fn url(namespace: &str, service: &str, path: &str) -> String {
    format!("http://{service}.{namespace}.svc.cluster.local:8080{path}")
}

/// It passes Pod Security `restricted`.
fn start_pod(world: &World, name: &str, command: &[&str]) {
    let context = json!({
        "runAsUser": 100, "runAsNonRoot": true, "allowPrivilegeEscalation": false,
        "capabilities": {"drop": ["ALL"]}, "seccompProfile": {"type": "RuntimeDefault"},
    });
    let container = json!({"name": "client", "image": RUNTIME, "command": command, "securityContext": context});
    world.apply(&[object(
        "v1",
        "Pod",
        name,
        json!({"spec": {"containers": [container], "terminationGracePeriodSeconds": 0}}),
    )]);
    world.kubectl(&format!("wait --for condition=Ready pod/{name} --timeout 120s"));
}

pub(super) struct Client<'a>(&'a World);

impl<'a> Client<'a> {
    pub(super) fn start(world: &'a World) -> Self {
        start_pod(world, "client", &["sleep", "3600"]);
        Self(world)
    }

    #[track_caller]
    pub(super) fn get(&self, service: &str, path: &str) -> String {
        self.get_from(&self.0.namespace, service, path)
    }

    /// It tries until there is an answer, since kube-proxy hears of a ready pod a moment after we do.
    #[track_caller]
    pub(super) fn get_from(&self, namespace: &str, service: &str, path: &str) -> String {
        let call = format!("exec client -- python /opt/call.py {}", url(namespace, service, path));
        eventually(|| self.0.try_kubectl(&call, ""), |output| output.code == 0).stdout
    }
}

/// A steady stream of requests to one Service.
pub(super) struct Load<'a> {
    world: &'a World,
    pod: String,
    /// The number of calls before the first that was answered.
    early: usize,
}

impl<'a> Load<'a> {
    pub(super) fn start(world: &'a World, service: &str) -> Self {
        let pod = format!("load-{service}");
        start_pod(world, &pod, &["python", "/opt/load.py", &url(&world.namespace, service, "/")]);
        let mut load = Self { world, pod, early: 0 };
        let first_answer = || load.calls().iter().position(|call| !call.starts_with("FAILED"));
        load.early = eventually(first_answer, Option::is_some).unwrap();
        load
    }

    fn calls(&self) -> Vec<String> {
        self.world.kubectl(&format!("logs {}", self.pod)).lines().skip(self.early).map(String::from).collect()
    }

    /// Waits for 40 more calls and then for the last 40 to have `answer`, and checks that none has failed so far.
    #[track_caller]
    pub(super) fn settles_on(&self, answer: &str) {
        const RUN: usize = 40;
        let before = self.calls().len();
        let latest = || self.calls().into_iter().skip(before).rev().take(RUN).collect::<Vec<_>>();
        eventually(latest, |latest| latest.len() == RUN && latest.iter().all(|call| call == answer));
        let calls = self.calls();
        let failed: Vec<_> = calls.iter().filter(|call| call.starts_with("FAILED")).collect();
        assert!(failed.is_empty(), "{} of {} requests failed: {failed:?}", failed.len(), calls.len());
        println!("{}: 0 of {} requests failed", self.pod, calls.len());
    }
}
