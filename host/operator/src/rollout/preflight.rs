//! What a revision or another version of a looked-up object would do to one Function, found by rendering and by dry run.

use std::sync::Arc;

use fnsmith_cluster::{
    Api, ApiError, ForecastError,
    cache::{Purpose, WatchState},
    unseen_harm, why_untouched,
};
use fnsmith_object::{Cause, Object, ObjectRef, Reason, Treatment};
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{
    Likeness, Outcome,
    rollout::{Aim, Placement, Rollout, Verdict},
    untouched,
};
use serde_json::Value;

use super::{assignment::Assignment, placement::Placements, revision::Revision};
use crate::{
    answers::{Looked, Version},
    forecaster::{Forecaster, Reading},
    function::Function,
    queue::Key,
    renderer::{Answered, Choices, Renderer},
    watches::Watches,
};

/// CPU time varies with what else the node runs, so a plugin counts as slow only if it is so this often in a row.
const SLOW_RUNS: usize = 3;

/// What a placement stands for. The rest of what a Function is rendered with stays as it is.
#[derive(Clone)]
pub(super) enum Basis {
    Revision(Arc<Revision>),
    Answer(Looked, Arc<Version>),
}

impl Basis {
    /// Whether a denial is no reason to block it. A lookup may tighten a policy, but not make children that one
    /// denies: its next change would count as healing them all, and so skip the canary.
    fn may_deny(&self, new: &Rendered, old: Option<&Rendered>) -> bool {
        matches!(self, Self::Revision(_)) || old.is_none_or(|old| old.shows_policies_the_same(new))
    }

    fn id(&self) -> Option<&Placement> {
        match self {
            Self::Revision(revision) => revision.id.as_ref(),
            Self::Answer(_, version) => Some(&version.id),
        }
    }
}

/// The placements that a verdict is about.
#[derive(Clone)]
pub(super) struct Comparison {
    goal: Basis,
    /// The last good one, if the goal is on trial against one.
    good: Option<Basis>,
    is_trial: bool,
    /// A Function may stop the goal.
    has_veto: bool,
}

impl Comparison {
    /// `None` if the goal cannot be found.
    pub(super) fn of(aim: &Aim, rollout: &Rollout, find: impl Fn(&Placement) -> Option<Basis>) -> Option<Self> {
        let is_trial = aim.good.as_ref() != Some(&aim.goal);
        let good = aim.good.as_ref().filter(|_| is_trial).and_then(&find);
        let has_veto = is_trial && !rollout.is_promoted() || rollout.is_joining();
        Some(Self { goal: find(&aim.goal)?, good, is_trial, has_veto })
    }
}

/// A Function, with the revision that it has.
pub(super) struct Case {
    function: Function,
    assignment: Assignment,
}

pub(crate) struct Preflight {
    pub(crate) api: Api,
    pub(crate) watches: Arc<Watches>,
    pub(crate) placements: Arc<Placements>,
    pub(crate) renderer: Renderer,
    pub(crate) forecaster: Forecaster,
}

fn is_same(one: &Rendered, other: &Rendered) -> bool {
    !one.is_refused() && one.resources == other.resources
}

impl Preflight {
    /// `None` if the Function is not in the cache.
    pub(super) async fn case(&self, key: &Key) -> Option<Case> {
        let function = Function::read(&self.watches, key).await?;
        let assignment = self.placements.assignment(key, &function.object)?;
        Some(Case { function, assignment })
    }

    /// What the Function's own revision makes of it with these versions.
    pub(super) async fn render_with(&self, case: &Case, choices: Choices) -> Result<Answered, ApiError> {
        self.renderer.render_with(&case.assignment.revision.pipeline, &case.function, choices).await
    }

    /// `None` if the Function is not in the cache.
    pub(super) async fn examine(&self, key: &Key, comparison: &Comparison) -> Result<Option<Verdict>, ApiError> {
        let Some(case) = self.case(key).await else { return Ok(None) };
        let Case { function, assignment } = &case;
        let is_gone = untouched::before_render(&function.object, false) == Some(Outcome::Gone);
        let present = match &comparison.goal {
            _ if is_gone || function.is_partial => return Ok(Some(Verdict::Unchanged)),
            Basis::Revision(_) => assignment.placement().map(|_| Basis::Revision(assignment.revision.clone())),
            // Nothing of it is written.
            Basis::Answer(..) if assignment.is_frozen => return Ok(Some(Verdict::Unchanged)),
            Basis::Answer(object, _) => {
                let Some(version) = self.renderer.answers.version_for(object, key) else {
                    return Ok(Some(Verdict::Unchanged));
                };
                Some(Basis::Answer(object.clone(), version))
            }
        };
        let verdict = self.compare(&case, present.as_ref(), comparison).await?;
        Ok(Some(match (&comparison.goal, &verdict) {
            (Basis::Answer(object, version), Verdict::Changes { .. }) if comparison.is_trial => {
                if self.renderer.answers.heals(object, key, version) { Verdict::Unchanged } else { verdict }
            }
            _ => verdict,
        }))
    }

    async fn render(&self, case: &Case, basis: &Basis) -> Result<Rendered, ApiError> {
        match basis {
            Basis::Revision(revision) => self.renderer.render(&revision.pipeline, &case.function).await,
            Basis::Answer(object, version) => {
                let choices = vec![(object.clone(), version.clone())];
                Ok(self.render_with(case, choices).await?.rendered)
            }
        }
    }

