//! What to do about one child, decided from its rendered and live forms alone.

use fnsmith_object::{Object, Treatment, Workload, items, path::Path, selector::Selector, sha256};
use fnsmith_sdk::{REPLICAS_ANNOTATION, merge};
use serde_json::{Value, json};

use crate::{
    absorb,
    claim::Claim,
    drift::{self, Drift},
    fields,
    leftover::{self, Leftover, Remedy, is_in_pod_template},
    marks::{
        APPLIED_ANNOTATION, FLOOR_ANNOTATION, FUNCTION_ANNOTATION, KEPT_SELECTOR_ANNOTATION, MOVED_ANNOTATION,
        OPERATOR_ANNOTATION, SHARD_ANNOTATION, TAKEN_FROM_ANNOTATION,
    },
    outcome::Obstacle,
    ownership::{self, Standing},
    reload, restore, update_quirks,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Create,
    /// What is rendered has changed.
    Update,
    /// What is live has changed.
    Repair(Vec<Drift>),
    /// Nothing has changed, but the child has leftovers of an earlier state.
    Correct,
    /// From another operator, or from nobody.
    TakeOver,
    /// It has lost its owner reference, and gets that back.
    Reclaim,
    /// Nothing has changed, but its scaler is about to be pruned.
    Unscale,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub action: Action,
    /// For server-side apply, with its preconditions.
    pub body: Value,
    /// The managedFields in which editors' fields are ours, if they have any.
    absorbed: Option<Value>,
    /// See [`update_quirks::emptied_maps`].
    pub(crate) emptied: Vec<Vec<String>>,
    /// Only suspected, until they are [confirmed](Self::confirm_leftovers).
    pub(crate) leftovers: Vec<Leftover>,
    /// The leftovers stay for now.
    pub(crate) is_correction_deferred: bool,
    /// It sets the floor, since the workload's scaler is about to be pruned.
    pub is_unscaling: bool,
}

impl Change {
    /// The paths of what an earlier state has left in the child, and this write removes.
    pub fn removed_leftovers(&self) -> impl Iterator<Item = &Path> {
        self.leftovers.iter().filter(|_| !self.is_correction_deferred).map(|leftover| &leftover.path)
    }

    /// Keeps the leftovers that `fresh` confirms.
    pub(crate) fn confirm_leftovers(&mut self, live: &Value, fresh: Option<&Value>) -> Result<(), Obstacle> {
        self.leftovers.retain(|leftover| leftover.is_confirmed(live, fresh));
        if let Some(cause) = self.leftovers.iter().find_map(|leftover| leftover.obstacle(&live.id(), live)) {
            return Err(Obstacle::Refused(cause));
        }
        for leftover in self.leftovers.iter().filter(|leftover| leftover.remedy == Remedy::SetInSpec) {
            self.body["spec"][leftover.path.last_key()] = leftover.expected.clone();
        }
        Ok(())
    }

    /// Whether it restarts pods, and would not but for a leftover.
    pub(crate) fn restarts_only_to_correct(&self) -> bool {
        let leaves_pods_alone = match &self.action {
            Action::Correct => true,
            Action::Repair(drifts) => !drifts.iter().any(|drift| is_in_pod_template(&drift.path)),
            Action::Create | Action::Update | Action::TakeOver | Action::Reclaim | Action::Unscale => false,
        };
        leaves_pods_alone && self.leftovers.iter().any(|leftover| is_in_pod_template(&leftover.path))
    }

    /// See [`Step::managed_fields`](crate::Step::managed_fields).
    pub(crate) fn managed_fields(&self, live: &Value) -> Option<Value> {
        let removed = self.leftovers.iter().filter(|leftover| leftover.remedy == Remedy::Remove);
        let members: Vec<_> = removed.map(|leftover| fields::members(live, &leftover.path)).collect();
        if members.is_empty() || self.is_correction_deferred {
            return self.absorbed.clone();
        }
        Some(absorb::take(self.absorbed.as_ref().map_or(live.managed_fields(), items), live, &members))
    }
}

