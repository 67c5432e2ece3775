//! Why one of a pod's containers does not start, last or become ready.

use std::time::Duration;

use fnsmith_object::{Object, Reason, items, text};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    fault::{Crash, Fault},
    times::{self, Look},
};

/// A container that ends sooner than this will most likely do so again.
const SHORT_RUN: Duration = Duration::from_secs(60);
/// By how much a container must outlast its last run, before that end is put behind it.
const PROOF_MARGIN: Duration = Duration::from_secs(10);
/// Most containers fail their first probes, so a start gets this long at least.
const LEAST_TIME_TO_START: Duration = Duration::from_secs(30);

/// One container, with its spec and its status.
struct Container<'a> {
    pod: &'a Value,
    spec: &'a Value,
    status: &'a Value,
    /// An init container other than a sidecar, which ends by design.
    runs_once: bool,
}

/// The first fault among the pod's containers. A probe comes last, since it may fail for another container's sake.
pub(super) fn fault(pod: &Value, events: &[&Value], look: Look) -> Option<Fault> {
    let mut containers = Vec::new();
    for (specs, statuses) in [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")] {
        for status in items(&pod.status()[statuses]) {
            let spec = items(&pod.spec()[specs]).iter().find(|spec| spec["name"] == status["name"]);
            let spec = spec.unwrap_or(&Value::Null);
            let runs_once = specs == "initContainers" && spec["restartPolicy"] != "Always";
            containers.push(Container { pod, spec, status, runs_once });
        }
    }
    let failure =
        containers.iter().find_map(|container| container.blocked().or_else(|| container.ended(events, look.now)));
    failure.or_else(|| containers.iter().find_map(|container| container.unready(events, look)))
}

