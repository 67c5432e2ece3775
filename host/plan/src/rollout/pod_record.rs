//! What one pod says for or against a placement. Records are small, so a whole namespace can be read at once.

use fnsmith_object::{Cause, LocalHash, Object, Reason, Workload, items, selector::Selector, text};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use crate::health::{REVISION_ANNOTATION, explain_pod, times};

/// What a list of pods showed of one Function.
#[derive(Clone, Debug)]
pub enum PodReading {
    /// The operator may not list them.
    Forbidden,
    Listed {
        /// Those of its present templates, but for those that are being deleted or drained.
        current: Vec<PodRecord>,
        /// The pods of an earlier template that are not ready. A StatefulSet may wait for these for ever.
        blockers: Vec<PodName>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodName {
    pub name: String,
    pub uid: String,
}

/// One run of a container, which has ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Run {
    pub(super) began: Option<Timestamp>,
    pub(super) ended: Option<Timestamp>,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Readiness {
    Ready,
    /// No node has room for it, or its node is gone or has restarted.
    Displaced,
    /// It has a node, and its containers have not been ready since they started.
    Starting,
    /// Its containers were ready, and are not any more.
    Lost,
    /// The kubelet has ended it for its own limits.
    Evicted,
}

#[derive(Clone, Debug)]
pub struct PodRecord {
    pub(super) id: LocalHash,
    pub(super) created: Timestamp,
    pub(super) readiness: Readiness,
    pub(super) readiness_changed: Option<Timestamp>,
    /// How often its containers have ended, whatever their exit codes, but for `lost_runs`.
    pub(super) ends: u32,
    pub(super) last_run: Run,
    /// The last runs that its node's restart has ended. Once a container ends again, its pod no longer tells that.
    pub(super) lost_runs: Vec<LocalHash>,
    /// What is or was wrong with it, for people.
    pub(super) fault: Option<Cause>,
}

impl PodRecord {
    fn of(pod: &Value, now: Timestamp) -> Self {
        let mut record = Self {
            id: LocalHash::of(pod.uid()),
            created: times::read(&pod.metadata()["creationTimestamp"]).unwrap_or_default(),
            readiness: Readiness::Ready,
            readiness_changed: pod.condition("Ready").and_then(|ready| times::read(&ready["lastTransitionTime"])),
            ends: 0,
            last_run: Run::default(),
            lost_runs: Vec::new(),
            fault: explain_pod(pod, now).map(|trouble| {
                let detail = trouble.detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
                Cause::new(trouble.cause.reason, format!("it {}{detail}", trouble.cause.message))
            }),
        };
        for status in lasting_containers(pod) {
            record.count_ends(status);
        }
        record.readiness = record.judge_readiness(pod);
        record
    }

    fn count_ends(&mut self, status: &Value) {
        let (present, earlier) = (status["state"].get("terminated"), status["lastState"].get("terminated"));
        let end = present.or(earlier).unwrap_or(&Value::Null);
        let name = text(&status["name"]);
        let restarts = u32::try_from(status["restartCount"].as_u64().unwrap_or(0)).unwrap_or(u32::MAX);
        if matches!(text(&end["reason"]), "Unknown" | "ContainerStatusUnknown") {
            self.lost_runs.push(LocalHash::of((name, text(&end["finishedAt"]))));
            if restarts > 1 {
                self.ends = self.ends.saturating_add(restarts - 1);
                let message = format!("its container `{name}` had ended before its node restarted");
                self.fault.get_or_insert(Cause::new(Reason::ContainerCrashed, message));
            }
            return;
        }
        // An end is not among the restarts until the container runs again.
        let is_down = !end.is_null() && status["state"].get("running").is_none();
        let ends = restarts.saturating_add(is_down.into());
        if ends == 0 {
            return;
        }
        self.ends = self.ends.saturating_add(ends);
        let run = Run { began: times::read(&end["startedAt"]), ended: times::read(&end["finishedAt"]) };
        if run.ended >= self.last_run.ended {
            self.last_run = run;
        }
        let code = end["exitCode"].as_i64().unwrap_or(0);
        let message = format!("its container `{name}` ended with exit code {code}");
        self.fault.get_or_insert(Cause::new(Reason::ContainerCrashed, message));
    }

    fn judge_readiness(&self, pod: &Value) -> Readiness {
        if pod.status()["phase"] == "Failed" {
            // Any other reason is the node's, such as `OutOfcpu` or `NodeShutdown`.
            return if pod.status()["reason"] == "Evicted" { Readiness::Evicted } else { Readiness::Displaced };
        }
        if pod.true_condition("Ready").is_some() {
            return Readiness::Ready;
        }
        let containers: Vec<_> = lasting_containers(pod).collect();
        // When a node stops answering, only the pod's condition changes.
        let is_node_silent = !containers.is_empty() && containers.iter().all(|status| status["ready"] == true);
        let is_unplaced = pod.status()["phase"] == "Pending" && pod.spec()["nodeName"].is_null();
        if is_node_silent || is_unplaced || self.has_lost_node() {
            return Readiness::Displaced;
        }
        let starts = containers.iter().map(|status| times::read(&status["state"]["running"]["startedAt"]));
        let last_start = starts.collect::<Option<Vec<_>>>().and_then(|starts| starts.into_iter().max());
        if last_start.is_some() && self.readiness_changed > last_start { Readiness::Lost } else { Readiness::Starting }
    }

    pub(super) fn has_lost_node(&self) -> bool {
        !self.lost_runs.is_empty()
    }

    /// How often it has ended since `since`. A pod keeps only its last run, so an older pod's count stops at two.
    pub(super) fn ends_since(&self, since: Timestamp) -> u32 {
        // The API server keeps whole seconds.
        let is_since = |time: Option<Timestamp>| time.is_some_and(|time| time.as_second() >= since.as_second());
        if is_since(Some(self.created)) {
            return self.ends;
        }
        let ends = u32::from(is_since(self.last_run.ended)) + u32::from(is_since(self.last_run.began));
        ends.min(self.ends)
    }
}

/// The statuses of all containers but those that end by design.
fn lasting_containers(pod: &Value) -> impl Iterator<Item = &Value> {
    let is_sidecar = |status: &&Value| {
        let mut specs = items(&pod.spec()["initContainers"]).iter();
        specs.any(|spec| spec["name"] == status["name"] && spec["restartPolicy"] == "Always")
    };
    let sidecars = items(&pod.status()["initContainerStatuses"]).iter().filter(is_sidecar);
    items(&pod.status()["containerStatuses"]).iter().chain(sidecars)
}

/// A pod's record, with what tells whose it is.
pub struct ListedPod {
    name: PodName,
    /// Of its StatefulSet.
    revision: Option<String>,
    record: PodRecord,
}

impl ListedPod {
    /// `None` for a pod that is no evidence, because something else ends it.
    pub fn of(pod: &Value, now: Timestamp) -> Option<Self> {
        if pod.is_being_deleted() || pod.true_condition("DisruptionTarget").is_some() {
            return None;
        }
        Some(Self {
            name: PodName { name: pod.name().into(), uid: pod.uid().into() },
            revision: pod.label("controller-revision-hash").map(Into::into),
            record: PodRecord::of(pod, now),
        })
    }
}

/// What is needed of a workload to find its current pods.
#[derive(Clone, Debug)]
pub struct PodOwner {
    pub uid: String,
    /// As a label selector. `None` if it is none.
    pub selector: Option<String>,
    pub is_deployment: bool,
    /// Names the template that its controller has last seen.
    revision: Option<String>,
    is_observed: bool,
}

impl PodOwner {
    pub fn of(workload: Workload<'_>) -> Self {
        let object = workload.object;
        let is_deployment = object.kind() == "Deployment";
        let revision = if is_deployment {
            object.annotation(REVISION_ANNOTATION)
        } else {
            object.status()["updateRevision"].as_str()
        };
        Self {
            uid: object.uid().into(),
            selector: Selector::deserialize(workload.selector()).ok().map(|selector| selector.to_string()),
            is_deployment,
            revision: revision.map(Into::into),
            is_observed: workload.is_observed(),
        }
    }

    /// Whether one of this Deployment's ReplicaSets has its present template.
    pub fn is_current(&self, replica_set: &Value) -> bool {
        self.revision.is_some() && replica_set.annotation(REVISION_ANNOTATION) == self.revision.as_deref()
    }
}

impl PodReading {
    pub(super) fn newest_pod(&self) -> Option<Timestamp> {
        let Self::Listed { current, .. } = self else { return None };
        current.iter().map(|pod| pod.created).max()
    }

    pub(super) fn is_all_newer_than(&self, time: Timestamp) -> bool {
        matches!(self, Self::Listed { current, .. } if current.iter().all(|pod| pod.created > time))
    }

    /// Each pod comes with its workload. A Deployment's must be those of its current ReplicaSet.
    pub fn of<'a>(pods: impl IntoIterator<Item = (&'a PodOwner, ListedPod)>) -> Self {
        let (mut current, mut blockers) = (Vec::new(), Vec::new());
        for (owner, pod) in pods {
            if owner.is_deployment || pod.revision == owner.revision {
                current.push(pod.record);
            } else if owner.is_observed && pod.record.readiness != Readiness::Ready {
                blockers.push(pod.name);
            }
        }
        Self::Listed { current, blockers }
    }
}

#[cfg(test)]
mod tests;
