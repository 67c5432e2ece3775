//! Children that report failure, are left out, or are no longer looked after.

use std::collections::{BTreeSet, HashMap};

use fnsmith_cluster::{ApiError, Filter, Resource};
use fnsmith_object::{GroupKind, Object, Treatment};
use fnsmith_pipeline::AllowedKinds;
use fnsmith_plan::{OPERATOR_ANNOTATION, child_failure, function_uid, untouched::is_active};
use rayon::prelude::*;
use serde_json::Value;

use super::{report::Report, subject::Subject};
use crate::input::{children::Children, remote::Remote};

/// A cluster has many of these, and no plugin makes one.
const NEVER_CHILDREN: [&str; 6] = ["Event", "Pod", "PodMetrics", "Endpoints", "EndpointSlice", "ControllerRevision"];

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let children = Children::list(subject.site, subject.functions.iter())?;
    for (function, rendered) in subject.renders().filter(|(function, _)| subject.is_served(function)) {
        let (name, own) = (subject.name_of(function), children.of(function));
        // A part is a Function itself, and has findings of its own.
        for child in own.iter().filter(|child| !subject.pipeline.renders(&child.group_kind())) {
            if let Some(cause) = child_failure(child) {
                report.fail(format!("{name}: {}", cause.message), "see the events and the log of its controller");
            }
        }
        let optional = rendered.resources.iter().filter(|resource| Treatment::Optional.applies_to(resource));
        for id in optional.map(Object::id).filter(|id| children.why_unlisted(id).is_none()) {
            if is_active(function) && own.iter().all(|child| child.id().key() != id.key()) {
                report.warn(format!("{name} is without its optional {id}"), "its status says why");
            }
        }
    }
    let unlisted = children.unlisted_kinds();
    if !unlisted.is_empty() {
        report.warn(
            format!("not checked: children of the kinds {}", unlisted.join(", ")),
            "run this as a user who may list them",
        );
    }
    report.else_ok("no child reports failure");
    Ok(())
}

/// The operator does not watch a kind that is not allowed, so it neither repairs nor prunes such a child.
pub(super) fn abandoned(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let Subject { site, remote, operator_namespace, .. } = subject;
    let functions: Vec<_> = subject.functions.iter().filter(|function| subject.is_served(function)).collect();
    let is_ours = |child: &&Value| {
        let operator = child.annotation(OPERATOR_ANNOTATION).and_then(|operator| operator.split_once('/'));
        operator.is_some_and(|(namespace, _)| namespace == *operator_namespace) && !Treatment::Keep.applies_to(child)
    };
    let by_uid: HashMap<_, _> = functions.iter().map(|function| (function.uid(), *function)).collect();
    let allows = |function: &Value, kind: &GroupKind| {
        AllowedKinds::new(site.host.catalogue, &site.further_kinds(function)).allows(&function.group_kind(), kind)
    };
    let (mut kinds, mut unchecked) = remote.wait(remote.api.listable_kinds())?;
    kinds.retain(|kind| !NEVER_CHILDREN.contains(&kind.kind.as_str()));
    kinds.retain(|kind| functions.iter().any(|function| !allows(function, &kind.group_kind())));
    let namespaces: BTreeSet<_> = functions.iter().map(|function| function.namespace()).collect();
    let listed: Vec<_> = kinds.par_iter().map(|kind| written_by_operators(remote, kind, &namespaces)).collect();
    for (kind, objects) in kinds.iter().map(Resource::group_kind).zip(listed) {
        unchecked.extend(objects.is_err().then(|| kind.to_string()));
        for child in objects.iter().flatten().filter(is_ours) {
            let function = function_uid(child).and_then(|uid| by_uid.get(uid));
            if let Some(function) = function.filter(|function| !allows(function, &kind)) {
                let message = format!(
                    "{} of {} is of a kind that is no longer allowed, so it is neither repaired nor pruned",
                    child.id(),
                    subject.name_of(function)
                );
                report.fail(message, format!("delete it, or give the operator `--allow-kind {kind}` again"));
            }
        }
    }
    if let Some(first) = unchecked.first() {
        let message = format!("not checked: {} kinds that cannot be listed, such as `{first}`", unchecked.len());
        report.warn(message, "run this as a user who may list every kind");
    }
    report.else_ok("no child is of a kind that is no longer allowed");
    Ok(())
}

/// Only their metadata.
fn written_by_operators(remote: &Remote, kind: &Resource, namespaces: &BTreeSet<&str>) -> Result<Vec<Value>, ApiError> {
    let list = |namespace: &str| {
        let filter = Filter { only_metadata: true, ..Filter::default() };
        let mut objects = remote.wait(remote.api.list(&kind.within(namespace), filter))?;
        objects.retain(|object| object.annotation(OPERATOR_ANNOTATION).is_some());
        Ok(objects)
    };
    match (namespaces.len() > 1).then(|| list("")) {
        Some(Ok(objects)) => Ok(objects),
        _ => Ok(namespaces.iter().copied().map(list).collect::<Result<Vec<_>, ApiError>>()?.concat()),
    }
}
