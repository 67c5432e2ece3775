//! Whose a live object is. One field manager serves all Functions, so the server cannot tell.

use fnsmith_pipeline::{
    identity::{GroupKind, ObjectRef, items, text},
    selector::Selector,
};
use fnsmith_sdk::Cause;
use serde_json::Value;

use super::{Claim, OPERATOR_ANNOTATION, SHARD_ANNOTATION};

const ADOPT_ANNOTATION: &str = "fnsmith.dev/adopt";

/// Why none of a Function's children may be written.
#[derive(Clone, Debug, PartialEq)]
pub enum Obstacle {
    Conflict(Cause),
    /// Another fnsmith manages the Function, its status included.
    OtherOperator(Cause),
    Terminating(Cause),
}

#[derive(Eq, PartialEq)]
pub(super) enum Standing {
    /// Written by an fnsmith.
    Managed,
    Inherited,
}

pub(super) fn standing(live: &Value, claim: &Claim<'_>) -> Result<Standing, Obstacle> {
    let id = ObjectRef::of(live);
    let function = &claim.function["metadata"];
    if !live["metadata"]["deletionTimestamp"].is_null() {
        return Err(Obstacle::Terminating(Cause::new(
            "ChildTerminating",
            format!("{id} is being deleted, and is made again once it is gone"),
        )));
    }
    let owners = items(&live["metadata"]["ownerReferences"]);
    let operator = live["metadata"]["annotations"][OPERATOR_ANNOTATION].as_str();
    let conflict = |message: String| Err(Obstacle::Conflict(Cause::new("ResourceExists", message)));
    // A Function that was deleted and made again keeps the children that the collector has not reached.
    let is_predecessor = |owner: &Value| {
        operator.is_some() && owner["name"] == function["name"] && GroupKind::of(owner) == GroupKind::of(claim.function)
    };
    match owners.iter().find(|owner| owner["controller"] == true) {
        Some(owner) if owner["uid"] == function["uid"] || is_predecessor(owner) => {}
        Some(owner) => {
            return conflict(format!(
                "{id} already exists and belongs to {} `{}`; rename one of them",
                text(&owner["kind"]),
                text(&owner["name"])
            ));
        }
        None if owners.iter().any(|owner| owner["uid"] == function["uid"])
            || function["annotations"][ADOPT_ANNOTATION] == "true" =>
        {
            return Ok(Standing::Inherited);
        }
        None => {
            return conflict(format!(
                "{id} already exists and has no owner; to take it over, annotate the Function with {ADOPT_ANNOTATION}=true"
            ));
        }
    }
    match operator {
        None => Ok(Standing::Inherited),
        Some(operator) if operator == claim.identity || has_let_go(operator, live, claim) => Ok(Standing::Managed),
        Some(operator) => {
            let ours = claim.identity.split('/').next().unwrap_or_default();
            let message = format!(
                "{id} is managed by the fnsmith `{operator}`, so `{}` leaves it alone; to move it, stop that one from watching the Function and annotate it with {OPERATOR_ANNOTATION}={ours}",
                claim.identity
            );
            Err(Obstacle::OtherOperator(Cause::new("OtherOperator", message)))
        }
    }
}

fn has_let_go(operator: &str, live: &Value, claim: &Claim<'_>) -> bool {
    let function = &claim.function["metadata"];
    let selector = live["metadata"]["annotations"][SHARD_ANNOTATION]
        .as_str()
        .and_then(|selector| selector.parse::<Selector>().ok());
    if selector.is_some_and(|selector| !selector.matches(&function["labels"])) {
        return true;
    }
    match (operator.split_once('/'), claim.identity.split_once('/')) {
        (Some((theirs, lease)), Some((ours, _))) if theirs == ours => !(claim.is_running)(lease),
        (_, Some((ours, _))) => function["annotations"][OPERATOR_ANNOTATION] == ours,
        _ => false,
    }
}
