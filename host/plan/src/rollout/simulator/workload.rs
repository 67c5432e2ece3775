//! A Deployment or StatefulSet with its controller and its kubelets.

use fnsmith_object::LocalHash;

use super::{Second, dice::Dice, time};
use crate::rollout::pod_record::{PodName, PodRecord, Readiness, Run};

const RESTART_DELAY: Second = 4;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Behaviour {
    Good,
    NeverReady,
    /// It serves for this long each time.
    CrashesAfter(Second),
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) struct Template {
    pub(super) revision: usize,
    pub(super) edits: i64,
    pub(super) behaviour: Behaviour,
}

#[derive(Debug)]
pub(super) struct Pod {
    id: usize,
    pub(super) template: Template,
    created: Second,
    /// No node has room for it until then.
    placed_at: Second,
    ready_at: Second,
    pub(super) is_ready: bool,
    pub(super) readiness_changed: Second,
    ends: u32,
    last_run: Run,
    last_end: Option<Second>,
}

impl Pod {
    pub(super) fn end(&mut self, now: Second) {
        if self.is_ready {
            self.last_run = Run { began: Some(time(self.readiness_changed)), ended: Some(time(now)) };
            self.last_end = Some(now);
            self.ends += 1;
            self.is_ready = false;
            self.readiness_changed = now;
            self.ready_at = now + RESTART_DELAY;
        }
    }

    /// Says whether anything changed.
    fn run(&mut self, now: Second) -> bool {
        let was_ready = self.is_ready;
        match self.template.behaviour {
            Behaviour::NeverReady => {}
            Behaviour::CrashesAfter(served) if self.is_ready && now >= self.readiness_changed + served => self.end(now),
            _ if !self.is_ready && now >= self.ready_at => {
                self.is_ready = true;
                self.readiness_changed = now;
            }
            _ => {}
        }
        was_ready != self.is_ready
    }

    pub(super) fn record(&self, now: Second) -> PodRecord {
        let unready = if now < self.placed_at { Readiness::Displaced } else { Readiness::Starting };
        PodRecord {
            id: LocalHash::of(self.id),
            created: time(self.created),
            readiness: if self.is_ready { Readiness::Ready } else { unready },
            readiness_changed: Some(time(self.readiness_changed)),
            ends: self.ends,
            last_run: self.last_run,
            lost_runs: Vec::new(),
            fault: None,
        }
    }

    pub(super) fn name(&self) -> PodName {
        PodName { name: String::new(), uid: self.id.to_string() }
    }
}

#[derive(Debug)]
pub(super) struct Workload {
    pub(super) name: usize,
    pub(super) is_stateful: bool,
    pub(super) replicas: usize,
    pub(super) template: Template,
    pub(super) has_rolled: bool,
    pub(super) pods: Vec<Pod>,
    pub(super) start: Second,
    /// The next pod finds no room for this long.
    pub(super) crowding: Second,
    /// Of any container of its present template, also in a pod that has gone since.
    pub(super) last_end: Option<Second>,
}

impl Workload {
    pub(super) fn current(&self) -> impl Iterator<Item = &Pod> {
        self.pods.iter().filter(|pod| pod.template == self.template)
    }

    pub(super) fn available(&self) -> usize {
        self.pods.iter().filter(|pod| pod.is_ready).count()
    }

    pub(super) fn old_pods(&self) -> usize {
        self.pods.len() - self.current().count()
    }

    pub(super) fn is_whole(&self) -> bool {
        self.old_pods() == 0 && self.available() >= self.replicas
    }

    /// Whether nothing will happen to it by itself.
    pub(super) fn is_quiet(&self) -> bool {
        self.is_whole() && self.pods.len() == self.replicas && self.template.behaviour == Behaviour::Good
    }

    pub(super) fn set_template(&mut self, template: Template) {
        self.has_rolled &= template == self.template;
        self.last_end.take_if(|_| template != self.template);
        self.template = template;
    }

    pub(super) fn add_pod(&mut self, now: Second, dice: &mut Dice) {
        let placed_at = now + std::mem::take(&mut self.crowding);
        self.pods.push(Pod {
            id: dice.below(usize::MAX),
            template: self.template,
            created: now,
            placed_at,
            ready_at: placed_at + self.start,
            is_ready: false,
            readiness_changed: now,
            ends: 0,
            last_run: Run::default(),
            last_end: None,
        });
    }

    /// Says whether anything changed.
    pub(super) fn run(&mut self, now: Second, dice: &mut Dice) -> bool {
        let before = (self.pods.len(), self.old_pods());
        let mut has_changed = false;
        for pod in &mut self.pods {
            has_changed |= pod.run(now);
        }
        self.last_end = self.current().map(|pod| pod.last_end).fold(self.last_end, Option::max);
        self.remove_surplus();
        // Both kinds replace one pod at a time, so a roll of many pods outlasts the deadline.
        let is_starting = self.current().any(|pod| !pod.is_ready);
        let surge = usize::from(!self.is_stateful && self.old_pods() > 0 && !is_starting);
        while self.pods.len() < self.replicas + surge && self.current().count() < self.replicas {
            self.add_pod(now, dice);
        }
        self.has_rolled |= self.is_whole();
        has_changed || before != (self.pods.len(), self.old_pods())
    }

    fn remove_surplus(&mut self) {
        let template = self.template;
        let is_old = |pod: &Pod| pod.template != template;
        if self.is_stateful {
            self.pods.truncate(self.replicas);
            // It keeps a broken pod, whatever its template says.
            if self.available() == self.replicas
                && let Some(old) = self.pods.iter().position(is_old)
            {
                self.pods.remove(old);
            }
            return;
        }
        self.pods.retain(|pod| pod.is_ready || !is_old(pod));
        while self.available() > self.replicas || self.current().count() > self.replicas {
            let old = self.pods.iter().position(is_old).filter(|_| self.available() > self.replicas);
            let newest = self.pods.iter().rposition(|pod| !is_old(pod));
            self.pods.remove(old.or(newest).unwrap());
        }
    }
}