/// Names what was rendered for this object, be it live or about to be applied.
pub(crate) fn applied_hash(object: &Value) -> &str {
    object.annotation(APPLIED_ANNOTATION).unwrap_or_default()
}

/// `None` if the live child is already right.
pub(crate) fn needed(rendered: &Value, live: Option<&Value>, claim: &Claim<'_>) -> Result<Option<Change>, Obstacle> {
    let Some(live) = live else {
        let mut body = marked(&reload::settle(rendered, None), None, claim, claim.function.uid());
        annotate(&mut body, FUNCTION_ANNOTATION, &restore::mark_of(claim.function));
        // No object has this version, so the apply can only create.
        body["metadata"]["resourceVersion"] = "1".into();
        return Ok(Some(Change {
            action: Action::Create,
            body,
            absorbed: None,
            emptied: Vec::new(),
            leftovers: Vec::new(),
            is_correction_deferred: false,
            is_unscaling: false,
        }));
    };
    compare(rendered, live, claim, None)
}

/// The change for a live child that is written even if it is right.
pub(crate) fn forced(rendered: &Value, live: &Value, claim: &Claim<'_>, action: Action) -> Option<Change> {
    compare(rendered, live, claim, Some(action)).ok()?
}

/// `if_right` is the action for a child that needs none.
fn compare(
    rendered: &Value,
    live: &Value,
    claim: &Claim<'_>,
    if_right: Option<Action>,
) -> Result<Option<Change>, Obstacle> {
    let rendered = &*reload::settle(rendered, Some(live));
    let mut body = marked(rendered, Some(live), claim, claim.function.uid());
    let standing = ownership::standing(rendered, live, claim)?;
    // For a child whose Function has a new uid: whether what is rendered may have changed too.
    let is_outdated = || {
        let hash_for = |uid: &str| applied_hash(&marked(rendered, Some(live), claim, uid)).to_owned();
        restore::earlier_uid(live).is_none_or(|uid| hash_for(uid) != applied_hash(live))
    };
    let is_takeover = standing == Standing::Inherited || standing == Standing::Orphaned && is_outdated();
    if !has_exact_replicas(rendered) {
        keep_scale(&mut body, live, is_takeover);
    }
    keep_selector(&mut body, live, is_takeover, standing == Standing::Swapped);
    let absorbed = if is_takeover {
        absorb::absorb(live, claim.editors, true)
    } else {
        managed_fields_to_meet(live, claim, is_outdated)
    };
    let entries = absorbed.as_ref().map_or(live.managed_fields(), items);
    let leftovers = leftover::suspects(&body, live, entries);

    let action = if is_takeover {
        Action::TakeOver
    } else if standing == Standing::Orphaned {
        Action::Reclaim
    } else if applied_hash(&body) != applied_hash(live) || !fields::apply_is_complete(live) {
        Action::Update
    } else {
        match drift::find(&body, live, claim.editors) {
            drifts if !drifts.is_empty() => Action::Repair(drifts),
            _ if !leftovers.is_empty() => Action::Correct,
            _ => match if_right {
                Some(action) => action,
                None => return Ok(None),
            },
        }
    };
    // These are added last, since none is worth a write of its own.
    if let Some(earlier) = live.controller().filter(|_| standing == Standing::Swapped) {
        annotate(&mut body, TAKEN_FROM_ANNOTATION, earlier.uid);
    }
    annotate(&mut body, FUNCTION_ANNOTATION, &restore::mark_of(claim.function));
    if let Some(mark) = live.annotation(MOVED_ANNOTATION) {
        annotate(&mut body, MOVED_ANNOTATION, mark);
    }
    update_quirks::make_up_for(&mut body, live, entries);
    let emptied = update_quirks::emptied_maps(&body, live, entries);
    // They are emptied by the patch that sets the managed fields.
    let absorbed = absorbed.or_else(|| (!emptied.is_empty()).then(|| live.managed_fields().into()));
    // With both, a write can neither undo a concurrent scale nor bring back a deleted or orphaned child.
    for precondition in ["uid", "resourceVersion"] {
        body["metadata"][precondition] = live.metadata()[precondition].clone();
    }
    Ok(Some(Change { action, body, absorbed, emptied, leftovers, is_correction_deferred: false, is_unscaling: false }))
}