impl Container<'_> {
    fn name(&self) -> &str {
        text(&self.status["name"])
    }

    fn state(&self, name: &str) -> Option<&Value> {
        self.status["state"].get(name)
    }

    fn started(&self) -> Option<Timestamp> {
        times::read(&self.state("running")?["startedAt"])
    }

    fn is_ready(&self) -> bool {
        self.status["ready"] == true || self.pod.true_condition("Ready").is_some()
    }

    /// The newest event of this reason about this container.
    fn event<'e>(&self, events: &[&'e Value], reason: &str, words: &str) -> Option<&'e Value> {
        let path_end = format!("{{{}}}", self.name());
        events.iter().copied().find(|event| {
            let path = text(&event["involvedObject"]["fieldPath"]);
            let is_ours = path.is_empty() || path.ends_with(&path_end);
            is_ours && event["reason"] == reason && text(&event["message"]).contains(words)
        })
    }

    /// The kubelet cannot make the container.
    fn blocked(&self) -> Option<Fault> {
        let waiting = self.state("waiting").filter(|_| !self.is_ready())?;
        let (word, said) = (text(&waiting["reason"]), text(&waiting["message"]));
        let name = self.name();
        let (reason, message) = match word {
            // The first two take turns, and are one cause.
            "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" | "RegistryUnavailable" => {
                let image = text(&self.spec["image"]);
                let remedy = "check the image's name and its pull Secret";
                (
                    Reason::ImagePullFailed,
                    format!("cannot pull the image `{image}` of the container `{name}`; {remedy}"),
                )
            }
            "CreateContainerConfigError" => {
                let why = said.split(" (pod: ").next().unwrap_or_default();
                (Reason::ContainerConfigInvalid, format!("cannot configure the container `{name}`: {why}"))
            }
            "CreateContainerError" | "RunContainerError" => (Reason::ContainerNotStarted, self.not_started()),
            _ => return None,
        };
        Some(Fault::of_pod(self.pod, reason, &message, &format!("{word} {said}")))
    }

    fn not_started(&self) -> String {
        format!("cannot start the container `{}`; check its command, and see `kubectl describe pod`", self.name())
    }

    /// The container has ended, and has not shown since that it lasts.
    fn ended(&self, events: &[&Value], now: Timestamp) -> Option<Fault> {
        let end = self.state("terminated").or(self.status["lastState"].get("terminated"))?;
        let (word, code) = (text(&end["reason"]), end["exitCode"].as_i64().unwrap_or(0));
        let is_nodes_doing = matches!(word, "Unknown" | "ContainerStatusUnknown");
        if is_nodes_doing || self.runs_once && code == 0 {
            return None;
        }
        let (began, finished) = (times::read(&end["startedAt"]), times::read(&end["finishedAt"]));
        // A container that could not be started has the epoch as its start.
        let lasted = began.zip(finished).filter(|_| word != "StartError");
        let lasted = lasted.map_or(Duration::ZERO, |(began, finished)| times::between(began, finished));
        if self.has_recovered(lasted, now) {
            return None;
        }

        let name = self.name();
        let (reason, message) = if word == "OOMKilled" {
            (Reason::OutOfMemory, format!("runs out of memory in the container `{name}`; raise its memory limit"))
        } else if word == "StartError" {
            (Reason::ContainerNotStarted, self.not_started())
        } else if let Some(probe) = self.killing_probe(events, began, code) {
            (Reason::ProbeFailed, self.failing_probe(probe))
        } else {
            let remedy = format!("see `kubectl logs --previous -c {name}` for its pod");
            (Reason::ContainerCrashed, format!("crashes in the container `{name}` with exit code {code}; {remedy}"))
        };
        let ends = self.status["restartCount"].as_i64().unwrap_or(0) + i64::from(self.state("terminated").is_some());
        let is_backing_off = self.state("waiting").is_some_and(|waiting| waiting["reason"] == "CrashLoopBackOff");
        let crash = if is_backing_off || ends > 1 && lasted < SHORT_RUN { Crash::Loop } else { Crash::Once };
        let said = format!("{word}, exit code {code}, ended {ends} times. {}", text(&end["message"]));
        Some(Fault { crash: Some(crash), ..Fault::of_pod(self.pod, reason, &message, &said) })
    }

    /// Being ready is not enough after a short run, since that one may have been ready too.
    fn has_recovered(&self, last_run: Duration, now: Timestamp) -> bool {
        let Some(started) = self.started() else { return self.is_ready() };
        let has_outlasted = times::between(started, now) >= last_run.min(SHORT_RUN) + PROOF_MARGIN;
        has_outlasted || self.is_ready() && last_run >= SHORT_RUN
    }

    /// The probe for which the kubelet ended the run that began at `began`.
    fn killing_probe(&self, events: &[&Value], began: Option<Timestamp>, code: i64) -> Option<&'static str> {
        // The kubelet drops most events of a pod that has many, so an earlier one serves if the end looks the same.
        let looks_killed = matches!(code, 0 | 137 | 143);
        ["liveness", "startup"].into_iter().find(|probe| {
            let killing = self.event(events, "Killing", &format!("failed {probe} probe"));
            killing.is_some_and(|event| looks_killed || times::read(&event["lastTimestamp"]) >= began)
        })
    }

    /// The container runs, and is not ready although it was, or has had time to be.
    fn unready(&self, events: &[&Value], look: Look) -> Option<Fault> {
        if self.runs_once || self.is_ready() || self.state("running").is_none() {
            return None;
        }
        let probe = if self.status["started"] == false { "startup" } else { "readiness" };
        self.spec.get(format!("{probe}Probe"))?;
        let started = self.started().unwrap_or_default();
        let unready = self.pod.condition("Ready").and_then(|ready| times::read(&ready["lastTransitionTime"]));
        let was_ready = unready.is_some_and(|unready| unready > started);
        let allowed = time_to_fail(&self.spec["startupProbe"]) + time_to_fail(&self.spec["readinessProbe"]);
        let is_late = times::between(started, look.now) >= allowed.max(LEAST_TIME_TO_START).min(look.longest_start);
        let said =
            self.event(events, "Unhealthy", "").map_or("it runs, and is not ready", |event| text(&event["message"]));
        (was_ready || is_late).then(|| Fault::of_pod(self.pod, Reason::ProbeFailed, &self.failing_probe(probe), said))
    }

    fn failing_probe(&self, probe: &str) -> String {
        let name = self.name();
        let path = self.spec[format!("{probe}Probe")]["httpGet"]["path"].as_str();
        let request = path.map(|path| format!(", GET {path}")).unwrap_or_default();
        format!("fails the {probe} probe of the container `{name}`{request}; check the probe, and the container's log")
    }
}

/// The API server has filled in the probe's defaults. Zero if there is no probe.
fn time_to_fail(probe: &Value) -> Duration {
    let number = |key: &str| probe[key].as_u64().unwrap_or(0);
    let one_try = number("periodSeconds").max(number("timeoutSeconds"));
    Duration::from_secs(number("initialDelaySeconds") + one_try.saturating_mul(number("failureThreshold")))
}
