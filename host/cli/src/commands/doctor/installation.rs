//! The server, the CRDs, the operator and its plugins.

use fnsmith_builtins::CRDS;
use fnsmith_cluster::{LeaseRecord, Request, Resource};
use fnsmith_object::{Object, ObjectRef, items, text};

use super::{report::Report, subject::Subject};
use crate::input::deployed::own_selector;

const OLDEST_MINOR: u32 = 29;

pub(super) fn server(Subject { remote, .. }: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let version = remote.wait(remote.api.fetch(Request::get_path("/version")))?.unwrap_or_default();
    let name = format!("Kubernetes {}", text(&version["gitVersion"]));
    if !is_supported(text(&version["minor"])) {
        report.fail(format!("{name} is too old"), format!("upgrade to 1.{OLDEST_MINOR} or later"));
    }
    report.else_ok(name);
    Ok(())
}

/// Some providers write `29+`.
fn is_supported(minor: &str) -> bool {
    minor.trim_end_matches('+').parse().is_ok_and(|minor: u32| minor >= OLDEST_MINOR)
}

pub(super) fn definitions(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let kinds = &subject.kinds;
    let families: Vec<_> = CRDS.iter().map(|crds| crds.family).collect();
    let (last, others) = families.split_last().unwrap_or((&"", &[]));
    let install = &format!("run `fnsmith crds NAME | kubectl apply -f -`, with {} or {last}", others.join(", "));
    if kinds.is_empty() {
        report.fail("no Function CRD is installed", install);
    }
    for kind in kinds.iter().filter(|kind| !kind.has_status) {
        let message = format!("the CRD of {} {} has no status subresource", kind.api_version, kind.kind);
        report.fail(message, install);
    }
    for kind in kinds.iter().filter(|kind| kind.has_status) {
        check_status_default(subject, kind, report)?;
    }
    let names: Vec<_> = kinds.iter().map(|kind| format!("{} {}", kind.api_version, kind.kind)).collect();
    report.else_ok(format!("served, with status: {}", names.join(", ")));
    Ok(())
}

/// Helm and Flux take an object with no status for finished.
fn check_status_default(subject: &Subject<'_>, kind: &Resource, report: &mut Report) -> anyhow::Result<()> {
    // They cannot read such a status in any case.
    if !subject.pipeline.family(&kind.group_kind()).has_standard_conditions() {
        return Ok(());
    }
    let name = format!("{}.{}", kind.plural, kind.group_kind().group);
    let id = ObjectRef::new("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &name);
    let Some(crd) = subject.remote.wait(subject.remote.api.object(&id))? else { return Ok(()) };
    let version = kind.api_version.rsplit('/').next().unwrap_or_default();
    let has_default = items(&crd.spec()["versions"]).iter().filter(|served| served["name"] == version).any(|served| {
        let status = &served["schema"]["openAPIV3Schema"]["properties"]["status"];
        status["default"]["observedGeneration"].is_i64()
    });
    if !has_default {
        report.warn(
            format!("the CRD {name} has no status default, so `helm --wait` and Flux do not wait for a new Function"),
            "give `status` in its schema `default: {observedGeneration: -1}`, as the CRDs of `fnsmith crds` have it",
        );
    }
    Ok(())
}

pub(super) fn operator(
    Subject { site, remote, operator_namespace, .. }: &Subject<'_>,
    report: &mut Report,
) -> anyhow::Result<()> {
    let leases = remote.list("coordination.k8s.io/v1", "Lease", operator_namespace, Some(&own_selector()))?;
    let holders = leases
        .iter()
        .filter(|lease| LeaseRecord(lease).is_held())
        .map(|lease| format!("{} holds the Lease {}", LeaseRecord(lease).holder(), lease.name()));
    let holders: Vec<_> = holders.collect();
    if holders.is_empty() {
        report.fail(
            format!("no operator holds a Lease in the namespace `{operator_namespace}`"),
            format!("see `kubectl -n {operator_namespace} get pods` and their logs; if it runs elsewhere, pass --operator-namespace"),
        );
    }
    let installation = &site.installation;
    let stopped = installation.operators().iter().filter(|operator| !installation.is_running(operator.instance.name()));
    for operator in stopped.filter(|_| !holders.is_empty()) {
        let message =
            format!("nobody holds the Lease of the shard {}, so its Functions are not served", operator.instance);
        report.fail(message, format!("see `kubectl -n {operator_namespace} get pods` and their logs"));
    }
    report.else_ok(holders.join("; "));
    Ok(())
}

pub(super) fn plugins(
    Subject { pipeline, operator_namespace, .. }: &Subject<'_>,
    report: &mut Report,
) -> anyhow::Result<()> {
    for fault in pipeline.faults() {
        if fault.transient {
            // The operator pulls with its own credentials, and from its own network.
            report.warn(
                fault.to_string(),
                "that was tried from here; the ConfigMap's events show how the operator fares",
            );
        } else {
            report.fail(
                fault.to_string(),
                format!("correct or delete the ConfigMap {operator_namespace}/{}", fault.plugin),
            );
        }
    }
    for doubt in pipeline.doubts() {
        report.warn(doubt.to_string(), format!("correct the ConfigMap {operator_namespace}/{}", doubt.0.plugin));
    }
    report.else_ok(format!(
        "plugin ConfigMaps that load: {}",
        pipeline.entries().filter(|entry| !entry.is_default).count()
    ));
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn servers_before_1_29_are_too_old() {
        assert_eq!(["28", "9", "29+", "34"].map(super::is_supported), [false, false, true, true]);
    }
}
