//! What Pod Security `restricted` and OpenShift's `restricted-v2` both demand of a pod.

mod breach;

use fnsmith_sdk::{Diagnostic, Value, Workload, json, merge, pod_template};

/// Tightens what can be tightened. What a pod asks for and would break without is an error.
pub fn restrict(workload: &mut Workload<'_>, standard: &str) -> Vec<Diagnostic> {
    let forbidden = breach::forbidden(workload.template());
    let pod = workload.pod_spec();
    let keeps_profile = pod["securityContext"]["seccompProfile"]["type"] == "Localhost";
    merge(&mut pod["securityContext"], &json!({"runAsNonRoot": true}));
    if !keeps_profile {
        pod["securityContext"]["seccompProfile"] = json!({"type": "RuntimeDefault"});
    }
    for container in workload.containers() {
        let context = &mut container["securityContext"];
        merge(context, &json!({"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}));
        if context.get("runAsNonRoot").is_some() {
            context["runAsNonRoot"] = json!(true);
        }
        if context.pointer("/seccompProfile/type").is_some_and(|profile| profile == "Unconfined") {
            merge(context, &json!({"seccompProfile": null}));
        }
    }
    let refusal = |what| {
        Diagnostic::error(format!("{standard} does not admit {what}"))
            .help("remove it, or exempt the Function with this plugin's `match`")
    };
    forbidden.into_iter().map(|breach| refusal(breach.what).reason("PodSecurity")).collect()
}

/// A warning for each way in which a resource that was [restricted](restrict) no longer meets the standard.
pub fn recheck(resource: &Value, standard: &str) -> Vec<Diagnostic> {
    let Some(template) = pod_template(resource) else { return Vec::new() };
    let prefix = if resource["kind"] == "CronJob" { "spec.jobTemplate.spec.template" } else { "spec.template" };
    let warning = |breach: breach::Breach| {
        Diagnostic::warning(format!("a later step has undone {standard}, which does not admit {}", breach.what))
            .about(resource, format!("{prefix}.{}", breach.path))
            .help("change that plugin, or give this one a higher `order`")
            .reason("PodSecurity")
    };
    breach::forbidden(template).into_iter().chain(breach::loose(template)).map(warning).collect()
}
