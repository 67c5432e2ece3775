//! What the operator would do for one Function.

use std::collections::HashMap;

use fnsmith_operator::{
    plan::{self, Action, Claim, OPERATOR_ANNOTATION, Obstacle},
    preview, refusal, rejection,
};
use fnsmith_pipeline::{
    AllowedKinds, Rendered,
    identity::{ObjectRef, items, text},
    path::{Path, changes},
};
use fnsmith_sdk::Cause;
use serde_json::Value;

use crate::remote::Remote;

pub(super) enum Forecast {
    Refused(Cause),
    Suspended,
    Changes { children: Vec<(ObjectRef, Effect)>, restarts: bool },
}

pub(super) enum Effect {
    Create(Value),
    /// Each path with its old and new value.
    Change {
        is_takeover: bool,
        fields: Vec<(Path, Option<Value>, Option<Value>)>,
    },
    Prune,
}

/// By the uid of their Function, what some fnsmith has written in `namespace`.
pub(super) fn managed_children(
    remote: &Remote,
    allowed: &AllowedKinds,
    namespace: &str,
) -> anyhow::Result<HashMap<String, Vec<Value>>> {
    let mut children: HashMap<_, Vec<_>> = HashMap::new();
    for kind in allowed.iter() {
        let Some(resource) = remote.wait(remote.api.preferred(kind))? else { continue };
        for object in remote.wait(remote.api.list(&resource, namespace, None))? {
            let controller =
                items(&object["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true);
            if let Some(owner) =
                controller.filter(|_| object["metadata"]["annotations"].get(OPERATOR_ANNOTATION).is_some())
            {
                children.entry(text(&owner["uid"]).to_owned()).or_default().push(object);
            }
        }
    }
    Ok(children)
}

/// Less what the server and the operator keep for themselves.
fn visible(object: &Value) -> Value {
    let mut object = fnsmith_pipeline::for_plugins(object.clone());
    fnsmith_sdk::merge(
        &mut object,
        &serde_json::json!({"metadata": {"annotations": {"deployment.kubernetes.io/revision": null}}}),
    );
    fnsmith_pipeline::for_plugins(object)
}

pub(super) struct Forecaster<'a> {
    pub(super) remote: &'a Remote,
    pub(super) editors: Vec<String>,
    pub(super) children: HashMap<String, Vec<Value>>,
}

impl Forecaster<'_> {
    pub(super) fn of(&self, function: &Value, rendered: &Rendered) -> anyhow::Result<Forecast> {
        if rendered.suspend.is_some() || plan::suspension(function).is_some() {
            return Ok(Forecast::Suspended);
        }
        if let Some(cause) = refusal(rendered) {
            return Ok(Forecast::Refused(cause));
        }
        let Remote { api, .. } = self.remote;
        let managed = self.children.get(text(&function["metadata"]["uid"])).map_or(&[][..], Vec::as_slice);
        let same = |a: &Value, b: &ObjectRef| {
            ObjectRef::of(a).group_kind() == b.group_kind() && a["metadata"]["name"] == b.name
        };
        let is_only_reported = function["metadata"]["annotations"]["fnsmith.dev/drift"] == "report";
        let (mut children, mut restarts) = (Vec::new(), false);
        for resource in &rendered.resources {
            let id = ObjectRef::of(resource);
            let Some(served) = self.remote.wait(api.resource(&id.api_version, &id.kind))? else {
                return Ok(Forecast::Refused(Cause::new(
                    "KindMissing",
                    format!("the cluster does not serve `{}` `{}`", id.api_version, id.kind),
                )));
            };
            let live = match managed.iter().find(|child| ObjectRef::of(child) == id) {
                Some(child) => Some(child.clone()),
                None => self.remote.wait(api.object(&id))?,
            };
            let change = match plan::child(
                resource,
                live.as_ref(),
                &Claim::as_its_operator(function, live.as_ref(), &self.editors),
            ) {
                Ok(Some(change)) if is_only_reported && matches!(change.action, Action::Repair(_)) => continue,
                Ok(Some(change)) => change,
                Ok(None) => continue,
                Err(Obstacle::Conflict(cause) | Obstacle::OtherOperator(cause) | Obstacle::Terminating(cause)) => {
                    return Ok(Forecast::Refused(cause));
                }
            };
            let stored = match self.remote.wait(preview(api, &served, &change, live.as_ref())) {
                Ok(stored) => stored,
                Err(error) => return Ok(Forecast::Refused(rejection(&id, error)?)),
            };
            let Some(live) = live else {
                children.push((id, Effect::Create(visible(resource))));
                continue;
            };
            restarts |= live["spec"]["template"] != stored["spec"]["template"];
            let (old, new, is_takeover) = (visible(&live), visible(&stored), change.action == Action::TakeOver);
            let fields: Vec<_> = changes(&old, &new).into_iter().map(|path| sides(path, &old, &new)).collect();
            if is_takeover || !fields.is_empty() {
                children.push((id, Effect::Change { is_takeover, fields }));
            }
        }
        let pruned = managed
            .iter()
            .map(ObjectRef::of)
            .filter(|id| !rendered.resources.iter().any(|resource| same(resource, id)));
        children.extend(pruned.map(|id| (id, Effect::Prune)));
        Ok(Forecast::Changes { children, restarts })
    }
}

fn sides(path: Path, old: &Value, new: &Value) -> (Path, Option<Value>, Option<Value>) {
    let [was, now] = [old, new].map(|side| path.get(side).cloned());
    (path, was, now)
}
