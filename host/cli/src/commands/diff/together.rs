//! What shows only when all Functions are seen together.

use std::collections::HashMap;

use fnsmith_object::{Cause, ObjectRef, Treatment};
use fnsmith_plan::rollout::shared;

use super::outlook::{Effect, FunctionOutlook, Outlook, Refusal};

/// An outlook, and what is left to decide once all are known.
pub(super) struct Judged {
    pub(super) result: FunctionOutlook,
    /// What it looks up that the files change, by a rollout if several Functions read it.
    pub(super) changed_objects: Vec<ObjectRef>,
    /// Why preflight would stop such a rollout.
    pub(super) veto: Option<Cause>,
}

pub(super) fn decide(all: Vec<Judged>) -> Vec<FunctionOutlook> {
    let mut outlooks = with_vetoes_of_shared_objects(all);
    refuse_shared_children(&mut outlooks);
    outlooks
}

/// An object that only one Function reads has no rollout, and so no preflight.
fn with_vetoes_of_shared_objects(all: Vec<Judged>) -> Vec<FunctionOutlook> {
    let mut readers: HashMap<ObjectRef, usize> = HashMap::new();
    for object in all.iter().flat_map(|one| &one.changed_objects) {
        *readers.entry(object.clone()).or_default() += 1;
    }
    let decide = |Judged { mut result, changed_objects, veto }| {
        if let Some(cause) = veto.filter(|_| changed_objects.iter().any(|object| readers[object] > 1)) {
            let refusal = Refusal::new(cause, true);
            result.replace(Outlook::Refused(refusal));
        }
        result
    };
    all.into_iter().map(decide).collect()
}

/// Each dry run passes by itself, but only the first Function to make a child gets it.
fn refuse_shared_children(outlooks: &mut [FunctionOutlook]) {
    let mut makers = HashMap::new();
    for outlook in outlooks {
        let children = outlook.changes().into_iter().flat_map(|changes| &changes.children);
        let is_needed = |effect: &Effect| matches!(effect, Effect::Create(new) if !Treatment::Optional.applies_to(new));
        let created: Vec<_> = children.filter(|child| is_needed(&child.effect)).map(|child| &child.id).collect();
        match created.iter().find_map(|child| Some((child, makers.get(&child.key())?))) {
            Some((child, maker)) => outlook.replace(shared(child, maker).into()),
            None => makers.extend(created.iter().map(|child| (child.key(), outlook.function.clone()))),
        }
    }
}
