//! Stands in for the kubelet, which the control plane lacks.

use std::{
    io::{BufRead, BufReader},
    process::Stdio,
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::Duration,
};

use fnsmith_object::{items, text};
use serde_json::json;

use super::World;

/// A watch ends when its server restarts, so the pods are looked at this often anyway.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

impl World {
    /// Plays the kubelet for every pod without a node selector, and gives their count.
    pub(crate) fn ready_pods(&self) -> usize {
        let pods = self.get("pods");
        let runnable: Vec<_> =
            items(&pods["items"]).iter().filter(|pod| pod["spec"]["nodeSelector"].is_null()).collect();
        let starting =
            runnable.iter().filter(|pod| pod["status"]["phase"] != "Running").map(|pod| text(&pod["metadata"]["name"]));
        let names = starting.collect::<Vec<_>>().join(" ");
        let patch = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        if !names.is_empty() {
            // A pod may be gone by now.
            self.try_kubectl(&format!("patch pods {names} --subresource status --type merge -p {patch}"), "");
        }
        runnable.len()
    }

    /// Runs `test` while pods become ready by themselves.
    pub(crate) fn with_kubelet(&self, test: impl FnOnce()) {
        // Each run of kubectl is costly, so it is a watch that says when to look.
        let mut command = self.cluster.kubectl_command(&format!("get pods -n {} --watch -o name", self.namespace));
        let mut watch = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let lines = BufReader::new(watch.stdout.take().unwrap()).lines();
        let ((notify, changes), is_over) = (mpsc::channel(), &AtomicBool::new(false));
        std::thread::scope(|scope| {
            scope.spawn(|| lines.map_while(Result::ok).try_for_each(|_| notify.send(())));
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    self.ready_pods();
                    std::thread::sleep(Duration::from_millis(300));
                    let _ = changes.recv_timeout(LONGEST_PAUSE);
                    changes.try_iter().for_each(drop);
                }
            });
            let ended = std::panic::catch_unwind(std::panic::AssertUnwindSafe(test));
            is_over.store(true, Ordering::Relaxed);
            let _ = (watch.kill(), watch.wait(), notify.send(()));
            ended.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }
}
