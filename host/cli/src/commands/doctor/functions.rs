//! Functions that nobody has reconciled, or that cannot be deployed.

use std::collections::BTreeMap;

use fnsmith_cluster::ApiError;
use fnsmith_object::{Cause, Object, Reason};
use fnsmith_pipeline::Rendered;
use fnsmith_plan::{MissingObject, suspension};
use serde_json::Value;

use super::{report::Report, subject::Subject};
use crate::{
    commands::diff::{forecaster::Forecaster, outlook::Outlook, swaps::Swaps},
    input::{census, children::Children},
};

const RETRIED: &str = "correct that; the operator then deploys it by itself";

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    for (function, rendered) in subject.renders() {
        let name = subject.name_of(function);
        if let Some(cause) = suspension(function) {
            let is_ready = function.true_condition("Ready").is_some();
            report.warn(format!("{name} is suspended{}", if is_ready { "" } else { ", and not Ready" }), cause.message);
        } else if is_unreconciled(subject, function) {
            let remedy = format!(
                "check that an operator runs and serves its kind, its labels and the namespace `{}` (--watch-namespace), and see `fnsmith rollout status`",
                function.namespace()
            );
            report.fail(format!("nobody has reconciled {name} since its last change"), remedy);
            if let Some(Cause { reason, message }) = rendered.refusal() {
                report.fail(format!("{name} will be refused ({reason}): {message}"), RETRIED);
            }
        } else if let Some(Cause { reason, message }) = subject.stall(function) {
            // Rivals have a check of their own.
            if reason != Reason::RivalController {
                report.fail(format!("{name} is stalled ({reason}): {message}"), RETRIED);
            }
        } else if let Some(Cause { message, .. }) = retrying(subject, function) {
            let remedy = "mend the server, webhook or aggregated API that fails; the operator keeps trying";
            report.fail(format!("{name} is not deployed: {message}"), remedy);
        } else if let Some(Cause { reason, message }) = untold_refusal(subject, function, rendered, report)? {
            report.fail(format!("{name} is refused ({reason}): {message}"), RETRIED);
        } else if let Some(Cause { reason, message }) = rendered.refusal().filter(|_| !function.is_being_deleted()) {
            let remedy = "its status does not say so; run this with the operator's release, and with its rights";
            report.warn(format!("not checked: {name} is refused here ({reason}): {message}"), remedy);
        }
    }
    for function in &subject.functions {
        if let Some(drifted) = function.true_condition("Drifted") {
            let drift = subject.pipeline.family(&function.group_kind()).cause_of(drifted).message;
            report.warn(
                format!("{} has drifted: {drift}", subject.name_of(function)),
                "undo that, or have drift repaired",
            );
        }
    }
    for doubt in &subject.doubts {
        report.warn(format!("not checked in full: {}", doubt.message), doubt.help.clone().unwrap_or_default());
    }
    report.else_ok(format!("reconciled: {}", subject.functions.len()));
    Ok(())
}

/// Counts the Functions that have warnings, and tells each warning once.
pub(super) fn warnings(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let mut holders: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut warned = 0;
    for (function, rendered) in subject.renders().filter(|(function, _)| !function.is_being_deleted()) {
        let warnings = rendered.warnings(true);
        warned += usize::from(!warnings.is_empty());
        for warning in warnings {
            holders.entry(warning).or_default().push(subject.name_of(function));
        }
    }
    if warned > 0 {
        report.warn(format!("Functions with warnings: {warned} of {}", subject.functions.len()), "");
    }
    for (warning, names) in holders {
        let more = if names.len() > 1 { format!(" and {} more", names.len() - 1) } else { String::new() };
        report.warn(format!("{}{more}: {warning}", names[0]), "");
    }
    report.else_ok("no Function has one");
    Ok(())
}

pub(super) fn unserved(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let Subject { remote, pipeline, functions, .. } = subject;
    let mut warnings = [subject.unlisted.clone(), subject.site.installation.kinds_left_out(functions)].concat();
    let namespace = if subject.is_whole_fleet { subject.namespace } else { functions[0].namespace() };
    warnings.extend(census::unserved(remote, pipeline, namespace, None)?);
    for warning in warnings {
        report.warn(warning.message, warning.help.unwrap_or_default());
    }
    let mut left_out = functions.iter().filter(|function| subject.site.installation.leaves_out(function));
    if let Some(first) = left_out.next() {
        let more = match left_out.count() {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let message = format!(
            "no operator that runs in `{}` serves {}{more}",
            subject.operator_namespace,
            subject.name_of(first)
        );
        report.warn(message, "start the shard that is meant to, or check each operator's namespaces and selector");
    }
    report.else_ok("every object of a Function family is rendered or read");
    Ok(())
}

/// A refusal that its status does not call a stall: not yet, or since its CRD has no room for the conditions.
fn untold_refusal(
    subject: &Subject<'_>,
    function: &Value,
    rendered: &Rendered,
    report: &mut Report,
) -> Result<Option<Cause>, ApiError> {
    let Subject { site, pipeline, .. } = subject;
    if site.installation.is_hidden {
        let waiting = function.true_condition("Reconciling");
        let cause = waiting.map(|condition| pipeline.family(&function.group_kind()).cause_of(condition));
        return Ok(cause.filter(|cause| MissingObject::explains(cause, true)));
    }
    if function.condition("Ready").is_some() || !pipeline.catalogue().is_companion(&function.group_kind()) {
        return Ok(rendered.refusal().filter(|_| is_waiting(function)));
    }
    let children = Children::list(site, [function].into_iter())?;
    let forecaster = Forecaster { site, children: &children, pipeline, editors: &[], swaps: &Swaps::default() };
    Ok(match forecaster.outlook(function, rendered)? {
        Outlook::Refused(refusal) => Some(refusal.cause),
        Outlook::Unanswered(why) => {
            let message = format!("not checked: whether {} is refused: {why}", subject.name_of(function));
            report.warn(message, "its status has no room to say so; see its events");
            None
        }
        _ => None,
    })
}

fn retrying(subject: &Subject<'_>, function: &Value) -> Option<Cause> {
    let cause = subject.pipeline.family(&function.group_kind()).cause_of(function.condition("Ready")?);
    (cause.reason == Reason::Retrying).then_some(cause)
}

/// As in the first seconds without a Secret, before it is stalled.
fn is_waiting(function: &Value) -> bool {
    function.true_condition("Reconciling").is_some()
}

fn is_unreconciled(subject: &Subject<'_>, function: &Value) -> bool {
    let has_status = subject.kinds.iter().any(|kind| kind.api_version == function.api_version() && kind.has_status);
    has_status && !function.is_being_deleted() && function.observed_generation() != function.generation()
}
