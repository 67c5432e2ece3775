//! Has the server judge one pod of each new shape.
//!
//! A workload's dry run passes whatever its pods are like. Pod Security, quotas and most admission policies speak only
//! when a pod is made, and by then old pods may have gone.

use std::collections::HashMap;

use fnsmith_cluster::{ApiError, Resource};
use fnsmith_object::{Object, ObjectRef, Reason, Workload, items};
use fnsmith_plan::server::Meaning;
use fnsmith_sdk::pod_template;
use serde_json::{Value, json};

use super::{
    outlook::{Changes, Effect, FunctionOutlook, NewTemplate, PodCheck},
    proposal::ProposedObjects,
};
use crate::input::{fleet::Fleet, remote::for_each_function, site::Site};

/// So that the server's words are the same for every shape.
const POD_NAME: &str = "fnsmith-dry-run";
/// The fields of a pod that name an object which must exist, each with its apiVersion and kind.
const REFERENCES: [(&str, &str, &str); 4] = [
    ("serviceAccountName", "v1", "ServiceAccount"),
    ("serviceAccount", "v1", "ServiceAccount"),
    ("priorityClassName", "scheduling.k8s.io/v1", "PriorityClass"),
    ("runtimeClassName", "node.k8s.io/v1", "RuntimeClass"),
];

/// A pod to try.
struct Sample {
    pod: Value,
    /// It needs room besides what the workload's pods take now.
    needs_more_room: bool,
    /// The pod of the present template, if a refusal of that one too makes it no news.
    earlier: Option<Value>,
}

/// Gives each Function with a new pod template its [`PodCheck`].
pub(super) fn check(
    site: &Site,
    objects: &ProposedObjects,
    files: &Fleet<'_>,
    outlooks: &mut [FunctionOutlook],
) -> anyhow::Result<()> {
    let (mut samples, mut shapes) = (Vec::new(), HashMap::new());
    let mut shapes_of_each = Vec::new();
    for outlook in outlooks.iter() {
        let mut own = Vec::new();
        for sample in outlook.changes().into_iter().flat_map(|changes| samples_of(changes, objects)) {
            let shapes_of = |pod: &Value| shape(pod, &outlook.function.name);
            let shape = (shapes_of(&sample.pod), sample.earlier.as_ref().map(shapes_of), sample.needs_more_room);
            own.push(*shapes.entry(shape).or_insert_with(|| {
                samples.push((sample, outlook.function.name.clone()));
                samples.len() - 1
            }));
        }
        shapes_of_each.push(own);
    }
    let checks = for_each_function(&site.host, &samples, |(sample, _)| Ok(try_out(site, sample)?))?;
    let new_rules = if samples.is_empty() { Vec::new() } else { new_rules(files, objects) };
    for (outlook, own) in outlooks.iter_mut().zip(shapes_of_each) {
        let Some(worst) = own.into_iter().max_by_key(|shape| &checks[*shape]) else { continue };
        let mut check = checks[worst].clone();
        // The pod that was tried may be another Function's, and so have that one's name for its container.
        if let PodCheck::Refused(cause) | PodCheck::RefusedAlready(cause) = &mut check {
            let [tried, own] = [&samples[worst].1, &outlook.function.name].map(|name| format!("container \"{name}\""));
            *cause = cause.replace(&tried, &own);
        }
        let applies = |rule: &&&ObjectRef| {
            let namespace = if rule.is_namespace() { &rule.name } else { &rule.namespace };
            namespace.is_empty() || *namespace == outlook.function.namespace
        };
        if let Some(rule) = new_rules.iter().find(applies).filter(|_| check == PodCheck::Admitted) {
            check = PodCheck::Unchecked(format!("the server has judged them without what the files set in {rule}"));
        }
        if let Some(changes) = outlook.changes_mut() {
            changes.pods = Some(check);
        }
    }
    Ok(())
}

