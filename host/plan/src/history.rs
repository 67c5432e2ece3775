//! Which of a plan's writes to make now, given what earlier reconciles of the Function did.

use std::time::Instant;

use fnsmith_object::{Cause, LocalHash, ObjectKey, Reason};

use crate::{
    backoff::Backoff,
    change::{Action, applied_hash},
    outcome::{Obstacle, Outcome},
    owner_annotations::DriftMode,
    plan::{Child, Plan, Step},
    repair::{Authors, Repair},
    rivalry::{Rivalry, TRUCE},
};

/// What a decision needs to know besides the plan and the history.
pub struct Facts<'a> {
    pub drift_mode: DriftMode,
    /// The operator has a backlog, and manages no child of this Function yet.
    pub is_new_in_backlog: bool,
    /// Names the plugin that set a path of a rendered resource.
    pub authors: Authors<'a>,
    pub now: Instant,
}

pub enum Decision<'a> {
    /// Write nothing, and prune nothing.
    Hold(Outcome),
    /// Make these writes, which may be none, and then prune.
    Write(Writes<'a>),
}

pub struct Writes<'a> {
    pub steps: Vec<Step<'a>>,
    /// If so, a refusal must be followed by deleting what was made before it.
    pub skips_dry_runs: bool,
    reported_drift: Option<Cause>,
    correction_waits: bool,
}

/// What the operator remembers of one Function's writes. Losing it costs at most a repeated event or retry.
#[derive(Default)]
pub struct History {
    pub backoff: Backoff,
    applied: Vec<Applied>,
    rivalry: Rivalry,
    /// The first complaint of a fight. It is kept so that the status does not change with every round.
    rival: Option<Cause>,
    /// Repairs under way. Once an editor's fields are absorbed, the child no longer shows who changed what.
    unfinished: Vec<Repair>,
    refused: Option<RefusedWrites>,
}

/// A child that was known to have what was rendered for it.
struct Applied {
    child: ObjectKey,
    rendered: LocalHash,
    /// Of its content straight after our last write, or when it last needed none.
    stored: Option<LocalHash>,
}

/// Writes that wait out the back-off, unless what is rendered changes.
struct RefusedWrites {
    writes: LocalHash,
    cause: Cause,
}