    /// `present` is `None` if nobody knows what the Function's children were rendered with.
    async fn compare(
        &self,
        case: &Case,
        present: Option<&Basis>,
        comparison: &Comparison,
    ) -> Result<Verdict, ApiError> {
        let (function, goal, good) = (&case.function, &comparison.goal, comparison.good.as_ref());
        let is_on = |basis: &Basis| present.and_then(Basis::id) == basis.id();
        let new = self.render(case, goal).await?;
        // A Function that has the goal already is judged by what it had before.
        let old = match good.filter(|_| is_on(goal)).or(present) {
            Some(before) => Some(self.render(case, before).await?),
            None => None,
        };
        let is_as_before = match &old {
            Some(old) => is_same(&new, old),
            None => self.forecaster.likeness(function, &new).await? == Likeness::Same,
        };
        // With nothing to compare the goal with, only a child that waits to be pruned shows a change.
        let is_dropped = |child: &Value| {
            !Treatment::Keep.applies_to(child) && new.resources.iter().all(|kept| kept.id().key() != child.id().key())
        };
        let has_more = || self.watches.children_of(function.object.uid()).iter().any(is_dropped);
        let is_as_before = is_as_before && !(comparison.is_trial && good.is_none() && is_on(goal) && has_more());
        let is_as_good = match good.filter(|good| !is_on(good) && !is_on(goal)) {
            Some(good) => is_same(&new, &self.render(case, good).await?),
            None => is_as_before,
        };
        // A suspended Function blocks nothing, even where a refusal would take the place of its suspension.
        let is_suspended = matches!(why_untouched(&function.object, &new, true), Some(Outcome::Suspended(_)));
        let may_veto = comparison.has_veto && !is_suspended && !new.is_refused();
        if may_veto && let Some(cause) = self.harm(case, goal, &new, old.as_ref()).await? {
            return Ok(Verdict::Breaks(cause));
        }
        match (is_as_good, is_as_before) {
            (true, true) => Ok(Verdict::Unchanged),
            (true, false) => Ok(Verdict::Reverts),
            _ if is_suspended && new.is_refused() => Ok(Verdict::Unchanged),
            _ if is_suspended => Ok(Verdict::changes()),
            _ => self.judge_change(function, &new, old.as_ref(), goal.may_deny(&new, old.as_ref())).await,
        }
    }

    /// What the server would accept, and no canary would show.
    async fn harm(
        &self,
        case: &Case,
        goal: &Basis,
        new: &Rendered,
        old: Option<&Rendered>,
    ) -> Result<Option<Cause>, ApiError> {
        if let Some(cause) = unseen_harm(old, new, &self.watches.children_of(case.function.object.uid())) {
            return Ok(Some(cause));
        }
        let is_newly_slow = old.is_some_and(|old| old.slow_plugin != new.slow_plugin);
        let Some(plugin) = new.slow_plugin.as_ref().filter(|_| is_newly_slow) else { return Ok(None) };
        for _ in 1..SLOW_RUNS {
            if self.render(case, goal).await?.slow_plugin.is_none() {
                return Ok(None);
            }
        }
        let message = format!(
            "the plugin `{plugin}` takes more than half of its time limit, so it would fail on a slower node; make it faster, or raise --plugin-time-limit"
        );
        Ok(Some(Cause::new(Reason::PluginSlow, message)))
    }

    async fn judge_change(
        &self,
        function: &Function,
        new: &Rendered,
        old: Option<&Rendered>,
        may_deny: bool,
    ) -> Result<Verdict, ApiError> {
        // A child that the goal drops may be of a kind that is down. It could not be pruned, so no soak would show that.
        let is_dropped = |child: &ObjectRef| !new.is_refused() && new.resources.iter().all(|kept| kept.id() != *child);
        for child in old.iter().flat_map(|old| &old.resources).map(Object::id).filter(is_dropped) {
            let watch = self.watches.covering(Purpose::Child, &child);
            if !watch.is_current() && matches!(watch.state(), WatchState::Ready(_) | WatchState::Failing) {
                return Err(watch.failure());
            }
        }
        let cause = match self.judge(function, new).await? {
            Verdict::Breaks(cause) => cause,
            verdict => return Ok(verdict),
        };
        let today = match old {
            Some(old) if old.transient => return Ok(Verdict::Unknown(cause)),
            Some(old) => self.judge(function, old).await?,
            None if cause.reason == Reason::WorkloadLost => return Ok(Verdict::Breaks(cause)),
            // Nothing shows that it worked, and a refusal leaves its children alone.
            None => Verdict::Breaks(cause.clone()),
        };
        Ok(Verdict::of_failure(cause, new.is_denied && may_deny, &today))
    }

    async fn judge(&self, function: &Function, rendered: &Rendered) -> Result<Verdict, ApiError> {
        if let Some(cause) = rendered.refusal() {
            return Ok(Verdict::Breaks(cause));
        }
        let judged = self.dry_run(function, rendered).await;
        let mut verdict = judged.or_else(|error| error.into_obstacle().map(Verdict::of_obstacle))?;
        if let Verdict::Breaks(cause) = &mut verdict {
            rendered.explain(cause);
        }
        Ok(verdict)
    }

    async fn dry_run(&self, function: &Function, rendered: &Rendered) -> Result<Verdict, ForecastError> {
        let mut forecast = self.forecaster.forecast(function, &rendered.resources, Reading::Cache).await?;
        // A takeover has waves of its own.
        if forecast.plan.takes_over_workload() {
            return Ok(Verdict::Unchanged);
        }
        forecast.confirm_leftovers(&self.api).await?;
        // So has a correction, which is no doing of the revision's.
        forecast.plan.defer_corrections();
        let owned = self.watches.children_of(function.object.uid());
        let impact = forecast.dry_run(&self.api, &owned).await?;
        Ok(Verdict::of_impact(&impact))
    }
}