/// The objects among the files that will have a say on pods, and that the server does not know yet.
fn new_rules<'a>(files: &Fleet<'a>, objects: &ProposedObjects) -> Vec<&'a ObjectRef> {
    let judges_pods = |id: &ObjectRef| {
        let is_core =
            id.api_version == "v1" && ["Namespace", "ResourceQuota", "LimitRange"].contains(&id.kind.as_str());
        is_core || id.api_version.starts_with("admissionregistration.k8s.io/")
    };
    files.others.iter().map(|manifest| &manifest.id).filter(|id| judges_pods(id) && objects.adds_to(id)).collect()
}

fn samples_of(changes: &Changes, objects: &ProposedObjects) -> Vec<Sample> {
    let is_created = |id: &ObjectRef| {
        let mut created = changes.children.iter().filter(|child| matches!(child.effect, Effect::Create(_)));
        created.any(|child| child.id == *id) || objects.creates(id)
    };
    let sample = |NewTemplate { workload, without_pods }: &NewTemplate| {
        let mut pod = pod_of(workload)?;
        drop_references(&mut pod, is_created);
        let needs_more_room = needs_more_room(workload, is_created(&workload.id()));
        Some(Sample { pod, needs_more_room, earlier: without_pods.as_ref().and_then(pod_of) })
    };
    changes.new_templates.iter().filter_map(sample).collect()
}

/// A pod as the workload's controller would make it.
fn pod_of(workload: &Value) -> Option<Value> {
    let template = pod_template(workload)?;
    let metadata = json!({
        "name": POD_NAME,
        "namespace": workload.namespace(),
        "labels": template.labels(),
        "annotations": template.annotations(),
    });
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template.spec()});
    for claim in items(&workload.spec()["volumeClaimTemplates"]) {
        let volumes = fnsmith_sdk::list(&mut pod["spec"]["volumes"]);
        volumes.retain(|volume| volume["name"] != claim.name());
        volumes.push(json!({"name": claim.name(), "persistentVolumeClaim": {"claimName": claim.name()}}));
    }
    Some(pod)
}

/// The server would refuse the pod for an object that the same change makes.
fn drop_references(pod: &mut Value, is_created: impl Fn(&ObjectRef) -> bool) {
    let pod_namespace = pod.namespace().to_owned();
    let Some(spec) = pod["spec"].as_object_mut() else { return };
    for (field, api_version, kind) in REFERENCES {
        let namespace = if kind == "ServiceAccount" { &pod_namespace } else { "" };
        let named = spec.get(field).and_then(Value::as_str);
        if named.is_some_and(|name| is_created(&ObjectRef::new(api_version, kind, namespace, name))) {
            spec.remove(field);
        }
    }
}

/// Most workloads may end an old pod first, and then have its room.
fn needs_more_room(workload: &Value, is_new: bool) -> bool {
    let Some(workload) = Workload::of(workload).filter(|workload| !workload.is_scaled_to_zero()) else { return false };
    let may_be_unavailable = &workload.object.spec()["strategy"]["rollingUpdate"]["maxUnavailable"];
    // A share is rounded down.
    let share = may_be_unavailable.as_str().and_then(|share| share.strip_suffix('%')?.parse::<i64>().ok());
    let count = share.map(|share| share.saturating_mul(workload.wanted()) / 100).or(may_be_unavailable.as_i64());
    let surge = &workload.object.spec()["strategy"]["rollingUpdate"]["maxSurge"];
    is_new || count == Some(0) && *surge != 0 && *surge != "0%"
}

/// Functions' pods are of one shape if they differ only in labels and containers that are named after the Function.
fn shape(pod: &Value, function: &str) -> String {
    let mut pod = pod.clone();
    let hide = |text: &mut Value| drop((*text == function).then(|| text.take()));
    pod["metadata"]["labels"].as_object_mut().into_iter().flatten().for_each(|(_, value)| hide(value));
    let containers = pod.pointer_mut("/spec/containers").and_then(Value::as_array_mut);
    containers.into_iter().flatten().filter_map(|container| container.get_mut("name")).for_each(hide);
    pod.to_string()
}

