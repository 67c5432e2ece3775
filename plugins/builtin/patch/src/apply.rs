//! One patch, on each of its targets.

use fnsmith_cel::{Evaluator, Scope};
use fnsmith_sdk::{Diagnostic, Resource, Result, Step, Value, json};

use crate::{
    config::{Part, Patch},
    cron_job,
    edit::{self, ContainerPlace, Merger},
    template::Templates,
};

/// That one of these is missing is ordinary: not every Function has each.
const USUAL_KINDS: [&str; 7] =
    ["Deployment", "StatefulSet", "Service", "ConfigMap", "HorizontalPodAutoscaler", "PodDisruptionBudget", "Route"];
/// Nor is it a mistake that one of these is, which only some kinds of Function have.
const OCCASIONAL_KINDS: [&str; 6] = ["Ingress", "CronJob", "VerticalPodAutoscaler", "Function", "Source", "Sink"];

/// What the patches of one call share.
pub(crate) struct Run<'a> {
    templates: &'a Templates,
    pub(crate) evaluator: Evaluator,
    merger: Merger,
}

impl<'a> Run<'a> {
    pub(crate) fn new(templates: &'a Templates) -> Self {
        Self { templates, evaluator: Evaluator::default(), merger: Merger::default() }
    }

    /// Gives the findings of its merges.
    pub(crate) fn apply(&mut self, patch: &Patch, step: &mut Step) -> Result<Vec<Diagnostic>> {
        let targets: Vec<_> =
            (0..step.resources.len()).filter(|index| patch.targets(&mut step.resources[*index])).collect();
        let is_known = |kind: &&str| USUAL_KINDS.contains(kind) || OCCASIONAL_KINDS.contains(kind);
        if let Some(kind) = patch.target_kind().filter(|kind| targets.is_empty() && !is_known(kind)) {
            let warning = Diagnostic::warning(format!("a patch targets the kind `{kind}`, and there is none"));
            step.report(warning.help("check its spelling"));
        }
        self.merger.if_absent = patch.if_absent == Some(true);
        for target in targets {
            self.apply_parts(patch, step, target)?;
            // These come last, so that they reach the containers that `merge` has added.
            if let Some(template) = &patch.containers {
                self.apply_to_containers(patch, template, step, target)?;
            }
        }
        Ok(std::mem::take(&mut self.merger.findings))
    }

    fn apply_parts(&mut self, patch: &Patch, step: &mut Step, target: usize) -> Result<()> {
        let stand_in = stand_in(patch, &step.resources[target]);
        let resource = stand_in.as_ref().unwrap_or(&step.resources[target]);
        let scope = scope(step, resource, edit::own_container(resource));
        if patch.parts().next().is_none() || !self.is_wanted(patch, scope)? {
            return Ok(());
        }
        let filled = patch.parts().map(|(part, template)| Ok((part, self.fill(template, scope)?)));
        for (part, mut value) in filled.collect::<Result<Vec<_>>>()? {
            let resource = &mut step.resources[target];
            let adapted = stand_in.as_ref().filter(|_| match part {
                Part::Merge => cron_job::adapt_merge(&mut value),
                Part::Json => cron_job::adapt_operations(&mut value),
                Part::Container | Part::Add => false,
            });
            match part {
                Part::Merge => self.merger.merge(resource, value),
                Part::Container => {
                    let place = edit::own_container(resource).ok_or_else(|| edit::podless(resource))?;
                    if stand_in.is_some() {
                        cron_job::drop_probe_timings(&mut value, place.get(resource));
                    }
                    self.merger.merge_container(resource, place, value);
                }
                Part::Json => self.merger.json(resource, &value)?,
                Part::Add => self.add(value, step, target),
            }
            if let Some(before) = adapted {
                cron_job::make_sidecars(&mut step.resources[target], before);
            }
        }
        Ok(())
    }

    fn apply_to_containers(&mut self, patch: &Patch, template: &Value, step: &mut Step, target: usize) -> Result<()> {
        let stand_in = stand_in(patch, &step.resources[target]);
        let resource = stand_in.as_ref().unwrap_or(&step.resources[target]);
        let places = edit::containers(resource);
        if places.is_empty() && self.is_wanted(patch, scope(step, resource, None))? {
            return Err(edit::podless(&step.resources[target]));
        }
        let mut filled = Vec::new();
        for place in places {
            let scope = scope(step, resource, Some(place));
            if self.is_wanted(patch, scope)? {
                let mut value = self.fill(template, scope)?;
                if stand_in.is_some() {
                    cron_job::drop_probe_timings(&mut value, place.get(resource));
                }
                filled.push((place, value));
            }
        }
        for (place, value) in filled {
            self.merger.merge_container(&mut step.resources[target], place, value);
        }
        Ok(())
    }

    fn add(&self, mut new: Value, step: &mut Step, target: usize) {
        if new["metadata"]["name"].is_null() {
            fnsmith_sdk::merge(&mut new, &json!({"metadata": {"name": step.resources[target].name()}}));
        }
        let is_there =
            step.resources.iter().any(|old| new["kind"] == old.kind() && new["metadata"]["name"] == old.name());
        if !(self.merger.if_absent && is_there) {
            step.add(new);
        }
    }

    fn is_wanted(&mut self, patch: &Patch, scope: Scope<'_>) -> Result<bool> {
        patch.when.as_ref().map_or(Ok(true), |when| self.evaluator.holds(when, scope))
    }

    fn fill(&mut self, template: &Value, scope: Scope<'_>) -> Result<Value> {
        let filled = self.templates.fill(template, &mut |expression| self.evaluator.value(expression, scope))?;
        Ok(filled.unwrap_or_default())
    }
}

/// What expressions see in the place of the target, if that is not the target itself.
fn stand_in(patch: &Patch, target: &Resource) -> Option<Value> {
    patch.meets_cron_job(target).then(|| cron_job::as_read(target))
}

fn scope<'a>(step: &'a Step, resource: &'a Value, container: Option<ContainerPlace>) -> Scope<'a> {
    Scope { step, resource: Some(resource), container: container.map(|place| place.get(resource)), given: &[] }
}
