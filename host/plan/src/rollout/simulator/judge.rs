//! Which rules a history is held to.

use super::{Setting, cluster::Cluster, rules::Rules, stage_rules::StageRules};
use crate::rollout::{Request, StageStep, State};

pub(super) enum Judge {
    /// For one stage in one shard.
    Plain(Rules),
    Staged(StageRules),
}

impl Judge {
    pub(super) fn new(setting: &Setting) -> Self {
        if setting.stages.is_some() { Self::Staged(StageRules::new(setting)) } else { Self::Plain(Rules::new(setting)) }
    }

    pub(super) fn observe(&mut self, cluster: &Cluster) {
        match self {
            Self::Plain(rules) => rules.observe(cluster),
            Self::Staged(rules) => rules.observe(cluster),
        }
    }

    pub(super) fn check_start(&mut self, cluster: &Cluster, good: Option<usize>) -> Result<(), String> {
        if let Self::Plain(rules) = self { rules.check_start(cluster, good) } else { Ok(()) }
    }

    /// `state` is what the shard has made the step from.
    pub(super) fn check_step(
        &mut self,
        cluster: &Cluster,
        shard: usize,
        state: &State,
        one: &StageStep,
        request: Option<Request>,
        is_saved: bool,
    ) -> Result<(), String> {
        match self {
            Self::Plain(rules) => rules.check_step(cluster, &one.step, request, is_saved),
            Self::Staged(rules) => rules.check_step(cluster, shard, state, one, is_saved),
        }
    }

    pub(super) fn check_write(
        &mut self,
        cluster: &Cluster,
        index: usize,
        revision: usize,
        is_move: bool,
    ) -> Result<(), String> {
        match self {
            Self::Plain(rules) => rules.note_write(cluster, index, revision),
            Self::Staged(_) => StageRules::check_write(cluster, index, revision, is_move)?,
        }
        Ok(())
    }

    pub(super) fn check_budget(&self, cluster: &Cluster) -> Result<(), String> {
        if let Self::Plain(rules) = self { rules.check_budget(cluster) } else { Ok(()) }
    }

    pub(super) fn check_claim_deletion(&self, revision: usize) -> Result<(), String> {
        if let Self::Plain(rules) = self { rules.check_claim_deletion(revision) } else { Ok(()) }
    }

    pub(super) fn has_ended_well(&self, cluster: &Cluster) -> bool {
        match self {
            Self::Plain(rules) => cluster.saved().is_some_and(|saved| rules.has_ended_well(cluster, saved.phase)),
            Self::Staged(_) => StageRules::has_ended_well(cluster),
        }
    }
}
