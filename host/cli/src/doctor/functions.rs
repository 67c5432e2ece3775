//! Functions that nobody has reconciled, or that cannot be deployed.

use fnsmith_operator::{plan::suspension, refusal};
use fnsmith_pipeline::identity::{items, text};
use serde_json::Value;

use super::{Patient, Report, report::name_of};

/// The reason and message of the `Stalled` condition, be the conditions a list or a map.
pub(super) fn stall(function: &Value) -> Option<(&str, &str)> {
    let conditions = &function["status"]["conditions"];
    let stalled =
        items(conditions).iter().find(|condition| condition["type"] == "Stalled").or(conditions.get("Stalled"));
    let stalled = stalled.filter(|condition| condition["status"] == "True")?;
    let either = |keys: [&str; 2]| keys.into_iter().find_map(|key| stalled[key].as_str()).unwrap_or_default();
    Some((either(["reason", "condition"]), either(["message", "action"])))
}

pub(super) fn check(patient: &Patient<'_>, report: &mut Report) -> anyhow::Result<()> {
    for (function, rendered) in patient.functions.iter().zip(&patient.rendered) {
        let (name, metadata) = (name_of(function), &function["metadata"]);
        let has_status = patient.kinds.iter().any(|kind| function["apiVersion"] == kind.api_version && kind.has_status);
        let retried = "correct that; the operator then deploys it by itself";
        if let Some(cause) = suspension(function) {
            report.warn(format!("{name} is suspended"), cause.message);
        } else if has_status
            && metadata["deletionTimestamp"].is_null()
            && function["status"]["observedGeneration"] != metadata["generation"]
        {
            report.fail(
                format!("nobody has reconciled {name} since its last change"),
                format!(
                    "check that an operator runs and serves its kind, its labels and the namespace `{}` (--watch-namespace)",
                    text(&metadata["namespace"])
                ),
            );
            if let Some(cause) = refusal(rendered) {
                report.fail(format!("{name} will be refused ({}): {}", cause.reason, cause.message), retried);
            }
        } else if let Some((reason, message)) = stall(function).filter(|(reason, _)| *reason != "RivalController") {
            report.fail(format!("{name} is stalled ({reason}): {message}"), retried);
        }
    }
    report.else_ok(format!("reconciled: {}", patient.functions.len()));
    Ok(())
}