/// The managed fields for a child that is no takeover. `None` if the apply can meet those that `live` has.
fn managed_fields_to_meet(live: &Value, claim: &Claim<'_>, is_outdated: impl Fn() -> bool) -> Option<Value> {
    let Some(entries) = restore::managed_fields(live, claim.function) else {
        return absorb::absorb(live, claim.editors, false);
    };
    // Only by absorbing the copy can the apply remove what is no longer rendered.
    if live.managed_fields().iter().any(fields::is_copier) && is_outdated() {
        return absorb::absorb(live, claim.editors, true);
    }
    let mut live = live.clone();
    live["metadata"]["managedFields"] = entries.clone();
    absorb::absorb(&live, claim.editors, false).or(Some(entries))
}

/// The child as this operator would create it, were the Function's uid `uid`.
fn marked(rendered: &Value, live: Option<&Value>, claim: &Claim<'_>, uid: &str) -> Value {
    let function = claim.function;
    let mut body = rendered.clone();
    if !Treatment::Keep.applies_to(rendered) {
        // No `blockOwnerDeletion`: OpenShift would demand rights on the Function's finalizers.
        body["metadata"]["ownerReferences"] = json!([{
            "apiVersion": function.api_version(),
            "kind": function.kind(),
            "name": function.name(),
            "uid": uid,
            "controller": true,
        }]);
    }
    annotate(&mut body, OPERATOR_ANNOTATION, claim.identity_for(live));
    if let Some(selector) = claim.selector_for(live) {
        annotate(&mut body, SHARD_ANNOTATION, selector);
    }
    if let Some(floor) = rendered.replicas().filter(|_| !has_exact_replicas(rendered)) {
        annotate(&mut body, FLOOR_ANNOTATION, &floor.to_string());
    }
    let hash = sha256(body.to_string().as_bytes());
    annotate(&mut body, APPLIED_ANNOTATION, &hash[..20]);
    body
}

fn annotate(body: &mut Value, key: &str, value: &str) {
    body["metadata"]["annotations"][key] = value.into();
}

pub(crate) fn has_exact_replicas(rendered: &Value) -> bool {
    rendered.annotation(REPLICAS_ANNOTATION) == Some("exact")
}

/// Sends the live count back, since leaving the field out can reset it to 1.
fn keep_scale(body: &mut Value, live: &Value, is_takeover: bool) {
    let Some(count) = live.replicas().filter(|_| body.spec().is_object()) else { return };
    let earlier_floor = live.annotation(FLOOR_ANNOTATION).and_then(|floor| floor.parse().ok()).unwrap_or(0);
    let floor = body.replicas().unwrap_or(0);
    let floor_has_moved = !is_takeover && floor != earlier_floor;
    if floor_has_moved && body.annotation(REPLICAS_ANNOTATION) == Some("declared") {
        return;
    }
    // A workload that a scaler has put to sleep stays asleep.
    let is_raised = floor_has_moved && floor > earlier_floor && count > 0;
    body["spec"]["replicas"] = if is_raised { count.max(floor) } else { count }.into();
}

