//! Follows a field of an object that a policy has seen back to the rendered resource.

use fnsmith_cel::{Part, Place};
use fnsmith_sdk::{Diagnostic, Step, Value};

use super::request::Request;
use crate::blame::{path, path_from, telling};

/// Adds the fields of the resource from which these `places` of the request's `object` come.
pub(super) fn blame(mut finding: Diagnostic, places: &[Place], request: &Request, step: &Step) -> Diagnostic {
    let resource = &step.resources[request.origin];
    let prefix = keys(match (resource.kind(), request.kind()) {
        ("CronJob", "Job") => &["spec", "jobTemplate"],
        ("CronJob", "Pod") => &["spec", "jobTemplate", "spec", "template"],
        (own, "Pod") if own != "Pod" => &["spec", "template"],
        _ => &[],
    });
    for seen in telling(places).filter_map(|place| place.get(1..).filter(|inner| !inner.is_empty())) {
        let own = [&prefix, seen].concat();
        let is_servers_doing = get(resource, &own).is_none() && get(&request.object, seen).is_some();
        let source = derived_from(&own).filter(|source| is_servers_doing && get(resource, source).is_some());
        let path = match source {
            Some(source) => path(&source),
            None => volume_by_name(&prefix, seen, &request.object).unwrap_or_else(|| path(&own)),
        };
        finding = finding.because_of(resource, path);
    }
    finding
}

fn keys(names: &[&str]) -> Place {
    names.iter().map(|name| Part::Key((*name).into())).collect()
}

fn get<'a>(root: &'a Value, place: &[Part]) -> Option<&'a Value> {
    place.iter().try_fold(root, |value, part| match part {
        Part::Key(key) => value.get(key),
        Part::Index(index) => value.get(index),
    })
}

/// The field from which the API server derives the one at `place`.
fn derived_from(place: &[Part]) -> Option<Place> {
    let beside = |parent: &[Part], name: &str| Some([parent, &keys(&[name])].concat());
    match place {
        [parent @ .., Part::Key(side), amount] if side == "requests" => {
            Some([parent, &keys(&["limits"]), std::slice::from_ref(amount)].concat())
        }
        [pod @ .., _, _, _, _, Part::Key(key)] if key == "hostPort" => beside(pod, "hostNetwork"),
        [parent @ .., Part::Key(key)] => match key.as_str() {
            "imagePullPolicy" => beside(parent, "image"),
            "requests" => beside(parent, "limits"),
            "serviceAccount" => beside(parent, "serviceAccountName"),
            "serviceAccountName" => beside(parent, "serviceAccount"),
            _ => None,
        },
        _ => None,
    }
}

/// A pod's volumes go by their names, since a StatefulSet puts its claims before the template's.
fn volume_by_name(prefix: &[Part], seen: &[Part], pod: &Value) -> Option<String> {
    let (list, [Part::Index(index), rest @ ..]) = seen.split_at_checked(2)? else { return None };
    let name = &get(pod, list).filter(|_| list == keys(&["spec", "volumes"]))?[index]["name"];
    Some(path_from(format!("{}[name={name}]", path(&[prefix, list].concat())), rest))
}
