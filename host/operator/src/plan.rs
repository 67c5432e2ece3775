//! What to do about one child, decided from its rendered and live forms alone.

mod drift;
mod fields;
mod ownership;

pub use drift::{Difference, Drift};
pub use fields::without_our_fields;
use fnsmith_pipeline::{identity::text, selector::Selector};
use fnsmith_sdk::{Cause, REPLICAS_ANNOTATION, merge};
pub use ownership::Obstacle;
use ownership::Standing;
use serde_json::{Value, json};

/// On a child: the operator that manages it. On a Function: the namespace of the one that should.
pub const OPERATOR_ANNOTATION: &str = "fnsmith.dev/operator";
/// The hash of what was last applied.
pub(crate) const APPLIED_ANNOTATION: &str = "fnsmith.dev/applied";
const SUSPEND_ANNOTATION: &str = "fnsmith.dev/suspend";
const FLOOR_ANNOTATION: &str = "fnsmith.dev/replicas-floor";
/// The `--selector` of the operator that manages it, by which another shard tells that the Function has left.
const SHARD_ANNOTATION: &str = "fnsmith.dev/shard-selector";
/// Its selector is older than fnsmith's hold on it.
const KEPT_SELECTOR_ANNOTATION: &str = "fnsmith.dev/kept-selector";

/// Who wants the child.
pub struct Claim<'a> {
    /// With all its metadata.
    pub function: &'a Value,
    pub identity: &'a str,
    pub selector: Option<&'a str>,
    pub editors: &'a [String],
    /// Whether the Lease of this name, in our own namespace, is held.
    pub is_running: &'a (dyn Fn(&str) -> bool + Sync),
}

impl<'a> Claim<'a> {
    /// The claim of whichever fnsmith manages `live`, or of a new one.
    pub fn as_its_operator(function: &'a Value, live: Option<&'a Value>, editors: &'a [String]) -> Self {
        let mark = |key| live?["metadata"]["annotations"][key].as_str();
        let identity = mark(OPERATOR_ANNOTATION).unwrap_or("fnsmith/fnsmith");
        Self { function, identity, selector: mark(SHARD_ANNOTATION), editors, is_running: &|_| false }
    }
}

/// Any value but "false" suspends: during an incident, a reason is as good as "true".
pub fn suspension(function: &Value) -> Option<Cause> {
    let value = function["metadata"]["annotations"][SUSPEND_ANNOTATION].as_str().filter(|value| *value != "false")?;
    Some(Cause::new(
        "Suspended",
        format!("{SUSPEND_ANNOTATION} is `{value}`, so nothing is applied or repaired; remove it to resume"),
    ))
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Create,
    /// What is rendered has changed.
    Update,
    /// What is live has changed.
    Repair(Vec<Drift>),
    /// From another operator, or from nobody.
    TakeOver,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    /// For server-side apply, with its preconditions.
    pub body: Value,
    /// The managedFields to set first, so that the apply also removes what others added.
    pub managed_fields: Option<Value>,
}

impl Change {
    pub(crate) fn hash(&self) -> &str {
        text(&self.body["metadata"]["annotations"][APPLIED_ANNOTATION])
    }
}

/// The child as this operator would create it.
fn marked(rendered: &Value, claim: &Claim<'_>) -> Value {
    let function = claim.function;
    let mut body = rendered.clone();
    // No `blockOwnerDeletion`: OpenShift would demand rights on the Function's finalizers.
    body["metadata"]["ownerReferences"] = json!([{
        "apiVersion": function["apiVersion"],
        "kind": function["kind"],
        "name": function["metadata"]["name"],
        "uid": function["metadata"]["uid"],
        "controller": true,
    }]);
    let annotations = &mut body["metadata"]["annotations"];
    annotations[OPERATOR_ANNOTATION] = claim.identity.into();
    if let Some(selector) = claim.selector {
        annotations[SHARD_ANNOTATION] = selector.into();
    }
    if let Some(floor) = rendered["spec"]["replicas"].as_i64().filter(|_| !has_exact_replicas(rendered)) {
        annotations[FLOOR_ANNOTATION] = floor.to_string().into();
    }
    let hash = fnsmith_sandbox::sha256(body.to_string().as_bytes());
    body["metadata"]["annotations"][APPLIED_ANNOTATION] = hash[..20].into();
    body
}