/// A workload's selector cannot change, so an inherited one stays if it selects our pods.
fn keep_selector(body: &mut Value, live: &Value, is_takeover: bool, is_swapped: bool) {
    let selector = &live.spec()["selector"];
    let Some(workload) = Workload::of(body).filter(|workload| workload.selector() != selector) else { return };
    let was_kept = live.annotation(KEPT_SELECTOR_ANNOTATION).is_some();
    let parsed = serde_json::from_value::<Selector>(selector.clone());
    let selects_our_pods = parsed.is_ok_and(|selector| selector.matches(workload.template.labels()));
    if was_kept || is_swapped || is_takeover && selects_our_pods {
        body["spec"]["selector"] = selector.clone();
        annotate(body, KEPT_SELECTOR_ANNOTATION, "true");
        if selector["matchLabels"].is_object() {
            merge(&mut body["spec"]["template"]["metadata"]["labels"], &selector["matchLabels"]);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn rendered(floor: i64) -> Value {
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "f"}, "spec": {"replicas": floor}})
    }

    fn plan(rendered: &Value, live: Option<&Value>, identity: &str) -> Result<Option<Change>, Obstacle> {
        let function = json!({"apiVersion": "a.b/v1", "kind": "Function", "metadata": {"name": "f", "uid": "1", "labels": {"shard": "b"}}});
        let is_running = &|lease: &str| lease == "running";
        needed(
            rendered,
            live,
            &Claim { identity: Some(identity), is_running, ..Claim::of_any_operator(&function, &[]) },
        )
    }

    fn created(floor: i64, identity: &str) -> Value {
        plan(&rendered(floor), None, identity).unwrap().unwrap().body
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_scale_is_only_ever_raised_and_only_by_a_rising_floor(before in 1..6_i64, after in 1..6_i64, scaled in 0..8_i64) {
            let mut live = created(before, "ns/fnsmith");
            live["spec"]["replicas"] = scaled.into();
            let change = plan(&rendered(after), Some(&live), "ns/fnsmith").unwrap().unwrap();
            let expected = if after > before && scaled > 0 { scaled.max(after) } else { scaled };
            prop_assert_eq!(&change.body["spec"]["replicas"], &json!(expected));
        }
    }

    #[test]
    fn another_fnsmith_keeps_its_children_until_it_lets_go() {
        let outcome = |live: &Value| {
            plan(&rendered(1), Some(live), "ns/fnsmith").map(|change| change.map(|change| change.action))
        };
        assert!(matches!(outcome(&created(1, "other/fnsmith")), Err(Obstacle::OtherOperator(_))));
        assert!(matches!(outcome(&created(1, "ns/running")), Err(Obstacle::OtherOperator(_))));
        assert_eq!(outcome(&created(1, "ns/stopped")), Ok(Some(Action::Update)));
        let mut moved = created(1, "ns/running");
        moved["metadata"]["annotations"][SHARD_ANNOTATION] = "shard=a".into();
        assert_eq!(outcome(&moved), Ok(Some(Action::Update)));
    }

    #[test]
    fn an_orphan_that_helm_has_been_given_is_not_taken_back() {
        let mut orphan = created(1, "ns/fnsmith");
        orphan["metadata"]["ownerReferences"] = Value::Null;
        assert!(plan(&rendered(1), Some(&orphan), "ns/fnsmith").is_ok());
        orphan["metadata"]["labels"] = json!({"app.kubernetes.io/managed-by": "Helm"});
        assert!(matches!(plan(&rendered(1), Some(&orphan), "ns/fnsmith"), Err(Obstacle::Conflict(_))));
        let mut labelled = rendered(1);
        labelled["metadata"]["labels"] = orphan.labels().clone();
        assert!(plan(&labelled, Some(&orphan), "ns/fnsmith").is_ok());
    }

    /// With another hash, an upgrade would write every child again. The keys are out of order on purpose.
    #[test]
    fn the_applied_hash_is_that_of_format_1() {
        let spec = json!({"replicas": 2, "b": [1.5, null, "é\n"], "a": true});
        let rendered = json!({"kind": "Deployment", "apiVersion": "apps/v1", "spec": spec, "metadata": {"name": "f"}});
        let body = plan(&rendered, None, "ns/fnsmith").unwrap().unwrap().body;
        assert_eq!(applied_hash(&body), "681fb7bb7a2c245a4ccb");
    }
}
