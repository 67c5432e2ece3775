//! Compares how each Function would fare with how it fares now.

use std::{collections::HashSet, sync::Arc};

use fnsmith_cluster::{ApiError, unseen_harm, why_untouched};
use fnsmith_object::{Cause, Object, ObjectRef, Reason};
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{
    DriftMode,
    rollout::{Phase, StageName, State},
    untouched,
};
use serde_json::Value;

use super::{
    forecaster::{Forecaster, all_created},
    outlook::{Changes, FunctionOutlook, Outlook, PodCheck, Refusal},
    proposal::{ProposedObjects, ProposedPlugins},
    stages::ProposedStages,
    subject::Subject,
    swaps::Swaps,
    together::{self, Judged},
};
use crate::input::{
    placement::{Placed, Placements},
    remote::for_each_function,
    remote_lookups::Pins,
};

const UNSERVED: &str = "no operator watches its namespace, kind and labels";

pub(super) struct Judge<'a> {
    pub(super) forecaster: Forecaster<'a>,
    pub(super) placements: &'a Placements<'a>,
    pub(super) plugins: &'a ProposedPlugins,
    pub(super) objects: &'a ProposedObjects,
    pub(super) stages: &'a ProposedStages,
    /// Some change was given, so a refusal that is none of its doing does not count against it.
    pub(super) has_change: bool,
    /// Functions that no operator serves are judged as if one did.
    pub(super) serves_all: bool,
    /// The `NAMESPACE/NAME` of each Function that the files edit.
    pub(super) edited: HashSet<String>,
}

/// One Function, before and after.
struct Case<'a> {
    subject: &'a Subject,
    /// As its operator will see it.
    function: Value,
    before: Placed,
    after: Rendered,
    /// It gets other plugins than it has.
    gets_new_revision: bool,
}