fn try_out(site: &Site, sample: &Sample) -> Result<PodCheck, ApiError> {
    let check = dry_run(site, &sample.pod, sample.needs_more_room)?;
    Ok(match (check, &sample.earlier) {
        (PodCheck::Refused(cause), Some(earlier)) => match dry_run(site, earlier, sample.needs_more_room)? {
            PodCheck::Refused(same) if same == cause => PodCheck::RefusedAlready(cause),
            _ => PodCheck::Refused(cause),
        },
        (check, _) => check,
    })
}

fn dry_run(Site { remote, .. }: &Site, pod: &Value, needs_more_room: bool) -> Result<PodCheck, ApiError> {
    let namespace = pod.namespace();
    let request = Resource::assumed("v1", "Pod").within(namespace).dry_run_create(pod);
    let Err(error) = remote.wait(remote.api.send(request)) else { return Ok(PodCheck::Admitted) };
    let Some(status) = error.status() else { return Err(error) };
    let cause = status.message.strip_prefix(&format!("pods \"{POD_NAME}\" is forbidden: ")).unwrap_or(&status.message);
    Ok(match status.meaning() {
        Meaning::Refused(Reason::Forbidden) => {
            PodCheck::Unchecked(format!("a dry run needs the right to create pods in `{namespace}`"))
        }
        Meaning::Refused(_) if cause.starts_with("exceeded quota: ") && !needs_more_room => {
            PodCheck::Unchecked(format!("there is room only once another pod has gone: {cause}"))
        }
        Meaning::Refused(_) => PodCheck::Refused(cause.into()),
        Meaning::Passing | Meaning::NoVerdict => PodCheck::Unanswered(cause.into()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn workload(spec: &Value) -> Value {
        let mut workload = json!({"kind": "Deployment", "metadata": {"namespace": "n"}, "spec": {"template": {"spec": {"containers": []}}}});
        fnsmith_sdk::merge(&mut workload["spec"], spec);
        workload
    }

    #[test]
    fn only_a_new_or_surging_workload_needs_more_room() {
        let rolling = |replicas: i64, unavailable: Value| json!({"replicas": replicas, "strategy": {"rollingUpdate": {"maxUnavailable": unavailable}}});
        for (spec, is_new, expected) in [
            (rolling(1, json!(0)), false, true),
            (rolling(3, json!("25%")), false, true),
            (rolling(4, json!("25%")), false, false),
            (rolling(0, json!(0)), true, false),
            (json!({"strategy": {"type": "Recreate"}}), false, false),
            (json!({"strategy": {"type": "Recreate"}}), true, true),
        ] {
            assert_eq!(needs_more_room(&workload(&spec), is_new), expected, "{spec}");
        }
    }

    #[test]
    fn only_a_label_or_a_container_that_is_named_after_the_function_leaves_the_shape_alone() {
        let of = |name: &str, account: &str| {
            let spec = json!({"containers": [{"name": name}], "serviceAccountName": account});
            shape(&json!({"metadata": {"labels": {"app": name}}, "spec": spec}), name)
        };
        assert_eq!(of("a", "shared"), of("b", "shared"));
        assert_ne!(of("a", "a"), of("b", "b"));
    }

    #[test]
    fn a_pod_has_its_claims_and_does_not_name_what_is_yet_to_be_made() {
        let names = json!({"serviceAccountName": "new", "priorityClassName": "old"});
        let spec = json!({"volumeClaimTemplates": [{"metadata": {"name": "data"}}], "template": {"spec": names}});
        let mut pod = pod_of(&workload(&spec)).unwrap();
        drop_references(&mut pod, |id| *id == ObjectRef::new("v1", "ServiceAccount", "n", "new"));
        let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": "data"}});
        assert_eq!(*pod.spec(), json!({"containers": [], "priorityClassName": "old", "volumes": [volume]}));
    }
}
