//! What an earlier controller leaves behind: itself, its webhooks and its finalizers.

use fnsmith_builtins::PREDECESSORS;
use fnsmith_pipeline::{
    for_plugins,
    identity::{GroupKind, items, text},
};
use serde_json::Value;

use super::{Patient, Report, functions::stall, report::name_of};

pub(super) fn rivals(patient: &Patient<'_>, report: &mut Report) -> anyhow::Result<()> {
    for function in &patient.functions {
        if let Some((_, message)) = stall(function).filter(|(reason, _)| *reason == "RivalController") {
            report.fail(format!("{}: {message}", name_of(function)), "stop the controller with that field manager");
        }
    }
    for deployment in patient.remote.list("apps/v1", "Deployment", "", None)? {
        let is_rival = |container: &Value| {
            let words = items(&container["command"]).iter().chain(items(&container["args"])).map(text);
            PREDECESSORS.iter().any(|(image, flag)| {
                text(&container["image"]).contains(image)
                    && (flag.is_empty() || words.clone().any(|word| word.trim_end_matches("=true").ends_with(flag)))
            })
        };
        let spec = &deployment["spec"];
        if spec["replicas"] != 0 && items(&spec["template"]["spec"]["containers"]).iter().any(is_rival) {
            report.fail(
                format!("the Deployment {} runs another controller of Functions", name_of(&deployment)),
                "turn its reconciler off, or scale it to zero; keep its CRDs",
            );
        }
    }
    report.else_ok("no other controller of Functions was found");
    Ok(())
}

pub(super) fn webhooks(patient: &Patient<'_>, report: &mut Report) -> anyhow::Result<()> {
    let remote = patient.remote;
    let names_functions = |rule: &Value| {
        patient.kinds.iter().any(|kind| {
            let group = GroupKind::new(&kind.api_version, &kind.kind).group;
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
                let delete =
                    format!("kubectl delete {} {}", kind.to_lowercase(), text(&configuration["metadata"]["name"]));
                let (name, service) = (text(&hook["name"]), &hook["clientConfig"]["service"]);
                let remedy = format!("fnsmith needs none; if it is left over, run `{delete}`");
                if hook["failurePolicy"] == "Fail" && service.is_object() && !has_backend(patient, service)? {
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

fn has_backend(patient: &Patient<'_>, service: &Value) -> anyhow::Result<bool> {
    let selector = format!("kubernetes.io/service-name={}", text(&service["name"]));
    let slices =
        patient.remote.list("discovery.k8s.io/v1", "EndpointSlice", text(&service["namespace"]), Some(&selector))?;
    Ok(slices.iter().flat_map(|slice| items(&slice["endpoints"])).any(|end| end["conditions"]["ready"] != false))
}

pub(super) fn finalizers(patient: &Patient<'_>, report: &mut Report) -> anyhow::Result<()> {
    for function in &patient.functions {
        let metadata = &function["metadata"];
        let names = items(&metadata["finalizers"]).iter().map(text);
        for finalizer in names.filter(|name| !["orphan", "foregroundDeletion"].contains(name)) {
            let message = format!("{} has the finalizer {finalizer}, which blocks its deletion", name_of(function));
            if patient.pipeline.stale_finalizers(&for_plugins(function.clone())).iter().any(|stale| stale == finalizer)
            {
                report
                    .fail(message, "the operator removes it once it has deployed the Function; see the other findings");
            } else if metadata["deletionTimestamp"].is_null() {
                report.warn(message, "if its controller is gone, remove it with `kubectl edit`");
            } else {
                report.fail(message, "its controller has not let go; if that is gone, remove it with `kubectl edit`");
            }
        }
    }
    report.else_ok("no Function has one");
    Ok(())
}
