//! Gathers what is needed to judge a Function's workloads.

use std::{sync::Arc, time::Duration};

use fnsmith_cluster::{Api, ApiError, cache::Purpose, read_pods};
use fnsmith_object::{LocalHash, Object, Workload, printable};
use fnsmith_plan::health::{Pods, Progress, WorkloadState, judge};
use jiff::Timestamp;
use serde_json::Value;

use crate::{memory::Memory, watches::Watches};

/// Until a workload has waited this long, a read of its pods that may work next time is not worth a warning.
const QUIET_WAIT: Duration = Duration::from_secs(60);

pub(crate) struct Examiner {
    pub(crate) api: Api,
    pub(crate) watches: Arc<Watches>,
}

impl Examiner {
    /// The state of the worst workload among `children`. `was_stalled` is whether the status blames their pods.
    pub(super) async fn examine(
        &self,
        children: &[Value],
        was_stalled: bool,
        memory: &mut Memory,
    ) -> Result<WorkloadState, ApiError> {
        let whole: Vec<_> = Workload::counting_pods(children).filter_map(|workload| self.whole(workload)).collect();
        memory.workloads.retain(|(uid, _)| whole.iter().any(|object| *uid == LocalHash::of(object.uid())));
        let mut states = Vec::new();
        for workload in whole.iter().filter_map(Workload::of) {
            let progress = progress_of(&mut memory.workloads, workload, was_stalled);
            let wait = progress.observe(workload, Timestamp::now());
            let wants_pods = progress.wants_pods(workload);
            let pods = if wants_pods { self.pods(workload, progress, wait.length).await? } else { Pods::default() };
            let state = judge(workload, &pods, wait);
            if let Some(pause) = progress.conclude(workload, &state) {
                memory.history.backoff.look_again_in(pause);
            }
            states.push(state);
        }
        Ok(WorkloadState::worst(states))
    }

    /// If the read fails, a status that names a fault is left as it is. Any other goes on without the pods.
    async fn pods(&self, workload: Workload<'_>, progress: &Progress, waited: Duration) -> Result<Pods, ApiError> {
        match read_pods(&self.api, workload).await {
            Err(error) if progress.is_suspect() => Err(error),
            // Nothing is at stake here, so a denial need not last to be believed.
            Err(error) if error.status().is_some_and(|status| status.is_doubted) => Ok(Pods::forbidden()),
            Err(error) => {
                let may_pass = error.is_passing() && waited < QUIET_WAIT;
                let (id, error) = (workload.object.id(), printable(&error.to_string()));
                match may_pass {
                    true => tracing::debug!(error, "the pods of {id} were not read yet"),
                    false => tracing::warn!(error, "the pods of {id} were not read"),
                }
                Ok(Pods::default())
            }
            read => read,
        }
    }

    /// With its managed fields, whose times a deadline may count from.
    fn whole(&self, workload: Workload<'_>) -> Option<Value> {
        let id = workload.object.id();
        Some(self.watches.covering(Purpose::Child, &id).get(&id.namespace, &id.name)?.value())
    }
}

fn progress_of<'a>(
    known: &'a mut Vec<(LocalHash, Progress)>,
    workload: Workload<'_>,
    was_stalled: bool,
) -> &'a mut Progress {
    let uid = LocalHash::of(workload.object.uid());
    let index = known.iter().position(|(other, _)| *other == uid).unwrap_or(known.len());
    if index == known.len() {
        // Most Functions have one workload, and a fleet has many Functions.
        known.reserve_exact(1);
        known.push((uid, Progress::recall(workload, was_stalled)));
    }
    &mut known[index].1
}