fn has_exact_replicas(rendered: &Value) -> bool {
    rendered["metadata"]["annotations"][REPLICAS_ANNOTATION] == "exact"
}

/// `None` if the live child is already right.
pub fn child(rendered: &Value, live: Option<&Value>, claim: &Claim<'_>) -> Result<Option<Change>, Obstacle> {
    let mut body = marked(rendered, claim);
    let Some(live) = live else {
        // No object has this version, so the apply can only create.
        body["metadata"]["resourceVersion"] = "1".into();
        return Ok(Some(Change { action: Action::Create, body, managed_fields: None }));
    };
    let is_takeover = ownership::standing(live, claim)? == Standing::Inherited;
    if !has_exact_replicas(rendered) {
        keep_scale(&mut body, live, is_takeover);
    }
    keep_selector(&mut body, live, is_takeover);

    let applied = |object: &Value| text(&object["metadata"]["annotations"][APPLIED_ANNOTATION]).to_owned();
    let action = if is_takeover {
        Action::TakeOver
    } else if applied(&body) != applied(live) || !fields::apply_is_complete(live) {
        Action::Update
    } else {
        let drifts = drift::find(&body, live, claim.editors);
        if drifts.is_empty() {
            return Ok(None);
        }
        Action::Repair(drifts)
    };
    // With both, a write can neither undo a concurrent scale nor bring back a deleted or orphaned child.
    for precondition in ["uid", "resourceVersion"] {
        body["metadata"][precondition] = live["metadata"][precondition].clone();
    }
    Ok(Some(Change { action, body, managed_fields: fields::absorb(live, claim.editors, is_takeover) }))
}

/// Sends the live count back, since leaving the field out can reset it to 1.
fn keep_scale(body: &mut Value, live: &Value, is_takeover: bool) {
    let Some(count) = live["spec"]["replicas"].as_i64() else { return };
    let earlier_floor = text(&live["metadata"]["annotations"][FLOOR_ANNOTATION]).parse().unwrap_or(0);
    let floor = body["spec"]["replicas"].as_i64().unwrap_or(0);
    let rises = !is_takeover && floor > earlier_floor && count > 0;
    let is_declared = body["metadata"]["annotations"][REPLICAS_ANNOTATION] == "declared";
    if body["spec"].is_object() && !(is_declared && !is_takeover && floor != earlier_floor) {
        body["spec"]["replicas"] = if rises { count.max(floor) } else { count }.into();
    }
}

/// A workload's selector cannot change, so an inherited one stays if it selects our pods.
fn keep_selector(body: &mut Value, live: &Value, is_takeover: bool) {
    let selector = &live["spec"]["selector"];
    if !body["spec"]["template"].is_object() || *selector == body["spec"]["selector"] {
        return;
    }
    let was_kept = live["metadata"]["annotations"].get(KEPT_SELECTOR_ANNOTATION).is_some();
    let labels = &body["spec"]["template"]["metadata"]["labels"];
    let selects =
        || serde_json::from_value::<Selector>(selector.clone()).is_ok_and(|selector| selector.matches(labels));
    if was_kept || is_takeover && selects() {
        body["spec"]["selector"] = selector.clone();
        body["metadata"]["annotations"][KEPT_SELECTOR_ANNOTATION] = "true".into();
        if selector["matchLabels"].is_object() {
            merge(&mut body["spec"]["template"]["metadata"]["labels"], &selector["matchLabels"]);
        }
    }
}

#[cfg(test)]
mod tests;