impl Judge<'_> {
    pub(super) fn all(&self, subjects: Vec<Subject>) -> anyhow::Result<Vec<FunctionOutlook>> {
        let swaps = &self.swaps(&subjects)?;
        Judge { forecaster: Forecaster { swaps, ..self.forecaster }, edited: self.edited.clone(), ..*self }
            .levels(subjects)
    }

    fn swaps(&self, subjects: &[Subject]) -> anyhow::Result<Swaps> {
        let Forecaster { site, children, .. } = self.forecaster;
        let mut edited: Vec<_> =
            subjects.iter().filter(|subject| subject.is_edited() && subject.live.is_some()).collect();
        if edited.len() < 2 {
            edited.clear();
        }
        let renders = for_each_function(&site.host, &edited, |subject| {
            Ok((&subject.function, self.case(subject, subject.function.clone(), false).after.resources))
        })?;
        Ok(Swaps::among(renders, children))
    }

    /// Level by level, since a part is judged as its maker would leave it.
    fn levels(&self, mut waiting: Vec<Subject>) -> anyhow::Result<Vec<FunctionOutlook>> {
        let (mut all, mut done) = (Vec::new(), HashSet::new());
        while !waiting.is_empty() {
            let mut level = take_topmost(&mut waiting);
            while !level.is_empty() {
                done.extend(level.iter().map(|subject| subject.function.id().key()));
                let mut found = for_each_function(&self.forecaster.site.host, &level, |subject| self.one(subject))?;
                done.extend(found.iter().flat_map(|one| one.result.pruned()).map(ObjectRef::key));
                let changes = found.iter_mut().filter_map(|one| one.result.changes_mut());
                level = changes.flat_map(|changes| std::mem::take(&mut changes.parts)).collect();
                level.retain(|part| !done.contains(&part.function.id().key()));
                all.append(&mut found);
            }
            // A part whose maker is refused or suspended goes on as it is.
            waiting.retain(|subject| !done.contains(&subject.function.id().key()));
        }
        Ok(together::decide(all))
    }

    fn one(&self, subject: &Subject) -> anyhow::Result<Judged> {
        let mut judged = self.judge(subject)?;
        judged.result.stage = (!self.stages.stages.is_empty()).then(|| self.stage_of(&subject.function));
        Ok(judged)
    }

    fn stage_of(&self, function: &Value) -> StageName {
        self.objects.lookups.stage_of(function, &self.stages.stages)
    }

    fn judge(&self, subject: &Subject) -> anyhow::Result<Judged> {
        let installation = &self.forecaster.site.installation;
        let plain = |outlook| {
            let result = FunctionOutlook::new(subject.function.id(), outlook);
            Ok(Judged { result, changed_objects: Vec::new(), veto: None })
        };
        if installation.leaves_out(&subject.function) && !self.serves_all {
            return plain(Outlook::Unserved(UNSERVED.into()));
        }
        let mut function = subject.function.clone();
        installation.drop_ignored_overrides(&mut function);
        if let Some(outcome) = untouched::before_render(&function, false) {
            return plain(outcome.into());
        }
        match self.decide(subject, &function) {
            Err(error) if error.is_server_error() || error.is(403) => plain(Outlook::Unanswered(error.to_string())),
            judged => Ok(judged?),
        }
    }

    fn decide(&self, subject: &Subject, function: &Value) -> Result<Judged, ApiError> {
        let state = self.unchanged_state(function);
        let is_withheld = self.deciding_stages(function).into_iter().any(|stage| self.withholds(stage, function));
        let judged = self.compare(&self.case(subject, function.clone(), is_withheld))?;
        // An edit that does not mend a blocked rollout goes out on the revision that the Function has.
        let still_blocks = matches!(&judged.result.outlook, Outlook::Refused(refusal) if refusal.blocks_rollout);
        if still_blocks && subject.is_edited() && state.is_some_and(|state| state.candidate_phase == Phase::Blocked) {
            return self.compare(&self.case(subject, function.clone(), true));
        }
        Ok(judged)
    }

    /// With `is_withheld`, the Function stays on the revision that it has.
    fn case<'a>(&self, subject: &'a Subject, function: Value, is_withheld: bool) -> Case<'a> {
        let Forecaster { site, children, .. } = self.forecaster;
        let before = self.placements.place(subject.live.as_ref().unwrap_or(&function), children.of(&function));
        let wanted = self.stages.pin(&self.stage_of(&function)).unwrap_or(&self.plugins.wanted);
        let pipeline = if is_withheld { &before.revision.pipeline } else { wanted };
        let after = site.render(pipeline, &function, &self.objects.lookups, &self.lasting_pins(&function, &before));
        let gets_new_revision = !Arc::ptr_eq(pipeline, &before.revision.pipeline);
        Case { subject, function, before, after, gets_new_revision }
    }

    /// The state of the Function's stage, if that is about the very plugins that are wanted.
    fn unchanged_state(&self, function: &Value) -> Option<&State> {
        self.deciding_stages(function).pop()
    }

    /// The same, after the states of the stages that it waits for.
    fn deciding_stages(&self, function: &Value) -> Vec<&State> {
        let installation = &self.forecaster.site.installation;
        let Some(state) = installation.operator_of(function).and_then(|operator| operator.state.as_ref()) else {
            return Vec::new();
        };
        let (own, proposed) = (self.stage_of(function), &self.stages.stages);
        if let Some(pin) = proposed.pin(&own) {
            return Vec::from_iter((state.stage_list.pin(&own) == Some(pin)).then(|| state.stage(&own)));
        }
        if self.plugins.differ() || state.observed != installation.fingerprint {
            return Vec::new();
        }
        let earlier = state.by_stage().take_while(|(name, _)| **name != *own);
        let awaited = earlier.filter(|(name, _)| state.stage_list.pin(name).is_none());
        awaited.map(|(_, stage)| stage).chain([state.stage(&own)]).collect()
    }

    /// Whether the Function stays on the revision that it has. One that blocks a rollout is shown on the new one, to
    /// say why.
    fn withholds(&self, state: &State, function: &Value) -> bool {
        let mut unmended = state.stuck.iter().map(|note| &note.subject).filter(|name| !self.edited.contains(*name));
        let stays_blocked = state.candidate_phase == Phase::Blocked && unmended.clone().next().is_some();
        state.is_withdrawn() || stays_blocked && !unmended.any(|name| *name == function.id().qualified_name())
    }

    /// The Function keeps its version of an object whose rollout has stopped, unless the files bring another.
    fn lasting_pins(&self, function: &Value, before: &Placed) -> Pins {
        let mut pins = before.pins.clone();
        for held in self.placements.held_objects(function) {
            if !held.is_withdrawn || self.objects.releases(&held.object) {
                pins.remove(&held.object);
            }
        }
        pins
    }

    fn compare(&self, case: &Case<'_>) -> Result<Judged, ApiError> {
        let Case { function, after, .. } = case;
        if let Some(error) = self.objects.lookups.failure(&after.lookups) {
            return Err(error);
        }
        // Its deletion would not be seen.
        let is_dropped =
            |child: &ObjectRef| !after.is_refused() && after.resources.iter().all(|kept| kept.id() != *child);
        let mut dropped = case.before.rendered.resources.iter().map(Object::id).filter(is_dropped);
        if let Some(error) = dropped.find_map(|child| self.forecaster.children.why_unlisted(&child)) {
            return Err(error.clone());
        }
        let is_changed = |object: &&ObjectRef| self.objects.is_staged(object) && self.objects.changes(object);
        let changed_objects: Vec<_> = after.lookups.iter().filter(is_changed).cloned().collect();
        let mut outlook = self.outlook(function, after)?;
        let mut veto = None;
        if self.is_staged(function) && (case.gets_new_revision || !changed_objects.is_empty()) {
            veto = self.veto(case, &outlook)?;
        }
        if let Some(cause) = veto.take_if(|_| case.gets_new_revision) {
            outlook = Outlook::Refused(Refusal::new(cause, true));
        }
        if let Outlook::Refused(Refusal { cause, blocks_rollout: false, .. }) = &outlook
            && !after.prerequisites.is_empty()
        {
            match self.forecaster.outlook_of_prerequisites(function, after)? {
                Outlook::Changes(changes) if changes.children.is_empty() => {}
                Outlook::Changes(mut changes) => {
                    changes
                        .warnings
                        .push(format!("only its prerequisites are written until there is a Secret: {}", cause.message));
                    outlook = Outlook::Changes(changes);
                }
                other => outlook = other,
            }
        }
        if let Outlook::Changes(changes) = &mut outlook
            && (!self.has_change || case.subject.is_edited())
        {
            // An edit that gets no pods is as good as refused.
            changes.new_templates.iter_mut().for_each(|template| template.without_pods = None);
        }
        if let Outlook::Refused(refusal) = &mut outlook {
            refusal.is_old = self.is_old(case, refusal)?;
            refusal.repairs = self.forecaster.repairs(function)?;
        }
        let mut result = FunctionOutlook::new(function.id(), outlook);
        if matches!(result.outlook, Outlook::Changes(_)) {
            self.compare_warnings(case, &mut result);
        }
        Ok(Judged { result, changed_objects, veto })
    }

    fn outlook(&self, function: &Value, rendered: &Rendered) -> Result<Outlook, ApiError> {
        let namespace = function.namespace();
        if why_untouched(function, rendered, true).is_none() && self.objects.creates(&ObjectRef::namespace(namespace)) {
            let pods =
                Some(PodCheck::Unchecked(format!("the namespace `{namespace}` is new, so nothing is tried in it")));
            return Ok(Outlook::Changes(Changes { pods, ..all_created(rendered) }));
        }
        self.forecaster.outlook(function, rendered)
    }

    /// Whether preflight has a say.
    fn is_staged(&self, function: &Value) -> bool {
        self.forecaster.site.installation.settings_for(function).staging
            && !self.forecaster.children.of(function).is_empty()
            && !self.unchanged_state(function).is_some_and(|state| state.promoted)
    }

    /// Why the Function would stop a rollout. Its own edit goes out by itself, so that is on both sides.
    fn veto(&self, case: &Case<'_>, outlook: &Outlook) -> Result<Option<Cause>, ApiError> {
        let Case { subject, function, before, after, .. } = case;
        let Forecaster { site, children, .. } = self.forecaster;
        let with_edit = || site.render(&before.revision.pipeline, function, &self.placements.lookups, &before.pins);
        let edited = subject.is_edited().then(with_edit);
        let unmoved = edited.as_ref().unwrap_or(&before.rendered);
        let failure = match outlook {
            Outlook::Changes(changes) => match unseen_harm(Some(unmoved), after, children.of(function)) {
                Some(harm) => return Ok(Some(harm)),
                None => changes.loss.as_ref(),
            },
            // A policy may catch Functions, and the others go on.
            Outlook::Refused(refusal) => Some(&refusal.cause).filter(|_| !after.is_denied),
            _ => None,
        };
        let Some(failure) = failure else { return Ok(None) };
        let today = self.forecaster.outlook(function, unmoved)?;
        Ok(matches!(today, Outlook::Changes(Changes { loss: None, .. })).then(|| failure.clone()))
    }

    fn is_old(&self, case: &Case<'_>, refusal: &Refusal) -> Result<bool, ApiError> {
        let Case { subject, function, before, after, .. } = case;
        // These two are about this user's rights and this machine, and may hide anything.
        let is_of_here = refusal.cause.reason == Reason::LookupDenied || after.transient;
        if !self.has_change || subject.is_edited() || is_of_here {
            return Ok(false);
        }
        // It is the doing of plugins that the cluster has already, and has yet to roll out.
        let is_change = self.plugins.differ() || after.lookups.iter().any(|object| self.objects.changes(object));
        if case.gets_new_revision && !is_change && !self.stages.differ {
            return Ok(true);
        }
        let today = self.forecaster.outlook(function, &before.rendered)?;
        let is_same = matches!(today, Outlook::Refused(old) if old.cause == refusal.cause);
        Ok(is_same && !subject.live.as_ref().is_some_and(|live| self.status_denies(live, &refusal.cause)))
    }

    /// Whether the operator says of the Function's present spec that it is not refused for that reason.
    fn status_denies(&self, live: &Value, cause: &Cause) -> bool {
        let family = self.plugins.present.family(&live.group_kind());
        let conditions = ["Ready", "Stalled", "Reconciling"].into_iter().filter_map(|name| live.condition(name));
        let reasons: Vec<_> = conditions.map(|condition| family.cause_of(condition).reason).collect();
        live.observed_generation() == live.generation() && !reasons.is_empty() && !reasons.contains(&cause.reason)
    }

    fn compare_warnings(&self, case: &Case<'_>, result: &mut FunctionOutlook) {
        let warnings = |function: &Value, rendered: &Rendered| {
            let mut function = function.clone();
            let ignored = self.forecaster.site.installation.drop_ignored_overrides(&mut function);
            [rendered.warnings(true), Vec::from_iter(DriftMode::misspelling(&function)), ignored].concat()
        };
        // For a Function that is yet to be deployed or taken over, every warning is news.
        let is_known = |live: &&Value| !self.forecaster.children.of(live).is_empty();
        let old = case.subject.live.as_ref().filter(is_known).map(|live| warnings(live, &case.before.rendered));
        let (old, new) = (old.unwrap_or_default(), warnings(&case.subject.function, &case.after));
        let only_in =
            |one: &[String], other: &[String]| one.iter().filter(|text| !other.contains(text)).cloned().collect();
        result.new_warnings = only_in(&new, &old);
        result.ended_warnings = only_in(&old, &new);
        let status = case.subject.live.as_ref().map(|live| live.status().to_string()).unwrap_or_default();
        let of_operator = result.changes().map(|changes| changes.warnings.clone()).unwrap_or_default();
        result.new_warnings.extend(of_operator.into_iter().filter(|warning| !status.contains(warning)));
    }
}

/// Takes the Functions whose maker is not among them, or all if each has one.
fn take_topmost(subjects: &mut Vec<Subject>) -> Vec<Subject> {
    let uids: HashSet<_> = subjects.iter().map(|subject| subject.function.uid().to_owned()).collect();
    let is_topmost =
        |subject: &mut Subject| subject.function.controller().is_none_or(|maker| !uids.contains(maker.uid));
    let topmost: Vec<_> = subjects.extract_if(.., is_topmost).collect();
    if topmost.is_empty() { std::mem::take(subjects) } else { topmost }
}
