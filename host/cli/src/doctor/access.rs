//! Asks the API server whether the operator's service account may do its work.

use std::collections::BTreeSet;

use fnsmith_operator::Resource;
use fnsmith_pipeline::identity::{GroupKind, ObjectRef, items, text};
use serde_json::{Value, json};

use super::{Patient, Report, installation::OWN_LABEL};

const READ: &[&str] = &["list", "watch"];
const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];

/// Namespace, group, resource and verbs. An empty namespace is all.
type Need = (String, String, String, &'static [&'static str]);

/// An operator, as its Deployment shows it.
struct Installed {
    account: String,
    arguments: Vec<String>,
}

impl Installed {
    fn from_deployment(deployment: &Value) -> Self {
        let pod = &deployment["spec"]["template"]["spec"];
        let words = items(&pod["containers"][0]["args"]).iter().flat_map(|argument| text(argument).splitn(2, '='));
        Self {
            account: pod["serviceAccountName"].as_str().unwrap_or("default").into(),
            arguments: words.map(String::from).collect(),
        }
    }

    fn values(&self, flag: &str) -> Vec<&str> {
        self.arguments.windows(2).filter(|pair| pair[0] == flag).flat_map(|pair| pair[1].split(',')).collect()
    }

    fn needs(&self, patient: &Patient<'_>) -> anyhow::Result<BTreeSet<Need>> {
        let (remote, mut needs) = (patient.remote, BTreeSet::new());
        let mut need = |namespace: &str, group: &str, resource: &str, verbs| {
            needs.insert((namespace.into(), group.into(), resource.into(), verbs));
        };
        need(patient.home, "", "configmaps", MANAGE);
        need(patient.home, "coordination.k8s.io", "leases", &["get", "list", "watch", "create", "update"]);
        let group = |resource: &Resource| GroupKind::new(&resource.api_version, &resource.kind).group;
        let (namespaces, kinds) = (self.values("--watch-namespace"), self.values("--kind"));
        let serves = |kind: GroupKind| kinds.is_empty() || kinds.contains(&&*kind.to_string());
        for namespace in if namespaces.is_empty() { &[""][..] } else { &namespaces } {
            for kind in patient.kinds.iter().filter(|kind| serves(GroupKind::new(&kind.api_version, &kind.kind))) {
                need(namespace, &group(kind), &kind.plural, &["get", "list", "watch"]);
                need(namespace, &group(kind), &format!("{}/status", kind.plural), &["patch"]);
            }
            need(namespace, "", "events", &["create", "patch"]);
            need(namespace, "", "services", MANAGE);
            need(namespace, "apps", "deployments", MANAGE);
        }
        let reads_secrets = !self.arguments.iter().any(|argument| argument == "--no-secret-access");
        for (function, rendered) in patient.functions.iter().zip(&patient.rendered) {
            let namespace = text(&function["metadata"]["namespace"]);
            if !(namespaces.is_empty() || namespaces.contains(&namespace)) || !serves(GroupKind::of(function)) {
                continue;
            }
            let children = rendered.resources.iter().map(|child| (ObjectRef::of(child), MANAGE));
            let lookups = rendered.lookups.iter().filter(|wanted| reads_secrets || !wanted.is_secret());
            for (id, verbs) in children.chain(lookups.map(|wanted| (wanted.clone(), READ))) {
                if let Some(resource) = remote.wait(remote.api.resource(&id.api_version, &id.kind))? {
                    let scope = if namespaces.is_empty() && id.namespace == namespace { "" } else { &id.namespace };
                    need(scope, &group(&resource), &resource.plural, verbs);
                }
            }
        }
        Ok(needs)
    }
}

pub(super) fn check(patient: &Patient<'_>, report: &mut Report) -> anyhow::Result<()> {
    let Patient { remote, home, .. } = patient;
    let mut operators: Vec<_> =
        remote.list("apps/v1", "Deployment", home, Some(OWN_LABEL))?.iter().map(Installed::from_deployment).collect();
    let account = Resource::built_in("v1", "ServiceAccount").path(home, "fnsmith");
    if operators.is_empty() && remote.wait(remote.api.get(&account))?.is_some() {
        // Its flags are unknown, so it is taken to serve the namespaces that have Functions.
        let namespaces: Vec<_> =
            patient.functions.iter().map(|function| text(&function["metadata"]["namespace"])).collect();
        let arguments = vec!["--watch-namespace".into(), namespaces.join(",")];
        operators.push(Installed { account: "fnsmith".into(), arguments });
    }
    if operators.is_empty() {
        report.warn(
            format!("not checked: the namespace `{home}` has no Deployment with the label {OWN_LABEL}"),
            "if the operator runs outside the cluster, its log names each right that it lacks",
        );
    }
    for operator in operators {
        let user = format!("system:serviceaccount:{home}:{}", operator.account);
        for (namespace, group, resource, verbs) in operator.needs(patient)? {
            let (plural, subresource) = resource.split_once('/').unwrap_or((&resource, ""));
            let mut denied = Vec::new();
            for verb in verbs {
                let review = json!({"spec": {
                    "user": user,
                    "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{home}")],
                    "resourceAttributes": {"namespace": namespace, "group": group, "resource": plural, "subresource": subresource, "verb": verb},
                }});
                let answer =
                    remote.wait(remote.api.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review))?;
                denied.extend((answer["status"]["allowed"] != true).then_some(*verb));
            }
            if !denied.is_empty() {
                let place = if namespace.is_empty() { "all namespaces".into() } else { format!("`{namespace}`") };
                report.fail(
                    format!("{user} cannot {} {resource} in {place}", denied.join(", ")),
                    "run `helm upgrade` with values that cover it, or add it to the operator's Role",
                );
            }
        }
    }
    report.else_ok("the operator's service account has the rights that it needs");
    Ok(())
}
