//! What an earlier controller leaves behind: itself, its webhooks and its finalizers.

use fnsmith_object::{Object, Reason, Workload, items, text};
use fnsmith_pipeline::for_plugins;
use fnsmith_sdk::Predecessor;
use serde_json::Value;

use super::{report::Report, subject::Subject};

pub(super) fn rivals(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    for function in &subject.functions {
        if let Some(stall) = subject.stall(function).filter(|stall| stall.reason == Reason::RivalController) {
            let message = format!("{}: {}", subject.name_of(function), stall.message);
            report.fail(message, "stop the controller with that field manager");
        }
    }
    let predecessors = subject.pipeline.predecessors();
    let is_rival = |container: &Value| predecessors.iter().any(|predecessor| runs(container, predecessor));
    let deployments = subject.remote.list("apps/v1", "Deployment", "", None)?;
    for workload in deployments.iter().filter_map(Workload::of) {
        if !workload.is_scaled_to_zero() && items(&workload.pod_spec()["containers"]).iter().any(is_rival) {
            report.fail(
                format!(
                    "the Deployment {} runs another controller of Functions",
                    workload.object.id().qualified_name()
                ),
                "turn its reconciler off, or scale it to zero; keep its CRDs",
            );
        }
    }
    report.else_ok("no other controller of Functions was found");
    Ok(())
}

fn runs(container: &Value, predecessor: &Predecessor) -> bool {
    let mut words = items(&container["command"]).iter().chain(items(&container["args"])).map(text);
    let is_turned_on = predecessor
        .argument
        .as_ref()
        .is_none_or(|flag| words.any(|word| word.trim_end_matches("=true").ends_with(flag)));
    text(&container["image"]).contains(&predecessor.image) && is_turned_on
}

pub(super) fn webhooks(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let remote = subject.remote;
    let names_functions = |rule: &Value| {
        subject.kinds.iter().any(|kind| {
            let group = kind.group_kind().group;
            items(&rule["apiGroups"]).iter().any(|named| *named == group)
                && items(&rule["resources"])
                    .iter()
                    .map(text)
                    .any(|named| named.starts_with('*') || named == kind.plural)
        })
    };
    for kind in ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] {
        for configuration in remote.list("admissionregistration.k8s.io/v1", kind, "", None)? {
            for hook in items(&configuration["webhooks"]) {
                if !items(&hook["rules"]).iter().any(names_functions) {
                    continue;
                }
                let delete = format!("kubectl delete {} {}", kind.to_lowercase(), configuration.name());
                let (name, service) = (text(&hook["name"]), &hook["clientConfig"]["service"]);
                let remedy = format!("fnsmith needs none; if it is left over, run `{delete}`");
                if hook["failurePolicy"] == "Fail" && service.is_object() && !has_backend(subject, service)? {
                    report
                        .fail(format!("the webhook {name} has no ready pod, and blocks changes to Functions"), remedy);
                } else {
                    report.warn(format!("the webhook {name} is called for Functions"), remedy);
                }
            }
        }
    }
    report.else_ok("no admission webhook names Functions");
    Ok(())
}

fn has_backend(subject: &Subject<'_>, service: &Value) -> anyhow::Result<bool> {
    let selector = format!("kubernetes.io/service-name={}", text(&service["name"]));
    let slices =
        subject.remote.list("discovery.k8s.io/v1", "EndpointSlice", text(&service["namespace"]), Some(&selector))?;
    Ok(slices.iter().flat_map(|slice| items(&slice["endpoints"])).any(|end| end["conditions"]["ready"] != false))
}

pub(super) fn finalizers(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    for function in &subject.functions {
        for finalizer in function.finalizers().filter(|name| !["orphan", "foregroundDeletion"].contains(name)) {
            let message =
                format!("{} has the finalizer {finalizer}, which blocks its deletion", subject.name_of(function));
            if subject
                .pipeline
                .stale_finalizers(&for_plugins(function.clone()), &*subject.lookups)
                .iter()
                .any(|stale| stale == finalizer)
            {
                report
                    .fail(message, "the operator removes it once it has deployed the Function; see the other findings");
            } else if !function.is_being_deleted() {
                report.warn(message, "if its controller is gone, remove it with `kubectl edit`");
            } else {
                report.fail(message, "its controller has not let go; if that is gone, remove it with `kubectl edit`");
            }
        }
    }
    report.else_ok("no Function has one");
    Ok(())
}
