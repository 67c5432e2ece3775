//! Asks the API server whether the operator's service account may do its work.

use std::collections::BTreeSet;

use fnsmith_cluster::Resource;
use fnsmith_object::{Object, ObjectRef};
use fnsmith_pipeline::Resolver;
use fnsmith_plan::{Instance, Published};
use fnsmith_sandbox::Answer;
use serde_json::json;

use super::{report::Report, subject::Subject};
use crate::input::deployed::{Deployed, own_selector};

const READ: &[&str] = &["list", "watch"];
const DIAGNOSE: &[&str] = &["list"];
const MANAGE: &[&str] = &["get", "list", "watch", "create", "patch", "delete"];

/// Verbs that the operator needs on one resource.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
struct Need {
    /// Empty for all.
    namespace: String,
    group: String,
    /// The plural, and perhaps a subresource after a slash.
    resource: String,
    /// Empty for all.
    name: String,
    verbs: &'static [&'static str],
}

impl Need {
    /// Without these the operator works, and only says less.
    fn is_for_diagnosis(&self) -> bool {
        self.verbs == DIAGNOSE
    }
}

impl Deployed {
    fn needs(&self, subject: &Subject<'_>) -> anyhow::Result<BTreeSet<Need>> {
        let remote = subject.remote;
        let mut needs = BTreeSet::new();
        let mut need = |namespace: &str, group: &str, resource: &str, verbs| {
            let [namespace, group, resource] = [namespace, group, resource].map(String::from);
            needs.insert(Need { namespace, group, resource, name: String::new(), verbs });
        };
        need(subject.operator_namespace, "", "configmaps", MANAGE);
        need(
            subject.operator_namespace,
            "coordination.k8s.io",
            "leases",
            &["get", "list", "watch", "create", "update"],
        );
        let group = |resource: &Resource| resource.group_kind().group;
        let namespaces = self.settings.watch_namespaces.iter().map(String::as_str).collect::<Vec<_>>();
        for namespace in if namespaces.is_empty() { &[""][..] } else { &namespaces } {
            for kind in subject.kinds.iter().filter(|kind| self.settings.serves_kind(&kind.group_kind())) {
                need(namespace, &group(kind), &kind.plural, &["get", "list", "watch"]);
                need(namespace, &group(kind), &format!("{}/status", kind.plural), &["patch"]);
            }
            need(namespace, "", "events", &["create", "patch"]);
            for (group, resource) in [("", "events"), ("", "pods"), ("apps", "replicasets")] {
                need(namespace, group, resource, DIAGNOSE);
            }
            need(namespace, "", "services", MANAGE);
            need(namespace, "apps", "deployments", MANAGE);
        }
        let reads_secrets = self.settings.secret_access;
        for (function, rendered) in subject.renders() {
            if !self.settings.serves(function) {
                continue;
            }
            let children = rendered.resources.iter().map(|child| (child.id(), MANAGE));
            // A renderer does without a default of its family that does not exist, whether or not it may ask.
            let is_spared = |wanted: &ObjectRef| {
                wanted.api_version == function.api_version()
                    && !rendered.is_refused()
                    && matches!(subject.lookups.resolve(wanted), Answer::Absent)
            };
            let lookups =
                rendered.lookups.iter().filter(|wanted| (reads_secrets || !wanted.is_secret()) && !is_spared(wanted));
            for (id, verbs) in children.chain(lookups.map(|wanted| (wanted.clone(), READ))) {
                if let Some(resource) = remote.wait(remote.api.resource(&id.api_version, &id.kind))? {
                    let namespace =
                        if namespaces.is_empty() && verbs == MANAGE { String::new() } else { id.namespace.clone() };
                    let name = if id.is_namespace() { id.name } else { String::new() };
                    needs.insert(Need {
                        namespace,
                        group: group(&resource),
                        resource: resource.plural.clone(),
                        name,
                        verbs,
                    });
                }
            }
        }
        Ok(needs)
    }
}

pub(super) fn check(subject: &Subject<'_>, report: &mut Report) -> anyhow::Result<()> {
    let Subject { remote, operator_namespace, .. } = subject;
    let mut operators = Deployed::all(remote, operator_namespace)?;
    let account = Resource::assumed("v1", "ServiceAccount").within(operator_namespace).get("fnsmith");
    if operators.is_empty() && remote.wait(remote.api.fetch(account))?.is_some() {
        // Unless it has published its flags, it is taken to serve the namespaces that have Functions.
        let watch_namespaces = subject.functions.iter().map(|function| function.namespace().into()).collect();
        let guessed = Published { watch_namespaces, ..Published::default() };
        let published = subject.site.installation.operators().first().and_then(|operator| operator.settings.clone());
        let instance = Instance::new(None, &[], None);
        operators.push(Deployed { account: "fnsmith".into(), instance, settings: published.unwrap_or(guessed) });
    }
    if operators.is_empty() {
        report.warn(
            format!(
                "not checked: the namespace `{operator_namespace}` has no Deployment with the label {}",
                own_selector()
            ),
            "if the operator runs outside the cluster, its log names each right that it lacks",
        );
    }
    for operator in operators {
        let user = format!("system:serviceaccount:{operator_namespace}:{}", operator.account);
        for need in operator.needs(subject)? {
            let denied = denied_verbs(subject, &user, &need)?;
            if denied.is_empty() {
                continue;
            }
            let place = match (&*need.namespace, &*need.name) {
                ("", "") => "in all namespaces".into(),
                (namespace, "") => format!("in `{namespace}`"),
                (_, name) => format!("named `{name}`"),
            };
            let lack = format!("{user} cannot {} {} {place}", denied.join(", "), need.resource);
            let remedy = "run `helm upgrade` with values that cover it, or add it to the operator's Role";
            if need.is_for_diagnosis() {
                report.warn(format!("{lack}, so a Function's status may not say why its pods fail"), remedy);
            } else {
                report.fail(lack, remedy);
            }
        }
    }
    report.else_ok("the operator's service account has the rights that it needs");
    Ok(())
}

fn denied_verbs(subject: &Subject<'_>, user: &str, need: &Need) -> anyhow::Result<Vec<&'static str>> {
    let Subject { remote, operator_namespace, .. } = subject;
    let reviews = Resource::assumed("authorization.k8s.io/v1", "SubjectAccessReview").within("");
    let (plural, subresource) = need.resource.split_once('/').unwrap_or((&need.resource, ""));
    let mut denied = Vec::new();
    for verb in need.verbs {
        let review = json!({"spec": {
            "user": user,
            "groups": ["system:authenticated", "system:serviceaccounts", format!("system:serviceaccounts:{operator_namespace}")],
            "resourceAttributes": {"namespace": need.namespace, "group": need.group, "resource": plural, "subresource": subresource, "name": need.name, "verb": verb},
        }});
        let answer = remote.wait(remote.api.send(reviews.create(&review)))?.json()?;
        if answer.status()["allowed"] != true {
            denied.push(*verb);
        }
    }
    Ok(denied)
}