fn hash_of(steps: &[Step<'_>]) -> LocalHash {
    let mut each: Vec<_> = steps.iter().map(|step| (step.rendered_hash(), step.child.live.is_some())).collect();
    each.sort();
    LocalHash::of(each)
}

fn fields_of(repairs: &[Repair]) -> Vec<LocalHash> {
    repairs.iter().flat_map(|repair| &repair.fields).copied().collect()
}

impl History {
    /// Whether the child is just as our own last write left it, or as it was when it last needed none. What
    /// still differs then is the doing of an admission controller, and no further write would mend it.
    pub fn is_as_written(&self, child: &Child<'_>) -> bool {
        let stored = self.applied(child).and_then(|applied| applied.stored);
        stored.is_some() && stored == child.live_hash
    }

    /// Takes each child for written if the plan gives it the hash that it has in `hashes`, so that its loss is told
    /// as a repair.
    pub fn recall(&mut self, plan: &Plan<'_>, hashes: &[String]) {
        for step in plan.steps().filter(|step| hashes.iter().any(|hash| hash == applied_hash(&step.change.body))) {
            if self.applied(step.child).is_none() {
                self.note(Applied { child: step.child.id.key(), rendered: step.rendered_hash(), stored: None });
            }
        }
    }

    /// Whether the API server has refused the last writes that were decided.
    pub fn was_refused(&self) -> bool {
        self.refused.is_some()
    }

    pub fn decide<'a>(&mut self, plan: &'a Plan<'_>, facts: &Facts<'_>) -> Decision<'a> {
        self.note_unchanged(plan);
        let mut steps = Vec::new();
        let mut repairs = Vec::new();
        let mut reported = Vec::new();
        for step in plan.steps().filter(|step| !(step.is_correction() && step.change.is_correction_deferred)) {
            // A missing child is made again in any mode: after a restart it looks like one that never was.
            let is_only_reported = facts.drift_mode == DriftMode::Report && step.change.action != Action::Create;
            match self.as_repair(step, facts.authors) {
                Some(repair) if is_only_reported => {
                    reported.push(repair.description);
                    let left =
                        step.change.removed_leftovers().map(|path| format!("{path} is left from an earlier state"));
                    reported.extend(left);
                }
                repair => {
                    steps.push(step);
                    repairs.extend(repair);
                }
            }
        }
        // A change to the Function itself never waits for a rival.
        if repairs.len() == steps.len()
            && let Some(cause) = self.wait_for_rival(&repairs, facts.now)
        {
            return Decision::Hold(Outcome::Failed(cause));
        }
        self.unfinished = repairs;
        if let Some(cause) = self.wait_after_refusal(&steps, facts.now) {
            return Decision::Hold(Outcome::Failed(cause));
        }
        let skips_dry_runs = facts.is_new_in_backlog && self.is_safe_to_undo(&steps);
        steps.sort_by_key(|step| !step.child.comes_first());
        if skips_dry_runs {
            steps.sort_by_key(|step| step.child.is_workload());
        }
        let drift = || Cause::new(Reason::DriftDetected, format!("{}; drift is only reported", reported.join("; ")));
        let reported_drift = (!reported.is_empty()).then(drift);
        let correction_waits = plan.steps().any(|step| step.change.is_correction_deferred);
        Decision::Write(Writes { steps, skips_dry_runs, reported_drift, correction_waits })
    }

    /// Whether a step that was decided undoes somebody else's change.
    pub fn is_repairing(&self, step: Step<'_>) -> bool {
        self.unfinished.iter().any(|repair| repair.child == step.child.id.key())
    }

    /// Records one write that went through. `stored` is the hash of the content that came back.
    pub fn wrote(&mut self, step: Step<'_>, stored: Option<LocalHash>) {
        // Or its leftovers would pass for admission's doing.
        let stored = stored.filter(|_| !step.change.is_correction_deferred);
        self.note(Applied { child: step.child.id.key(), rendered: step.rendered_hash(), stored });
    }

    /// Records that every write went through, and gives a description of each that was a repair.
    pub fn wrote_all(&mut self, now: Instant) -> Vec<String> {
        let repairs = std::mem::take(&mut self.unfinished);
        if repairs.is_empty() {
            self.rivalry.at_peace(now);
        } else {
            self.rivalry.repaired(fields_of(&repairs), now);
        }
        repairs.into_iter().map(|repair| repair.description).collect()
    }

    /// Records that the API server refused one of `writes`.
    pub fn refused(&mut self, writes: &Writes<'_>, cause: Cause, now: Instant) -> Outcome {
        let outcome = Obstacle::Refused(cause).retry(&mut self.backoff, now);
        if let Outcome::Failed(cause) = &outcome {
            self.refused = Some(RefusedWrites { writes: hash_of(&writes.steps), cause: cause.clone() });
        }
        outcome
    }

    /// Forgets a child that we deleted, so that making it again is not taken for a repair.
    pub fn forget(&mut self, child: ObjectKey) {
        self.applied.retain(|applied| applied.child != child);
    }

    /// The outcome, once all of `writes` and the pruning are done.
    pub fn conclude(&mut self, writes: Writes<'_>) -> Outcome {
        if !self.rivalry.is_fighting() {
            self.rival = None;
        }
        if let Some(cause) = &self.rival {
            self.backoff.retry_in(TRUCE);
            return Outcome::Failed(cause.clone());
        }
        if writes.correction_waits {
            let message = "its pods have a value that is no longer rendered, and wait for their turn to restart; see `fnsmith diff` and `fnsmith rollout status`";
            return Outcome::Waiting(Cause::new(Reason::CorrectionPending, message));
        }
        writes.reported_drift.map_or(Outcome::Applied, Outcome::Drifted)
    }

    fn applied(&self, child: &Child<'_>) -> Option<&Applied> {
        let key = child.id.key();
        self.applied.iter().find(|applied| applied.child == key)
    }

    fn note(&mut self, applied: Applied) {
        self.forget(applied.child);
        self.applied.push(applied);
    }

    fn note_unchanged(&mut self, plan: &Plan<'_>) {
        for child in plan.unchanged() {
            let rendered = LocalHash::of(child.live.as_ref().map_or("", applied_hash));
            let stored = child.live_hash.or_else(|| self.applied(child)?.stored);
            self.note(Applied { child: child.id.key(), rendered, stored });
        }
    }

    /// The step as a repair, unless it brings something newly rendered.
    fn as_repair(&self, step: Step<'_>, authors: Authors<'_>) -> Option<Repair> {
        let child = step.child;
        let was_applied = self.applied(child).is_some_and(|applied| applied.rendered == step.rendered_hash());
        match &step.change.action {
            Action::Repair(drifts) => Some(Repair::of_fields(child, drifts, authors)),
            Action::Correct | Action::Reclaim | Action::Unscale => None,
            _ if !was_applied => None,
            Action::Create => Some(Repair::of_whole(child, authors)),
            Action::Update | Action::TakeOver => {
                let interrupted = self.unfinished.iter().find(|repair| repair.child == child.id.key());
                Some(interrupted.cloned().unwrap_or_else(|| Repair::of_whole(child, authors)))
            }
        }
    }

    fn wait_for_rival(&mut self, repairs: &[Repair], now: Instant) -> Option<Cause> {
        let first = repairs.first()?;
        let delay = self.rivalry.delay(&fields_of(repairs), now)?;
        self.backoff.retry_in(delay);
        let message = format!(
            "another controller keeps undoing repairs, so they are slowed down: {}; stop it, or have it leave this Function alone",
            first.description
        );
        Some(self.rival.get_or_insert(Cause::new(Reason::RivalController, message)).clone())
    }

    fn wait_after_refusal(&mut self, steps: &[Step<'_>], now: Instant) -> Option<Cause> {
        let refused = self.refused.take()?;
        if refused.writes != hash_of(steps) {
            self.backoff.forget_failures();
            return None;
        }
        let remaining = self.backoff.remaining(now)?;
        self.backoff.retry_in(remaining);
        Some(self.refused.insert(refused).cause.clone())
    }

    /// In a backlog, dry runs are a quarter of the requests. A Function that has no children yet can do without:
    /// its workload is made last, and if the server refuses anything, what was made is deleted again.
    fn is_safe_to_undo(&self, steps: &[Step<'_>]) -> bool {
        !self.backoff.has_failed()
            && self.applied.is_empty()
            && steps.iter().all(|step| step.change.action == Action::Create)
            && steps.iter().filter(|step| step.child.is_workload()).count() == 1
    }
}

#[cfg(test)]
mod tests;
